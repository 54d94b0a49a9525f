#!/usr/bin/env bash
# Kills installs, rebuilds and uninstalls at 200 seeded moments, then races eight runs on one graph.
# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"
need_packages lmod python3
need_ebb
need_scratch
need_site

at_site python3 "$REPO/tests/long/crashes.py" "$EBB" "$SITE" "$@"
