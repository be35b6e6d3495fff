import { Duration, Effect, Exit, Layer, PlatformError, Redacted, Sink, Stream } from "effect";
import pinfold from "../index.mjs";

/** @import {ChildProcess, ChildProcessSpawner} from "effect/process" */
/** @import {Cause, Scope} from "effect" */
/** @import {Job, Result, StartOptions} from "../index.js" */
/** @import {LayerOptions} from "./effect.mjs" */
/** @typedef {ChildProcessSpawner.ChildProcessHandle} Handle */
/** @typedef {Effect.Effect<Handle, PlatformError.PlatformError, Scope.Scope>} Spawning */
/** @typedef {{job: Job<unknown, Buffer>, asked?: boolean, readToEnd?: boolean, inputFailure?: Cause.Cause<any>}} Child */
/** @typedef {LayerOptions & {service: typeof ChildProcessSpawner}} Setup */

/** @type {Record<string, PlatformError.SystemErrorTag>} */
const TAGS = {
  ENOENT: "NotFound",
  EACCES: "PermissionDenied",
  EEXIST: "AlreadyExists",
  EBUSY: "Busy",
  EISDIR: "BadResource",
  ENOTDIR: "BadResource",
  ELOOP: "BadResource",
};

/** @type {(method: string) => (cause: any) => PlatformError.PlatformError} */
const failure = (method) => (cause) => {
  const fields = { module: "ChildProcess", method, description: cause.message, cause };
  return PlatformError.systemError({ ...fields, _tag: TAGS[cause.code] ?? "Unknown", pathOrDescriptor: cause.path });
};

/** @type {<A>(method: string, action: (signal: AbortSignal) => Promise<A>) => Effect.Effect<A, PlatformError.PlatformError>} */
const attempt = (method, action) => Effect.tryPromise({ try: action, catch: failure(method) });

/** @type {(value: any) => any} */
const reveal = (value) => (Redacted.isRedacted(value) ? Redacted.value(value) : value);

/** What `shell: true` means in Node. On Windows it is pinfold's default too. */
const SYSTEM_SHELL = process.platform === "win32" ? undefined : "/bin/sh";

/** Well over the time that a job waits for its leftovers, before it has a result. */
const RESULT_LAG_MS = 1000;

/**
 * Without `forceKillAfter`, Effect never sends the command SIGKILL, except that on Windows it sends nothing else.
 * @type {(child: Child, options?: ChildProcess.KillOptions) => Promise<unknown>}
 */
async function stopChild(child, { killSignal = "SIGTERM", forceKillAfter } = {}) {
  const { job, asked } = child;
  if (process.platform === "win32") return job.stop({ graceMs: 0 });
  child.asked = true;
  if (asked) await job.signal(killSignal); // a stop that is under way keeps its first signal
  // What an ended command has left gets the usual grace, or it could hold up the caller for good.
  const unforced = job.result ? undefined : Infinity;
  const graceMs = forceKillAfter === undefined ? unforced : Math.max(0, Duration.toMillis(forceKillAfter));
  return job.stop({ signal: killSignal, graceMs });
}

/**
 * What a command leaves behind stays only if it exited with 0, or died by a signal.
 * @type {(child: Child, options: ChildProcess.KillOptions, exit: Exit.Exit<unknown, unknown>) => Promise<unknown>}
 */
async function leaveScope(child, options, exit) {
  const { job, readToEnd } = child;
  // The end of its output is nearly always a command's exit. An interruption waits for nothing.
  if (readToEnd && !Exit.hasInterrupts(exit)) await job.wait(RESULT_LAG_MS).catch(() => {});
  if (job.result && !job.result.exitCode) return;
  await stopChild(child, options).catch(() => job.stop()); // a signal that is refused must not spare it
}

/**
 * Each descriptor's setting, in one shape.
 * @param {ChildProcess.CommandOptions} options
 * @returns {Map<number, {type: string, mode: any, stream?: any, endOnDone?: boolean, encoding?: BufferEncoding}>}
 */
