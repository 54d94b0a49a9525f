#!/usr/bin/env bash
# Compares `ebb -x` with `eb -x` for a seeded sample of upstream recipes (half an hour at first). Argument: [COUNT]
#
# EasyBuild's side is kept in the test cache, so a second run takes minutes.

# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
need_ebb
need_easybuild

here=$REPO/tests/long/dry-runs state=$CACHE/dry-runs
mkdir -p "$state/records" "$state/home"
cd "$state/home"
clean=(env -i PATH=/usr/bin:/bin HOME="$state/home" LANG=C.UTF-8 USER=someone)
ebb=("${clean[@]}" "$EBB" --prefix="$state/prefix" --robot-paths="$UPSTREAM" --optarch=-march=nehalem --parallel=2 --cuda-compute-capabilities=8.0)
ebb+=(--accept-eula-for='.*' --easyblock-setting=rocm.gpus=gfx90a)

"${ebb[@]}" --inspect "$UPSTREAM" | "$EB_PYTHON" -B "$here/choose.py" "${1:-1500}" >"$state/chosen"
mapfile -t recipes <"$state/chosen"
no_network "${clean[@]}" UPSTREAM="$UPSTREAM" LMOD_CMD="$LMOD_CMD" EASYBUILD_ALLOW_USE_AS_ROOT_AND_ACCEPT_CONSEQUENCES=1 \
    "$EB_PYTHON" -B "$here/record.py" "$state/prefix" "$state/records" "${recipes[@]}" &>"$state/easybuild.log"
# A rehearsal that fails says so in its line.
no_network xargs -a "$state/chosen" -n 100 "${ebb[@]}" -x --json >"$state/ours.jsonl" 2>"$state/ebb.log" || true
[ "$(wc -l <"$state/ours.jsonl")" = "${#recipes[@]}" ] || fail "ebb did not rehearse every recipe"
python3 -B "$here/compare.py" "$state/records" <"$state/ours.jsonl"
