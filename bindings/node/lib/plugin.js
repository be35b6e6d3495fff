"use strict";

const { WHOLE } = require("./connection.js");
const { ASYNC_DISPOSE } = require("./dispose.js");
const { toError, typeError } = require("./errors.js");
const { addHost, launch } = require("./launch.js");
const { classOf, methodOptions, scalar, wellFormed } = require("./spec.js");

/** @import {AuditEvent, PluginOptions, Tool} from "../index.js" */
/** @import {Link, Message} from "./connection.js" */

/** @param {unknown} value */
function toJSON(value) {
  return JSON.stringify(value, (_, part) => (typeof part === "string" ? wellFormed(part) : part));
}

class Plugin {
  #link;
  #id;
  #onAudit;
  /** @type {Promise<void> | undefined} */
  #closing;

  /**
   * @param {Link} link
   * @param {number} id
   * @param {{name: string, description: string, input_schema: Tool["inputSchema"]}[]} tools
   * @param {PluginOptions["onAudit"]} onAudit
   */
  constructor(link, id, tools, onAudit) {
    this.#link = link;
    this.#id = id;
    this.#onAudit = onAudit;
    /** @type {Tool[]} */
    this.tools = tools.map(({ name, description, input_schema }) => ({ name, description, inputSchema: input_schema }));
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
      signal,
      decode: ({ tools }, _, link) => new Plugin(link, Number(message.id), tools ?? [], onAudit),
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
   * @param {{signal?: AbortSignal}} [options]
   */
  async call(tool, args = {}, options = undefined) {
    const { signal } = methodOptions(options, [], { abortable: true });
    if (classOf(args) !== "Object") throw typeError("arguments", `must be a plain object, not ${classOf(args)}`);
    signal?.throwIfAborted();
    if (!this.#link.matchesHost()) {
      const message = "the host has changed its user or entered a sandbox: load the plugin again";
      throw toError({ kind: "host_changed", message });
    }
    const message = { op: "plugin.call", plugin: this.#id, tool: scalar("tool", tool) };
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
