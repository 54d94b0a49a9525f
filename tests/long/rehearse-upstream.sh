#!/usr/bin/env bash
# Rehearses each of EasyBuild's recipes that ebb accepts; none may fail. With [COUNT [SEED]], only a sample of them.
# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"
need_easybuild
need_packages jq
need_ebb
need_scratch

ebb() {
    env -i PATH=/usr/bin:/bin HOME="$SCRATCH" XDG_CONFIG_DIRS="$SCRATCH" TMPDIR="$SCRATCH" \
        nice -n 19 "$EBB" --prefix="$SCRATCH/prefix" --robot-paths="$UPSTREAM" "$@"
}

ebb --inspect "$UPSTREAM" | jq -r 'select(.blockers == []) | .path' | LC_ALL=C sort >"$SCRATCH/accepted"
python3 - "$SCRATCH/accepted" "${1:-0}" "${2:-1}" >"$SCRATCH/chosen" <<'PYTHON'
import random, sys
paths, count = open(sys.argv[1]).readlines(), int(sys.argv[2])
sys.stdout.writelines(sorted(random.Random(sys.argv[3]).sample(paths, count)) if count else paths)
PYTHON

# One run plans many recipes, since their graphs share most of their nodes.
split --lines=500 "$SCRATCH/chosen" "$SCRATCH/batch-"
for batch in "$SCRATCH"/batch-*; do
    mapfile -t recipes <"$batch"
    ebb -x --cuda-compute-capabilities=8.0 --accept-eula-for='.*' --easyblock-setting=rocm.gpus=gfx90a \
        "${recipes[@]}" 2>>"$SCRATCH/messages" |
        grep -a '^\[module step\]$' >>"$SCRATCH/finished" || true
done

chosen=$(wc -l <"$SCRATCH/chosen") finished=$(wc -l <"$SCRATCH/finished")
echo "$finished of $chosen rehearsals reached their module; ebb accepts $(wc -l <"$SCRATCH/accepted") recipes"
! grep -a '^error:' "$SCRATCH/messages" || fail "see $SCRATCH/messages"
[ "$finished" = "$chosen" ] || fail "some rehearsals are missing: see $SCRATCH/messages"
[ ! -e "$SCRATCH/prefix" ] || fail "a rehearsal wrote to the prefix"
