"use strict";

const { WHOLE } = require("./connection.js");
const { typeError } = require("./errors.js");

/** @import {Body, Exchange, Link, Message} from "./connection.js" */
/** @typedef {{fd: number, data: string | Buffer}} Piece */
/** @typedef {{next(): Promise<Piece | undefined>, close(): void}} Claim */

/** @param {number} fd */
function streamName(fd) {
  return fd === 1 ? "stdout" : fd === 2 ? "stderr" : fd;
}

/** @type {(ok: any, body: Body) => Piece | undefined} */
function decode(ok, body) {
  return ok.done ? undefined : { fd: ok.fd, data: ok.binary ? body.bytes(0, WHOLE) : body.text(0, WHOLE) };
}

/**
 * A job's handle in Go, and who reads its live streams. It outlives the Job by a collection, so it
 * refers to nothing large: V8 would count that as live, and let its heap grow to match.
 */
class Handle {
  #id;
  #inputFds;
  #liveFds;
  /** The streams that no reader has asked for yet. */
  #unclaimed;
  /** @type {Map<number, "caller" | "background">} */
  #readers = new Map();
  /** The Job, and its Lifetime. */
  #owners = 2;

  /**
   * @param {Link} link
   * @param {number} id
   * @param {{liveFds?: number[], inputFds?: number[]}} pipes
   */
  constructor(link, id, { liveFds = [], inputFds = [] }) {
    this.link = link;
    this.#id = id;
    this.#inputFds = inputFds;
    this.#liveFds = liveFds;
    this.#unclaimed = new Set(liveFds);
  }

  /**
   * @template [T=any]
   * @param {Message} message
   * @param {Exchange<T>} [exchange]
   */
  ask(message, exchange) {
    message.job = this.#id;
    return this.link.request(message, exchange);
  }

  /** @param {Message} message */
  post(message) {
    message.job = this.#id;
    this.link.post(message);
  }

  /**
   * The streams that a wait must not depend on. A reader may be waiting inside its own loop, but
   * only a timed wait may assume so, since it never drops output.
   * @param {{timed?: boolean}} [wait]
   */
  unread({ timed } = {}) {
    const fds = this.#liveFds.filter((fd) => this.#unclaimed.has(fd) || (timed && this.#readers.get(fd) === "caller"));
    return fds.length > 0 ? fds : undefined;
  }

  /**
   * Makes the caller the reader of some streams, or of all that have none.
   * @param {number[]} [asked]
   * @param {{background?: boolean}} [traits] A background reader is no wait, and keeps nothing alive.
   * @returns {Claim}
   */
  claim(asked, { background } = {}) {
    const all = this.#liveFds;
    if (all.length === 0) throw typeError("live", "must be given to start for a job to be iterated");
    const wanted = asked ?? all.filter((fd) => !this.#readers.has(fd));
    for (const fd of wanted.length > 0 ? wanted : all) {
      if (!all.includes(fd)) throw typeError("live", `did not include ${streamName(fd)} at the start`);
      if (this.#readers.has(fd)) throw typeError("live", `output of ${streamName(fd)} already has a reader`);
    }
    let fds = wanted.filter((fd) => this.#unclaimed.delete(fd));
    for (const fd of fds) this.#readers.set(fd, background ? "background" : "caller");
    return {
      next: async () => {
        if (fds.length === 0) return undefined;
        const unread = background ? undefined : this.unread();
        return this.ask({ op: "job.next", fds, unread }, { decode, background });
      },
      close: () => {
        if (fds.length > 0) this.post({ op: "job.discard", fds });
        for (const fd of fds) this.#readers.delete(fd);
        fds = [];
      },
    };
  }

  /** For when the Job is out of reach. A job that waits for its input or for a reader can then end. */
  abandon() {
    if (this.#owners > 1) {
      for (const fd of this.#inputFds) this.post({ op: "job.close_input", fd });
      if (this.#unclaimed.size > 0) this.claim([...this.#unclaimed]).close();
    }
    this.release();
  }

  release() {
    if (--this.#owners === 0) this.post({ op: "job.drop" });
  }
}

/** @typedef {Handle} JobHandle The class as a type, for other modules. */

module.exports = { Handle, streamName };
