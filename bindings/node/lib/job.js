"use strict";

const { WHOLE } = require("./connection.js");
const { ASYNC_DISPOSE } = require("./dispose.js");
const { typeError } = require("./errors.js");
const { checked } = require("./result.js");
const { classOf, methodOptions, scalar, toBytes, wellFormed } = require("./spec.js");

/** @import {Match, Reading, StopOptions, StreamName, WaitForOptions, WaitOptions} from "../index.js" */
/** @import {Link, Exchange, Message} from "./connection.js" */
/** @import {Result} from "./result.js" */
/** @import {LocalOptions} from "./spec.js" */
/** @typedef {{id: number, pid: number | null, liveFds: number[], inputFds: number[]}} Started */

// Loaded at first need, like the other parts that a plain run does without.
const liveModule = () => require("./live.js");
const lifetimeModule = () => require("./lifetime.js");

/** @type {FinalizationRegistry<() => void>} */
const abandoned = new FinalizationRegistry((abandon) => abandon());

/** @type {(job: Job) => Promise<Result>} Waits for a job that nobody else holds, and frees it. */
let runToEnd;

/**
 * The same pattern in RE2's syntax. Go refuses what RE2 lacks, such as a lookahead.
 * @param {RegExp} pattern
 */
function toRE2({ source, flags }) {
  const modes = flags.replace(/[^ims]/g, "");
  const body = source
    .replace(/\\u(d[89ab]..)\\u(d[c-f]..)|\\./gi, (whole, high, low) =>
      high ? String.fromCharCode(Number.parseInt(high, 16), Number.parseInt(low, 16)) : whole,
    )
    .replace(/\\u(?:([\da-fA-F]{4})|\{([\da-fA-F]+)\})|\[\^\]|\\./g, (whole, four, braced) => {
      if (four || braced) return `\\x{${four ?? braced}}`;
      return whole === "[^]" ? "(?s:.)" : whole;
    });
  return wellFormed(modes ? `(?${modes})${body}` : body);
}

/**
 * @param {number | null | object | undefined} options A number is short for `{timeoutMs}`.
 * @param {string[]} known
 */
function waitOptions(options, known) {
  return methodOptions(typeof options === "number" ? { timeoutMs: options } : options, known, { abortable: true });
}

class Job {
  #link;
  #id;
  #live;
  #lifetime;
  #options;

