#!/bin/bash
# Runs images under real Podman, Apptainer and HTCondor, and builds both definitions. Name parts to run only those. Needs root.

# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/stack/lib.sh
source "$REPO/tests/stack/lib.sh"
# shellcheck source=tests/condor.sh
source "$REPO/tests/condor.sh"

PARTS=(podman htcondor dockerfile hpcc definition)
PRODUCT='import matmul; print("product", matmul.multiply([[1, 2], [3, 4]], [[0, 1], [1, 0]])[0][0])'

# base PACKAGE...: prints the path of a root folder with these packages of this machine's Debian release.
base() {
    local root
    root=$CACHE/image-base-$(cksum <<<"$*" | cut -d' ' -f1)
    if [ ! -d "$root" ]; then
        need_packages mmdebstrap >&2
        rm -rf "$root.new"
        mmdebstrap --quiet --variant=extract --include="base-files bash dash coreutils libc-bin $*" \
            "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" "$root.new" "$(debian_mirror)" >&2
        echo 'root:x:0:0::/root:/bin/bash' >"$root.new/etc/passwd"
        echo 'root:x:0:' >"$root.new/etc/group"
        mv "$root.new" "$root"
    fi
    echo "$root"
}

# Runs ebb with the prefix /opt/ebb, which exists nowhere else, so that only the image can supply it.
hidden_ebb() {
    mkdir -p "$SCRATCH/opt"
    # shellcheck disable=SC2016 # the inner shell expands it
    PATH=/usr/bin:/bin:$(dirname "$APPTAINER") no_network unshare -m sh -c 'mount --bind "$0" /opt && exec "$@"' "$SCRATCH/opt" \
        env EBB_CONTAINERPATH="$SCRATCH" "$EBB" --prefix=/opt/ebb "$@"
}

python_image() {
    need_apptainer
    hidden_ebb -r matmul-1.0-GCC-system
    hidden_ebb -C --container-base="$(base python3)" --container-image-name=python matmul-1.0-GCC-system "$@"
}

# in_storage podman|buildah ARGUMENT...
in_storage() {
    need_packages podman buildah crun
    # shellcheck disable=SC2016 # the inner shell expands it
    no_network unshare -m sh -c 'mount -t cgroup2 none /sys/fs/cgroup && exec "$@"' - \
        "$1" --root "$SCRATCH/storage" --runroot "$SCRATCH/run" --storage-driver vfs --cgroup-manager cgroupfs "${@:2}"
}

podman_run() {
    in_storage podman --events-backend none run --rm --pull never --network none --cgroups disabled --user 4242:4242 \
        --ulimit nofile=1024:1024 --ulimit nproc=4096:4096 "$@"
}

check_podman() {
    python_image
    in_storage podman --events-backend none load -q -i "$SCRATCH/python.tar"
    podman_run localhost/python python3 -c "$PRODUCT" | grep 'product 2'
}

check_htcondor() {
    need_condor
    python_image --container-image-format=sif
    no_network "$APPTAINER" exec --no-privs "$SCRATCH/python.sif" python3 -c "$PRODUCT" | grep 'product 2'
    # Inside the pool's own namespaces, Apptainer cannot unpack a .sif, so the job gets the image as a folder.
    python_image
    no_network "$APPTAINER" build --disable-cache --sandbox "$SCRATCH/python" "oci-archive:$SCRATCH/python.tar"
    printf '#!/usr/bin/python3\n%s\n' "$PRODUCT" | install /dev/stdin "$SCRATCH/product.py"
    printf '%s\n' 'universe = container' "container_image = $SCRATCH/python/" "executable = $SCRATCH/product.py" \
        'transfer_container = false' 'output = job.out' 'error = job.err' 'log = job.log' 'request_disk = 500M' queue >"$SCRATCH/job.submit"
    in_pool bash -c 'condor_submit job.submit && condor_wait -wait 120 job.log' || fail "$(head -30 "$SCRATCH/job.log")"
    grep 'product 2' "$SCRATCH/job.out" || fail "$(cat "$SCRATCH"/job.{err,log})"
}

# greeting TYPE BASE: writes a definition for a one-file recipe, and enters its folder.
greeting() {
    need_apptainer
    cd "$SCRATCH"
    cat >greeting-1.0.lua <<'END'
easyblock = "Binary"
name, version, toolchain = "greeting", "1.0", SYSTEM
homepage, description = "https://example.org", "A script"
sources = { "greet" }
sanity_check_paths = { files = { "greet" }, dirs = {} }
END
    # shellcheck disable=SC2016 # the script expands it
    printf '#!/bin/sh\necho "hello $EBVERSIONGREETING"\n' | install /dev/stdin greet
    hidden_ebb -C --container-type="$1" --container-base="$2" greeting-1.0.lua
    cd greeting-1.0
}

# As real root, Apptainer demands every capability for %post. So it builds as a user would, in a user namespace.
check_definition() {
    # That namespace has only one user and group, and can make no devices.
    cp -r "$(base python3)" "$SCRATCH/base"
    rm -r "$SCRATCH"/base/dev/*
    greeting apptainer "$SCRATCH/base"
    no_network unshare --map-root-user "$APPTAINER" build --disable-cache --sandbox ../sandbox Apptainer.def
    no_network "$APPTAINER" exec --no-privs ../sandbox greet | grep 'hello 1.0'
}

check_dockerfile() {
    greeting docker localhost/base
    tar -C "$(base python3)" -cf ../base.tar .
    in_storage podman --events-backend none import -q --change 'ENV PATH=/usr/bin:/bin' ../base.tar localhost/base
    in_storage buildah bud --isolation chroot --pull-never -t greeting .
    podman_run localhost/greeting greet | grep 'hello 1.0'
}

check_hpcc() {
    need_apptainer
    build_hpcc nehalem
    cd "$SCRATCH"
    stack_ebb --arch=nehalem -C --container-image-format=sif --containerpath="$SCRATCH" \
        --container-image-name=hpcc --container-base="$(base libgfortran5 libgomp1 libstdc++6 zlib1g libhwloc15 \
            libevent-core-2.1-7 libevent-pthreads-2.1-7 libpmix2 libnl-3-200 libnl-route-3-200 openssh-client perl-base)" \
        HPCC-1.5.0-foss-system
    # One row of two processes.
    sed '11s/^[0-9]*/1/; 12s/^[0-9]*/2/' "$(find "$STACK/nehalem/software/HPCC" -name '*hpccinf.txt' -print -quit)" >hpccinf.txt
    no_network "$APPTAINER" exec --no-privs --no-mount tmp,home,cwd --writable-tmpfs --bind "$SCRATCH:/mnt" --pwd /mnt hpcc-nehalem.sif \
        mpirun --allow-run-as-root --oversubscribe -n 2 hpcc
    grep -x Success=1 hpccoutf.txt
    grep -x CommWorldProcs=2 hpccoutf.txt
}

run_parts "$@"
