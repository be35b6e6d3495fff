"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const { PACKAGE } = require("./harness.js");

/** The package's own files that one loads, at once or later. */
function importsOf(file) {
  const code = fs.readFileSync(file, "utf8").replace(/\/\*\*.*?\*\//gs, "");
  const names = Array.from(
    code.matchAll(/(?:require\(|import\(|from )"(\.[^"]+\.m?js|#embedded)"/g),
    ([, name]) => name,
  );
  return names
    .map((name) => (name === "#embedded" ? `${PACKAGE}/lib/embedded/bun.js` : path.resolve(path.dirname(file), name)))
    .filter((found) => !found.endsWith("pinfold-embedded.mjs"));
}

function sourcesIn(folder) {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const file = path.join(folder, entry.name);
    return entry.isDirectory() ? sourcesIn(file) : /\.m?js$/.test(file) ? [file] : [];
  });
}

test("no two files import each other, and none is unused", () => {
  const seen = new Set();
  const visit = (file, trail) => {
    assert.ok(!trail.includes(file), [...trail, file].join(" imports "));
    if (seen.has(file)) return;
    for (const next of importsOf(file)) visit(next, [...trail, file]);
    seen.add(file);
  };
  const { exports, bin, imports } = require("../package.json");
  const entries = JSON.stringify([exports, bin, imports]).match(/[\w./]+\.m?js\b/g);
  for (const entry of entries) visit(path.join(PACKAGE, entry), []);
  const sources = ["lib", "adapters"].flatMap((folder) => sourcesIn(path.join(PACKAGE, folder)));
  assert.deepEqual(
    sources.filter((file) => !seen.has(file)),
    [],
  );
});
