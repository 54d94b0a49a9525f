# shellcheck shell=bash
# Each function leaves a source tree in the current folder. Most put back what Debian took out for its licence.

unpack() {
    tar -xf "$(debian_source "$1")" "${@:2}"
}

# Makes a folder's makefile do nothing.
idle_makefile() {
    mkdir -p "$(dirname "$1")"
    echo 'all install check:' >"$1"
}

without_info() {
    sed -i 's/^INFO_DEPS = .*/INFO_DEPS =/' "$1"
}

bison_without_manual() {
    unpack bison=2:3.8.2+dfsg-1
    without_info bison-3.8.2/Makefile.in
    cd bison-3.8.2/doc && mkdir figs
    touch -r fdl.texi bison.texi figs/example{,-reduce,-shift}.{gv,txt}
    touch bison.info && cd ../..
}

gcc14_without_manuals() {
    unpack gcc-14=14.2.0-19 -O --wildcards '*/gcc-14.2.0-dfsg.tar.xz' | tar -xJ
    sed -i 's/^s-tm-texi: build/s-tm-texi: ; touch $@\nunused: build/' gcc-14.2.0/gcc/Makefile.in
}

# GCC's easyblock knows its libraries by their files' names, which Debian's have with an underscore.
gmp-6.3.0() {
    unpack gmp=2:6.3.0+dfsg-3
    idle_makefile "$(echo gmp-*)/doc/Makefile.in"
}

mpfr-4.2.2() {
    unpack mpfr4=4.2.2-1
}

mpc-1.3.1() {
    unpack mpclib3
}

# Debian's tarball of a package that it alone maintains has no `.orig` in its name.
unpack_native() {
    with_debian_sources apt-get source -qq --download-only --tar-only --only-source "$1"
    tar -xf ./*.tar.* && rm ./*.tar.*
}

help2man_native() {
    unpack_native help2man=1.49.3
}

xorg_macros() {
    unpack_native xutils-dev=1:7.7+7
    mv xutils-dev/util-macros . && rm -r xutils-dev
    echo 'autoreconf --install' >util-macros/autogen.sh && chmod +x util-macros/autogen.sh
}

make_without_manual() {
    unpack make-dfsg=4.4.1-2
    idle_makefile make-4.4.1/doc/Makefile.in
    touch make-4.4.1/doc/make.1
}

# Its configure script fills in packaging files that Debian takes out.
unpack_ucx() {
    unpack "ucx=$1"
    local top file
    top=$(echo ./*/)
    mkdir -p "$top/debian"
    grep -o 'debian/[a-z.]*' "$top/configure.ac" | while read -r file; do touch "$top/$file"{,.in}; done
}

ucx_with_packaging() {
    unpack_ucx 1.18.1+ds-2
}

# Upstream's patches for plugins apply to this version.
ucx_for_plugins() {
    unpack_ucx 1.13.1-1
}

# Open MPI's tarball holds releases of both, with their configure scripts.
pmix_from_openmpi() {
    unpack openmpi=5.0.7-1 --strip-components=2 openmpi-5.0.7/3rd-party/openpmix
}

prrte_from_openmpi() {
    unpack openmpi=5.0.7-1 --strip-components=2 openmpi-5.0.7/3rd-party/prrte
}

# Debian takes LAPACK out of OpenBLAS. This puts Netlib's back, less the routines that OpenBLAS has itself.
openblas_with_lapack() {
    unpack openblas=0.3.29+ds-3
    unpack lapack=3.12.1-6
    local top own='[sdcz](getrf|getrs|potrf|getf2|potf2|laswp|gesv|lauu2|lauum|trti2|trtri|trtrs|gemmtr)'
    top=$(echo OpenBLAS-*)
    mv lapack-3.12.1 "$top/lapack-netlib"
    # OpenBLAS still exports two routines that Netlib has dropped.
    sed -E -i 's/\b[sd]combssq\b,?//g' "$top"/exports/gensymbol*
    sed -E -i "/^[^#]/s/\\b($own|xerbla)\\.o\\b//g; s#\\.\\./INSTALL/lsame\\.o##" "$top/lapack-netlib/SRC/Makefile"
}

