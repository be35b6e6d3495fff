"use strict";

const fs = require("node:fs");
const { MessageChannel, Worker, isMainThread, receiveMessageOnPort } = require("node:worker_threads");
const { Connection, serialize } = require("./connection.js");
const { toError } = require("./errors.js");
const { currentDirectory, identity, isOldBun, linux } = require("./host.js");
const { addressRoom, tightLimit } = require("./limits.js");
const { relay } = require("./relay.js");
const { serveCommand } = require("./serve-command.js");

/** @import {Body, Link, Message, Reply} from "./connection.js" */
/** @import {RelayData, Relayed} from "./relay.js" */

const [POSTED, EXITED] = [0, 1];
const HELLO_MS = 30_000;
// Bun can't terminate a worker in the middle of a wait.
const BLOCK_MS = 100;
/** With less address space than this, V8 may abort the process as it starts a worker. */
const WORKER_BYTES = 32 * 2 ** 20;
const OPENS_HANDLE = ["start", "job.open", "shell.open", "plugin.load"];

/** @type {Set<Server>} */
const running = new Set();
// A server would outlive the worker that started it by a moment, and so would its jobs.
if (!isMainThread) {
  process.on("exit", () => {
    for (const server of running) server.endSync();
  });
}

/**
 * @param {Uint8Array} view
 * @returns {Body}
 */
function toBody(view) {
  const buffer = Buffer.from(view.buffer, view.byteOffset, view.length);
  return {
    text: (start, end) => buffer.toString("utf8", start, Math.min(end, buffer.length)),
    bytes: (start, end) => buffer.subarray(start, Math.min(end, buffer.length)),
  };
}

const NO_BODY = toBody(new Uint8Array());

/** @param {string} why */
function withLimit(why) {
  return [why, tightLimit()].filter(Boolean).join("; ");
}

/** @param {unknown} cause */
function cannotStart(cause) {
  const message = `cannot start pinfold serve: ${withLimit(/** @type {Error} */ (cause).message)}`;
  return toError({ kind: "keeper", message });
}

/** @param {string} path */
function readLink(path) {
  try {
    return fs.readlinkSync(path);
  } catch {
    return undefined;
  }
}

/** The connection to a `pinfold serve` of this thread's own. */
class Server extends Connection {
  /** @type {"stdio"} */
  transport = "stdio";
  #shared = new Int32Array(new SharedArrayBuffer(8));
  #thread = linux ? Number(readLink("/proc/thread-self")?.split("/").pop()) || undefined : undefined;
  #port;
  #blockingPort;
  #worker;
  /** @type {object | undefined} */
  #lostResult;
  #pid = 0;
  /** @type {string | undefined} Why the server is gone. */
  #ended;
  #retired = false;
  /** @type {Set<number | undefined>} Its jobs, Shells and plugins, which no open request need tell of. */
  #handles = new Set();
  #holdsLeftovers = false;
  #identity = identity();
  #wasVisible;

  /** @param {string} executable */
  constructor(executable) {
    super();
    try {
      fs.accessSync(executable, fs.constants.X_OK);
      // Node starts no worker in a deleted directory, and would say so only to an event loop that is free.
      fs.realpathSync.native(".");
      if (addressRoom() < WORKER_BYTES) throw new Error("there is no room for a worker thread");
    } catch (cause) {
      throw cannotStart(cause);
    }
    const [loop, blocking] = [new MessageChannel(), new MessageChannel()];
    this.#port = loop.port1;
    this.#blockingPort = blocking.port1;
    /** @type {RelayData} */
    const workerData = {
      ...serveCommand(executable, this.#thread),
      port: loop.port2,
      blockingPort: blocking.port2,
      shared: this.#shared,
    };
    try {
      this.#worker = new Worker(`(${relay})(require)`, {
        eval: true,
        // With no flags and no NODE_OPTIONS, the worker skips the host's loaders and preloads.
        execArgv: [],
        env: {},
        // V8 aborts the process if it can't reserve this, and its default is hundreds of megabytes.
        resourceLimits: { codeRangeSizeMb: 4 },
        workerData,
        transferList: [loop.port2, blocking.port2],
      });
    } catch (cause) {
      throw cannotStart(cause);
    }
    this.#worker.on("error", (error) => this.#end(String(error)));
    this.#worker.unref();
    this.#port.on("message", (relayed) => this.#receive(relayed));
    this.#port.unref();

