# shellcheck shell=bash
# Sourced by .ci/run: the tools that several parts of the project share.

export PINFOLD_TOOLS="${PINFOLD_TOOLS:-$HOME/.cache/pinfold-tools}"
mkdir -p "$PINFOLD_TOOLS"

if [ ! -x "$PINFOLD_TOOLS/conda/bin/golangci-lint" ]; then
  micromamba create --yes --quiet --prefix "$PINFOLD_TOOLS/conda" --channel conda-forge \
    nodejs=24 zig=0.15.2 bubblewrap actionlint golangci-lint=2
fi

# Last, so that the machine's own Node stays the default.
export PATH="$PATH:$PINFOLD_TOOLS/conda/bin"
