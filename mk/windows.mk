# Windows: the cross build, and its tests under Wine. .ci/setup/windows.sh
# installs what they need. On Windows itself, pass WINE= and WINDOWS_CC=gcc.

TESTS += test-windows
LINTS += lint-windows

WINDOWS := build/windows-amd64
WINDOWS_CC ?= x86_64-w64-mingw32-gcc
WINDOWS_ENV := GOOS=windows GOARCH=amd64 CC=$(WINDOWS_CC)
WINE ?= $(CURDIR)/tests/windows/wine.sh
WINE_READY := $(or $(PINFOLD_TOOLS),$(HOME)/.cache/pinfold-tools)/wine/prefix/.complete
WINDOWS_GO_TEST := $(WINDOWS_ENV) CGO_ENABLED=0 $(GO_TEST) -count=1 $(if $(WINE),-exec $(WINE))
WINDOWS_DRIVERS ?= cli,python,node

.PHONY: windows windows-fixtures test-windows test-windows-go test-windows-conformance lint-windows
windows: $(WINDOWS)/pinfold.exe $(WINDOWS)/pinfold.dll $(WINDOWS)/pinfold.node
windows-fixtures: $(WINDOWS)/tests/fixture.exe $(WINDOWS)/tests/go-driver.exe

$(WINDOWS)/pinfold.exe: FORCE
	$(WINDOWS_ENV) CGO_ENABLED=0 $(GO_BUILD) -o $@ ./cmd/pinfold

$(WINDOWS)/pinfold.dll: FORCE
	$(WINDOWS_ENV) CGO_ENABLED=1 $(GO_BUILD) -buildmode=c-shared -o $@ ./cabi
	@rm -f $(WINDOWS)/pinfold.h

$(WINDOWS)/pinfold.node: $(NODE_ADDON_DEPS)
	@mkdir -p $(@D)
	$(WINDOWS_CC) $(NODE_ADDON_CFLAGS) -s -o $@ $(NODE_ADDON_SOURCES)

$(WINDOWS)/tests/fixture.exe: FORCE
	$(WINDOWS_ENV) CGO_ENABLED=0 $(GO_BUILD) -o $@ ./tests/fixture

$(WINDOWS)/tests/go-driver.exe: FORCE
	$(WINDOWS_ENV) CGO_ENABLED=0 $(GO_BUILD) -o $@ ./tests/conformance/drivers/go

test-windows:
	@if [ -z "$(WINE)" ] || { [ -e "$(WINE_READY)" ] && [ "$$(id -u)" = 0 ]; }; then \
		$(MAKE) test-windows-go test-windows-conformance; \
	else \
		echo "The Windows tests need root, and Wine from .ci/setup/windows.sh. Skipping them."; [ "$$CI" != true ]; \
	fi

test-windows-go: windows windows-fixtures
	$(WINDOWS_GO_TEST) ./tests/windows ./platform/internal/windows/... ./core/... ./internal/...

# Few cases at once, since all of them queue for the one thread of Wine's server.
test-windows-conformance: windows windows-fixtures
	PINFOLD_TEST_PYTHON=python $(WINDOWS_GO_TEST) ./tests/conformance -drivers $(WINDOWS_DRIVERS) -side-by-side 3 $(CONFORMANCE)

lint-windows:
	GOOS=windows CGO_ENABLED=0 golangci-lint run ./platform/... ./core/... ./internal/... ./cmd/... ./tests/windows/... ./tests/fixture/... ./tests/internal/...
	actionlint
