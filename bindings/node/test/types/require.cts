// Checked by tsc and never run: the source matches its declarations, as CommonJS sees them.
import pinfold = require("pinfold");
import job = require("../../lib/job.js");
import plugin = require("../../lib/plugin.js");
import runner = require("../../lib/runner.js");

pinfold.runSync(["ls"]).render() satisfies string;

declare const sourceJob: InstanceType<typeof job.Job>;
declare const sourceRunner: InstanceType<typeof runner.Runner>;
declare const sourceShell: InstanceType<typeof runner.Shell>;
declare const sourcePlugin: InstanceType<typeof plugin.Plugin>;
sourceJob satisfies Record<Extract<keyof pinfold.Job, string>, unknown>;
sourceRunner satisfies Record<Extract<keyof pinfold.Runner, string>, unknown>;
sourceShell satisfies Record<Extract<keyof pinfold.Shell, string>, unknown>;
sourcePlugin satisfies Omit<pinfold.Plugin, symbol>;
