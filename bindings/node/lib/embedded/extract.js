"use strict";

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { toError } = require("../errors.js");

const uid = process.geteuid?.();
const [OTHERS_WRITE, OTHERS_ANYTHING, STICKY] = [0o022, 0o077, 0o1000];

/** The user's cache, and then a place for users who have no home that they can write to. */
function candidates() {
  const { XDG_CACHE_HOME, LOCALAPPDATA, HOME } = process.env;
  const inHome = HOME && path.join(HOME, process.platform === "darwin" ? "Library/Caches" : ".cache");
  // Windows has no owner to check here, and its temporary folder may be shared.
  const caches = (uid === undefined ? [LOCALAPPDATA] : [XDG_CACHE_HOME, inHome]).map(
    (cache) => cache && path.join(cache, "pinfold"),
  );
  if (uid !== undefined) caches.push(path.join(os.tmpdir(), `pinfold-${uid}`));
  return /** @type {string[]} */ (caches.filter((cache) => cache && path.isAbsolute(cache)));
}

/**
 * Makes a folder in which no other user can replace a file between its check and its use.
 * @param {string} wanted
 * @returns {string} Its path, without links.
 */
function privateFolder(wanted) {
  if (uid === undefined) {
    fs.mkdirSync(wanted, { recursive: true });
    return wanted;
  }
  // What exists is checked before anything is made in it, so that root leaves nothing in another user's home.
  const parent = path.dirname(wanted);
  const folder = path.join(fs.existsSync(parent) ? guarded(parent) : privateFolder(parent), path.basename(wanted));
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stat = fs.lstatSync(folder);
  if (!stat.isDirectory() || stat.uid !== uid || stat.mode & OTHERS_ANYTHING) {
    throw new Error(`${folder} is not a private folder of this user`);
  }
  return folder;
}

/**
 * Checks that no other user can rename what this one puts in a folder, or any folder above it.
 * @param {string} folder
 * @returns {string} Its path, without links.
 */
function guarded(folder) {
  // In a user namespace, root has another number.
  const root = process.platform === "linux" ? fs.statSync("/proc").uid : 0;
  const real = fs.realpathSync(folder);
  for (let above = real; ; above = path.dirname(above)) {
    const stat = fs.lstatSync(above);
    if (![uid, root, 0].includes(stat.uid) || (stat.mode & OTHERS_WRITE && !(stat.mode & STICKY))) {
      throw new Error(`other users can change ${above}`);
    }
    if (above === "/") return real;
  }
}

/**
 * @param {string} file
 * @param {Buffer} content
 */
function holds(file, content) {
  const stat = fs.lstatSync(file, { throwIfNoEntry: false });
  const usable = stat?.isFile() && stat.size === content.length && (uid === undefined || (stat.mode & 0o500) === 0o500);
  if (!usable) return false;
  // Every start pays for this, and one small buffer costs far fewer page faults than the whole file.
  const piece = Buffer.allocUnsafe(256 * 1024);
  const descriptor = fs.openSync(file, "r");
  try {
    for (let at = 0; at < content.length; ) {
      const size = fs.readSync(descriptor, piece, 0, piece.length, at);
      if (size === 0 || !piece.subarray(0, size).equals(content.subarray(at, at + size))) return false;
      at += size;
    }
    return true;
  } finally {
    fs.closeSync(descriptor);
  }
}

/**
 * @param {string} file
 * @param {Buffer} content
 */
function place(file, content) {
  if (holds(file, content)) return;
  // Race: another host may be placing the same file. Each renames a whole copy, so none is seen half written.
  const partial = `${file}.${crypto.randomUUID()}`;
  try {
    fs.writeFileSync(partial, content, { flag: "wx", mode: 0o700 });
    fs.renameSync(partial, file);
  } catch (error) {
    fs.rmSync(partial, { force: true });
    // Windows won't replace the copy that the other host is already running.
    if (!holds(file, content)) throw error;
  }
}

/**
 * Puts embedded files where the system can run them. A copy that is there is used only if every byte matches.
 * @param {Record<string, string>} sources The embedded path for each file name.
 * @returns {string} The folder.
 */
function extract(sources) {
  const files = Object.entries(sources).map(([name, source]) => ({ name, content: fs.readFileSync(source) }));
  /** @type {{hash(content: Buffer): bigint}} */
  const { hash } = Reflect.get(globalThis, "Bun");
  // The name only keeps different builds apart.
  const sums = files.map(({ content }) => hash(content).toString(36)).join("");
  const build = `${require("../../package.json").version}-${sums}${"pinfold.node" in sources ? "" : "-musl"}`;
  const failures = [];
  for (const cache of candidates()) {
    try {
      const folder = privateFolder(path.join(privateFolder(cache), build));
      for (const { name, content } of files) {
        place(path.join(folder, name), content);
        // Fails on a file system that is mounted noexec.
        fs.accessSync(path.join(folder, name), fs.constants.X_OK);
      }
      return folder;
    } catch (error) {
      failures.push(/** @type {Error} */ (error).message);
    }
  }
  const setting = uid === undefined ? "LOCALAPPDATA" : "XDG_CACHE_HOME";
  const message = `found no private folder to run pinfold's executable from (set ${setting}): ${failures.join("; ")}`;
  throw toError({ kind: "keeper", message });
}

module.exports = { extract };
