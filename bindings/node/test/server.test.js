"use strict";

// The stdio transport's server: its death, its replacement and its version. Each test has a process of its own.

const fs = require("node:fs");
const { describe, test } = require("node:test");
const { host, install, isNode, tempDir } = require("./harness.js");

describe("a server", { concurrency: 4 }, () => {
  const env = { PINFOLD_TRANSPORT: "stdio" };

  test("that dies loses its jobs honestly, and gets a successor", () =>
    host(
      async ({ Runner }, assert, { dies, ancestorBelow }) => {
        const runner = new Runner({ env: { A: "default" } });
        const job = await runner.start(["sleep", "40"], { live: true });
        const running = runner.run(["sleep", "40"]);
        const reading = job[Symbol.asyncIterator]().next();
        process.kill(ancestorBelow(job.pid, process.pid), "SIGKILL");
        for (const { outcome, cleanup } of [await running, await job.wait(), await job.stop()]) {
          assert.deepEqual([outcome, cleanup], ["lost", "unverified"]);
        }
        assert.deepEqual([(await reading).done, job.result.pid], [true, job.pid]);
        assert.deepEqual(await job.read(7), { text: "", cursor: 7, gap: 0, done: true });
        await assert.rejects(job.signal("SIGINT"), { kind: "closed" });
        await dies(job.pid);

        const next = await runner.start(["sleep", "40"]);
        const lost = runner.runSync(`kill -9 ${ancestorBelow(next.pid, process.pid)}; sleep 40`);
        assert.deepEqual([lost.outcome, (await next.wait()).outcome], ["lost", "lost"]);
        assert.match(lost.render(), /lost/);
        assert.equal(runner.runSync("echo $A").stdout, "default\n");
        await runner.close();
      },
      { env },
    ).output());

  test("that dies takes a Shell along, which never starts afresh", () =>
    host(
      async ({ Shell }, assert, { ancestorBelow }) => {
        const shell = new Shell();
        const job = await shell.start("sleep 40");
        process.kill(ancestorBelow(job.pid, process.pid), "SIGKILL");
        const progress = await job.progress();
        assert.deepEqual([progress.state, progress.result.outcome, shell.jobs()], ["ended", "lost", []]);
        assert.match(progress.render(), /lost/);
        await assert.rejects(shell.run("true"), { kind: "closed", message: /open a new Shell/ });
        await shell.close();
      },
      { env },
    ).output());

  test("is replaced when a descriptor to inherit is, and keeps its jobs", { skip: !isNode }, () =>
    host(
      async ({ run, start }, assert, { alive, tempDir }) => {
        const fs = require("node:fs");
        const job = await start(["sleep", "40"]);
        const file = `${tempDir()}/in`;
        fs.writeFileSync(file, "new");
        fs.closeSync(0);
        assert.equal(fs.openSync(file), 0);
        assert.equal((await run("cat", { stdin: "inherit" })).stdout, "new");
        assert.ok(alive(job.pid));
        assert.equal((await job.stop()).cleanup, "verified");
      },
      { env },
    ).output(),
  );

  test("that was replaced ends once it holds nothing", { skip: !isNode }, () =>
    host(
      async ({ run }, _, { ancestorBelow, dies }) => {
        const fs = require("node:fs");
        const keeper = (await run("echo $PPID", { onStdout() {} })).stdout.trim();
        const server = ancestorBelow(Number(keeper), process.pid);
        fs.closeSync(0);
        fs.openSync("/dev/null");
        await run("true", { stdin: "inherit" });
        await dies(server);
      },
      { env },
    ).output(),
  );

  test("runs no plugin's command for a host that has changed", { skip: process.getuid() !== 0 || !isNode }, () =>
    host(
      async ({ loadPlugin }, assert, { PACKAGE }) => {
        const policy = { exec: { shell: true, cwd: ["/"] } };
        const plugin = await loadPlugin(`${PACKAGE}/../../build/plugins/bash.wasm`, { policy });
        // By the time that the server looks, this has been undone.
        process.seteuid(65534);
        const call = plugin.call("bash", { command: "true", cwd: "/" });
        process.seteuid(0);
        await assert.rejects(call, { kind: "host_changed" });
      },
      { env },
    ).output(),
  );

  test("of another version is refused", async () => {
    const from = install(tempDir());
    fs.writeFileSync(`${from}/package.json`, JSON.stringify({ ...require("../package.json"), version: "9.9.9" }));
    await host(async ({ run }, assert) => assert.rejects(run("true"), /not 9\.9\.9/), { from, env }).output();
  });
});
