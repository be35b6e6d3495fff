# The suite on each real system. docs/platforms.md says what has been run where.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - name: Allow the user namespaces that some tests use
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run everything, as root
        # The Wine chroot is Debian's, whose keys Ubuntu lacks.
        run: |
          sudo apt-get update
          sudo apt-get install -y debian-archive-keyring
          sudo git config --system --add safe.directory "$PWD"
          sudo env "PATH=$PATH:$RUNNER_TEMP/bin" CI=true PINFOLD_TOOLS=/opt/pinfold-tools .ci/run

  windows:
    runs-on: windows-2025
    timeout-minutes: 30
    env:
      PINFOLD_TEST_BASH: C:\Program Files\Git\bin\bash.exe
    steps:
      - name: Keep line endings as they are
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: choco install make --no-progress --yes
      - run: go run ./cmd/pinfold doctor
      - if: ${{ !cancelled() }}
        run: >-
          make --keep-going test-windows-go test-windows-conformance WINE= WINDOWS_CC=gcc
          WINDOWS_DRIVERS=go,serve,cli,python,python-stdio,asyncio,asyncio-stdio,node,node-stdio,node-sync,node-sync-stdio

  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: make
      - run: build/pinfold doctor
      # The conformance table has the cases for terminals, limits and the sandbox.
      - if: ${{ !cancelled() }}
        run: make --keep-going test-go test-conformance test-shell test-wasm test-node
