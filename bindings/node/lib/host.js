"use strict";

// What JavaScript can tell of the process that it runs in.

const fs = require("node:fs");
const { typeError } = require("./errors.js");

const linux = process.platform === "linux";
const isOldBun = /^(0|1\.[0-3])\./.test(process.versions.bun ?? "");
const isNode = !process.versions.bun && !process.versions.deno;

// Node before 18.18 has neither symbol. Compilers of `using` then look for the registered ones.
/** @type {typeof Symbol.asyncDispose} */
const ASYNC_DISPOSE = Symbol.asyncDispose ?? Symbol.for("Symbol.asyncDispose");
/** @type {typeof Symbol.dispose} */
const DISPOSE = Symbol.dispose ?? Symbol.for("Symbol.dispose");

/** Who the host acts as at this moment. */
const identity = () => `${process.geteuid?.()}:${process.getegid?.()}`;

/** Such a host may have its own rights back by a later turn of the event loop. */
const borrowsIdentity = () => process.geteuid?.() !== process.getuid?.() || process.getegid?.() !== process.getgid?.();

/**
 * `process.cwd()` is cached, and so wrong after a rename, and has lost any bytes that aren't UTF-8.
 * @returns {string | {base64: string}}
 */
function currentDirectory() {
  if (process.platform === "win32") return process.cwd();
  try {
    // Bun and Deno resolve "." themselves.
    const path = fs.realpathSync.native(linux && !isNode ? "/proc/self/cwd" : ".", "buffer");
    const text = path.toString();
    return text.includes("\ufffd") ? { base64: path.toString("base64") } : text;
  } catch {
    // A deleted directory has no name but its link.
    return `/proc/${process.pid}/cwd`;
  }
}

/** @type {Buffer[] | undefined} */
let firstEnvironment;

/**
 * `process.env` has U+FFFD for bytes that aren't UTF-8, and no value for such a name. JavaScript
 * can't set those bytes, so an entry that has them is one that the process was started with.
 * @param {string} entry
 */
function originalBytes(entry) {
  try {
    firstEnvironment ??= fs
      .readFileSync("/proc/self/environ", "latin1")
      .split(/(?<=\0)/)
      .map((text) => Buffer.from(text, "latin1"));
  } catch {
    firstEnvironment = [];
  }
  return firstEnvironment.find((bytes) => bytes.toString().startsWith(entry));
}

/** This thread's `process.env`, in the protocol's form. */
function environment() {
  const { env } = process;
  const parts = [];
  let block = "";
  for (const name in env) {
    const value = env[name];
    if (`${name}${value}`.includes("\0")) throw typeError(`process.env.${name}`, "must not contain NUL");
    const entry = value === undefined ? `${name}=` : `${name}=${value}\0`;
    const original = entry.includes("\ufffd") && originalBytes(entry);
    if (original) parts.push(original);
    else if (value !== undefined) block += entry;
  }
  return parts.length > 0 ? Buffer.concat([Buffer.from(block), ...parts]) : Buffer.from(block);
}

module.exports = {
  ASYNC_DISPOSE,
  DISPOSE,
  borrowsIdentity,
  currentDirectory,
  environment,
  identity,
  isNode,
  isOldBun,
  linux,
};
