#!/bin/bash
# Installs 100 small R extensions with ebb and with EasyBuild's defaults, from one recipe, and compares the wall times.
#
# BENCH_COUNT changes their number. Every tenth has C code, and two in three import an earlier one.

# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../tests/lib.sh"
need_ebb
need_easybuild
need_packages r-base-core r-base-dev
need_scratch
cd "$SCRATCH"
COUNT=${BENCH_COUNT:-100}
mkdir sources

extensions=
for number in $(seq "$COUNT"); do
    name=small$number
    mkdir -p "$name/R"
    printf '%s\n' "Package: $name" "Version: 1.0" "Title: A Small Package" "Description: Adds a number." "License: MIT" \
        "Author: ebb" "Maintainer: ebb <ebb@example.org>" >"$name/DESCRIPTION"
    echo "export(add$number)" >"$name/NAMESPACE"
    echo "add$number <- function(x) x + $number" >"$name/R/add.R"
    if ((number > 1 && number % 3)); then
        echo "Imports: small$((number / 2))" >>"$name/DESCRIPTION"
        echo "import(small$((number / 2)))" >>"$name/NAMESPACE"
    fi
    if ((number % 10 == 0)); then
        mkdir "$name/src"
        echo "void twice(double *x) { *x *= 2; }" >"$name/src/twice.c"
        echo "useDynLib($name)" >>"$name/NAMESPACE"
    fi
    tar -czf "sources/${name}_1.0.tar.gz" "$name"
    extensions+="    ('$name', '1.0', {'checksums': ['$(sha256sum <"sources/${name}_1.0.tar.gz" | cut -c-64)']}),"$'\n'
done

cat >small-1.0.eb <<END
easyblock = 'Bundle'
name = 'small'
version = '1.0'
homepage = 'https://example.org'
description = 'Small R packages'
toolchain = SYSTEM
exts_defaultclass = 'RPackage'
exts_default_options = {'source_tmpl': '%(name)s_%(version)s.tar.gz'}
exts_list = [
$extensions]
modextrapaths = {'R_LIBS_SITE': ''}
sanity_check_paths = {'files': [], 'dirs': ['small1']}
moduleclass = 'lang'
END

# measure TOOL COMMAND...: prints the seconds that the install takes, and checks it.
measure() {
    local tool=$1 began=$EPOCHREALTIME
    shift
    no_network env PATH=/usr/bin:/bin "$@" small-1.0.eb --prefix="$SCRATCH/$tool" --sourcepath="$SCRATCH/sources" \
        >"$tool.log" 2>&1 || fail "$tool: see $SCRATCH/$tool.log"
    awk "BEGIN { print $EPOCHREALTIME - $began }"
    in_clean_shell "$SCRATCH/$tool/modules/all" \
        "module load small/1.0; Rscript -e 'stopifnot(small$COUNT::add$COUNT(1) == $COUNT + 1)'" >&2 || fail "$tool's install"
}

ours=$(measure ebb "$EBB" --offline)
theirs=$(measure easybuild "$EB")
awk "BEGIN {
    printf \"$COUNT R extensions on $(nproc) cores: ebb %.1f s, EasyBuild %.1f s\n\", $ours, $theirs
    printf \"EasyBuild / ebb: %.2f (target: at least 4)\n\", $theirs / $ours
    exit $theirs < 4 * $ours
}" || fail "the target was missed"
