"use strict";

const { WHOLE } = require("./connection.js");
const { connection } = require("./transport.js");

/** @import {Body} from "./connection.js" */
/** @typedef {import("../index.js").Result<any>} Result */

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
  const { usage } = wire;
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
    cleanup: wire.cleanup,
    leftovers: wire.leftovers.slice(),
    durationMs: wire.duration_ms,
    usage: {
      cpuMs: usage.cpu_ms,
      userMs: usage.user_ms,
      systemMs: usage.system_ms,
      peakMemoryBytes: usage.peak_memory_bytes,
    },
    spill: wire.spill && { ...wire.spill },
  });
  for (const { fd, size, ...totals } of wire.extra_outputs) result.extraOutputs[fd] = { data: next(size), ...totals };
  // Not enumerable, so the result still clones, compares and serializes as plain data.
  return Object.defineProperty(result, "render", { value: () => render(wire, result) });
}

/**
 * Takes the output as it is now, since the caller may have edited it, to redact it for one.
 * @param {any} wire
 * @param {Result} result
 * @returns {string}
 */
function render(wire, result) {
  /** @type {{fd: number}[]} */
  const extras = wire.extra_outputs;
  const outputs = [result.stdout, result.stderr, ...extras.map(({ fd }) => result.extraOutputs[fd]?.data)];
  const parts = outputs.map((output) => (output instanceof Uint8Array ? output : Buffer.from(String(output ?? ""))));
  const sized = {
    ...wire,
    stdout_size: parts[0].length,
    stderr_size: parts[1].length,
    extra_outputs: extras.map((extra, index) => ({ ...extra, size: parts[2 + index].length })),
  };
  const decode = (/** @type {unknown} */ _, /** @type {Body} */ text) => text.text(0, WHOLE);
  return connection().requestSync({ op: "render", result: sized }, { body: Buffer.concat(parts), decode });
}

/**
 * @param {Result} result
 * @param {boolean | undefined} check
 */
function checked(result, check) {
  if (!check || result.ok) return result;
  const { outcome, exitCode, signal, cleanup } = result;
  const ending = { exited: `exited with code ${exitCode}`, signaled: `was ended by ${signal}` }[String(outcome)];
  const survivors = cleanup === "incomplete" ? ", and its cleanup is incomplete" : "";
  const error = new Error(`the command ${ending ?? `ended as ${outcome}`}${survivors}`);
  throw Object.assign(error, { name: "CommandError", kind: "check", code: "ERR_PINFOLD_CHECK", result });
}

module.exports = { checked, toResult };
