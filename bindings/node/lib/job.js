"use strict";

const { WHOLE } = require("./connection.js");
const { typeError } = require("./errors.js");
const { ASYNC_DISPOSE } = require("./host.js");
const { checked } = require("./result.js");
const { classOf, methodOptions, scalar, streamNumber, toBytes, wellFormed } = require("./values.js");

/** @import * as api from "../index.js" */
/** @import {Exchange, Link, Message} from "./connection.js" */
/** @import {JobHandle} from "./handle.js" */
/** @import {Result} from "./result.js" */
/** @import {LocalOptions} from "./spec.js" */
/**
 * @typedef {object} Opened
 * @property {Link} link
 * @property {number} handle
 * @property {number} id
 * @property {number | null} pid
 * @property {api.Command} command
 * @property {number[]} [liveFds]
 * @property {number[]} [inputFds]
 */

// Loaded at first need, since a plain run does without them.
const loadParts = () => ({ ...require("./handle.js"), ...require("./lifetime.js"), ...require("./reader.js") });
/** @type {ReturnType<typeof loadParts>} */
let parts;

/** @type {FinalizationRegistry<JobHandle>} */
const abandoned = new FinalizationRegistry((handle) => handle.abandon());

/** @type {(job: Job) => {handle: JobHandle, ended: Promise<Result>, free(): void}} For the rest of the package. */
let insideOf;

/** Call it before a start, since a failure to load after it would leave a job that nobody holds. */
function prepareForJobs() {
  parts ??= loadParts();
}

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
 * @param {number | null | object | undefined} options A number is short for the first option.
 * @param {string[]} known
 */
function waitOptions(options, known) {
  return methodOptions(typeof options === "number" ? { [known[0]]: options } : options, known, { abortable: true });
}

class Job {
  #handle;
  #lifetime;
  #options;

