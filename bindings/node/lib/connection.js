"use strict";

const fs = require("node:fs");
const { onAbort } = require("./abort.js");
const { toError, typeError } = require("./errors.js");

/**
 * @typedef {{op: string, id?: number, [field: string]: any}} Message
 * @typedef {{id?: number, ok?: any, error?: import("./errors.js").WireError}} Reply
 */
/**
 * A reply's body, readable only while the reply is being decoded.
 * @typedef {{text(start: number, end: number): string, bytes(start: number, end: number): Buffer}} Body
 */
/**
 * @template T
 * @typedef {object} Exchange
 * @property {Uint8Array} [body]
 * @property {(ok: any, body: Body) => T} [decode] Without it, the answer is the reply's `ok`.
 * @property {AbortSignal} [signal] Cancels the request.
 * @property {boolean} [background] The request doesn't keep the thread alive.
 */

const NO_BYTES = Buffer.alloc(0);

/**
 * @template T
 * @param {Reply} reply
 * @param {Body} body
 * @param {Exchange<T>["decode"]} decode
 * @returns {T}
 */
function answer(reply, body, decode) {
  if (reply.error) throw toError(reply.error);
  return decode ? decode(reply.ok, body) : reply.ok;
}

/** One session of the protocol. It matches replies to requests, and a subclass carries them. */
class Connection {
  #lastId = 0;
  #blockedOn = 0;
  #holds = 0;
  /** @type {Map<number, {message: Message, settle(reply: Reply, body: Body): void}>} */
  pending = new Map();
  /** @type {"library" | "stdio"} */
  transport = "library";

  /**
   * Sets `message.id`, which is also the handle of whatever the request makes.
   * @template [T=any]
   * @param {Message} message
   * @param {Exchange<T>} [exchange]
   * @returns {Promise<T>}
   */
  request(message, { body = NO_BYTES, decode, signal, background } = {}) {
    return new Promise((resolve, reject) => {
      const id = ++this.#lastId;
      message.id = id;
      this.send(message, body);
      if (!background) this.hold();
      const unwatch = signal && onAbort(signal, () => this.cancel(message));
      this.pending.set(id, {
        message,
        settle: (reply, replyBody) => {
          unwatch?.();
          if (!background) this.release();
          try {
            resolve(answer(reply, replyBody, decode));
          } catch (error) {
            reject(signal?.aborted && reply.error?.kind === "canceled" ? signal.reason : error);
          }
        },
      });
    });
  }

  /**
   * @template [T=any]
   * @param {Message} message
   * @param {Exchange<T>} [exchange]
   * @returns {T}
   */
  requestSync(message, { body = NO_BYTES, decode } = {}) {
    message.id = ++this.#lastId;
    // V8 can terminate a blocked call, as vm's timeout does, and then runs no `finally`.
    if (this.#blockedOn) this.post({ op: "cancel", target: this.#blockedOn });
    this.#blockedOn = message.id;
    return this.call(message, body, (reply, replyBody) => {
      this.#blockedOn = 0;
      return answer(reply, replyBody, decode);
    });
  }

  /**
   * Sends a request that gets no reply.
   * @param {Message} message
   */
  post(message) {
    this.send(message, NO_BYTES);
  }

  /**
   * A start that has gone out is left to finish, and its Job then stops with an honest result.
   * @param {Message} message
   */
  cancel(message) {
    if (message.op !== "start") this.post({ op: "cancel", target: message.id });
  }

  /**
   * @param {Reply} reply
   * @param {Body} body
   */
  deliver(reply, body) {
    const id = reply.id ?? 0;
    const request = this.pending.get(id);
    this.pending.delete(id);
    request?.settle(reply, body);
  }

  /** Keeps the thread alive until the matching `release`. */
  hold() {
    if (this.#holds++ === 0) this.keepAlive(true);
  }

  release() {
    if (--this.#holds === 0) this.keepAlive(false);
  }

  /** Whether the other side may still act for this thread, as far as only this side can tell. */
  matchesHost() {
    return true;
  }

  /** Whether new work may come here. */
  usable() {
    return true;
  }

  /** Takes no new work from now on. */
  retire() {}

  /**
   * This thread's `process.env`, in the protocol's form.
   * @returns {Buffer}
   */
  environment() {
    const { env } = process;
    let block = "";
    for (const name in env) {
      const value = env[name];
      if (value === undefined) continue;
      const entry = `${name}=${value}`;
      if (entry.includes("\0")) throw typeError(`process.env.${name}`, "must not contain NUL");
      block += `${entry}\0`;
    }
    return Buffer.from(block);
  }

  /**
   * What else the other side can't see of the caller.
   * @param {number} envSize
   * @returns {{env_size: number, cwd?: string, thread?: number}}
   */
  host(envSize) {
    return { env_size: envSize };
  }

  /** @type {(message: Message, body: Uint8Array) => void} */
  send(_message, _body) {
    throw new Error("abstract");
  }

  /** @type {<T>(message: Message, body: Uint8Array, read: (reply: Reply, body: Body) => T) => T} */
  call(_message, _body, _read) {
    throw new Error("abstract");
  }

  /** @type {(alive: boolean) => void} */
  keepAlive(_alive) {
    throw new Error("abstract");
  }
}

/**
 * The id comes last, where the other side would not find it in a request that it refuses for its size.
 * @param {Message} message
 * @param {Uint8Array} body
 */
function serialize(message, body) {
  const json = JSON.stringify(message);
  const tooLong = json.length > 2 ** 22 && Buffer.byteLength(json) > 2 ** 24;
  if (tooLong) throw toError({ kind: "invalid", message: "the request is over the size limit of 16 MiB" });
  if (body.length > 2 ** 30) throw toError({ kind: "invalid", message: "the input is over the size limit of 1 GiB" });
  return json;
}

/** `process.cwd()` is cached, and so wrong after a rename. A deleted directory has no name but its link. */
function currentDirectory() {
  try {
    return process.platform === "win32" ? process.cwd() : fs.realpathSync.native(".");
  } catch {
    return `/proc/${process.pid}/cwd`;
  }
}

/** @param {Message} message */
function isLaunch(message) {
  return message.op === "run" || message.op === "start";
}

/** @typedef {Connection} Link The class as a type, for other modules. */

/** The end to ask a Body for, to get all of it. */
const WHOLE = Number.MAX_SAFE_INTEGER;

/** Who the host acts as at this moment. */
const identity = () => `${process.geteuid?.()}:${process.getegid?.()}`;

module.exports = { Connection, currentDirectory, identity, isLaunch, serialize, WHOLE };
