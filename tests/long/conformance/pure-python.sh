# shellcheck shell=bash
# Upstream's recipes for pure Python packages, for the check and the benchmark that build them. Source it after lib.sh.

# The first 24 of recipes.txt that compile nothing, and whose whole graph above Python is among them.
PURE_PYTHON=(virtualenv-20.23.1 setuptools-rust-1.6.0 plotly.py-5.16.0 hatchling-1.18.0 scikit-build-0.17.6 SCons-4.5.2
    absl-py-2.1.0 BeautifulSoup-4.12.2 build-1.0.3 tqdm-4.66.1 cppy-1.2.1 deepdiff-6.7.1 DendroPy-4.6.1 dill-0.3.7
    einops-0.7.0 flatbuffers-python-23.5.26 flit-3.9.0 fonttools-4.53.1 geopy-2.4.1 GitPython-3.1.40
    hatch-jupyter-builder-0.9.1 jedi-0.19.0 lit-18.1.2 mallard-ducktype-1.0.2)
PURE_PYTHON=("${PURE_PYTHON[@]/%/-GCCcore-12.3.0.eb}")

# Gets their sources, and writes recipes that make the conformance check's Python and compiler modules of any tree.
need_pure_python() {
    local state=$CACHE/conformance name
    TEST_BINARY=$EBB TEST_STAGES=prepare bash "$REPO/tests/long/conformance.sh" "^($(IFS='|' && echo "${PURE_PYTHON[*]}"))"
    local python=$state/stand-ins/software/Python/3.11.3-GCCcore-12.3.0
    mkdir -p "$SCRATCH/base"
    for name in GCCcore-12.3.0 Python-3.11.3-GCCcore-12.3.0; do
        printf '%s\n' "easyblock = 'Bundle'" "homepage = 'https://example.org'" "description = 'A stand-in'" >"$SCRATCH/base/$name.eb"
    done
    printf '%s\n' "name = 'GCCcore'" "version = '12.3.0'" "toolchain = SYSTEM" >>"$SCRATCH/base/GCCcore-12.3.0.eb"
    printf '%s\n' "name = 'Python'" "version = '3.11.3'" "toolchain = {'name': 'GCCcore', 'version': '12.3.0'}" \
        "postinstallcmds = ['cp -a $python/. %(installdir)s']" >>"$SCRATCH/base/Python-3.11.3-GCCcore-12.3.0.eb"
    PURE_OPTIONS=(--robot --robot-paths="$SCRATCH/base:$UPSTREAM" --sourcepath="$state/sources"
        "--filter-deps=binutils,git,make,pkgconf,UnZip")
}

# pure_python PREFIX COMMAND...: runs either tool on the tree below the scratch folder, and fails if that does.
pure_python() {
    no_network env PATH=/usr/bin:/bin "${@:2}" --prefix="$SCRATCH/$1" "${PURE_OPTIONS[@]}" >"$SCRATCH/$1.log" 2>&1 ||
        fail "see $SCRATCH/$1.log"
}
