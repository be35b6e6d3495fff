// The spawner's contract. adapters.test.js runs this in a folder with one version of Effect or another.
import assert from "node:assert/strict";
import fs from "node:fs";
import { Effect, Fiber, Redacted, Sink, Stream } from "effect";
import { TestClock } from "effect/testing";
import { Runner } from "pinfold";
import { layer, makeLayer } from "pinfold/effect";

const { ChildProcess, ChildProcessSpawner } = await import(process.env.EFFECT_PROCESS);
const { make, pipeTo } = ChildProcess;

const provided = (effect, given = layer) => Effect.runPromise(effect.pipe(Effect.scoped, Effect.provide(given)));
const gen = (body, given) => provided(Effect.gen(body), given);
const sh = (script, options) => make("/bin/sh", ["-c", script], options);
const text = (stream) => Stream.mkString(Stream.decodeText(stream));
const firstLine = (stream) => text(Stream.take(stream, 1));
const bytes = (...texts) => Stream.fromIterable(texts.map((each) => Buffer.from(each)));
const stdoutOf = (command) => provided(Effect.flatMap(command, (handle) => text(handle.stdout)));
const reasonOf = async (effect) => {
  const { _tag, module, method } = (await provided(Effect.flip(effect))).reason;
  return `${_tag} ${module}.${method}`;
};
const alive = (pid) => Number(pid) > 0 && fs.existsSync(`/proc/${Number(pid)}`);
const DAEMON = "setsid sleep 30 >/dev/null 2>&1 & echo $!";
const DEAF = "trap '' TERM; echo $$; exec sleep 30";

