import path from "node:path";
import pinfold from "../index.mjs";

/** @import {BashOperations, BashOptions, Pi} from "./pi.mjs" */

/**
 * Both imports stand in a `try`, so that a bundler lets the missing one pass.
 * @returns {Promise<Pi>}
 */
async function importPi() {
  try {
    return await import("@earendil-works/pi-coding-agent");
  } catch (error) {
    try {
      return await import("@mariozechner/pi-coding-agent");
    } catch {
      throw error;
    }
  }
}

/**
 * pi's own environment for a shell, which it doesn't export.
 * @param {Pi} pi
 */
function shellEnv(pi) {
  const name = Object.keys(process.env).find((key) => key.toUpperCase() === "PATH") ?? "PATH";
  const folders = process.env[name]?.split(path.delimiter).filter(Boolean) ?? [];
  const bin = path.join(pi.getAgentDir(), "bin");
  return { ...process.env, [name]: (folders.includes(bin) ? folders : [bin, ...folders]).join(path.delimiter) };
}

/** @type {(options?: BashOptions) => BashOperations} */
export function createBashOperations({ pi, shellPath, runner = pinfold } = {}) {
  return {
    async exec(command, cwd, { onData, signal, timeout, env }) {
      if (signal?.aborted) throw new Error("aborted");
      pi ??= await importPi();
      const { shell, args, commandTransport = "argv" } = pi.getShellConfig(shellPath);
      const result = await runner.run([shell, ...args, ...(commandTransport === "argv" ? [command] : [])], {
        cwd,
        env: { ...(env ?? shellEnv(pi)), ...(commandTransport === "env" && { PI_BASH_COMMAND: command }) },
        inheritEnv: false,
        unattended: false,
        input: commandTransport === "stdin" ? command : undefined,
        signal,
        timeoutMs: timeout !== undefined && timeout > 0 ? timeout * 1000 : null,
        graceMs: 0,
        onLeftovers: "keep",
        merge: true,
        maxOutputBytes: 0,
        liveFormat: "bytes",
        onStdout: onData,
      });
      // pi matches on these two messages.
      if (signal?.aborted || result.outcome === "canceled") throw new Error("aborted");
      if (result.outcome === "timed_out") throw new Error(`timeout:${timeout}`);
      if (result.exitCode !== null) return { exitCode: result.exitCode };
      // An older pi would take null for success.
      if (result.signalNumber === null) throw new Error(`the command ended as ${result.outcome}`);
      return { exitCode: 128 + result.signalNumber };
    },
  };
}
