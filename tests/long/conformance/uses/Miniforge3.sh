# shellcheck shell=bash
# Has mamba list what is installed.
mamba list | grep -w python
