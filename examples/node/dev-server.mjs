// Starts a server, waits until it is ready, queries it, reads its log and takes it all back.
import { once } from "node:events";
import { createServer } from "node:net";
import { Runner } from "pinfold";

const SERVER = `
  const server = require("node:http").createServer((request, response) => {
    console.log(request.method, request.url);
    response.end("hello");
  });
  server.listen(0, "127.0.0.1", () => console.log("ready on port " + server.address().port + "."));`;
const CLIENT = `require("node:http").get(process.argv[1], (response) => response.pipe(process.stdout))`;

const runner = new Runner({ timeoutMs: 30_000 });
let port;
try {
  const server = await runner.start([process.execPath, "-e", SERVER]);
  const ready = await server.waitFor(/ready on port (\d+)\.\n/);
  port = Number(ready.groups[0]);

  const query = await runner.run([process.execPath, "-e", CLIENT, `http://127.0.0.1:${port}/greeting`], {
    check: true,
  });
  console.log("reply:", query.stdout);

  await server.waitFor("\n", { cursor: ready.cursor });
  const log = await server.read(ready.cursor);
  console.log("new in the log:", log.text.trim());
} finally {
  await runner.close();
}

// This fails with EADDRINUSE if anything is left.
const probe = createServer().listen(port, "127.0.0.1");
await once(probe, "listening");
probe.close();
console.log("the port is free");
