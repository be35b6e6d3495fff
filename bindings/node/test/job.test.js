"use strict";

const assert = require("node:assert/strict");
const { describe, test } = require("node:test");
const { Runner, run, start } = require("../index.js");
const { alive, host, sleep } = require("./harness.js");

async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

const zeros = (size) => `head -c ${size} /dev/zero`;
const numbers = (count) => Array.from({ length: count }, (_, index) => `${index + 1}\n`).join("");
const sizeOf = (pieces) => pieces.reduce((sum, piece) => sum + piece.length, 0);

describe("Job", { concurrency: true }, () => {
  test("writes keep their order, and read follows a cursor", async () => {
    const job = await start("cat; cat <&3", { stdin: "pipe", extraPipes: { 3: "input" } });
    await Promise.all([job.write("a"), job.write(Buffer.from("b\n"))]);
    const { cursor } = await job.waitFor("b\n");
    assert.deepEqual(await job.read(), { text: "ab\n", cursor, gap: 0, done: false });
    await Promise.all([job.write("c", 3), job.closeStdin(3), job.closeStdin()]);
    assert.equal(await job.wait(), job.result);
    assert.deepEqual(await job.read(cursor), { text: "c", cursor: cursor + 1, gap: 0, done: true });
    await assert.rejects(job.write("late"), { kind: "closed" });
  });

  test("a wait that runs out or is aborted leaves the job running", async () => {
    const job = await start(["sleep", "30"]);
    await assert.rejects(job.wait(10), { name: "TimeoutError", code: "ETIMEDOUT" });
    await assert.rejects(job.waitFor("never", { timeoutMs: 10 }), { name: "TimeoutError" });
    await assert.rejects(job.wait({ signal: AbortSignal.abort("why") }), (reason) => reason === "why");
    await assert.rejects(job.wait({ timeout: 1 }), /timeout is an unknown option: use timeoutMs/);
    await assert.rejects(job.stop({ graceMs: -1 }), { name: "RangeError", option: "graceMs" });
    assert.deepEqual([alive(job.pid), job.result], [true, undefined]);
    await job.setTimeout(1);
    assert.equal((await job.wait()).outcome, "timed_out");
    await assert.rejects(job.waitFor("never"), { kind: "ended" });
  });

  test("waitFor takes JavaScript's patterns", async () => {
    const job = await start(["printf", "%s\\n", "Up at http://h:80/ é😀", "\\u0041"]);
    assert.deepEqual((await job.waitFor(/up at http:\/\/(?<host>\w+):(\d+)(x)?/gi)).groups, ["h", "80", null]);
    // biome-ignore lint/correctness/noEmptyCharacterClassInRegex: RE2 lacks this form
    assert.equal((await job.waitFor(/\u00e9\ud83d\ude00[^]\\u0041/)).match, "é😀\n\\u0041");
    assert.equal((await job.waitFor(/\u{1f600}.\\/su)).match, "😀\n\\");
    await assert.rejects(job.waitFor(/a(?=t)/), TypeError);
  });

  test("no call waits for another's search", async () => {
    const job = await start("yes 'a line of a flood'");
    const abort = new AbortController();
    const search = job.waitFor(/[\s\S]{0,1000}ERROR!/, { signal: abort.signal }).catch(() => {});
    let longest = 0;
    for (let polls = 0, cursor = 0; polls < 30; polls++) {
      const began = performance.now();
      ({ cursor } = await job.read(cursor));
      longest = Math.max(longest, performance.now() - began);
      await sleep(10);
    }
    abort.abort();
    await Promise.all([search, job.stop()]);
    assert.ok(longest < 2000, `a read took ${longest} ms`);
  });

  test("text that is written takes the job's encoding", async () => {
    const job = await start(["od", "-An", "-tx1"], { input: "é", stdin: "pipe", encoding: "latin1" });
    await Promise.all([job.write("ü"), job.write(Buffer.from("é")), job.closeStdin()]);
    assert.equal((await job.wait()).stdout, " e9 fc c3 a9\n");
  });

  test("signal, stop and dispose reach the tree", async () => {
    const job = await start("trap '' USR1 TERM; sleep 30 & trap 'echo got' USR1; echo up; wait; wait");
    await job.waitFor("up");
    await job.signal("SIGUSR1");
    await job.waitFor("got");
    assert.equal((await job.stop({ graceMs: 0 })).signal, "SIGKILL");
    const other = await start(["sleep", "30"]);
    await other[Symbol.asyncDispose ?? Symbol.for("Symbol.asyncDispose")]();
    assert.equal(alive(other.pid), false);
  });

  test("the start's signal stops the job, and check is for wait alone", async () => {
    const abort = new AbortController();
    const job = await start(["sleep", "30"], { signal: abort.signal, check: true });
    abort.abort();
    await assert.rejects(job.wait(), (error) => error.result.outcome === "canceled");
    assert.equal((await job.stop()).outcome, "canceled");
  });
});

