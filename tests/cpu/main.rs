//! A build for a CPU runs on that CPU. These tests need an x86-64 host that runs broadwell's code.

#[path = "../common/mod.rs"]
mod common;

mod arm;
mod audit;
mod builders_own;
mod choice;
mod emulation;
mod gpus;
mod libraries;
mod linking;
mod packed;
mod sharing;
mod targets;
mod wrappers;

use common::{Run, Site};

/// A loop that compilers turn into the widest vector code they may use.
const LOOP: &str = "void add(int *restrict a, int *restrict b, int n) { for (int i = 0; i < n; i++) a[i] += b[i]; }\n";
const MAIN: &str = "void add(int *, int *, int); int a[64], b[64]; int main(void) { add(a, b, 64); return a[0]; }\n";
const AVX2_ASSEMBLY: &str = ".text\n.globl add\n.type add,@function\nadd: vpaddd %ymm0,%ymm1,%ymm2\nret\n.size add,.-add\n\
    .section .note.GNU-stack,\"\",@progbits\n";

/// For a recipe whose newer CPU flags are not to be dropped.
const MEANT: &str = "configopts = 'FLAGS=-mavx2,-march=haswell'";

/// Writes the recipe `NAME-1.lua`, whose build is `script`, run with the install folder in `$P`.
fn package(site: &Site, name: &str, files: &[(&str, &str)], script: &str, more: &str) {
    let configure = format!("#!/bin/bash -e\nP=${{1#--prefix=}}\nmkdir -p $P/bin $P/lib\n{script}\n");
    let common = [("configure", &*configure), ("Makefile", "all install:\n"), ("loop.c", LOOP), ("main.c", MAIN)];
    site.tarball(&format!("{name}-1"), &[&common, files].concat());
    let head =
        "easyblock = 'ConfigureMake'\nsources = { SOURCE_TAR_GZ }\nsanity_check_paths = { files = {}, dirs = { '.' } }";
    site.recipe(name, "1", &format!("{head}\n{more}"));
}

fn disassembly(site: &Site, file: &str) -> String {
    site.sh(&format!("objdump -d {file}")).ok().stdout
}

fn receipt(site: &Site, install: &str) -> serde_json::Value {
    serde_json::from_str(&site.read(&format!("{install}/easybuild/ebb-receipt.json"))).unwrap()
}

/// Runs shell text on a node whose `/proc/cpuinfo` lists the features of another CPU.
fn on_node(site: &Site, cpu: &str, script: &str) -> Run {
    let core2 = "fpu mmx sse sse2 pni ssse3 cx16 lahf_lm";
    let nehalem = format!("{core2} sse4_1 sse4_2 popcnt");
    let haswell = format!("{nehalem} aes pclmulqdq xsave avx f16c rdrand fma movbe abm bmi1 bmi2 avx2");
    let zen = format!("{haswell} adx clflushopt clwb sse4a sha_ni gfni");
    let flags = [("core2", core2), ("nehalem", &nehalem), ("haswell", &haswell), ("zen", &zen)]
        .into_iter()
        .find(|(name, _)| *name == cpu);
    site.write(cpu, format!("processor\t: 0\nvendor_id\t: GenuineIntel\nflags\t\t: {}\n\n", flags.unwrap().1));
    site.write("on-node", format!("mount --bind {cpu} /proc/cpuinfo\n{script}"));
    site.sh("unshare --map-root-user --mount bash -e on-node")
}
