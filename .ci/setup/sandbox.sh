#!/usr/bin/env bash
# qemu runs the launch's arm64 assembly.
set -euo pipefail

if ! command -v qemu-aarch64 >/dev/null; then
  flock /var/lock/pinfold-apt sh -c 'apt-get update -qq && apt-get install -y -qq --no-install-recommends qemu-user'
fi
