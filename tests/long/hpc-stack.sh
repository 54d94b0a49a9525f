#!/bin/bash
# Builds the MPI and BLAS chain, its applications and GCC from real sources. Name parts to build only those.

# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/stack/lib.sh
source "$REPO/tests/stack/lib.sh"

PARTS=(nehalem haswell numpy r espresso binutils gcc 2022b)

# chain TARGET KERNELS
chain() {
    build_hpcc "$1"
    printf 'char *openblas_get_corename(void);\nint puts(const char *);\nint main() { puts(openblas_get_corename()); }\n' \
        >"$SCRATCH/kernels.c"
    with_module "$1" "HPCC/1.5.0-foss-$CHAIN" "gcc kernels.c -lopenblas && ./a.out | grep -ix $2"
}

check_nehalem() {
    chain nehalem NEHALEM
    with_module nehalem "FFTW/3.3.10-$COMPILER" '! fftw-wisdom cof64 | grep _avx'
}

check_haswell() {
    chain haswell HASWELL
    with_module haswell "FFTW/3.3.10-$COMPILER" 'fftw-wisdom cof64 cof1024 | grep _avx'
}

check_numpy() {
    build_numpy
    with_module nehalem numpy 'python -c "import numpy; print(open(\"/proc/self/maps\").read())" | grep -c OpenBLAS/0.3.21'
}

check_r() {
    build_r
    with_module nehalem R "Rscript -e 'cat(La_library())' | grep OpenBLAS/0.3.21"
    with_module nehalem R "Rscript -e 'stopifnot(Rcpp::evalCpp(\"6 * 7\") == 42, nchar(rlang::hash(1)) == 32)'"
}

check_espresso() {
    build_foss nehalem
    local source
    source=$(debian_source espresso=6.7-2)
    supply QuantumESPRESSO qe-6.7-ReleasePack.tgz "$source"
    build nehalem QuantumESPRESSO-6.7-foss-system
    grep -r 'total energy *= *-15.7944' "$STACK"/nehalem/software/QuantumESPRESSO/*/easybuild

    # It takes four ranks before pw.x diagonalises with ScaLAPACK.
    tar -xOf "$source" qe-6.7/test-suite/pw_scf/scf.in >"$SCRATCH/scf.in"
    # shellcheck disable=SC2016 # for the inner shell
    with_module nehalem QuantumESPRESSO 'export ESPRESSO_PSEUDO=$EBROOTQUANTUMESPRESSO/share/pseudo OMP_NUM_THREADS=1
        mpirun --allow-run-as-root --oversubscribe --mca plm_rsh_agent false -n 4 pw.x -ndiag 4 -in scf.in >scf.out
        grep "scalapack distributed-memory algorithm" scf.out && grep "^!.*= *-15.7944" scf.out'
}

# Without gold, and with little optimisation.
prepare_binutils() {
    local recipe
    for recipe in binutils-2.40 binutils-2.40-GCCcore-12.2.0; do
        substitute $recipe "$(debian_source binutils=2.40-2)" \
            'configopts = configopts .. " --disable-gold --disable-nls --disable-static CFLAGS=-O1"'
    done
}

check_binutils() {
    prepare_binutils
    build nehalem binutils-2.40
}

# Debian takes the manuals out of GCC and GMP, whose makefiles still ask for them.
gcc_without_manuals() {
    tar -xOf "$(debian_source gcc-12=12.2.0-14+deb12u1)" --wildcards '*/gcc-12.2.0-dfsg.tar.xz' | tar -xJ
    sed -i 's/^s-tm-texi: build/s-tm-texi: ; touch $@\nunused: build/' gcc-12.2.0/gcc/Makefile.in
}

gmp_without_manual() {
    tar -xf "$(debian_source gmp=2:6.2.1+dfsg1-1.1)"
    mkdir -p gmp-6.2.1/doc
    echo 'all install check:' >gmp-6.2.1/doc/Makefile.in
}

# In one stage instead of three, unoptimised, and without the sanitizers.
check_gcc() {
    need_packages qemu-user
    check_binutils
    supply GCCcore gcc-12.2.0.tar "$(repack gcc-12.2.0.tar gcc_without_manuals)"
    supply GCCcore gmp-6.2.1.tar "$(repack gmp-6.2.1.tar gmp_without_manual)"
    supply GCCcore mpfr-4.2.0.tar.xz "$(debian_source mpfr4=4.2.0-1)"
    supply GCCcore mpc-1.3.1.tar.gz "$(debian_source mpclib3)"
    vary GCCcore-12.2.0 'bootstrap = false' \
        'sources[1], sources[2] = "gcc-12.2.0.tar", "gmp-6.2.1.tar"' \
        "checksums[1] = \"$(sha256sum <"$CACHE/repacked/gcc-12.2.0.tar" | cut -c-64)\"" \
        "checksums[2] = \"$(sha256sum <"$CACHE/repacked/gmp-6.2.1.tar" | cut -c-64)\"" \
        'configopts = "--disable-libsanitizer --disable-libstdcxx-pch --disable-libitm --disable-nls MAKEINFO=missing"' \
        'configopts = configopts .. " CFLAGS=-O1 CXXFLAGS=-O1"'
    build nehalem GCCcore-12.2.0
    build nehalem GCC-12.2.0

    # A program built with it, and the compiler itself on an emulated Nehalem.
    supply bzip2 bzip2-1.0.8.tar.gz "$(debian_source bzip2=1.0.8-5)"
    sed "s/\"system\"/\"12.2.0\"/" "$REPO"/easyconfigs/b/bzip2/*.lua >"$STACK/recipes/bzip2-1.0.8-GCC-12.2.0.lua"
    build nehalem bzip2-1.0.8-GCC-12.2.0
    echo 'double half(double x) { return x / 2; }' >"$SCRATCH/half.c"
    # shellcheck disable=SC2016 # for the inner shell
    with_module nehalem GCC/12.2.0 'qemu-x86_64 -cpu Nehalem "$(gcc -print-prog-name=cc1)" -O2 half.c && grep mulsd half.s'
}

# The chain again, on that GCC.
check_2022b() {
    check_gcc
    COMPILER=GCC-12.2.0 CHAIN=2022b check_nehalem
    # shellcheck disable=SC2016 # for the inner shell
    with_module nehalem HPCC/1.5.0-foss-2022b 'env -u LD_LIBRARY_PATH ldd "$(which hpcc)" | grep "$EBROOTGCCCORE/.*libgfortran"'
}

run_parts "$@"
