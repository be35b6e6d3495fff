"use strict";

const { EventEmitter } = require("node:events");
const { signals } = require("node:os").constants;
const { onAbort } = require("../../lib/abort.js");
const { DISPOSE, isNode } = require("../../lib/host.js");
const { insideOf } = require("../../lib/job.js");
const { signalNumber } = require("./call.js");
const { lent } = require("./stdio.js");

/** @import {Call} from "./call.js" */
/** @import {StartedJob} from "../../lib/job.js" */

/** A job, with the members and the events of Node's class of this name. */
class ChildProcess extends EventEmitter {
  connected = false;
  killed = false;
  /** @type {number | null} */
  exitCode = null;
  /** @type {string | null} */
  signalCode = null;
  /** @type {StartedJob | undefined} Until the exit. */
  #job;
  /** The exit, and each stream that can be read. */
  #stillOpen = 1;
  /** @type {string | undefined} Windows has no signals, and Node reports the one that was asked for. */
  #killedBy;

  /**
   * @param {Call} call
   * @param {import("./stdio.js").Stream[]} stdio
   * @param {StartedJob | undefined} job
   * @param {Error & {errno: number}} [failure] Why there is no job.
   */
  constructor({ spawnargs, signal, timeout, killSignal }, stdio, job, failure) {
    super();
    this.#job = job;
    this.pid = job?.pid ?? undefined;
    this.spawnfile = spawnargs[0];
    this.spawnargs = spawnargs;
    this.stdio = stdio;
    this.stdin = stdio[0];
    this.stdout = stdio[1];
    this.stderr = stdio[2];
    for (const stream of stdio.slice(1)) {
      if (stream?.once("close", () => this.#closeOne())) this.#stillOpen++;
    }
    if (!job) {
      process.nextTick(() => this.#end(failure?.errno ?? null, null, failure));
      return;
    }
    process.nextTick(() => this.emit("spawn"));
    // What a listener throws must be an uncaught exception, and not a rejection.
    const end = (/** @type {number | null} */ code, /** @type {string | null} */ by) =>
      process.nextTick(() => this.#end(code, by));
    insideOf(job).ended.then(
      ({ exitCode, signal }) =>
        this.#killedBy || exitCode === null ? end(null, this.#killedBy ?? signal ?? "SIGKILL") : end(exitCode, null),
      () => end(null, "SIGKILL"),
    );

    // Node's timeout is one signal, with no kill after it, so it is not the job's.
    const timer = timeout ? setTimeout(() => this.#send(killSignal), timeout) : undefined;
    this.once("exit", () => clearTimeout(timer));
    if (signal)
      process.nextTick(() =>
        this.once(
          "exit",
          onAbort(signal, () => this.#abort(signal, killSignal)),
        ),
      );
  }

  /** @param {NodeJS.Signals | number} [signal] */
  kill(signal) {
    return this.#send(signal);
  }

  /**
   * The signal goes by the job's handle, never by the pid, which the keeper may have reaped.
   * @param {NodeJS.Signals | number} [signal]
   */
  #send(signal) {
    const number = signal === 0 ? 0 : signalNumber(signal ?? "SIGTERM");
    if (!this.#job || this.#job.result) return false;
    const { handle } = insideOf(this.#job);
    if (number !== 0 && process.platform === "win32") {
      this.#killedBy ??= Object.entries(signals).find(([, known]) => known === number)?.[0];
      handle.post({ op: "job.stop", grace_ms: 0 });
    } else if (number !== 0) {
      handle.post({ op: "job.signal", signal: number, command_only: true });
    }
    this.killed = true;
    return true;
  }

  ref() {
    this.#job?.ref();
  }

  unref() {
    this.#job?.unref();
  }

  [DISPOSE]() {
    if (!this.killed) this.#send();
  }

  /**
   * @param {AbortSignal} signal
   * @param {Call["killSignal"]} killSignal
   */
  #abort({ reason }, killSignal) {
    if (!this.#send(killSignal)) return;
    const error = new Error("The operation was aborted", { cause: reason });
    this.emit("error", Object.assign(error, { name: "AbortError", code: "ABORT_ERR" }));
  }

  /**
   * @param {number | null} exitCode
   * @param {string | null} signalCode
   * @param {Error} [failure]
   */
  #end(exitCode, signalCode, failure) {
    const job = this.#job;
    Object.assign(this, { exitCode, signalCode });
    this.#job = undefined;
    this.stdin?.destroy();
    if (job) this.once("close", insideOf(job).free);
    if (failure) this.emit("error", failure);
    else this.emit("exit", exitCode, signalCode);
    // What nobody reads must still come to its end, for "close".
    process.nextTick(() => {
      for (const stream of this.stdio) {
        if (stream && "resume" in stream && stream.readable && !lent.has(stream)) stream.resume();
      }
    });
    this.#closeOne();
  }

  #closeOne() {
    if (--this.#stillOpen === 0) this.emit("close", this.exitCode, this.signalCode);
  }
}

// For `instanceof`. Bun's and Deno's classes have members that work only on their own instances.
if (isNode) {
  Object.setPrototypeOf(ChildProcess.prototype, require("node:child_process").ChildProcess.prototype);
}

module.exports = { ChildProcess };