  /**
   * @param {Opened} opened
   * @param {LocalOptions} options
   */
  constructor(opened, options) {
    if (!opened?.link) throw typeError("Job", "is made by start");
    /** @readonly */
    this.id = opened.id;
    /** @readonly */
    this.pid = opened.pid;
    /** @readonly */
    this.command = opened.command;
    this.#options = options;
    this.#handle = new parts.Handle(opened.link, opened.handle, opened);
    this.#lifetime = new parts.Lifetime(this.#handle, opened.pid, options);
    abandoned.register(this, this.#handle, this.#handle);
  }

  static {
    insideOf = (job) => ({
      handle: job.#handle,
      ended: job.#lifetime.ended,
      free: () => abandoned.unregister(job.#handle) && job.#handle.abandon(),
    });
  }

  get result() {
    return this.#lifetime.result;
  }

  /** @param {number | api.WaitOptions} [options] */
  async wait(options) {
    const { timeoutMs, signal } = waitOptions(options, ["timeoutMs"]);
    const { check, onStdout, onStderr } = this.#options;
    const deadline = performance.now() + Number(timeoutMs ?? Infinity);
    const unread = this.#handle.unread({ timed: Number.isFinite(deadline) });
    const bounded = timeoutMs !== undefined || signal;
    // The Lifetime's own wait brings the result, so a plain wait needs no request.
    if (bounded || unread) await this.#ask({ op: "job.wait", timeout_ms: timeoutMs, unread }, { signal });
    const delivered =
      bounded && (onStdout || onStderr)
        ? this.#lifetime.deliveredWithin(deadline - performance.now(), signal)
        : this.#lifetime.delivered;
    return checked(await this.#holding(delivered), check);
  }

  /** @param {api.StopOptions} [options] */
  async stop(options) {
    const { signal, graceMs } = methodOptions(options, ["signal", "graceMs"]);
    const { inCallback, ended, delivered, decode } = this.#lifetime;
    const result = await this.#ask({ op: "job.stop", signal, grace_ms: graceMs }, { decode });
    // A callback that awaits this would be waiting for itself.
    await this.#holding(inCallback ? ended : delivered).catch(() => {});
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
    const text = typeof data === "string" || undefined;
    await this.#ask({ op: "job.write", fd: scalar("fd", fd), text }, { body: toBytes("data", data) });
  }

  /** @param {number} [fd] */
  async closeStdin(fd) {
    await this.#ask({ op: "job.close_input", fd: scalar("fd", fd) });
  }

  /** @param {string[]} keys */
  async press(...keys) {
    await this.#ask({ op: "job.press", keys: keys.map((key) => scalar("keys", key)) });
  }

  /**
   * @param {number} cols
   * @param {number} rows
   */
  async resize(cols, rows) {
    await this.#ask({ op: "job.resize", cols: scalar("cols", cols), rows: scalar("rows", rows) });
  }

  /** @returns {Promise<api.Screen>} */
  screen() {
    return this.#ask({ op: "job.screen" });
  }

  /** @returns {Promise<api.JobProcess[]>} */
  async processes() {
    /** @type {{processes: {pid: number, command: string, cpu_ms: number, memory_bytes: number}[]}} */
    const { processes } = await this.#ask({ op: "job.processes" });
    return processes.map(({ cpu_ms: cpuMs, memory_bytes: memoryBytes, ...rest }) => ({ ...rest, cpuMs, memoryBytes }));
  }

  /** @param {number | null} timeoutMs */
  async setTimeout(timeoutMs) {
    if (timeoutMs === undefined) throw typeError("timeoutMs", "must be a number, or null for none");
    await this.#ask({ op: "job.set_timeout", timeout_ms: scalar("timeoutMs", timeoutMs) });
  }

  /**
   * @param {number | api.ProgressOptions} [options]
   * @returns {Promise<api.Progress<any>>}
   */
  async progress(options) {
    const { waitMs, maxBytes, signal } = waitOptions(options, ["waitMs", "maxBytes"]);
    const unread = this.#handle.unread({ timed: waitMs !== null && waitMs !== "Infinity" });
    const { text, state, ports, result, rendered } = await this.#ask(
      { op: "job.progress", wait_ms: waitMs, max_bytes: maxBytes, unread },
      { signal, decode: (ok, body) => ({ ...ok, result: ok.result && this.#lifetime.decode(ok.result, body) }) },
    );
    if (result) await this.#holding(this.#lifetime.ended); // which sets job.result
    const progress = /** @type {api.Progress<any>} */ ({ text, state, ports, result });
    return Object.defineProperty(progress, "render", { value: () => rendered ?? result.render() });
  }

  /**
   * @param {string | RegExp} wanted
   * @param {number | api.WaitForOptions} [options]
   * @returns {Promise<api.Match>}
   */
  async waitFor(wanted, options) {
    const { timeoutMs, cursor, signal } = waitOptions(options, ["timeoutMs", "cursor"]);
    const unread = this.#handle.unread({ timed: Number.isFinite(timeoutMs) });
    /** @type {Message} */
    const message = { op: "job.wait_for", timeout_ms: timeoutMs, cursor, unread };
    if (typeof wanted === "string") message.text = wellFormed(wanted);
    else if (classOf(wanted) === "RegExp") message.pattern = toRE2(wanted);
    else throw typeError("text", `must be a string or a RegExp, not ${classOf(wanted)}`);
    const found = await this.#ask(message, { signal });
    return { match: found.match, groups: found.groups ?? [], cursor: found.cursor };
  }

  /**
   * @param {number} [cursor]
   * @returns {Promise<api.Reading<any>>}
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
   * @param {api.StreamName} stream
   * @returns {AsyncIterable<any>}
   */
  output(stream) {
    const fd = streamNumber("stream", stream);
    return { [Symbol.asyncIterator]: () => this.#reader([fd], (data) => data) };
  }

  get stdout() {
    return this.output("stdout");
  }

  get stderr() {
    return this.output("stderr");
  }

  [Symbol.asyncIterator]() {
    return this.#reader(undefined, (data, fd) => ({ stream: parts.streamName(fd), data }));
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
    return new parts.Reader(this.#handle.claim(fds), this.#options.liveFormat === "lines", shape, this);
  }

  /**
   * @template [T=any]
   * @param {Message} message
   * @param {Exchange<T>} [exchange]
   */
  #ask(message, exchange) {
    return this.#holding(this.#handle.ask(message, exchange));
  }

  /**
   * Keeps the thread alive, and this Job from being collected, while the caller waits.
   * @template T
   * @param {Promise<T>} promise
   */
  #holding(promise) {
    this.#handle.link.hold();
    return promise.finally(() => this.#handle.link.release());
  }
}

/** @typedef {Job} StartedJob The class as a type, for other modules. */

module.exports = { Job, insideOf, prepareForJobs };
