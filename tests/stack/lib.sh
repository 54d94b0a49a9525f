# shellcheck shell=bash
# Builds shipped recipes from Debian's copies of their sources. Source it after tests/lib.sh.
#
# Everything goes into one lasting prefix, so a second run builds only what is missing. Remove it to start afresh.
# Each `prepare_*` and `build_*` function shows how a build differs from the shipped recipe.

STACK=${TEST_STACK:-$CACHE/stack}
mkdir -p "$STACK/recipes"

# CMake and Ninja are the system's. Debian serves no source of FlexiBLAS.
LEFT_OUT=CMake,Ninja,FlexiBLAS

# What the MPI and BLAS chain is built on, and its toolchains' version.
COMPILER=GCC-system CHAIN=system

# A line for recipes whose speed is not measured.
UNOPTIMISED='toolchainopts = { pic = true, noopt = true }'

# Runs the given parts, or else all that the script has in PARTS.
run_parts() {
    local part
    [ $# -gt 0 ] || set -- "${PARTS[@]}"
    for part; do
        [[ " ${PARTS[*]} " == *" $part "* ]] || fail "there is no part $part; the parts are ${PARTS[*]}"
    done
    need_packages g++ gfortran make m4 cmake ninja-build pkgconf lmod iproute2 xz-utils zlib1g-dev
    need_ebb
    need_scratch
    for part; do
        echo "== $part"
        "check_$part"
    done
    echo "passed: $*; times are in $STACK/times.txt"
}

stack_ebb() {
    "$EBB" --prefix="$STACK" --robot-paths="$STACK/recipes" --robot --filter-deps="$LEFT_OUT" "$@"
}
export -f stack_ebb
export STACK LEFT_OUT

# build TARGET RECIPE [OPTION...]: builds with no network, and notes the time if there was something to do.
build() {
    local target=$1 recipe=$2 TIMEFORMAT='%0R s wall, %0U s user, %0S s system'
    shift 2
    [ ! -e "$STACK/built/$target/$recipe" ] || return 0
    { time no_network bash -c 'stack_ebb "$@"' - --offline --arch="$target" "$recipe" "$@" 2>&3; } 3>&2 2>"$SCRATCH/time"
    echo "$recipe for $target: $(cat "$SCRATCH/time")" | tee -a "$STACK/times.txt"
    install -D /dev/null "$STACK/built/$target/$recipe"
}

# with_module TARGET MODULE SCRIPT: runs shell text in a scratch folder with the module loaded.
with_module() {
    in_clean_shell "$STACK/$1/modules/all" "cd; module load $2; $3"
}

# supply NAME FILE PATH: makes PATH the source FILE of the software NAME.
supply() {
    local letter=${1:0:1}
    mkdir -p "$STACK/sources/${letter,}/$1"
    ln -sf "$3" "$STACK/sources/${letter,}/$1/$2"
}

# vary RECIPE [LINE...]: shadows a shipped recipe by a copy with these lines at its end.
vary() {
    local recipe=$1
    shift
    { cat "$REPO"/easyconfigs/*/*/"$recipe.lua" && printf '%s\n' "$@"; } >"$STACK/recipes/$recipe.lua"
}

# substitute RECIPE PATH [LINE...]: the same, with another tarball in place of upstream's.
substitute() {
    local recipe=$1 tarball=$2
    shift 2
    supply "${recipe%%-*}" "${tarball##*/}" "$tarball"
    vary "$recipe" "sources = { \"${tarball##*/}\" }" "checksums = { \"$(sha256sum <"$tarball" | cut -c-64)\" }" "$@"
}

# repack FILE FUNCTION: prints the path of a tarball of what FUNCTION leaves in an empty folder.
repack() {
    local tarball=$CACHE/repacked/$1
    if [ ! -e "$tarball" ]; then
        mkdir -p "$CACHE/repacked" "$SCRATCH/$1"
        (set -e && cd "$SCRATCH/$1" && "$2" >&2 && tar -cf "$tarball.part" -- * && mv "$tarball.part" "$tarball")
    fi
    echo "$tarball"
}

# Debian takes LAPACK out of OpenBLAS. This puts Netlib's back, less the routines that OpenBLAS has itself.
openblas_with_lapack() {
    tar -xf "$(debian_source openblas=0.3.21+ds-4)"
    tar -xf "$(debian_source lapack=3.11.0-2)"
    mv lapack-3.11.0 OpenBLAS-0.3.21/lapack-netlib
    local own='[sdcz](getrf|getrs|potrf|getf2|potf2|laswp|gesv|lauu2|lauum|trti2|trtri|trtrs)'
    sed -E -i "/^[^#]/s/\\b($own|xerbla)\\.o\\b//g; s#\\.\\./INSTALL/lsame\\.o##" OpenBLAS-0.3.21/lapack-netlib/SRC/Makefile
    # LAPACK 3.11 no longer has these two.
    sed -E -i 's/\b[sd]combssq\b//g' OpenBLAS-0.3.21/exports/gensymbol
}

# Without LAPACKE, the static library and those with 64-bit integers.
prepare_openblas() {
    substitute "OpenBLAS-0.3.21-$COMPILER" "$(repack OpenBLAS-0.3.21-with-lapack.tar openblas_with_lapack)" \
        'buildopts = "NO_LAPACKE=1 NO_STATIC=1"' 'enable_ilp64 = false'
}

# In double precision.
prepare_fftw() {
    local name cheap=('with_single_prec = false' 'with_long_double_prec = false' 'with_quad_prec = false')
    cheap+=('configopts = "--disable-static"')
    for name in FFTW FFTW.MPI; do
        supply $name fftw-3.3.10.tar.gz "$(debian_source fftw3=3.3.10-1)"
    done
    vary "FFTW-3.3.10-$COMPILER" "${cheap[@]}" 'runtest = "-C tests smallcheck"'
    vary "FFTW.MPI-3.3.10-gompi-$CHAIN" "${cheap[@]}" 'runtest = false'
}

# build_gfbf TARGET
build_gfbf() {
    prepare_fftw
    prepare_openblas
    build "$1" "FFTW-3.3.10-$COMPILER"
    build "$1" "OpenBLAS-0.3.21-$COMPILER"
    build "$1" "gfbf-$CHAIN"
}

# build_foss TARGET: Open MPI is without MPI-IO's ROMIO, OpenSHMEM and the Fortran 2008 module. ScaLAPACK is 2.2.2.
build_foss() {
    build_gfbf "$1"
    substitute "OpenMPI-4.1.4-$COMPILER" "$(debian_source openmpi=4.1.4-3)" \
        'configopts = "--disable-io-romio --disable-oshmem --enable-mpi-fortran=usempi --without-verbs"'
    substitute "ScaLAPACK-2.2.0-gompi-$CHAIN-fb" "$(debian_source scalapack=2.2.2-1)"
    build "$1" "OpenMPI-4.1.4-$COMPILER"
    build "$1" "FFTW.MPI-3.3.10-gompi-$CHAIN"
    build "$1" "ScaLAPACK-2.2.0-gompi-$CHAIN-fb"
    build "$1" "foss-$CHAIN"
}

# build_hpcc TARGET
build_hpcc() {
    build_foss "$1"
    supply HPCC hpcc-1.5.0.tar.gz "$(debian_source hpcc=1.5.0-3)"
    build "$1" "HPCC-1.5.0-foss-$CHAIN"
}

# Without the profile-guided second build. Its extensions come from the index that pip is set up for.
build_python() {
    need_packages libbz2-dev libffi-dev liblzma-dev libreadline-dev libsqlite3-dev libssl-dev
    supply Python Python-3.11.2.tgz "$(debian_source python3.11)"
    vary Python-3.11.2-GCC-system "$UNOPTIMISED" 'optimized = false' 'use_lto = false' \
        'configopts = "--disable-test-modules --without-static-libpython OPT=-DNDEBUG"'
    stack_ebb --arch=nehalem --fetch Python-3.11.2-GCC-system
    build nehalem Python-3.11.2-GCC-system
}

build_numpy() {
    build_python
    build_gfbf nehalem
    stack_ebb --arch=nehalem --fetch numpy-1.26.4-gfbf-system
    build nehalem numpy-1.26.4-gfbf-system
}

# Unoptimised, and with no static libraries.
build_hdf5() {
    substitute HDF5-1.14.5-GCC-system "$(debian_source hdf5=1.14.5+repack-3)" \
        'configopts = configopts .. " --disable-static --enable-optimization=none"' "$UNOPTIMISED"
    build nehalem HDF5-1.14.5-GCC-system
}

# Unoptimised, and without byte code.
build_r() {
    need_packages libbz2-dev libcurl4-openssl-dev liblzma-dev libpcre2-dev libreadline-dev
    supply R R-4.5.0.tar.gz "$(debian_source r-base=4.5.0-3)"
    supply R rlang_1.1.5.tar.gz "$(debian_source r-cran-rlang=1.1.5-3)"
    supply R Rcpp_1.0.14.tar.gz "$(debian_source rcpp=1.0.14-1)"
    supply R lattice_0.22-7.tar.gz "$(debian_source lattice=0.22-7-1)"
    vary R-4.5.0-gfbf-system "$UNOPTIMISED" 'configopts = configopts .. " --disable-byte-compiled-packages"'
    build_gfbf nehalem
    build nehalem R-4.5.0-gfbf-system
}
