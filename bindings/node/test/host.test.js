"use strict";

// What pinfold does to, and takes from, the process that it runs in. Each test has a process of its own.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { describe, test } = require("node:test");
const { alive, dies, host, install, isNode, tempDir } = require("./harness.js");

describe("the host", { concurrency: 4 }, () => {
  test("exits when idle, and takes kept and unreferenced jobs along", async () => {
    const pids = await host(async ({ run, start }) => {
      const kept = await run("setsid sleep 40 & echo $!", { onLeftovers: "keep" });
      const job = await start(["sleep", "40"], { onStdout() {} });
      console.log(kept.stdout.trim(), job.unref().pid);
    }).output();
    await Promise.all(pids.split(" ").map(dies));
  });

  test("gets its own result after a runSync was terminated", { skip: !isNode }, async () => {
    const output = await host(async ({ runSync }) => {
      const { runInNewContext } = await import("node:vm");
      runSync("true");
      try {
        runInNewContext('runSync("sleep .5; echo A")', { runSync }, { timeout: 100 });
      } catch {}
      await new Promise((resolve) => setTimeout(resolve, 700));
      console.log(runSync("echo B").stdout + runSync("echo C").stdout);
    }).output();
    assert.equal(output, "B\nC");
  });

  test("stays for a job, and for a wait on an unreferenced one", async () => {
    const output = await host(async ({ start }) => {
      console.log((await (await start("sleep .2")).unref().wait()).outcome);
      (await start("sleep .2; echo late", { onStdout: console.log })).unref().ref();
    }).output();
    assert.equal(output, "exited\nlate");
  });

  for (const ending of ["exit", "SIGKILL", "SIGINT"]) {
    test(`ends its jobs by ${ending}`, async () => {
      const { child, line, done } = host(async ({ start }) => {
        process.stdin.once("data", () => process.exit(7));
        await start("setsid sleep 40 & echo $!; wait", { liveFormat: "lines", onStdout: console.log });
      });
      const pid = await line();
      assert.ok(alive(pid));
      if (ending === "exit") child.stdin.write("\n");
      else child.kill(ending);
      const { code, signal } = await done;
      assert.equal(signal ?? code, ending === "exit" ? 7 : ending);
      await dies(pid);
    });
  }

  test("gives each command its state at the call", () =>
    host(async ({ run, runSync }, assert, { tempDir }) => {
      await run("true");
      const dirs = [tempDir(), tempDir()];
      const burst = Array.from({ length: 40 }, (_, index) => {
        process.env.STEP = String(index);
        process.chdir(dirs[index % 2]);
        return run("echo $STEP; pwd -P");
      });
      process.chdir("/");
      for (const [index, { stdout }] of (await Promise.all(burst)).entries()) {
        assert.equal(stdout, `${index}\n${dirs[index % 2]}\n`);
      }
      delete process.env.STEP;
      assert.doesNotMatch(runSync(["env"]).stdout, /^STEP=|PROBE/m);
      process.chdir(dirs[0]);
      const moved = `${process.cwd()}-moved`;
      require("node:fs").renameSync(dirs[0], moved);
      // Bun and Deno resolve "." themselves.
      if (!process.versions.bun && !process.versions.deno) assert.equal(runSync("pwd -P").stdout, `${moved}\n`);
      require("node:fs").rmdirSync(moved);
      assert.equal(runSync(["pwd"], { cwd: "/" }).stdout, "/\n");
      process.chdir("/");
      process.umask(0o27);
      assert.equal(runSync("umask").stdout, "0027\n");
      process.env = { ONLY: "this" };
      assert.equal(runSync(["/usr/bin/env"], { unattended: false }).stdout, "ONLY=this\n");
    }).output());

  test("passes on bytes that aren't UTF-8, in a burst too", { skip: Boolean(process.versions.deno) }, () =>
    host(
      async ({ run }, assert) => {
        const options = { encoding: "bytes", env: { GIVEN: Buffer.from([0xe8]) } };
        const burst = Array.from({ length: 40 }, () => run('echo "$RAW$GIVEN"; basename "$(pwd -P)"', options));
        for (const { stdout } of await Promise.all(burst)) assert.equal(stdout.toString("latin1"), "\xe9\xe8\n\xe9\n");
      },
      { cwd: tempDir(), before: 'export RAW=$(printf "\\351"); mkdir $RAW \ufffd; cd $RAW' },
    ).output(),
  );

  test("corrects a person's environment, unless told not to", () =>
    host(
      async ({ run }, assert) => {
        assert.notEqual((await run("echo $PAGER")).stdout, "less\n");
        assert.equal((await run("echo $PAGER", { unattended: false })).stdout, "less\n");
      },
      { env: { PAGER: "less" } },
    ).output());

  test("keeps no memory for finished jobs, with no forced collection", { skip: !isNode }, () =>
    host(async ({ start }, assert, { ancestorBelow }) => {
      const options = { maxOutputBytes: 0 }; // so the result itself gives V8 no reason to collect
      const first = await start("echo first; read line", { ...options, stdin: "pipe" });
      // Over stdio the output is in the server.
      const holder = process.env.PINFOLD_TRANSPORT === "stdio" ? ancestorBelow(first.pid, process.pid) : process.pid;
      await first.closeStdin();
      for (let count = 0; count < 400; count++) {
        const job = await start(["head", "-c", "1000000", "/dev/zero"], options);
        await job.wait();
        await job.stop();
      }
      const peak = /VmHWM:\s*(\d+)/.exec(require("node:fs").readFileSync(`/proc/${holder}/status`, "latin1"))[1];
      assert.ok(peak < 275_000, `the peak was ${peak} kB`);
      assert.equal((await first.read()).text, "first\n");
    }).output(),
  );

  test("lives under a limit that Go's library couldn't bear", { skip: !isNode }, () =>
    host(
      async ({ run }, assert) => {
        const told = await run("echo ran").then(({ stdout }) => stdout, String);
        assert.match(told, /^ran\n$|address space limit/);
      },
      { before: "ulimit -v 1900000", env: { PINFOLD_TRANSPORT: "" } },
    ).output(),
  );

  test("becomes the pinfold command, with its arguments as they are", { skip: !isNode }, () => {
    const command = `exec "$0" "$1" run -- sh -c 'echo "$0"; readlink /proc/$1/exe; exit 7' "a $(printf '\\351')" $$`;
    const argv = ["-c", command, process.execPath, `${__dirname}/../bin/pinfold.js`];
    const { status, stdout } = require("node:child_process").spawnSync("sh", argv, { encoding: "latin1" });
    assert.equal(status, 7);
    assert.match(stdout, /^a \xe9\n.*\/pinfold\n$/);
  });

  test("lends its stdio, and its slow reader costs no output", async () => {
    const { child, done } = host(async ({ run, runSync }) => {
      // This makes Node's stdout non-blocking, which a command doesn't expect.
      process.stdout.write("");
      await run("cat; echo err >&2", { stdin: "inherit", stdout: "inherit", stderr: "inherit" });
      runSync("head -c 3000000 /dev/zero", { stdout: "inherit", stderr: "inherit" });
    });
    child.stdout.pause();
    child.stdin.end("in");
    child.stderr.once("data", () => setTimeout(() => child.stdout.resume(), 200));
    const { stdout, stderr } = await done;
    assert.deepEqual([stderr, stdout.slice(0, 2), stdout.length], ["err\n", "in", 3_000_002]);
  });

  test("keeps its timers and its thread pool under a flood", () =>
    host(
      async ({ run }, assert) => {
        const abort = new AbortController();
        const jobs = [
          run(["sleep", "40"], { signal: abort.signal }),
          run(["yes"], { signal: abort.signal, onStdout() {} }),
        ];
        for (let step = 0; step < 20; step++) {
          await new Promise((resolve) => setTimeout(resolve, 5));
          await require("node:fs/promises").stat("/");
        }
        abort.abort();
        for (const { outcome } of await Promise.all(jobs)) assert.equal(outcome, "canceled");
      },
      { env: { UV_THREADPOOL_SIZE: "1" } },
    ).output());

  test("frees a Job that it forgot, which can then end", () =>
    host(
      async ({ start }, _, { alive, eventually }) => {
        let text = "";
        const forget = async (command, options) => (await start(command, options)).pid;
        const pids = [
          await forget("cat", { stdin: "pipe" }),
          await forget("head -c 9000000 /dev/zero", { live: true }),
          await forget("cat; head -c 9000000 /dev/zero >&2; echo end", {
            stdin: "pipe",
            live: true,
            onStdout: (data) => (text += data),
          }),
        ];
        await eventually(() => {
          globalThis.gc();
          return text === "end\n" && !pids.some((pid) => alive(pid));
        });
      },
      { flags: ["--expose-gc"] },
    ).output());

  test("can find a Runner's Job again, with its input open", () =>
    host(
      async ({ Runner }, assert, { sleep }) => {
        const runner = new Runner();
        await runner.start("cat", { stdin: "pipe" }).then(() => {});
        for (let count = 0; count < 3; count++) await sleep(10).then(() => globalThis.gc());
        const [job] = runner.jobs();
        await Promise.all([job.write("still"), job.closeStdin()]);
        assert.equal((await job.wait()).stdout, "still");
      },
      { flags: ["--expose-gc"] },
    ).output());

  test("frees an ended Job that its own callback refers to", () =>
    host(
      async ({ start }, _, { eventually }) => {
        let freed = 0;
        globalThis.registry = new FinalizationRegistry(() => freed++);
        const forget = async () => {
          const job = await start("true", { onStdout: () => job.pid });
          globalThis.registry.register(job);
          await job.wait();
        };
        for (let count = 0; count < 5; count++) await forget();
        await eventually(() => {
          globalThis.gc();
          return freed > 0;
        });
      },
      { flags: ["--expose-gc"] },
    ).output());

  test("refuses a transport that doesn't exist", () =>
    host(async ({ run }, assert) => assert.rejects(run("true"), /PINFOLD_TRANSPORT must be .*"pigeon"/), {
      env: { PINFOLD_TRANSPORT: "pigeon" },
    }).output());

  test("is told what an install lacks", async () => {
    await host(async ({ run }, assert) => assert.rejects(run("true"), /install the optional package pinfold-linux-/), {
      from: install(tempDir(), []),
    }).output();
    const broken = install(tempDir(), []);
    fs.writeFileSync(`${broken}/native/pinfold`, "");
    await host(async ({ run }, assert) => assert.rejects(run("true"), /cannot load|EACCES/), {
      from: broken,
    }).output();
  });

  test("prefers the platform's package", async () => {
    const dir = tempDir();
    const from = install(dir);
    const name = `pinfold-linux-${process.arch}-gnu`;
    fs.renameSync(`${from}/native`, `${dir}/node_modules/${name}`);
    fs.writeFileSync(`${dir}/node_modules/${name}/package.json`, JSON.stringify({ name }));
    const manifest = { ...require("../package.json"), optionalDependencies: { [name]: "*" } };
    fs.writeFileSync(`${from}/package.json`, JSON.stringify(manifest));
    await host(async ({ run }) => run("true", { check: true }), { from }).output();
  });

  test("runs commands as the user that it has become", { skip: process.getuid() !== 0 || !isNode }, async () => {
    const dir = fs.mkdtempSync("/tmp/pinfold-user-");
    try {
      fs.chmodSync(dir, 0o755);
      const from = install(dir, []);
      for (const name of ["pinfold", "libpinfold.so", "pinfold.node"]) {
        fs.copyFileSync(`${__dirname}/../../../build/${name}`, `${from}/native/${name}`);
      }
      await host(
        async ({ Runner }, assert) => {
          const runner = new Runner({ env: { A: "default" } });
          const job = await runner.start(["sleep", "40"]);
          process.removeAllListeners("exit");
          process.setuid(65534);
          assert.equal((await runner.run("id -u; echo $A")).stdout, "65534\ndefault\n");
          assert.equal(runner.runSync("id -u").stdout, "65534\n");
          await runner.close();
          assert.equal((await job.wait()).cleanup, "verified");
        },
        { from, cwd: "/", env: { TMPDIR: dir } },
      ).output();
    } finally {
      fs.rmSync(dir, { recursive: true });
    }
  });
});

