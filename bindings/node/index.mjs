// Both module systems share the CommonJS instance, and so its default Runner.
import pinfold from "./index.js";

export const { CommandError, Job, Runner, Shell, capabilities, loadPlugin, run, runSync, start } = pinfold;
export default pinfold;
