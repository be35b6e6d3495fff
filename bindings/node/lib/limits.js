"use strict";

const fs = require("node:fs");
const { linux } = require("./host.js");

const GIB = 2 ** 30;
const FEWEST_PROCESSES = 256;

/** @param {string} path */
function read(path) {
  // The first exception of a process is slow, and a missing file is common.
  try {
    return linux && fs.existsSync(path) ? fs.readFileSync(path, "utf8") : "";
  } catch {
    return "";
  }
}

/**
 * "unlimited" is NaN, which is below nothing.
 * @param {string} limits
 * @param {string} name
 */
const soft = (limits, name) => Number.parseInt(limits.split(`Max ${name}`)[1], 10);

/** How many more bytes this process may map. */
function addressRoom(limits = read("/proc/self/limits")) {
  const space = soft(limits, "address space");
  return space ? space - Number.parseInt(read("/proc/self/status").split("VmSize:")[1], 10) * 1024 : Infinity;
}

/**
 * Names a limit that may leave Go no memory or no thread, at which it aborts the process that it is in.
 * @returns {string | undefined}
 */
function tightLimit() {
  const limits = read("/proc/self/limits");
  const [space, data, processes] = ["address space", "data size", "processes"].map((name) => soft(limits, name));
  if (addressRoom(limits) < 4 * GIB) return `the address space limit (RLIMIT_AS, ulimit -v) is ${space} bytes`;
  if (data < GIB) return `the data size limit (RLIMIT_DATA, ulimit -d) is ${data} bytes`;
  if (processes < FEWEST_PROCESSES) return `the process limit (RLIMIT_NPROC, ulimit -u) is ${processes}`;
  const pids = Number.parseInt(read("/sys/fs/cgroup/pids.max"), 10);
  return pids < FEWEST_PROCESSES ? `the cgroup's process limit (pids.max) is ${pids}` : undefined;
}

module.exports = { addressRoom, tightLimit };
