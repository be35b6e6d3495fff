# One table of cases, run through every interface. See docs/internals/testing.md.

TESTS += test-conformance

.PHONY: test-conformance
# Only in a package's own folder does go test show what a passing run prints.
test-conformance: all
	$(GO_TEST) -count=1 ./tests/internal/...
	cd tests/conformance && $(GO_TEST) -count=1 $(CONFORMANCE)
