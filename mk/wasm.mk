# The plugins, and the tests and benchmarks of their host.

GO_PLUGINS := bash git
GO_GUEST := GOOS=wasip1 GOARCH=wasm
# Without a C library, clang with wasm-ld serves too: WASM_CC=clang
WASM_CC ?= $(if $(shell command -v zig),zig cc)

BUILDS += $(GO_PLUGINS:%=build/plugins/%.wasm) $(GO_PLUGINS:%=build/plugins/%.json)
TESTS += test-wasm
LINTS += lint-wasm

$(GO_PLUGINS:%=build/plugins/%.wasm): build/plugins/%.wasm: FORCE
	$(GO_GUEST) $(GO_BUILD) -buildvcs=false -buildmode=c-shared -o $@ ./bindings/wasm/plugins/$*

build/plugins/%.json: bindings/wasm/plugins/%/policy.json
	@mkdir -p $(@D)
	cp $< $@

build/plugins/lines.wasm: bindings/wasm/plugins/lines/lines.c bindings/wasm/c/pinfold_plugin.h build/plugins/lines.json
	$(WASM_CC) --target=wasm32-freestanding -Os -Wall -Wextra -Werror -mbulk-memory -ffreestanding -nostdlib -Wl,--no-entry -s -o $@ $<

.PHONY: c-plugin test-wasm bench-plugins lint-wasm
c-plugin: $(if $(WASM_CC),build/plugins/lines.wasm)
	@test -n "$(WASM_CC)" || { echo "the plugin in C needs zig, or WASM_CC=clang: skipped"; test "$$CI" != true; }

# The race detector makes wazero ten times slower, so it gets only the tests in
# which goroutines meet, after the others have filled the cache.
test-wasm: c-plugin build/pinfold build/plugins/bash.wasm build/plugins/bash.json
	$(GO_TEST) -count=1 ./wasmhost/... ./bindings/wasm/... ./tests/plugins
	$(GO_TEST) -count=1 -race -run 'Concurrent|TakeTurns|Cancelling|Interrupting|Stopped|Cache' ./wasmhost

bench-plugins: c-plugin
	$(GO_TEST) -run '^$$' -bench Command -benchtime 4000x ./wasmhost
	$(GO_TEST) -run '^$$' -bench Load ./wasmhost

lint-wasm:
	$(GO_GUEST) $(GO) vet -trimpath ./bindings/wasm/... ./wasmhost/testdata/guest
