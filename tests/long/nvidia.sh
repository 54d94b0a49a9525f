#!/usr/bin/env bash
# Installs CUDA and cuDNN through stand-in installers, and builds on them. [cuda|ucx|configure|tests]...
#
# NVIDIA's installer and archives cannot be had, so they are made here around the real programs and libraries from
# conda-forge and the Python index. PyTorch's source is only configured, and its test runner runs on conda-forge's
# binary. Nothing here uses a GPU. The first run downloads about 1 GB.

# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/long/substitutes/lib.sh
source "$REPO/tests/long/substitutes/lib.sh"
need_ebb
need_easybuild
need_packages g++ cmake pkgconf unzip xz-utils autoconf automake libtool libnuma-dev python3-pip
need_scratch
sources=$SCRATCH/sources
mkdir "$sources" "$SCRATCH/recipes"
cd "$SCRATCH/recipes"
host_path=/usr/bin:/bin

ebb() {
    no_network env -i PATH="$host_path" HOME="$SCRATCH" LANG=C.UTF-8 "$EBB" --prefix="$SCRATCH/prefix" --offline \
        --sourcepath="$sources" --robot-paths="$PWD:$UPSTREAM" --ignore-checksums \
        --cuda-compute-capabilities=7.0,8.0 "$@"
}

with_modules() {
    in_clean_shell "$SCRATCH/prefix/modules/all" "$1"
}

# recipe NAME VERSION: writes a recipe for SYSTEM, whose remainder is the input.
recipe() {
    printf 'name = "%s"\nversion = "%s"\nhomepage = "https://example.org"\n' "$1" "$2" >"$1-$2.lua"
    printf 'description = "A check"\ntoolchain = SYSTEM\n%s\n' "$(cat)" >>"$1-$2.lua"
}

# refused MESSAGE ARGUMENT...: ebb must fail, and say this.
refused() {
    ! ebb "${@:2}" &>"$SCRATCH/refusal" || fail "ebb ${*:2} succeeded"
    grep -aF -- "$1" "$SCRATCH/refusal" || fail "ebb did not say '$1': see $SCRATCH/refusal"
}

# Lays conda-forge's files out as NVIDIA's installer does. The maths libraries, 2 GB in all, are empty.
make_toolkit() {
    local real=$CACHE/cuda top=$SCRATCH/payload/toolkit target=targets/x86_64-linux name
    need_cuda
    mkdir -p "$top"/{$target,extras/CUPTI/{include,lib64},pkgconfig}
    cp -a "$real"/{bin,nvvm} "$top"
    cp -a "$real/$target"/{include,lib} "$top/$target"
    ln -s $target/include "$top/include"
    ln -s $target/lib "$top/lib64"
    mv "$top"/include/cupti* "$top/extras/CUPTI/include"
    mv "$top"/lib64/lib{cupti,nvperf,checkpoint,pcsamplingutil}* "$top/extras/CUPTI/lib64"
    # shellcheck disable=SC2016 # nvcc expands them
    printf '%s\n' 'TOP = $(_HERE_)/..' 'CICC_PATH = $(TOP)/nvvm/bin' 'NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice' \
        'PATH += $(CICC_PATH):$(_HERE_):' 'INCLUDES += "-I$(TOP)/$(_TARGET_DIR_)/include" $(_SPACE_)' \
        'LIBRARIES =+ $(_SPACE_) "-L$(TOP)/$(_TARGET_DIR_)/lib/stubs" "-L$(TOP)/$(_TARGET_DIR_)/lib"' \
        >"$top/bin/nvcc.profile"
    for name in cublas cufft curand cusparse; do
        gcc -shared -x c /dev/null -o "$top/lib64/lib$name.so"
        cp "$top/lib64/lib$name.so" "$top/lib64/stubs"
    done
    # shellcheck disable=SC2016 # pkg-config expands it
    printf '%s\n' cudaroot=/usr/local/cuda-12.6 'Name: cudart' 'Description: CUDA' 'Version: 12.6' \
        'Libs: -L${cudaroot}/lib64 -lcudart' >"$top/pkgconfig/cudart-12.6.pc"
}

install_cuda() {
    [ ! -e "$SCRATCH/payload" ] || return 0
    make_toolkit
    cp "$REPO/tests/easyblocks/nvidia/cuda-installer.sh" "$SCRATCH/payload/cuda-installer"
    { cat "$REPO/tests/easyblocks/nvidia/run-file.sh" && tar -c -C "$SCRATCH/payload" .; } \
        >"$sources/cuda_12.6.0_560.28.03_linux.run"
    refused --accept-eula-for=CUDA CUDA-12.6.0.eb
    ebb --accept-eula-for=CUDA CUDA-12.6.0.eb
}

