"use strict";

// Reads the arguments of `spawn` as Node does.

const { errno: numbers, signals } = require("node:os").constants;
const { toError } = require("../../lib/errors.js");
const { classOf, isSignal } = require("../../lib/values.js");

/**
 * @typedef {object} Call
 * @property {string | string[]} command
 * @property {import("../../index.js").StartOptions} options
 * @property {string[]} spawnargs
 * @property {unknown[]} stdio
 * @property {AbortSignal} [signal]
 * @property {number} [timeout]
 * @property {NodeJS.Signals | number} [killSignal]
 */

const windows = process.platform === "win32";
/** The options of pinfold's own that `spawn` takes. */
const CONFINEMENT = ["sandbox", "maxMemoryBytes", "maxCpuTimeMs", "maxProcesses", "maxFileBytes", "graceMs", "require"];

/**
 * @param {"TYPE" | "VALUE"} fault
 * @param {string} name
 * @param {string} wanted
 */
function badArgument(fault, name, wanted) {
  return Object.assign(new TypeError(`${name} must be ${wanted}`), { code: `ERR_INVALID_ARG_${fault}` });
}

/** @param {string} what */
function unsupported(what) {
  return toError({ kind: "unsupported", message: `pinfold/child_process doesn't support ${what}` });
}

/**
 * An error as Node makes one for a system call, with libuv's number, which on Windows is not the system's.
 * @param {string} syscall
 * @param {string} code
 * @param {unknown} cause
 */
function systemError(syscall, code, cause) {
  const [errno] = windows
    ? ([...require("node:util").getSystemErrorMap()].find(([, [name]]) => name === code) ?? [-1])
    : [-Reflect.get(numbers, code)];
  return Object.assign(new Error(`${syscall} ${code}`, { cause }), { errno, code, syscall });
}

/**
 * @param {unknown} signal
 * @returns {number}
 */
function signalNumber(signal) {
  if (typeof signal === "number" && Object.values(signals).includes(signal)) return signal;
  const number = typeof signal === "string" && Reflect.get(signals, signal.toUpperCase());
  if (number) return number;
  throw Object.assign(new TypeError(`Unknown signal: ${String(signal)}`), { code: "ERR_UNKNOWN_SIGNAL" });
}

/** @param {any} options */
function checkOptions({ cwd, shell, argv0, signal, timeout, killSignal, ...others }) {
  if (cwd != null && !["String", "URL", "Uint8Array"].includes(classOf(cwd))) {
    throw badArgument("TYPE", "options.cwd", "a string or a URL");
  }
  if (shell != null && typeof shell !== "boolean" && typeof shell !== "string") {
    throw badArgument("TYPE", "options.shell", "a boolean or a string");
  }
  if (argv0 != null && typeof argv0 !== "string") throw badArgument("TYPE", "options.argv0", "a string");
  for (const name of ["detached", "windowsHide", "windowsVerbatimArguments"]) {
    if (typeof (others[name] ?? false) !== "boolean") throw badArgument("TYPE", `options.${name}`, "a boolean");
  }
  if (signal !== undefined && !isSignal(signal)) throw badArgument("TYPE", "options.signal", "an AbortSignal");
  if (timeout != null && !(Number.isInteger(timeout) && timeout >= 0)) {
    throw Object.assign(new RangeError("timeout must be an unsigned integer"), { code: "ERR_OUT_OF_RANGE" });
  }
  if (killSignal != null) signalNumber(killSignal);
  if (others.uid != null && others.uid !== process.geteuid?.()) throw unsupported("uid");
  if (others.gid != null && others.gid !== process.getegid?.()) throw unsupported("gid");
}

/**
 * @param {string[]} words
 * @param {{shell?: boolean | string, windowsVerbatimArguments?: boolean}} options
 * @returns {{command: string | string[], shell?: string, spawnargs: string[]}}
 */
