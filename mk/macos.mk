# macOS, from any system. This only compiles: test-go runs the decisions, in
# platform/internal/darwin/lineage.

TESTS += test-macos
LINTS += lint-macos

MACOS_ARCHS := arm64 amd64
# cabi needs a C compiler for the target, so it isn't here.
MACOS_PACKAGES := ./platform/... ./core/... ./internal/... ./cmd/...
MACOS_ENV := CGO_ENABLED=0 GOOS=darwin

.PHONY: macos test-macos lint-macos
macos: $(MACOS_ARCHS:%=build/darwin-%/pinfold)

$(MACOS_ARCHS:%=build/darwin-%/pinfold): build/darwin-%/pinfold: FORCE
	$(MACOS_ENV) GOARCH=$* $(GO_BUILD) -o $@ ./cmd/pinfold

test-macos: macos
	for arch in $(MACOS_ARCHS); do $(MACOS_ENV) GOARCH=$$arch $(GO) vet -trimpath $(MACOS_PACKAGES) || exit; done
	@# purego would make the Linux keeper a dynamic executable, and slower to start.
	deps=$$(GOOS=linux $(GO) list -deps ./cmd/... ./cabi/...) && ! echo "$$deps" | grep purego

lint-macos:
	$(MACOS_ENV) GOARCH=arm64 golangci-lint run $(MACOS_PACKAGES)
