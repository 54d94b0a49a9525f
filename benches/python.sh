#!/bin/bash
# Installs 24 upstream Python recipes with their graphs, with ebb and with EasyBuild, and then for a further CPU.

# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../tests/lib.sh"
# shellcheck source=tests/long/conformance/pure-python.sh
source "$REPO/tests/long/conformance/pure-python.sh"
need_ebb
need_easybuild
need_scratch
need_pure_python

# measure PREFIX COMMAND...: prints the seconds that the recipes take once their Python is installed.
measure() {
    pure_python "$@" Python-3.11.3-GCCcore-12.3.0.eb
    local began=$EPOCHREALTIME
    pure_python "$@" "${PURE_PYTHON[@]}"
    awk "BEGIN { print $EPOCHREALTIME - $began }"
}

ours=$(measure ebb "$EBB" --offline)
first=$(measure cpus "$EBB" --offline --arch=nehalem)
further=$(measure cpus "$EBB" --offline --arch=haswell)
theirs=$(measure easybuild "$EB")
awk "BEGIN {
    printf \"${#PURE_PYTHON[@]} recipes on $(nproc) cores: ebb %.1f s, EasyBuild %.1f s\n\", $ours, $theirs
    printf \"EasyBuild / ebb: %.1f (target: at least 7)\n\", $theirs / $ours
    printf \"nehalem %.1f s, then haswell %.1f s: %.0f%% (target: at most 15%%)\n\", $first, $further, 100 * $further / $first
    exit $theirs < 7 * $ours || $further > 0.15 * $first
}" || fail "a target was missed"
