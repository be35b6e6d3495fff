#!/usr/bin/env bash
# Builds gVisor's runsc, for tests/faults. Debian 12's is too old to have subreapers.
set -euo pipefail

gvisor="${PINFOLD_TOOLS:-$HOME/.cache/pinfold-tools}/gvisor"
if [ ! -x "$gvisor/runsc" ]; then
  CGO_ENABLED=0 GOBIN="$gvisor" go install -trimpath gvisor.dev/gvisor/runsc@v0.0.0-20260224225140-573d5e7127a8
fi
