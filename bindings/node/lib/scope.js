"use strict";

const { kindOf, toError, typeError } = require("./errors.js");
const { Job, insideOf, prepareForJobs } = require("./job.js");
const { addHost, launch, launchSync } = require("./launch.js");
const { checked, toResult } = require("./result.js");
const { lendsDescriptors, translate, translateLaunch } = require("./spec.js");
const { connection } = require("./transport.js");
const { streamNumber } = require("./values.js");

/** @import {Command, Options, StartOptions} from "../index.js" */
/** @import {Body, Link, Message} from "./connection.js" */
/** @import {StartedJob} from "./job.js" */
/** @import {Launch, Place} from "./launch.js" */
/** @import {LocalOptions, Translation} from "./spec.js" */

/**
 * The pipes that a job will have.
 * @param {LocalOptions} options
 * @param {Record<string, any>} spec With the Runner's defaults.
 */
function pipesOf({ live, onStdout, onStderr }, { stdin, pty, extra_pipes: extras }) {
  const extraFds = (/** @type {string} */ use) =>
    Object.keys(extras ?? {}).flatMap((fd) => (extras[fd] === use ? [Number(fd)] : []));
  const asked = live === true ? [1, 2, ...extraFds("output")] : (live || []).map((one) => streamNumber("live", one));
  return {
    inputFds: [...(stdin === "pipe" || pty ? [0] : []), ...extraFds("input")],
    liveFds: [...new Set([...asked, ...(onStdout ? [1] : []), ...(onStderr ? [2] : [])])],
  };
}

/** @param {string | {base64: string}} text */
const fromWire = (text) => (typeof text === "string" ? text : Buffer.from(text.base64, "base64"));

/** Where jobs are launched: a Runner, a Shell, or the session itself. */
class Scope {
  #kind;
  #defaults;
  /** @type {Map<Link, {runner: number, jobs: Map<number, {deref(): StartedJob | undefined}>}>} */
  #opened = new Map();
  /** @type {unknown} It places the sandbox, on a later server too. */
  #firstDirectory;
  #closed = false;

  /**
   * @param {"runner" | "shell"} [kind]
   * @param {unknown} [defaults]
   */
  constructor(kind, defaults) {
    this.#kind = kind;
    this.#defaults = translate(defaults);
    this.#defaults.input &&= Buffer.from(this.#defaults.input);
    if (kind) this.place();
  }

