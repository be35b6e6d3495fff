# The manual's examples, links and list of calls that can end a process.

TESTS += test-docs

.PHONY: test-docs
test-docs: all
	$(GO_TEST) -count=1 ./tests/docs
