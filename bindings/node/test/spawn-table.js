"use strict";

// What a caller can see of `spawn`. Each row is run with Node's own and with pinfold's, and must give the same.
// As a script, it prints Node's answers.

const theirs = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const { pathToFileURL } = require("node:url");
const { tempDir } = require("./harness.js");

const sh = (spawn, script, options) => spawn("sh", ["-c", script], options);
const closed = (child) => new Promise((resolve) => child.on("close", resolve));
const firstLine = async (child) => String((await once(child.stdout, "data"))[0]).trim();

/** All that can be seen of a child from its start to its close. */
async function watch(child, act) {
  const seen = { events: [], stdout: "", stderr: "", pid: typeof child.pid, streams: child.stdio.map(Boolean) };
  for (const name of ["stdout", "stderr"]) child[name]?.on("data", (data) => (seen[name] += data));
  for (const event of ["spawn", "exit", "close"]) child.on(event, (...args) => seen.events.push([event, ...args]));
  child.on("error", ({ name, message, code, errno, syscall, path, spawnargs, cause }) => {
    seen.events.push([name, message, code, errno, syscall, path, spawnargs, name === "AbortError" && String(cause)]);
  });
  const [acted] = await Promise.all([act?.(child), closed(child)]);
  const { exitCode, signalCode, killed, connected, spawnfile, spawnargs } = child;
  return { ...seen, acted, exitCode, signalCode, killed, connected, spawnfile, spawnargs, again: child.kill() };
}

const dir = tempDir();
fs.writeFileSync(`${dir}/bare`, 'echo "no #! line: $1"', { mode: 0o755 });
fs.writeFileSync(`${dir}/data`, "from a file");

const EVERYWHERE = {
  "output and a code": (spawn) => watch(sh(spawn, "echo out; echo err >&2; exit 3")),
  "arguments stay as they are": (spawn) => watch(spawn("printf", ["[%s]", "a b", "", "$X", 7, "é"])),
  "options in place of arguments": (spawn) => watch(spawn("pwd", { cwd: pathToFileURL(dir) })),
  "an empty cwd": (spawn) => watch(spawn("pwd", undefined, { cwd: "" })),
  "env replaces": (spawn) => {
    const env = Object.assign(Object.create({ UP: "inherited" }), { N: 1, NONE: undefined, NULL: null, B: true });
    return watch(spawn("/usr/bin/env", { env })).then((seen) => ({ ...seen, stdout: seen.stdout.split("\n").sort() }));
  },
  "the environment isn't corrected": (spawn) => watch(sh(spawn, "env | grep -E 'EDITOR|PAGER|^GIT_|^PYTHON' | sort")),
  "env's PATH finds the program": (spawn) => watch(spawn("bare", ["a b"], { env: { PATH: dir } })),
  "shell: true": (spawn) => watch(spawn("echo $0", ["&&", "echo b"], { shell: true })),
  "a named shell": (spawn) => watch(spawn("echo {1..3}", { shell: "bash" })),
  "a missing program": (spawn) => watch(spawn("no-such-program", ["a"])),
  "a missing directory": (spawn) => watch(spawn("true", [], { cwd: "/no/such" })),
  "a file that can't be run": (spawn) => watch(spawn(`${dir}/data`)),
  "megabytes both ways": async (spawn) => {
    const child = spawn("cat");
    const input = Buffer.alloc(5_000_000, "0123456789a");
    const accepted = child.stdin.write(input);
    child.stdin.end("!");
    const { stdout, ...seen } = await watch(child);
    return { ...seen, accepted, whole: stdout === `${input}!` };
  },
  "a pipe from one child to the next": (spawn) =>
    watch(spawn("wc", ["-l"]), (wc) => void spawn("seq", ["50000"]).stdout.pipe(wc.stdin)),
  "a destroyed stdin ends the input": (spawn) => watch(spawn("cat"), (child) => void child.stdin.destroy()),
  "a write to a closed stdin": (spawn) =>
    watch(sh(spawn, "exec <&-; echo up; exec sleep 30"), async (child) => {
      await firstLine(child);
      child.stdin.write("late");
      const [{ code, syscall }] = await once(child.stdin, "error");
      return [code, syscall, child.kill()];
    }),
  "a destroyed stdout stops a flood": async (spawn) => {
    const child = spawn("yes", { stdio: ["ignore", "pipe", "ignore"] });
    await firstLine(child);
    child.stdout.on("error", () => {}).destroy(new Error("as pipeline does"));
    await closed(child);
    return child.exitCode !== 0;
  },
  "stdout ends before the exit": (spawn) =>
    watch(sh(spawn, "echo all; exec >&-; read line"), async (child) => {
      await once(child.stdout, "end");
      return void child.stdin.end("\n");
    }),
  "a paused stdout holds the child back": async (spawn) => {
    const child = sh(spawn, "head -c 20000000 /dev/zero; echo done >&2");
    let [size, early] = [0, false];
    child.stderr.on("data", () => (early = size < 10_000_000));
    for await (const data of child.stdout) {
      if (size === 0) await new Promise((resolve) => setTimeout(resolve, 100));
      size += data.length;
    }
    return { size, early };
  },
  "output that nobody reads doesn't hold up close": (spawn) => closed(sh(spawn, "echo a; echo b >&2")),
  ignore: (spawn) => watch(sh(spawn, "cat; echo lost", { stdio: "ignore" })),
  "a short list": (spawn) => watch(sh(spawn, "cat; echo b >&2", { stdio: ["ignore"] })),
  "the default signal": (spawn) => watch(spawn("sleep", ["30"]), (child) => [child.kill(), child.killed]),
  "a signal by number": (spawn) => watch(spawn("sleep", ["30"]), (child) => child.kill(9)),
  "signal 0": (spawn) => watch(spawn("cat"), (child) => [child.kill(0), void child.stdin.end()]),
  // The trap does all the rest, since the signal may come before the shell has begun to wait.
  "a signal that is handled, by the child alone": (spawn) =>
    watch(
      sh(spawn, "exec 2>&-; sleep 30 & trap 'echo got; kill $!; wait $!; exit $?' USR1; echo up; wait"),
      async (child) => {
        await firstLine(child);
        return child.kill("SIGUSR1");
      },
    ),
  "its own signal": (spawn) => watch(sh(spawn, "kill -HUP $$")),
  "a group's signal": (spawn) =>
    watch(spawn("sleep", ["30"], { detached: true }), (child) => process.kill(-child.pid, "SIGINT")),
  timeout: (spawn) => watch(spawn("sleep", ["30"], { timeout: 20, killSignal: "SIGKILL" })),
  "an abort": (spawn) => {
    const abort = new AbortController();
    return watch(spawn("sleep", ["30"], { signal: abort.signal }), async (child) => {
      await once(child, "spawn");
      abort.abort("why");
    });
  },
  "an earlier abort": (spawn) => watch(spawn("sleep", ["30"], { signal: AbortSignal.abort("why") })),
  "what is thrown": (spawn) =>
    [
      () => spawn(),
      () => spawn(""),
      () => spawn("a\0b"),
      () => spawn("true", "args"),
      () => spawn("true", ["\0"]),
      () => spawn("true", [], null),
      () => spawn("true", [], []),
      () => spawn("true", { cwd: 1 }),
      () => spawn("true", { cwd: `${dir}/data` }),
      () => spawn("true", { shell: 1 }),
      () => spawn("true", { detached: "yes" }),
      () => spawn("true", { timeout: -1 }),
      () => spawn("true", { signal: {} }),
      () => spawn("true", { killSignal: "SIGNONE" }),
      () => spawn("true", { stdio: "word" }),
      () => spawn("true", { stdio: [new (require("node:stream").PassThrough)()] }),
      () => spawn("true").kill("SIGNONE"),
    ].map((call, index) => {
      try {
        return `${index} gave ${call().pid}`;
      } catch ({ name, code }) {
        return `${index} threw ${name} ${code}`;
      }
    }),
};

