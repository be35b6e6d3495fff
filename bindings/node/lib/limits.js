"use strict";

const fs = require("node:fs");
const { linux } = require("./host.js");

const GIB = 2 ** 30;
const FEWEST_PROCESSES = 256;

/** @param {string} path */
function read(path) {
  // The first exception of a process is slow, and a missing file is common.
  try {
    return fs.existsSync(path) ? fs.readFileSync(path, "utf8") : "";
  } catch {
    return "";
  }
}

/**
 * Names a limit that may leave Go no memory or no thread, at which it aborts the process that it is in.
 * @returns {string | undefined}
 */
function tightLimit() {
  if (!linux) return undefined;
  const limits = read("/proc/self/limits");
  // "unlimited" and "max" are NaN, which is below nothing.
  const soft = (/** @type {string} */ name) => Number.parseInt(limits.split(`Max ${name}`)[1], 10);
  const [space, data, processes] = ["address space", "data size", "processes"].map(soft);
  const used = () => Number.parseInt(read("/proc/self/status").split("VmSize:")[1], 10) * 1024;
  if (space && space < used() + 4 * GIB) return `the address space limit (RLIMIT_AS, ulimit -v) is ${space} bytes`;
  if (data < GIB) return `the data size limit (RLIMIT_DATA, ulimit -d) is ${data} bytes`;
  if (processes < FEWEST_PROCESSES) return `the process limit (RLIMIT_NPROC, ulimit -u) is ${processes}`;
  const pids = Number.parseInt(read("/sys/fs/cgroup/pids.max"), 10);
  return pids < FEWEST_PROCESSES ? `the cgroup's process limit (pids.max) is ${pids}` : undefined;
}

module.exports = { tightLimit };
