"use strict";

const { camelCase, toError, typeError } = require("./errors.js");

/** @import {Command, StartOptions} from "../index.js" */
/**
 * The options that are about JavaScript's own things, or that it must know to hand out live output.
 * @typedef {Pick<StartOptions, "check" | "live" | "liveFormat"> &
 *   {signal?: AbortSignal, onStdout?: (data: any) => unknown, onStderr?: (data: any) => unknown}} LocalOptions
 * @typedef {{spec: Record<string, unknown>, input?: Uint8Array, local: LocalOptions}} Translation
 */

const WIRE_NAMES = new Map(
  `shell cwd env inherit_env stdin stdout stderr extra_pipes timeout_ms idle_timeout_ms grace_ms until
   on_leftovers max_output_bytes max_output_lines truncate on_overflow merge spill max_spill_bytes encoding
   clean require keeper_path`
    .split(/\s+/)
    .map((name) => [camelCase(name), name]),
);

/** @type {Record<string, [string, (value: any) => boolean]>} */
const LOCAL_TYPES = {
  signal: ["an AbortSignal", isSignal],
  check: ["a boolean", (value) => typeof value === "boolean"],
  onStdout: ["a function", (value) => typeof value === "function"],
  onStderr: ["a function", (value) => typeof value === "function"],
  live: ["a boolean or an array of streams", (value) => typeof value === "boolean" || Array.isArray(value)],
  liveFormat: ["a string", (value) => typeof value === "string"],
};

/** @param {any} value */
function isSignal(value) {
  return typeof value?.aborted === "boolean" && typeof value.addEventListener === "function";
}

/**
 * Unlike `instanceof`, this holds for values from another realm, such as a test runner's.
 * @param {unknown} value
 */
function classOf(value) {
  return Object.prototype.toString.call(value).slice(8, -1);
}

/**
 * A lone surrogate becomes U+FFFD, as it does in `child_process`. JSON would carry it as an escape.
 * @param {string} text
 */
function wellFormed(text) {
  return /[\ud800-\udfff]/.test(text) ? Buffer.from(text).toString() : text;
}

/**
 * Converts what JSON would drop or distort. Whether the value suits the option is for Go to say.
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
  if (classOf(value) === "URL") return require("node:url").fileURLToPath(/** @type {URL} */ (value));
  throw typeError(name, `can't take a value of type ${classOf(value)}`);
}

/**
 * @param {string} name
 * @param {unknown} value
 */
function record(name, value) {
  if (value === null) return null;
  if (classOf(value) !== "Object") throw typeError(name, `must be a plain object, not ${classOf(value)}`);
  const entries = Object.create(null);
  for (const [key, entry] of Object.entries(/** @type {object} */ (value))) {
    const converted = scalar(name, typeof entry === "number" ? String(entry) : entry);
    entries[wellFormed(key)] = name === "env" ? (converted ?? null) : converted;
  }
  return entries;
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
 * @param {string} name
 * @param {string[]} known
 */
function unknownOption(name, known) {
  const meant = known.find((option) => option === camelCase(name) || option === `${camelCase(name)}Ms`);
  return typeError(name, `is an unknown option${meant ? `: use ${meant}` : ""}`);
}

/**
 * @param {unknown} options
 * @returns {[string, any][]}
 */
function entriesOf(options) {
  if (options === undefined || options === null) return [];
  if (classOf(options) !== "Object") throw typeError("options", `must be a plain object, not ${classOf(options)}`);
  return Object.entries(options).filter(([, value]) => value !== undefined);
}

/**
 * Splits a caller's options into the protocol's spec, its input and the binding's own.
 * @param {unknown} options
 * @returns {Translation}
 */
function translate(options) {
  /** @type {Translation & {local: Record<string, unknown>}} */
  const translation = { spec: {}, input: undefined, local: {} };
  for (const [name, value] of entriesOf(options)) {
    const wireName = WIRE_NAMES.get(name);
    if (wireName) {
      translation.spec[wireName] = name === "env" || name === "extraPipes" ? record(name, value) : scalar(name, value);
    } else if (name === "input") {
      if (value === null) continue;
      translation.input = toBytes(name, value);
      translation.spec.input = true;
    } else if (Object.hasOwn(LOCAL_TYPES, name)) {
      const [type, fits] = LOCAL_TYPES[name];
      if (value !== null && !fits(value)) throw typeError(name, `must be ${type}`);
      translation.local[name] = value ?? undefined;
      if (name === "liveFormat") translation.spec.live_format = value;
    } else {
      throw unknownOption(name, [...WIRE_NAMES.keys(), ...Object.keys(LOCAL_TYPES)]);
    }
  }
  return translation;
}

/**
 * @param {Command} command
 * @param {unknown} options
 */
function translateLaunch(command, options) {
  const translation = translate(options);
  if (typeof command === "string") {
    translation.spec.command = wellFormed(command);
  } else if (Array.isArray(command)) {
    translation.spec.argv = Array.from(command, (argument, index) => {
      if (typeof argument === "string" || (argument && typeof argument === "object")) return scalar("argv", argument);
      throw typeError("argv", `must hold strings, but item ${index} is ${classOf(argument)}`);
    });
  } else {
    throw typeError("command", `must be a string or an array of strings, not ${classOf(command)}`);
  }
  return translation;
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
  for (const [name, value] of entriesOf(options)) {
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

module.exports = { classOf, methodOptions, scalar, toBytes, translate, translateLaunch, wellFormed };
