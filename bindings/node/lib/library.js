"use strict";

const { setImmediate, setTimeout } = require("node:timers");
const { Connection, currentDirectory, isLaunch, serialize } = require("./connection.js");
const { toError } = require("./errors.js");

/** @import {Body, Link, Message} from "./connection.js" */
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

// A launch may start a keeper on this thread. After this many in one turn of the event loop, the rest
// go out in later turns, one at a time.
const LAUNCHES_AT_ONCE = 32;
const SLOW_LAUNCH_MS = 1;
const LONGEST_REST_MS = 50;
const REPLIES_PER_TURN = 32;
// A worker can be terminated only while it runs JavaScript, so a blocking call comes up for air.
const BLOCK_MS = 100;
const LARGEST_SPARE_ROOM = 2 ** 30;

/** Such a host may have its own rights back by a later turn, and the command must not get those. */
const borrowsIdentity = () => process.geteuid?.() !== process.getuid?.() || process.getegid?.() !== process.getgid?.();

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
  #launches = 0;
  /** @type {Map<number | undefined, {message: Message, body: Uint8Array}>} */
  #deferred = new Map();
  #turnScheduled = false;
  #resting = false;
  #repliesWaiting = false;
  #takenThisTurn = 0;
  /** @type {unknown} */
  #probedEnv;
  #envIsNative = false;

  /** @param {{addon: string, library: string}} files */
  constructor(files) {
    super();
    const addon = { exports: /** @type {{open(library: string, wake: () => void): NativeSession}} */ ({}) };
    try {
      process.dlopen(addon, files.addon);
      this.#native = addon.exports.open(files.library, () => this.#wake());
    } catch (cause) {
      const message = `cannot load pinfold's library (PINFOLD_TRANSPORT=stdio needs none): ${cause}`;
      throw Object.assign(toError({ kind: "unsupported", message }), { cause });
    }
  }

  /** @type {Link["send"]} */
  send(message, body) {
    const json = serialize(message, body);
    if (isLaunch(message) && (++this.#launches > LAUNCHES_AT_ONCE || this.#deferred.size > 0) && !borrowsIdentity()) {
      message.host.cwd = currentDirectory();
      // The body may be the caller's own, to change once the call has returned.
      this.#deferred.set(message.id, { message, body: Buffer.from(body) });
      this.#scheduleTurn();
      return;
    }
    this.#cancelIfClosing(message);
    this.#native.send(json, body);
  }

  /** @type {Link["call"]} */
  call(message, body, read) {
    const native = this.#native;
    this.#cancelIfClosing(message);
    // The command that blocks may be waiting for one that was asked for before it.
    if (isLaunch(message)) this.#sendDeferred(Infinity);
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

  /** @type {Link["cancel"]} */
  cancel(message) {
    const launch = this.#deferred.get(message.id);
    if (!launch) return super.cancel(message);
    message.canceled = true;
    this.#sendNow(launch);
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
      if (!process.versions.bun && !process.versions.deno && Reflect.set(env, probe, "1")) {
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
      this.#launches = 0;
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
      if (this.#deferred.size > 0 && !this.#resting) this.#sendNext();
      this.#takenThisTurn = 0;
      this.#takeReplies();
    });
  }

  /** A slow launch shows that new keepers queue for the processors, and the loop would queue behind more. */
  #sendNext() {
    const began = performance.now();
    this.#sendDeferred(1);
    const spent = performance.now() - began;
    this.#resting = spent > SLOW_LAUNCH_MS;
    if (!this.#resting) return this.#scheduleTurn();
    setTimeout(
      () => {
        this.#resting = false;
        this.#scheduleTurn();
      },
      Math.min(2 * spent, LONGEST_REST_MS),
    );
  }

  /** @param {number} limit */
  #sendDeferred(limit) {
    let sent = 0;
    for (const launch of this.#deferred.values()) {
      if (sent++ === limit) return;
      this.#sendNow(launch);
    }
  }

  /**
   * A Runner's close must not overtake its runs, which have a result to give. A start that it overtakes is refused.
   * @param {Message} message
   */
  #cancelIfClosing({ op, runner }) {
    if (op !== "runner.close") return;
    for (const { message } of this.#deferred.values()) {
      if (message.runner === runner && (message.op === "run" || message.as_run)) this.cancel(message);
    }
  }

  /** @param {{message: Message, body: Uint8Array}} launch */
  #sendNow({ message, body }) {
    this.#deferred.delete(message.id);
    this.#native.send(JSON.stringify(message), body);
  }
}

module.exports = { Library };
