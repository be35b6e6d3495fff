"use strict";

const { toError, typeError } = require("./errors.js");
const { connection } = require("./transport.js");

/**
 * The descriptor of a FileHandle, a file's stream, a socket or one of the process's own streams.
 * @param {any} open
 * @returns {unknown}
 */
function descriptorOf(open) {
  if (typeof open === "number") return open;
  // A socket's is nowhere else, and child_process takes it from there too.
  return open.fd ?? open._handle?.fd;
}

/**
 * Stops the host from reading ahead on a socket, which would take what is meant for the command.
 * `resume()` starts it again. `pause()` alone goes on until a buffer is full.
 * @param {any} socket
 */
function stopReading(socket) {
  if (!socket._handle?.readStop) return;
  socket.pause();
  socket._handle.reading = false;
  socket._handle.readStop();
  socket._readableState.reading = false;
}

/**
 * @param {string} name
 * @param {any} open
 */
function toDescriptor(name, open) {
  const fd = descriptorOf(open);
  if (Number.isFinite(open.start) || Number.isFinite(open.end)) {
    throw typeError(name, "is a stream over part of a file, but the command would get all of it");
  }
  if (open.pending) throw typeError(name, 'is not open yet: wait for its "ready" event');
  // The descriptor under a TLS socket carries ciphertext.
  if (fd === undefined || open.encrypted) {
    const instead = { stdin: ", and data goes in input", stdout: ", and onStdout takes the data" }[name] ?? "";
    throw typeError(name, `takes a word, a descriptor, an open file or a socket${instead}`);
  }
  if (process.platform === "win32" && open._handle && fd === -1) {
    throw toError({ kind: "unsupported", message: `${name} can't be a socket on Windows` });
  }
  if (typeof fd !== "number" || !Number.isInteger(fd) || fd < 0)
    throw typeError(name, "is closed, or is no descriptor");
  const { addon } = connection();
  // A server can't be given one, and says so.
  if (!addon) return { fd };
  if (name !== "stdout" && name !== "stderr") stopReading(open);
  // The event loop made its streams non-blocking, which programs don't expect. child_process undoes that too.
  if (name.startsWith("std") && (open._handle || fd <= 2)) addon.makeBlocking?.(fd);
  return { fd: addon.systemHandle?.(fd) ?? fd };
}

module.exports = { descriptorOf, stopReading, toDescriptor };
