"use strict";

// Runs the suite over each transport and in each runtime. Arguments pick runs by name.

const { execFile } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const tools = process.env.PINFOLD_TOOLS ?? path.join(os.homedir(), ".cache/pinfold-tools");
const everything = fs.readdirSync(__dirname).filter((name) => name.endsWith(".test.js"));
// Only some runs have the adapters, which take long to load, and the layout, which is the same in all.
const core = everything.filter((name) => name !== "adapters.test.js" && name !== "layout.test.js");
const node = (program) => [program, "--test"];
const bun = (program) => [program, "test", "--timeout", "60000"];
const deno = (program) => [program, "test", "--allow-all", "--no-check", "--no-lock"];

const runs = [
  ["node", node(process.execPath), "library", core],
  ["node-stdio", node(process.execPath), "stdio", core],
  ["node24", node(`${tools}/conda/bin/node`), "library", everything],
  ["bun-stdio", bun(`${tools}/hosts/bun/bin/bun`), "stdio", everything],
  ["node18", node(`${tools}/hosts/node18/env/bin/node`), "library", core],
  ["bun", bun(`${tools}/hosts/bun/bin/bun`), "library", core],
  ["bun1.3", bun(`${tools}/bun1.3/bin/bun`), "", core],
  ["deno", deno(`${tools}/hosts/deno/deno`), "library", core],
  ["deno-stdio", deno(`${tools}/hosts/deno/deno`), "stdio", core],
];
// Without Node 24, the machine's own Node checks the adapters.
if (!fs.existsSync(runs[2][1][0])) runs[0][3] = everything;

const asked = process.argv.slice(2);
const queue = [];
for (const [name, argv, transport, files] of runs) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  if (fs.existsSync(argv[0])) {
    queue.push(...files.map((file) => ({ name, argv, transport, file })));
  } else {
    console.log(`${name}: skipped, because ${argv[0]} is missing (see .ci/setup/node.sh)`);
    if (process.env.CI === "true") process.exitCode = 1;
  }
}

function runNext() {
  const next = queue.shift();
  if (!next) return;
  const { name, argv, transport, file } = next;
  const env = { ...process.env, PINFOLD_TRANSPORT: transport, NO_COLOR: "1", PINFOLD_TEST_NODE: process.execPath };
  const options = { cwd: path.dirname(__dirname), env, timeout: 120_000, killSignal: "SIGKILL" };
  execFile(argv[0], [...argv.slice(1), `./test/${file}`], options, (error, stdout, stderr) => {
    console.log(`${error ? "FAIL" : "ok  "} ${name} ${file}`);
    if (error) {
      console.log(stdout, stderr);
      process.exitCode = 1;
    }
    runNext();
  });
}

// Tests mostly wait, so there are more at once than cores.
for (let lane = 0; lane < os.cpus().length + 2; lane++) runNext();
