// The contract of pi's BashOperations. adapters.test.js runs this in a folder with one version of pi or another.
import assert from "node:assert/strict";
import fs from "node:fs";
import { Runner } from "pinfold";
import { createBashOperations } from "pinfold/pi";

const pi = await import(process.env.PI);
const cwd = process.cwd();
const alive = (pid) => Number(pid) > 0 && fs.existsSync(`/proc/${Number(pid)}`);

/** What the model would read, whether the tool returns it or throws it. */
function callTool(input, signal, onUpdate) {
  return pi
    .createBashTool(cwd, { operations: createBashOperations() })
    .execute("id", input, signal, onUpdate)
    .then(
      (result) => result.content[0].text,
      (error) => error.message,
    );
}

async function exec(command, options, setup) {
  const chunks = [];
  const onData = (chunk) => chunks.push(chunk);
  const ending = await createBashOperations(setup)
    .exec(command, cwd, { onData, ...options })
    .catch((error) => ({ message: error.message }));
  return { ...ending, output: Buffer.concat(chunks).toString("latin1") };
}

const table = {
  "the tool runs bash, and reports a failure": async () => {
    assert.match(await callTool({ command: "[[ a ]] && echo out; echo err >&2; cat" }), /^out\nerr\n?$/);
    assert.match(await callTool({ command: "echo no; exit 3" }), /no\n.*exited with code 3/s);
    assert.match(await callTool({ command: "kill -9 $$" }), /code 137/);
  },
  "the tool does its own truncating": async () => {
    const text = await callTool({ command: "seq 300000" });
    assert.match(text, /300000\n.*of 30000[01]/s);
    fs.rmSync(/Full output: (\S+\.log)/.exec(text)[1]);
  },
  "the tool's timeout keeps the output and ends the tree": async () => {
    const text = await callTool({ command: "trap '' TERM; setsid sleep 30 & echo $!; wait", timeout: 3.5 });
    assert.match(text, /^\d+\n.*timed out after 3.5 seconds/s);
    assert.ok(!alive(Number.parseInt(text, 10)));
  },
  "the tool's abort does too": async () => {
    const abort = new AbortController();
    const onUpdate = (update) => update.content[0]?.text && abort.abort();
    const text = await callTool({ command: "setsid sleep 30 & echo $!; wait" }, abort.signal, onUpdate);
    assert.match(text, /^\d+\n.*Command aborted/s);
    assert.ok(!alive(Number.parseInt(text, 10)));
  },
  "exact messages": async () => {
    assert.deepEqual(await exec("sleep 30", { timeout: 0.05 }), { message: "timeout:0.05", output: "" });
    assert.deepEqual(await exec("echo ran", { signal: AbortSignal.abort() }), { message: "aborted", output: "" });
    await assert.rejects(createBashOperations().exec("true", "/no/such", { onData() {} }), /\/no\/such/);
  },
  "every byte, raw": async () => {
    const { exitCode, output } = await exec("printf '\\377'; head -c 5000000 /dev/zero", { timeout: 0 });
    assert.deepEqual([exitCode, output[0], output.length], [0, "\xff", 5_000_001]);
  },
  "env is the whole environment, and by default has pi's bin folder": async () => {
    assert.equal((await exec("echo $A$PI", { env: { A: "1" } })).output, "1\n");
    assert.ok((await exec("echo $PATH")).output.startsWith(`${cwd}/bin:`));
  },
  "a quiet descendant doesn't hold the call, and stays": async () => {
    const runner = new Runner();
    const { exitCode, output } = await exec("sleep 30 & echo $!", {}, { runner });
    assert.deepEqual([exitCode, alive(output)], [0, true]);
    await runner.close();
    assert.ok(!alive(output));
  },
  "the command can travel by stdin or env, as on Windows": async () => {
    for (const [commandTransport, args] of [
      ["stdin", ["-s"]],
      ["env", ["-c", 'eval "$PI_BASH_COMMAND"']],
    ]) {
      const windowsPi = { ...pi, getShellConfig: () => ({ shell: "bash", args, commandTransport }) };
      assert.deepEqual(await exec("echo hi", {}, { pi: windowsPi }), { exitCode: 0, output: "hi\n" });
    }
  },
};

// A first keeper that starts among many others could be later than the shortest timeout allows.
await exec("true");
await Promise.all(Object.entries(table).map(([name, check]) => check().catch((error) => console.error(name, error))));
console.log("checked");
