#!/bin/sh
# Stands in for the start of NVIDIA's .run files. A tar archive follows it, which goes to the last argument.
case $1 in --noexec | --extract-only) ;; *) exit 2 ;; esac
for target; do :; done
mkdir -p "$target" && tail -n +7 "$0" | tar -x -C "$target"
exit
