#!/bin/sh
# Stands in for one of Intel's offline installers. The check appends the line that copies its files to $into.
set -eu
case "$*" in
"-a --action install --silent --eula accept --install-dir /"*) into=$8 ;;
*) echo "the installer cannot run unattended with: $*" >&2 && exit 1 ;;
esac
mkdir -p "$into"
