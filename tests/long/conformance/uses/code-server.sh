# shellcheck shell=bash
# Serves the editor's page on loopback.
code-server --auth none --bind-addr 127.0.0.1:8123 --disable-telemetry --disable-update-check &>log &
trap 'kill $!' EXIT
wget -q -O- --retry-connrefused --waitretry=1 --tries=60 http://127.0.0.1:8123/ | grep -q workbench
