#!/usr/bin/env bash
# Reads all of EasyBuild's recipes as EasyBuild does, before and after --convert, and counts those that ebb can build.
# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"
need_shared
need_easybuild
need_packages jq
need_ebb
need_scratch

ebb() {
    env -i PATH="$PATH" HOME="$SCRATCH" XDG_CONFIG_DIRS="$SCRATCH" "$EBB" "$@"
}

comparable() {
    jq -c '[(.file | sub("\\.(eb|lua)$"; "")), .module, .dependencies, .build_dependencies, .sources, .patches, .extensions]' |
        LC_ALL=C sort
}

expect_as_easybuild() {
    ebb --inspect --robot-paths="$1" "$1" | comparable >"$SCRATCH/ours"
    diff "$SCRATCH/expected" "$SCRATCH/ours" >"$SCRATCH/differences" || fail "$1 differs: see $SCRATCH/differences"
    echo "$(wc -l <"$SCRATCH/ours") recipes in $1 are read as EasyBuild reads them"
}

# EasyBuild leaves a name with one of these four templates as it is until it builds.
zcat "$SHARED/easybuild/expected.jsonl.gz" | jq -c '(.module | split("/")) as [$name, $full] |
    ($full | split("-CUDA-")) as [$version, $cuda] | ($cuda // "" | split(".")) as $cuda |
    (if $name == "code-server" then "amd64" else "x64" end) as $family |
    { $name, $version, version_major: ($version | split(".")[0]), jdkarch: $family, mapped_arch: $family,
      namelower: ($name | ascii_downcase), cudaarch: "", cudnnarch: (if $version | test("^(7|8\\.[0-2])\\.") then "x64" else "x86_64" end),
      cudamajver: $cuda[0], cudashortver: ($cuda[:2] | join(".")) } as $values |
    (.sources[] | select(test("jdkarch|mapped_arch|cudaarch|cudnnarch"))) |= gsub("%\\((?<key>\\w+)\\)s"; $values[.key])' | comparable >"$SCRATCH/expected"
expect_as_easybuild "$UPSTREAM"

# --convert itself fails for a recipe whose Lua would load to anything else.
# They stay in their folders, because a few have patches of one name that differ.
cp -r "$UPSTREAM" "$SCRATCH/lua"
ebb --convert --robot-paths="$SCRATCH/lua" "$SCRATCH/lua" >/dev/null
find "$SCRATCH/lua" -name '*.eb' -delete
expect_as_easybuild "$SCRATCH/lua"

ebb --list-blockers "$UPSTREAM" >"$SCRATCH/blockers"
head -n 12 "$SCRATCH/blockers"
read -r buildable _ <"$SCRATCH/blockers"
claimed=$(sed -n 's/.*ebb accepts \([0-9,]*\) of.*/\1/p' "$REPO/README.md" | tr -d ,)
[ "$buildable" = "$claimed" ] || fail "ebb accepts $buildable whole graphs, and the README says $claimed"

for recipe in MXNet-1.9.1-foss-2022a.eb TensorFlow-2.18.1-foss-2024a.eb; do
    ebb --prefix="$SCRATCH/prefix" --robot-paths="$UPSTREAM" -x -r "$recipe" >"$SCRATCH/rehearsal"
    echo "$recipe: $(grep -ac '^\[module step\]$' "$SCRATCH/rehearsal") modules are rehearsed"
done
