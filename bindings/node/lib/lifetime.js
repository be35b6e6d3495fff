"use strict";

const { onAbort } = require("./abort.js");
const { toError } = require("./errors.js");
const { itemsOf } = require("./reader.js");
const { toResult } = require("./result.js");

/** @import {JobHandle} from "./handle.js" */
/** @import {Result} from "./result.js" */
/** @import {LocalOptions} from "./spec.js" */

const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** Roughly what Go holds for a job: its records, its log, and live output that nobody has read. */
const WEIGHT = { records: 2 ** 14, log: 2 ** 20, unread: 2 ** 26 };

/**
 * The part of a job that goes on by itself: it waits for the end, feeds the callbacks, and keeps the
 * thread alive meanwhile. It has no reference to the Job, which can therefore be collected.
 */
class Lifetime {
  /** @type {Result | undefined} */
  result;
  inCallback = false;
  /** @type {Buffer | undefined} */
  ballast;
  #handle;
  #referenced = false;
  #over = false;

  /**
   * @param {JobHandle} handle
   * @param {number | null} pid
   * @param {LocalOptions} options
   */
  constructor(handle, pid, options) {
    this.#handle = handle;
    this.setReferenced(true);
    /** @type {typeof toResult} Only a kept job's result can change. That of a dead server's job lacks the pid. */
    this.decode = (wire, body) =>
      this.result && this.result.cleanup !== "kept" ? this.result : toResult({ ...wire, pid }, body);
    /** When the job has ended. */
    this.ended = this.#awaitEnd(options.signal);
    /** When the callbacks are done too. It rejects with what one of them threw. */
    this.delivered = this.#awaitDelivery(this.#feed(options));
    // A failure is for `wait` to report, which may be called much later.
    this.delivered.catch(() => {});
  }

  /** @param {boolean} referenced */
  setReferenced(referenced) {
    if (this.#over || referenced === this.#referenced) return;
    this.#referenced = referenced;
    if (referenced) this.#handle.link.hold();
    else this.#handle.link.release();
  }

  /**
   * Bounds the wait for an ended job's callbacks, which only this side knows of.
   * @param {number} timeoutMs
   * @param {AbortSignal | undefined} signal
   */
  async deliveredWithin(timeoutMs, signal) {
    let timer;
    let unwatch = () => {};
    /** @type {Promise<never>} */
    const givenUp = new Promise((_, reject) => {
      const late = () => reject(toError({ kind: "timeout", message: "timed out waiting for the job's callbacks" }));
      if (timeoutMs <= LONGEST_TIMER_MS) timer = setTimeout(late, Math.max(timeoutMs, 1));
      if (signal) unwatch = onAbort(signal, () => reject(signal.reason));
    });
    try {
      return await Promise.race([this.delivered, givenUp]);
    } finally {
      clearTimeout(timer);
      unwatch();
    }
  }

  /** @param {AbortSignal | undefined} signal */
  async #awaitEnd(signal) {
    const unwatch = signal && onAbort(signal, () => this.#handle.post({ op: "job.stop" }));
    try {
      this.result = await this.#handle.ask({ op: "job.wait" }, { decode: this.decode, background: true });
      this.#weigh(this.result);
      return this.result;
    } finally {
      unwatch?.();
    }
  }

  /**
   * A finished job can still be read, so Go holds its output for as long as the Job exists. V8 can't see
   * that memory, and would be in no hurry to collect the Job. It counts a Buffer, whose pages stay untouched.
   * @param {Result} result
   */
  #weigh({ stdout, stderr, stdoutBytes, stderrBytes, extraOutputs }) {
    const written = Object.values(extraOutputs).reduce((sum, { bytes }) => sum + bytes, stdoutBytes + stderrBytes);
    const logged = Math.min(written, this.#handle.unread({ timed: true }) ? WEIGHT.unread : WEIGHT.log);
    const captured = Math.min(stdout.length + stderr.length, WEIGHT.unread);
    try {
      // Go's heap grows to twice what is live.
      this.ballast = Buffer.allocUnsafeSlow(2 * (WEIGHT.records + logged + captured));
    } catch {
      // Out of address space, V8 has collected all that it can.
    }
  }

  /** @param {Promise<void>} feeding */
  async #awaitDelivery(feeding) {
    await Promise.allSettled([this.ended, feeding]);
    this.setReferenced(false);
    this.#over = true;
    this.#handle.release();
    await feeding;
    return this.ended;
  }

  /** @param {LocalOptions} options */
  async #feed({ onStdout, onStderr, liveFormat }) {
    const callbacks = [undefined, onStdout, onStderr];
    const fds = [1, 2].filter((fd) => callbacks[fd]);
    if (fds.length === 0) return;
    const claim = this.#handle.claim(fds, { background: true });
    try {
      for (let piece = await claim.next(); piece; piece = await claim.next()) {
        const callback = callbacks[piece.fd];
        this.inCallback = true;
        for (const item of itemsOf(piece.data, liveFormat === "lines")) {
          const returned = /** @type {any} */ (callback?.(item));
          if (typeof returned?.then === "function") await returned;
        }
        this.inCallback = false;
      }
    } catch (error) {
      this.inCallback = false;
      claim.close();
      await this.#handle.ask({ op: "job.stop" });
      throw error;
    }
  }
}

module.exports = { Lifetime };
