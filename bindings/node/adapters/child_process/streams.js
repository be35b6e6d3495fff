"use strict";

// A child's streams where the runtime can't be given a socket: their bytes go through the protocol.

const { Readable, Writable } = require("node:stream");
const { callbackify } = require("node:util");
const { insideOf } = require("../../lib/job.js");
const { systemError } = require("./call.js");

/** @import {StartedJob} from "../../lib/job.js" */

/** As a socket, it reads ahead, and keeps the process alive unless it is unreferenced. */
class Output extends Readable {
  #job;
  #claim;
  #reading = false;
  #referenced = true;
  #holding = false;

  /**
   * @param {StartedJob | undefined} job
   * @param {number} fd
   */
  constructor(job, fd) {
    super();
    this.#job = job;
    this.#claim = job && insideOf(job).handle.claim([fd], { background: true });
    this.read(0);
  }

  _read() {
    this.#update(true);
    // By a callback, so that what a listener throws is an uncaught exception.
    callbackify(async () => this.#claim?.next())((error, piece) => {
      this.#update(false);
      if (error) this.destroy(error);
      else if (this.destroyed) this.#breakPipe(piece);
      else this.push(piece ? piece.data : null);
      // The end must be noticed although nobody reads.
      if (!piece) this.read(0);
    });
  }

  /** @type {Readable["_destroy"]} */
  _destroy(error, done) {
    this.unref();
    if (!this.#reading && !this.readableEnded) this._read();
    done(error);
  }

  ref() {
    this.#referenced = !this.destroyed;
    return this.#update(this.#reading);
  }

  unref() {
    this.#referenced = false;
    return this.#update(this.#reading);
  }

  /**
   * A child that writes on must learn that nobody reads, or it might never end.
   * @param {unknown} piece
   */
  #breakPipe(piece) {
    if (!piece || !this.#job) return;
    this.#claim?.close();
    if (process.platform === "win32") return;
    insideOf(this.#job).handle.post({ op: "job.signal", signal: "SIGPIPE", command_only: true });
  }

  /** @param {boolean} reading */
  #update(reading) {
    this.#reading = reading;
    if (this.#job && this.#holding !== (reading && this.#referenced)) {
      this.#holding = !this.#holding;
      insideOf(this.#job).handle.link[this.#holding ? "hold" : "release"]();
    }
    return this;
  }
}

class Input extends Writable {
  #job;

  /** @param {StartedJob | undefined} job */
  constructor(job) {
    super();
    this.#job = job;
  }

  /** @type {NonNullable<Writable["_writev"]>} */
  _writev(chunks, done) {
    const data = chunks.length === 1 ? chunks[0].chunk : Buffer.concat(chunks.map(({ chunk }) => chunk));
    callbackify(async () => this.#job?.write(data))((/** @type {any} */ error) => {
      done(error?.kind === "closed" || error?.code === "EPIPE" ? systemError("write", "EPIPE", error) : error);
    });
  }

  /**
   * An end destroys the stream too.
   * @type {Writable["_destroy"]}
   */
  _destroy(error, done) {
    if (this.#job) insideOf(this.#job).handle.post({ op: "job.close_input" });
    done(error);
  }

  ref() {
    return this;
  }

  unref() {
    return this;
  }
}

module.exports = { Input, Output };
