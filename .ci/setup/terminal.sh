#!/usr/bin/env bash
# Installs the programs that tests/terminal drives.
set -euo pipefail

hash vim less top git 2>/dev/null && exit
DEBIAN_FRONTEND=noninteractive flock /var/lock/pinfold-apt \
  sh -c 'apt-get update -qq && apt-get install -qq --no-install-recommends vim less procps git'