function descriptors({ stdin, stdout, stderr, additionalFds = {} }) {
  const all = new Map();
  for (const [fd, given] of /** @type {any[]} */ ([stdin, stdout, stderr]).entries()) {
    const bare = typeof given !== "object" || Stream.isStream(given) || Sink.isSink(given);
    const { stream = "pipe", ...rest } = bare ? { stream: given } : given;
    const attached = typeof stream === "object";
    const mode = attached || stream === "overlapped" ? "pipe" : stream === "ignore" ? "null" : stream;
    all.set(fd, { ...rest, type: fd === 0 ? "input" : "output", mode, stream: attached ? stream : undefined });
  }
  for (const [name, given] of /** @type {[string, any][]} */ (Object.entries(additionalFds))) {
    const fd = Number(name.slice(2));
    if (fd >= 3) all.set(fd, { type: given.type ?? given, mode: "pipe", stream: given.stream ?? given.sink });
  }
  return all;
}

/**
 * @param {Setup} setup
 * @param {ChildProcess.StandardCommand} command
 * @param {ReturnType<typeof descriptors>} fds
 */
async function startJob({ runner = pinfold, until = "eof" }, { command, args, options }, fds) {
  const { cwd, env, extendEnv, shell } = options;
  const words = [command, ...args].map(reveal);
  return runner.start(shell ? words.join(" ") : words, {
    shell: shell ? (typeof shell === "string" ? shell : SYSTEM_SHELL) : undefined,
    cwd,
    env: env && Object.fromEntries(Object.entries(env).map(([name, value]) => [name, reveal(value)])),
    inheritEnv: !env || Boolean(extendEnv),
    stdin: fds.get(0)?.mode,
    stdout: fds.get(1)?.mode,
    stderr: fds.get(2)?.mode,
    extraPipes: /** @type {StartOptions["extraPipes"]} */ (
      Object.fromEntries([...fds].filter(([fd]) => fd >= 3).map(([fd, { type }]) => [fd, type]))
    ),
    unattended: false,
    until,
    onLeftovers: "keep",
    maxOutputBytes: 0,
    live: true,
    liveFormat: "bytes",
  });
}

/** @type {(result: Result<unknown>) => Effect.Effect<never, PlatformError.PlatformError>} */
const noExitCode = ({ signal, outcome }) =>
  Effect.fail(failure("exitCode")(new Error(`the process was ended by ${signal ?? `an unknown cause (${outcome})`}`)));

/**
 * @param {Setup} setup
 * @param {Child} child
 * @param {ReturnType<typeof descriptors>} fds
 * @returns {Handle}
 */
function toHandle({ service }, child, fds) {
  const { job } = child;
  /** @type {Handle["getInputFd"]} */
  const input = (fd) => {
    const { type, mode, endOnDone = true, encoding } = fds.get(fd) ?? {};
    if (type !== "input" || mode !== "pipe") return Sink.drain;
    const write = (/** @type {Uint8Array | string} */ chunk) =>
      attempt("stdin", () => job.write(typeof chunk === "string" ? Buffer.from(chunk, encoding) : chunk, fd));
    /** @type {Handle["stdin"]} */
    const sink = Sink.forEach(write);
    return endOnDone ? Sink.ensuring(sink, Effect.ignore(attempt("stdin", () => job.closeStdin(fd)))) : sink;
  };
  /** @type {Handle["getOutputFd"]} */
  const output = (fd) => {
    const { type, mode, stream: sink } = fds.get(fd) ?? {};
    if (type !== "output" || mode !== "pipe") return Stream.empty;
    const noteEnd = Effect.sync(() => Object.assign(child, { readToEnd: true }));
    const bytes = Stream.onEnd(Stream.fromAsyncIterable(job.output(fd), failure("output")), noteEnd);
    return sink ? Stream.transduce(bytes, /** @type {Sink.Sink<Uint8Array, Uint8Array>} */ (sink)) : bytes;
  };
  // A command that got only part of its input has not succeeded, whatever its code.
  const ended = Effect.tap(
    attempt("exitCode", (signal) => job.wait({ signal })),
    () => (child.inputFailure ? Effect.failCause(child.inputFailure) : Effect.void),
  );
  /** @type {(result: Result<unknown>) => Handle["exitCode"]} */
  const code = (result) =>
    result.exitCode === null ? noExitCode(result) : Effect.succeed(service.ExitCode(result.exitCode));
  return service.makeHandle({
    pid: service.ProcessId(job.pid ?? Number.NaN),
    exitCode: Effect.flatMap(ended, code),
    exitStatus: Effect.flatMap(ended, (result) =>
      result.signal
        ? Effect.succeed(/** @type {ChildProcessSpawner.ExitStatus} */ ({ _tag: "Signaled", signal: result.signal }))
        : Effect.map(code(result), (exited) => ({ _tag: /** @type {const} */ ("Exited"), code: exited })),
    ),
    isRunning: Effect.sync(() => job.result === undefined),
    kill: (options) => Effect.asVoid(attempt("kill", () => stopChild(child, options))),
    stdin: input(0),
    stdout: output(1),
    stderr: output(2),
    all: Stream.merge(output(1), output(2)),
    getInputFd: input,
    getOutputFd: output,
    unref: Effect.sync(() => {
      job.unref();
      return Effect.sync(() => void job.ref());
    }),
  });
}

