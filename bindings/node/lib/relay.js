"use strict";

/**
 * @typedef {object} RelayData
 * @property {string[]} argv
 * @property {number[]} pipes Where in `options.stdio` the requests and the replies go.
 * @property {boolean} orphan The child is a shell that leaves the server running.
 * @property {string} [owner] A path that is there for as long as the thread that wants the server.
 * @property {import("node:child_process").SpawnOptions} options
 * @property {import("node:worker_threads").MessagePort} port Takes requests, and null to end the server.
 * @property {import("node:worker_threads").MessagePort} blockingPort Gives the replies to blocking calls.
 * @property {Int32Array} shared The count of what was posted, and 1 once the server has exited.
 */
/** @typedef {{json: string, body: Uint8Array} | {ended: string}} Relayed */

/**
 * The body of the worker thread that owns `pinfold serve`. JavaScript can't block on a pipe, but it can
 * block on a thread, so this lets `runSync` share a server with everything else.
 *
 * It runs from its source text, so that a bundle needs no second file. It may therefore use nothing
 * from outside, and no inner function with a name, which bundlers wrap in a helper.
 * @param {NodeJS.Require} load
 */
function relay(load) {
  /** @type {RelayData} */
  const { argv, pipes, orphan, owner, options, port, blockingPort, shared } = load("node:worker_threads").workerData;
  /** @type {import("node:child_process").ChildProcess} */
  let server;
  /** @type {import("node:stream").Duplex} */
  let requests;
  let complaint = "";
  let blockingId = -1;

  const replies = new (load("node:events").EventEmitter)();
  replies.on("post", (/** @type {typeof port} */ to, /** @type {Relayed} */ relayed) => {
    to.postMessage(relayed, "body" in relayed ? [/** @type {ArrayBuffer} */ (relayed.body.buffer)] : []);
    if (to !== blockingPort) return;
    Atomics.add(shared, 0, 1);
    Atomics.notify(shared, 0);
  });
  replies.once("end", (/** @type {string} */ ended) => {
    Atomics.store(shared, 1, 1);
    replies.emit("post", port, { ended });
    replies.emit("post", blockingPort, { ended });
  });

  try {
    server = load("node:child_process").spawn(argv[0], argv.slice(1), options);
    server.on("error", (error) => replies.emit("end", error.message));
    requests = /** @type {typeof requests} */ (server.stdio[pipes[0]]);
    requests.on("error", () => {}); // The close tells of it.
  } catch (error) {
    replies.emit("end", String(error));
    return;
  }
  const repliesEnded = new Promise((resolve) => server.stdio[pipes[1]]?.on("end", resolve).on("close", resolve));
  repliesEnded.then(() => Atomics.store(shared, 1, 1));
  server.on("close", async (code, signal) => {
    // The status of an orphan is not to be had, and Bun tells of the close as soon as its shell has exited.
    if (orphan) await repliesEnded;
    replies.emit("end", `${orphan ? "its replies ended" : (signal ?? `exit code ${code}`)} ${complaint}`.trim());
  });
  server.stderr?.on("data", (text) => {
    if (complaint.length < 1000) complaint += text;
  });

  // Deno, and Bun before 1.4, let this worker outlive the one that started it, and give no event for that.
  if (owner) {
    const watch = setInterval(() => load("node:fs").existsSync(owner) || requests.end(), 250);
    server.on("close", () => clearInterval(watch));
  }

  port.on("message", (/** @type {{json: string, body: Uint8Array, blockingId?: number} | null} */ request) => {
    if (request === null) {
      requests.end();
      return;
    }
    blockingId = request.blockingId ?? blockingId;
    const size = Buffer.byteLength(request.json);
    const small = request.body.length <= 65536;
    const frame = Buffer.allocUnsafe(8 + size + (small ? request.body.length : 0));
    frame.writeUInt32LE(size, 0);
    frame.writeUInt32LE(request.body.length, 4);
    frame.write(request.json, 8);
    if (small) frame.set(request.body, 8 + size);
    requests.write(frame);
    if (!small) requests.write(request.body);
  });

  // The parts of the frame being read: its lengths, its JSON and its body.
  let parts = [Buffer.alloc(8)];
  let index = 0;
  let filled = 0;
  server.stdio[pipes[1]]?.on("data", (/** @type {Buffer} */ chunk) => {
    for (let offset = 0; ; ) {
      const copied = chunk.copy(parts[index], filled, offset);
      offset += copied;
      filled += copied;
      if (filled < parts[index].length) return;
      filled = 0;
      if (++index === 1) {
        parts.push(Buffer.allocUnsafe(parts[0].readUInt32LE(0)), Buffer.allocUnsafeSlow(parts[0].readUInt32LE(4)));
      } else if (index === 3) {
        const json = parts[1].toString();
        const blocking = blockingId >= 0 && JSON.parse(json).id === blockingId;
        if (blocking) blockingId = -1;
        replies.emit("post", blocking ? blockingPort : port, { json, body: parts[2] });
        parts = [parts[0]];
        index = 0;
      }
    }
  });
}

module.exports = { relay };
