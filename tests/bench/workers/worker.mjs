// Answers the benchmark's requests, one JSON line each, in Node or Bun.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createWriteStream } from "node:fs";
import { createRequire } from "node:module";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { stripVTControlCharacters } from "node:util";
import { execa } from "execa";
import treeKill from "tree-kill";
import { ours, peers } from "./agent.mjs";

const { Bun } = globalThis;
const pinfold = createRequire(import.meta.url)("../../../bindings/node");

const optionsOf = (work) => ({
  input: work.input,
  env: work.env,
  encoding: work.encoding,
  clean: work.clean,
  maxOutputBytes: work.whole ? null : undefined,
});
const launch = ({ argv, env }, options) =>
  spawn(argv[0], argv.slice(1), { env: env && { ...process.env, ...env }, ...options });
const noStdin = { stdio: ["ignore", "pipe", "pipe"] };
const withinTimeout = (work) => ({ timeout: work.timeout_ms });

async function countOf(iterable, size) {
  let count = 0;
  for await (const item of iterable) count += size(item);
  return count;
}

async function countBytes(child) {
  let count = 0;
  child.stdout.on("data", (chunk) => {
    count += chunk.length;
  });
  await once(child, "close");
  return count;
}

async function live(work, liveFormat, size) {
  const job = await pinfold.start(work.argv, { live: ["stdout"], liveFormat });
  const count = await countOf(job.stdout, size);
  await job.wait();
  return count;
}

async function talk(turns, say, lines) {
  const answers = lines[Symbol.asyncIterator]();
  let count = 0;
  for (let turn = 0; turn < turns; turn++) {
    say("hello\n");
    count += (await answers.next()).value.length;
  }
  return count;
}

// Each contender has a function for each kind of work. It returns how much it read, and may restart the clock.
const contenders = {
  ...peers,
  pinfold: {
    ...ours,
    capture: async (work) => (await pinfold.run(work.argv, optionsOf(work))).stdout.length,
    flood: async (work) => (await pinfold.run(work.argv)).stdoutBytes,
    spill: async (work) => (await pinfold.run(work.argv, { spill: work.file })).spill.bytes,
    stream: (work) => live(work, "bytes", (chunk) => chunk.length),
    lines: (work) => live(work, "lines", () => 1),
    async talk(work) {
      const job = await pinfold.start(work.argv, { stdin: "pipe", live: ["stdout"], liveFormat: "lines" });
      const count = await talk(work.turns, (line) => job.write(line), job.stdout);
      await Promise.all([job.closeStdin(), job.wait()]);
      return count;
    },
    timeout: (work) => pinfold.run(work.argv, { timeoutMs: work.timeout_ms }).then(() => 1),
    async stop(work, restartClock) {
      const job = await pinfold.start(work.argv);
      await job.waitFor("ready");
      restartClock();
      return (await job.stop()).cleanup === "verified" ? 1 : 0;
    },
  },
  runSync: { capture: (work) => pinfold.runSync(work.argv).stdout.length },
  spawnSync: { capture: ({ argv }) => spawnSync(argv[0], argv.slice(1), { encoding: "utf8" }).stdout.length },
  child_process: {
    async capture(work) {
      const child = launch(work, work.input ? {} : noStdin);
      const chunks = [];
      child.stdin?.end(work.input);
      child.stdout.on("data", (chunk) => chunks.push(chunk));
      child.stderr.resume();
      await once(child, "close");
      const bytes = Buffer.concat(chunks);
      const text = work.encoding ? new TextDecoder(work.encoding).decode(bytes) : bytes.toString();
      return (work.clean ? stripVTControlCharacters(text).replace(/^.*\r(?!\n)/gm, "") : text).length;
    },
    flood: (work) => countBytes(launch(work, noStdin)),
    stream: (work) => countBytes(launch(work, noStdin)),
    async spill(work) {
      const child = launch(work, noStdin);
      const [count] = await Promise.all([countBytes(child), pipeline(child.stdout, createWriteStream(work.file))]);
      return count;
    },
    lines: (work) => countOf(createInterface({ input: launch(work, noStdin).stdout }), () => 1),
    async talk(work) {
      const child = launch(work);
      const count = await talk(work.turns, (line) => child.stdin.write(line), createInterface({ input: child.stdout }));
      child.stdin.end();
      await once(child, "close");
      return count;
    },
    timeout: (work) => once(launch(work, withinTimeout(work)), "close").then(() => 1),
  },
  execa: {
    capture: async ({ argv }) =>
      (await execa(argv[0], argv.slice(1), { killDescendants: true, stripFinalNewline: false })).stdout.length,
    timeout: (work) =>
      execa(work.argv[0], work.argv.slice(1), { killDescendants: true, reject: false, ...withinTimeout(work) }).then(
        () => 1,
      ),
  },
  "tree-kill": {
    async timeout(work) {
      const child = launch(work);
      const timer = setTimeout(() => treeKill(child.pid), work.timeout_ms);
      await once(child, "close");
      clearTimeout(timer);
      return 1;
    },
    async stop(work, restartClock) {
      const child = launch(work);
      await once(child.stdout, "data");
      restartClock();
      treeKill(child.pid);
      await once(child, "close");
      return 1;
    },
  },
  "Bun.spawn": {
    async capture({ argv }) {
      const child = Bun.spawn(argv, { stderr: "pipe" });
      const [text] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
      return text.length;
    },
    timeout: (work) => Bun.spawn(work.argv, withinTimeout(work)).exited.then(() => 1),
  },
};

const ballast = [];

async function answer({ contender, runs, work }) {
  if (work.ballast_mib && ballast.length === 0) ballast.push(Buffer.alloc(work.ballast_mib << 20, 1));
  const prepared = {
    ...work,
    input: work.input_size && Buffer.alloc(work.input_size, "x"),
  };
  const act = contenders[contender][work.kind];
  const delay = work.watch_loop && monitorEventLoopDelay({ resolution: 1 });
  const reply = { ms: [] };
  delay?.enable();
  for (let run = 0; run < runs; run++) {
    let start = performance.now();
    const restartClock = () => {
      start = performance.now();
    };
    const counts = await Promise.all(Array.from({ length: work.callers ?? 1 }, () => act(prepared, restartClock)));
    reply.ms.push(performance.now() - start);
    reply.count = counts.reduce((sum, count) => sum + count);
  }
  if (delay) reply.loop_delay_ms = delay.percentile(99) / 1e6;
  delay?.disable();
  return reply;
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await answer(JSON.parse(line))));
}
