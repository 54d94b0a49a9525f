#!/usr/bin/env bash
# Compares `ebb -x` with `eb -x` for upstream's recipes (an hour at first). [COUNT|PATTERN [OPTION...]]
#
# A count takes a seeded sample of those with generic easyblocks alone. A pattern, such as 'EB_(HPL|HPCC)', takes all
# recipes of those easyblocks. The default is 1500 and then all. The options go to ebb.
# EasyBuild's side is kept in the test cache, so a second run takes minutes.

# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
need_ebb
need_easybuild
need_scratch

here=$REPO/tests/long/dry-runs state=$CACHE/dry-runs
mkdir -p "$state/records" "$state/home"
cd "$state/home"
clean=(env -i PATH=/usr/bin:/bin HOME="$state/home" LANG=C.UTF-8 USER=someone)
ebb=("${clean[@]}" "$EBB" --prefix="$state/prefix" --robot-paths="$UPSTREAM" --optarch=-march=nehalem --parallel=2 --cuda-compute-capabilities=8.0)
ebb+=(--accept-eula-for='.*' --easyblock-setting=rocm.gpus=gfx90a "${@:2}")

compare() {
    local chosen=$SCRATCH/chosen ours=$SCRATCH/ours.jsonl
    "$EB_PYTHON" -B "$here/choose.py" "$1" <"$SCRATCH/recipes.jsonl" >"$chosen"
    no_network "${clean[@]}" UPSTREAM="$UPSTREAM" LMOD_CMD="$LMOD_CMD" EASYBUILD_ALLOW_USE_AS_ROOT_AND_ACCEPT_CONSEQUENCES=1 \
        "$EB_PYTHON" -B "$here/record.py" "$state/prefix" "$state/records" "$chosen" &>"$SCRATCH/easybuild.log"
    # A rehearsal that fails says so in its line.
    cut -f 1 "$chosen" | no_network xargs -n 100 "${ebb[@]}" -x --json >"$ours" 2>"$SCRATCH/ebb.log" || true
    [ "$(wc -l <"$ours")" = "$(wc -l <"$chosen")" ] || fail "ebb did not rehearse every recipe"
    python3 -B "$here/compare.py" "$state/records" "$chosen" "$1" <"$ours"
}

"${ebb[@]}" --inspect "$UPSTREAM" >"$SCRATCH/recipes.jsonl" 2>"$SCRATCH/ebb.log"
compare "${1:-1500}"
[ $# -gt 0 ] || compare 'EB_.*'
