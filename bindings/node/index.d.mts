import * as pinfold from "./index.js";

export * from "./index.js";
export default pinfold;
