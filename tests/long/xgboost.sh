#!/bin/bash
# Builds zlib, FFTW and XGBoost (from git, with a submodule) for two CPUs, then trains a model from Python and from R.
# ebb runs as an ordinary user at the site that `need_site` makes.

# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
need_ebb
need_packages lmod git g++ gfortran cmake binutils python3-pip python3-setuptools python3-wheel python3-numpy \
    python3-scipy r-base-dev r-cran-matrix r-cran-data.table r-cran-jsonlite
need_scratch
need_site
prefix=$SITE/prefix

mkdir "$SCRATCH/git" "$SCRATCH/recipes"
at_site mkdir -p "$prefix/sources"
at_site cp "$(debian_source 'zlib=1:1.3.dfsg+really1.3.1-1+deb13u1')" "$prefix/sources/zlib-1.3.1.tar.gz"
at_site cp "$(debian_source fftw3=3.3.10-1)" "$prefix/sources/fftw-3.3.10.tar.gz"

# repository NAME TARBALL: a git repository of the tarball's files, not yet committed.
repository() {
    git init -q "$SCRATCH/git/$1.git"
    tar -xf "$2" --strip-components=1 -C "$SCRATCH/git/$1.git"
}
commit() {
    git -C "$SCRATCH/git/$1.git" add --all --force
    GIT_AUTHOR_DATE=2023-02-15T00:00:00Z GIT_COMMITTER_DATE=2023-02-15T00:00:00Z \
        git -C "$SCRATCH/git/$1.git" -c user.name=test -c user.email=test@example.org commit -qm "Import $1"
}
repository dmlc-core "$(debian_source dmlc-core=0.5-1)"
commit dmlc-core
repository xgboost "$(debian_source xgboost=1.7.4-1)"
(
    cd "$SCRATCH/git/xgboost.git"
    rm -r .gitmodules dmlc-core
    git -c protocol.file.allow=always submodule -q add ../dmlc-core.git dmlc-core
    commit xgboost
    git tag v1.7.4
)
recipe=XGBoost-1.7.4-GCC-system.lua
sed "s|url = \"[^\"]*\"|url = \"file://$SCRATCH/git\"|" "$REPO/easyconfigs/x/XGBoost/$recipe" >"$SCRATCH/recipes/$recipe"
# FFTW is compiled once for each precision, and one is enough here.
cp "$REPO/easyconfigs/f/FFTW/FFTW-3.3.10-GCC-system.lua" "$SCRATCH/recipes"
printf 'with_%s_prec = false\n' single long_double quad >>"$SCRATCH/recipes/FFTW-3.3.10-GCC-system.lua"

# git reads no repository of another user.
as_root chown -R 5001 "$SCRATCH/git"
time at_site "$EBB" --robot --arch=nehalem,haswell --prefix="$prefix" \
    zlib-1.3.1-GCC-system "$SCRATCH"/recipes/*.lua

cat >"$SCRATCH/train.py" <<'PYTHON'
import os
import numpy
import xgboost

assert xgboost.__file__.startswith(os.environ["EBROOTXGBOOST"]), xgboost.__file__
points = numpy.random.default_rng(1).normal(size=(2000, 2))
labels = points[:, 0] * points[:, 1] > 0
model = xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(points[:1500], labels[:1500]), 30)
accuracy = numpy.mean((model.predict(xgboost.DMatrix(points[1500:])) > 0.5) == labels[1500:])
print(f"Python: accuracy {accuracy:.3f}")
assert accuracy > 0.95
PYTHON
cat >"$SCRATCH/train.R" <<'R'
library(xgboost)
stopifnot(startsWith(find.package("xgboost"), normalizePath(Sys.getenv("EBROOTXGBOOST"))))
data(agaricus.train)
data(agaricus.test)
model <- xgboost(agaricus.train$data, agaricus.train$label, nrounds = 5, objective = "binary:logistic", verbose = 0)
accuracy <- mean((predict(model, agaricus.test$data) > 0.5) == agaricus.test$label)
cat(sprintf("R: accuracy %.3f\n", accuracy))
stopifnot(accuracy > 0.95)
R
cat >"$SCRATCH/use.c" <<'C'
#include <fftw3.h>
#include <string.h>
#include <zlib.h>

int main(void) {
    fftw_complex in[64] = {{0, 0}, {1, 0}}, out[64];
    fftw_execute(fftw_plan_dft_1d(64, in, out, FFTW_FORWARD, FFTW_ESTIMATE));
    int transforms = out[32][0] < -0.999999 && out[16][1] < -0.999999;
    return !transforms || strcmp(zlibVersion(), "1.3.1") || crc32(0, (const Bytef *)"123456789", 9) != 0xcbf43926;
}
C

# AVX2 brought integer arithmetic to the 256-bit registers.
avx2_count() {
    objdump -d "$1" | grep -Ec '\svp(add|sub|mul|broadcast|erm[dq]|and|or|xor|shuf|cmp).*%ymm' || true
}

for target in nehalem haswell; do
    echo "== $target"
    in_clean_shell "$prefix/$target/modules/all" "cd \"\$HOME\"
        module load XGBoost FFTW zlib
        python3 train.py
        Rscript train.R
        gcc use.c -o use -lfftw3 -lz
        ./use"
    for library in zlib/1.3.1-GCC-system/lib/libz.so FFTW/3.3.10-GCC-system/lib/libfftw3.so \
        XGBoost/1.7.4-GCC-system/lib/libxgboost.so; do
        count=$(avx2_count "$prefix/$target/software/$library")
        echo "${library##*/}: $count AVX2 instructions"
        case $target:$count in haswell:0 | nehalem:[1-9]*) fail "$library is not built for $target" ;; esac
    done
done
