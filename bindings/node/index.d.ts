/// <reference types="node" />
/// <reference lib="esnext.disposable" />

/** Text, or bytes that aren't UTF-8, or a `file:` URL. */
export type Argument = string | Uint8Array | URL;

/** A string runs in a shell. An array is a program and its arguments, which no shell sees. */
export type Command = string | readonly Argument[];

/** `null` is the null device. */
export type Stdio = "pipe" | "inherit" | "null" | null;

/** A number is the descriptor of an extra pipe. */
export type StreamName = "stdout" | "stderr" | number;

export type LiveFormat = "text" | "lines" | "bytes";

/** The type of captured output under an encoding. */
export type Captured<Encoding> = Encoding extends "bytes" ? Buffer : string;

/** The type of live output. */
export type Live<Encoding, Format> = Format extends "bytes"
  ? Buffer
  : Format extends LiveFormat
    ? string
    : Captured<Encoding>;

/** An option that is missing or `undefined` takes the Runner's value, and then the default. */
export interface SyncOptions<Encoding extends string = string> {
  /** The program that runs a string. The default is `/bin/sh`, or `%COMSPEC%`. */
  shell?: Argument | undefined;
  /** The default is `process.cwd()`. */
  cwd?: Argument | undefined;
  /** Laid over `process.env`. A `null` or `undefined` value unsets. */
  env?: Readonly<Record<string, Argument | number | null | undefined>> | undefined;
  /** `false` leaves only `env`. */
  inheritEnv?: boolean | undefined;
  /** Fed to stdin, which is then closed, unless `stdin` is `"pipe"`. */
  input?: string | ArrayBufferView | ArrayBuffer | null | undefined;
  /** The default is the null device. `"pipe"` lets `job.write` feed it. */
  stdin?: Stdio | undefined;
  /** The default is `"pipe"`, which captures it. */
  stdout?: Stdio | undefined;
  /** The default is `"pipe"`, which captures it. */
  stderr?: Stdio | undefined;
  /** Pipes on descriptors 3 to 63, by the command's use of them (Unix). */
  extraPipes?: Readonly<Record<number, "input" | "output">> | undefined;
  /** stderr shares stdout's pipe, so that their order is exact. */
  merge?: boolean | undefined;
  /** Above zero, or `null` for none. The default is 120 s for `run`, and none for `start`. */
  timeoutMs?: number | null | undefined;
  /** Stops the job after this long without output. The default is none. */
  idleTimeoutMs?: number | null | undefined;
  /** From the polite request to the kill. The default is 2 s, and 0 kills at once. */
  graceMs?: number | undefined;
  /** The job ends when the command exits (the default), or when its output has closed too. */
  until?: "exit" | "eof" | undefined;
  /** For what outlives a normal exit: end it (the default), keep it until the Runner closes, or let it go. */
  onLeftovers?: "kill" | "keep" | "release" | undefined;
  /** For each stream's returned text. The default is 1 MiB, `null` is no limit, and 0 captures nothing. */
  maxOutputBytes?: number | null | undefined;
  /** Likewise for lines. The default is no limit. */
  maxOutputLines?: number | null | undefined;
  /** What a cut keeps. The default is `"head_tail"`. */
  truncate?: "head_tail" | "head" | "tail" | undefined;
  /** `"stop"` ends the job with the outcome `"output_limit"`. */
  onOverflow?: "truncate" | "stop" | undefined;
  /** A file for the whole output. */
  spill?: Argument | null | undefined;
  /** The default is 256 MiB. */
  maxSpillBytes?: number | null | undefined;
  /** What the command writes. The default is `"utf-8"`, and `"bytes"` gives Buffers. */
  encoding?: Encoding | undefined;
  /** Drops ANSI escapes and overwritten progress lines. */
  clean?: boolean | undefined;
  /** `"tree"` refuses to start where only best effort is to be had. */
  require?: "tree" | null | undefined;
  /** The pinfold executable to use as keeper. */
  keeperPath?: Argument | undefined;
  /** Throws a {@link CommandError} unless the result is `ok`. */
  check?: boolean | undefined;
  /** Stops the job, with the outcome `"canceled"`. If it is already aborted, nothing starts. */
  signal?: AbortSignal | null | undefined;
}

export interface Options<
  Encoding extends string = string,
  Format extends LiveFormat | undefined = LiveFormat | undefined,
