#!/usr/bin/env bash
# Installs MCP's clients, the oldest bash that conda-forge has, a large library of
# shell functions, and a locale whose characters can end in a backslash.
set -euo pipefail

make --silent mcp-clients

folder="${PINFOLD_TOOLS:-$HOME/.cache/pinfold-tools}/shell"
[ -e "$folder/.complete" ] && exit
rm -rf "$folder"
mkdir -p "$folder/locales"
cd "$folder"
micromamba create --quiet --yes --prefix "$folder/bash4" --channel conda-forge bash=4.4.18
flock /var/lock/pinfold-apt sh -c 'apt-get -qq update && apt-get -qq download bash-completion locales'
dpkg --extract bash-completion_*.deb completion
dpkg --extract locales_*.deb sources
I18NPATH="$folder/sources/usr/share/i18n" localedef --inputfile POSIX --charmap GBK --force --quiet locales/zh_CN.GBK || [ -e locales/zh_CN.GBK/LC_CTYPE ]
cp -r /usr/lib/locale/C.utf8 locales/
rm -r ./*.deb sources
touch .complete