    const hello = this.requestSync({ op: "hello" });
    const { version } = require("../package.json");
    if (hello.version !== version) {
      this.#port.postMessage(null);
      throw toError({ kind: "keeper", message: `${executable} is version ${hello.version}, not ${version}` });
    }
    this.#lostResult = hello.lost_result;
    this.#pid = hello.pid;
    this.#wasVisible = this.#visible();
    running.add(this);
  }

  /** @type {Link["send"]} */
  send(message, body) {
    if (this.#ended === undefined) this.#post(message, body);
    else queueMicrotask(() => this.deliver(this.#replyOfTheDead(message), NO_BODY));
  }

  /** @type {Link["call"]} */
  call(message, body, read) {
    if (this.#ended === undefined) {
      this.#post(message, body, message.id);
      let relayed = this.#block(message.op === "hello" ? HELLO_MS : Infinity);
      for (; "json" in relayed; relayed = this.#block(Infinity)) {
        const reply = this.#parse(relayed.json);
        // An earlier id is that of a call that was terminated.
        if (reply.id === message.id) return read(reply, toBody(relayed.body));
      }
      // Replies that came before the end are still due.
      for (let next = receiveMessageOnPort(this.#port); next; next = receiveMessageOnPort(this.#port)) {
        this.#receive(next.message);
      }
      this.#end(relayed.ended);
    }
    return read(this.#replyOfTheDead(message), NO_BODY);
  }

  /** @type {Link["keepAlive"]} */
  keepAlive(alive) {
    if (this.#ended !== undefined) return;
    if (alive) this.#port.ref();
    else this.#port.unref();
  }

  /** @type {Link["host"]} */
  host(envSize) {
    return { env_size: envSize, cwd: currentDirectory(), thread: this.#thread };
  }

  /** @type {Link["stillServing"]} */
  stillServing(remedy) {
    if (this.#gone()) throw toError({ kind: "closed", message: `pinfold serve has ended: ${remedy}` });
    if (this.#matchesHost()) return this;
    throw toError({ kind: "host_changed", message: `the host has changed its user or entered a sandbox: ${remedy}` });
  }

  usable() {
    if (!this.#gone() && !this.#matchesHost()) this.retire();
    return !this.#retired && !this.#gone();
  }

  retire() {
    this.#retired = true;
    if (!this.#holdsLeftovers && this.#handles.size === 0 && this.pending.size === 0) this.#port.postMessage(null);
  }

  /** Ends the server, and returns when it and its jobs are gone. */
  endSync() {
    this.#port.postMessage(null);
    let relayed = this.#block(Infinity);
    while ("json" in relayed) relayed = this.#block(Infinity);
    this.#end(relayed.ended);
  }

  #gone() {
    return this.#ended !== undefined || Atomics.load(this.#shared, EXITED) !== 0;
  }

  #matchesHost() {
    // The server looks at the host only later, by when a change of identity may have been undone.
    // A Landlock that the host has entered since shows only as a server that it may no longer inspect.
    return this.#identity === identity() && (!this.#wasVisible || this.#visible());
  }

  /** The pid is the server's until it has ended, and after that the answer doesn't matter. */
  #visible() {
    return linux && readLink(`/proc/${this.#pid}/ns/pid`) !== undefined;
  }

  /**
   * @param {Message} message
   * @param {Uint8Array} body
   * @param {number} [blockingId]
   */
  #post(message, body, blockingId) {
    const json = serialize(message, body);
    if (OPENS_HANDLE.includes(message.op)) this.#handles.add(message.id);
    if (message.op === "plugin.close") this.#handles.delete(message.plugin);
    if (message.op === "runner.close") this.#handles.delete(message.runner);
    // Posting a view would clone all of the memory behind it.
    const copy = new Uint8Array(body);
    this.#port.postMessage({ json, body: copy, blockingId }, [copy.buffer]);
    // Until such a job has ended, the wait for its end is an open request.
    if (message.op === "job.drop" && this.#handles.delete(message.job) && this.#retired) this.retire();
  }

  /**
   * @param {number} timeoutMs
   * @returns {Relayed}
   */
  #block(timeoutMs) {
    for (let waited = 0; waited < timeoutMs; ) {
      // The count is read first, so a post after the look below ends the wait at once.
      const posted = Atomics.load(this.#shared, POSTED);
      const received = receiveMessageOnPort(this.#blockingPort);
      if (received) return received.message;
      if (Atomics.wait(this.#shared, POSTED, posted, BLOCK_MS) === "timed-out") waited += BLOCK_MS;
    }
    return { ended: "it doesn't answer" };
  }

  /**
   * @param {string} json
   * @returns {Reply}
   */
  #parse(json) {
    const reply = JSON.parse(json);
    if (reply.ok?.cleanup === "kept" || reply.ok?.cleanup === "released") this.#holdsLeftovers = true;
    if (reply.error) this.#handles.delete(reply.id);
    return reply;
  }

  /** @param {Relayed} relayed */
  #receive(relayed) {
    if ("ended" in relayed) {
      this.#end(relayed.ended);
      return;
    }
    this.deliver(this.#parse(relayed.json), toBody(relayed.body));
    if (this.#retired) this.retire();
  }

  /** @param {string} why */
  #end(why) {
    if (this.#ended !== undefined) return;
    this.#ended = withLimit(why.split("\n")[0]); // a crash goes on with its stack
    running.delete(this);
    this.#port.close();
    this.#blockingPort.close();
    // As that worker ended, Bun before 1.4 would close the pipes again, whoever has their numbers by then.
    if (!isOldBun) this.#worker.terminate();
    for (const { message } of this.pending.values()) this.deliver(this.#replyOfTheDead(message), NO_BODY);
  }

  /**
   * Nothing is sent again, since the command may have started.
   * @param {Message} message
   * @returns {Reply}
   */
  #replyOfTheDead({ id, op, cursor }) {
    const result = this.#lostResult;
    const ok = {
      run: result,
      "job.wait": result,
      "job.stop": result,
      "job.progress": { text: "", state: "ended", ports: [], result },
      "job.next": { done: true },
      "job.read": { cursor: cursor ?? 0, gap: 0, done: true },
      "job.processes": { processes: [] },
      "job.resize": {},
      "runner.jobs": { jobs: [] },
      "runner.close": {},
      "plugin.close": {},
      "plugin.audit": {},
    }[op];
    if (ok) return { id, ok };
    const kind = op === "hello" || op === "start" ? "keeper" : "closed";
    return { id, error: { kind, message: `pinfold serve has ended: ${this.#ended}` } };
  }
}

module.exports = { Server };
