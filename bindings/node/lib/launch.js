"use strict";

const { kindOf, toError } = require("./errors.js");
const { identity } = require("./host.js");

/** @import {Body, Exchange, Link, Message} from "./connection.js" */
/** @typedef {{link: Link, runner?: number}} Place A connection, and a Runner's handle there. */
/**
 * @template T
 * @typedef {object} Launch
 * @property {{place(): Place}} scope
 * @property {Exchange<T>["pace"]} [pace]
 * @property {Uint8Array} [input]
 * @property {AbortSignal} [signal]
 * @property {(ok: any, body: Body, link: Link) => T} decode
 */

// A longer input is not copied just to put the environment before it.
const LONGEST_JOINED_INPUT = 256 * 1024;

/**
 * Adds the host, as it is now, to a request.
 * @param {Link} link
 * @param {Message} message
 * @param {Uint8Array} [input]
 * @returns {Uint8Array} The request's body.
 */
function addHost(link, message, input) {
  const env = link.environment();
  message.host = link.host(env.length);
  if (!input) return env;
  if (input.length <= LONGEST_JOINED_INPUT) return Buffer.concat([env, input]);
  message.host = { ...message.host, env_size: undefined, env: env.toString("base64") };
  return input;
}

/**
 * @template T
 * @param {Message} message
 * @param {Launch<T>} how
 */
function address(message, { scope, input, signal, decode, pace }) {
  const { link, runner } = scope.place();
  message.runner = runner;
  if (signal?.aborted && (message.op === "run" || message.op === "start")) message.canceled = true;
  const body = addHost(link, message, input);
  /** @type {Exchange<T>} */
  const exchange = { body, signal, pace, decode: (ok, replyBody) => decode(ok, replyBody, link) };
  return { link, exchange };
}

/**
 * Lets a request go to a new server if the old one refused it, which it does before starting anything.
 * @param {Link} link
 * @param {unknown} error
 * @param {number} attempt A new server takes the host as it finds it, so more than a few would be in vain.
 */
function retireOrThrow(link, error, attempt) {
  if (kindOf(error) === "host_changed" && attempt < 4) return link.retire();
  // The stack so far shows only the arrival of a reply.
  if (kindOf(error)) Error.captureStackTrace(/** @type {Error} */ (error), retireOrThrow);
  throw error;
}

/**
 * Sends a request that acts for the host as it is now.
 * @template T
 * @param {Message} message
 * @param {Launch<T>} how
 * @returns {Promise<T>}
 */
async function launch(message, how) {
  let called;
  for (let attempt = 1; ; attempt++) {
    const { link, exchange } = address(message, how);
    // Only a server is ever asked again.
    const now = link.transport === "stdio" ? `${identity()} ${JSON.stringify(message.host.cwd)}` : "";
    called ??= now;
    if (now !== called) {
      throw toError({
        kind: "host_changed",
        message: "the host's user or directory changed before the command started",
      });
    }
    try {
      return await link.request(message, exchange);
    } catch (error) {
      retireOrThrow(link, error, attempt);
    }
  }
}

/**
 * @template T
 * @param {Message} message
 * @param {Launch<T>} how
 * @returns {T}
 */
function launchSync(message, how) {
  for (let attempt = 1; ; attempt++) {
    const { link, exchange } = address(message, how);
    try {
      return link.requestSync(message, exchange);
    } catch (error) {
      retireOrThrow(link, error, attempt);
    }
  }
}

module.exports = { addHost, launch, launchSync };
