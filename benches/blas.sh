#!/bin/bash
# Measures DGEMM and HPL for nehalem and haswell, beside Debian's OpenBLAS held to the same kernels.

# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../tests/lib.sh"
# shellcheck source=tests/stack/lib.sh
source "$REPO/tests/stack/lib.sh"

ROUNDS=${ROUNDS:-6}
HPL_SIZE=${HPL_SIZE:-2000}
HPL_RUNS=8
PARTS=(speed)

# prepare TARGET: makes a folder for each library, with the DGEMM program and HPL's input.
prepare() {
    local sizes
    sizes=$(for _ in $(seq $HPL_RUNS); do echo "$HPL_SIZE"; done | xargs)
    with_module "$1" HPCC/1.5.0-foss-system "
        mkdir -p $1/ours
        gcc -O2 '$REPO/benches/dgemm.c' -o $1/ours/dgemm -lopenblas
        sed -E 's/^[0-9]+( +# of problems)/$HPL_RUNS\\1/; s/^[0-9]+ +Ns/$sizes Ns/
            s/^[0-9]+ +NBs/192 NBs/; s/^[0-9]+ +([PQ]s)/1 \\1/' \
            \$EBROOTHPCC/bin/_hpccinf.txt >$1/ours/hpccinf.txt
        cp -R $1/ours $1/debian"
}

# measure DGEMM|HPL TARGET ours|debian: prints its arguments and the GFLOP/s of each run, by CPU time.
measure() {
    local swap='' run="./dgemm $2" core
    core=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    [ "$3" = ours ] ||
        swap="export OPENBLAS_CORETYPE=$2 LD_PRELOAD+=:$(dpkg -L libopenblas0-pthread | grep 'libopenblas.so.0$')"
    [ "$1" = DGEMM ] ||
        run="rm -f hpccoutf.txt; hpcc >&2; grep -qx Success=1 hpccoutf.txt; awk '/^WR/ { print \$NF }' hpccoutf.txt"
    with_module "$2" HPCC/1.5.0-foss-system "
        cd $2/$3
        taskset -cp $core \$\$ >/dev/null
        export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 OMPI_MCA_plm_rsh_agent=false
        export LD_PRELOAD='$SCRATCH/cpu_clock.so' OMPI_MCA_hwloc_base_binding_policy=none
        $swap
        $run" | sed "s/^/$* /"
}

# A shared host can halve a core's speed for seconds at a time. Two programs that share the core are slowed alike.
side_by_side() {
    measure "$@" ours &
    measure "$@" debian
    wait $!
}

check_speed() {
    need_packages libopenblas0-pthread
    gcc -O2 -shared -fPIC "$REPO/benches/cpu_clock.c" -o "$SCRATCH/cpu_clock.so"
    local target program
    for target in nehalem haswell; do
        build_hpcc $target
        prepare $target
    done
    for _ in $(seq "$ROUNDS"); do
        for program in DGEMM HPL; do
            side_by_side $program nehalem
            side_by_side $program haswell
        done
    done >>"$SCRATCH/figures"
    echo "GFLOP/s on one core of $(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo), over $ROUNDS rounds"
    awk '
        { runs[$1, $2, $3]++; time[$1, $2, $3] += 1 / $4 }
        function rate(key) { return runs[key] / time[key] }
        function report(program, target) {
            ours = rate(program SUBSEP target SUBSEP "ours")
            debian = rate(program SUBSEP target SUBSEP "debian")
            printf "%-6s %-8s %7.2f %7.2f %6.3f\n", program, target, ours, debian, ours / debian
            slow += ours < 0.95 * debian
        }
        END {
            printf "%-6s %-8s %7s %7s %6s\n", "", "", "ours", "Debian", "ratio"
            report("DGEMM", "nehalem"); report("DGEMM", "haswell")
            report("HPL", "nehalem"); report("HPL", "haswell")
            exit slow
        }' "$SCRATCH/figures" || fail "ours is more than 5% slower than Debian's"
}

run_parts
