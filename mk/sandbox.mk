# The Linux sandbox. See docs/sandbox.md.

TESTS += test-sandbox

.PHONY: test-sandbox
# The virtual environment brings pytest, which is part of the real work.
test-sandbox: $(VENV)/installed
	$(GO_TEST) -count=1 -parallel 4 ./tests/sandbox