# The archive has the headers and the two small libraries that report the version. The static libraries are empty.
install_cudnn() {
    local real=$CACHE/cudnn-9.5.0.50 top=cudnn-linux-x86_64-9.5.0.50_cuda12-archive name
    if [ ! -e "$real/libcudnn_graph.so.9" ]; then
        python3 -m pip download -q --no-deps -d "$SCRATCH/wheel" nvidia-cudnn-cu12==9.5.0.50
        unzip -qoj "$SCRATCH"/wheel/*.whl '*/include/cudnn*' '*/libcudnn.so.9' '*/libcudnn_graph.so.9' -d "$real"
    fi
    mkdir -p "$SCRATCH/$top"/{include,lib}
    cp "$real"/*.h "$SCRATCH/$top/include"
    cp "$real"/*.so.9 "$SCRATCH/$top/lib"
    ln -s libcudnn.so.9 "$SCRATCH/$top/lib/libcudnn.so"
    for name in adv cnn engines_precompiled engines_runtime_compiled graph heuristic ops; do
        ar rc "$SCRATCH/$top/lib/libcudnn_${name}_static.a"
    done
    XZ_OPT=-0 tar -caf "$sources/$top.tar.xz" -C "$SCRATCH" $top
    refused --accept-eula-for=cuDNN --accept-eula-for=CUDA cuDNN-9.5.0.50-CUDA-12.6.0.eb
    ebb --accept-eula-for=cuDNN cuDNN-9.5.0.50-CUDA-12.6.0.eb
}

# The real source is a long build. This one has the variables of its makefile, and one kernel.
install_nccl() {
    mkdir "$SCRATCH/NCCL-2"
    touch "$SCRATCH/NCCL-2/LICENSE.txt"
    echo '__global__ void sum() {} extern "C" int ncclGetVersion(int *version) { *version = 2; return 0; }' \
        >"$SCRATCH/NCCL-2/nccl.cu"
    cat >"$SCRATCH/NCCL-2/Makefile" <<'MAKE'
libnccl.so: ; $(CUDA_HOME)/bin/nvcc $(NVCC_GENCODE) -shared -Xcompiler -fPIC nccl.cu -o $@
install: ; install -D -t $(PREFIX)/lib libnccl.so && cd $(PREFIX) && mkdir include lib/pkgconfig && \
    touch include/nccl.h lib/libnccl_static.a lib/pkgconfig/nccl.pc
MAKE
    tar -czf "$sources/NCCL-2.tar.gz" -C "$SCRATCH" NCCL-2
    recipe NCCL 2 <<<'sources = { SOURCE_TAR_GZ }; dependencies = { { "CUDA", "12.6.0" } }'
    ebb NCCL-2.lua
    # shellcheck disable=SC2016 # for the shell with the modules
    [ "$(gpus_in NCCL '$NCCL_HOME/lib/libnccl.so')" = "sm_70 sm_80" ] || fail "NCCL is for other GPUs"
}

# gpus_in MODULE FILE: prints the GPUs that a file has machine code for.
gpus_in() {
    with_modules "module load $1; cuobjdump --list-elf $2" | grep -o 'sm_[0-9]*' | sort -u | xargs
}

check_cuda() {
    install_cuda
    install_cudnn
    install_nccl
    mkdir "$SCRATCH/scale-1"
    cat >"$SCRATCH/scale-1/scale.cu" <<'CUDA'
#include <cuda.h>
#include <cudnn.h>
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
extern "C" int scale(float *x) { twice<<<1, 32>>>(x); return cuCtxSynchronize() + !cudnnGetVersion(); }
CUDA
    cat >"$SCRATCH/scale-1/CMakeLists.txt" <<'CMAKE'
cmake_minimum_required(VERSION 3.18)
project(scale CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_library(scale SHARED scale.cu)
target_link_libraries(scale CUDA::cudart CUDA::cuda_driver cudnn)
install(TARGETS scale)
CMAKE
    tar -czf "$sources/scale-1.tar.gz" -C "$SCRATCH" scale-1
    recipe scale 1 <<'LUA'
easyblock = "CMakeMake"
sources = { SOURCE_TAR_GZ }
dependencies = { { "CUDA", "12.6.0" }, { "cuDNN", "9.5.0.50", "-CUDA-12.6.0" } }
sanity_check_paths = { files = { "lib/libscale.so" }, dirs = {} }
LUA
    ebb scale-1.lua
    [ "$(gpus_in scale "$SCRATCH/prefix/software/scale/1/lib/libscale.so")" = "sm_70 sm_80" ] || fail "wrong GPUs"
    cd "$SCRATCH/scale-1"
    # shellcheck disable=SC2016 # for the shell with the modules
    with_modules 'module load scale
        if readelf -d "$EBROOTSCALE/lib/libscale.so" | grep stubs; then exit 1; fi
        nvcc -shared -Xcompiler -fPIC -arch=sm_90 scale.cu -o libscale.so -lcuda -lcudnn -lcupti
        cuobjdump --list-elf libscale.so | grep sm_90
        pkg-config --libs cudart | grep -F "$EBROOTCUDA"' || fail "the module does not serve to build for a GPU"
    cd "$SCRATCH/recipes"
}

# UCX and its plugins from the real source, with the patches of upstream's recipes.
check_ucx() {
    install_cuda
    gzip -1 <"$(source_file ucx_for_plugins)" >"$sources/ucx-1.13.1.tar.gz"
    cp "$UPSTREAM"/u/{UCX/UCX-1.13.1-dynamic_modules.patch,UCX-CUDA/*1.11.0_link_against_existing*} "$sources"
    recipe UCX 1.13.1 <<'LUA'
easyblock = "ConfigureMake"
sources = { "ucx-1.13.1.tar.gz" }
patches = { "UCX-1.13.1-dynamic_modules.patch" }
preconfigopts = "autoreconf -i && "
configure_cmd = "contrib/configure-release"
configopts = "--without-java --without-go --without-verbs --without-rdmacm --disable-doxygen-doc CFLAGS=-O1"
LUA
    recipe UCX-CUDA 1.13.1 <<'LUA'
easyblock = "EB_UCX_Plugins"
sources = { "ucx-1.13.1.tar.gz" }
patches = { "UCX-CUDA-1.11.0_link_against_existing_UCX_libs.patch" }
dependencies = { { "UCX", "1.13.1" }, { "CUDA", "12.6.0" } }
LUA
    ebb --robot UCX-CUDA-1.13.1.lua
    # The plugins need the driver's library, for which CUDA's stub serves here.
    # shellcheck disable=SC2016 # for the shell with the modules
    with_modules 'module load UCX-CUDA
        echo "$EB_UCX_uct_MODULES" | grep ":cma.*:cuda$"
        LD_LIBRARY_PATH=$EBROOTCUDA/stubs/lib64:$LD_LIBRARY_PATH LD_DEBUG=files ucx_info -d 2>&1 |
            grep "calling init: $EBROOTUCXMINCUDA/ucx/libuct_cuda.so"' || fail "UCX does not load the plugin"
}

# Debian's source of PyTorch has no submodules. Its packages replace some, and empty targets the three that CMake needs.
check_configure() {
    need_packages lib{cpuinfo,sleef,fp16,fxdiv,psimd,pthreadpool,onnx,protobuf,eigen3,openblas}-dev pybind11-dev \
        protobuf-compiler ninja-build python3-{dev,numpy,yaml,typing-extensions}
    local top=$SCRATCH/pytorch-1.13.1 name
    tar -xf "$(debian_source pytorch=1.13.1+dfsg-4)" -C "$SCRATCH"
    echo 'add_library(foxi_loader INTERFACE)' >"$top/third_party/foxi/CMakeLists.txt"
    printf '%s\n' 'add_library(fmt-header-only INTERFACE)' 'add_library(fmt::fmt-header-only ALIAS fmt-header-only)' \
        >"$top/third_party/fmt/CMakeLists.txt"
    touch "$top/third_party/pocketfft/pocketfft_hdronly.h"
    tar -cf "$sources/PyTorch-1.13.1.tar" -C "$SCRATCH" pytorch-1.13.1
    for name in OpenBLAS Eigen protobuf pybind11; do
        recipe $name 1 <<<'easyblock = "Bundle"'
        ebb $name-1.lua
    done
    recipe PyTorch 1.13.1 <<'LUA'
sources = { "PyTorch-1.13.1.tar" }
dependencies = { { "OpenBLAS", "1" }, { "Eigen", "1" }, { "protobuf", "1" }, { "pybind11", "1" } }
buildopts = "--cmake-only"
-- With any value for the first, setup.py does not look for submodules.
custom_opts = { "USE_SYSTEM_LIBS=0", "BUILD_TEST=0" }
for name in ("CPUINFO SLEEF FP16 FXDIV PSIMD PTHREADPOOL ONNX"):gmatch("%S+") do
  table.insert(custom_opts, "USE_SYSTEM_" .. name .. "=1")
end
for name in ("DISTRIBUTED FBGEMM ITT KINETO MKLDNN NNPACK PYTORCH_QNNPACK QNNPACK XNNPACK"):gmatch("%S+") do
  table.insert(custom_opts, "USE_" .. name .. "=0")
end
LUA
    ebb --stop=build PyTorch-1.13.1.lua
    for name in 'BLAS *: open' 'Build type *: Release' 'TORCH_VERSION *: 1.13.1' 'BUILD_CUSTOM_PROTOBUF *: 0' \
        'Found system Eigen' 'USE_CUDA *: 0' 'Build files have been written'; do
        grep -ah "^-- *$name" "$SCRATCH"/prefix/build/PyTorch-1.13.1-*/build.log || fail "CMake did not say $name"
    done
}

