// Both module systems share the CommonJS instance, and so its default Runner.
import pinfold from "./index.js";

export const { Job, Runner, capabilities, loadPlugin, run, runSync, start } = pinfold;
export default pinfold;
