"use strict";

const { onAbort } = require("./abort.js");
const { toError } = require("./errors.js");
const { borrowsIdentity, environment } = require("./host.js");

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
 * @property {{timeoutMs: unknown}} [pace] The request is a launch that may wait for its turn in a burst.
 */

const NO_BYTES = Buffer.alloc(0);
/** With more than this many launches and no reply between them, it is a burst. */
const LAUNCHES_AT_ONCE = 32;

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
  #launches = 0;
  /** @type {InstanceType<typeof import("./pacer.js").Pacer> | undefined} */
  #pacer;
  /** @type {Map<number, {message: Message, settle(reply: Reply, body: Body): void}>} */
  pending = new Map();
  /** @type {"library" | "stdio"} */
  transport = "library";
  /** @type {import("./library.js").Addon | undefined} */
  addon;

  /**
   * Sets `message.id`, which is also the handle of whatever the request makes.
   * @template [T=any]
   * @param {Message} message
   * @param {Exchange<T>} [exchange]
   * @returns {Promise<T>}
   */
  request(message, { body = NO_BYTES, decode, signal, background, pace } = {}) {
    return new Promise((resolve, reject) => {
      const id = ++this.#lastId;
      message.id = id;
      // A host that has borrowed an identity may have its own back by a later turn, and the command must not get that.
      if (pace && (++this.#launches > LAUNCHES_AT_ONCE || this.#pacer?.busy) && !borrowsIdentity()) {
        serialize(message, body); // what is too large is refused now
        this.#pacing().hold(message, body, pace.timeoutMs);
      } else {
        this.#makeWay(message);
        this.send(message, body);
      }
      if (!background) this.hold();
      const unwatch = signal && onAbort(signal, () => this.#cancel(message));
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
  requestSync(message, { body = NO_BYTES, decode, pace } = {}) {
    message.id = ++this.#lastId;
    // The command that blocks may be waiting for one that was asked for before it.
    if (pace) this.#pacer?.flush();
    this.#makeWay(message);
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
   * @param {Reply} reply
   * @param {Body} body
   */
  deliver(reply, body) {
    const id = reply.id ?? 0;
    const request = this.pending.get(id);
    this.pending.delete(id);
    this.#launches = 0;
    request?.settle(reply, body);
  }

  /** Keeps the thread alive until the matching `release`. */
  hold() {
    if (this.#holds++ === 0) this.keepAlive(true);
  }

  release() {
    if (--this.#holds === 0) this.keepAlive(false);
  }

  /**
   * For what can't move to a successor. It throws unless the other side still acts for this host.
   * @param {string} _remedy
   * @returns {Link}
   */
  stillServing(_remedy) {
    return this;
  }

  /** Whether new work may come here. */
  usable() {
    return true;
  }

  /** Takes no new work from now on. */
  retire() {}

  /** @returns {Buffer} */
  environment() {
    return environment();
  }

  /**
   * What else the other side can't see of the caller.
   * @param {number} envSize
   * @returns {{env_size: number, cwd?: unknown, thread?: number}}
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

  #pacing() {
    // Requests take effect in order, so the reply to any shows that those before it have.
    this.#pacer ??= new (require("./pacer.js").Pacer)(this.send.bind(this), () => this.request({ op: "hello" }));
    return this.#pacer;
  }

  /**
   * A Runner's close must not overtake its runs, which have a result to give. A start that it overtakes is refused.
   * @param {Message} message
   */
  #makeWay({ op, runner }) {
    if (op !== "runner.close") return;
    for (const { message } of this.pending.values()) {
      if (message.runner === runner && (message.op === "run" || message.as_run)) this.#pacer?.cancel(message);
    }
  }

  /**
   * A start that has gone out is left to finish, and its Job then stops with an honest result.
   * @param {Message} message
   */
  #cancel(message) {
    this.#pacer?.cancel(message);
    if (message.op !== "start") this.post({ op: "cancel", target: message.id });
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

/** @typedef {Connection} Link The class as a type, for other modules. */

/** The end to ask a Body for, to get all of it. */
const WHOLE = Number.MAX_SAFE_INTEGER;

module.exports = { Connection, serialize, WHOLE };
