# The Node package: its addon, tests, linter and type checker.

BUILDS += build/pinfold.node
TESTS += test-node
LINTS += lint-node

# Any target's addon is: $(CC) $(NODE_ADDON_CFLAGS) -o pinfold.node $(NODE_ADDON_SOURCES)
# It needs no Node headers or import library. Linux adds -ldl, for glibc before 2.34.
NODE_ADDON_SOURCES := bindings/node/addon/addon.c
NODE_ADDON_DEPS := $(NODE_ADDON_SOURCES) $(wildcard bindings/node/addon/*.h) cabi/pinfold.h cabi/onstack.h
NODE_ADDON_CFLAGS := -std=gnu11 -O2 -Wall -Wextra -shared -fPIC -fvisibility=hidden -Icabi

NODE ?= node
NODE_MODULES := bindings/node/node_modules/.package-lock.json
NODE_BIN := bindings/node/node_modules/.bin

build/pinfold.node: $(NODE_ADDON_DEPS)
	@mkdir -p $(@D)
	$(CC) $(NODE_ADDON_CFLAGS) -o $@ $(NODE_ADDON_SOURCES) $(if $(filter Linux,$(shell uname -s)),-ldl)

$(NODE_MODULES): bindings/node/package-lock.json
	cd bindings/node && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

.PHONY: test-node lint-node
# Over both transports, in each runtime that is installed. NODE_RUNS="node bun1.3" picks some.
test-node: all $(NODE_MODULES)
	$(NODE) bindings/node/test/runtimes.js $(NODE_RUNS)

lint-node: $(NODE_MODULES)
	$(NODE_BIN)/biome ci --error-on-warnings .
	$(NODE_BIN)/tsc -p bindings/node
