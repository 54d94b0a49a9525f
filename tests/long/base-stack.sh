#!/bin/bash
# Builds the base of the stack from real sources, for nehalem and mostly unoptimised. Name parts to build only those.

# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/stack/lib.sh
source "$REPO/tests/stack/lib.sh"

PARTS=(bzip2 flex eigen upstream python perl hdf5 boost cmake)

check_bzip2() {
    supply bzip2 bzip2-1.0.8.tar.gz "$(debian_source bzip2=1.0.8-5)"
    build nehalem bzip2-1.0.8-GCC-system
    # shellcheck disable=SC2016 # for the inner shell
    with_module nehalem bzip2 'ldd /usr/bin/bzip2 | grep "$EBROOTBZIP2" && seq 9 | /usr/bin/bzip2 | bunzip2 | grep -x 9'
}

check_flex() {
    supply flex flex-2.6.4.tar.gz "$(debian_source flex=2.6.4-8.2)"
    build nehalem flex-2.6.4-GCC-system
    printf '%%%%\n[0-9]+ printf("N");\n' >"$SCRATCH/digits.l"
    with_module nehalem flex 'lex digits.l && gcc lex.yy.c -lfl && echo a12b | ./a.out | grep -x aNb'
}

check_eigen() {
    supply Eigen eigen-3.4.0.tar.bz2 "$(debian_source eigen3=3.4.0-4)"
    build nehalem Eigen-3.4.0-GCC-system
    cat >"$SCRATCH/CMakeLists.txt" <<'EOF'
cmake_minimum_required(VERSION 3.10)
project(user NONE)
find_package(Eigen3 3.4 REQUIRED)
find_file(core Eigen/Dense REQUIRED NO_DEFAULT_PATH PATHS ${EIGEN3_INCLUDE_DIR})
EOF
    with_module nehalem Eigen 'cmake -B eigen-user .'
}

# EasyBuild's own recipes, unchanged, for the three whose tarballs Debian has as they are.
check_upstream() {
    need_easybuild
    need_packages bison help2man
    check_bzip2
    check_flex
    check_eigen
    no_network "$EBB" --prefix="$SCRATCH/upstream" --sourcepath="$STACK/sources" --offline --robot --arch=nehalem \
        --try-toolchain=GCC,system --disable-map-toolchains --filter-deps=binutils,CMake,Bison,M4,help2man \
        "$UPSTREAM"/*/*/{bzip2-1.0.8,flex-2.6.4,Eigen-3.4.0}-GCCcore-13.3.0.eb
}

check_python() {
    build_python
    with_module nehalem Python 'python -m venv user && user/bin/python -c "import bz2, lzma, readline, sqlite3, ssl"'
    # shellcheck disable=SC2016 # for the inner shell
    with_module nehalem Python 'test -z "${PYTHONPATH:-}" && pip --version | grep -F "pip 25.1.1 from $EBROOTPYTHON"'
    local metadata=("$STACK"/nehalem/software/Python/*/lib/python*/site-packages/pip-*.dist-info)
    [ ${#metadata[@]} = 1 ] || fail "the pip that came with Python was not replaced: ${metadata[*]}"
}

# Without Perl's own tests.
check_perl() {
    supply Perl perl-5.40.1.tar.xz "$(debian_source perl=5.40.1-6+deb13u1)"
    vary Perl-5.40.1-GCC-system "$UNOPTIMISED" 'runtest = false' \
        'configopts = "-Doptimize=-O0 -Dman1dir=none -Dman3dir=none"'
    build nehalem Perl-5.40.1-GCC-system
    with_module nehalem Perl 'perl -MList::Util=sum -e "print \$^V, sum(1..9)" | grep -x v5.40.145'
}

check_hdf5() {
    build_hdf5
    with_module nehalem HDF5 'h5mkgrp user.h5 /made && h5ls user.h5 | grep made'
}

# Three of its libraries. Debian takes b2's generated parser out.
check_boost() {
    need_packages bison
    substitute Boost-1.83.0-GCC-system "$(debian_source boost1.83)" \
        "$UNOPTIMISED" 'dependencies = {}' 'configopts = "--with-libraries=system,thread,atomic"' \
        'preconfigopts = "(cd tools/build/src/engine && bison -y -d -o jamgram.cpp jamgram.y) &&"'
    build nehalem Boost-1.83.0-GCC-system
    printf '#include <boost/thread.hpp>\nint main() { int n = 1; boost::thread([&] { n = 0; }).join(); return n; }\n' \
        >"$SCRATCH/threads.cc"
    with_module nehalem Boost 'g++ threads.cc -lboost_thread && ./a.out'
}

check_cmake() {
    need_packages libssl-dev
    supply CMake cmake-3.31.6.tar.gz "$(debian_source cmake=3.31.6-2)"
    vary CMake-3.31.6 'configopts = "--no-debugger CFLAGS=-O0 CXXFLAGS=-O0 -- -DCMAKE_BUILD_TYPE=None"'
    LEFT_OUT=Ninja build nehalem CMake-3.31.6
    with_module nehalem CMake 'cmake3 --version | grep 3.31.6'
    supply Ninja v1.12.1.tar.gz "$(debian_source ninja-build=1.12.1-1)"
    LEFT_OUT=FlexiBLAS build nehalem Ninja-1.12.1
}

run_parts "$@"
