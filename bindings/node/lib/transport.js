"use strict";

const { toError } = require("./errors.js");
const { isOldBun } = require("./host.js");
const { tightLimit } = require("./limits.js");
const { locate } = require("./locate.js");

/** @typedef {import("./connection.js").Link} Link */

/** @type {(() => Link) | undefined} */
let connect;
/** @type {Link | undefined} */
let current;

/** @param {boolean} musl */
function whyNoLibrary(musl) {
  if (musl) return "musl can't load a Go library";
  if (isOldBun) return "Bun below 1.4 hangs with a Go library";
  return tightLimit();
}

/** @returns {() => Link} */
function choose() {
  const asked = process.env.PINFOLD_TRANSPORT;
  if (asked && asked !== "library" && asked !== "stdio") {
    const message = `PINFOLD_TRANSPORT must be "library" or "stdio", not ${JSON.stringify(asked)}`;
    throw toError({ kind: "invalid", message });
  }
  const files = locate();
  const obstacle = whyNoLibrary(files.musl);
  if (obstacle && asked === "library") {
    throw toError({ kind: "unsupported", message: `PINFOLD_TRANSPORT is "library", but ${obstacle}` });
  }
  if (obstacle || asked === "stdio") {
    const { Server } = require("./server.js");
    return () => new Server(files.executable);
  }
  const { Library } = require("./library.js");
  return () => new Library(files);
}

/** The connection for new work. A server that has died, or no longer matches its host, gets a successor. */
function connection() {
  connect ??= choose();
  if (!current?.usable()) current = connect();
  return current;
}

module.exports = { connection };
