"use strict";

/**
 * An error as the protocol has it.
 * @typedef {{kind: string, message: string, option?: string, code?: string, errno?: number,
 *   path?: string, path_base64?: string, subject?: string}} WireError
 */

const DURATION = /^(timeout|idle_timeout|grace|wait|max_cpu_time)$/;
const NUMERIC = /Ms$|^max|^cursor$|^fd$|cols$|rows$/;
const OPTION_IN_TEXT =
  /"(?:[^"\\]|\\.)*"|(?<![\w/-])(?:inherit_env|extra_pipes|keeper_path|live_format|unix_sockets|(?:on|max)_\w+|\w+_ms)\b/g;

/** @param {string} name */
function camelCase(name) {
  return name.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase());
}

/** @param {WireError} wire */
function optionError({ kind, message, option }) {
  const name = option && camelCase(option) + (DURATION.test(option) ? "Ms" : "");
  const named =
    option && message.startsWith(option) ? name + message.slice(option.length).replace(/^_ms/, "") : message;
  // What stands in quotes is the caller's own text, and a policy's or a tool's names are not options.
  const text = named.replace(OPTION_IN_TEXT, (word) => (!option || word.startsWith('"') ? word : camelCase(word)));
  const [Class, code] =
    kind === "type"
      ? [TypeError, "ERR_INVALID_ARG_TYPE"]
      : NUMERIC.test(name ?? "")
        ? [RangeError, "ERR_OUT_OF_RANGE"]
        : [TypeError, "ERR_INVALID_ARG_VALUE"];
  return Object.assign(new Class(text), { kind, code }, name && { option: name });
}

/**
 * @param {WireError} wire
 * @returns {Error & {kind: string, code: string}}
 */
function toError(wire) {
  if (wire.kind === "invalid" || wire.kind === "type") return optionError(wire);
  const { message, errno, path_base64: _, ...fields } = wire;
  const error = Object.assign(new Error(message), { code: `ERR_PINFOLD_${wire.kind.toUpperCase()}` }, fields);
  // Node's errno is negative.
  if (errno) Object.assign(error, { errno: -errno });
  if (wire.kind === "timeout") Object.assign(error, { name: "TimeoutError", code: "ETIMEDOUT" });
  if (wire.kind === "canceled") Object.assign(error, { name: "AbortError", code: "ABORT_ERR" });
  return error;
}

/**
 * For what only JavaScript can see is wrong.
 * @param {string} option
 * @param {string} complaint
 */
function typeError(option, complaint) {
  return Object.assign(new TypeError(`${option} ${complaint}`), { kind: "type", code: "ERR_INVALID_ARG_TYPE", option });
}

/** What `check` throws. */
class CommandError extends Error {
  name = "CommandError";
  kind = "check";
  code = "ERR_PINFOLD_CHECK";

  /** @param {import("../index.js").Result<unknown>} result */
  constructor(result) {
    const { outcome, exitCode, signal, cleanup } = result;
    const ending = { exited: `exited with code ${exitCode}`, signaled: `was ended by ${signal}` }[String(outcome)];
    const survivors = cleanup === "incomplete" ? ", and its cleanup is incomplete" : "";
    super(`the command ${ending ?? `ended as ${outcome}`}${survivors}`);
    this.result = result;
  }
}

/** @param {unknown} error */
function kindOf(error) {
  return /** @type {{kind?: string} | undefined} */ (error)?.kind;
}

module.exports = { CommandError, camelCase, kindOf, toError, typeError };
