# The CLI, the shared library, and the Go packages' own tests.

BUILDS += build/pinfold $(LIBRARY)
TESTS += test-go
LINTS += lint-go

# Go knows best what is stale, so these always ask it.
build/pinfold: FORCE
	CGO_ENABLED=0 $(GO_BUILD) -o $@ ./cmd/pinfold

$(LIBRARY): FORCE
	$(GO_BUILD) -buildmode=c-shared -o $@ ./cabi
	@rm -f build/libpinfold.h

.PHONY: test-go lint-go
test-go: build/pinfold $(LIBRARY)
	$(GO_TEST) -race ./platform/... ./core/... ./internal/... ./cabi/... ./cmd/...

lint-go:
	golangci-lint run ./...
	GOOS=freebsd $(GO) vet ./platform/... ./core/... ./cmd/...