describe("live output", { concurrency: true }, () => {
  test("slow callbacks get everything, one call at a time, before run settles", async () => {
    let [size, busy, errors] = [0, false, ""];
    const result = await run(`${zeros(3_000_000)}; echo e >&2`, {
      liveFormat: "bytes",
      maxOutputBytes: 0,
      async onStdout(data) {
        assert.ok(!busy && Buffer.isBuffer(data));
        busy = true;
        await sleep(2);
        [size, busy] = [size + data.length, false];
      },
      onStderr: (data) => (errors += data),
    });
    assert.deepEqual([size, errors, result.ok], [3_000_000, "e\n", true]);
  });

  test("a callback that throws stops the job", async () => {
    const thrown = new Error("mine");
    let pid;
    const onStdout = async (line) => {
      pid = line;
      throw thrown;
    };
    await assert.rejects(run("echo $$; exec yes", { liveFormat: "lines", onStdout }), (error) => error === thrown);
    assert.equal(alive(pid), false);
  });

  test("a callback may await the job's stop", async () => {
    const job = await start("echo up; sleep 30", {
      onStdout: async () => (await Promise.resolve().then(() => job)).stop(),
    });
    assert.equal((await job.wait()).outcome, "canceled");
  });

  test("a wait keeps its timeout and signal while a callback runs", async () => {
    let goOn;
    const held = new Promise((resolve) => {
      goOn = resolve;
    });
    const job = await start("echo", { onStdout: () => held });
    await assert.rejects(job.waitFor("never"), { kind: "ended" });
    await assert.rejects(job.wait(10), { name: "TimeoutError" });
    const abort = new AbortController();
    setTimeout(() => abort.abort("why"), 20);
    await assert.rejects(job.wait({ signal: abort.signal }), (reason) => reason === "why");
    goOn();
    assert.equal((await job.wait(Infinity)).ok, true);
  });

  test("a job that prints as it shuts down can be stopped by its own reader", async () => {
    const command = `trap '${zeros(5e6)}; exit 7' TERM; echo; for i in $(seq 600); do sleep .05; done`;
    const job = await start(command, { live: ["stdout"], graceMs: 20_000 });
    let size = 0;
    for await (const piece of job.stdout) {
      if (size === 0) assert.equal((await job.stop()).exitCode, 7);
      size += piece.length;
    }
    assert.equal(size, 5e6 + 1);
  });

  test("a start that crosses its Runner's close gives a job or is refused, and never pid 0", async () => {
    const runner = new Runner();
    const starts = Promise.allSettled(Array.from({ length: 50 }, () => runner.start(["sleep", "30"])));
    await runner.close();
    for (const { value: job, reason } of await starts) {
      if (job) assert.ok(job.pid !== 0 && (await job.wait()).outcome === "canceled");
      else assert.equal(reason.kind, "closed");
    }
  });

  test("a callback for a stream that is no pipe is never called", async () => {
    let text = "";
    await run("echo a; echo b >&2", { merge: true, onStdout: (data) => (text += data), onStderr: assert.fail });
    assert.equal(text, "a\nb\n");
  });

  test("a job iterates over all its streams", async () => {
    const job = await start("echo 1; echo 2 >&2; echo 3 >&3", { live: true, extraPipes: { 3: "output" } });
    const pieces = (await collect(job)).sort((a, b) => a.data - b.data);
    assert.deepEqual(pieces, [
      { stream: "stdout", data: "1\n" },
      { stream: "stderr", data: "2\n" },
      { stream: 3, data: "3\n" },
    ]);
  });

  test("lines come one by one, without their endings", async () => {
    const job = await start("printf 'a\\r\\n\\nb'; sleep .05; printf 'c\\nd'", { live: true, liveFormat: "lines" });
    assert.deepEqual(await collect(job.stdout), ["a", "", "bc", "d"]);
  });

  test("calls of next that overlap keep their order", async () => {
    const job = await start("seq 3", { live: true, liveFormat: "lines" });
    const lines = job.stdout[Symbol.asyncIterator]();
    const steps = await Promise.all([1, 2, 3, 4].map(() => lines.next()));
    assert.deepEqual(
      steps.map((step) => step.value),
      ["1", "2", "3", undefined],
    );
  });

  test("a stream has one reader, and must be live", async () => {
    const job = await start("sleep 30", { live: ["stdout"] });
    const first = job.stdout[Symbol.asyncIterator]();
    const waiting = first.next();
    await assert.rejects(collect(job.stdout), /already has a reader/);
    await assert.rejects(collect(job.stderr), /did not include stderr/);
    await first.return();
    assert.equal((await waiting).done, true);
    await job.stop();
    await assert.rejects(collect(await start("true")), /live must be given/);
  });

  test("leaving a loop lets the job run on", async () => {
    const job = await start(zeros(50_000_000), { live: true });
    for await (const _ of job) break;
    assert.equal((await job.wait()).stdoutBytes, 50_000_000);
  });

  test("waiting first loses nothing", async () => {
    const job = await start(`seq 600000; echo ready >&2`, { live: true });
    await job.waitFor("ready");
    await job.wait();
    assert.ok((await collect(job.stdout)).join("") === numbers(600_000));
    assert.deepEqual(await collect(job.stderr), ["ready\n"]);
  });

  test("a reader that takes over from a wait keeps the host alive", async () => {
    const output = await host(async ({ start }) => {
      const job = await start("echo up; sleep .3; echo late", { live: true });
      await job.unref().waitFor("up");
      for await (const text of job.stdout) process.stdout.write(text);
    }).output();
    assert.equal(output, "up\nlate");
  });

  test("a reader that joins a wait loses nothing", async () => {
    const job = await start("seq 900000", { live: true });
    const waiting = job.wait();
    await job.waitFor(/^\d{6}$/);
    assert.ok((await collect(job.stdout)).join("") === numbers(900_000));
    await waiting;
  });

  test("one stream can be read while the other floods", async () => {
    const job = await start(`${zeros(4_000_000)} >&2; echo out`, { live: true });
    assert.deepEqual(await collect(job.stdout), ["out\n"]);
    assert.equal(sizeOf(await collect(job.stderr)), 4_000_000);
  });

  test("a wait outlasts any amount of unread output, and a late reader is told", async () => {
    const job = await start(`${zeros(80_000_000)}; echo e >&2`, { live: true, liveFormat: "bytes" });
    assert.ok((await job.wait()).ok);
    await assert.rejects(collect(job.stdout), { kind: "overflow" });
    assert.equal(sizeOf(await collect(job.stderr)), 2);
  });

  test("a reader that waits inside its loop gets every byte", async () => {
    const job = await start(`${zeros(5_000_000)}; echo ready`, { live: true });
    let size = 0;
    for await (const piece of job.stdout) {
      if (size === 0) await job.waitFor("ready", 20_000);
      await job.wait(0).catch(() => {});
      size += piece.length;
    }
    assert.equal(size, 5_000_006);
  });

  test("24 MiB can be written before any is read", async () => {
    const options = { stdin: "pipe", live: true, liveFormat: "bytes", timeoutMs: 20_000 };
    const job = await start(`cat; ${zeros(12_000_000)}`, options);
    await job.write(Buffer.alloc(24 * 2 ** 20));
    await job.closeStdin();
    await job.wait();
    assert.equal(sizeOf(await collect(job.stdout)), 24 * 2 ** 20 + 12_000_000);
  });

  test("a write discards nothing, however late the reader", async () => {
    const job = await start(["cat"], { stdin: "pipe", live: true, liveFormat: "bytes" });
    const written = job.write(Buffer.alloc(40_000_000)).then(() => job.closeStdin());
    await sleep(300);
    assert.equal(sizeOf(await collect(job.stdout)), 40_000_000);
    await written;
  });

  test("with no wait, the job waits for its reader", async () => {
    const job = await start(zeros(40_000_000), { live: true, liveFormat: "bytes" });
    await sleep(300);
    assert.ok(alive(job.pid));
    assert.equal(sizeOf(await collect(job.stdout)), 40_000_000);
  });
});
