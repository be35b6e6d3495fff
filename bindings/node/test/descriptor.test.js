"use strict";

const assert = require("node:assert/strict");
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const { PassThrough } = require("node:stream");
const { describe, test } = require("node:test");
const { capabilities, run, runSync } = require("../index.js");
const { isNode, sleep, tempDir } = require("./harness.js");

const overStdio = capabilities().transport === "stdio";

describe("an open file", { concurrency: true }, () => {
  test("is unsupported over stdio", { skip: !overStdio }, () =>
    assert.rejects(run("true", { stdout: 2 }), { kind: "unsupported" }),
  );

  test("may be a descriptor, a FileHandle or a stream, and stays open", { skip: overStdio }, async () => {
    const dir = tempDir();
    fs.writeFileSync(`${dir}/in`, "skip,data");
    const stdin = fs.openSync(`${dir}/in`);
    fs.readSync(stdin, Buffer.alloc(5));
    const stdout = await fs.promises.open(`${dir}/out`, "w");
    const stream = fs.createWriteStream(`${dir}/err`);
    assert.throws(() => runSync("true", { stderr: stream }), /stderr is not open yet/);
    await once(stream, "ready");
    const result = await run("cat; echo 2 >&2; echo 3 >&3", {
      stdin,
      stdout,
      stderr: stream,
      extraPipes: { 3: stream },
    });
    await stdout.write("!");
    await stdout.close();
    const written = ["out", "err"].map((name) => fs.readFileSync(`${dir}/${name}`, "utf8"));
    assert.deepEqual([result.stdout, ...written], ["", "data!", "2\n3\n"]);
    await assert.rejects(run("true", { stdout }), /stdout is closed/);
    fs.closeSync(stdin);
    stream.close();
  });

  test("may be closed as soon as the call returns, in a burst too", { skip: overStdio }, async () => {
    const dir = tempDir();
    const burst = Array.from({ length: 40 }, (_, index) => {
      const stdout = fs.openSync(`${dir}/${index}`, "w");
      const running = run(["printf", String(index)], { stdout });
      fs.closeSync(stdout);
      return running;
    });
    await Promise.all(burst);
    for (const name of fs.readdirSync(dir)) assert.equal(fs.readFileSync(`${dir}/${name}`, "utf8"), name);
  });

  test("may be a socket, of which the host then reads nothing", { skip: overStdio || !isNode }, async () => {
    const server = net.createServer().listen(`${tempDir()}/socket`);
    const client = net.connect(server.address());
    const [socket] = await once(server, "connection");
    const running = run("echo ready; tr a-z A-Z", { stdin: socket, stdout: socket });
    await once(client, "data");
    await sleep(50); // so that tr finds nothing to read at first
    client.end("late");
    const [[answer], { ok }] = await Promise.all([once(client, "data"), running]);
    assert.deepEqual([String(answer), ok], ["LATE", true]);
    socket.destroy();
    server.close();
  });

  test("is the only kind of stream that will do", async () => {
    await assert.rejects(run("true", { stdin: new PassThrough() }), /stdin takes .* data goes in input/);
    await assert.rejects(run("true", { stdout: -1 }), { name: "TypeError", option: "stdout" });
    await assert.rejects(run("true", { stdout: 987 }), /stdout/);
  });
});
