//! A build for a GPU runs on that GPU. `--long device-code` does the like with the real nvcc.

use crate::common::Site;
use crate::{on_node, package};

/// `nvcc -arch=sm_NN|compute_NN... FILE`: a library with one fat binary, whose entries have headers and only the name of a kernel.
const NVCC: &str = r#"#!/usr/bin/python3
import struct, subprocess, sys
entries = b""
for kind, gpu in (word[6:].split("_") for word in sys.argv[1:-1]):
    flags = {"a": 1 << 20, "f": 1 << 21}.get(gpu[-1], 0)
    entries += struct.pack("<HHIQ12xI8xQ16x", 2 if kind == "sm" else 1, 1, 64, 8, int(gpu.rstrip("af")), flags) + b".text.k\0"
open("fat", "wb").write(struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries)
open("fat.s", "w").write('.section .nv_fatbin,"a"\n.incbin "fat"\n.section .note.GNU-stack\n')
sys.exit(subprocess.call(["gcc", "-shared", "fat.s", "-o", sys.argv[-1]]))
"#;
const ON_CUDA: &str = "dependencies = { { 'CUDA', '1' } }";

fn site() -> Site {
    let site = Site::new();
    package(&site, "CUDA", &[("nvcc", NVCC)], "install nvcc $P/bin", "");
    site
}

fn installs(site: &Site) -> String {
    site.sh("cd prefix; ls -d */software/* */accel/*/*/software/* | sed s,software/,,").ok().stdout.replace('\n', " ")
}

#[test]
fn only_what_depends_on_cuda_is_built_for_each_gpu() {
    let site = site();
    package(&site, "plain", &[], "", "");
    package(&site, "other", &[], "", "");
    package(
        &site,
        "kernels",
        &[],
        "nvcc -arch=native $P/lib/libk.so; echo $2 > $P/asked",
        &format!("{ON_CUDA} configopts = '%(cuda_cc_cmake)s'"),
    );
    package(&site, "app", &[], "", "dependencies = { { 'kernels', '1' }, { 'plain', '1' } }");
    site.ebb(&["app-1", "-r", "--accel=cc70"]).exits(2).says("--arch=native");
    let build = ["app-1", "other-1", "-r", "--arch=nehalem", "--accel=cc70,cc80"];
    site.ebb(&build).ok().prints("nehalem+cc80");
    let gpus =
        ["70/app", "70/kernels", "80/app", "80/kernels"].map(|it| format!("nehalem/accel/nvidia/cc{it} ")).concat();
    assert_eq!(installs(&site), format!("{gpus}nehalem/CUDA nehalem/other nehalem/plain "));
    assert_eq!(site.read("prefix/nehalem/accel/nvidia/cc80/software/kernels/1/asked"), "80\n");
    site.ebb(&["--audit", "prefix/nehalem/accel/nvidia/cc80", "--accel=cc70"]).exits(45).prints("it has sm_80");
    site.ebb(&build).ok().lacks("built (");
    site.ebb(&["--list-installed"]).ok().prints("nehalem+cc70").lacks("stale").lacks("lacks");
    site.ebb(&["--uninstall", "plain/1"]).exits(1).says("app/1");

    // The node's GPUs choose the tree. A collection of GPUs gets only what all of them run.
    for (gpus, seen) in [("8.6", "cc80"), ("7.5\\n7.0", "cc70"), ("8.0\\n7.0", "none"), ("9.0", "none"), ("", "none")] {
        site.write("tools/nvidia-smi", format!("#!/bin/sh\n[ '{gpus}' ] && printf '{gpus}\\n'\n"));
        let script = format!(
            "PATH=$PWD/tools:$PATH; set +e; . {}; set -e; . prefix/init.sh; module load plain\n\
             module load app 2>/dev/null && echo $EBROOTKERNELS $EBROOTCUDA || echo none",
            crate::common::LMOD_INIT
        );
        on_node(&site, "haswell", &script).ok().prints(seen);
        let stood_in = on_node(&site, "haswell", &format!("export INIT_ACCEL=cc70; {script}")).ok();
        stood_in.prints(if gpus.is_empty() { "cc70" } else { seen });
    }

    package(&site, "plain", &[], "", "configopts = 'changed'");
    site.ebb(&["--rebuild-stale", "--arch=nehalem"]).ok();
    site.ebb(&["--list-installed", "--cuda-compute-capabilities=9.0"]).ok().lacks("stale");
    assert_eq!(installs(&site), format!("{gpus}nehalem/CUDA nehalem/other nehalem/plain "));

    // What comes to depend on CUDA moves to the GPUs' trees.
    package(&site, "plain", &[], "", ON_CUDA);
    site.ebb(&["--rebuild-stale"]).ok();
    assert!(site.has("prefix/nehalem/accel/nvidia/cc70/software/plain/1"));
}

#[test]
fn an_install_fails_if_a_wanted_gpu_cannot_run_its_device_code() {
    let site = site();
    site.ebb(&["CUDA-1"]).ok();
    for (code, gpus, outcome) in [
        ("sm_70 sm_80", "7.5,8.6", "built"),
        ("sm_86", "8.0", "lib/libk.so has no code for cc80; it has sm_86"),
        ("sm_70 compute_70", "9.0", "only as PTX"),
        ("sm_90a compute_90a", "10.0", "no code for cc100"),
        ("sm_100f", "10.3", "built"),
        ("compute_100f", "12.0", "no code for cc120"),
    ] {
        package(&site, "kernels", &[], &format!("nvcc -arch={} $P/lib/libk.so", code.replace(' ', " -arch=")), ON_CUDA);
        let run = site.ebb(&["kernels-1", "--rebuild", &format!("--cuda-compute-capabilities={gpus}")]);
        run.exits(if outcome.contains("no code") { 45 } else { 0 }).says(outcome);
    }
}

#[test]
fn nvidias_own_compilers_get_one_cpu_in_their_spelling() {
    let site = Site::new();
    let nvc = "#!/bin/sh\n[ $1 != --version ] || exec printf '\\nnvc 24.9-0 64-bit target\\nNVIDIA Compilers and Tools\\n'\necho \"$@\"\n";
    package(&site, "compilers", &[("nvc", nvc)], "install nvc $P/bin", "");
    package(&site, "app", &[], "nvc -tp zen4 -tp=host -c loop.c > $P/call", "dependencies = { { 'compilers', '1' } }");
    site.ebb(&["app-1", "-r", "--arch=nehalem,haswell"]).ok();
    assert_eq!(site.read("prefix/haswell/software/app/1/call"), "-tp=haswell -c loop.c\n");
    assert_eq!(site.read("prefix/nehalem/software/app/1/call"), "-tp=px -c loop.c\n");
}
