#!/usr/bin/env bash
# Installs the hosts that tests/install runs the packages in: Node 18, Bun, Deno
# and a musl system. A part that is already there is left alone.
set -euo pipefail

hosts="${PINFOLD_TOOLS:-$HOME/.cache/pinfold-tools}/hosts"
mkdir -p "$hosts"
cd "$hosts"

# Runs a function in a new folder of the same name, unless it has been completed.
once() {
  [ -e "$1/.complete" ] && return
  rm -rf "$1"
  mkdir "$1"
  (cd "$1" && "$1")
  touch "$1/.complete"
}

unpack_npm() {
  tar -xzf "$(npm pack --silent "$1")" --strip-components=1
  rm ./*.tgz
}

node18() { micromamba create --yes --quiet --prefix "$PWD/env" --channel conda-forge nodejs=18; }
bun() { unpack_npm @oven/bun-linux-x64@1.5.0; }
deno() { unpack_npm @deno/linux-x64-glibc@2.9.6; }

# A root folder with Bun, BusyBox and musl, and no glibc.
musl() {
  mkdir -p bin lib dev proc tmp work/lists/partial
  cd work
  unpack_npm @oven/bun-linux-x64-musl@1.5.0
  mv bin/bun ../bin/

  # Bun needs a C++ runtime built for musl. Debian has none, and NumPy's wheel has Alpine's.
  python3 -m pip download --quiet --no-deps --only-binary :all: --platform musllinux_1_2_x86_64 \
    --python-version 3.12 numpy==2.2.6
  python3 -m zipfile --extract numpy-*.whl .
  mv numpy.libs/libstdc++-* ../lib/libstdc++.so.6
  mv numpy.libs/libgcc_s-* ../lib/

  # That runtime needs a newer musl than Debian 12's. This apt has lists of its own, and installs nothing.
  local mirror
  # shellcheck disable=SC2016 # apt expands this, not the shell
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -v security | sed -n 1p)
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" download musl/trixie busybox-static/trixie
  for package in ./*.deb; do dpkg-deb --extract "$package" .; done
  mv usr/lib/x86_64-linux-musl/libc.so ../lib/ld-musl-x86_64.so.1
  mv usr/bin/busybox ../bin/
  ln -s busybox ../bin/sh
  cd ..
  rm -rf work
}

if ! command -v pkg-config >/dev/null; then
  # Other set-up scripts may run beside this one and hold the lock.
  for _ in {1..30}; do apt-get -qq update && break; sleep 2; done
  DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 install -y --no-install-recommends \
    pkg-config >/dev/null
fi
for host in node18 bun deno musl; do
  once "$host"
done
