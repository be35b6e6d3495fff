"use strict";

const { WHOLE } = require("./connection.js");
const { toError, typeError } = require("./errors.js");

/** @import {Body, Link} from "./connection.js" */
/** @typedef {{fd: number, data: string | Buffer}} Piece */
/** @typedef {"wait" | "write"} Cause What a piece was read ahead for. */

/** How much waits set aside for readers that have yet to come. Writes have as much again. */
const BACKLOG_LIMIT = 16 * 2 ** 20;
/** What a piece counts for beyond its data, so that tiny ones are bounded too. */
const PIECE_OVERHEAD = 64;

/** @param {number} fd */
function streamName(fd) {
  return fd === 1 ? "stdout" : fd === 2 ? "stderr" : fd;
}

/**
 * @param {string} name The option or argument that it came from.
 * @param {unknown} stream
 */
function descriptorOf(name, stream) {
  if (stream === "stdout") return 1;
  if (stream === "stderr") return 2;
  if (Number.isInteger(stream)) return Number(stream);
  throw typeError(name, `takes "stdout", "stderr" or the number of an extra pipe, not ${String(stream)}`);
}

/**
 * @param {any} ok
 * @param {Body} body
 * @returns {Piece | undefined}
 */
function toPiece(ok, body) {
  return ok.done ? undefined : { fd: ok.fd, data: ok.binary ? body.bytes(0, WHOLE) : body.text(0, WHOLE) };
}

/**
 * Shares out a job's live streams, each to one reader.
 *
 * A live stream that nobody reads holds the job back, which would be a deadlock for a caller who is
 * waiting for that job. So during such a wait, streams without a reader are read ahead into a backlog.
 * Past its limit they are discarded, and a reader that comes later gets an error, never a silent gap.
 */
class LiveStreams {
  #link;
  #job;
  #all;
  /** Those that no reader has asked for yet. */
  #unclaimed;
  /** @type {Set<number>} */
  #beingRead = new Set();
  /** @type {Set<number>} */
  #overflowed = new Set();
  /** @type {(Piece & {cause: Cause})[]} */
  #backlog = [];
  #backlogSize = { wait: 0, write: 0 };
  #underWay = { wait: 0, write: 0 };
  /** @type {{cancel: AbortController, done: Promise<void>} | undefined} */
  #readingAhead;
  #exhausted = false;

  /**
   * @param {Link} link
   * @param {number} job
   * @param {number[]} fds
   */
  constructor(link, job, fds) {
    this.#link = link;
    this.#job = job;
    this.#all = fds;
    this.#unclaimed = new Set(fds);
  }

