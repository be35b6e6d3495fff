# The Python package's tests, linter and type checker. It needs no building.

TESTS += test-python
LINTS += lint-python

VENV := build/venv
RAY_VENV := build/venv-ray
# The tests start many Pythons, which must not each compile all that they import.
PYTEST_ENV := PYTHONDONTWRITEBYTECODE=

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
	$(PYTEST_ENV) PINFOLD_TRANSPORT=library $(VENV)/bin/pytest -q -n 3 bindings/python/tests
	$(PYTEST_ENV) PINFOLD_TRANSPORT=stdio $(VENV)/bin/pytest -q -n 3 bindings/python/tests

# Ray takes no password, so it gets a network that has only loopback.
OFFLINE := unshare --map-root-user --net
test-ray: build/pinfold $(LIBRARY) $(RAY_VENV)/installed
	@if $(OFFLINE) true; then $(OFFLINE) env $(PYTEST_ENV) $(RAY_VENV)/bin/pytest -q bindings/python/tests/on_ray.py; \
	else echo "the Ray tests need a network namespace: skipped"; test "$$CI" != true; fi

lint-python: $(VENV)/installed
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/mypy --platform win32
