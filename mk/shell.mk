# The Shell and its tools.

TESTS += test-shell

.PHONY: test-shell
test-shell:
	$(GO_TEST) -count=1 ./tests/shell
