"use strict";

// Node before 18.18 has neither symbol. Compilers of `using` then look for the registered ones.
/** @type {typeof Symbol.asyncDispose} */
const ASYNC_DISPOSE = Symbol.asyncDispose ?? Symbol.for("Symbol.asyncDispose");
/** @type {typeof Symbol.dispose} */
const DISPOSE = Symbol.dispose ?? Symbol.for("Symbol.dispose");

module.exports = { ASYNC_DISPOSE, DISPOSE };
