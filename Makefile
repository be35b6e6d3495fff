# `make` builds, `make test` tests, `make lint` lints. Each part of the project
# adds its own targets to BUILDS, TESTS and LINTS from a file in mk/.

VERSION := $(shell sed -n 's/^var Number = "\(.*\)"/\1/p' internal/version/version.go)
GO ?= go
PYTHON ?= python3
GO_BUILD := $(GO) build -trimpath -ldflags='-s -w'
GO_TEST := $(GO) test -trimpath
LIBRARY := build/libpinfold.$(if $(filter Darwin,$(shell uname -s)),dylib,so)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
include $(sort $(wildcard mk/*.mk))

.PHONY: all test lint clean FORCE
all: $(BUILDS)
test: $(TESTS)
lint: $(LINTS)
clean:
	rm -rf build dist
