# shellcheck shell=bash
# Shared by tests/run and the long checks. Source it.

set -euo pipefail

REPO=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Downloads and tools that later runs reuse.
CACHE=$(realpath -m "${TEST_CACHE:-$REPO/target/test-cache}")
SHARED=${TEST_SHARED:-$REPO/../shared}
export REPO CACHE SHARED
mkdir -p "$CACHE"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs the Debian packages that are missing.
need_packages() {
    local package missing=()
    for package; do
        [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    as_root apt-get -o DPkg::Lock::Timeout=600 update -qq || true
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends "${missing[@]}"
}

# Sets EBB to an optimised binary, unless TEST_BINARY names one.
need_ebb() {
    [ -n "${TEST_BINARY:-}" ] || cargo build --release --locked --manifest-path "$REPO/Cargo.toml"
    EBB=$(realpath -s "${TEST_BINARY:-$REPO/target/release/ebb}")
    export EBB
}

need_shared() {
    [ -d "$SHARED/real-recipes" ] || fail "this check reads $SHARED; set TEST_SHARED to where it is"
}

# need_venv NAME REQUIREMENT...: makes the virtual environment $CACHE/NAME.
need_venv() {
    local venv=$CACHE/$1
    shift
    [ "$(cat "$venv/requirements" 2>/dev/null)" != "$*" ] || return 0
    need_packages python3-venv
    /usr/bin/python3 -m venv --clear "$venv"
    "$venv/bin/pip" install -q "$@"
    echo "$*" >"$venv/requirements"
}

# need_conda PROGRAM[=VERSION] [FOLDER]: installs conda-forge's package into $CACHE/FOLDER, by default named as it is.
need_conda() {
    local name=${1%=*}
    local folder=$CACHE/${2:-$name}
    [ ! -x "$folder/bin/$name" ] || return 0
    command -v micromamba >/dev/null || fail "Debian 12 lacks $1; install micromamba, which gets it from conda-forge"
    micromamba create -q -y -p "$folder" -c conda-forge "$1"
}

# Puts conda-forge's nvcc, run time and CUPTI in `cuda` in the test cache.
need_cuda() {
    [ -x "$CACHE/cuda/bin/nvcc" ] || micromamba create -q -y -p "$CACHE/cuda" -c conda-forge --no-deps \
        cuda-{nvcc-tools,nvcc-impl,nvvm-tools,nvvm-impl,crt-tools,cudart,cuobjdump,cupti,cupti-dev,nvml-dev}=12.6 \
        cuda-{nvcc-dev,crt-dev,cudart,cudart-dev,cudart-static,cccl,driver-dev}_linux-64=12.6
}

# Sets EB to EasyBuild's command and UPSTREAM to its recipes. Run it only through `no_network`.
need_easybuild() {
    need_packages lmod
    need_venv easybuild easybuild==5.4.1
    export EB=$CACHE/easybuild/bin/eb UPSTREAM=$CACHE/easybuild/easybuild/easyconfigs
    export EB_PYTHON=$CACHE/easybuild/bin/python EASYBUILD_ALLOW_USE_AS_ROOT_AND_ACCEPT_CONSEQUENCES=1
    export LMOD_CMD=/usr/share/lmod/lmod/libexec/lmod
    # Under EasyBuild, Poetry would find this checkout, and leave out of its packages all that is ignored here.
    export GIT_CEILING_DIRECTORIES=$CACHE
}

# Runs a command that can reach loopback and nothing else.
no_network() {
    local as=(--net)
    [ "$(id -u)" = 0 ] || as+=(--map-current-user --keep-caps)
    # shellcheck disable=SC2016 # for the inner shell
    unshare "${as[@]}" bash -c 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"' - "$@"
}

# with_test_users FOLDER... -- COMMAND...: runs a command as root, with only loopback, where the users of
# tests/common/users.rs exist and can reach those folders, even below a closed home. The machine itself is not changed.
with_test_users() {
    no_network unshare --mount "$REPO/tests/common/users.sh" "$@"
}

# The mirror that this machine gets Debian from.
debian_mirror() {
    # shellcheck disable=SC2016 # apt expands it
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# Runs a command whose apt-get knows Debian 12's and 13's sources, without changing the machine's own lists.
with_debian_sources() {
    local apt=$CACHE/apt parts="main non-free"
    if [ "$(cat "$apt/ready" 2>/dev/null)" != "$parts" ]; then
        need_packages debian-archive-keyring
        [ -n "$(debian_mirror)" ] || as_root apt-get update -qq
        mkdir -p "$apt/lists/partial" "$apt/parts"
        printf "deb-src $(debian_mirror) %s $parts\n" bookworm trixie >"$apt/sources.list"
        cat >"$apt/apt.conf" <<EOF
Dir::Etc::SourceList "$apt/sources.list";
Dir::Etc::SourceParts "$apt/parts";
Dir::State::Lists "$apt/lists";
Dir::Cache "$apt";
APT::Sandbox::User "$(id -un)";
EOF
        APT_CONFIG=$apt/apt.conf apt-get update -qq >&2
        echo "$parts" >"$apt/ready"
    fi
    APT_CONFIG=$apt/apt.conf "$@"
}

# debian_source NAME[=VERSION]: prints the path of upstream's tarball as Debian serves it.
debian_source() {
    local folder=$CACHE/debian/$1
    if ! compgen -G "$folder/*.orig.tar.*" >/dev/null; then
        mkdir -p "$folder"
        # A missing packaging tarball makes apt fail although upstream's arrived.
        (cd "$folder" && with_debian_sources apt-get source -qq --download-only --tar-only --only-source "$1" >&2) || true
    fi
    compgen -G "$folder/*.orig.tar.*" | grep -v '\.asc$' || fail "Debian serves no source for $1"
}

# Sets REAL_SOURCES to a source folder for $SHARED/real-recipes, and installs what those recipes need.
need_real_recipes() {
    need_shared
    need_packages g++ gfortran cmake ninja-build autoconf automake libtool-bin bison flex pkgconf perl \
        zlib1g-dev liblzma-dev libbz2-dev libreadline-dev libncurses-dev libxml-parser-perl
    export REAL_SOURCES=$CACHE/real-sources
    with_debian_sources python3 "$SHARED/real-recipes/fetch_sources.py" "$SHARED/real-recipes/recipes.tsv" "$REAL_SOURCES"
}

# Sets SCRATCH to a new folder, which is removed if the script succeeds and TEST_KEEP is unset.
need_scratch() {
    SCRATCH=$(mktemp -d "${TMPDIR:-/var/tmp}/ebb-check.XXXXXX")
    chmod 755 "$SCRATCH"
    trap 'if [ $? = 0 ] && [ -z "${TEST_KEEP:-}" ]; then remove_scratch; else echo "kept $SCRATCH" >&2; fi' EXIT
}

remove_scratch() {
    if [ -n "${SITE:-}" ]; then as_root rm -rf "$SCRATCH"; else rm -rf "$SCRATCH"; fi
}

# After need_scratch and need_ebb: sets SITE to a folder as `Site::new` in tests/common makes one, for `at_site`.
# It is long and behind a symbolic link, set-gid for a secondary group, and has a default ACL.
need_site() {
    need_packages acl iproute2 util-linux
    SITE=$SCRATCH/a-shared-file-system-with-a-long-name-of-its-own
    [ ! -e "$SITE" ] || return 0
    mkdir "$SCRATCH/site" "$SCRATCH/home" "$SCRATCH/tmp"
    ln -s site "$SITE"
    setfacl --default --set user::rwx,group::rwx,group:staff:r-x,mask::r-x,other::r-x "$SCRATCH/site"
    as_root chown 5001:5000 "$SCRATCH"/{site,home,tmp}
    as_root chmod g+s "$SCRATCH/site"
}

# Runs a command as the ordinary user who builds at that site, with TMPDIR set and only loopback.
at_site() {
    # shellcheck disable=SC2016 # for the inner shell
    as_root env TEST_CACHE="$CACHE" bash -c '. "$0" && with_test_users "$@"' "$REPO/tests/lib.sh" \
        "$REPO" "$CACHE" "$SCRATCH" "$(dirname "$EBB")" -- setpriv --reuid=builder --regid=builder --init-groups \
        env -i --chdir="$SCRATCH/home" PATH=/usr/bin:/bin LANG=C.UTF-8 USER=builder HOME="$SCRATCH/home" \
        TMPDIR="$SCRATCH/tmp" "$@"
}

# in_clean_shell MODULEPATH SCRIPT: runs shell text with Lmod and none of this shell's settings.
in_clean_shell() {
    env -i HOME="$SCRATCH" PATH=/usr/bin:/bin LANG=C.UTF-8 MODULEPATH="$1" \
        bash -c ". /usr/share/lmod/lmod/init/bash; set -e; $2"
}
