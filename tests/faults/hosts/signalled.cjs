// Uses pinfold, and then signals itself. It must die of that signal, and not spin.
// Usage: signalled.cjs SCENE SIGNAL
"use strict";

const { once } = require("node:events");
const vm = require("node:vm");
const { Worker } = require("node:worker_threads");
const pinfold = require("../../../bindings/node");

const [scene, signal] = process.argv.slice(2);

// On macOS the library looks at every handler in each call. On Linux Node's usual calls
// don't, but a worker's last one does. This starts one, and gives the function that ends it.
async function startWorker() {
  const path = JSON.stringify(require.resolve("../../../bindings/node"));
  const source = `const { parentPort } = require("node:worker_threads");
    parentPort.once("message", () => {});
    require(${path}).run(["true"]).then(() => parentPort.postMessage("loaded"));`;
  const worker = new Worker(source, { eval: true });
  await once(worker, "message");
  return () => {
    worker.postMessage("end");
    return once(worker, "exit");
  };
}

async function main() {
  await pinfold.run(["true"]);
  if (scene === "break-on-sigint") {
    const endWorker = await startWorker();
    // Node installs its own handler again after this.
    vm.runInThisContext("1", { breakOnSigint: true });
    await endWorker();
  }
  if (scene === "listener") {
    // A listener's handler is for more than one signal.
    let heard = () => {};
    const listener = () => heard();
    const endWorker = await startWorker();
    process.on(signal, listener);
    await endWorker();
    for (let n = 0; n < 3; n++) {
      await new Promise((resolve) => {
        heard = () => resolve(undefined);
        process.kill(process.pid, signal);
      });
    }
    process.off(signal, listener);
  }
  await pinfold.run(["true"]);
  process.stdout.write("ready", () => process.kill(process.pid, signal));
}

setTimeout(() => process.exit(1), 30_000);
main();
