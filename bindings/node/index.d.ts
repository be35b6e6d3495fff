/// <reference types="node" />
/// <reference lib="esnext.disposable" />

import type { ReadStream, WriteStream } from "node:fs";
import type { Socket } from "node:net";

/** Text, or bytes that aren't UTF-8, or a `file:` URL. */
export type Argument = string | Uint8Array | URL;

/** A string runs in a shell. An array is a program and its arguments, which no shell sees. */
export type Command = string | readonly Argument[];

/** A descriptor, a FileHandle, a file's stream or a socket, which the command gets as it is. It stays yours to close. */
export type OpenFile = number | { readonly fd: number } | ReadStream | WriteStream | Socket;

/** `null` is the null device. */
export type Stdio = "pipe" | "inherit" | "null" | null | OpenFile;

/** A number is the descriptor of an extra pipe. */
export type StreamName = "stdout" | "stderr" | number;

export type LiveFormat = "text" | "lines" | "bytes";

/** The type of captured output under an encoding. */
export type Captured<Encoding> = Encoding extends "bytes" ? Buffer : string;

/** The type of live output. A format that isn't known until the program runs counts as absent. */
export type Live<Encoding, Format> = [Format] extends ["bytes"]
  ? Buffer
  : [Format] extends ["text" | "lines"]
    ? string
    : Captured<Encoding>;

export interface TerminalSize {
  /** The default is 120. */
  cols?: number | undefined;
  /** The default is 40. */
  rows?: number | undefined;
}

/** Relative paths start at the `cwd` that is given with it. */
export interface Sandbox {
  /** The trees that can be changed. The default is `cwd`, and `[]` is read-only. */
  write?: readonly Argument[] | undefined;
  /** If given, only these can be read, beside `write` and what the system's programs need. */
  read?: readonly Argument[] | undefined;
  /** What can't be read, beside the usual stores of keys and tokens. */
  hide?: readonly Argument[] | undefined;
  /** What stays read-only inside a writable tree. */
  protect?: readonly Argument[] | undefined;
  /** The default is `false`. */
  network?: boolean | undefined;
  /** Allows sockets outside the sandbox, such as Docker's, which are ways out. */
  unixSockets?: boolean | undefined;
  /** Refuses the weaker mechanism. */
  require?: "namespaces" | null | undefined;
}

/** An option that is missing or `undefined` takes the Runner's value, and then the default. */
export interface SyncOptions<Encoding extends string = string> {
  /** The program that runs a string. The default is bash, or `/bin/sh` without it, or `%COMSPEC%`. */
  shell?: Argument | undefined;
  /** The default is `process.cwd()`. */
  cwd?: Argument | undefined;
  /** Laid over `process.env`. A `null` or `undefined` value unsets. */
  env?: Readonly<Record<string, Argument | number | null | undefined>> | undefined;
  /** `false` leaves only `env`. */
  inheritEnv?: boolean | undefined;
  /** By default, inherited editors, pagers and prompts return at once. `false` leaves the environment as it is. */
  unattended?: boolean | undefined;
  /** Fed to stdin, which is then closed, unless `stdin` is `"pipe"`. A string takes the job's encoding. */
  input?: string | ArrayBufferView | ArrayBuffer | null | undefined;
  /** The default is the null device. `"pipe"` lets `job.write` feed it. */
  stdin?: Stdio | undefined;
  /** The default is `"pipe"`, which captures it. */
  stdout?: Stdio | undefined;
  /** The default is `"pipe"`, which captures it. */
  stderr?: Stdio | undefined;
  /** Pipes on descriptors 3 to 63, by the command's use of them, or open files (Unix). */
  extraPipes?: Readonly<Record<number, "input" | "output" | OpenFile>> | undefined;
  /** stderr shares stdout's pipe, so that their order is exact. */
  merge?: boolean | undefined;
  /** Gives the command a terminal as all three streams. Its output is then `stdout`. */
  pty?: boolean | TerminalSize | undefined;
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
  /** `true` lets the job write only in `cwd`, and gives it no network. A job can't loosen its Runner's. */
  sandbox?: boolean | Sandbox | undefined;
  /** What the whole job may really use. Past it, the outcome is `"memory_limit"`. */
  maxMemoryBytes?: number | null | undefined;
  /** Of the whole job, ended processes included. Past it, the outcome is `"cpu_limit"`. */
  maxCpuTimeMs?: number | null | undefined;
  /** Alive at once. Past it, the outcome is `"process_limit"`. */
  maxProcesses?: number | null | undefined;
  /** Of any one file that the job writes (Unix). If it ends the command, the outcome is `"file_limit"`. */
  maxFileBytes?: number | null | undefined;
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

export type Outcome =
  | "exited"
  | "signaled"
  | "timed_out"
  | "idle_timed_out"
  | "canceled"
  | "output_limit"
  | "memory_limit"
  | "cpu_limit"
  | "process_limit"
  | "file_limit"
  | "lost";

export type SandboxMechanism = "namespaces" | "landlock" | "seatbelt";

export interface Leftover {
  pid: number;
  name: string;
  /** Its command line. */
  command: string;
}

export interface RenderOptions {
  /** Both ends are kept. The default is 30,000, and `null` is no limit. */
  maxBytes?: number | null | undefined;
}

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
  /** `null` if the job had no sandbox. */
  sandbox: SandboxMechanism | null;
  cleanup: "verified" | "unverified" | "incomplete" | "kept" | "released";
  /** What had to be ended, was kept or survived. */
  leftovers: Leftover[];
  durationMs: number;
  usage: { cpuMs: number; userMs: number; systemMs: number; peakMemoryBytes: number };
  spill: { path: string; bytes: number; capped: boolean; error: string | null } | null;
  /** The output, what was cut, why the command ended and what was ended with it, as clean text for a model. */
  render(options?: RenderOptions): string;
}