> extends SyncOptions<Encoding> {
  /** Gets all of stdout as it comes. A promise is awaited, and a throw stops the job. */
  onStdout?: ((data: Live<Encoding, Format>) => unknown) | undefined;
  /** Likewise for stderr. */
  onStderr?: ((data: Live<Encoding, Format>) => unknown) | undefined;
  /** Pieces of text (the default), single lines without their ending, or the bytes as written. */
  liveFormat?: Format | undefined;
}

export interface StartOptions<
  Encoding extends string = string,
  Format extends LiveFormat | undefined = LiveFormat | undefined,
> extends Options<Encoding, Format> {
  /** The streams to iterate, or `true` for all. The job waits for their reader. */
  live?: boolean | readonly StreamName[] | undefined;
}

export type Outcome = "exited" | "signaled" | "timed_out" | "idle_timed_out" | "canceled" | "output_limit" | "lost";

export interface Result<Output = string> {
  outcome: Outcome;
  /** It exited with 0, and `cleanup` is not `"incomplete"`. */
  ok: boolean;
  /** `null` if nothing was started. */
  pid: number | null;
  exitCode: number | null;
  signal: string | null;
  signalNumber: number | null;
  stdout: Output;
  stderr: Output;
  /** Some stream was cut. */
  truncated: boolean;
  /** The total that was written, whatever was cut. */
  stdoutBytes: number;
  stdoutLines: number;
  stdoutTruncated: boolean;
  stderrBytes: number;
  stderrLines: number;
  stderrTruncated: boolean;
  /** By descriptor. */
  extraOutputs: Record<number, { data: Output; bytes: number; lines: number; truncated: boolean }>;
  containment: Capabilities["containment"];
  mechanism: Capabilities["mechanism"];
  cleanup: "verified" | "unverified" | "incomplete" | "kept" | "released";
  /** What had to be ended, was kept or survived. */
  leftovers: { pid: number; name: string }[];
  durationMs: number;
  usage: { cpuMs: number; userMs: number; systemMs: number; peakMemoryBytes: number };
  spill: { path: string; bytes: number; capped: boolean; error: string | null } | null;
  /** The output, what was cut, why the command ended and what was ended with it, as text for a model. */
  render(): string;
}

export interface Capabilities {
  mechanism: "subreaper" | "job_object" | "process_tracking" | "none";
  containment: "tree" | "best_effort" | "unsupported";
  /** Why, if it is unsupported. */
  reason?: string;
  version: string;
  transport: "library" | "stdio";
}

/** What every error from pinfold has. */
export interface PinfoldError extends Error {
  kind: string;
  /** The system's, such as `ENOENT`, or one that starts with `ERR_`. */
  code: string;
  errno?: number;
  /** The option at fault. */
  option?: string;
  /** The program or directory at fault, and which of the two it is. */
  path?: string;
  subject?: "program" | "directory";
}

/** What `check` throws. */
export interface CommandError<Output = string> extends PinfoldError {
  name: "CommandError";
  result: Result<Output>;
}

export interface WaitOptions {
  /** Rejects with a `TimeoutError` after this long, and leaves the job running. */
  timeoutMs?: number | null | undefined;
  /** Ends the wait, and leaves the job running. */
  signal?: AbortSignal | null | undefined;
}

export interface WaitForOptions extends WaitOptions {
  /** Where to search from. The default is the start. */
  cursor?: number | undefined;
}

export interface StopOptions {
  /** The polite request. The default is SIGTERM. */
  signal?: string | number | undefined;
  /** The default is the job's. */
  graceMs?: number | undefined;
}

export interface Match {
  match: string;
  /** The pattern's groups, from the first. */
  groups: (string | null)[];
  /** Just after the match. */
  cursor: number;
}

export interface Reading<Output = string> {
  text: Output;
  /** For the next call. */
  cursor: number;
  /** How many bytes were gone before they could be read. */
  gap: number;
  /** The job has ended, and this is the last of its output. */
  done: boolean;
}

