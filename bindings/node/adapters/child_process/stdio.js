"use strict";

const { descriptorOf, stopReading } = require("../../lib/descriptor.js");
const { isNode } = require("../../lib/host.js");
const { connection } = require("../../lib/transport.js");
const { badArgument, unsupported } = require("./call.js");

/** @import {StartedJob} from "../../lib/job.js" */
/** @typedef {import("node:stream").Readable | import("node:stream").Writable | null} Stream */

/** @type {WeakSet<object>} Streams that were given to another child, which is now their reader. */
const lent = new WeakSet();

/**
 * One entry of `stdio` as pinfold's options have it. "pipe" is left for later.
 * @param {any} entry
 * @param {number} fd
 */
function toSetting(entry, fd) {
  entry ??= fd < 3 ? "pipe" : "ignore";
  if (entry === "pipe" || entry === "overlapped" || entry < 0) return "pipe";
  if (entry === "ignore") return null;
  if (entry === "ipc") throw unsupported("IPC");
  if (entry === "inherit") entry = fd;
  // Only a descriptor of the same number can be inherited over stdio, or by a runtime that hides its own.
  if (fd < 3 && descriptorOf(entry) === fd) return "inherit";
  if (typeof entry === "string") throw badArgument("VALUE", "options.stdio", `a known word, not "${entry}"`);
  if (descriptorOf(entry) === undefined && !entry.pending) {
    if (typeof entry.ref === "function") throw unsupported("another child's stream in stdio here: use pipe()");
    throw badArgument("VALUE", "options.stdio", "a stream that has a descriptor");
  }
  return entry;
}

/**
 * Makes a child's stdio. Its pipes are socket pairs, as Node's are, wherever the runtime can take one.
 * @param {unknown[]} entries
 */
function openStdio(entries) {
  const settings = entries.map(toSetting);
  const { addon } = connection();
  const sockets = isNode && addon?.socketPair ? addon : undefined;
  const piped = settings.flatMap((setting, fd) => (setting === "pipe" ? [fd] : []));
  if (!sockets && piped.some((fd) => fd > 2))
    throw unsupported("a pipe beyond stderr here, since it would go both ways");
  /** @type {Int32Array[]} By descriptor: the host's end, and the child's. */
  const pairs = [];

  return {
    /** @returns {import("../../index.js").StartOptions} */
    options() {
      for (const fd of sockets ? piped : []) {
        const pair = new Int32Array(2);
        const errno = sockets?.socketPair?.(Buffer.from(pair.buffer));
        const code = errno && require("node:util").getSystemErrorName(errno);
        if (code) throw Object.assign(new Error(`socketpair ${code}`), { errno, code });
        pairs[fd] = pair;
      }
      const [stdin, stdout, stderr, ...extras] = settings.map((setting, fd) => pairs[fd]?.[1] ?? setting);
      const extraPipes = Object.fromEntries(
        extras.flatMap((given, index) => (given === null ? [] : [[index + 3, given]])),
      );
      const live = sockets ? [] : piped.filter((fd) => fd > 0);
      return { stdin, stdout, stderr, extraPipes, live, liveFormat: "bytes" };
    },

    /**
     * @param {StartedJob | undefined} job None if the start failed.
     * @returns {Stream[]}
     */
    connect(job) {
      return settings.map((setting, fd) => {
        if (job && typeof setting === "object" && setting) {
          stopReading(setting);
          lent.add(setting);
        }
        if (setting !== "pipe") return null;
        if (!pairs[fd]) {
          const { Input, Output } = require("./streams.js");
          return fd === 0 ? new Input(job) : new Output(job, fd);
        }
        sockets?.close?.(pairs[fd][1]);
        return new (require("node:net").Socket)({ fd: pairs[fd][0], readable: fd > 0, writable: true });
      });
    },
  };
}

module.exports = { lent, openStdio };
