# shellcheck shell=bash
# What the checks of a batch system share. Source it in a folder that the jobs see, with SCRATCH set to it.

mkdir -p recipes meet easyblocks
cp "$(dirname "$0")/Script.lua" easyblocks
export EBB_PREFIX="$SCRATCH/my tree" EBB_ROBOT_PATHS=$SCRATCH/recipes EBB_INCLUDE_EASYBLOCKS=$SCRATCH/easyblocks
export EBB_SANDBOX_WRITABLE=$SCRATCH/meet EBB_EASYBLOCK_SETTING=meet=$SCRATCH/meet EBB_DISABLE_EMULATION=1
export EBB_JOB_OUTPUT_DIR="$SCRATCH/job output" EBB_JOB_POLLING_INTERVAL=1

fail() {
    echo "FAILED: $*" >&2
    cat output >&2
    exit 1
}

# package NAME DEPENDENCIES SCRIPT [LUA]
package() {
    local need needs=
    for need in $2; do needs+="{ '$need', '1' }, "; done
    printf '%s\n' "easyblock = 'Script'; name = '$1'; version = '1'; homepage = 'https://example.org'" \
        "description = 'A test'; toolchain = SYSTEM; dependencies = { $needs}; script = [==[$3]==]" "${4:-}" >"recipes/$1-1.lua"
}

# run EXIT_CODE ARGUMENT...
run() {
    local code=0
    "$EBB" "${@:2}" >output 2>&1 || code=$?
    [ $code = "$1" ] || fail "ebb ${*:2} gave $code, not $1"
}

shows() {
    local pattern
    for pattern; do grep -Eq -- "$pattern" output || fail "the output lacks: $pattern"; done
}

eventually() {
    local deadline=$((SECONDS + 180))
    until "$@"; do
        [ $SECONDS -lt $deadline ] || fail "gave up waiting for: $*"
        sleep 1
    done
}

has_state() { run 0 --job-status "$1" && grep -Eq " $2( |$)" output; }
