"use strict";

// "#embedded" outside Bun, whose way to import a file would stop other bundlers.

/** @returns {string | undefined} */
function embeddedFolder() {
  return undefined;
}

module.exports = { embeddedFolder };
