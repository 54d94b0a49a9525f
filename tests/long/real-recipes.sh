#!/bin/bash
# Builds 43 of EasyBuild's recipes unchanged, and compares installed files and module variables with EasyBuild's.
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

# Every path with its type, whether it can be run, and where it points. easybuild/ holds each tool's own records.
files_of() {
    (cd "$1/software/$2" && find . -mindepth 1 -path ./easybuild -prune -o \
        \( -type f -perm -u+x -printf '%p program\n' -o -printf '%p %y %l\n' \)) | sed "s|$1|TREE|g" | sort
}

# What loading the module exports, less Lmod's own bookkeeping and EBDEVEL*. That names a module which EasyBuild writes
# to recreate the build's environment; ebb writes none.
variables_of() {
    in_clean_shell "$1/modules/all" "module load $2; env" |
        grep -Ev '^(_|LMOD|MODULEPATH|EBDEVEL|BASH_FUNC|[ }])' | sed "s|$1|TREE|g" | sort
}

compared=0 different=0
while read -r module; do
    compared=$((compared + 1))
    for aspect in files_of variables_of; do
        "$aspect" "$theirs" "$module" >"$SCRATCH/easybuild"
        "$aspect" "$ours" "$module" >"$SCRATCH/ebb"
        [ -s "$SCRATCH/ebb" ] || fail "$aspect $module gave nothing"
        diff -U0 --label "EasyBuild's $module" --label "ebb's $module" "$SCRATCH/easybuild" "$SCRATCH/ebb" ||
            different=$((different + 1))
    done
done < <(cd "$theirs/modules/all" && find . -name '*-*.lua' -o -name '[0-9]*.lua' | sed 's|^\./||; s|\.lua$||' | sort)

[ "$compared" = "${#recipes[@]}" ] || fail "compared $compared installs, not ${#recipes[@]}"
[ "$different" = 0 ] || fail "$different differences"
echo "All $compared installs have EasyBuild's files and module variables."
