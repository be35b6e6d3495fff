"use strict";

/** @type {WeakMap<AbortSignal, Set<() => void>>} */
const watchers = new WeakMap();

/** @this {AbortSignal} */
function notify() {
  for (const watcher of watchers.get(this) ?? []) watcher();
}

/**
 * Calls `watcher` on abort, until the returned function is called. All watchers of a signal share one
 * listener, because Node warns of a leak at the eleventh.
 * @param {AbortSignal} signal
 * @param {() => void} watcher
 * @returns {() => void}
 */
function onAbort(signal, watcher) {
  if (signal.aborted) {
    watcher();
    return () => {};
  }
  const all = watchers.get(signal) ?? new Set();
  if (all.size === 0) {
    watchers.set(signal, all);
    signal.addEventListener("abort", notify);
  }
  all.add(watcher);
  return () => {
    if (all.delete(watcher) && all.size === 0) signal.removeEventListener("abort", notify);
  };
}

module.exports = { onAbort };
