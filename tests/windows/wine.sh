#!/usr/bin/env bash
# Runs a Windows program under the Wine that .ci/setup/windows.sh installs.
# Needs root. It suits `go test -exec`.
#
#   tests/windows/wine.sh build/windows-amd64/pinfold.exe doctor
#
# The program sees the checkout, its own folder and the working directory on
# drive Z:, and has the Windows Python and Node in its PATH. Each call has a PID
# namespace and a Wine server of its own, so nothing outlives it.
set -euo pipefail

tools="${PINFOLD_TOOLS:-$HOME/.cache/pinfold-tools}"
root="$tools/wine"
script=$(realpath "$0")

if [ "$$" != 1 ]; then
  exec unshare --mount --pid --fork --kill-child "$script" "$@"
fi

mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
# The server's socket lies in one of these.
mount -t tmpfs tmpfs "$root/tmp"
mount -t tmpfs tmpfs "$root/run"

shared=("${script%/tests/windows/wine.sh}" "$tools/windows" "$PWD")
[ -f "$1" ] && shared+=("$(dirname "$(realpath "$1")")")
for folder in "${shared[@]}"; do
  mkdir -p "$root$folder"
  mount --bind "$folder" "$root$folder"
done

export WINEPREFIX=/prefix WINEDEBUG="${WINEDEBUG:--all}"
# No desktop, which Wine would start inside whichever job first loaded user32.
export WINEDLLOVERRIDES='mscoree,mshtml,winewayland.drv,winex11.drv,explorer.exe='
export WINEPATH="Z:${tools//\//\\}\\windows" LC_ALL=C.UTF-8 HOME=/root
export PINFOLD_TEST_BASH="$WINEPATH\\msys2\\Library\\usr\\bin\\bash.exe"
unset TMPDIR XDG_RUNTIME_DIR DISPLAY WAYLAND_DISPLAY PYTHONDONTWRITEBYTECODE

# Not exec: as process 1, this shell reaps Wine's orphans.
chroot "$root" /usr/bin/env --chdir="$PWD" /usr/lib/wine/wine64 "$@"

# The server saves the registry as it leaves, which a new prefix needs.
[ -z "${WINE_SETTLE:-}" ] || chroot "$root" /usr/lib/wine/wineserver --wait
