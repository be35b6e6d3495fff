"use strict";

// Terminals, progress, the Shell, the sandbox and limits. Go's tests have their rules, and these their names and values.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { describe, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { Runner, Shell, capabilities, run, start } = require("../index.js");
const { alive, eventually, tempDir } = require("./harness.js");

describe("a terminal", { concurrency: true }, () => {
  test("is typed on, resized and seen", async () => {
    const command = "stty size; printf 'name? '; read name; stty size; echo hi $name; read rest";
    const job = await start(command, { pty: { cols: 50, rows: 9 } });
    await job.waitFor("name? ");
    assert.deepEqual((await job.screen()).cursor, { row: 1, col: 6 });
    await Promise.all([job.resize(60, 10), job.write("Adx"), job.press("backspace", "a", "enter")]);
    await job.waitFor("hi Ada");
    await job.press("ctrl+c");
    assert.equal((await job.wait()).signal, "SIGINT");
    const { text, alternate } = await job.screen();
    assert.match(text, /^9 50\nname\? Ada\n10 60\nhi Ada/);
    assert.equal(alternate, false);
    await job.resize(5, 5);
  });

  test("refuses a bad size or key by name", async () => {
    await assert.rejects(run("true", { pty: { columns: 3 } }), { name: "TypeError", option: "pty.columns" });
    await assert.rejects(run("true", { pty: { cols: -1 } }), /^\w+Error: pty.*cols/);
    const [job, plain] = await Promise.all([start(["cat"], { pty: true }), start("true")]);
    await assert.rejects(job.press("any"), /any/);
    await assert.rejects(job.resize(0, 1), /cols/);
    await assert.rejects(plain.screen(), /pty|terminal/);
    await job.stop();
  });
});

describe("progress", { concurrency: true }, () => {
  test("follows a job from its prompt to its end", async () => {
    const job = await start("printf 'go? '; read x; seq 9000; exit 3", { stdin: "pipe" });
    const asked = await job.progress();
    assert.deepEqual(asked, { text: "go? ", state: "waiting_for_input", ports: [], result: null });
    assert.match(asked.render(), /^go\? /);
    await job.write("y\n");
    const ended = await job.progress({ maxBytes: 400 });
    assert.deepEqual([ended.state, ended.result.exitCode, job.result.exitCode], ["ended", 3, 3]);
    assert.ok(ended.text.length <= 400 && /^1\n.*9000\n$/s.test(ended.text));
    assert.match(ended.render(), /code 3/);
  });

  test("runs out, or is aborted, and loses nothing", async () => {
    const job = await start("echo one; exec sleep 30");
    await job.waitFor("one\n");
    await assert.rejects(job.progress({ signal: AbortSignal.abort("why") }), (reason) => reason === "why");
    await assert.rejects(job.progress({ wait: 1 }), /use waitMs/);
    await assert.rejects(job.progress(-1), { name: "RangeError", option: "waitMs" });
    assert.deepEqual(await job.progress(1), { text: "one\n", state: "running", ports: [], result: null });
    await job.stop();
  });

  test("has processes beside it", async () => {
    const job = await start(["sleep", "30"]);
    const [{ pid, command, cpuMs, memoryBytes, ...others }] = await job.processes();
    assert.deepEqual([pid, command, cpuMs >= 0, memoryBytes > 0, others], [job.pid, "sleep 30", true, true, {}]);
    await job.stop();
    assert.deepEqual(await job.processes(), []);
  });
});

describe("jobs", () => {
  test("lists what runs or keeps processes, each as one Job", async () => {
    const runner = new Runner({ onLeftovers: "keep" });
    const argv = ["sh", "-c", "sleep 30", Buffer.from([0xe9])];
    await runner.run("true");
    const kept = await runner.run("(sleep .1; echo later; exec sleep 30) &");
    const started = await runner.start(["sleep", "30"]);
    const running = runner.run(argv);
    await eventually(() => runner.jobs().length === 3);
    const jobs = runner.jobs();
    assert.deepEqual(
      jobs.map((job) => job.command),
      ["(sleep .1; echo later; exec sleep 30) &", ["sleep", "30"], argv],
    );
    assert.ok(jobs[1] === started && runner.jobs().every((job, index) => job === jobs[index]));
    assert.ok(jobs[0].id < jobs[1].id && jobs[0].pid === kept.pid);
    await jobs[0].waitFor("later");
    await Promise.all(jobs.map((job) => job.stop()));
    assert.deepEqual([(await running).outcome, alive(kept.leftovers[0].pid), runner.jobs()], ["canceled", false, []]);
    await runner.close();
  });
});

