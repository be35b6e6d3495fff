# Faults and load, on Linux. See docs/internals/testing.md.

TESTS += test-faults

.PHONY: test-faults soak
# These tests mostly wait, so many run at once.
test-faults: all
	$(GO_TEST) -count=1 -parallel 12 ./tests/faults $(FAULTS)
	$(GO_TEST) -count=1 ./tests/soak

# For an idle machine: it allows no more than the promised second.
soak: all
	$(GO_TEST) -count=1 -v -timeout 2h ./tests/soak -jobs 100000 -slack 0 -seed $$(date +%s) $(SOAK)
