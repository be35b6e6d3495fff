# The packages, and the tests that install them. See docs/install.md.

BUILDS += build/pinfold-embedded.mjs
TESTS += test-packaging

PACKAGING := $(GO) run -trimpath ./packaging
DIST_PATH := $(PATH):$(or $(PINFOLD_TOOLS),$(HOME)/.cache/pinfold-tools)/conda/bin
TARGETS :=

# Lets `bun build --compile` take the native files from a checkout.
build/pinfold-embedded.mjs: packaging/npm.go
	$(PACKAGING) embed $(@D)

.PHONY: dist stamp test-packaging test-install
dist:
	@PATH="$(DIST_PATH)" $(PACKAGING) dist dist $(TARGETS)

stamp:
	$(PACKAGING) stamp

test-packaging:
	PATH="$(DIST_PATH)" $(GO_TEST) -count=1 ./packaging

# Not in TESTS, since it takes minutes. It builds the packages that it can run.
test-install:
	@PATH="$(DIST_PATH)" $(GO_TEST) -count=1 -parallel 6 -timeout 20m ./tests/install $(INSTALL)
