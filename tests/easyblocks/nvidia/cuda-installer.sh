#!/bin/sh
# Stands in for NVIDIA's cuda-installer, which gives its reasons only in a log. It copies the folder `toolkit`.
for option; do
    case $option in
    --toolkitpath=*) target=${option#*=} ;;
    --silent | --override | --toolkit | --defaultroot=* | --samples | --samplespath=*) ;;
    *) echo "[ERROR]: Unknown option: $option" >/tmp/cuda-installer.log && exit 1 ;;
    esac
done
cp -a toolkit/. "$target"
