#!/bin/bash
# Measures DGEMM and HPL for nehalem and haswell, beside Debian's OpenBLAS held to the same kernels.

# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../tests/lib.sh"
# shellcheck source=tests/stack/lib.sh
source "$REPO/tests/stack/lib.sh"

# A shared host can halve a core's speed for seconds at a time. The best of many short runs is the undisturbed one.
ROUNDS=${ROUNDS:-6}
HPL_SIZE=${HPL_SIZE:-2000}
HPL_RUNS=8
PARTS=(speed)

# measure TARGET ours|debian: prints the GFLOP/s of DGEMM and of HPL, on one core.
measure() {
    local swap='' sizes
    sizes=$(for _ in $(seq $HPL_RUNS); do echo "$HPL_SIZE"; done | xargs)
    [ "$2" = ours ] || swap="export LD_PRELOAD=$(dpkg -L libopenblas0-pthread | grep 'libopenblas.so.0$') OPENBLAS_CORETYPE=$1"
    with_module "$1" HPCC/1.5.0-foss-system "
        gcc -O2 '$REPO/benches/dgemm.c' -o dgemm -lopenblas
        sed -E 's/^[0-9]+( +# of problems)/$HPL_RUNS\\1/; s/^[0-9]+ +Ns/$sizes Ns/
            s/^[0-9]+ +NBs/192 NBs/; s/^[0-9]+ +([PQ]s)/1 \\1/' \
            \$EBROOTHPCC/bin/_hpccinf.txt >hpccinf.txt
        rm -f hpccoutf.txt
        export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 OMPI_MCA_plm_rsh_agent=false
        $swap
        ./dgemm $1
        hpcc >&2
        grep -qx Success=1 hpccoutf.txt
        awk -F= '/^HPL_Tflops/ { print \$2 * 1000 }' hpccoutf.txt" | xargs
}

check_speed() {
    need_packages libopenblas0-pthread
    build_hpcc nehalem
    build_hpcc haswell
    local target library figures
    for _ in $(seq "$ROUNDS"); do
        for target in nehalem haswell; do
            for library in ours debian; do
                figures=$(measure $target $library)
                echo "$target $library $figures"
            done
        done
    done >"$SCRATCH/figures"
    echo "GFLOP/s on one core of $(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo), best of $ROUNDS rounds"
    awk '
        { for (test = 0; test < 2; test++) if ($(test + 3) > best[$1, $2, test]) best[$1, $2, test] = $(test + 3) }
        END {
            split("nehalem haswell", targets)
            printf "%-6s %-8s %7s %7s %6s\n", "", "", "ours", "Debian", "ratio"
            for (test = 0; test < 2; test++)
                for (i = 1; i <= 2; i++) {
                    ours = best[targets[i], "ours", test]
                    debian = best[targets[i], "debian", test]
                    printf "%-6s %-8s %7.1f %7.1f %6.2f\n", test ? "HPL" : "DGEMM", targets[i], ours, debian, ours / debian
                    slow += ours < 0.95 * debian
                }
            exit slow
        }' "$SCRATCH/figures" || fail "ours is more than 5% slower than Debian's"
}

run_parts
