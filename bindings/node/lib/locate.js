"use strict";

const fs = require("node:fs");
const path = require("node:path");

const windows = process.platform === "win32";
const linux = process.platform === "linux";
const EXECUTABLE = windows ? "pinfold.exe" : "pinfold";
const LIBRARY = windows ? "pinfold.dll" : `libpinfold.${process.platform === "darwin" ? "dylib" : "so"}`;

/** Asks the process's own mappings, which is far quicker than `process.report`. Only glibc has fixed file names. */
function isMusl() {
  const maps = "/proc/self/maps";
  return linux && fs.existsSync(maps) && !/\/libc(\.so\.6|-2\.\d+\.so)/.test(fs.readFileSync(maps, "utf8"));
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

/** @param {string} message */
function keeperError(message) {
  return require("./errors.js").toError({ kind: "keeper", message });
}

/** @param {string | undefined} folder */
function hasExecutable(folder) {
  return folder !== undefined && fs.existsSync(path.join(folder, EXECUTABLE));
}

/** @param {boolean} musl */
function findFolder(musl) {
  // The executable is static, so the other C library's package serves when node_modules has been copied.
  const suffixes = linux ? (musl ? ["-musl", "-gnu"] : ["-gnu", "-musl"]) : [""];
  const names = suffixes.map((suffix) => `pinfold-${process.platform}-${process.arch}${suffix}`);
  // Resolving this name makes Node load its ES module resolver, which takes over 2 ms.
  const embedded = process.versions.bun && require("#embedded").embeddedFolder();
  if (embedded) return embedded;
  for (const name of names) {
    const folder = packageFolder(name);
    if (hasExecutable(folder)) return /** @type {string} */ (folder);
  }
  const root = path.dirname(__dirname);
  // Beside an installed package, ../../build would be the user's own.
  const inCheckout = path.basename(path.dirname(root)) === "bindings";
  const built = inCheckout ? path.join(root, "../../build", windows ? "windows-amd64" : "") : undefined;
  const folder = [built, path.join(root, "native")].find(hasExecutable);
  if (folder) return folder;
  const remedy = inCheckout
    ? `run make in ${path.join(root, "../..")}`
    : `install the optional package ${names[0]}, or let a package built from source run its prepare script`;
  throw keeperError(`the pinfold executable is missing: ${remedy}`);
}

/**
 * Finds the native files. `musl` says that the host or the package is for musl, and has no use of the library.
 * @returns {{executable: string, library: string, addon: string, musl: boolean}}
 */
function locate() {
  const musl = isMusl();
  const folder = findFolder(musl);
  return {
    executable: path.join(folder, EXECUTABLE),
    library: path.join(folder, LIBRARY),
    addon: path.join(folder, "pinfold.node"),
    musl: musl || folder.endsWith("-musl"),
  };
}

module.exports = { locate };