  /** @returns {Place} */
  place() {
    if (!this.#kind) return { link: connection() };
    if (this.#closed) {
      throw toError({ kind: "closed", message: `the ${this.#kind === "shell" ? "Shell" : "Runner"} is closed` });
    }
    const [first] = this.#opened.keys();
    // A Shell's state is in its server, and a successor would start afresh.
    const link = this.#kind === "shell" && first ? first.stillServing("open a new Shell") : connection();
    return { link, runner: this.#opened.get(link)?.runner ?? this.#open(link) };
  }

  /** @type {(command: Command, options?: Options) => Promise<import("./result.js").Result>} */
  async run(command, options) {
    const translation = this.#translate(command, options);
    const { spec, local } = translation;
    if (/** @type {StartOptions} */ (options)?.live) {
      throw typeError("live", "needs start: run takes onStdout and onStderr");
    }
    if (!local.onStdout && !local.onStderr) {
      return checked(await launch({ op: "run", spec }, this.#how(translation, toResult)), local.check);
    }
    local.live = undefined;
    const job = await launch(...this.#starting(command, translation, true)).catch((error) => {
      if (kindOf(error) !== "canceled" && !(local.signal?.aborted && error === local.signal.reason)) throw error;
    });
    if (job) return job.wait().finally(insideOf(job).free);
    // A cancelled start has no result to give. A cancelled run has one, and needs no Runner, which may be closed.
    const { encoding, extra_pipes: extras } = { ...this.#defaults.spec, ...spec };
    const outputs = Object.entries(extras ?? {}).filter(([, use]) => use === "output");
    const shape = { command: "exit", encoding, extra_pipes: Object.fromEntries(outputs) };
    const result = await launch({ op: "run", spec: shape, canceled: true }, { scope: SESSION, decode: toResult });
    return checked(result, local.check);
  }

  /** @type {(command: Command, options?: Options) => import("./result.js").Result} */
  runSync(command, options) {
    const translation = this.#translate(command, options);
    for (const name of /** @type {const} */ (["onStdout", "onStderr", "live"])) {
      if (/** @type {StartOptions} */ (options)?.[name]) {
        throw typeError(name, "needs the event loop, which runSync blocks");
      }
    }
    const { spec, local } = translation;
    return checked(launchSync({ op: "run", spec }, this.#how(translation, toResult)), local.check);
  }

  /** @type {(command: Command, options?: StartOptions) => Promise<StartedJob>} */
  async start(command, options) {
    return launch(...this.#starting(command, this.#translate(command, options)));
  }

  /** @type {(command: Command, options?: StartOptions) => StartedJob} */
  startSync(command, options) {
    return launchSync(...this.#starting(command, this.#translate(command, options)));
  }

  /** @returns {import("../index.js").Capabilities} */
  capabilities() {
    /** @type {Launch<any>["decode"]} */
    const decode = ({ sandbox_reason: sandboxReason, ...found }, _, { transport }) =>
      Object.assign(found, sandboxReason && { sandboxReason }, { transport });
    return launchSync({ op: "capabilities" }, { scope: this, decode });
  }

  jobs() {
    prepareForJobs();
    return [...this.#opened].flatMap(([link, { runner, jobs }]) => {
      /** @type {{id: number, pid: number | null, command?: any, argv?: any[]}[]} */
      const listed = link.requestSync({ op: "runner.jobs", runner }).jobs;
      for (const [id, known] of jobs) if (!known.deref()) jobs.delete(id);
      return listed.flatMap(({ id, pid, command, argv }) => {
        const known = jobs.get(id)?.deref();
        if (known) return [known];
        /** @type {Message} */
        const message = { op: "job.open", runner, number: id };
        try {
          link.requestSync(message);
        } catch (error) {
          if (kindOf(error) === "closed") return []; // it has ended since
          throw error;
        }
        const opened = { link, handle: Number(message.id), id, pid };
        const job = new Job({ ...opened, command: argv?.map(fromWire) ?? fromWire(command).toString() }, {});
        return [this.#remember(link, job.unref())];
      });
    });
  }

  /** Refuses new work from now on, and gives the requests that end the old. */
  beginClose() {
    this.#closed = true;
    return Array.from(this.#opened, ([link, { runner }]) => ({ link, message: { op: "runner.close", runner } }));
  }

  endClose() {
    this.#opened.clear();
  }

  /** @param {Link} link */
  #open(link) {
    /** @type {Message} */
    const message = { op: `${this.#kind}.open`, spec: this.#defaults.spec };
    const body = addHost(link, message, this.#defaults.input);
    this.#firstDirectory ??= message.host.cwd;
    message.host.cwd = this.#firstDirectory;
    link.requestSync(message, { body });
    this.#opened.set(link, { runner: Number(message.id), jobs: new Map() });
    return message.id;
  }

  /**
   * A running job can be found again through `jobs`, so a collection must not close its input.
   * @param {Link} link
   * @param {StartedJob} job
   */
  #remember(link, job) {
    const jobs = this.#opened.get(link)?.jobs;
    if (!jobs) return job;
    jobs.set(job.id, { deref: () => job });
    const forget = () => (job.result?.cleanup === "kept" ? jobs.set(job.id, new WeakRef(job)) : jobs.delete(job.id));
    insideOf(job).ended.then(forget, forget);
    return job;
  }

  /**
   * @param {Command} command
   * @param {unknown} options
   */
  #translate(command, options) {
    const translation = translateLaunch(command, options);
    if (this.#kind) translation.local = { ...this.#defaults.local, ...translation.local };
    return translation;
  }

  /**
   * @template T
   * @param {Translation} translation
   * @param {Launch<T>["decode"]} decode
   * @returns {Launch<T>}
   */
  #how({ spec, input, local }, decode) {
    const timeoutMs = spec.timeout_ms === undefined ? this.#defaults.spec.timeout_ms : spec.timeout_ms;
    const pace = lendsDescriptors(spec) ? undefined : { timeoutMs };
    return { scope: this, input, signal: local.signal, decode, pace };
  }

  /**
   * @param {Command} given
   * @param {Translation} translation
   * @param {boolean} [asRun]
   * @returns {[Message, Launch<StartedJob>]}
   */
  #starting(given, translation, asRun) {
    prepareForJobs();
    const { spec, local } = translation;
    const pipes = pipesOf(local, { ...this.#defaults.spec, ...spec });
    const live = local.live === true || (pipes.liveFds.length > 0 ? pipes.liveFds : undefined);
    const command = typeof given === "string" ? given : [...given];
    /** @type {Message} */
    const message = { op: "start", spec: { ...spec, live }, as_run: asRun };
    const how = this.#how(translation, ({ id, pid }, _, link) => {
      const job = new Job({ link, handle: Number(message.id), id, pid, command, ...pipes }, local);
      // A run's Job is freed with its result, so `jobs` must not hand that one out.
      return asRun ? job : this.#remember(link, job);
    });
    return [message, how];
  }
}

/** The session's own Runner, which ends with the thread. */
const SESSION = new Scope();

module.exports = { SESSION, Scope };
