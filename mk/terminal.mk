# Terminals, progress and limits, on real programs.

TESTS += test-terminal test-limits

.PHONY: test-terminal test-limits
test-terminal:
	$(GO_TEST) -count=1 -parallel 4 ./tests/terminal

test-limits:
	$(GO_TEST) -count=1 ./tests/limits
