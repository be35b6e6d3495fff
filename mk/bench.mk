# `make bench` times pinfold beside its peers. It needs Node 22 or later, as
# BENCH_NODE or on PATH, and bubblewrap, socat and ripgrep. BENCH='-only Short' picks parts, and
# BENCH=-record writes the figures into the docs.

BENCH_NODE ?= $(firstword $(wildcard $(or $(PINFOLD_TOOLS),$(HOME)/.cache/pinfold-tools)/conda/bin/node) $(shell command -v node))
BENCH_PATH = $(dir $(BENCH_NODE)):$(PATH)
BENCH_PEERS := tests/bench/workers/node_modules/.package-lock.json build/bench/venv/.installed

# node-pty is compiled, against the headers beside that Node.
tests/bench/workers/node_modules/.package-lock.json: tests/bench/workers/package.json
	cd $(<D) && PATH="$(BENCH_PATH)" npm_config_nodedir="$(dir $(BENCH_NODE)).." npm install --no-package-lock --no-audit --no-fund --loglevel=error
	@touch $@

build/bench/venv/.installed: tests/bench/workers/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

.PHONY: bench bench-peers
bench: bench-peers bench-plugins
bench-peers: build/pinfold $(LIBRARY) build/pinfold.node $(BENCH_PEERS)
	$(GO_BUILD) -o build/bench/goworker ./tests/bench/workers/goworker
	$(GO_GUEST) $(GO_BUILD) -buildmode=c-shared -o build/bench/guest.wasm ./tests/bench/workers/guest
	$(CC) -O2 -o build/bench/floor tests/bench/workers/floor.c
	$(CC) -O2 -o build/bench/relay tests/bench/workers/relay.c
	$(CC) -O2 -Icabi -pthread -o build/bench/abi tests/bench/workers/abi.c -Lbuild -lpinfold -Wl,-rpath,$(CURDIR)/build
	PATH="$(BENCH_PATH)" BENCH_NODE="$(BENCH_NODE)" $(GO_TEST) ./tests/bench -run '^$$' -bench Peers -benchtime 1x -timeout 30m $(BENCH)
