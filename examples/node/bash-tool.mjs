// opencode's bash tool, written directly on run. Unlike the original, it keeps the output of a command
// that times out, and never cuts in the middle of a character.
import { run } from "pinfold";

const DEFAULT_SHELL = process.platform === "win32" ? undefined : "/bin/sh";

/**
 * @param {{command: string, workdir?: string, timeout?: number}} input
 * @param {{shell?: string, signal?: AbortSignal}} [context]
 * @returns {Promise<{output: string, truncated: boolean, exit?: number, timeout?: true}>}
 */
export async function bash({ command, workdir, timeout = 120_000 }, { shell = DEFAULT_SHELL, signal } = {}) {
  if (!Number.isInteger(timeout) || timeout <= 0 || timeout > 600_000) {
    throw new RangeError("timeout must be a whole number of milliseconds, from 1 to 600000");
  }
  const result = await run(command, {
    shell,
    signal,
    unattended: false,
    cwd: workdir,
    timeoutMs: timeout,
    graceMs: 3000,
    merge: true,
    truncate: "head",
    onLeftovers: "keep",
  });
  const { stdout: output, truncated, outcome, exitCode } = result;
  if (outcome === "timed_out") return { output, truncated, timeout: true };
  if (outcome !== "exited" || exitCode === null) throw new Error(result.render());
  return { output, truncated, exit: exitCode };
}