function toCommand(words, { shell, windowsVerbatimArguments }) {
  if (shell) {
    const line = words.join(" ");
    const program = shell === true ? (windows ? (process.env.comspec ?? "cmd.exe") : "/bin/sh") : shell;
    words = windows && isCmd(program) ? [program, "/d", "/s", "/c", `"${line}"`] : [program, "-c", line];
    windowsVerbatimArguments ||= isCmd(program);
  }
  if (!windows || !windowsVerbatimArguments) return { command: words.map(String), spawnargs: words };
  // This is how Node and cross-spawn call cmd.exe, and it is what pinfold does with a string.
  const line = /^\/d \/s \/c "(.*)"$/is.exec(words.slice(1).join(" "))?.[1];
  if (line === undefined || !isCmd(words[0]))
    throw unsupported("windowsVerbatimArguments, except for cmd.exe /d /s /c");
  return { command: line, shell: words[0], spawnargs: words };
}

/** @param {string} program */
function isCmd(program) {
  return /^(?:.*\\)?cmd(?:\.exe)?$/i.test(program);
}

/**
 * Inherited properties count, and any value is made a string.
 * @param {Record<string, unknown>} given
 */
function toEnv(given) {
  // Windows programs fail without these, so libuv adds them. Node passes its coverage folder on.
  const system =
    "HOMEDRIVE HOMEPATH LOGONSERVER PATH SYSTEMDRIVE SYSTEMROOT TEMP USERDOMAIN USERNAME USERPROFILE WINDIR";
  /** @type {Record<string, string>} */
  const env = Object.create(null);
  for (const name in given) if (given[name] !== undefined) env[name] = `${given[name]}`;
  const names = Object.keys(env).map((name) => (windows ? name.toUpperCase() : name));
  for (const name of ["NODE_V8_COVERAGE", ...(windows ? system.split(" ") : [])]) {
    const value = process.env[name];
    if (value && !names.includes(name) && !Object.hasOwn(given, name)) env[name] = value;
  }
  return env;
}

/**
 * @param {unknown} file
 * @param {any} args
 * @param {any} options
 * @returns {Call}
 */
function parseCall(file, args, options) {
  if (typeof file !== "string") throw badArgument("TYPE", "file", "a string");
  if (file === "") throw badArgument("VALUE", "file", "a name");
  if (args != null && !Array.isArray(args)) {
    if (typeof args !== "object") throw badArgument("TYPE", "args", "an array");
    [args, options] = [[], args];
  }
  if (options === undefined) options = {};
  if (typeof options !== "object" || !options || Array.isArray(options))
    throw badArgument("TYPE", "options", "an object");
  checkOptions(options);
  const { cwd, env, argv0, signal, timeout, killSignal } = options;
  const { command, shell, spawnargs } = toCommand([file, ...(args ?? [])], options);
  if (argv0 != null && argv0 !== spawnargs[0]) throw unsupported("argv0");

  const stdio = options.stdio || "pipe";
  if (stdio === "ipc" || (!Array.isArray(stdio) && !["pipe", "overlapped", "ignore", "inherit"].includes(stdio))) {
    throw badArgument("VALUE", "options.stdio", 'an array, "pipe", "overlapped", "ignore" or "inherit"');
  }
  const inherits = !env || env === process.env;
  return {
    command,
    options: {
      ...Object.fromEntries(CONFINEMENT.map((name) => [name, options[name]])),
      ...(inherits ? {} : { env: toEnv(env), inheritEnv: false }),
      shell,
      cwd: cwd || undefined,
      unattended: false,
      maxOutputBytes: 0,
    },
    spawnargs,
    stdio: Array.isArray(stdio)
      ? Array.from({ length: Math.max(3, stdio.length) }, (_, fd) => stdio[fd])
      : [stdio, stdio, stdio],
    signal,
    timeout,
    killSignal,
  };
}

module.exports = { badArgument, parseCall, signalNumber, systemError, unsupported };
