#!/usr/bin/env bash
# Installs the last Bun that can't load the library. dist.sh installs the other
# runtimes that the Node package's tests use.
set -euo pipefail

folder="${PINFOLD_TOOLS:-$HOME/.cache/pinfold-tools}/bun1.3"
[ -e "$folder/.complete" ] && exit
mkdir -p "$folder"
cd "$folder"
tar -xzf "$(npm pack --silent @oven/bun-linux-x64@1.3.14)" --strip-components=1
rm ./*.tgz
touch .complete
