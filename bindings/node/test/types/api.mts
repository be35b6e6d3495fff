// Checked by tsc and never run: right calls compile, and wrong ones don't.
import type { ChildProcess as NodeChild } from "node:child_process";
import { createWriteStream } from "node:fs";
import { open } from "node:fs/promises";
import { connect } from "node:net";
import { createBashTool } from "@earendil-works/pi-coding-agent";
import { Effect } from "effect";
import { ChildProcess } from "effect/process";
import pinfold, {
  CommandError,
  capabilities,
  type Job,
  loadPlugin,
  type PinfoldError,
  type Result,
  Runner,
  run,
  runSync,
  Shell,
  type StartOptions,
  start,
} from "pinfold";
import { spawn } from "pinfold/child_process";
import { layer } from "pinfold/effect";
import { createBashOperations } from "pinfold/pi";

(await run("ls", { timeoutMs: null, env: { A: undefined } })).stdout satisfies string;
(await pinfold.run(["ls", Buffer.from("x")], { encoding: "bytes" })).stdout satisfies Buffer;
runSync(["ls"] as const, { encoding: "gbk", env: process.env }) satisfies Result;
await run("ls", { liveFormat: "bytes", onStdout: (data) => data satisfies Buffer });
await run("ls", { onStderr: async (data) => data satisfies string });
capabilities().transport satisfies "library" | "stdio";

await using runner = new Runner({ encoding: "bytes" });
runner.runSync("ls").stdout satisfies Buffer;
runner.runSync("ls", { encoding: "utf-8" }).stdout satisfies string;

await using job: Job = await start("ls", { live: true, liveFormat: "lines" });
for await (const { data } of job) data satisfies string;
for await (const data of (await runner.start("ls", { live: ["stdout", 3] })).stdout) data satisfies Buffer;
(await job.waitFor(/x/, { timeoutMs: 1, cursor: 0 })).cursor satisfies number;

const plain: StartOptions = { stdin: "pipe", onStdout: (data) => data.trim() };
(await start("ls", plain)) satisfies Job;
(await run("ls", plain)) satisfies Result;
new Runner(plain).jobs() satisfies Job[];
await run("ls", { check: true }).catch((error: unknown) => {
  if (error instanceof CommandError) (error satisfies PinfoldError).result.exitCode satisfies number | null;
});

await using shell: Shell = new Shell({ sandbox: { write: ["."], unixSockets: true }, maxCpuTimeMs: 5 });
const repl = await shell.start("python3", { pty: { cols: 80 } });
await repl.press("ctrl+c", "enter");
(await repl.progress({ waitMs: 1, maxBytes: null })).result?.render({ maxBytes: 9 }) satisfies string | undefined;
(await repl.screen()).cursor.row satisfies number;
(await repl.processes())[0].memoryBytes satisfies number;
(await shell.call(shell.tools[0].name, { command: shell.cwd })) satisfies string;
await run("ls", { stdin: await open("a"), stdout: createWriteStream("b"), stderr: connect(1), extraPipes: { 3: 4 } });
await run("ls", { stdin: process.stdin, stdout: process.stderr });

spawn satisfies typeof import("node:child_process").spawn;
spawn("ls", ["-l"], { sandbox: true }).stdout.setEncoding("utf8");
spawn("ls", { stdio: "inherit" }) satisfies NodeChild;
spawn("ls", [], { stdio: ["ignore", "pipe", process.stderr] }).stdout.resume();
// @ts-expect-error What is ignored has no stream.
spawn("ls", [], { stdio: ["ignore", "pipe", "pipe"] }).stdin.end();

await using plugin = await loadPlugin("bash.wasm", { policy: { exec: { shell: true } } });
(await plugin.call<{ stdout: string }>(plugin.tools[0].name, { command: "ls" })).stdout satisfies string;

createBashTool(".", { operations: createBashOperations({ runner: new Runner() }) });
await Effect.runPromise(ChildProcess.make("ls").pipe(Effect.scoped, Effect.provide(layer)));
// @ts-expect-error The layer gives the spawner, and no scope.
await Effect.runPromise(ChildProcess.make("ls").pipe(Effect.provide(layer)));

// @ts-expect-error Durations end in Ms.
await run("ls", { timeout: 5 });
// @ts-expect-error Arguments belong in the array.
await run("ls", ["-l"]);
// @ts-expect-error Only start has an iterator to give.
await run("ls", { live: true });
// @ts-expect-error No callback can run while the thread is blocked.
runSync("ls", { onStdout: () => {} });
// @ts-expect-error Not a policy for leftovers.
await run("ls", { onLeftovers: "ignore" });
// @ts-expect-error The names in a sandbox are camelCase too.
await run("ls", { sandbox: { unix_sockets: true } });
// @ts-expect-error Bytes are no string.
runSync("ls", { encoding: "bytes" }).stdout satisfies string;
// @ts-expect-error A signal leaves no exit code.
runSync("ls").exitCode satisfies number;
