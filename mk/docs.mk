# The manual's examples, links, options and list of calls that can end a process,
# and the defaults that it describes.

TESTS += test-docs

.PHONY: test-docs
test-docs: all
	$(GO_TEST) -count=1 ./tests/docs ./tests/defaults
