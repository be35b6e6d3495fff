// Uses pinfold, and then signals itself. It must die of that signal, and not spin.
// Usage: signalled.cjs SCENE SIGNAL
"use strict";

const { once } = require("node:events");
const vm = require("node:vm");
const { Worker } = require("node:worker_threads");
const pinfold = require("../../../bindings/node");

const [scene, signal] = process.argv.slice(2);

// On Linux, only a thread's first call has the library look at every handler. On macOS each does.
function meetTheLibraryOnAnotherThread() {
  const path = JSON.stringify(require.resolve("../../../bindings/node"));
  return once(new Worker(`require(${path}).run(["true"])`, { eval: true }), "exit");
}

async function main() {
  await pinfold.run(["true"]);
  if (scene === "break-on-sigint") {
    // Node installs its own handler again after this.
    vm.runInThisContext("1", { breakOnSigint: true });
    await meetTheLibraryOnAnotherThread();
  }
  if (scene === "listener") {
    // A listener's handler is for more than one signal.
    let heard = () => {};
    const listener = () => heard();
    process.on(signal, listener);
    await meetTheLibraryOnAnotherThread();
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