const WITH_FILES = {
  "descriptors and file streams": async (spawn) => {
    const [input, output] = [fs.openSync(`${dir}/data`), fs.createWriteStream(`${tempDir()}/out`)];
    await once(output, "open");
    const child = sh(spawn, "cat; echo err >&2; echo extra >&4", { stdio: [input, output, output, null, output] });
    fs.closeSync(input);
    output.destroy();
    return [await watch(child), fs.readFileSync(output.path, "utf8")];
  },
};

const WITH_SOCKETS = {
  "Node's own classes": (spawn) =>
    watch(spawn("true"), (child) => [child instanceof theirs.ChildProcess, child.stdout instanceof net.Socket]),
  "an extra pipe goes both ways": (spawn) =>
    watch(sh(spawn, "tr a-z A-Z <&3 >&3", { stdio: ["ignore", "pipe", "pipe", "pipe"] }), async (child) => {
      child.stdio[3].end("both");
      return String((await once(child.stdio[3], "data"))[0]);
    }),
  "one child's stdout is the next one's stdin": async (spawn) => {
    const first = sh(spawn, "read x; seq 50000");
    const second = spawn("wc", ["-l"], { stdio: [first.stdout, "pipe", "pipe"] });
    first.stdin.end("\n");
    return watch(second).finally(() => first.stdout.destroy());
  },
};

/** As JSON, and without the name of this process's folder. */
async function answer(row, spawn) {
  return JSON.parse(JSON.stringify(await row(spawn)).replaceAll(dir, "DIR"));
}

if (require.main === module) {
  const rows = Object.entries({ ...EVERYWHERE, ...WITH_FILES, ...WITH_SOCKETS });
  Promise.all(rows.map(async ([name, row]) => [name, await answer(row, theirs.spawn)])).then((answers) => {
    console.log(JSON.stringify(Object.fromEntries(answers)));
  });
}

module.exports = { EVERYWHERE, WITH_FILES, WITH_SOCKETS, answer, closed, firstLine, sh };
