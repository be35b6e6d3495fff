// Runs request.json, writes result.json, and stays until that is taken away.
import fs from "node:fs";
import { setTimeout } from "node:timers/promises";
import { capabilities, run } from "pinfold";

const { argv, env, seconds } = JSON.parse(fs.readFileSync("request.json", "utf8"));
run(argv, { env, timeoutMs: seconds * 1000, graceMs: 100 }).then(async ({ outcome, cleanup, stdout }) => {
  const { transport } = await capabilities();
  fs.writeFileSync("partial.json", JSON.stringify({ outcome, cleanup, stdout, transport }));
  fs.renameSync("partial.json", "result.json");
  const deadline = Date.now() + 45_000;
  while (fs.existsSync("result.json") && Date.now() < deadline) await setTimeout(50);
});
