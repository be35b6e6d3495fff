"use strict";

const { Job } = require("./lib/job.js");
const { Runner, capabilities, run, runSync, start } = require("./lib/runner.js");

/** @type {typeof import("./lib/plugin.js").Plugin.load} */
const loadPlugin = (path, options) => require("./lib/plugin.js").Plugin.load(path, options);

module.exports = { Job, Runner, capabilities, loadPlugin, run, runSync, start };