export interface Capabilities {
  mechanism: "subreaper" | "job_object" | "process_tracking" | "none";
  containment: "tree" | "best_effort" | "unsupported";
  /** Why, if it is unsupported. */
  reason?: string;
  sandbox: SandboxMechanism | "none";
  /** Why this system gives no stronger one. */
  sandboxReason?: string;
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
export class CommandError<Output = string> extends Error implements PinfoldError {
  constructor(result: Result<Output>);
  name: "CommandError";
  kind: "check";
  code: "ERR_PINFOLD_CHECK";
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

export interface ProgressOptions extends RenderOptions {
  /** The longest wait for the job's end or a prompt. The default is 10 s. */
  waitMs?: number | undefined;
  /** Ends the wait, and leaves the job running. */
  signal?: AbortSignal | null | undefined;
}

export interface Progress<Output = string> {
  /** What is new since the last call, cleaned and cut. For a full-screen program it is the screen. */
  text: string;
  /** A job that keeps processes is `"running"`. */
  state: "running" | "waiting_for_input" | "ended";
  /** Set once the command has ended. */
  result: Result<Output> | null;
  /** The TCP ports that the job listens on. */
  ports: number[];
  /** All of this, as text for a model. */
  render(): string;
}

export interface Screen {
  text: string;
  /** From 0. */
  cursor: { row: number; col: number };
  /** A full-screen program has switched to the alternate screen. */
  alternate: boolean;
}

export interface JobProcess {
  pid: number;
  command: string;
  cpuMs: number;
  memoryBytes: number;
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
  /** A small number, by which its Runner and a Shell's tools know it. */
  readonly id: number;
  /** As it was given. */
  readonly command: Command;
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
  /** Resolves when the pipe has taken it all. Writes keep their order. A string takes the job's encoding. */
  write(data: string | ArrayBufferView | ArrayBuffer, fd?: number): Promise<void>;
  /** Closes stdin, or an extra input pipe, after the earlier writes. */
  closeStdin(fd?: number): Promise<void>;
  /** Types keys by name on the job's terminal, such as `"ctrl+c"`, `"up"` or `"enter"`, in order with writes. */
  press(...keys: string[]): Promise<void>;
  /** Changes the terminal's size. It is harmless after the end. */
  resize(cols: number, rows: number): Promise<void>;
  /** What a person would see on the terminal, after the end too. */
  screen(): Promise<Screen>;
  /** Resolves when the job ends, when it waits for input, or after `waitMs`. A number is `waitMs`. */
  progress(options?: number | ProgressOptions): Promise<Progress<Output>>;
  /** The job's live processes. */
  processes(): Promise<JobProcess[]>;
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
  /** Each job that runs or keeps processes, those of `run` too. */
  jobs(): Job<Captured<DefaultEncoding>, Live<DefaultEncoding, DefaultFormat>>[];
  capabilities(): Capabilities;
  close(): Promise<void>;
  closeSync(): void;
  [Symbol.asyncDispose](): Promise<void>;
  [Symbol.dispose](): void;
}

/**
 * A Runner that carries bash's directory, variables and functions from each command to the next.
 * Its defaults are `onLeftovers: "keep"` and `merge: true`.
 */
export class Shell<
  DefaultEncoding extends string = "utf-8",
  DefaultFormat extends LiveFormat | undefined = undefined,
> extends Runner<DefaultEncoding, DefaultFormat> {
  /** Where the next command runs. */
  readonly cwd: string;
  /** The four tools to give a model. */
  readonly tools: readonly Tool[];
  /**
   * Gives the text for the model, also for bad arguments. `args` is an object, or its JSON.
   * An abort stops the command that the call started.
   */
  call(tool: string, args?: unknown, options?: { signal?: AbortSignal | null | undefined }): Promise<string>;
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
  inputSchema: { type: "object"; [keyword: string]: unknown };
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
  /** A policy file, a shipped policy's name, or an object with the same keys. Without one, nothing is granted. */
  policy?: string | URL | Record<string, unknown> | undefined;
  /** Gets each request that the plugin made, before the load or call settles. */
  onAudit?: ((event: AuditEvent) => unknown) | undefined;
  signal?: AbortSignal | null | undefined;
}

export interface CallOptions {
  /** The directory that the call acts in. The default is `process.cwd()`. */
  cwd?: Argument | undefined;
  signal?: AbortSignal | null | undefined;
}

export interface Plugin extends AsyncDisposable {
  readonly tools: readonly Tool[];
  /** An abort rejects, once the call's jobs are gone. */
  call<Answer = unknown>(tool: string, args?: object, options?: CallOptions): Promise<Answer>;
  close(): Promise<void>;
}

/** Loads a wasm plugin, which can do only what the policy grants. `"git"` and `"bash"` name those that ship. */
export function loadPlugin(path: string | URL, options?: PluginOptions): Promise<Plugin>;
