"use strict";

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { describe, test } = require("node:test");
const { spawn } = require("../adapters/child_process.js");
const { capabilities } = require("../index.js");
const { alive, dies, host, isNode } = require("./harness.js");
const { EVERYWHERE, WITH_FILES, WITH_SOCKETS, answer, closed, firstLine, sh } = require("./spawn-table.js");

const inLibrary = capabilities().transport === "library";
const hasSockets = isNode && inLibrary;

describe("spawn is like Node's", { concurrency: 8 }, () => {
  // Bun's and Deno's own spawn are not the standard, so the answers always come from a Node.
  const node = isNode ? process.execPath : (process.env.PINFOLD_TEST_NODE ?? "node");
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
  const answers = JSON.parse(execFileSync(node, [`${__dirname}/spawn-table.js`], { env, timeout: 50_000 }));
  const rows = { ...EVERYWHERE, ...(inLibrary && WITH_FILES), ...(hasSockets && WITH_SOCKETS) };
  for (const [name, row] of Object.entries(rows)) {
    test(name, async () => assert.deepEqual(await answer(row, spawn), answers[name]));
  }
});

describe("spawn", { concurrency: 4 }, () => {
  for (const [ending, end] of Object.entries({
    "its exit": (child) => child.stdin.end(),
    kill: (child) => child.kill(),
    SIGKILL: (child) => child.kill("SIGKILL"),
  })) {
    test(`ends the whole tree with ${ending}`, async () => {
      const child = sh(spawn, "setsid sleep 30 & echo $!; read line");
      const daemon = await firstLine(child);
      assert.ok(alive(daemon));
      end(child);
      await closed(child);
      assert.deepEqual([alive(daemon), alive(child.pid)], [false, false]);
    });
  }

  test("ends the whole tree with the host", async () => {
    const { child, line } = host(async (_, __, { PACKAGE }) => {
      const { spawn } = require(`${PACKAGE}/adapters/child_process.js`);
      spawn("sh", ["-c", "setsid sleep 30 & echo $!; wait"], { stdio: "inherit", detached: true });
    });
    const daemon = await line();
    assert.ok(alive(daemon));
    child.kill("SIGKILL");
    await dies(daemon);
  });

  test("lets the host exit once all is unreferenced", async () => {
    const pid = await host(async (_, __, { PACKAGE }) => {
      const child = require(`${PACKAGE}/adapters/child_process.js`).spawn("sleep", ["58"]);
      for (const part of [child, ...child.stdio]) part.unref();
      console.log(child.pid);
    }).output();
    await dies(pid);
  });

  test("refuses by name what it can't do", () => {
    const refused = (options, message) => assert.throws(() => spawn("true", options), { kind: "unsupported", message });
    refused({ stdio: ["pipe", "pipe", "pipe", "ipc"] }, /IPC/);
    refused({ uid: process.getuid() + 1 }, /uid/);
    refused({ gid: process.getgid() + 1 }, /gid/);
    refused({ argv0: "other" }, /argv0/);
    if (!hasSockets) refused({ stdio: ["pipe", "pipe", "pipe", "pipe"] }, /beyond stderr/);
    if (!hasSockets) refused({ stdio: [spawn("true").stdout] }, /use pipe\(\)/);
    if (!inLibrary) refused({ stdio: ["pipe", 2] }, /stdout/);
  });

  test("carries the MCP SDK's stdio transport", { skip: !isNode }, () =>
    host(async (_, assert, { PACKAGE, alive, dies }) => {
      const load = require("node:module").createRequire(`${PACKAGE}/`);
      require("node:child_process").spawn = load("pinfold/child_process").spawn;
      const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
      const { StdioClientTransport } = load("@modelcontextprotocol/sdk/client/stdio.js");
      const serve = (load) => {
        const { McpServer } = load("@modelcontextprotocol/sdk/server/mcp.js");
        const { StdioServerTransport } = load("@modelcontextprotocol/sdk/server/stdio.js");
        const server = new McpServer({ name: "leaky", version: "1" });
        server.registerTool("leak", {}, () => {
          const daemon = load("node:child_process").spawn("sleep", ["30"], { detached: true, stdio: "ignore" });
          daemon.unref();
          return { content: [{ type: "text", text: String(daemon.pid) }] };
        });
        server.connect(new StdioServerTransport());
      };
      const client = new Client({ name: "test", version: "1" });
      await assert.rejects(client.connect(new StdioClientTransport({ command: "no-such-server" })), { code: "ENOENT" });
      await client.close();
      const args = ["-e", `(${serve})(require)`];
      await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd: PACKAGE }));
      const daemon = (await client.callTool({ name: "leak" })).content[0].text;
      assert.ok(alive(daemon));
      await client.close();
      await dies(daemon);
    }).output(),
  );

  test("carries vscode-jsonrpc", { skip: !isNode }, async () => {
    const rpc = require("vscode-jsonrpc/node");
    const serve = (rpc) => {
      const connection = rpc.createMessageConnection(process.stdin, process.stdout);
      connection.onRequest("shout", ({ text }) => text.toUpperCase());
      connection.listen();
    };
    const child = spawn(process.execPath, ["-e", `(${serve})(require("vscode-jsonrpc/node"))`], { cwd: __dirname });
    const connection = rpc.createMessageConnection(child.stdout, child.stdin);
    connection.listen();
    const texts = Array.from({ length: 50 }, (_, index) => "é".repeat(index ** 3));
    const shouted = await Promise.all(texts.map((text) => connection.sendRequest("shout", { text })));
    assert.ok(shouted.every((text, index) => text === texts[index].toUpperCase()));
    const told = new Promise((resolve) => connection.onClose(resolve));
    child.kill();
    await Promise.all([told, closed(child)]);
    connection.dispose();
  });
});
