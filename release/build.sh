#!/usr/bin/env bash
# release/build.sh [x86_64] [aarch64]
# Writes a tarball and a wheel for each CPU family into target/dist. Their binary needs glibc 2.17, as RHEL 7 has.
# It needs Python, and for another family than this machine's also `rustup target add FAMILY-unknown-linux-gnu`.
set -euo pipefail
cd "$(dirname "$0")/.."

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
host=$(uname -m)
# Zig's linker knows the symbols of every glibc, so no old system is needed.
python3 -m venv "$target/release-tools"
"$target/release-tools/bin/pip" install --quiet maturin==1.17.3 ziglang==0.17.1
PATH=$target/release-tools/bin:$PATH

binary_for() {
    echo "$target/$1-unknown-linux-gnu/release/ebb"
}

# This machine's comes first in any case, since it writes the man page and the completions.
for family in $(printf '%s\n' "$host" "$@" | awk '!seen[$0]++'); do
    maturin build --release --zig --compatibility manylinux2014 --target "$family-unknown-linux-gnu" --out "$target/dist"
    ebb=$(binary_for "$host")
    name=ebb-$("$ebb" --version | cut -d' ' -f2)-$family-linux
    root=$(mktemp -d "$target/dist/staged.XXXXXX")
    put() { install -D -m "${3:-644}" "$1" "$root/$name/$2"; }
    put "$(binary_for "$family")" bin/ebb 755
    put <("$ebb" --man) share/man/man1/ebb.1
    put <("$ebb" --completions=bash) share/bash-completion/completions/ebb
    put <("$ebb" --completions=zsh) share/zsh/site-functions/_ebb
    put <("$ebb" --completions=fish) share/fish/vendor_completions.d/ebb.fish
    put <(cargo tree --locked --target "$family-unknown-linux-gnu" --edges normal --prefix none --format '{p}: {l} {r}' |
        sed '1d; s/ (\*)$//' | sort -u) share/doc/ebb/CRATES
    # Most of those licences ask that their text goes along with the binary.
    while IFS=": " read -r crate version _; do
        for file in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$crate-${version#v}"/{LICEN[CS]E,COPYING,NOTICE}*; do
            [ ! -f "$file" ] || put "$file" "share/doc/ebb/licences/$crate-${version#v}/${file##*/}"
        done
    done <"$root/$name/share/doc/ebb/CRATES"
    for file in README.md CHANGELOG.md LICENSE-* docs/*; do put "$file" "share/doc/ebb/$file"; done
    tar --create --gzip --file "$target/dist/$name.tar.gz" --owner=0 --group=0 --sort=name --directory "$root" "$name"
    rm -r "$root"
done
(cd "$target/dist" && sha256sum ./*.tar.gz ./*.whl | tee SHA256SUMS)
