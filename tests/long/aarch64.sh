#!/usr/bin/env bash
# Cross-builds the release's wheel for aarch64, and runs the planner's tests on its binary under qemu.
#
# conda-forge has no standard library for aarch64 of this Rust, so it is built from source.
# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"
need_ebb
need_easybuild
need_packages qemu-user libc6-arm64-cross libgcc-s1-arm64-cross
read -ra tools < <(grep -o 'maturin==.*' "$REPO/release/build.sh")
need_venv release "${tools[@]}"
rust=$CACHE/rust-with-source
[ -d "$rust" ] || micromamba create -q -y -p "$rust" -c conda-forge --no-deps {rust,rust-src,rust-std-x86_64-unknown-linux-gnu}=1.95.0
need_scratch
cd "$REPO"

PATH=$CACHE/release/bin:$rust/bin:$PATH CARGO_TARGET_DIR=$CACHE/aarch64 RUSTC_BOOTSTRAP=1 \
    maturin build --release -Z build-std=std,panic_abort --zig --compatibility manylinux2014 --target aarch64-unknown-linux-gnu --out "$SCRATCH"
python3 -m zipfile --extract "$SCRATCH"/*aarch64*.whl "$SCRATCH/wheel"
install "$SCRATCH"/wheel/*.data/scripts/ebb "$SCRATCH/arm"
emulated="qemu-aarch64 -L /usr/aarch64-linux-gnu $SCRATCH/arm"

plan=(--robot-paths="$UPSTREAM" --prefix="$SCRATCH/prefix" --arch=neoverse_v2 -Dr TensorFlow-2.18.1-foss-2024a.eb)
diff <($emulated "${plan[@]}") <("$EBB" "${plan[@]}" | tee "$SCRATCH/plan")
echo "both plan the same $(grep -c '(module: ' "$SCRATCH/plan") modules for TensorFlow"

printf '#!/bin/sh\nexec %s "$@"\n' "$emulated" | install /dev/stdin "$SCRATCH/ebb"
# qemu cannot start the worker that a build needs, so the tests that install are left out, as is the one with 10,000 recipes.
left_out=(stale:: an_option_that_ebb_lacks each_entry_has a_broken_recipe a_versionsuffix hidden_modules installed_modules
    rebuild_and_force without_robot_a_missing modules_appear tried_recipes_build a_chain_of_ten_thousand)
TEST_PROGRAM=$SCRATCH/ebb tests/run --test --test plan -- "${left_out[@]/#/--skip=}"
