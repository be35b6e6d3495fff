# One table of cases, run through every interface. See docs/testing.md.

TESTS += test-conformance

.PHONY: test-conformance
test-conformance: all
	$(GO_TEST) -count=1 ./tests/internal/...
	$(GO_TEST) -count=1 ./tests/conformance $(CONFORMANCE)
