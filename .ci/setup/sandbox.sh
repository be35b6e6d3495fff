#!/usr/bin/env bash
# qemu runs the launch's arm64 assembly, and cargo is part of the sandbox's real work.
set -euo pipefail

missing=()
command -v qemu-aarch64 >/dev/null || missing+=(qemu-user)
command -v cargo >/dev/null || missing+=(cargo)
if [ ${#missing[@]} -gt 0 ]; then
  flock /var/lock/pinfold-apt sh -c 'apt-get -qq update &&
    apt-get -qq -o DPkg::Lock::Timeout=600 install -y --no-install-recommends "$@"' sh "${missing[@]}" >/dev/null
fi
