# macOS, from any system. This only compiles: test-go runs the decisions, in
# platform/internal/darwin. The library and the addon need zig, from .ci/setup/dist.sh.

TESTS += test-macos
LINTS += lint-macos

MACOS_ARCHS := arm64 amd64
MACOS_PACKAGES := ./platform/... ./core/... ./internal/... ./cmd/...
MACOS_ENV := CGO_ENABLED=0 GOOS=darwin

.PHONY: macos macos-packages test-macos lint-macos
macos: $(MACOS_ARCHS:%=build/darwin-%/pinfold)

$(MACOS_ARCHS:%=build/darwin-%/pinfold): build/darwin-%/pinfold: FORCE
	$(MACOS_ENV) GOARCH=$* $(GO_BUILD) -o $@ ./cmd/pinfold

# The executable, the library and the addon, with the checks that a release gets.
macos-packages:
	@PATH="$(DIST_PATH)" $(PACKAGING) dist build/dist-macos $(MACOS_ARCHS:%=darwin-%)

test-macos: macos-packages
	for arch in aarch64 x86_64; do PATH="$(DIST_PATH)" zig cc -target $$arch-macos -c -o build/layouts.o platform/internal/darwin/xnu/testdata/layouts.c || exit; done
	for arch in $(MACOS_ARCHS); do $(MACOS_ENV) GOARCH=$$arch $(GO) vet -trimpath $(MACOS_PACKAGES) || exit; done
	@# purego would make the Linux keeper a dynamic executable, and slower to start.
	deps=$$(GOOS=linux $(GO) list -deps ./cmd/... ./cabi/...) && ! echo "$$deps" | grep purego

lint-macos:
	$(MACOS_ENV) GOARCH=arm64 golangci-lint run $(MACOS_PACKAGES)
