#!/usr/bin/env bash
# Builds upstream packages from real source with EasyBuild and with ebb, and compares them (hours). Argument: [PATTERN]
#
# It goes on where it was stopped. EasyBuild's side is kept in the test cache, and ebb's until the binary changes.
# With a pattern, only the recipes in conformance/recipes.txt whose names match are taken.
#
# TEST_STAGES    some of: prepare easybuild ebb compare real-recipes
# TEST_JOBS      how many recipes are built at once; by default, one for each core
# TEST_EBB_TREE  a prefix for ebb's side that is kept although the binary changes

# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
need_ebb
need_easybuild
need_cuda
need_packages g++ gfortran cmake meson ninja-build autoconf automake libtool-bin bison flex pkgconf gettext help2man \
    texinfo patchelf zip unzip wget xutils-dev x11proto-dev xtrans-dev python3-dev python3-venv r-base-dev r-cran-sp \
    r-cran-rcpp zlib1g-dev liblzma-dev libbz2-dev libreadline-dev libncurses-dev libssl-dev libffi-dev \
    libexpat1-dev libgmp-dev libpcre3-dev libhts-dev libmariadb-dev-compat libmodule-build-perl \
    libdbi-perl libdevel-checklib-perl libtest-deep-perl libtest-most-perl libdata-stag-perl libio-string-perl \
    libipc-run-perl liblist-moreutils-perl libregexp-common-perl libtree-dagnode-perl liburi-perl libxml-dom-perl \
    libxml-libxml-perl libxml-twig-perl libyaml-perl libwww-perl libgraph-perl perl-doc libmodule-install-perl \
    libopenmpi-dev libopenblas-dev libscalapack-openmpi-dev libhdf5-openmpi-dev libfftw3-dev libtbb-dev libpcre2-dev \
    libxml2-dev tk-dev libidn2-dev jags r-bioc-genomicranges ccache libyaml-dev libmpfr-dev libhwloc-dev libeigen3-dev \
    libnuma-dev libevent-dev libpmix-dev libcairo2-dev rapidjson-dev llvm-14-dev clang-14 libclang-14-dev libclang-cpp14-dev libsqlite3-dev \
    r-cran-{here,jsonlite,matrix,png,rappdirs,rcpptoml,withr} \
    r-cran-{base64enc,bh,coda,data.table,dbi,doparallel,gplots,pbdzmq,rcolorbrewer,rcppeigen,testthat}

state=$CACHE/conformance
ours=${TEST_EBB_TREE:-$state/by-ebb/$(sha256sum <"$EBB" | cut -c 1-12)}
[ -e "$ours" ] || [ -n "${TEST_EBB_TREE:-}" ] || rm -rf "$state/by-ebb"
mkdir -p "$ours"

for stage in ${TEST_STAGES:-prepare easybuild ebb real-recipes compare}; do
    run=("$EB_PYTHON" -B "$REPO/tests/long/conformance/run.py" "$stage" "$state" "$ours" "$@")
    case $stage in
        prepare) with_debian_sources "${run[@]}" ;;
        real-recipes)
            # The 43 recipes of that check belong to this one's count.
            [ $# -gt 0 ] || [ -e "$ours/real-recipes" ] || { bash "$REPO/tests/long/real-recipes.sh" && touch "$ours/real-recipes"; } ||
                fail "the real recipes differ"
            ;;
        *) no_network "${run[@]}" ;;
    esac
done
