"use strict";

const { setImmediate, setTimeout } = require("node:timers/promises");
const { currentDirectory } = require("./host.js");

/** @import {Message} from "./connection.js" */
/** @typedef {{message: Message, body: Uint8Array, called: number, timeoutMs: number}} Held */

const SLOW_LAUNCH_MS = 1;
const LONGEST_REST_MS = 50;

/**
 * Lets the launches of a burst go out one at a time. Each may start a keeper, which takes the library's
 * calling thread or makes a server's other requests queue, where no timeout would be counting.
 */
class Pacer {
  /** @type {Map<number | undefined, Held>} */
  #held = new Map();
  #send;
  #caughtUp;
  #draining = false;

  /**
   * @param {(message: Message, body: Uint8Array) => void} send
   * @param {() => Promise<unknown>} caughtUp Settles when the other side has taken all that was sent.
   */
  constructor(send, caughtUp) {
    this.#send = send;
    this.#caughtUp = caughtUp;
  }

  get busy() {
    return this.#held.size > 0;
  }

  /**
   * @param {Message} message
   * @param {Uint8Array} body
   * @param {unknown} timeoutMs
   */
  hold(message, body, timeoutMs) {
    message.host.cwd ??= currentDirectory();
    // The body may be the caller's own, to change once the call has returned.
    const held = { message, body: Buffer.from(body), called: performance.now(), timeoutMs: Number(timeoutMs ?? NaN) };
    this.#held.set(message.id, held);
    if (!this.#draining) this.#drain();
  }

  /**
   * Sends one as given up, so that it starts nothing, if it is still here.
   * @param {Message} message
   */
  cancel(message) {
    const held = this.#held.get(message.id);
    if (!held) return;
    message.canceled = true;
    this.#release(held);
  }

  flush() {
    for (const held of this.#held.values()) this.#release(held);
  }

  async #drain() {
    this.#draining = true;
    for (let spent = 0; this.busy; ) {
      await this.#caughtUp().catch(() => {});
      // A slow launch shows that new keepers queue for the processors, and the loop would queue behind more.
      await (spent > SLOW_LAUNCH_MS ? setTimeout(Math.min(2 * spent, LONGEST_REST_MS)) : setImmediate());
      const now = performance.now();
      const [first] = this.#held.values();
      if (first) this.#release(first);
      spent = performance.now() - now;
      // One that is out of time starts nothing, and must not wait for its turn to say so.
      for (const held of this.#held.values()) if (now - held.called > held.timeoutMs) this.#release(held);
    }
    this.#draining = false;
  }

  /** @param {Held} held */
  #release({ message, body, called }) {
    this.#held.delete(message.id);
    message.elapsed_ms = performance.now() - called;
    this.#send(message, body);
  }
}

module.exports = { Pacer };
