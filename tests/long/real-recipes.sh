#!/bin/bash
# Builds 43 of EasyBuild's recipes unchanged, and compares the installs with EasyBuild's.
# ebb runs as an ordinary user at the site that `need_site` makes.
#
# TEST_EASYBUILD_TREE  a prefix in which EasyBuild has built them for nehalem; what is missing is built into it
# TEST_ARCH            the targets; nehalem must be among them for the comparison

# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
need_ebb
need_easybuild
need_real_recipes
need_scratch
need_site

theirs=${TEST_EASYBUILD_TREE:-$CACHE/real-recipes-by-easybuild}
ours=$SITE/prefix
mapfile -t recipes < <(tail -n+2 "$SHARED/real-recipes/recipes.tsv" | cut -f1)
mapfile -t options <"$SHARED/real-recipes/options.txt"
options+=(--keep-going)
export PATH=/usr/bin:/bin:/usr/sbin

if [ "$(find "$theirs/modules/all" -name '*.lua' 2>/dev/null | wc -l)" -le "${#recipes[@]}" ]; then
    no_network "$EB" GCC-system.eb --prefix="$theirs" --optarch=-march=nehalem
    MODULEPATH=$theirs/modules/all no_network "$EB" "${recipes[@]}" "${options[@]}" \
        --sourcepath="$REAL_SOURCES" --prefix="$theirs" --optarch=-march=nehalem
fi

common=(--prefix="$ours" --robot-paths="$UPSTREAM" --arch="${TEST_ARCH:-nehalem}" --offline)
at_site mkdir "$ours"
at_site cp -r "$REAL_SOURCES" "$ours/sources"
at_site "$EBB" GCC-system.eb "${common[@]}"
time at_site "$EBB" "${recipes[@]}" "${options[@]}" "${common[@]}"
ours=$ours/nehalem
# Emulation is a part of that step, so this is the most that it can have taken.
cat "$ours"/software/*/*/easybuild/ebb-build.log | awk '
    / == [a-z]+ step took / { all += $(NF - 1); if ($3 == "sanitycheck") checks += $(NF - 1) }
    END { printf "The sanity checks took %.1f%% of the builds'"'"' time.\n", 100 * checks / all }'

mapfile -t modules < <(cd "$theirs/modules/all" && find . -name '*-*.lua' -o -name '[0-9]*.lua' | sed 's|^\./||; s|\.lua$||')
[ "${#modules[@]}" = "${#recipes[@]}" ] || fail "EasyBuild has ${#modules[@]} installs, not ${#recipes[@]}"
python3 -B "$REPO/tests/long/conformance/compare.py" "$theirs" "$ours" "${modules[@]}" || fail "some installs differ"
echo "All ${#modules[@]} installs have EasyBuild's files, libraries, RPATHs and module variables."