# Its list of suffixes is a package of its own.
libpsl_with_list() {
    unpack libpsl=0.21.2-1.1
    unpack publicsuffix
    cp -r publicsuffix-*/. libpsl-0.21.2/list && rm -r publicsuffix-*
}

# Upstream's recipe is for a snapshot of the repository, and runs a script that a release lacks.
pkgconf_with_autogen() {
    unpack pkgconf=1.8.1-4
    install /dev/null pkgconf-1.8.1/autogen.sh
}

debians_jdk() {
    need_packages openjdk-17-jdk-headless
    # Its links into /etc become files, but for those to packages that are not installed.
    cp -rL /usr/lib/jvm/java-17-openjdk-amd64 jdk 2>/dev/null || true
}

kokkos_from_trilinos() {
    unpack trilinos --strip-components=2 --wildcards '*/packages/kokkos'
}

# Debian takes out HSL's MC64, which only the incomplete factorisation calls.
superlu_without_mc64() {
    unpack superlu=7.0.1+dfsg1-2
    printf '#include <stdlib.h>\nvoid mc64id_(void) { abort(); }\nvoid mc64ad_(void) { abort(); }\n' >"$(echo ./*/SRC)/mc64ad.c"
}

# Debian takes out the gems that Ruby bundles, which its install would then try to download.
ruby_without_gems() {
    unpack ruby3.3
    : >"$(echo ruby-*)/gems/bundled_gems"
}

# from_conda FOLDER PACKAGE...
from_conda() {
    micromamba create -q -y --always-copy -p "$PWD/$1" -c conda-forge "${@:2}"
}

condas_rust() {
    from_conda rust --no-deps rust=1.85.0 rust-std-x86_64-unknown-linux-gnu=1.85.0
}

# Debian takes out LLVM, some tools, and parts of the crates. Those of the build system and the library come back.
rust_with_crates() {
    tar -xf "$(debian_source rustc=1.85.1+dfsg1-1+deb13u1)" --exclude='*-src/vendor' --exclude='*-src/tests'
    local top=$PWD/rustc-1.85.1-src
    sed -E -i '/"src\/tools\/(remote-test|rls|miri)/d' "$top/Cargo.toml"
    # The build system insists on these, even where it does not use them.
    mkdir -p "$top"/src/{tools/{remote-test-{client,server},rls,miri/cargo-miri,enzyme/enzyme},gcc}
    mkdir -p "$top"/src/llvm-project/{llvm,lld,compiler-rt/lib/crt} && touch "$top/.gitmodules"
    RUSTC_BOOTSTRAP=1 cargo vendor -q --locked --versioned-dirs \
        --manifest-path "$top/src/bootstrap/Cargo.toml" --sync "$top/library/Cargo.toml" "$top/vendor"
}

# conda-forge unpacks the release, and has its own Node.js in the place of the release's.
condas_code_server() {
    from_conda conda --no-deps code-server=4.16.1
    local top=code-server-4.16.1-linux-amd64
    mv conda/share/code-server $top && rm -r conda
    from_conda $top/lib/conda nodejs=16
    ln -sf conda/bin/node $top/lib/node
}

# Miniforge's own installers are made in this way.
miniforge_installer() {
    need_conda constructor
    printf '%s\n' 'name: Miniforge3' 'version: 25.3.0-3' 'channels:' '- conda-forge' 'specs:' '- python=3.12' '- conda' \
        '- mamba' 'keep_pkgs: true' >construct.yaml
    PATH=$CACHE/constructor/bin:$PATH constructor --cache-dir "$CACHE/constructor/packages" .
}
