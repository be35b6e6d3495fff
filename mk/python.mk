# The Python package's tests, linter and type checker. It needs no building.

TESTS += test-python
LINTS += lint-python

VENV := build/venv
RAY_VENV := build/venv-ray

# Written last, so that an interrupted install is done again.
$(VENV)/installed: bindings/python/tests/requirements.txt
$(RAY_VENV)/installed: bindings/python/tests/requirements-ray.txt
$(VENV)/installed $(RAY_VENV)/installed:
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile -r $<
	@touch $@

.PHONY: test-python test-ray lint-python
# The tests mostly wait, so there are more workers than cores.
test-python: all $(VENV)/installed
	$(VENV)/bin/pytest -q -n 4 bindings/python/tests

test-ray: build/pinfold $(LIBRARY) $(RAY_VENV)/installed
	$(RAY_VENV)/bin/pytest -q bindings/python/tests/on_ray.py

lint-python: $(VENV)/installed
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/mypy --platform win32
