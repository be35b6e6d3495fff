"use strict";

const { SESSION } = require("../lib/scope.js");
const { parseCall, systemError } = require("./child_process/call.js");
const { ChildProcess } = require("./child_process/child.js");
const { openStdio } = require("./child_process/stdio.js");

/** Node tells of these failures by an event, and throws the others. */
const LATE_ERRORS = ["EACCES", "EAGAIN", "EMFILE", "ENFILE", "ENOENT"];

/**
 * @param {import("./child_process/call.js").Call} call
 * @param {import("../index.js").StartOptions} stdio
 */
function startJob({ command, options }, stdio) {
  try {
    return SESSION.startSync(command, { ...options, ...stdio });
  } catch (error) {
    // Node's execvp hands a script without a #! line to the shell. Nothing has run yet.
    if (/** @type {any} */ (error).code !== "ENOEXEC" || process.platform !== "linux") throw error;
    return SESSION.startSync(["/bin/sh", "-c", 'exec "$0" "$@"', ...command], { ...options, ...stdio });
  }
}

/**
 * @param {string} file
 * @param {readonly string[] | import("./child_process.js").SpawnOptions} [args]
 * @param {import("./child_process.js").SpawnOptions} [options]
 */
function spawn(file, args, options) {
  const call = parseCall(file, args, options);
  const stdio = openStdio(call.stdio);
  let job;
  let failure;
  try {
    job = startJob(call, stdio.options());
  } catch (error) {
    const { code = "", errno } = /** @type {NodeJS.ErrnoException} */ (error);
    if (!errno || !LATE_ERRORS.includes(code)) {
      for (const stream of stdio.connect(undefined)) stream?.destroy();
      throw errno ? systemError("spawn", code, error) : error;
    }
    const [path, ...spawnargs] = call.spawnargs;
    failure = Object.assign(systemError(`spawn ${path}`, code, error), { path, spawnargs });
  }
  return new ChildProcess(call, stdio.connect(job), job, failure);
}

module.exports = { spawn };
