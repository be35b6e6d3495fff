# The Shell, its tools, and pinfold mcp under the official clients.

TESTS += test-shell

MCP_CLIENTS := build/venv-mcp/installed tests/mcp/clients/node_modules/.package-lock.json

build/venv-mcp/installed: tests/mcp/clients/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

tests/mcp/clients/node_modules/.package-lock.json: tests/mcp/clients/package-lock.json
	cd $(<D) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

.PHONY: mcp-clients test-shell
mcp-clients: $(MCP_CLIENTS)
test-shell: all mcp-clients
	$(GO_TEST) -count=1 ./tests/shell ./tests/mcp
