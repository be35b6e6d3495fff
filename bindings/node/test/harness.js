"use strict";

const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");

const PACKAGE = path.dirname(__dirname);
const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "pinfold-node-")));
process.on("exit", () => fs.rmSync(root, { recursive: true, force: true }));

const isNode = !process.versions.bun && !process.versions.deno;
const tempDir = () => fs.mkdtempSync(path.join(root, "t"));

/** A folder in which "pinfold" resolves, with copies of the given files. */
function project(...files) {
  const dir = tempDir();
  fs.mkdirSync(path.join(dir, "node_modules"));
  fs.writeFileSync(path.join(dir, "package.json"), "{}");
  fs.symlinkSync(PACKAGE, path.join(dir, "node_modules/pinfold"));
  for (const file of files) fs.copyFileSync(file, path.join(dir, path.basename(file)));
  return dir;
}

/** An installed copy of the package, whose native folder has the given files from build/. */
function install(dir, natives = ["pinfold", "libpinfold.so", "pinfold.node"]) {
  const copy = path.join(dir, "node_modules/pinfold");
  fs.mkdirSync(path.join(copy, "native"), { recursive: true });
  for (const name of ["index.js", "index.mjs", "package.json", "bin", "lib", "adapters"]) {
    fs.cpSync(path.join(PACKAGE, name), path.join(copy, name), { recursive: true });
  }
  for (const name of natives) fs.symlinkSync(path.join(PACKAGE, "../../build", name), path.join(copy, "native", name));
  return copy;
}

/** A zombie counts as gone only when asked, since an orphan's is for init to reap. */
function alive(pid, { zombies = true } = {}) {
  assert.ok(Number(pid) > 0, `not a pid: ${pid}`);
  try {
    process.kill(Number(pid), 0);
    return zombies || !/\) Z /.test(fs.readFileSync(`/proc/${Number(pid)}/stat`, "latin1"));
  } catch {
    return false;
  }
}

/** The ancestor of `pid` that is a child of `top`. */
function ancestorBelow(pid, top) {
  const parent = Number(/\) . (\d+)/.exec(fs.readFileSync(`/proc/${pid}/stat`, "latin1"))[1]);
  return parent === top ? pid : ancestorBelow(parent, top);
}

async function eventually(condition, what = String(condition)) {
  for (const deadline = Date.now() + 15_000; !(await condition()); await sleep(10)) {
    assert.ok(Date.now() < deadline, `never happened: ${what}`);
  }
}

const dies = (pid) => eventually(() => !alive(pid, { zombies: false }), `the end of ${pid}`);

/** Runs a script with this runtime. `before` is shell code that prepares its process. `done` gives how it ended, and `line()` its first line. */
function script(file, { env, flags = [], cwd, before } = {}) {
  const runtimeFlags = process.versions.deno ? ["run", "-A", ...flags.map((flag) => `--v8-flags=${flag}`)] : flags;
  const argv = [...(before ? ["sh", "-c", `${before}; exec "$@"`, "sh"] : []), process.execPath, ...runtimeFlags, file];
  const child = spawn(argv[0], argv.slice(1), {
    cwd,
    env: { ...process.env, NODE_TEST_CONTEXT: undefined, ...env },
    timeout: 55_000,
    killSignal: "SIGKILL",
  });
  const seen = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (seen[name] += text));
  const done = new Promise((resolve) => child.on("close", (code, signal) => resolve({ code, signal, ...seen })));
  const line = async () => {
    await eventually(() => seen.stdout.includes("\n") || assert.equal(seen.stderr, ""));
    return seen.stdout.split("\n")[0];
  };
  /** It must exit by itself, with 0 and no complaint. */
  const output = async () => {
    const { code, signal, stdout, stderr } = await done;
    assert.deepEqual({ code, signal, stderr }, { code: 0, signal: null, stderr: "" });
    return stdout.trim();
  };
  return { child, done, line, output };
}

/** Runs an async function in a process of its own, where it gets the package, assert and this module. */
function host(main, { from = PACKAGE, ...options } = {}) {
  const file = path.join(tempDir(), "host.cjs");
  const given = [from, "node:assert/strict", __filename].map((name) => `require(${JSON.stringify(name)})`);
  fs.writeFileSync(file, `(${main})(${given}).catch((error) => { console.error(error); process.exit(1); });`);
  return script(file, options);
}

module.exports = {
  PACKAGE,
  alive,
  ancestorBelow,
  dies,
  eventually,
  host,
  install,
  isNode,
  project,
  script,
  sleep,
  tempDir,
};
