#!/usr/bin/env bash
# Installs what the Windows tests need: the MinGW compiler, Wine 10 in a Debian 13
# chroot (Debian 12's Wine is too old for Go), and a Windows Python, Node and bash.
# Needs root. A part that is already there is left alone.
set -euo pipefail

tools="${PINFOLD_TOOLS:-$HOME/.cache/pinfold-tools}"
root="$tools/wine"
runtimes="$tools/windows"
mkdir -p "$tools"
export DEBIAN_FRONTEND=noninteractive

install_from_conda() {
  local prefix=$1
  shift
  [ -e "$prefix/.complete" ] && return
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --platform win-64 --channel conda-forge "$@"
  touch "$prefix/.complete"
}

install_runtimes() {
  install_from_conda "$runtimes" python=3.12 nodejs=22
  # Git Bash is a build of this.
  install_from_conda "$runtimes/msys2" m2-bash
}

install_packages() {
  [ -e "$root/.complete" ] && command -v x86_64-w64-mingw32-gcc >/dev/null && return
  flock /var/lock/pinfold-apt sh -c 'apt-get -qq update &&
    apt-get -qq -o DPkg::Lock::Timeout=600 install -y --no-install-recommends debootstrap gcc-mingw-w64-x86-64' >/dev/null
}

install_wine() {
  [ -e "$root/.complete" ] && return
  rm -rf --one-file-system "$root"
  # Debian's own mirror if this is Debian, and otherwise debootstrap's default.
  local mirror=
  if grep -qx ID=debian /etc/os-release; then
    # shellcheck disable=SC2016 # apt expands this, not the shell
    mirror=$(apt-get indextargets --format '$(REPO_URI)' | grep -v security | sed -n 1p)
  fi
  # A mount namespace, so that an interrupted run leaves nothing mounted.
  unshare --mount debootstrap --variant=minbase trixie "$root" ${mirror:+"$mirror"} >/dev/null
  [ -z "$mirror" ] || cp -a /etc/apt/apt.conf.d/. "$root/etc/apt/apt.conf.d/"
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
