// The contenders for the Shell, terminals and the sandbox. Each returns 1 if its output was right.
import { exec } from "node:child_process";
import { createRequire } from "node:module";
import { promisify } from "node:util";

const require = createRequire(import.meta.url);
const pinfold = require("../../../bindings/node");
const saidHi = (text) => Number(text.trim() === "hi");

const made = new Map();
function kept(name, make) {
  if (!made.has(name)) made.set(name, make());
  return made.get(name);
}

export const ours = {
  async shell({ argv, file }) {
    const shell = await kept(`shell ${file}`, async () => {
      const shell = new pinfold.Shell();
      if (file) await shell.run(`source '${file}'`, { check: true });
      return shell;
    });
    return saidHi((await shell.run(argv.join(" "))).stdout);
  },
  terminal: async ({ argv }) => saidHi((await pinfold.run(argv, { pty: true })).stdout),
  async screen({ argv }) {
    const job = await pinfold.start(argv, { pty: true });
    await job.wait();
    return Number((await job.screen()).text.includes("compiled"));
  },
  async repl({ argv }) {
    const job = await kept("repl", async () => {
      const job = await pinfold.start(argv, { pty: true });
      await job.progress();
      return job;
    });
    await job.write("6 * 7\n");
    return Number((await job.progress()).text.includes("42"));
  },
  async sandbox({ argv }) {
    return saidHi((await kept("sandbox", () => new pinfold.Runner({ sandbox: true })).run(argv)).stdout);
  },
};

async function onXterm(argv) {
  const size = { cols: 120, rows: 40 };
  const terminal = new (require("@xterm/headless").Terminal)({ ...size, allowProposedApi: true });
  const child = require("node-pty").spawn(argv[0], argv.slice(1), size);
  child.onData((data) => terminal.write(data));
  await new Promise((resolve) => child.onExit(resolve));
  await new Promise((resolve) => terminal.write("", resolve));
  const screen = terminal.buffer.active;
  const text = screen.getLine(screen.baseY).translateToString(true);
  terminal.dispose();
  return text;
}

export const peers = {
  "node-pty": {
    terminal: async ({ argv }) => saidHi(await onXterm(argv)),
    screen: async ({ argv }) => Number((await onXterm(argv)).includes("compiled")),
  },
  "sandbox-runtime": {
    async sandbox({ argv }) {
      const manager = await kept("sandbox-runtime", async () => {
        const { SandboxManager } = await import("@anthropic-ai/sandbox-runtime");
        await SandboxManager.initialize({
          network: { allowedDomains: [], deniedDomains: [] },
          filesystem: { denyRead: [], allowWrite: ["."], denyWrite: [] },
        });
        return SandboxManager;
      });
      const { stdout } = await promisify(exec)(await manager.wrapWithSandbox(argv.join(" ")));
      manager.cleanupAfterCommand();
      return saidHi(stdout);
    },
  },
};
