"use strict";

const { onAbort } = require("./abort.js");
const { toError } = require("./errors.js");
const { itemsOf } = require("./reader.js");
const { toResult } = require("./result.js");

/** @import {Link} from "./connection.js" */
/** @import {Result} from "./result.js" */

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * The part of a job that goes on by itself: it waits for the end, feeds the callbacks, and keeps the
 * thread alive meanwhile. It has no reference to the Job, which can therefore be collected.
 */
class Lifetime {
  /** @type {Result | undefined} */
  result;
  /** @type {Promise<Result>} When the job has ended. */
  ended;
  /** @type {Promise<Result>} When the callbacks are done too. It rejects with what one of them threw. */
  delivered;
  inCallback = false;
  #link;
  #id;
  #pid;
  #referenced = false;
  #over = false;
  #abandoned = false;
  #abortable;
  #inputFds;
  #live;
  /** @type {Promise<unknown> | undefined} */
  #feeding;

  /**
   * @param {Link} link
   * @param {import("./job.js").Started} started
   * @param {import("./live.js").Streams} live
   * @param {import("./spec.js").LocalOptions} options
   */
  constructor(link, { id, pid, inputFds }, live, { signal, onStdout, onStderr, liveFormat }) {
    this.#link = link;
    this.#id = id;
    this.#live = live;
    this.#inputFds = inputFds;
    this.#abortable = signal !== undefined;
    this.#pid = pid;
    this.setReferenced(true);
    // A closure made here could keep the callbacks for good, and they may refer to the Job.
    this.ended = this.#awaitEnd(signal);
    const fds = [...(onStdout ? [1] : []), ...(onStderr ? [2] : [])];
    if (fds.length > 0) {
      this.#feeding = this.#feed(live.claim(fds, { background: true }), [undefined, onStdout, onStderr], liveFormat);
    }
    this.delivered = this.#awaitDelivery();
  }

  /** @type {typeof toResult} The result for a dead server's job lacks the pid. */
  toResult(wire, body) {
    return toResult({ ...wire, pid: this.#pid }, body);
  }

  /** @param {AbortSignal | undefined} signal */
  async #awaitEnd(signal) {
    const job = this.#id;
    const unwatch = signal && onAbort(signal, () => this.#link.post({ op: "job.stop", job }));
    try {
      const exchange = { decode: this.toResult.bind(this), background: true };
      this.result = await this.#link.request({ op: "job.wait", job }, exchange);
      return this.result;
    } finally {
      unwatch?.();
    }
  }

  #awaitDelivery() {
    const delivered = Promise.allSettled([this.ended, this.#feeding]).then(async () => {
      this.setReferenced(false);
      this.#over = true;
      const feeding = this.#feeding;
      this.#feeding = undefined;
      await feeding;
      return this.ended;
    });
    // A failure is for `wait` to report, which may be called much later.
    delivered.catch(() => {});
    return delivered;
  }

  /**
   * Bounds the wait for an ended job's callbacks, which only this side knows of.
   * @param {number} timeoutMs
   * @param {AbortSignal | undefined} signal
   * @returns {Promise<Result>}
   */
  deliveredWithin(timeoutMs, signal) {
    if (!this.#feeding) return this.delivered;
    let stopWatching = () => {};
    return new Promise((resolve, reject) => {
      const late = () => reject(toError({ kind: "timeout", message: "timed out waiting for the job's callbacks" }));
      const timer = timeoutMs <= LONGEST_TIMER_MS ? setTimeout(late, Math.max(timeoutMs, 1)) : undefined;
      const unwatch = signal && onAbort(signal, () => reject(signal.reason));
      stopWatching = () => {
        clearTimeout(timer);
        unwatch?.();
      };
      this.delivered.then(resolve, reject);
    }).finally(stopWatching);
  }

  /** @param {boolean} referenced */
  setReferenced(referenced) {
    if (this.#over || referenced === this.#referenced) return;
    this.#referenced = referenced;
    if (referenced) this.#link.hold();
    else this.#link.release();
  }

  /**
   * For when the Job is out of reach. Dropping the handle closes the input pipes and discards live
   * output, so that a job that waited for either can end. Callbacks and a signal still need the handle,
   * and then those two steps come first.
   */
  abandon() {
    if (this.#abandoned) return;
    this.#abandoned = true;
    const job = this.#id;
    const drop = () => this.#link.post({ op: "job.drop", job });
    if (this.#over || !(this.#feeding || this.#abortable)) return drop();
    for (const fd of this.#inputFds) this.#link.post({ op: "job.close_input", job, fd });
    this.#live.discardUnclaimed();
    this.delivered.then(drop, drop);
  }

  /**
   * @param {import("./reader.js").Claim} claim
   * @param {(((data: any) => any) | undefined)[]} callbacks By descriptor.
   * @param {string | undefined} format
   */
  async #feed(claim, callbacks, format) {
    try {
      for (let piece = await claim.next(); piece; piece = await claim.next()) {
        const callback = callbacks[piece.fd];
        this.inCallback = true;
        for (const item of itemsOf(piece.data, format === "lines")) {
          const returned = callback?.(item);
          if (typeof returned?.then === "function") await returned;
        }
        this.inCallback = false;
      }
    } catch (error) {
      this.inCallback = false;
      claim.close();
      await this.#link.request({ op: "job.stop", job: this.#id });
      throw error;
    }
  }
}

module.exports = { Lifetime };
