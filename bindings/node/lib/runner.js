"use strict";

const { WHOLE } = require("./connection.js");
const { ASYNC_DISPOSE, DISPOSE } = require("./host.js");
const { launch } = require("./launch.js");
const { Scope } = require("./scope.js");
const { methodOptions, scalar, toJSON, toTools } = require("./values.js");

/** @import {StartOptions, Tool} from "../index.js" */
/** @import {Body} from "./connection.js" */
/** @typedef {InstanceType<typeof Scope>} Launcher */

/** @type {(runner: Runner) => Launcher} */
let scopeOf;

/** @type {(ok: unknown, body: Body) => string} */
const decode = (_, body) => body.text(0, WHOLE);

class Runner {
  /** @type {Launcher} */
  #scope;
  /** @type {Promise<void> | undefined} */
  #closing;

  /** @param {StartOptions} [defaults] */
  constructor(defaults) {
    this.#scope = new Scope(this instanceof Shell ? "shell" : "runner", defaults);
  }

  static {
    scopeOf = (runner) => runner.#scope;
  }

  /** @type {Launcher["run"]} */
  run(command, options) {
    return this.#scope.run(command, options);
  }

  /** @type {Launcher["runSync"]} */
  runSync(command, options) {
    return this.#scope.runSync(command, options);
  }

  /** @type {Launcher["start"]} */
  start(command, options) {
    return this.#scope.start(command, options);
  }

  capabilities() {
    return this.#scope.capabilities();
  }

  jobs() {
    return this.#scope.jobs();
  }

  /** @returns {Promise<void>} */
  close() {
    const scope = this.#scope;
    this.#closing ??= Promise.all(scope.beginClose().map(({ link, message }) => link.request(message))).then(() =>
      scope.endClose(),
    );
    return this.#closing;
  }

  closeSync() {
    for (const { link, message } of this.#scope.beginClose()) link.requestSync(message);
    this.#scope.endClose();
  }

  [ASYNC_DISPOSE]() {
    return this.close();
  }

  [DISPOSE]() {
    this.closeSync();
  }
}

class Shell extends Runner {
  /** @type {readonly Tool[]} */
  #tools = [];

  /** @returns {string} */
  get cwd() {
    const { link, runner } = scopeOf(this).place();
    return link.requestSync({ op: "shell.cwd", runner }, { decode });
  }

  get tools() {
    if (this.#tools.length > 0) return this.#tools;
    const { link, runner } = scopeOf(this).place();
    this.#tools = toTools(link.requestSync({ op: "shell.tools", runner }).tools);
    return this.#tools;
  }

  /**
   * @param {string} tool
   * @param {unknown} [args] A string is their JSON, as some models' APIs give it.
   * @param {{signal?: AbortSignal}} [options]
   * @returns {Promise<string>}
   */
  async call(tool, args = {}, options = undefined) {
    const { signal } = methodOptions(options, [], { abortable: true });
    signal?.throwIfAborted();
    const input = Buffer.from(typeof args === "string" ? args : toJSON(args));
    return launch({ op: "shell.call", tool: scalar("tool", tool) }, { scope: scopeOf(this), input, signal, decode });
  }
}

module.exports = { Runner, Shell };
