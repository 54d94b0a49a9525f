#!/usr/bin/env bash
# Builds 24 upstream Python recipes for two CPUs, with sharing and without, and compares the second CPU's files.

# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/long/conformance/pure-python.sh
source "$REPO/tests/long/conformance/pure-python.sh"
need_ebb
need_easybuild
need_scratch
need_pure_python
cd "$SCRATCH"

# Both ways use one prefix. Bytecode names the folder that it was made for, so only its presence is compared. A RECORD
# has the hash that a script had while its first line still named the target's Python.
for way in share-builds disable-share-builds; do
    pure_python prefix "$EBB" --offline --arch=nehalem,haswell "--$way" "${PURE_PYTHON[@]}"
    find prefix/haswell/software -mindepth 2 -maxdepth 2 -type l | wc -l >"$way.links"
    (
        cd prefix/haswell
        files=(find -H software/*/* modules/all -name easybuild -prune -o)
        "${files[@]}" -printf '%p %y %m %l\n' | sort
        "${files[@]}" -type f -not -name '*.pyc' -not -name RECORD -print0 | sort -z | xargs -0 sha256sum
        "${files[@]}" -name RECORD -print0 | sort -z | xargs -0 sed 's|^\(\.\./\.\./\.\./bin/[^,]*\),.*|\1|'
    ) >"$way.files"
    rm -rf prefix
done
diff {disable-,}share-builds.files || fail "the files differ"
[ "$(cat disable-share-builds.links)" = 0 ] || fail "--disable-share-builds shared an install"
[ "$(cat share-builds.links)" = ${#PURE_PYTHON[@]} ] || fail "only $(cat share-builds.links) installs were shared"
echo "passed: all ${#PURE_PYTHON[@]} installs were shared, and have the files of a build of their own"
