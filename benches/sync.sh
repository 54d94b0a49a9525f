#!/bin/bash
# What it costs to have a new install on the disk before the old one goes.

# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../tests/lib.sh"
need_packages strace python3
need_ebb
need_scratch

for size in 10:10 1000:100 20000:50; do
    count=${size%:*} kilobytes=${size#*:}
    cat >"$SCRATCH/data-1.lua" <<LUA
name, version, homepage, description, toolchain = "data", "1", "https://example.org", "Files", SYSTEM
easyblock = "Bundle"
-- New files, not truncated ones as split makes: ext4 starts to write those when they are closed.
postinstallcmds = { [[python3 -c 'for n in range($count): open(f"%(installdir)s/{n}", "xb").write(b"x" * 1024 * $kilobytes)']] }
LUA
    rebuild=("$EBB" --prefix="$SCRATCH/prefix" --rebuild "$SCRATCH/data-1.lua")
    "${rebuild[@]}" >/dev/null 2>&1
    sync
    start=$(date +%s.%N)
    strace --seccomp-bpf -f -T -e trace=syncfs,fsync -o "$SCRATCH/trace" "${rebuild[@]}" >/dev/null 2>&1
    awk -F '[<>]' -v count="$count" -v size="$kilobytes" -v start="$start" -v end="$(date +%s.%N)" '
        /sync.* = 0/ { synced += $(NF - 1) }
        END { printf "%d files of %d kB: %.3f s of a rebuild of %.2f s\n", count, size, synced, end - start }' "$SCRATCH/trace"
done
