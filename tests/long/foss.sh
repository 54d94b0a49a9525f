#!/usr/bin/env bash
# Builds upstream's foss/2025a and Python from source as an ordinary user, then NumPy and SciPy on them (2 hours).
#
# substitutes/foss.lua has each source and change. It goes on from what is installed; remove `foss` in the test cache
# to start afresh. With the argument `toolchain`, it leaves NumPy and SciPy out.

# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/long/substitutes/lib.sh
source "$REPO/tests/long/substitutes/lib.sh"
need_easybuild
need_ebb
need_packages g++ make perl autoconf automake autopoint libtool libibverbs-dev libssl-dev qemu-user

SCRATCH=$CACHE/foss
mkdir -p "$SCRATCH"
need_site
supply foss

# Debian's sources are in place, so --fetch asks only the Python index.
build() {
    "$EBB" "${SUBSTITUTING[@]}" --prefix="$SCRATCH/fetching" --arch=nehalem --robot --fetch "$@"
    at_site "$EBB" "${SUBSTITUTING[@]}" --prefix="$SITE" --arch=nehalem --robot --offline "$@"
}

with_modules() {
    at_site env MODULEPATH="$SITE/nehalem/modules/all" bash -c ". /usr/share/lmod/lmod/init/bash; set -e; $1"
}

# FlexiBLAS would have brought BLIS.
build foss-2025a.eb Python-3.13.1-GCCcore-14.2.0.eb BLIS-1.1-GCC-14.2.0.eb
echo "$(find "$SITE/nehalem/modules/all" -name '*.lua' -not -name '.*' | wc -l) modules are built"

# shellcheck disable=SC2016 # for the inner shell
with_modules "module load foss/2025a; mpicc -O2 $SUBSTITUTES/spectrum.c -o spectrum -lopenblas -lfftw3 -lm"'
    ldd spectrum >libraries
    grep "$EBROOTOPENMPI/lib/libmpi" libraries; grep "$EBROOTOPENBLAS/lib/libopenblas" libraries
    grep "$EBROOTFFTW/lib/libfftw3" libraries
    OMP_NUM_THREADS=1 mpirun --oversubscribe -n 2 ./spectrum | grep -x "energy 320"
    # A program of a user has no RPATH, but the installed libraries do.
    env -u LD_LIBRARY_PATH ldd "$EBROOTOPENBLAS/lib/libopenblas.so" | grep "$EBROOTGCCCORE/lib64/libgfortran"'

[ "${1:-}" != toolchain ] || exit 0
build SciPy-bundle-2025.06-gfbf-2025a.eb
with_modules 'module load SciPy-bundle/2025.06-gfbf-2025a
    python -c "import numpy, scipy.linalg; assert numpy.allclose(scipy.linalg.eigvalsh([[2, 1], [1, 2]]), [1, 3])"'
echo "passed: foss"
