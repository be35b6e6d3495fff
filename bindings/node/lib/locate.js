"use strict";

const fs = require("node:fs");
const path = require("node:path");

const windows = process.platform === "win32";
const EXECUTABLE = windows ? "pinfold.exe" : "pinfold";
const LIBRARY = windows ? "pinfold.dll" : `libpinfold.${process.platform === "darwin" ? "dylib" : "so"}`;

/** Asks the process's own mappings, which is far quicker than `process.report`. */
function isMusl() {
  const maps = "/proc/self/maps";
  return process.platform === "linux" && fs.existsSync(maps) && fs.readFileSync(maps, "latin1").includes("/ld-musl-");
}

/** @param {string} name */
function packageFolder(name) {
  // Bun fetches what it can't resolve, so only a declared dependency is asked for.
  /** @type {{name: string, optionalDependencies?: Record<string, string>}} */
  const manifest = require("../package.json");
  if (!manifest.optionalDependencies?.[name]) return undefined;
  try {
    return path.dirname(require.resolve(`${name}/package.json`));
  } catch {
    return undefined;
  }
}

/**
 * Finds the folder with the native files. On musl it has only the executable.
 * @returns {{executable: string, library: string, addon: string, musl: boolean}}
 */
function locate() {
  const musl = isMusl();
  const libc = process.platform === "linux" ? (musl ? "-musl" : "-gnu") : "";
  const name = `pinfold-${process.platform}-${process.arch}${libc}`;
  const root = path.dirname(__dirname);
  // Beside an installed package, ../../build would be the user's own.
  const inCheckout = path.basename(path.dirname(root)) === "bindings";
  const folder = [
    packageFolder(name),
    path.join(root, "native"),
    inCheckout && path.join(root, "../../build", windows ? "windows-amd64" : ""),
  ].find((candidate) => candidate && fs.existsSync(path.join(candidate, EXECUTABLE)));
  if (!folder) {
    const remedy = inCheckout ? "run make" : `install the optional package ${name}`;
    throw require("./errors.js").toError({ kind: "keeper", message: `the pinfold executable is missing: ${remedy}` });
  }
  return {
    executable: path.join(folder, EXECUTABLE),
    library: path.join(folder, LIBRARY),
    addon: path.join(folder, "pinfold.node"),
    musl,
  };
}

module.exports = { locate };
