"use strict";

const fs = require("node:fs");
const { isMainThread } = require("node:worker_threads");
const { isNode, isOldBun } = require("./host.js");

/** @import {RelayData} from "./relay.js" */

const relayOutlivesWorker = isOldBun || Boolean(process.versions.deno);

/**
 * The server needs the host's stdio for `inherit`, on descriptors that don't carry the protocol.
 * @param {string} executable
 * @param {number | undefined} thread The calling one's id.
 * @returns {Pick<RelayData, "argv" | "options" | "pipes" | "orphan" | "owner">}
 */
function serveCommand(executable, thread) {
  const serve = [executable, "serve", "--host-pid", String(process.pid)];
  const hasShell = process.platform !== "win32" && fs.existsSync("/bin/sh");
  // A terminated worker runs no more code, so its child would stay a zombie. Init reaps an orphan,
  // unless this process is init.
  const orphan = hasShell && !isMainThread && !relayOutlivesWorker && process.pid !== 1;
  /** @type {(argv: string[], stdio: import("node:child_process").StdioOptions, pipes?: number[]) => any} */
  const command = (argv, stdio, pipes = [0, 1]) => ({
    argv,
    pipes,
    orphan,
    owner: relayOutlivesWorker && !isMainThread && thread ? `/proc/self/task/${thread}` : undefined,
    // Detached, so that neither the terminal's Ctrl-C nor libuv's own Job Object reaches it.
    options: { stdio, detached: true, windowsHide: true, env: { ...process.env } },
  });
  if (isNode && process.platform !== "win32") {
    const argv = [...serve, "--host-stdio", "3,4,5"];
    if (!orphan) return command(argv, ["pipe", "pipe", "pipe", 0, 1, 2]);
    // Node closes a child's stdin when it exits, as the shell does at once.
    const shell = ["/bin/sh", "-c", '"$@" <&6 6<&- &', "sh"];
    return command([...shell, ...argv], ["ignore", "pipe", "pipe", 0, 1, 2, "pipe"], [6, 1]);
  }
  if (!hasShell) return command(serve, ["pipe", "pipe", "inherit"]);
  // Bun and Deno can pass 0 and 1 only as themselves, so a shell moves them before it becomes the server.
  const script = `exec 5<&0 6>&1; exec "$@" <&3 >&4 3>&- 4>&- ${orphan ? "&" : ""}`;
  const stdio = /** @type {const} */ (["inherit", "inherit", "inherit", "pipe", "pipe"]);
  return command(["/bin/sh", "-c", script, "sh", ...serve, "--host-stdio", "5,6,2"], [...stdio], [3, 4]);
}

module.exports = { serveCommand };