describe("Shell", { concurrency: true }, () => {
  test("carries its state through every kind of call, and ends what it kept", async () => {
    const dir = tempDir();
    const shell = new Shell({ cwd: dir });
    assert.deepEqual([shell instanceof Runner, shell.cwd], [true, dir]);
    await shell.run("mkdir é; cd é; a=1");
    shell.runSync("f() { echo $a $b; }");
    await (await shell.start("b=2")).wait();
    const daemon = (await shell.run("sleep 30 & echo $!", { onStdout() {} })).stdout;
    assert.deepEqual([(await shell.run("f >&2")).stdout, shell.cwd, alive(daemon)], ["1 2\n", `${dir}/é`, true]);
    await shell.close();
    assert.equal(alive(daemon), false);
    await assert.rejects(shell.run("true"), { kind: "closed", message: /Shell/ });
  });

  test("has tools, whose answers are text", async () => {
    const shell = new Shell({ cwd: tempDir() });
    const names = shell.tools.map(({ name, inputSchema }) => `${name} ${inputSchema.type}`);
    assert.deepEqual(names, ["shell object", "shell_send object", "shell_stop object", "shell_jobs object"]);
    assert.match(await shell.call("shell", '{"command": "x=7; echo hi"}'), /^hi\n/);
    assert.match(await shell.call("shell", { comand: "ls" }), /comand|command/);
    await assert.rejects(shell.call("nope"), TypeError);
    const [, job] = /job (\d+)/.exec(await shell.call("shell", { command: "read y; echo $((x * y))", pty: true }));
    assert.equal(shell.jobs()[0].id, Number(job));
    assert.match(await shell.call("shell_send", { job: Number(job), text: "6", keys: ["enter"] }), /42/);
    await shell.close();
  });

  test("stops the command of a call that is aborted", async () => {
    const [cwd, abort] = [tempDir(), new AbortController()];
    const shell = new Shell({ cwd });
    const command = "setsid sleep 30 & echo $! >tmp; mv tmp pid; wait";
    const call = shell.call("shell", { command }, { signal: abort.signal });
    await eventually(() => fs.existsSync(`${cwd}/pid`));
    abort.abort("why");
    await assert.rejects(call, (reason) => reason === "why");
    assert.equal(alive(fs.readFileSync(`${cwd}/pid`, "utf8")), false);
    await shell.close();
  });
});

describe("confinement", { concurrency: true }, () => {
  const { sandbox: mechanism, ...found } = capabilities();

  test("a sandbox takes paths in each form", { skip: mechanism === "none" && !process.env.CI }, async () => {
    const [cwd, open, shut] = [tempDir(), tempDir(), tempDir()];
    const sandbox = { write: [Buffer.from("."), pathToFileURL(open)], network: false, unixSockets: undefined };
    const result = await run(["touch", "a", `${open}/a`, `${shut}/a`], { cwd, sandbox });
    assert.deepEqual([result.sandbox, (await run("true")).sandbox], [mechanism, null]);
    assert.deepEqual(
      [cwd, open, shut].map((dir) => fs.readdirSync(dir)),
      [["a"], ["a"], []],
    );
    assert.doesNotMatch(Object.keys(found).join(), /_/);
  });

  test("a bad sandbox is named as the caller spells it", async () => {
    await assert.rejects(run("true", { sandbox: { unix_sockets: true } }), /use unixSockets/);
    await assert.rejects(run("true", { sandbox: { unixSockets: 1 } }), /^TypeError: sandbox.*unixSockets/);
    await assert.rejects(run("true", { sandbox: { write: "." } }), /^TypeError: sandbox/);
    await assert.rejects(run("true", { sandbox: ["."] }), /^TypeError: sandbox/);
  });

  for (const [outcome, options, command] of [
    ["memory_limit", { maxMemoryBytes: 30e6 }, "head -c 300000000 /dev/zero | tail | sleep 20"],
    ["cpu_limit", { maxCpuTimeMs: 50 }, "timeout 20 yes >/dev/null"],
    ["process_limit", { maxProcesses: 2 }, "sleep 20 & sleep 20 & sleep 20; wait"],
    ["file_limit", { maxFileBytes: 100 }, "exec head -c 5000 /dev/zero >file"],
  ]) {
    test(outcome, async () => assert.equal((await run(command, { cwd: tempDir(), ...options })).outcome, outcome));
  }
});
