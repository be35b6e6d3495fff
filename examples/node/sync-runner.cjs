// A blocking argv runner with a fixed environment and an output cap, in place of one on spawnSync.
"use strict";

const { runSync } = require("pinfold");

const PASSED_ON = ["PATH", "HOME", "TMPDIR", "LANG", "LC_ALL"];
const SECRET = /key|token|secret|passw|credential|auth/i;

/** @param {Record<string, string>} extra */
function environment(extra) {
  const harmless = Object.entries(extra).filter(([name, value]) => !SECRET.test(name) && value.length <= 1024);
  return Object.fromEntries([...PASSED_ON.map((name) => [name, process.env[name]]), ...harmless]);
}

/**
 * @param {string} command
 * @param {string[]} args
 * @param {{cwd?: string, env?: Record<string, string>, input?: string, timeoutMs?: number, maxOutputBytes?: number}} [options]
 */
function defaultRunner(command, args, { cwd, env = {}, input, timeoutMs = 0, maxOutputBytes = 2 * 1024 * 1024 } = {}) {
  const failed = {
    ok: false,
    status: null,
    signal: null,
    timedOut: false,
    outputTooLarge: false,
    stdout: "",
    stderr: "",
  };
  let result;
  try {
    result = runSync([command, ...args], {
      cwd,
      env: environment(env),
      inheritEnv: false,
      unattended: false,
      input,
      timeoutMs: timeoutMs > 0 ? timeoutMs : null,
      graceMs: 0,
      maxOutputBytes,
      onOverflow: "stop",
      encoding: "bytes", // so that the limit counts what was written, and not its decoding
    });
  } catch (error) {
    return { ...failed, error: /** @type {import("pinfold").PinfoldError} */ (error).code };
  }
  const timedOut = result.outcome === "timed_out";
  // pinfold's limit is for each stream, and this caller's is for both.
  const outputTooLarge = result.outcome === "output_limit" || result.stdoutBytes + result.stderrBytes > maxOutputBytes;
  return {
    ok: result.ok && !outputTooLarge,
    status: result.exitCode,
    // A command that was stopped as it started may have neither.
    signal: result.signal ?? (result.exitCode === null ? "SIGKILL" : null),
    timedOut,
    outputTooLarge,
    stdout: outputTooLarge ? "" : result.stdout.toString(),
    stderr: "",
    error: timedOut ? "ETIMEDOUT" : outputTooLarge ? "ENOBUFS" : null,
  };
}

module.exports = { defaultRunner };
