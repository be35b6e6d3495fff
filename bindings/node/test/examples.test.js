"use strict";

const assert = require("node:assert/strict");
const path = require("node:path");
const { describe, test } = require("node:test");
const { alive, project, script } = require("./harness.js");

const names = ["dev-server.mjs", "bash-tool.mjs", "sync-runner.cjs"];
const dir = project(...names.map((name) => path.join(__dirname, "../../../examples/node", name)));

describe("examples", () => {
  test("the dev server answers, logs and frees its port", { skip: Boolean(process.versions.deno) }, async () => {
    const output = await script(`${dir}/dev-server.mjs`).output();
    assert.equal(output, "reply: hello\nnew in the log: GET /greeting\nthe port is free");
  });

  test("the bash tool", async () => {
    const { bash } = await import(`${dir}/bash-tool.mjs`);
    const failed = await bash({ command: "pwd; echo err >&2; cat; exit 3", workdir: "/" });
    assert.deepEqual(failed, { output: "/\nerr\n", truncated: false, exit: 3 });
    const long = await bash({ command: "seq 400000" });
    assert.ok(long.truncated && long.exit === 0 && long.output.startsWith("1\n") && long.output.length <= 2 ** 20);
    const [late, kept] = await Promise.all([
      bash({ command: "setsid sleep 30 & echo $!; wait", timeout: 3000 }),
      bash({ command: "sleep 30 >/dev/null 2>&1 & echo $!" }),
    ]);
    assert.deepEqual([late.timeout, late.exit, alive(late.output), alive(kept.output)], [true, undefined, false, true]);
    await assert.rejects(bash({ command: "kill -9 $$" }), /SIGKILL/);
    await assert.rejects(bash({ command: "true", workdir: "/no/such" }), { code: "ENOENT" });
    await assert.rejects(bash({ command: "true", timeout: 600_001 }), RangeError);
  });

  test("the synchronous runner", () => {
    const { defaultRunner } = require(`${dir}/sync-runner.cjs`);
    const base = {
      ok: false,
      status: null,
      signal: null,
      timedOut: false,
      outputTooLarge: false,
      stdout: "",
      stderr: "",
      error: null,
    };
    const sh = (command, options) => defaultRunner("sh", ["-c", command], options);
    assert.deepEqual(sh("cat", { input: "é$x", maxOutputBytes: 4 }), { ...base, ok: true, status: 0, stdout: "é$x" });
    assert.deepEqual(sh("echo e >&2; exit 3"), { ...base, status: 3 });
    assert.deepEqual(sh("kill $$"), { ...base, signal: "SIGTERM" });
    assert.deepEqual(sh("sleep 30", { timeoutMs: 20 }), {
      ...base,
      signal: "SIGKILL",
      timedOut: true,
      error: "ETIMEDOUT",
    });
    assert.deepEqual(sh("yes"), { ...base, signal: "SIGKILL", outputTooLarge: true, error: "ENOBUFS" });
    assert.ok(sh("printf abc; printf abc >&2", { maxOutputBytes: 4 }).outputTooLarge);
    assert.equal(sh("printf '\\377\\377'", { maxOutputBytes: 4 }).stdout, "\ufffd\ufffd");
    assert.deepEqual(defaultRunner("no-such-program", []), { ...base, error: "ENOENT" });
    const { stdout } = defaultRunner("env", [], { env: { MODE: "x", API_TOKEN: "y" } });
    assert.equal(stdout.replace(/^(PATH|HOME|TMPDIR|LANG|LC_ALL)=.*\n/gm, ""), "MODE=x\n");
  });
});
