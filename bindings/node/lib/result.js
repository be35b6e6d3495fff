"use strict";

const { WHOLE } = require("./connection.js");
const { CommandError } = require("./errors.js");
const { connection } = require("./transport.js");
const { methodOptions } = require("./values.js");

/** @import {Body} from "./connection.js" */
/** @import * as api from "../index.js" */
/** @typedef {api.Result<any>} Result */

/**
 * @param {any} wire
 * @param {Body} body
 * @returns {Result}
 */
function toResult(wire, body) {
  let offset = 0;
  /** @param {number} size */
  const next = (size) => {
    const output = wire.binary ? body.bytes(offset, offset + size) : body.text(offset, offset + size);
    offset += size;
    return output;
  };
  const { usage, spill } = wire;
  const result = /** @type {Result} */ ({
    outcome: wire.outcome,
    ok: wire.ok,
    pid: wire.pid,
    exitCode: wire.exit_code,
    signal: wire.signal,
    signalNumber: wire.signal_number,
    stdout: next(wire.stdout_size),
    stderr: next(wire.stderr_size),
    truncated: wire.truncated,
    stdoutBytes: wire.stdout_bytes,
    stdoutLines: wire.stdout_lines,
    stdoutTruncated: wire.stdout_truncated,
    stderrBytes: wire.stderr_bytes,
    stderrLines: wire.stderr_lines,
    stderrTruncated: wire.stderr_truncated,
    extraOutputs: {},
    containment: wire.containment,
    mechanism: wire.mechanism,
    sandbox: wire.sandbox,
    cleanup: wire.cleanup,
    leftovers: wire.leftovers.map((/** @type {api.Leftover} */ { pid, name, command }) => ({ pid, name, command })),
    durationMs: wire.duration_ms,
    usage: {
      cpuMs: usage.cpu_ms,
      userMs: usage.user_ms,
      systemMs: usage.system_ms,
      peakMemoryBytes: usage.peak_memory_bytes,
    },
    spill: spill && { path: spill.path, bytes: spill.bytes, capped: spill.capped, error: spill.error },
  });
  for (const { fd, size, ...totals } of wire.extra_outputs) result.extraOutputs[fd] = { data: next(size), ...totals };
  // Not enumerable, so the result still clones, compares and serializes as plain data.
  return Object.defineProperty(result, "render", { value: render.bind(undefined, wire, result) });
}

/**
 * Takes the output as it is now, since the caller may have edited it, to redact it for one.
 * @param {any} wire
 * @param {Result} result
 * @param {api.RenderOptions} [options]
 * @returns {string}
 */
function render(wire, result, options) {
  const { maxBytes } = methodOptions(options, ["maxBytes"]);
  const parts = [result.stdout, result.stderr].map((output) =>
    output instanceof Uint8Array ? output : Buffer.from(String(output ?? "")),
  );
  const sized = { ...wire, stdout_size: parts[0].length, stderr_size: parts[1].length, extra_outputs: [] };
  const decode = (/** @type {unknown} */ _, /** @type {Body} */ text) => text.text(0, WHOLE);
  return connection().requestSync(
    { op: "render", result: sized, max_bytes: maxBytes },
    { body: Buffer.concat(parts), decode },
  );
}

/**
 * @param {Result} result
 * @param {boolean | undefined} check
 */
function checked(result, check) {
  if (check && !result.ok) throw new CommandError(result);
  return result;
}

module.exports = { checked, toResult };