describe("a worker", { concurrency: 4 }, () => {
  for (const ending of ["idle", "terminate", "terminate in runSync", "exit"]) {
    // Deno lets a terminated worker's JavaScript run on, and leaves its pipes to a server open.
    const overStdio = process.env.PINFOLD_TRANSPORT === "stdio";
    const skip =
      Boolean(process.versions.deno) && (ending.endsWith("runSync") || (overStdio && ending === "terminate"));
    test(`has its own env and jobs, which end by ${ending}`, { skip }, () =>
      host(
        async ({ run, start }, assert, { PACKAGE, alive, dies, eventually, tempDir }) => {
          const { Worker } = require("node:worker_threads");
          const fs = require("node:fs");
          const [dir, ending] = [tempDir(), process.env.ENDING];
          async function inWorker({ run, runSync }, cwd, ending) {
            process.env.WHO = "worker";
            const daemon = "setsid sleep 40 & echo $WHO $! >tmp; mv tmp up";
            if (ending === "terminate in runSync") runSync(`${daemon}; wait`, { cwd });
            if (ending === "terminate") await run(`${daemon}; wait`, { cwd, onStdout() {} });
            await run(daemon, { cwd, onLeftovers: "keep" });
            if (ending === "exit") process.exit();
          }
          const [from, ...given] = [PACKAGE, dir, ending].map((text) => JSON.stringify(text));
          fs.writeFileSync(`${dir}/worker.cjs`, `(${inWorker})(require(${from}), ${given})`);
          const bystander = await start(["sleep", "40"]);
          const worker = new Worker(`${dir}/worker.cjs`, { env: { ...process.env } });
          const exited = new Promise((resolve) => worker.on("exit", resolve));
          await eventually(() => fs.existsSync(`${dir}/up`));
          const [who, pid] = fs.readFileSync(`${dir}/up`, "utf8").split(" ");
          const began = Date.now();
          if (ending.startsWith("terminate")) worker.terminate();
          await exited;
          await dies(pid);
          assert.ok(Date.now() - began < 4000);
          assert.deepEqual([who, (await run("echo $WHO")).stdout, alive(bystander.pid)], ["worker", "\n", true]);
          await bystander.stop();
          if (process.env.PINFOLD_TRANSPORT !== "stdio") return;
          const children = () =>
            fs.readdirSync("/proc/self/task").flatMap((thread) => {
              const list = `/proc/self/task/${thread}/children`;
              return fs.existsSync(list) ? (fs.readFileSync(list, "latin1").match(/\d+/g) ?? []) : [];
            });
          await eventually(() => children().length === 1, "no child but this thread's own server");
        },
        { env: { ENDING: ending } },
      ).output(),
    );
  }
});
