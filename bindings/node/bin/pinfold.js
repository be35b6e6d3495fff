#!/usr/bin/env node
"use strict";

// The `pinfold` command. It becomes the executable, so that no Node process stands between that and its client.
// Nothing here may touch process.stdin or process.stdout, which would make them non-blocking.

const { isNode, linux } = require("../lib/host.js");
const { locate } = require("../lib/locate.js");

const OWN_FAILURE = 125;
const windows = process.platform === "win32";

/** @param {Error} error */
function fail(error) {
  console.error(`pinfold: ${error.message}`);
  process.exit(OWN_FAILURE);
}

/**
 * `process.argv` has U+FFFD for bytes that aren't UTF-8, which Linux still has.
 * @param {string[]} args
 */
function toArgv(args) {
  const argv = ["pinfold", ...args, ""].join("\0");
  if (!linux || !argv.includes("\ufffd")) return Buffer.from(argv);
  const given = require("node:fs").readFileSync("/proc/self/cmdline", "latin1").split("\0");
  return Buffer.from(["pinfold", ...given.slice(-args.length - 1)].join("\0"), "latin1");
}

/**
 * For a system on which a process can't replace itself.
 * @param {string} executable
 * @param {string[]} args
 */
function standBetween(executable, args) {
  const child = require("node:child_process").spawn(executable, args, { stdio: "inherit" });
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    // A console sends its events to the child too. Elsewhere the child keeps its pid until Node reaps it.
    process.on(signal, () => windows || child.kill(signal));
  }
  child.on("error", fail);
  child.on("exit", (code, signal) => {
    if (!signal) process.exit(code);
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  });
}

try {
  const { executable, addon, musl } = locate();
  const args = process.argv.slice(2);
  if (!windows && !musl) {
    const { exec } = require("../lib/library.js").loadAddon(addon);
    exec?.(executable, toArgv(args));
  }
  if (!windows && isNode) process.execve?.(executable, ["pinfold", ...args], process.env);
  standBetween(executable, args);
} catch (error) {
  fail(/** @type {Error} */ (error));
}
