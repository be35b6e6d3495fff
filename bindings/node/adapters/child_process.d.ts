/// <reference types="node" />

import type * as node from "node:child_process";
import type { SyncOptions } from "../index.js";

/** The options of pinfold's own that `spawn` takes beside Node's. */
export type Confinement = Pick<
  SyncOptions,
  "sandbox" | "maxMemoryBytes" | "maxCpuTimeMs" | "maxProcesses" | "maxFileBytes" | "graceMs" | "require"
>;

export interface SpawnOptions extends node.SpawnOptions, Confinement {}

type Piped = node.SpawnOptionsWithoutStdio & Confinement;

/** Node's `spawn`, with a child whose whole tree ends with it, or with this process. */
export const spawn: typeof node.spawn & {
  (command: string, options: Piped): node.ChildProcessWithoutNullStreams;
  (command: string, args: readonly string[], options: Piped): node.ChildProcessWithoutNullStreams;
  (command: string, options: SpawnOptions): node.ChildProcess;
  (command: string, args: readonly string[], options: SpawnOptions): node.ChildProcess;
};
