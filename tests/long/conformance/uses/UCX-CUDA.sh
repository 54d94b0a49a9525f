# shellcheck shell=bash
# UCX loads the plugin, with CUDA's stubs for the driver.
mkdir driver
for name in cuda nvidia-ml; do ln -s "$EBROOTCUDA/lib/stubs/lib$name.so" "driver/lib$name.so.1"; done
LD_LIBRARY_PATH=$PWD/driver:$LD_LIBRARY_PATH LD_DEBUG=files ucx_info -d 2>&1 | grep "calling init: $EBROOTUCXMINCUDA/ucx/libuct_cuda.so"