# suite NAME: adds a file of tests, whose class has the input for its body.
suite() {
    printf '%s\n' 'import os' 'from torch.testing._internal.common_utils import TestCase, run_tests' \
        'class Tests(TestCase):' "$(sed 's/^/    /')" 'if __name__ == "__main__":' '    run_tests()' >"$top/test/$1.py"
}

# setup.py installs only metadata, so `import torch` and `import torchvision` find conda-forge's.
check_tests() {
    local real=$CACHE/pytorch-2.6.0 top=$SCRATCH/pytorch-v2.6.0
    if [ ! -e "$real/ready" ]; then
        micromamba create -q -y -p "$real" -c conda-forge python=3.12 pip \
            'pytorch=2.6.0=cpu_generic*' 'torchvision=0.21.0=cpu*'
        "$real/bin/pip" install -q 'pytest<8.4' pytest-{rerunfailures,flakefinder,xdist} \
            expecttest hypothesis pyyaml 'setuptools<80'
        touch "$real/ready"
    fi
    local host_path=$real/bin:$host_path
    tar -xf "$(debian_source pytorch=2.6.0+dfsg-7)" -C "$SCRATCH" pytorch-v2.6.0/{test,tools,pytest.ini}
    echo 'import setuptools; setuptools.setup(name="torch", version="2.6.0", packages=[])' >"$top/setup.py"
    suite test_ebb_good <<<'def test_one(self): pass'
    suite test_ebb_excluded <<<'def test_one(self): self.fail()'
    suite test_ebb_mixed <<'PYTHON'
def test_a_wrong(self): self.fail()
def test_b_passes(self): pass
def test_c_crashes(self): os.abort()
def test_d_passes_in_a_new_process(self):
    if not os.path.exists("tried"): os.mkdir("tried"); os.abort()
PYTHON
    suite test_ebb_broken <<<'import absent'
    tar -czf "$sources/PyTorch-2.6.0.tar.gz" -C "$SCRATCH" pytorch-v2.6.0
    recipe PyTorch 2.6.0 <<'LUA'
sources = { SOURCE_TAR_GZ }
custom_opts = { "BLAS=Generic" }
excluded_tests = { [""] = { "test_ebb_excluded" } }
runtest = "cd test && %(python)s run_test.py --continue-through-error --pipe-logs --verbose"
  .. " -i test_ebb_good test_ebb_excluded test_ebb_mixed test_ebb_broken %(excluded_tests)s"
max_failed_tests = 2
allow_missing_failures = 1
LUA
    ebb PyTorch-2.6.0.lua 2>&1 | tee "$SCRATCH/said"
    grep -qF "2 of PyTorch's tests failed, in test_ebb_mixed 1/1 (2);" "$SCRATCH/said" || fail "the count is wrong"
    grep -q "did not run to their end: test_ebb_broken 1/1$" "$SCRATCH/said" || fail "the broken suite is not named"

    mkdir "$SCRATCH/torchvision-0.21.0"
    echo 'import os, setuptools; setuptools.setup(name="torchvision", version=os.environ["BUILD_VERSION"])' \
        >"$SCRATCH/torchvision-0.21.0/setup.py"
    tar -czf "$sources/torchvision-0.21.0.tar.gz" -C "$SCRATCH" torchvision-0.21.0
    recipe libjpeg-turbo 3 <<<'easyblock = "Bundle"'
    recipe torchvision 0.21.0 <<'LUA'
sources = { SOURCE_TAR_GZ }
dependencies = { { "PyTorch", "2.6.0" }, { "libjpeg-turbo", "3" } }
LUA
    ebb --robot torchvision-0.21.0.lua
}

[ $# -gt 0 ] || set -- cuda ucx configure tests
for part; do
    "check_$part"
    echo "$part: passed"
done
