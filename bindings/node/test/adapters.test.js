"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { describe, test } = require("node:test");
const { PACKAGE, install, isNode, script, tempDir } = require("./harness.js");

const major = isNode ? Number.parseInt(process.versions.node, 10) : Infinity;

/** Runs a table in a project that has pinfold installed beside one package, under the given name. */
async function check(table, source, name, env) {
  const dir = tempDir();
  install(dir);
  fs.writeFileSync(`${dir}/package.json`, "{}");
  fs.mkdirSync(path.dirname(`${dir}/node_modules/${name}`), { recursive: true });
  fs.symlinkSync(`${PACKAGE}/node_modules/${source}`, `${dir}/node_modules/${name}`);
  fs.copyFileSync(`${__dirname}/${table}`, `${dir}/${table}`);
  assert.equal(
    await script(`${dir}/${table}`, { cwd: dir, env: { ...env, PI_CODING_AGENT_DIR: dir } }).output(),
    "checked",
  );
}

describe("adapters", { concurrency: true }, () => {
  for (const [source, EFFECT_PROCESS] of [
    ["effect", "effect/process"],
    ["effect-rc", "effect/unstable/process"],
  ]) {
    test(EFFECT_PROCESS, { skip: major < 20 }, () => check("effect-table.mjs", source, "effect", { EFFECT_PROCESS }));
  }

  for (const [PI, needs] of [
    ["@mariozechner/pi-coding-agent", 20],
    ["@earendil-works/pi-coding-agent", 22],
  ]) {
    test(PI, { skip: major < needs }, () => check("pi-table.mjs", PI, PI, { PI }));
  }
});
