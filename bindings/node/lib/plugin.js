"use strict";

const { WHOLE } = require("./connection.js");
const { typeError } = require("./errors.js");
const { ASYNC_DISPOSE } = require("./host.js");
const { addHost, launch } = require("./launch.js");
const { SESSION } = require("./scope.js");
const { classOf, methodOptions, scalar, toJSON, toTools } = require("./values.js");

/** @import {AuditEvent, PluginOptions, Tool} from "../index.js" */
/** @import {Link, Message} from "./connection.js" */

class Plugin {
  #link;
  #id;
  #onAudit;
  /** @type {Promise<void> | undefined} */
  #closing;

  /**
   * @param {Link} link
   * @param {number} id
   * @param {Tool[]} tools
   * @param {PluginOptions["onAudit"]} onAudit
   */
  constructor(link, id, tools, onAudit) {
    this.#link = link;
    this.#id = id;
    this.#onAudit = onAudit;
    this.tools = tools;
  }

  /**
   * @param {string | URL} path
   * @param {PluginOptions} [options]
   */
  static async load(path, options) {
    const { policy, onAudit, ...others } = options ?? {};
    const { signal } = methodOptions(others, [], { abortable: true });
    if (onAudit !== undefined && typeof onAudit !== "function") throw typeError("onAudit", "must be a function");
    signal?.throwIfAborted();
    /** @type {Message} */
    const message = { op: "plugin.load", path: scalar("path", path), audit: onAudit && true };
    if (classOf(policy) === "Object") message.policy = JSON.parse(toJSON(policy));
    else message.policy_path = scalar("policy", policy ?? undefined);
    const plugin = await launch(message, {
      scope: SESSION,
      signal,
      decode: ({ tools }, _, link) => new Plugin(link, Number(message.id), toTools(tools), onAudit),
    });
    await plugin.#audit().catch(async (error) => {
      await plugin.close();
      throw error;
    });
    return plugin;
  }

  /**
   * @param {string} tool
   * @param {object} [args]
   * @param {import("../index.js").CallOptions} [options]
   */
  async call(tool, args = {}, options = undefined) {
    const { signal, cwd } = methodOptions(options, ["cwd"], { abortable: true });
    if (classOf(args) !== "Object") throw typeError("arguments", `must be a plain object, not ${classOf(args)}`);
    signal?.throwIfAborted();
    this.#link.stillServing("load the plugin again");
    const message = { op: "plugin.call", plugin: this.#id, tool: scalar("tool", tool), cwd };
    const body = addHost(this.#link, message, Buffer.from(toJSON(args)));
    try {
      return await this.#link.request(message, { body, signal, decode: (_, json) => JSON.parse(json.text(0, WHOLE)) });
    } finally {
      await this.#audit();
    }
  }

  /** @returns {Promise<void>} */
  close() {
    // Sent first, so that the events of calls still open aren't lost with the handle.
    this.#closing ??= Promise.all([this.#audit(), this.#link.request({ op: "plugin.close", plugin: this.#id })]).then(
      () => {},
    );
    return this.#closing;
  }

  [ASYNC_DISPOSE]() {
    return this.close();
  }

  async #audit() {
    if (!this.#onAudit || this.#closing) return;
    /** @type {{events?: (AuditEvent & {body_size?: number})[], dropped?: number}} */
    const { events, dropped } = await this.#link.request({ op: "plugin.audit", plugin: this.#id });
    for (const { body_size: bodySize, ...event } of events ?? []) {
      await this.#onAudit(bodySize ? { ...event, bodySize } : event);
    }
    if (dropped) process.emitWarning(`${dropped} of a plugin's audit events were dropped`, "PinfoldWarning");
  }
}

module.exports = { Plugin };
