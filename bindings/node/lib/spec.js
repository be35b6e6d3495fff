"use strict";

const { typeError } = require("./errors.js");
const { classOf, entriesOf, isSignal, scalar, toBytes, unknownOption, wellFormed } = require("./values.js");

/** @import {Command, StartOptions} from "../index.js" */
/**
 * The options that are about JavaScript's own things, or that it must know to hand out live output.
 * @typedef {Pick<StartOptions, "check" | "live" | "liveFormat"> &
 *   {signal?: AbortSignal, onStdout?: (data: any) => unknown, onStderr?: (data: any) => unknown}} LocalOptions
 * @typedef {{spec: Record<string, any>, input?: Uint8Array, local: LocalOptions}} Translation
 * @typedef {(name: string, value: any) => unknown} Converter
 */

/** @param {string} name */
const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** @type {Converter} A word such as "pipe", or something of the host's that is open. */
function stdio(name, value) {
  const isOpen = typeof value === "number" || (typeof value === "object" && value !== null);
  return isOpen ? require("./descriptor.js").toDescriptor(name, value) : scalar(name, value);
}

/** @type {(convert: Converter) => Converter} */
const record = (convert) => (name, value) => {
  const entries = Object.create(null);
  for (const [key, entry] of entriesOf(name, value)) entries[wellFormed(key)] = convert(name, entry);
  return value && entries;
};

/** @type {(keys: string[]) => Converter} A boolean, or an object with these keys. */
const settings = (keys) => (name, value) => {
  if (typeof value !== "object" || value === null) return scalar(name, value);
  const entries = entriesOf(name, value).map(([key, entry]) => {
    if (!keys.includes(key)) throw unknownOption(key, keys, name);
    const convert = (/** @type {unknown} */ item) => scalar(`${name}.${key}`, item);
    return [snakeCase(key), Array.isArray(entry) ? Array.from(entry, convert) : convert(entry)];
  });
  return Object.fromEntries(entries);
};

/** @type {Record<Exclude<keyof StartOptions, keyof LocalOptions | "input">, Converter>} tsc checks that none is missing. */
const CONVERTERS = {
  shell: (name, value) => {
    if (typeof value !== "boolean") return scalar(name, value);
    throw typeError(name, "names a program: a string command always runs in a shell, and an array never does");
  },
  cwd: scalar,
  env: record((name, value) => scalar(name, typeof value === "number" ? String(value) : value) ?? null),
  inheritEnv: scalar,
  unattended: scalar,
  stdin: stdio,
  stdout: stdio,
  stderr: stdio,
  extraPipes: record(stdio),
  merge: scalar,
  pty: settings(["cols", "rows"]),
  timeoutMs: scalar,
  idleTimeoutMs: scalar,
  graceMs: scalar,
  until: scalar,
  onLeftovers: scalar,
  maxOutputBytes: scalar,
  maxOutputLines: scalar,
  truncate: scalar,
  onOverflow: scalar,
  spill: scalar,
  maxSpillBytes: scalar,
  encoding: scalar,
  clean: scalar,
  sandbox: settings(["write", "read", "hide", "protect", "network", "unixSockets", "require"]),
  maxMemoryBytes: scalar,
  maxCpuTimeMs: scalar,
  maxProcesses: scalar,
  maxFileBytes: scalar,
  require: scalar,
  keeperPath: scalar,
};

/** @type {Record<keyof LocalOptions, [string, (value: any) => boolean]>} */
const LOCAL_TYPES = {
  signal: ["an AbortSignal", isSignal],
  check: ["a boolean", (value) => typeof value === "boolean"],
  onStdout: ["a function", (value) => typeof value === "function"],
  onStderr: ["a function", (value) => typeof value === "function"],
  live: ["a boolean or an array of streams", (value) => typeof value === "boolean" || Array.isArray(value)],
  liveFormat: ["a string", (value) => typeof value === "string"],
};

/**
 * Splits a caller's options into the protocol's spec, its input and the binding's own.
 * @param {unknown} options
 * @returns {Translation}
 */
function translate(options) {
  /** @type {Translation & {local: Record<string, unknown>}} */
  const translation = { spec: {}, input: undefined, local: {} };
  for (const [name, value] of entriesOf("options", options)) {
    if (value === undefined) continue;
    if (Object.hasOwn(CONVERTERS, name)) {
      translation.spec[snakeCase(name)] = CONVERTERS[/** @type {keyof typeof CONVERTERS} */ (name)](name, value);
    } else if (name === "input") {
      if (value === null) continue;
      translation.input = toBytes(name, value);
      translation.spec.input = typeof value === "string" ? "text" : true;
    } else if (Object.hasOwn(LOCAL_TYPES, name)) {
      const [type, fits] = LOCAL_TYPES[/** @type {keyof LocalOptions} */ (name)];
      if (value !== null && !fits(value)) throw typeError(name, `must be ${type}`);
      translation.local[name] = value ?? undefined;
      if (name === "liveFormat") translation.spec.live_format = value;
    } else {
      throw unknownOption(name, [...Object.keys(CONVERTERS), ...Object.keys(LOCAL_TYPES)]);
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
 * Whether a spec names a descriptor, which the caller may close as soon as the call returns.
 * @param {Record<string, any>} spec
 */
function lendsDescriptors({ stdin, stdout, stderr, extra_pipes }) {
  return [stdin, stdout, stderr, ...Object.values(extra_pipes ?? {})].some((value) => value?.fd !== undefined);
}

module.exports = { lendsDescriptors, translate, translateLaunch };
