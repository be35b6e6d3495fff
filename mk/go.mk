# The CLI, the shared library, and the Go packages' own tests.

BUILDS += build/pinfold $(LIBRARY)
TESTS += test-go
LINTS += lint-go

# Go knows best what is stale, so these always ask it.
build/pinfold: FORCE
	CGO_ENABLED=0 $(GO_BUILD) -o $@ ./cmd/pinfold

# Given to the Linux linker, which otherwise exports all of cgo's symbols.
LINUX_LIBRARY_LDFLAGS := -s -w -extldflags=-Wl,--version-script=$(CURDIR)/cabi/exports.map,-soname,libpinfold.so

$(LIBRARY): FORCE
	$(GO_BUILD) $(if $(filter %.so,$@),-ldflags='$(LINUX_LIBRARY_LDFLAGS)') -buildmode=c-shared -o $@ ./cabi
	@rm -f build/libpinfold.h

# Its findings hold absolute paths, so those of another checkout would be wrong here.
export GOLANGCI_LINT_CACHE := $(CURDIR)/build/lint-cache

# With the same flag as the builds, the linters and the tests' own builds find their packages compiled.
export GOFLAGS += -trimpath

.PHONY: test-go lint-go
test-go: build/pinfold $(LIBRARY)
	$(GO_TEST) -count=1 -race ./platform/... ./core/... ./internal/... ./cmd/...
	$(GO_TEST) -count=1 ./tests/abi

# cgo's output names its sources by absolute path, and the linter opens them. With
# -trimpath, Go's cache would give it those of whichever checkout was built first.
lint-go:
	GOFLAGS='$(GOFLAGS) -trimpath=false' golangci-lint run ./...
	GOOS=freebsd $(GO) vet ./platform/... ./core/... ./cmd/...
