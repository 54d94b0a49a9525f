#!/usr/bin/env bash
# Builds the release, installs its wheel and tarball as a user, and runs it on glibc 2.17. Checks licences and the workflow.
# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"
need_packages gcc make python3-dev python3-venv binutils lmod groff-base pipx patchelf
need_conda cargo-deny
need_conda actionlint
old=$CACHE/glibc-2.17/x86_64-conda-linux-gnu/sysroot/lib64
[ -d "$old" ] || micromamba create -q -y -p "$CACHE/glibc-2.17" -c conda-forge sysroot_linux-64=2.17
cd "$REPO"

"$CACHE/cargo-deny/bin/cargo-deny" --locked check --hide-inclusion-graph licenses bans
"$CACHE/actionlint/bin/actionlint" .github/workflows/*.yml
release/build.sh

need_scratch
mkdir "$SCRATCH/dist"
cp target/dist/ebb-*x86_64*.{whl,tar.gz} "$SCRATCH/dist"
tar -xf "$SCRATCH"/dist/*.tar.gz -C "$SCRATCH/dist" --strip-components=1
EBB=$SCRATCH/dist/bin/ebb
groff -man -Tascii -P-cbou "$SCRATCH/dist/share/man/man1/ebb.1" | grep 'robot' >/dev/null
bash -n "$SCRATCH/dist/share/bash-completion/completions/ebb"
ls "$SCRATCH"/dist/share/doc/ebb/licences/mlua-[0-9]*/LICENSE
newest=$(objdump -T "$EBB" | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)
[ "$(printf '%s\n' "$newest" GLIBC_2.17 | sort -V | tail -n 1)" = GLIBC_2.17 ] || fail "the binary needs $newest"

need_site
start=$SECONDS
at_site env PIP_NO_INDEX=1 pipx install "$SCRATCH"/dist/*.whl
echo "pipx installed it in $((SECONDS - start)) s"
at_site .local/bin/ebb -r --arch=nehalem,haswell --prefix="$SITE" matmul-1.0-GCC-system
in_clean_shell "$SITE/nehalem/modules/all" "module load matmul; matmul" | grep SSE4.2
in_clean_shell "$SITE/haswell/modules/all" "module load matmul; matmul" | grep AVX2

# A copy that names the old loader, so that the workers and compiler wrappers that it starts run on the old glibc too.
cp "$EBB" "$SCRATCH/dist/old"
patchelf --set-interpreter "$old/ld-linux-x86-64.so.2" --force-rpath --set-rpath "$old" "$SCRATCH/dist/old"
at_site env LD_TRACE_LOADED_OBJECTS=1 "$SCRATCH/dist/old" | grep "$old/libc.so.6"
at_site "$SCRATCH/dist/old" -r --arch=nehalem --prefix="$SITE/old" matmul-1.0-GCC-system
in_clean_shell "$SITE/old/nehalem/modules/all" "module load matmul; matmul" | grep SSE4.2
echo "passed: release"