  /**
   * Makes the caller the reader of one stream, or of all that have none.
   * @param {number[]} [asked]
   * @param {{background?: boolean}} [traits] A background reader is no wait, and keeps nothing alive.
   * @returns {{next(): Promise<Piece | undefined>, close(): void}}
   */
  claim(asked, { background } = {}) {
    const wanted = asked ?? this.#all.filter((fd) => !this.#beingRead.has(fd));
    if (this.#all.length === 0) throw typeError("live", "must be given to start for a job to be iterated");
    for (const fd of wanted.length > 0 ? wanted : this.#all) {
      if (!this.#all.includes(fd)) throw typeError("live", `did not include ${streamName(fd)} at the start`);
      if (this.#beingRead.has(fd)) throw typeError("live", `output of ${streamName(fd)} already has a reader`);
    }
    const fds = wanted.filter((fd) => this.#unclaimed.delete(fd));
    for (const fd of fds) this.#beingRead.add(fd);
    const reading = new AbortController();
    const readAhead = this.#readingAhead;
    readAhead?.cancel.abort();
    /** @type {Piece[] | undefined} Last first. */
    let early;

    const next = async () => {
      if (!early) {
        // The read that was under way may still bring a piece of these streams.
        this.#link.hold();
        await readAhead?.done;
        this.#link.release();
        early = this.#takeBacklog(fds).reverse();
        const lost = fds.find((fd) => this.#overflowed.has(fd));
        if (lost !== undefined) throw overflowError(lost);
      }
      if (reading.signal.aborted || fds.length === 0) return undefined;
      if (early.length > 0) return early.pop();
      const piece = this.#next(fds, reading.signal, background);
      return background ? piece : this.during(piece);
    };
    const close = () => {
      if (reading.signal.aborted || fds.length === 0) return;
      reading.abort();
      for (const fd of fds) this.#beingRead.delete(fd);
      this.#takeBacklog(fds);
      this.#link.post({ op: "job.discard", job: this.#job, fds });
    };
    return { next, close };
  }

  /**
   * Reads ahead for as long as the caller waits for `promise`.
   * @template T
   * @param {Promise<T>} promise
   * @param {Cause} [cause] A write is often not awaited, so it stops at the limit, and discards nothing.
   * @returns {Promise<T>}
   */
  during(promise, cause = "wait") {
    if (this.#unclaimed.size === 0) return promise;
    this.#underWay[cause]++;
    this.#readAhead();
    return promise.finally(() => this.#underWay[cause]--);
  }

  /** For when no reader can come any more. */
  discardUnclaimed() {
    if (this.#unclaimed.size > 0) this.claim([...this.#unclaimed]).close();
  }

  #readAhead() {
    if (this.#readingAhead || this.#exhausted || this.#unclaimed.size === 0) return;
    const cause = this.#underWay.wait > 0 ? "wait" : "write";
    if (cause === "write" && (this.#underWay.write === 0 || this.#backlogSize.write > BACKLOG_LIMIT)) return;
    const cancel = new AbortController();
    const done = this.#next([...this.#unclaimed], cancel.signal, true)
      // Whatever went wrong, the stream's own reader will meet it too.
      .catch(() => undefined)
      .then((piece) => {
        if (piece) this.#setAside(piece, cause);
        else if (!cancel.signal.aborted) this.#exhausted = true;
        this.#readingAhead = undefined;
        this.#readAhead();
      });
    this.#readingAhead = { cancel, done };
  }

  /**
   * @param {Piece} piece
   * @param {Cause} cause
   */
  #setAside(piece, cause) {
    this.#backlog.push({ ...piece, cause });
    this.#backlogSize[cause] += piece.data.length + PIECE_OVERHEAD;
    if (cause === "write" || this.#backlogSize.wait <= BACKLOG_LIMIT || !this.#unclaimed.has(piece.fd)) return;
    this.#overflowed.add(piece.fd);
    this.#takeBacklog([piece.fd]);
    this.#link.post({ op: "job.discard", job: this.#job, fds: [piece.fd] });
  }

  /** @param {number[]} fds */
  #takeBacklog(fds) {
    const taken = this.#backlog.filter((piece) => fds.includes(piece.fd));
    this.#backlog = this.#backlog.filter((piece) => !fds.includes(piece.fd));
    for (const piece of taken) this.#backlogSize[piece.cause] -= piece.data.length + PIECE_OVERHEAD;
    return taken;
  }

  /**
   * @param {number[]} wanted
   * @param {AbortSignal} signal
   * @param {boolean | undefined} background
   * @returns {Promise<Piece | undefined>}
   */
  async #next(wanted, signal, background) {
    const fds = wanted.filter((fd) => !this.#overflowed.has(fd));
    if (fds.length === 0) return undefined;
    try {
      return await this.#link.request({ op: "job.next", job: this.#job, fds }, { decode: toPiece, signal, background });
    } catch (error) {
      if (signal.aborted) return undefined;
      throw error;
    }
  }
}

/** @typedef {LiveStreams} Streams The class as a type, for other modules. */

/** @param {number} fd */
function overflowError(fd) {
  const message = `live output of ${streamName(fd)} was discarded: over 16 MiB came during a wait, with no reader`;
  return toError({ kind: "overflow", message });
}

module.exports = { LiveStreams, descriptorOf, streamName };
