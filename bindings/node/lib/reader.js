"use strict";

/** @import {Claim} from "./handle.js" */

/**
 * Lines lose their ending, as in `readline`.
 * @param {string | Buffer} data
 * @param {boolean} lines
 * @returns {(string | Buffer)[]}
 */
function itemsOf(data, lines) {
  if (!lines || typeof data !== "string") return [data];
  const items = data.includes("\r") ? data.split(/\r?\n/) : data.split("\n");
  if (data.endsWith("\n")) items.pop();
  return items;
}

/**
 * Iterates live output. An async generator would take three times as long for each line, and couldn't
 * be left while it waits for a silent job.
 * @template T
 * @implements {AsyncIterableIterator<T>}
 */
class Reader {
  #claim;
  #lines;
  #shape;
  /** @type {(string | Buffer)[]} */
  #items = [];
  #index = 0;
  #fd = 0;
  #done = false;
  /** @type {Promise<void> | undefined} */
  #filling;

  /**
   * @param {Claim} claim
   * @param {boolean} lines
   * @param {(data: string | Buffer, fd: number) => T} shape
   * @param {object} job Must not be collected, and so dropped, while it is being read.
   */
  constructor(claim, lines, shape, job) {
    this.#claim = claim;
    this.#lines = lines;
    this.#shape = shape;
    this.job = job;
  }

  /** @returns {Promise<IteratorResult<T>>} */
  next() {
    if (this.#index < this.#items.length) {
      return Promise.resolve({ value: this.#shape(this.#items[this.#index++], this.#fd), done: false });
    }
    if (this.#done) return Promise.resolve({ value: undefined, done: true });
    this.#filling ??= this.#fill();
    return this.#filling.then(() => this.next());
  }

  /** @returns {Promise<IteratorResult<T>>} */
  return() {
    this.#close();
    return this.next();
  }

  [Symbol.asyncIterator]() {
    return this;
  }

  async #fill() {
    try {
      const piece = await this.#claim.next();
      if (!piece || this.#done) return this.#close();
      this.#items = itemsOf(piece.data, this.#lines);
      this.#index = 0;
      this.#fd = piece.fd;
    } catch (error) {
      this.#close();
      throw error;
    } finally {
      this.#filling = undefined;
    }
  }

  #close() {
    this.#done = true;
    this.#items = [];
    this.#claim.close();
  }
}

module.exports = { Reader, itemsOf };