/** @type {(setup: Setup, command: ChildProcess.StandardCommand) => Spawning} */
const spawnOne = Effect.fnUntraced(function* (setup, command) {
  const fds = descriptors(command.options);
  /** @type {Child} */
  const child = yield* Effect.acquireRelease(
    attempt("spawn", async () => ({ job: await startJob(setup, command, fds) })),
    (child, exit) => Effect.ignore(attempt("kill", () => leaveScope(child, command.options, exit))),
  );
  const handle = toHandle(setup, child, fds);
  for (const [fd, { type, stream }] of fds) {
    if (type !== "input" || !stream) continue;
    const source = Stream.tapCause(stream, (inputFailure) => Effect.sync(() => Object.assign(child, { inputFailure })));
    yield* Effect.forkScoped(Effect.ignore(Stream.run(source, handle.getInputFd(fd))));
  }
  return handle;
});

/**
 * Makes `source` the input of a command's first stage.
 * @type {(command: ChildProcess.Command, to: string, source: Handle["stdout"]) => ChildProcess.Command}
 */
function feed(command, to, source) {
  if (command._tag === "PipedCommand") return { ...command, left: feed(command.left, to, source) };
  const { stdin, additionalFds } = command.options;
  const input =
    to === "stdin"
      ? { stdin: { ...(typeof stdin === "object" && "stream" in stdin ? stdin : {}), stream: source } }
      : { additionalFds: { ...additionalFds, [to]: { type: "input", stream: source } } };
  return { ...command, options: { ...command.options, ...input } };
}

/** @type {(setup: Setup, command: ChildProcess.Command) => Spawning} */
function spawn(setup, command) {
  if (command._tag === "StandardCommand") return spawnOne(setup, command);
  const { from = "stdout", to = "stdin" } = command.options;
  return Effect.flatMap(spawn(setup, command.left), (left) => {
    const named = from === "stdout" || from === "stderr" || from === "all";
    return spawn(setup, feed(command.right, to, named ? left[from] : left.getOutputFd(Number(from.slice(2)))));
  });
}

/**
 * Both imports stand in a `try`, so that a bundler lets the missing one pass.
 * @returns {Promise<{ChildProcessSpawner: typeof ChildProcessSpawner}>}
 */
async function importProcess() {
  try {
    return await import("effect/process");
  } catch (error) {
    try {
      // @ts-expect-error Only the release candidates of Effect 4 have this path.
      return await import("effect/unstable/process");
    } catch {
      throw error;
    }
  }
}

/** @param {LayerOptions} [options] */
export const makeLayer = (options) =>
  Layer.unwrap(
    Effect.map(Effect.promise(importProcess), ({ ChildProcessSpawner: service }) =>
      Layer.succeed(service.ChildProcessSpawner)(service.make((command) => spawn({ ...options, service }, command))),
    ),
  );

export const layer = makeLayer();
