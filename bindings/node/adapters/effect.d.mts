// biome-ignore-all lint/suspicious/noTsIgnore: either import may be the missing one

import type { Layer } from "effect";
// @ts-ignore A host has one of the two paths.
import type { ChildProcessSpawner as Stable } from "effect/process";
// @ts-ignore A host has one of the two paths.
import type { ChildProcessSpawner as Unstable } from "effect/unstable/process";
import type { Runner } from "../index.js";

/** A missing path gives `any`, which `unknown` extends. */
type Spawner = unknown extends Stable.ChildProcessSpawner ? Unstable.ChildProcessSpawner : Stable.ChildProcessSpawner;

export interface LayerOptions {
  /** Owns the commands, and what they leave running. The default ends with the process. */
  runner?: Pick<Runner, "start"> | undefined;
  /** `"exit"` finishes a command without waiting for descendants that hold its output. */
  until?: "eof" | "exit" | undefined;
}

export function makeLayer(options?: LayerOptions): Layer.Layer<Spawner>;

/** Effect's `ChildProcessSpawner`, on pinfold. */
export const layer: Layer.Layer<Spawner>;
