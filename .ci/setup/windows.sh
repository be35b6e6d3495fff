#!/usr/bin/env bash
# Installs what the Windows tests need: the MinGW compiler, Wine 10 in a Debian 13
# chroot (Debian 12's Wine is too old for Go), and a Windows Python and Node.
# Needs root. A part that is already there is left alone.
set -euo pipefail

tools="${PINFOLD_TOOLS:-$HOME/.cache/pinfold-tools}"
root="$tools/wine"
runtimes="$tools/windows"
mkdir -p "$tools"
export DEBIAN_FRONTEND=noninteractive

install_runtimes() {
  [ -e "$runtimes/.complete" ] && return
  rm -rf "$runtimes"
  micromamba create --yes --quiet --prefix "$runtimes" --platform win-64 --channel conda-forge \
    python=3.12 nodejs=22
  touch "$runtimes/.complete"
}

install_packages() {
  command -v debootstrap >/dev/null && command -v x86_64-w64-mingw32-gcc >/dev/null && return
  # Other set-up scripts may run beside this one and hold the lock.
  apt-get -qq update || true
  apt-get -qq -o DPkg::Lock::Timeout=600 install -y --no-install-recommends \
    debootstrap gcc-mingw-w64-x86-64 >/dev/null
}

install_wine() {
  [ -e "$root/.complete" ] && return
  rm -rf --one-file-system "$root"
  local mirror
  # shellcheck disable=SC2016 # apt expands this, not the shell
  mirror=$(apt-get indextargets --format '$(REPO_URI)' | grep -v security | sed -n 1p)
  # A mount namespace, so that an interrupted run leaves nothing mounted.
  unshare --mount debootstrap --variant=minbase trixie "$root" "$mirror" >/dev/null
  cp -a /etc/apt/apt.conf.d/. "$root/etc/apt/apt.conf.d/"
  chroot "$root" sh -c 'apt-get -qq update &&
    apt-get -qq -o Dpkg::Options::=--force-unsafe-io install -y --no-install-recommends wine wine64' >/dev/null
  echo '127.0.0.1 localhost' >"$root/etc/hosts"
  touch "$root/.complete"
}

make_prefix() {
  [ -e "$root/prefix/.complete" ] && return
  rm -rf "$root/prefix"
  WINE_SETTLE=1 "$(dirname "$0")/../../tests/windows/wine.sh" wineboot --init
  touch "$root/prefix/.complete"
}

install_runtimes &
runtimes_job=$!
install_packages
install_wine
wait "$runtimes_job"
make_prefix
