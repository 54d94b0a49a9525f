#!/usr/bin/env bash
# users.sh FOLDER... -- COMMAND...: the inner half of `with_test_users` in tests/lib.sh, in a mount namespace of its own.
set -euo pipefail

# add FILE LINE...: shows FILE with these lines in place of any that have their names or numbers.
add() {
    local copy
    copy=$(mktemp)
    printf '%s\n' "${@:2}" | awk -F : '!name[$1]++ && !number[$3]++' - "$1" >"$copy"
    chmod 644 "$copy"
    mount --bind "$copy" "$1"
    rm "$copy"
}
add /etc/passwd builder:x:5001:5001::/:/bin/bash colleague:x:5002:5002::/:/bin/bash outsider:x:5003:5003::/:/bin/bash
add /etc/group apps:x:5000:builder,colleague builder:x:5001: colleague:x:5002: outsider:x:5003: \
    users:x:100:builder,colleague,outsider

folders=() handles=()
while [ "$1" != -- ]; do
    folders+=("$(realpath "$1")")
    exec {handle}<"$1"
    handles+=("$handle")
    shift
done

# A closed folder on the way is covered with an open one, which holds nothing but the folders asked for.
for folder in "${folders[@]}"; do
    above=
    IFS=/ read -ra names <<<"$(dirname "$folder")"
    for name in "${names[@]:1}"; do
        above+=/$name
        [ -d "$above" ] || break
        [[ $(stat -c %a "$above") = *[1357] ]] || mount -t tmpfs -o mode=755 tmpfs "$above"
    done
done
for index in "${!folders[@]}"; do
    folder=${folders[index]} handle=${handles[index]}
    if [ ! "$folder" -ef "/proc/self/fd/$handle" ]; then
        (umask 022 && mkdir -p "$folder")
        mount --no-canonicalize --rbind "/proc/self/fd/$handle" "$folder"
    fi
    exec {handle}<&-
done
exec "${@:2}"
