#!/usr/bin/env bash
# Times the audit against objdump -d, a compile through a wrapper, init.sh and emulation. Arguments: the files to audit.
# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../tests/lib.sh"
need_ebb
need_packages binutils gcc hyperfine jq tcsh qemu-user
need_scratch
cd "$SCRATCH"

# medians HYPERFINE-ARGUMENT...: in milliseconds, on one line.
medians() {
    hyperfine --shell=none --style=none --export-json times.json "$@" 2>/dev/null
    jq -r '[.results[].median * 1000] | join(" ")' times.json
}

# verdict FORMAT VALUE CONDITION: VALUE and CONDITION are awk expressions, the second on v.
missed=0
verdict() {
    awk "BEGIN { v = $2; printf \"$1\n\", v; exit !($3) }" || missed=1
}

if [ $# = 0 ]; then
    # Programs, shared libraries and archives, with and without newer instructions.
    set -- /usr/bin/bash /usr/bin/perl "$(gcc -print-prog-name=cc1)"
    for name in libc.so.6 libm.so.6 libmvec.so.1 libstdc++.so.6 libcrypto.so.3 libc.a libgcc.a; do
        set -- "$@" "$(realpath "$(gcc -print-file-name=$name)")"
    done
fi
echo "$(du -chL "$@" | tail -n 1 | cut -f 1) in $# files, $(nproc) cores"
read -r objdump < <(medians --runs 3 "objdump -d $*")
read -r audit one_core < <(medians --warmup 1 --ignore-failure "$EBB --audit $* --arch=nehalem" \
    "taskset -c $(taskset -cp $$ | grep -oP ': \K\d+') $EBB --audit $* --arch=nehalem")
printf 'objdump -d %.0f ms, audit %.0f ms, on one core %.0f ms\n' "$objdump" "$audit" "$one_core"
verdict "the audit is %.0f times as fast (at least 20)" "$objdump / $audit" "v >= 20"

# Inside a real build. The compiler does nothing, so that the wrapper's share is not lost in its noise.
mkdir idle
echo 'int main(void) { return 0; }' | gcc -xc - -o idle/icx
cat >timed-1.lua <<EOF
easyblock = "Bundle"
name = "timed"
version = "1"
homepage = "https://example.org"
description = "Times the wrappers"
toolchain = SYSTEM
postinstallcmds = {
  [[hyperfine -N --warmup 20 --runs 500 --export-json %(installdir)s/times.json '$SCRATCH/idle/icx' \\
    'icx -O2 -march=native -c a.c' 'icx a.o -L/opt -lm -o a']],
}
EOF
PATH=$SCRATCH/idle:$PATH "$EBB" timed-1.lua --prefix=prefix --arch=x86_64,nehalem,haswell >log 2>&1 || fail "$(cat log)"
read -r bare compile link < <(jq -r '[.results[].median * 1000] | join(" ")' prefix/nehalem/software/timed/1/times.json)
verdict "a wrapper adds %.2f ms to a compile (under 2)" "$compile - $bare" "v < 2"
verdict "a wrapper adds %.2f ms to a link (under 2)" "$link - $bare" "v < 2"

read -r bash sh tcsh csh < <(medians --warmup 5 "bash --norc -c :" "bash --norc -c '. prefix/init.sh'" \
    "tcsh -fc :" "tcsh -fc 'source prefix/init.csh'")
verdict "init.sh takes %.1f ms (under 20)" "$sh - $bash" "v < 20"
verdict "init.csh takes %.1f ms (under 20)" "$csh - $tcsh" "v < 20"

read -r emulated plain < <(medians --runs 3 --prepare "rm -rf sample" --parameter-list option emulation,disable-emulation \
    "$EBB -r --arch=nehalem,haswell --prefix=sample --{option} matmul-1.0-GCC-system")
printf 'the sample takes %.0f ms, and without emulation %.0f ms\n' "$emulated" "$plain"
verdict "emulation makes that %.1f times as long (at most 2)" "$emulated / $plain" "v <= 2"
[ $missed = 0 ] || fail "a target was missed"