  /**
   * @param {Link} link
   * @param {Started} started
   * @param {LocalOptions} options
   */
  constructor(link, started, options) {
    if (!link) throw typeError("Job", "is made by start");
    const { Lifetime } = lifetimeModule();
    /** @readonly */
    this.pid = started.pid;
    this.#link = link;
    this.#id = started.id;
    this.#options = options;
    this.#live = new (liveModule().LiveStreams)(link, started.id, started.liveFds);
    this.#lifetime = new Lifetime(link, started, this.#live, options);
    abandoned.register(this, this.#lifetime.abandon.bind(this.#lifetime));
  }

  static {
    runToEnd = (job) => job.wait().finally(() => job.#lifetime.abandon());
  }

  get result() {
    return this.#lifetime.result;
  }

  /** @param {number | WaitOptions} [options] */
  async wait(options) {
    const { timeoutMs, signal } = waitOptions(options, ["timeoutMs"]);
    let { delivered } = this.#lifetime;
    if (timeoutMs !== undefined || signal) {
      const deadline = performance.now() + Number(timeoutMs ?? Infinity);
      await this.#live.during(this.#ask({ op: "job.wait", timeout_ms: timeoutMs }, { signal }));
      delivered = this.#lifetime.deliveredWithin(deadline - performance.now(), signal);
    }
    return checked(await this.#live.during(this.#holding(delivered)), this.#options.check);
  }

  /** @param {StopOptions} [options] */
  async stop(options) {
    const { signal, graceMs } = methodOptions(options, ["signal", "graceMs"]);
    const lifetime = this.#lifetime;
    // A callback that awaits this would be waiting for itself.
    const last = lifetime.inCallback ? lifetime.ended : lifetime.delivered;
    // A job that writes as it shuts down must not sit out its grace behind unread output.
    const result = await this.#live.during(
      this.#ask({ op: "job.stop", signal, grace_ms: graceMs }, { decode: lifetime.toResult.bind(lifetime) }),
    );
    await this.#holding(last).catch(() => {});
    return result;
  }

  /** @param {string | number} signal */
  async signal(signal) {
    await this.#ask({ op: "job.signal", signal: scalar("signal", signal) });
  }

  /**
   * @param {string | ArrayBufferView | ArrayBuffer} data
   * @param {number} [fd]
   */
  async write(data, fd) {
    const written = this.#ask({ op: "job.write", fd: scalar("fd", fd) }, { body: toBytes("data", data) });
    await this.#live.during(written, "write");
  }

  /** @param {number} [fd] */
  async closeStdin(fd) {
    await this.#ask({ op: "job.close_input", fd: scalar("fd", fd) });
  }

  /** @param {number | null} timeoutMs */
  async setTimeout(timeoutMs) {
    if (timeoutMs === undefined) throw typeError("timeoutMs", "must be a number, or null for none");
    await this.#ask({ op: "job.set_timeout", timeout_ms: scalar("timeoutMs", timeoutMs) });
  }

  /**
   * @param {string | RegExp} wanted
   * @param {number | WaitForOptions} [options]
   * @returns {Promise<Match>}
   */
  async waitFor(wanted, options) {
    const { timeoutMs, cursor, signal } = waitOptions(options, ["timeoutMs", "cursor"]);
    /** @type {Message} */
    const message = { op: "job.wait_for", timeout_ms: timeoutMs, cursor };
    if (typeof wanted === "string") message.text = wellFormed(wanted);
    else if (classOf(wanted) === "RegExp") message.pattern = toRE2(wanted);
    else throw typeError("text", `must be a string or a RegExp, not ${classOf(wanted)}`);
    const found = await this.#live.during(this.#ask(message, { signal }));
    return { match: found.match, groups: found.groups ?? [], cursor: found.cursor };
  }

  /**
   * @param {number} [cursor]
   * @returns {Promise<Reading<any>>}
   */
  async read(cursor) {
    return this.#ask(
      { op: "job.read", cursor: scalar("cursor", cursor) },
      {
        decode: (ok, body) => {
          const text = ok.binary ? body.bytes(0, WHOLE) : body.text(0, WHOLE);
          return { text, cursor: ok.cursor, gap: ok.gap, done: ok.done };
        },
      },
    );
  }

  /**
   * @param {StreamName} stream
   * @returns {AsyncIterable<any>}
   */
  output(stream) {
    const fd = liveModule().descriptorOf("stream", stream);
    return { [Symbol.asyncIterator]: () => this.#reader([fd], (data) => data) };
  }

  get stdout() {
    return this.output("stdout");
  }

  get stderr() {
    return this.output("stderr");
  }

  [Symbol.asyncIterator]() {
    const { streamName } = liveModule();
    return this.#reader(undefined, (data, fd) => ({ stream: streamName(fd), data }));
  }

  ref() {
    this.#lifetime.setReferenced(true);
    return this;
  }

  unref() {
    this.#lifetime.setReferenced(false);
    return this;
  }

  async [ASYNC_DISPOSE]() {
    await this.stop();
    // stop can't tell its caller from a callback that is suspended.
    await this.#holding(this.#lifetime.delivered).catch(() => {});
  }

  /**
   * @template T
   * @param {number[] | undefined} fds
   * @param {(data: string | Buffer, fd: number) => T} shape
   */
  #reader(fds, shape) {
    const { Reader } = require("./reader.js");
    return new Reader(this.#live.claim(fds), this.#options.liveFormat === "lines", shape, this);
  }

  /**
   * @template [T=any]
   * @param {Message} message
   * @param {Exchange<T>} [exchange]
   */
  #ask(message, exchange) {
    message.job = this.#id;
    return this.#holding(this.#link.request(message, exchange));
  }

  /**
   * Keeps the thread alive, and this Job from being collected, while the caller waits.
   * @template T
   * @param {Promise<T>} promise
   */
  #holding(promise) {
    this.#link.hold();
    return promise.finally(() => this.#link.release());
  }
}

/**
 * Works out which pipes a job will have, for its spec and for its Job.
 * @param {LocalOptions} options
 * @param {Record<string, any>} spec With the Runner's defaults.
 */
function openJob(options, spec) {
  const { live, onStdout, onStderr } = options;
  // Before the start, since a failure to load after it would leave a job that nobody holds.
  const { descriptorOf } = liveModule();
  lifetimeModule();
  const extraFds = (/** @type {string} */ use) =>
    Object.keys(spec.extra_pipes ?? {})
      .filter((fd) => spec.extra_pipes[fd] === use)
      .map(Number);
  const inputFds = [...(spec.stdin === "pipe" ? [0] : []), ...extraFds("input")];
  /** @type {Set<number>} */
  const fds = new Set();
  if (Array.isArray(live)) {
    for (const stream of live) fds.add(descriptorOf("live", stream));
  } else if (live) {
    for (const fd of [1, 2, ...extraFds("output")]) fds.add(fd);
  }
  if (onStdout) fds.add(1);
  if (onStderr) fds.add(2);
  return {
    live: live === true || (fds.size > 0 ? [...fds] : undefined),
    /** @type {(link: Link, id: number, pid: number | null) => Job} */
    open: (link, id, pid) => new Job(link, { id, pid, liveFds: [...fds], inputFds }, options),
  };
}

/** @typedef {Job} StartedJob The class as a type, for other modules. */

module.exports = { Job, openJob, runToEnd };
