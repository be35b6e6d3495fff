// Answers the harness through the Node package.
// Usage: node --expose-gc driver.cjs run|runSync PORT
"use strict";

const assert = require("node:assert");
const net = require("node:net");
const pinfold = require("../../../../bindings/node");

const [runName, port] = process.argv.slice(2);
const runners = new Map();
const jobs = new Map();
const aborts = new Map();
let lastResult;

const camelCase = (name) => name.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase());
const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const isPlain = (value) => value?.constructor === Object;
const mapEntries = (fields, convert) => Object.fromEntries(Object.entries(fields).map(convert));
const snakeKeys = (fields) => mapEntries(fields, ([name, value]) => [snakeCase(name), value]);
const toStdio = (value) => value?.fd ?? value;

function toOption(name, value, body) {
  if (name === "input") return value === "text" ? body.toString() : body;
  if (name.endsWith("_ms") && ["Infinity", "-Infinity", "NaN"].includes(value)) return Number(value);
  if (!isPlain(value) || name === "env") return value;
  if (name === "extra_pipes") return mapEntries(value, ([fd, use]) => [fd, toStdio(use)]);
  return name.startsWith("std") ? toStdio(value) : toOptions(value);
}

function toOptions(fields, body) {
  return mapEntries(fields, ([name, value]) => [camelCase(name), toOption(name, value, body)]);
}

function resultReply(result) {
  lastResult = result;
  const { stdout, stderr, extraOutputs, usage, ...plain } = result;
  const extras = Object.entries(extraOutputs);
  const outputs = [stdout, stderr, ...extras.map(([, extra]) => extra.data)].map((data) => Buffer.from(data));
  const fields = {
    ...snakeKeys(plain),
    usage: snakeKeys(usage),
    binary: Buffer.isBuffer(stdout),
    stdout_size: outputs[0].length,
    stderr_size: outputs[1].length,
    extra_outputs: extras.map(([fd, extra], i) => ({ ...extra, data: null, fd, size: outputs[2 + i].length })),
  };
  return [fields, Buffer.concat(outputs)];
}

function errorFields(error) {
  // A bad option must also be of the class that Node's own functions throw.
  const isNative = error instanceof TypeError || error instanceof RangeError;
  const fits = error instanceof Error && isNative === ["invalid", "type"].includes(error.kind);
  const kind = fits ? error.kind : `an unexpected ${error.name}`;
  const { message, code, path, result } = error;
  return { kind, message, code, path, exit_code: result?.exitCode, stdout: result?.stdout };
}

async function nextPiece(entry) {
  entry.iterator ??= entry.job[Symbol.asyncIterator]();
  const { done, value } = await entry.iterator.next();
  if (done) return [{ done }];
  const fd = { stdout: 1, stderr: 2 }[value.stream] ?? value.stream;
  // As in readline, a line comes without its ending.
  return [{ fd, binary: Buffer.isBuffer(value.data) }, entry.byLine ? `${value.data}\n` : value.data];
}

