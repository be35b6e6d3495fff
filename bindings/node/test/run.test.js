"use strict";

const assert = require("node:assert/strict");
const { getEventListeners } = require("node:events");
const fs = require("node:fs");
const { describe, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { CommandError, Runner, capabilities, run, runSync, start } = require("../index.js");
const { alive, eventually, tempDir } = require("./harness.js");

describe("run", { concurrency: true }, () => {
  test("both module systems get one instance", async () => {
    const esm = await import("../index.mjs");
    const { default: whole, ...named } = esm;
    assert.deepEqual(named, { ...require("../index.js") });
    assert.equal(whole.run, run);
  });

  test("capabilities name the transport", () => {
    const { transport, containment, version } = capabilities();
    const oldBun = process.versions.bun?.startsWith("1.3.");
    assert.equal(transport, process.env.PINFOLD_TRANSPORT || (oldBun ? "stdio" : "library"));
    assert.deepEqual([containment, version], ["tree", require("../package.json").version]);
  });

  for (const call of [run, runSync]) {
    test(`${call.name} gives plain data in camelCase`, async () => {
      const result = await call("echo é; echo err >&2; echo x >&3; exit 3", { extraPipes: { 3: "output" } });
      assert.deepEqual([result.stdout, result.stderr, result.exitCode, result.ok], ["é\n", "err\n", 3, false]);
      assert.deepEqual(result.extraOutputs, { 3: { data: "x\n", bytes: 2, lines: 1, truncated: false } });
      assert.deepEqual(JSON.parse(JSON.stringify(result)), result);
      assert.deepEqual(structuredClone(result), result);
      assert.doesNotMatch(JSON.stringify(Object.keys({ ...result, ...result.usage })), /_|Size|binary/);
      assert.match(result.render(), /é\n.*err.*code 3/s);
      result.stdout = "redacted\n";
      assert.match(result.render(), /^redacted\n.*err/s);
    });

    test(`${call.name} carries bytes both ways`, async () => {
      const data = Uint8Array.from({ length: 3_000_000 }, (_, index) => index % 251);
      const options = { input: data.subarray(7), encoding: "bytes", maxOutputBytes: Infinity };
      assert.ok((await call(["cat"], options)).stdout.equals(data.subarray(7)));
      assert.equal((await call(["cat"], { input: "\ufeffa\0b" })).stdout, "\ufeffa\0b");
      const raw = Buffer.from([0x61, 0xff]);
      assert.deepEqual((await call(["printf", "%s", raw], { encoding: "bytes" })).stdout, raw);
    });

    test(`${call.name} with check throws the result`, async () => {
      await assert.rejects(
        async () => call("echo no; exit 2", { check: true }),
        (error) => {
          assert.deepEqual([error.name, error.result.stdout], ["CommandError", "no\n"]);
          return error instanceof CommandError && /code 2/.test(error.message);
        },
      );
      assert.ok((await call("true", { check: true })).ok);
    });

    test(`${call.name} names what is missing`, async () => {
      const missing = { code: "ENOENT", errno: -2, kind: "start" };
      await assert.rejects(async () => call(["no-such-program"]), { ...missing, path: "no-such-program" });
      await assert.rejects(async () => call("true", { cwd: "/no/such" }), { ...missing, path: "/no/such" });
    });
  }

  test("render is cut to maxBytes, and names leftovers by their command", async () => {
    const result = await run("seq 20000; sleep 30 &");
    const sizes = [undefined, 500, null, Infinity].map((maxBytes) => result.render({ maxBytes }).length);
    assert.ok(sizes[0] <= 30_000 && sizes[0] > 20_000 && sizes[1] <= 500 && sizes[2] > 1e5 && sizes[3] === sizes[2]);
    assert.deepEqual(result.leftovers, [{ pid: result.leftovers[0].pid, name: "sleep", command: "sleep 30" }]);
    assert.match(result.render(), /sleep 30/);
    assert.throws(() => result.render({ maxBytes: -1 }), { name: "RangeError", option: "maxBytes" });
  });

  test("decodes a character beyond ASCII wherever it is", async () => {
    for (let at = 0; at < 18; at++) {
      const input = `${"a".repeat(at)}\ufeff`.padEnd(18, "z");
      assert.equal((await run(["cat"], { input })).stdout, input);
    }
  });

  test("a lone surrogate arrives as it does from child_process", async () => {
    const { stdout } = await run(["sh", "-c", 'printf "%s" "$0$V"; cat', "a\ud800😀"], {
      env: { V: "\udc00" },
      input: "\ud83d",
    });
    assert.equal(stdout, "a\ufffd😀\ufffd\ufffd");
  });

  test("a long input is taken as it was at the call, with the environment of that moment", async () => {
    const input = Buffer.alloc(300_000, "a");
    process.env.BESIDE_INPUT = "é";
    const runs = Array.from({ length: 40 }, () => run("tr -d a; printf %s $BESIDE_INPUT", { input }));
    input.fill("b");
    delete process.env.BESIDE_INPUT;
    for (const { stdout } of await Promise.all(runs)) assert.equal(stdout, "é");
  });

  test("undefined is absent, except in env", async () => {
    const env = { PATH: undefined, HOME: null, PORT: 80 };
    const { stdout } = await run(["/usr/bin/env"], { env, cwd: undefined, timeoutMs: undefined, signal: undefined });
    assert.doesNotMatch(stdout, /^(PATH|HOME)=/m);
    assert.match(stdout, /^PORT=80$/m);
  });

  test("cwd takes a file URL", async () => {
    const dir = tempDir();
    assert.equal((await run(["pwd"], { cwd: pathToFileURL(dir), timeoutMs: Infinity })).stdout, `${dir}\n`);
    await run(["mkdir", Buffer.from([0xe9]), "é €"], { cwd: dir, check: true });
    assert.equal((await run(["pwd"], { cwd: pathToFileURL(`${dir}/é €`) })).stdout, `${dir}/é €\n`);
    const { stdout } = await run(["pwd"], { cwd: new URL(`${pathToFileURL(dir)}/%E9`), encoding: "latin1" });
    assert.equal(stdout, `${dir}/\xe9\n`);
  });

  test("bad options are named as the caller spells them, and start nothing", async () => {
    const cwd = tempDir();
    for (const [option, value, name] of [
      ["timeoutMs", Number.NaN, "RangeError"],
      ["timeoutMs", 0, "RangeError"],
      ["timeoutMs", -Infinity, "RangeError"],
      ["timeoutMs", "5s", "TypeError"],
      ["timeoutMs", 5n, "TypeError"],
      ["idleTimeoutMs", -1, "RangeError"],
      ["graceMs", -1, "RangeError"],
      ["maxOutputBytes", -1, "RangeError"],
      ["maxOutputBytes", Number.NaN, "RangeError"],
      ["maxOutputLines", -Infinity, "RangeError"],
      ["onLeftovers", "ignore", "TypeError"],
      ["inheritEnv", "no", "TypeError"],
      ["timeout", 5, "TypeError"],
      ["timeout_ms", 5, "TypeError"],
      ["argv", ["true"], "TypeError"],
      ["constructor", 1, "TypeError"],
      ["shell", () => {}, "TypeError"],
      ["shell", true, "TypeError"],
      ["encoding", Number.NaN, "TypeError"],
      ["spill", Infinity, "TypeError"],
      ["env", new Map(), "TypeError"],
      ["env", { A: "\0" }, "TypeError"],
      ["env", { A: true }, "TypeError"],
      ["extraPipes", { x: "output" }, "TypeError"],
      ["input", 5, "TypeError"],
      ["signal", {}, "TypeError"],
      ["onStdout", "log", "TypeError"],
      ["liveFormat", "words", "TypeError"],
      ["unattended", "yes", "TypeError"],
      ["pty", "yes", "TypeError"],
      ["sandbox", "yes", "TypeError"],
      ["maxCpuTimeMs", -1, "RangeError"],
      ["maxMemoryBytes", Number.NaN, "RangeError"],
      ["maxBuffer", 1, "TypeError"],
    ]) {
      const expected = { name, option, message: new RegExp(`^${option}\\b`) };
      await assert.rejects(run("touch ran", { cwd, [option]: value }), expected, `${option}: ${String(value)}`);
      await assert.rejects(start("touch ran", { cwd, [option]: value }), expected);
      assert.throws(() => runSync("touch ran", { cwd, [option]: value }), expected);
      assert.throws(() => new Runner({ [option]: value }), expected);
    }
    await assert.rejects(run("touch ran", { cwd, live: true }), { option: "live" });
    assert.throws(() => runSync("touch ran", { cwd, onStdout() {} }), { option: "onStdout" });
    assert.deepEqual(fs.readdirSync(cwd), []);
  });

  test("a bad command is a TypeError", async () => {
    for (const command of ["", [], ["a\0b"], ["echo", undefined], ["echo", 1], undefined, { argv: ["true"] }]) {
      await assert.rejects(run(command), TypeError);
    }
    await assert.rejects(run("ls", ["-l"]), /options must be a plain object/);
    await assert.rejects(run("x".repeat(2 ** 24)), /size limit/);
  });

  for (const live of [{}, { onStdout() {} }]) {
    const kind = live.onStdout ? "with a callback" : "without a callback";

    test(`an abort resolves with canceled, ${kind}`, async () => {
      const [cwd, abort] = [tempDir(), new AbortController()];
      const running = run("setsid sleep 30 & echo $!; touch up; wait", { cwd, signal: abort.signal, ...live });
      await eventually(() => fs.existsSync(`${cwd}/up`));
      abort.abort();
      const { outcome, stdout } = await running;
      assert.deepEqual([outcome, alive(stdout)], ["canceled", false]);
    });

    test(`an abort at any early moment resolves with canceled, ${kind}`, async () => {
      for (let turns = 0; turns < 40; turns += 4) {
        const abort = new AbortController();
        const running = run("exec sleep 30", { signal: abort.signal, ...live });
        for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
        abort.abort();
        assert.equal((await running).outcome, "canceled");
      }
    });

    test(`an earlier abort starts nothing, ${kind}`, async () => {
      const options = { cwd: tempDir(), signal: AbortSignal.abort(), extraPipes: { 3: "output" }, ...live };
      const { outcome, pid, extraOutputs } = await run("touch ran", options);
      assert.deepEqual([outcome, pid, extraOutputs[3].data], ["canceled", null, ""]);
      await assert.rejects(start("touch ran", options), (error) => error === options.signal.reason);
      assert.deepEqual(fs.readdirSync(options.cwd), []);
    });
  }

  test("a burst's timeouts count from its calls", async () => {
    const burst = Array.from({ length: 40 }, () => run(["sleep", "30"], { timeoutMs: 100 }));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    const { outcome, pid, durationMs } = (await Promise.all(burst))[39];
    assert.deepEqual([outcome, pid, durationMs >= 300], ["timed_out", null, true]);
  });

  test("a burst shares one listener, and an abort reaches what has yet to start", async () => {
    const abort = new AbortController();
    const burst = Array.from({ length: 60 }, () => run(["sleep", "30"], { signal: abort.signal }));
    assert.equal(getEventListeners(abort.signal, "abort").length, 1);
    abort.abort();
    assert.deepEqual(new Set((await Promise.all(burst)).map((result) => result.outcome)), new Set(["canceled"]));
    assert.equal(getEventListeners(abort.signal, "abort").length, 0);
  });
});

describe("Runner", { concurrency: true }, () => {
  test("holds defaults, the binding's own too", async () => {
    const runner = new Runner({ env: { A: "1" }, check: true });
    assert.equal(runner.runSync("echo $A$B", { env: { B: "2" } }).stdout, "12\n");
    await assert.rejects(runner.run("false"), { name: "CommandError" });
    assert.equal((await runner.run("false", { check: false })).exitCode, 1);
    await runner.close();
  });

  for (const close of ["close", "closeSync", Symbol.asyncDispose ?? Symbol.for("Symbol.asyncDispose")]) {
    test(`${String(close)} ends what every kind of call left`, async () => {
      const runner = new Runner({ onLeftovers: "keep" });
      const daemon = "setsid sleep 30 & echo $!";
      const job = await runner.start(["sleep", "30"]);
      const pids = [(await runner.run(daemon)).stdout, runner.runSync(daemon).stdout, job.pid];
      assert.ok(pids.every((pid) => alive(pid)));
      await runner[close]();
      assert.ok(!pids.some((pid) => alive(pid)));
      assert.equal((await job.wait()).outcome, "canceled");
      await assert.rejects(runner.run("true"), { kind: "closed" });
      await runner.close();
    });
  }

  test("a close reaches a whole burst", async () => {
    const runner = new Runner();
    const burst = Array.from({ length: 50 }, (_, index) =>
      runner.run(["sleep", "30"], index % 2 ? { onStdout() {} } : {}),
    );
    await runner.close();
    assert.deepEqual(new Set((await Promise.all(burst)).map((result) => result.outcome)), new Set(["canceled"]));
  });
});
