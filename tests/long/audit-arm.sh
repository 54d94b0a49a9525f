#!/usr/bin/env bash
# Counts the audit's alarms in Debian's arm64 libraries, which must run on every aarch64 CPU.
# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"
need_ebb
need_packages mmdebstrap jq
need_scratch

packages="coreutils perl python3-scipy r-base-core git curl g++ gfortran libc6-dev libssl-dev libgcrypt20 libgnutls30
    libsodium23 libnss3 libopenblas0-pthread libblis4-pthread libfftw3-bin libhdf5-openmpi-103-1 openmpi-bin libsleef3
    ffmpeg libxnnpack0 libhwy1 libisal2 golang-1.19-go ripgrep nodejs openjdk-17-jre-headless"
root=$CACHE/arm64-$(cksum <<<"$packages" | cut -d' ' -f1)
if [ ! -d "$root" ]; then
    rm -rf "$root.new"
    mmdebstrap --quiet --variant=extract --architectures=arm64 --skip=check/qemu --include="$(xargs <<<"$packages")" \
        bookworm "$root.new" "$(debian_mirror)"
    mv "$root.new" "$root"
fi

"$EBB" --audit "$root" --arch=aarch64 --json >"$SCRATCH/report" || [ $? = 45 ]
jq -r 'def count(v): [.findings[] | select(.verdict == v)] | length;
    (.findings[] | select(.verdict != "dispatches") | "\(.verdict): \(.file): \(.reason): \(.examples[0])"),
    "\(.scanned) files, \(count("fails")) fail, \(count("unproven")) not proven, \(count("dispatches")) dispatch"' "$SCRATCH/report" |
    tee "$SCRATCH/alarms"
# SLEEF exports functions for SVE and leaves the choice to its callers, so its recipe must declare cpu_dispatch.
if grep ^fails: "$SCRATCH/alarms" | grep -v /libsleef; then fail "these files of Debian's raise alarms"; fi