/** A running command, with everything that it starts. */
export class Job<Output = string, Data = Output> implements AsyncDisposable {
  private constructor();
  /** Null if the job was closed or lost as it started. */
  readonly pid: number | null;
  /** Set once the job has ended. */
  readonly result: Result<Output> | undefined;
  /** Resolves when the job has ended and the callbacks have had everything. A number is `timeoutMs`. */
  wait(options?: number | WaitOptions): Promise<Result<Output>>;
  /** Resolves when the whole tree is gone, what it kept too. */
  stop(options?: StopOptions): Promise<Result<Output>>;
  /** Sends a signal to the whole tree. */
  signal(signal: string | number): Promise<void>;
  /** Resolves when the pipe has taken it all. Writes keep their order. */
  write(data: string | ArrayBufferView | ArrayBuffer, fd?: number): Promise<void>;
  /** Closes stdin, or an extra input pipe, after the earlier writes. */
  closeStdin(fd?: number): Promise<void>;
  /** Moves the deadline to this long from now, or lifts it. */
  setTimeout(timeoutMs: number | null): Promise<void>;
  /** Waits for a text or pattern in the output. A number is `timeoutMs`. */
  waitFor(wanted: string | RegExp, options?: number | WaitForOptions): Promise<Match>;
  /** Gives the output since the cursor, without waiting for more. */
  read(cursor?: number): Promise<Reading<Output>>;
  /** One live stream. Leaving the loop discards the rest of it. */
  output(stream: StreamName): AsyncIterable<Data>;
  readonly stdout: AsyncIterable<Data>;
  readonly stderr: AsyncIterable<Data>;
  /** All live streams that have no other reader. */
  [Symbol.asyncIterator](): AsyncIterableIterator<{ stream: StreamName; data: Data }>;
  ref(): this;
  /** Lets the process exit while the job runs, which ends the job. */
  unref(): this;
  [Symbol.asyncDispose](): Promise<void>;
}

/** Holds defaults and owns jobs. Closing it ends them, kept ones too. */
export class Runner<DefaultEncoding extends string = "utf-8", DefaultFormat extends LiveFormat | undefined = undefined>
  implements AsyncDisposable, Disposable
{
  constructor(defaults?: StartOptions<DefaultEncoding, DefaultFormat>);
  run<E extends string = DefaultEncoding, F extends LiveFormat | undefined = DefaultFormat>(
    command: Command,
    options?: Options<E, F>,
  ): Promise<Result<Captured<E>>>;
  runSync<E extends string = DefaultEncoding>(command: Command, options?: SyncOptions<E>): Result<Captured<E>>;
  start<E extends string = DefaultEncoding, F extends LiveFormat | undefined = DefaultFormat>(
    command: Command,
    options?: StartOptions<E, F>,
  ): Promise<Job<Captured<E>, Live<E, F>>>;
  capabilities(): Capabilities;
  close(): Promise<void>;
  closeSync(): void;
  [Symbol.asyncDispose](): Promise<void>;
  [Symbol.dispose](): void;
}

/** Runs a command to its end. A timeout, an abort or a failing command is a result, not an error. */
export const run: Runner["run"];
/** As `run`, but blocks the thread. */
export const runSync: Runner["runSync"];
/** Resolves when the command is running. */
export const start: Runner["start"];
/** Probes this system. */
export function capabilities(): Capabilities;

export interface Tool {
  name: string;
  description: string;
  /** A JSON Schema. */
  inputSchema: Record<string, unknown>;
}

export interface AuditEvent {
  tool: string;
  op: string;
  request: unknown;
  allowed: boolean;
  reason?: string;
  /** Whether `request` was cut to fit. */
  truncated?: boolean;
  /** The start of the request's body, and the size of all of it. */
  body?: string;
  bodySize?: number;
}

export interface PluginOptions {
  /** A policy file, or an object with the same keys. Without one, nothing is granted. */
  policy?: string | URL | Record<string, unknown> | undefined;
  /** Gets each request that the plugin made, before the load or call settles. */
  onAudit?: ((event: AuditEvent) => unknown) | undefined;
  signal?: AbortSignal | null | undefined;
}

export interface Plugin extends AsyncDisposable {
  readonly tools: readonly Tool[];
  /** An abort rejects, once the call's jobs are gone. */
  call<Answer = unknown>(tool: string, args?: object, options?: { signal?: AbortSignal | undefined }): Promise<Answer>;
  close(): Promise<void>;
}

/** Loads a wasm plugin, which can do only what the policy grants. */
export function loadPlugin(path: string | URL, options?: PluginOptions): Promise<Plugin>;
