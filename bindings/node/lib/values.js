"use strict";

// JavaScript's values in the protocol's form. Whether a value suits its option is for Go to say.

const { camelCase, toError, typeError } = require("./errors.js");

/**
 * Unlike `instanceof`, this holds for values from another realm, such as a test runner's.
 * @param {unknown} value
 */
function classOf(value) {
  return Object.prototype.toString.call(value).slice(8, -1);
}

/** @param {any} value */
function isSignal(value) {
  return typeof value?.aborted === "boolean" && typeof value.addEventListener === "function";
}

/**
 * A lone surrogate becomes U+FFFD, as it does in `child_process`. JSON would carry it as an escape.
 * @param {string} text
 */
function wellFormed(text) {
  return /[\ud800-\udfff]/.test(text) ? Buffer.from(text).toString() : text;
}

/** @param {unknown} value */
function toJSON(value) {
  return JSON.stringify(value, (_, part) => (typeof part === "string" ? wellFormed(part) : part));
}

/**
 * The runtime would refuse or replace escaped bytes that aren't UTF-8, so each goes through it as a character.
 * @param {URL} url
 */
function pathOf(url) {
  const { fileURLToPath } = require("node:url");
  const beyondAscii = /%([89a-f][\da-f])/gi;
  if (process.platform === "win32" || !url.href.match(beyondAscii)) return fileURLToPath(url);
  const widened = url.href.replace(beyondAscii, (_, hex) => encodeURI(String.fromCharCode(Number.parseInt(hex, 16))));
  return Buffer.from(fileURLToPath(widened), "latin1");
}

/**
 * Converts what JSON would drop or distort.
 * @param {string} name
 * @param {unknown} value
 * @returns {unknown}
 */
function scalar(name, value) {
  if (typeof value === "string") return wellFormed(value);
  if (typeof value === "number") {
    if (Number.isFinite(value)) return value;
    if (name.endsWith("Ms")) return String(value);
    if (!name.startsWith("max")) throw typeError(name, `can't be ${value}`);
    if (value === Infinity) return null;
    throw toError({ kind: "invalid", option: name, message: `${name} can't be ${value}` });
  }
  if (typeof value === "boolean" || value === null || value === undefined) return value;
  if (classOf(value) === "Uint8Array")
    return { base64: Buffer.from(/** @type {Uint8Array} */ (value)).toString("base64") };
  if (classOf(value) === "URL") return scalar(name, pathOf(/** @type {URL} */ (value)));
  throw typeError(name, `can't take a value of type ${classOf(value)}`);
}

/**
 * @param {string} name
 * @param {unknown} data
 * @returns {Uint8Array}
 */
function toBytes(name, data) {
  if (typeof data === "string") return Buffer.from(data);
  if (ArrayBuffer.isView(data)) return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  if (classOf(data) === "ArrayBuffer") return Buffer.from(/** @type {ArrayBuffer} */ (data));
  throw typeError(name, `must be a string or bytes, not ${classOf(data)}`);
}

/**
 * @param {string} name The option or argument that it came from.
 * @param {unknown} stream
 */
function streamNumber(name, stream) {
  if (stream === "stdout") return 1;
  if (stream === "stderr") return 2;
  if (Number.isInteger(stream)) return Number(stream);
  throw typeError(name, `takes "stdout", "stderr" or the number of an extra pipe, not ${String(stream)}`);
}

/** @type {Record<string, string>} What to write in place of an option of `child_process`. */
const INSTEAD = { maxBuffer: "maxOutputBytes", stdio: "stdin, stdout and stderr", killSignal: "job.stop({ signal })" };

/**
 * @param {string} name
 * @param {string[]} known
 * @param {string} [parent] The option that it stands in.
 */
function unknownOption(name, known, parent) {
  const meant =
    known.find((option) => option === camelCase(name) || option === `${camelCase(name)}Ms`) ??
    (Object.hasOwn(INSTEAD, name) && known.includes("stdin") && INSTEAD[name]);
  return typeError(parent ? `${parent}.${name}` : name, `is an unknown option${meant ? `: use ${meant}` : ""}`);
}

/**
 * @param {string} name
 * @param {unknown} value
 * @returns {[string, any][]}
 */
function entriesOf(name, value) {
  if (value === undefined || value === null) return [];
  if (classOf(value) !== "Object") throw typeError(name, `must be a plain object, not ${classOf(value)}`);
  return Object.entries(value);
}

/**
 * Checks the names in a method's options, and converts their values. An AbortSignal stays as it is.
 * @param {unknown} options
 * @param {string[]} known
 * @param {{abortable?: boolean}} [traits] Whether `signal` is an AbortSignal.
 * @returns {Record<string, any>}
 */
function methodOptions(options, known, { abortable } = {}) {
  /** @type {Record<string, unknown>} */
  const converted = {};
  for (const [name, value] of entriesOf("options", options)) {
    if (value === undefined) continue;
    if (abortable && name === "signal") {
      if (value !== null && !isSignal(value)) throw typeError(name, "must be an AbortSignal");
      converted.signal = value ?? undefined;
    } else if (known.includes(name)) {
      converted[name] = scalar(name, value);
    } else {
      throw unknownOption(name, known);
    }
  }
  return converted;
}

/**
 * @param {{name: string, description: string, input_schema: any}[] | undefined} tools
 * @returns {import("../index.js").Tool[]}
 */
function toTools(tools) {
  return (tools ?? []).map(({ name, description, input_schema }) => ({ name, description, inputSchema: input_schema }));
}

module.exports = {
  classOf,
  entriesOf,
  isSignal,
  methodOptions,
  scalar,
  streamNumber,
  toBytes,
  toJSON,
  toTools,
  unknownOption,
  wellFormed,
};
