#!/bin/bash
# Holds the audit of device code against cuobjdump, on nvcc's output and on NVIDIA's and PyTorch's libraries.

# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
need_packages g++ unzip cmake
need_ebb
need_scratch
cuda=$CACHE/cuda-12.9
[ -x "$cuda/bin/cuobjdump" ] || micromamba create -q -y -p "$cuda" -c conda-forge \
    cuda-nvcc-tools=12.9 cuda-nvcc-impl=12.9 cuda-cudart-dev=12.9 cuda-cuobjdump=12.9
libraries=$CACHE/device-libraries
if [ ! -d "$libraries" ]; then
    need_venv downloader pip
    "$CACHE/downloader/bin/pip" download -q --no-deps -d "$SCRATCH/wheels" \
        nvidia-cudnn-cu12==9.5.1.17 nvidia-nccl-cu12==2.21.5 nvidia-cublas-cu12==12.4.5.8 torch==2.5.1
    for wheel in "$SCRATCH"/wheels/*.whl; do
        unzip -qj "$wheel" '*/lib/lib*.so*' -d "$libraries.part"
    done
    mv "$libraries.part" "$libraries"
fi
cd "$SCRATCH"
mkdir recipes kernel made
echo '__global__ void twice(float *x) { x[threadIdx.x] *= 2; }' >kernel/k.cu

# expect NAME "GPUS THAT RUN IT" NVCC_OPTION...
expect() {
    local gpu verdicts=
    "$cuda/bin/nvcc" -Wno-deprecated-gpu-targets -Xcompiler=-fPIC kernel/k.cu -o "made/$1" "${@:3}"
    for gpu in 70 75 80 86 90 100 103 120; do
        if "$EBB" --audit "made/$1" --accel="cc$gpu" >/dev/null; then verdicts+=" $gpu"; fi
    done
    [ "$verdicts" = " $2" ] || fail "$1 is said to run on$verdicts, and not on $2"
}
expect machine.so "70 75" -shared -gencode arch=compute_70,code=sm_70
expect ptx.so "86 90 100 103 120" -shared -gencode arch=compute_86,code=compute_86
expect packed.a "80 86 90" -lib -Xfatbin=-compress-all -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90
expect alone.o 90 -c -gencode 'arch=compute_90a,code=[sm_90a,compute_90a]'
expect family.so "100 103" -shared -gencode 'arch=compute_100f,code=[sm_100f,compute_100f]'
echo 'int main() {}' >main.cpp
"$cuda/bin/nvcc" -c -gencode arch=compute_90,code=sm_90 kernel/k.cu -o for-90.o
for packing in "" -Xfatbin=-compress-all; do
    "$cuda/bin/nvcc" -arch=sm_80 $packing main.cpp for-90.o -o made/program
    if "$EBB" --audit made/program --accel=cc80 >/dev/null; then fail "the stub of nvcc's link passes for a kernel"; fi
done
expect relocatable.o "80 86" -dc -gencode arch=compute_80,code=sm_80
expect linked.so "80 86" -shared -rdc=true -gencode arch=compute_80,code=sm_80

# A build with the real nvcc gets the GPU for `native`, and its host code gets the CPU.
printf 'void add(int *__restrict a, int *__restrict b) { for (int i = 0; i < 64; i++) a[i] += b[i]; }\n' >>kernel/k.cu
printf '%s\n' 'cmake_minimum_required(VERSION 3.18)' 'set(CMAKE_CUDA_ARCHITECTURES OFF)' 'project(k CXX CUDA)' \
    'find_package(CUDAToolkit REQUIRED)' 'add_library(k SHARED k.cu)' 'install(TARGETS k DESTINATION .)' \
    'target_compile_options(k PRIVATE -O3 -arch=native -Xcompiler=-march=native)' >kernel/CMakeLists.txt
tar -czf recipes/kernel.tar.gz kernel
head='homepage = "-" description = "-" toolchain = SYSTEM version = "1"'
echo "$head name = 'CUDA' easyblock = 'Bundle' postinstallcmds = { 'cp -a $cuda/{nvvm,targets} %(installdir)s',
    'mkdir %(installdir)s/bin; cp -a $cuda/bin/{nv*,crt,ptxas,cudafe++,fatbinary,bin2c} %(installdir)s/bin' } cpu_dispatch = true" >recipes/CUDA-1.lua
echo "$head name = 'kernel' easyblock = 'CMakeMake' sources = { 'kernel.tar.gz' } dependencies = { { 'CUDA', '1' } }
    sanity_check_paths = { files = { 'libk.so' }, dirs = {} }" >recipes/kernel-1.lua
no_network "$EBB" recipes/kernel-1.lua -r --prefix=prefix --arch=nehalem,haswell --accel=cc70,cc90
for cpu in nehalem haswell; do
    for gpu in 70 90; do
        library=prefix/$cpu/accel/nvidia/cc$gpu/software/kernel/1/libk.so
        [ "$("$cuda/bin/cuobjdump" -lelf $library | grep -o 'sm_[0-9]*' | sort -u)" = sm_$gpu ] || fail "$library is for others"
        wide=$(objdump -d --disassemble=_Z3addPiS_ $library | grep -c ymm || true)
        [ "$cpu:$((wide > 0))" = haswell:1 ] || [ "$cpu:$wide" = nehalem:0 ] || fail "the host code of $library is not for $cpu"
    done
done

python3 -B - "$EBB" "$cuda/bin/cuobjdump" "$libraries" made <<'END'
import json, pathlib, re, subprocess, sys, time

ebb, cuobjdump, *folders = sys.argv[1:]
seconds, count = {}, 0


def run(label, *command):
    start = time.monotonic()
    output = subprocess.run(command, capture_output=True, text=True).stdout
    seconds[label] = seconds.get(label, 0) + time.monotonic() - start
    return output


for file in sorted(file for folder in folders for file in pathlib.Path(folder).iterdir()):
    listed = run("cuobjdump", cuobjdump, "-lelf", "-lptx", file)
    theirs = {("compute_" if kind == "ptx" else "sm_") + gpu for gpu, kind in re.findall(r"sm_(\d+[af]?)\.(cubin|ptx)", listed)}
    # No CPU of another family has its host code decoded, so this times the device code alone.
    run("ebb", ebb, "--audit", file, "--arch=aarch64", "--accel=cc80")
    report = json.loads(run("ebb with host code", ebb, "--audit", file, "--accel=cc80", "--json"))
    ours = {code for finding in report.get("device_code", []) for code in finding["has"]}
    # cuobjdump's names for machine code leave the f out. It gives five of cuBLAS's an a, which no GPU before 9.0 has.
    theirs = {re.sub(r"^(sm_[1-8]\d)a$", r"\1", code) for code in theirs}
    assert {re.sub(r"^(sm_\d+)f", r"\1", code) for code in ours} == theirs, (file, ours, theirs)
    count += bool(ours)
print(count, "files with device code agree;", ", ".join(f"{label} {value:.2f} s" for label, value in seconds.items()))
END
"$EBB" --audit "$libraries" --arch=aarch64 --accel=cc70,cc75,cc80,cc86,cc89,cc90 >report || fail "false alarms: $(grep FAILS report)"
if "$EBB" --audit "$libraries" --arch=aarch64 --accel=cc35 >report; then fail "no library has code for cc35"; fi
echo "no vendor library raises a false alarm"
