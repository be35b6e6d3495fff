"use strict";

const { CommandError } = require("./lib/errors.js");
const { Job } = require("./lib/job.js");
const { Runner, Shell } = require("./lib/runner.js");
const { SESSION } = require("./lib/scope.js");

/** @type {typeof SESSION.run} */
const run = (command, options) => SESSION.run(command, options);
/** @type {typeof SESSION.runSync} */
const runSync = (command, options) => SESSION.runSync(command, options);
/** @type {typeof SESSION.start} */
const start = (command, options) => SESSION.start(command, options);
const capabilities = () => SESSION.capabilities();
/** @type {typeof import("./lib/plugin.js").Plugin.load} */
const loadPlugin = (path, options) => require("./lib/plugin.js").Plugin.load(path, options);

module.exports = { CommandError, Job, Runner, Shell, capabilities, loadPlugin, run, runSync, start };
