"use strict";

const { WHOLE } = require("./connection.js");
const { camelCase } = require("./errors.js");
const { connection } = require("./transport.js");

/** @import {Body} from "./connection.js" */
/** @typedef {import("../index.js").Result<any>} Result */

/** @type {Record<string, string>} */
const camelNames = Object.create(null);

/**
 * @param {any} value
 * @returns {any}
 */
function camelKeys(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(camelKeys);
  /** @type {Record<string, unknown>} */
  const converted = {};
  for (const name in value) {
    if (name === "stdout_size" || name === "stderr_size" || name === "size" || name === "binary") continue;
    camelNames[name] ??= camelCase(name);
    converted[camelNames[name]] = camelKeys(value[name]);
  }
  return converted;
}

/**
 * @param {any} wire
 * @param {Body} body
 * @returns {Result}
 */
function toResult(wire, body) {
  /** @type {(string | Buffer)[]} */
  const outputs = [];
  let offset = 0;
  /** @param {number} size */
  const next = (size) => {
    const output = wire.binary ? body.bytes(offset, offset + size) : body.text(offset, offset + size);
    offset += size;
    outputs.push(output);
    return output;
  };
  const result = camelKeys(wire);
  result.stdout = next(wire.stdout_size);
  result.stderr = next(wire.stderr_size);
  const extras = result.extraOutputs ?? [];
  result.extraOutputs = {};
  for (const [index, { fd, ...totals }] of extras.entries()) {
    result.extraOutputs[fd] = { data: next(wire.extra_outputs[index].size), ...totals };
  }
  // Not enumerable, so the result still clones, compares and serializes as plain data.
  return Object.defineProperty(result, "render", { value: renderer(wire, outputs) });
}

/**
 * @param {unknown} wire
 * @param {(string | Buffer)[]} outputs
 * @returns {() => string}
 */
function renderer(wire, outputs) {
  return () => {
    const body = Buffer.concat(outputs.map((output) => (typeof output === "string" ? Buffer.from(output) : output)));
    return connection().requestSync({ op: "render", result: wire }, { body, decode: (_, text) => text.text(0, WHOLE) });
  };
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