async function answer({ id, op, spec, job: jobId, runner: runnerId, unread: _, ...fields }, body) {
  const runner = runners.get(runnerId) ?? pinfold;
  const { command, argv, ...options } = toOptions(spec ?? fields, body);
  const job = () => jobs.get(jobId).job;
  switch (op) {
    case "run": {
      const abort = new AbortController();
      aborts.set(id, abort);
      return resultReply(await runner[runName](command ?? argv, { ...options, signal: abort.signal }));
    }
    case "start": {
      const started = await runner.start(command ?? argv, options);
      jobs.set(id, { job: started, byLine: options.liveFormat === "lines" });
      return [{ pid: started.pid, id: started.id }];
    }
    case "capabilities": {
      const found = await runner.capabilities();
      assert.equal(found.transport, process.env.PINFOLD_TRANSPORT ?? found.transport);
      return [snakeKeys(found)];
    }
    case "render":
      return [{}, lastResult.render({ maxBytes: options.maxBytes })];
    case "job.wait":
      return resultReply(await job().wait(options));
    case "job.stop":
      return resultReply(await job().stop(options));
    case "job.next":
      return nextPiece(jobs.get(jobId));
    case "job.read": {
      const { text, ...place } = await job().read(fields.cursor);
      return [place, text];
    }
    case "job.screen":
      return [await job().screen()];
    case "job.processes":
      return [{ processes: (await job().processes()).map(snakeKeys) }];
    case "job.progress": {
      const progress = await job().progress(options);
      const [result, output] = progress.result ? resultReply(progress.result) : [null];
      return [{ ...progress, result, rendered: progress.render() }, output];
    }
    case "runner.jobs":
      return [{ jobs: runner.jobs().map((found) => ({ id: found.id, pid: found.pid })) }];
    case "shell.cwd":
      return [{}, runner.cwd];
    case "shell.tools":
      return [{ tools: runner.tools.map(snakeKeys) }];
    case "shell.call": {
      aborts.set(id, new AbortController());
      return [{}, await runner.call(fields.tool, JSON.parse(body), { signal: aborts.get(id).signal })];
    }
    case "job.wait_for": {
      const { text, pattern, ...rest } = options;
      return [await job().waitFor(text ?? new RegExp(pattern), rest)];
    }
  }
  await {
    // A server's worker costs as much to start as Node itself, which the timed steps leave out too.
    hello: () => process.env.PINFOLD_TRANSPORT === "stdio" && new pinfold.Runner().closeSync(),
    cancel: () => aborts.get(fields.target).abort(),
    "runner.open": () => runners.set(id, new pinfold.Runner(options)),
    "shell.open": () => runners.set(id, new pinfold.Shell(options)),
    "runner.close": () => (runName === "runSync" ? runner.closeSync() : runner.close()),
    "job.signal": () => job().signal(fields.signal),
    "job.set_timeout": () => job().setTimeout(fields.timeout_ms),
    "job.write": () => job().write(fields.text ? body.toString() : body, fields.fd),
    "job.press": () => job().press(...fields.keys),
    "job.resize": () => job().resize(fields.cols, fields.rows),
    "job.close_input": () => job().closeStdin(fields.fd),
    "job.drop": () => jobs.delete(jobId) && globalThis.gc(),
    "host.setenv": () => Object.assign(process.env, { [fields.name]: fields.value }),
    "host.chdir": () => process.chdir(fields.path),
    "host.umask": () => process.umask(fields.mask),
  }[op]();
  return [{}];
}

const harness = net.connect({ host: "127.0.0.1", port: Number(port), noDelay: true });

function send(head, body = "") {
  aborts.delete(head.id);
  const parts = [Buffer.alloc(8), Buffer.from(JSON.stringify(head)), Buffer.from(body)];
  parts[0].writeUInt32LE(parts[1].length, 0);
  parts[0].writeUInt32LE(parts[2].length, 4);
  harness.write(Buffer.concat(parts));
}

// The socket itself buffers a frame until all of it is there.
let sizes;
harness.on("readable", () => {
  for (;;) {
    sizes ??= harness.read(8);
    const frame = sizes && harness.read(sizes.readUInt32LE(0) + sizes.readUInt32LE(4));
    if (!frame) return;
    const bodyStart = sizes.readUInt32LE(0);
    sizes = undefined;
    const request = JSON.parse(frame.toString("utf8", 0, bodyStart), (_, value) =>
      value?.base64 ? Buffer.from(value.base64, "base64") : value,
    );
    answer(request, frame.subarray(bodyStart)).then(
      ([ok, body]) => send({ id: request.id, ok }, body),
      (error) => send({ id: request.id, error: errorFields(error) }),
    );
  }
});

// The process must now exit by itself.
harness.on("end", () => {
  for (const { job } of jobs.values()) job.unref();
});
