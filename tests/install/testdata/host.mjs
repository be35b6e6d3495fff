// Runs request.json, writes result.json, and stays until its stdin ends.
import fs from "node:fs";
import process from "node:process";
import { capabilities, run } from "pinfold";

const { argv, env, seconds } = JSON.parse(fs.readFileSync("request.json", "utf8"));
run(argv, { env, timeoutMs: seconds * 1000, graceMs: 100 }).then(async ({ outcome, cleanup, stdout }) => {
  const { transport } = await capabilities();
  fs.writeFileSync("partial.json", JSON.stringify({ outcome, cleanup, stdout, transport }));
  fs.renameSync("partial.json", "result.json");
  process.stdin.resume();
});
