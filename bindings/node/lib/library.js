"use strict";

const { setImmediate } = require("node:timers");
const { Connection, serialize } = require("./connection.js");
const { toError } = require("./errors.js");
const { isNode } = require("./host.js");

/** @import {Body, Link} from "./connection.js" */
/**
 * What the addon's `open(library, wake)` returns. It calls `wake` when there are replies to take.
 * The methods that receive return a reply's JSON, and keep its body until the next one or `release`.
 * @typedef {object} NativeSession
 * @property {(json: string, body: Uint8Array) => void} send
 * @property {() => string | undefined} take
 * @property {(json: string, body: Uint8Array, timeoutMs: number) => string | undefined} call
 * @property {(timeoutMs: number) => string | undefined} wait For the reply to a `call`.
 * @property {() => void} release
 * @property {() => number} size Of the body.
 * @property {(start: number, into: Buffer) => void} copy
 * @property {() => void} ref
 * @property {() => void} unref
 * @property {() => Buffer | undefined} environment The C one, on a Unix main thread.
 */
/**
 * @typedef {object} Addon
 * @property {(library: string, wake: () => void) => NativeSession} open
 * @property {(fd: number) => number} [systemHandle] Windows has this, and Unix the rest.
 * @property {(into: Buffer) => number} [socketPair] Writes two 32-bit descriptors, or gives a negative errno.
 * @property {(fd: number) => void} [close]
 * @property {(fd: number) => void} [makeBlocking]
 * @property {(path: string, argv: Buffer) => never} [exec] Each argument ends with NUL.
 */

const REPLIES_PER_TURN = 32;
// A worker can be terminated only while it runs JavaScript, so a blocking call comes up for air.
const BLOCK_MS = 100;
const LARGEST_SPARE_ROOM = 2 ** 30;

/**
 * @param {string} path
 * @returns {Addon}
 */
function loadAddon(path) {
  const addon = { exports: /** @type {Addon} */ ({}) };
  process.dlopen(addon, path);
  return addon.exports;
}

/** The connection through the addon to the shared library. */
class Library extends Connection {
  /** @type {NativeSession} */
  #native;
  /** @type {Body} */
  #body = {
    // Buffer decodes UTF-8 several times faster than Node-API does, which pays for the copy.
    text: (start, end) => (start === end ? "" : this.#copy(start, end, (size) => this.#scratchOf(size)).toString()),
    bytes: (start, end) => this.#copy(start, end, Buffer.allocUnsafeSlow),
  };
  /** @type {WeakRef<Buffer> | undefined} Text passes through it, since fresh memory costs more than the copy. */
  #scratch;
  #turnScheduled = false;
  #repliesWaiting = false;
  #takenThisTurn = 0;
  /** @type {unknown} */
  #probedEnv;
  #envIsNative = false;

  /** @param {{addon: string, library: string}} files */
  constructor(files) {
    super();
    try {
      this.addon = loadAddon(files.addon);
      this.#native = this.addon.open(files.library, () => this.#wake());
    } catch (cause) {
      const message = `cannot load pinfold's library (PINFOLD_TRANSPORT=stdio needs none): ${cause}`;
      throw Object.assign(toError({ kind: "unsupported", message }), { cause });
    }
  }

  /** @type {Link["send"]} */
  send(message, body) {
    this.#native.send(serialize(message, body), body);
  }

  /** @type {Link["call"]} */
  call(message, body, read) {
    const native = this.#native;
    try {
      for (let json = native.call(serialize(message, body), body, BLOCK_MS); ; json = this.#block()) {
        const reply = json && JSON.parse(json);
        // An earlier id is that of a call that was terminated.
        if (reply && (reply.id || message.id) === message.id) return read(reply, this.#body);
      }
    } finally {
      native.release();
    }
  }

  /** @type {Link["keepAlive"]} */
  keepAlive(alive) {
    if (alive) this.#native.ref();
    else this.#native.unref();
  }

  /** Enumerating `process.env` takes quadratic time, so the C environment is copied when it is the same. */
  environment() {
    const { env } = process;
    if (env !== this.#probedEnv) {
      // They differ in a worker, in Bun, and after `process.env = {...}`. Only a write can tell.
      const probe = "PINFOLD_ENVIRONMENT_PROBE";
      this.#probedEnv = env;
      this.#envIsNative = false;
      if (isNode && Reflect.set(env, probe, "1")) {
        this.#envIsNative = this.#native.environment()?.includes(probe) ?? false;
        delete env[probe];
      }
    }
    return (this.#envIsNative && this.#native.environment()) || super.environment();
  }

  /**
   * @param {number} start
   * @param {number} end
   * @param {(size: number) => Buffer} allocate
   */
  #copy(start, end, allocate) {
    const buffer = allocate(Math.max(0, Math.min(end, this.#native.size()) - start));
    this.#native.copy(start, buffer);
    return buffer;
  }

  /** @param {number} size */
  #scratchOf(size) {
    let scratch = this.#scratch?.deref();
    if (!scratch || scratch.length < size) {
      // With room to grow, since a WeakRef holds every outgrown one until the event loop's next turn.
      scratch = Buffer.allocUnsafeSlow(Math.max(size, Math.min(2 * size, LARGEST_SPARE_ROOM)));
      this.#scratch = new WeakRef(scratch);
    }
    return scratch.subarray(0, size);
  }

  /** A function of its own, because V8 looks for a termination on entering one, but seldom in a loop. */
  #block() {
    return this.#native.wait(BLOCK_MS);
  }

  #wake() {
    this.#repliesWaiting = true;
    this.#takeReplies();
  }

  /** Node would go on calling `wake` while replies come, and starve its timers. So only so many are taken in a turn. */
  #takeReplies() {
    while (this.#repliesWaiting) {
      if (this.#takenThisTurn === REPLIES_PER_TURN) return this.#scheduleTurn();
      const json = this.#native.take();
      if (json !== undefined) {
        this.#takenThisTurn++;
        this.deliver(JSON.parse(json), this.#body);
      }
      this.#native.release();
      this.#repliesWaiting = json !== undefined && this.pending.size > 0;
    }
  }

  #scheduleTurn() {
    if (this.#turnScheduled) return;
    this.#turnScheduled = true;
    setImmediate(() => {
      this.#turnScheduled = false;
      this.#takenThisTurn = 0;
      this.#takeReplies();
    });
  }
}

module.exports = { Library, loadAddon };
