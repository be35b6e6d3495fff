"use strict";

const { ASYNC_DISPOSE, DISPOSE } = require("./dispose.js");
const { kindOf, toError, typeError } = require("./errors.js");
const { openJob, runToEnd } = require("./job.js");
const { launch, launchSync } = require("./launch.js");
const { checked, toResult } = require("./result.js");
const { translate, translateLaunch } = require("./spec.js");
const { connection } = require("./transport.js");

/** @import {Capabilities, Command, Options, StartOptions} from "../index.js" */
/** @import {Link, Message} from "./connection.js" */
/** @import {Result} from "./result.js" */
/** @import {LocalOptions, Translation} from "./spec.js" */
/**
 * What a launch takes from its Runner.
 * @typedef {{local: LocalOptions, spec: Record<string, unknown>, runnerOn?: (link: Link) => number | undefined}} Scope
 */

/** @type {Scope} */
const SESSION = { local: {}, spec: {} };

/**
 * @param {Scope} scope
 * @param {Command} command
 * @param {unknown} options
 */
function prepare(scope, command, options) {
  const translation = translateLaunch(command, options);
  if (scope !== SESSION) translation.local = { ...scope.local, ...translation.local };
  return translation;
}

/**
 * @param {Scope} scope
 * @param {Translation} translation
 * @param {boolean} [asRun]
 * @returns {Promise<import("./job.js").StartedJob>}
 */
function startJob(scope, translation, asRun) {
  const { live, open } = openJob(translation.local, { ...scope.spec, ...translation.spec });
  /** @type {Message} */
  const message = { op: "start", spec: { ...translation.spec, live }, as_run: asRun };
  return launch(message, {
    runnerOn: scope.runnerOn,
    input: translation.input,
    signal: translation.local.signal,
    decode: ({ pid }, _, link) => open(link, Number(message.id), pid),
  });
}

/**
 * @param {Scope} scope
 * @param {Command} command
 * @param {Options} [options]
 * @returns {Promise<Result>}
 */
async function runIn(scope, command, options) {
  const translation = prepare(scope, command, options);
  const { spec, input, local } = translation;
  if (/** @type {StartOptions} */ (options)?.live)
    throw typeError("live", "needs start: run takes onStdout and onStderr");
  local.live = undefined;
  const { signal, check } = local;
  if (!local.onStdout && !local.onStderr) {
    const how = { runnerOn: scope.runnerOn, input, signal, decode: toResult };
    return checked(await launch({ op: "run", spec }, how), check);
  }
  const job = await startJob(scope, translation, true).catch((error) => {
    if (kindOf(error) !== "canceled" && !(signal?.aborted && error === signal.reason)) throw error;
  });
  if (job) return runToEnd(job);
  // A cancelled start has no result to give. A cancelled run has one, and needs no Runner, which may be closed.
  const canceled = { op: "run", spec: { ...scope.spec, ...spec }, canceled: true };
  return checked(await launch(canceled, { decode: toResult }), check);
}

/**
 * @param {Scope} scope
 * @param {Command} command
 * @param {Options} [options]
 * @returns {Result}
 */
function runSyncIn(scope, command, options) {
  const { spec, input, local } = prepare(scope, command, options);
  for (const name of /** @type {const} */ (["onStdout", "onStderr", "live"])) {
    if (/** @type {StartOptions} */ (options)?.[name])
      throw typeError(name, "needs the event loop, which runSync blocks");
  }
  const how = { runnerOn: scope.runnerOn, input, signal: local.signal, decode: toResult };
  return checked(launchSync({ op: "run", spec }, how), local.check);
}

/**
 * @param {Scope} scope
 * @returns {Capabilities}
 */
function capabilitiesIn({ runnerOn }) {
  return launchSync({ op: "capabilities" }, { runnerOn, decode: (ok, _, { transport }) => ({ ...ok, transport }) });
}

class Runner {
  /** @type {Scope} */
  #scope;
  /** @type {Map<Link, number>} Its handle on each connection that it has used. */
  #handles = new Map();
  #closed = false;
  /** @type {Promise<void> | undefined} */
  #closing;

  /** @param {StartOptions} [defaults] */
  constructor(defaults) {
    const { spec, input, local } = translate(defaults);
    const body = input && Buffer.from(input);
    this.#scope = {
      local,
      spec,
      runnerOn: (link) => {
        if (this.#closed) throw toError({ kind: "closed", message: "the Runner is closed" });
        if (!this.#handles.has(link)) {
          /** @type {Message} */
          const message = { op: "runner.open", spec };
          link.requestSync(message, { body });
          this.#handles.set(link, Number(message.id));
        }
        return this.#handles.get(link);
      },
    };
    this.#scope.runnerOn?.(connection());
  }

  /** @type {(command: Command, options?: Options) => Promise<Result>} */
  run(command, options) {
    return runIn(this.#scope, command, options);
  }

  /** @type {(command: Command, options?: Options) => Result} */
  runSync(command, options) {
    return runSyncIn(this.#scope, command, options);
  }

  /** @type {(command: Command, options?: StartOptions) => Promise<import("./job.js").StartedJob>} */
  async start(command, options) {
    return startJob(this.#scope, prepare(this.#scope, command, options));
  }

  capabilities() {
    return capabilitiesIn(this.#scope);
  }

  /** @returns {Promise<void>} */
  close() {
    this.#closed = true;
    this.#closing ??= Promise.all(
      Array.from(this.#handles, ([link, runner]) => link.request({ op: "runner.close", runner })),
    ).then(() => this.#handles.clear());
    return this.#closing;
  }

  closeSync() {
    this.#closed = true;
    for (const [link, runner] of this.#handles) link.requestSync({ op: "runner.close", runner });
    this.#handles.clear();
  }

  [ASYNC_DISPOSE]() {
    return this.close();
  }

  [DISPOSE]() {
    this.closeSync();
  }
}

module.exports = {
  Runner,
  capabilities: () => capabilitiesIn(SESSION),
  /** @type {Runner["run"]} */
  run: (command, options) => runIn(SESSION, command, options),
  /** @type {Runner["runSync"]} */
  runSync: (command, options) => runSyncIn(SESSION, command, options),
  /** @type {Runner["start"]} */
  start: async (command, options) => startJob(SESSION, prepare(SESSION, command, options)),
};
