#!/bin/bash
# Has --new write recipes for 30 PyPI projects, 10 CRAN packages and 4 sources, and builds each unedited.
#
# TEST_PYPI  other projects to try, with spaces between them; all must build

# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"
# Hundreds of runs of pip are worth an optimised Python, and so a prefix of its own.
TEST_STACK=${TEST_STACK:-$CACHE/new-recipes}
# shellcheck source=tests/stack/lib.sh
source "$REPO/tests/stack/lib.sh"

PARTS=(pypi venv cran sources)
PYPI=(requests urllib3 six python-dateutil click jinja2 flask attrs pytest rich httpx tqdm tabulate humanize
    beautifulsoup4 psutil simplejson filelock platformdirs pygments sympy networkx joblib tomlkit pyparsing pytz docutils
    django virtualenv pyyaml)
CRAN=(memoise jsonlite glue digest magrittr yaml withr data.table purrr zoo)
# Debian's source packages for those, and for what they need.
DEBIAN=(r-cran-{memoise,cachem,fastmap,rlang,jsonlite,glue,digest,magrittr,yaml,withr,data.table,purrr,vctrs,cli,lifecycle}
    r-zoo lattice)

# write_and_build WHAT [OPTION...]: the downloads of --new and --fetch are all that needs a network.
write_and_build() {
    local folder
    folder=$(mktemp -d "$SCRATCH/new.XXXX")
    (
        cd "$folder" && stack_ebb --arch=nehalem --new="$1" "${@:2}" &&
            stack_ebb --arch=nehalem --fetch ./*.lua "${@:2}" &&
            no_network bash -c 'stack_ebb "$@"' - --arch=nehalem --offline --rebuild --disable-emulation ./*.lua
    ) >"$folder/log" 2>&1 || {
        echo "FAILED: $1" && tail -n 25 "$folder/log"
        return 1
    }
    echo "built: $1"
}

# count ALLOWED_FAILURES KIND NAME... The options in MORE go to each.
count() {
    local name failures=0
    for name in "${@:3}"; do
        write_and_build "$2$name" "${MORE[@]}" || failures=$((failures + 1))
    done
    echo "$(($# - 2 - failures)) of $(($# - 2)) build unedited"
    [ "$failures" -le "$1" ] || fail "too many failed"
}

need_python() {
    UNOPTIMISED='toolchainopts = { pic = true, lowopt = true }' build_python
}

# What a user installs into a venv wins over the module's version, and the module gives the rest.
check_venv() {
    need_python
    write_and_build pypi:six==1.17.0,pypi:tabulate==0.9.0
    python3 -m pip download --quiet --dest "$SCRATCH/wheels" six==1.15.0
    with_module nehalem six/1.17.0-GCC-system "python -m venv --system-site-packages own && . own/bin/activate &&
        pip install --quiet --no-index --find-links '$SCRATCH/wheels' six==1.15.0 &&
        python -c 'import six, tabulate; assert six.__version__ == \"1.15.0\"' &&
        module help six 2>&1 | grep -e nehalem -e tabulate"
}

check_pypi() {
    need_python
    MORE=()
    if [ -n "${TEST_PYPI:-}" ]; then
        read -ra PYPI <<<"$TEST_PYPI"
        count 0 pypi: "${PYPI[@]}"
    else
        count 3 pypi: "${PYPI[@]}"
    fi
}

# R is the system's, behind a recipe that lists no package, so each recipe must bring all that it needs.
check_cran() {
    need_packages r-base-core r-base-dev
    local source repository=$SCRATCH/cran/src/contrib version
    mkdir -p "$repository" "$SCRATCH/r"
    for source in "${DEBIAN[@]}"; do
        source=$(debian_source "$source")
        tar -xf "$source" -C "$SCRATCH/r"
    done
    for source in "$SCRATCH"/r/*; do
        version=$(Rscript -e "cat(read.dcf('$source/DESCRIPTION', c('Package', 'Version')), sep = '_')")
        tar -czf "$repository/$version.tar.gz" -C "$SCRATCH/r" "${source##*/}"
    done
    Rscript -e "tools::write_PACKAGES('$repository')"
    version=$(Rscript -e 'cat(format(getRversion()))')
    mkdir "$SCRATCH/system-r"
    printf '%s\n' 'easyblock = "Bundle"' 'name = "R"' "version = \"$version\"" 'homepage = "-"' 'description = "-"' \
        'toolchain = { name = "GCC", version = "system" }' >"$SCRATCH/system-r/R-$version-GCC-system.lua"
    # The tarballs are packed anew on each run, so they get a prefix of their own.
    local STACK=$SCRATCH/r-stack
    mkdir "$STACK" && mv "$SCRATCH/system-r" "$STACK/recipes"
    MORE=("--registry=cran=file://$SCRATCH/cran" "--try-toolchain=GCC,system")
    count 1 cran: "${CRAN[@]}"
}

# Autotools, CMake, Meson and make.
check_sources() {
    need_packages meson
    local source all=()
    for source in hello json-c fribidi utf8proc; do
        all+=("$(debian_source $source)")
    done
    MORE=()
    count 0 "" "${all[@]}"
}

run_parts "$@"
