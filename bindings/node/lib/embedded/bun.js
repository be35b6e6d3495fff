"use strict";

// "#embedded" in Bun: the native files that `bun build` has put in a bundle or an executable.

const { toError } = require("../errors.js");

/**
 * Loads each pinfold-embedded.mjs that the bundler found. It takes only a literal name, inside a `try`,
 * as optional, and it drops the branches for other systems.
 * @returns {{system: string, paths(): Record<string, string>}[]}
 */
function embeddedModules() {
  const found = [];
  if (process.platform === "linux" && process.arch === "x64") {
    try {
      found.push(require("pinfold-linux-x64-gnu/pinfold-embedded.mjs"));
    } catch {}
    try {
      found.push(require("pinfold-linux-x64-musl/pinfold-embedded.mjs"));
    } catch {}
  }
  if (process.platform === "linux" && process.arch === "arm64") {
    try {
      found.push(require("pinfold-linux-arm64-gnu/pinfold-embedded.mjs"));
    } catch {}
    try {
      found.push(require("pinfold-linux-arm64-musl/pinfold-embedded.mjs"));
    } catch {}
  }
  if (process.platform === "darwin" && process.arch === "x64") {
    try {
      found.push(require("pinfold-darwin-x64/pinfold-embedded.mjs"));
    } catch {}
  }
  if (process.platform === "darwin" && process.arch === "arm64") {
    try {
      found.push(require("pinfold-darwin-arm64/pinfold-embedded.mjs"));
    } catch {}
  }
  if (process.platform === "win32" && process.arch === "x64") {
    try {
      found.push(require("pinfold-win32-x64/pinfold-embedded.mjs"));
    } catch {}
  }
  try {
    found.push(require("../../../../build/pinfold-embedded.mjs"));
  } catch {}
  try {
    found.push(require("../../native/pinfold-embedded.mjs"));
  } catch {}
  return found;
}

/** @returns {string | undefined} */
function embeddedFolder() {
  // Only a module that has been loaded from its own file has paths.
  if ("paths" in module) return undefined;
  const system = `${process.platform}-${process.arch}`;
  const embedded = embeddedModules().find((candidate) => candidate.system === system);
  // The folders of the machine that made the bundle are no place to look, since anyone may own them here.
  if (!embedded) {
    const message = `this bundle has no pinfold executable for ${system}: install that platform's package, and build again`;
    throw toError({ kind: "keeper", message });
  }
  return require("./extract.js").extract(embedded.paths());
}

module.exports = { embeddedFolder };