const table = {
  "a handle has the real pid, a stdin, and output that outlasts the exit": () =>
    gen(function* () {
      const handle = yield* sh("echo $$; cat; head -c 3000000 /dev/zero >&2; exit 3");
      assert.equal(yield* handle.isRunning, true);
      yield* Stream.run(bytes("a", "b"), handle.stdin);
      assert.deepEqual([yield* handle.exitCode, yield* handle.isRunning], [3, false]);
      assert.equal(yield* text(handle.stdout), `${handle.pid}\nab`);
      assert.equal((yield* text(handle.stderr)).length, 3_000_000);
    }),
  "the derived methods work": () =>
    gen(function* () {
      const spawner = yield* ChildProcessSpawner.ChildProcessSpawner;
      const both = yield* spawner.lines(sh("echo a; echo b >&2"), { includeStderr: true });
      assert.deepEqual(both.sort(), ["a", "b"]);
      assert.equal(yield* spawner.exitCode(sh("head -c 30000000 /dev/zero")), 0);
    }),
  "env replaces, or extends": async () => {
    const env = { A: Redacted.make("1"), EFFECT_PROCESS: undefined };
    assert.equal(await stdoutOf(make("/usr/bin/env", [], { env })), "A=1\n");
    assert.equal(
      await stdoutOf(sh('echo "$A$EFFECT_PROCESS$HOME"', { env, extendEnv: true })),
      `1${process.env.HOME ?? ""}\n`,
    );
    assert.equal(await stdoutOf(sh("echo $EFFECT_PROCESS")), `${process.env.EFFECT_PROCESS}\n`);
  },
  "shell and cwd": async () => {
    assert.equal(await stdoutOf(make("pwd; echo $0", [], { shell: "/bin/bash", cwd: "/" })), "/\n/bin/bash\n");
    assert.equal(await stdoutOf(make("echo $((1+1))", [], { shell: true })), "2\n");
    assert.equal(await stdoutOf(make("echo", ["$((1+1))"])), "$((1+1))\n");
  },
  "stdio takes modes, streams and sinks": async () => {
    assert.equal(await stdoutOf(make("cat", [], { stdin: "ignore" })), "");
    assert.equal(await stdoutOf(make("echo", ["x"], { stdout: "ignore" })), "");
    assert.equal(await stdoutOf(make("cat", [], { stdin: bytes("x"), stdout: "overlapped" })), "x");
    assert.equal(await stdoutOf(make("cat", [], { stdin: { stream: Stream.make("6869"), encoding: "hex" } })), "hi");
    const shout = Sink.map(Sink.collect(), (chunks) => Buffer.from(Buffer.concat(chunks).toString().toUpperCase()));
    assert.equal(await stdoutOf(make("echo", ["x"], { stdout: { stream: shout } })), "X\n");
  },
  "endOnDone false leaves stdin open": () =>
    gen(function* () {
      const handle = yield* make("head", ["-c2"], { stdin: { stream: "pipe", endOnDone: false } });
      yield* Stream.run(bytes("a"), handle.stdin);
      yield* Stream.run(bytes("b"), handle.stdin);
      assert.equal(yield* text(handle.stdout), "ab");
    }),
  "extra descriptors": () =>
    gen(function* () {
      const additionalFds = {
        fd3: { type: "input", stream: bytes("a") },
        fd4: { type: "input" },
        fd6: { type: "output" },
      };
      const handle = yield* sh("cat <&3 >&6; cat <&4 >&6", { additionalFds });
      yield* Stream.run(bytes("b"), handle.getInputFd(4));
      yield* Stream.run(bytes("lost"), handle.getInputFd(9));
      assert.deepEqual([yield* text(handle.getOutputFd(6)), yield* text(handle.getOutputFd(9))], ["ab", ""]);
    }),
  pipelines: async () => {
    const upper = make("tr", ["a-z", "A-Z"]);
    assert.equal(await stdoutOf(sh("echo a").pipe(pipeTo(upper), pipeTo(make("cat")))), "A\n");
    assert.equal(
      await stdoutOf(pipeTo(sh("echo a; echo b >&2"), pipeTo(upper, make("cat")), { from: "stderr" })),
      "B\n",
    );
    assert.equal(await stdoutOf(pipeTo(sh("echo b; echo a >&2"), make("sort"), { from: "all" })), "a\nb\n");
    const third = sh("echo c >&3", { additionalFds: { fd3: { type: "output" } } });
    assert.equal(await stdoutOf(pipeTo(third, sh("cat <&4"), { from: "fd3", to: "fd4" })), "c\n");
    assert.equal(await stdoutOf(pipeTo(make("yes"), make("head", ["-1"]))), "y\n");
  },
  "it is finished when its output has closed, or on request at its exit": async () => {
    assert.equal(await stdoutOf(sh("(sleep .5; echo late) &")), "late\n");
    const runner = new Runner();
    const early = Effect.flatMap(sh("sleep 30 & echo $!"), (handle) =>
      Effect.andThen(handle.exitCode, text(handle.stdout)),
    );
    const pid = await provided(early, makeLayer({ until: "exit", runner }));
    assert.ok(alive(pid));
    await runner.close();
    assert.ok(!alive(pid));
  },
  "kill uses its own options, and forces only when told": () =>
    gen(function* () {
      const handle = yield* sh(DEAF, { killSignal: "SIGKILL" });
      yield* firstLine(handle.stdout);
      const polite = yield* Effect.forkScoped(handle.kill());
      yield* Effect.sleep(2300);
      assert.ok(alive(handle.pid));
      yield* handle.kill({ forceKillAfter: "10 millis" });
      yield* Fiber.join(polite);
      assert.ok(!alive(handle.pid));
      assert.match((yield* Effect.flip(handle.exitCode)).message, /exitCode.*SIGKILL/);
      if (handle.exitStatus) assert.deepEqual(yield* handle.exitStatus, { _tag: "Signaled", signal: "SIGKILL" });
    }),
  "killSignal is the first signal": () =>
    gen(function* () {
      const handle = yield* sh("sleep 30 & trap 'exit 7' HUP; echo up; wait");
      yield* firstLine(handle.stdout);
      yield* handle.kill({ killSignal: "SIGHUP", forceKillAfter: 20_000 });
      assert.equal(yield* handle.exitCode, 7);
    }),
  "closing the scope forces the tree down while Effect's clock stands still": async () => {
    const started = Effect.flatMap(sh(`trap '' TERM; ${DAEMON}; wait`, { forceKillAfter: 50 }), (handle) =>
      firstLine(handle.stdout),
    );
    assert.ok(!alive(await provided(started.pipe(Effect.scoped, Effect.provide(TestClock.layer())))));
  },
  "closing the scope spares a daemon, unless the command failed": async () => {
    const left = (ending) =>
      gen(function* () {
        const handle = yield* sh(`${DAEMON}; ${ending}`);
        yield* Effect.exit(handle.exitCode);
        return yield* text(handle.stdout);
      }).then(alive);
    assert.deepEqual(await Promise.all(["exit 0", "kill -9 $$", "exit 1"].map(left)), [true, true, false]);
  },
  "closing the scope ends a failed command's deaf daemon, and one whose signal is refused": async () => {
    const began = Date.now();
    const failed = Effect.flatMap(sh(`trap '' TERM; ${DAEMON}; exit 1`), (handle) =>
      Effect.andThen(handle.exitCode, text(handle.stdout)),
    );
    const refused = Effect.map(sh("exec sleep 30", { killSignal: "SIGNONE" }), (handle) => handle.pid);
    assert.deepEqual([alive(await provided(failed)), alive(await provided(refused))], [false, false]);
    assert.ok(Date.now() - began < 25_000, "it ended by itself");
  },
  "a second kill sends its own signal": () =>
    gen(function* () {
      const handle = yield* sh("n=$(seq 600); trap 'echo deaf' INT; echo up; for i in $n; do sleep .05; done");
      const lines = Stream.splitLines(Stream.decodeText(handle.stdout));
      const kill = (line) => Effect.forkScoped(handle.kill({ killSignal: line === "up" ? "SIGINT" : "SIGTERM" }));
      yield* Stream.runForEach(lines, kill);
      assert.match((yield* Effect.flip(handle.exitCode)).message, /SIGTERM/);
    }),
  "input that fails is no success": async () => {
    const stdin = Stream.concat(bytes("part"), Stream.fail("the source's"));
    const code = Effect.flatMap(make("cat", [], { stdin }), (handle) => handle.exitCode);
    assert.equal(await provided(Effect.flip(code)), "the source's");
    const dying = make("cat", [], { stdin: Stream.die(new Error("a defect")) });
    await assert.rejects(provided(Effect.flatMap(dying, (handle) => handle.exitCode)), /a defect/);
  },
  "unref can be undone": () =>
    gen(function* () {
      const handle = yield* sh("exit 4");
      yield* yield* handle.unref;
      assert.equal(yield* handle.exitCode, 4);
    }),
  errors: async () => {
    assert.equal(await reasonOf(make("no-such-program")), "NotFound ChildProcess.spawn");
    assert.equal(await reasonOf(sh("true", { cwd: "/no/such" })), "NotFound ChildProcess.spawn");
    assert.equal(await reasonOf(make("/etc/passwd")), "PermissionDenied ChildProcess.spawn");
    assert.equal(await reasonOf(sh("true", { cwd: "/etc/passwd" })), "BadResource ChildProcess.spawn");
    assert.equal(
      await reasonOf(Effect.flatMap(sh("kill $$"), (handle) => handle.exitCode)),
      "Unknown ChildProcess.exitCode",
    );
  },
};

await Promise.all(Object.entries(table).map(([name, check]) => check().catch((error) => console.error(name, error))));
// Alone, since the command's result must come within a second.
assert.ok(alive(await stdoutOf(sh(DAEMON))), "closing the scope spares a daemon when only the output was awaited");
const failing = Effect.flatMap(sh(DAEMON), (handle) => Effect.flatMap(text(handle.stdout), Effect.fail));
assert.ok(alive(await provided(Effect.flip(Effect.scoped(failing)))), "so does a scope that then fails");
console.log("checked");
