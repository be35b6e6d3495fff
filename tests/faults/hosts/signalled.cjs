// Uses pinfold, and then signals itself. It must die of that signal, and not spin.
// Usage: signalled.cjs SCENE SIGNAL
"use strict";

const vm = require("node:vm");
const pinfold = require("../../../bindings/node");

const [scene, signal] = process.argv.slice(2);

async function main() {
  await pinfold.run(["true"]);
  // Node installs its own handler again after this.
  if (scene === "break-on-sigint") vm.runInThisContext("1", { breakOnSigint: true });
  if (scene === "listener") {
    // A listener's handler is for more than one signal.
    let heard = () => {};
    const listener = () => heard();
    process.on(signal, listener);
    await pinfold.run(["true"]);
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
