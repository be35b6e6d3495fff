"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { describe, test } = require("node:test");
const { loadPlugin, run } = require("../index.js");
const { alive, eventually, tempDir } = require("./harness.js");

const BASH = path.join(__dirname, "../../../build/plugins/bash.wasm");
const shellIn = (dir) => ({ exec: { shell: true, cwd: [dir], env: ["PATH", "PLUGIN_TEST"] } });

describe("a plugin", () => {
  test("lists its tools and answers calls, under the plugin's own names", async () => {
    const cwd = tempDir();
    fs.writeFileSync(`${cwd}/policy.json`, JSON.stringify(shellIn(".")));
    const plugin = await loadPlugin(BASH, { policy: `${cwd}/policy.json` });
    const [{ name, inputSchema }] = plugin.tools;
    assert.deepEqual([name, "timeout_ms" in inputSchema.properties], ["bash", true]);
    process.env.PLUGIN_TEST = "now";
    const answer = await plugin.call("bash", { command: "echo $PLUGIN_TEST \ud800; exit 3", cwd });
    assert.equal(answer.exit_code, 3);
    assert.match(JSON.stringify(answer), /now \ufffd/);
    await assert.rejects(plugin.call("nope"), TypeError);
    await assert.rejects(plugin.call("bash", "ls"), TypeError);
    await assert.rejects(plugin.call("bash", { command: "true", timeout_ms: "5" }), /timeout_ms must be/);
    await Promise.all([plugin.close(), plugin.close()]);
    await assert.rejects(plugin.call("bash", { command: "true", cwd }), { kind: "closed" });
  });

  test("is denied what the policy lacks, and the audit sees it", async () => {
    const events = [];
    const plugin = await loadPlugin(BASH, { onAudit: (event) => events.push(event) });
    await assert.rejects(plugin.call("bash", { command: "true" }), { kind: "denied", code: "ERR_PINFOLD_DENIED" });
    assert.deepEqual(
      events.map(({ tool, allowed }) => [tool, allowed]),
      [["bash", false]],
    );
    await plugin.close();
  });

  test("that ships is loaded by name, and called in a directory", async () => {
    const cwd = tempDir();
    await run("git init -q && touch new", { cwd, check: true });
    const { exec } = require("../../wasm/plugins/git/policy.json");
    const policy = { exec: { allow: exec.allow, set_env: exec.set_env, env: exec.env, cwd: [cwd] } };
    const plugin = await loadPlugin("git", { policy });
    assert.match(JSON.stringify(await plugin.call("status", {}, { cwd })), /new/);
    await plugin.close();
  });

  for (const ending of ["abort", "close"]) {
    test(`loses its jobs on ${ending}`, async () => {
      const [cwd, abort, events] = [tempDir(), new AbortController(), []];
      const plugin = await loadPlugin(BASH, { policy: shellIn(cwd), onAudit: (event) => events.push(event) });
      const command = "setsid sleep 30 & echo $! >tmp; mv tmp pid; wait";
      const call = plugin.call("bash", { command, cwd }, { signal: abort.signal }).catch((error) => error);
      await eventually(() => fs.existsSync(`${cwd}/pid`));
      if (ending === "abort") abort.abort();
      else await plugin.close();
      const error = await call;
      assert.ok(ending === "abort" ? error === abort.signal.reason : error.kind === "closed");
      assert.deepEqual([alive(fs.readFileSync(`${cwd}/pid`, "utf8")), events[0].allowed], [false, true]);
      await plugin.close();
    });
  }

  test("that can't be loaded says why", async () => {
    await assert.rejects(loadPlugin("/no/such.wasm"), { code: "ENOENT" });
    await assert.rejects(loadPlugin(__filename), { kind: "plugin" });
    await assert.rejects(loadPlugin(BASH, { policy: { exec: { shel: true } } }), /shel/);
    await assert.rejects(loadPlugin(BASH, { polcy: {} }), /polcy is an unknown option/);
    await assert.rejects(loadPlugin(BASH, { signal: AbortSignal.abort() }), { name: "AbortError" });
  });
});
