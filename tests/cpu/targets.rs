//! Naming CPUs, `--optarch`, and what is refused.

use crate::common::{Site, run};
use crate::{disassembly, on_node, package, receipt};

const BUILD: &str = "gcc -O3 loop.c main.c -o $P/bin/sum";

#[test]
fn haswell_gets_avx2_and_nehalem_none() {
    let site = Site::new();
    package(&site, "sum", &[], BUILD, "sanity_check_commands = { 'sum' }");
    site.ebb(&["sum-1", "--arch=nehalem,haswell"]).ok();
    let haswell = disassembly(&site, "prefix/haswell/software/sum/1/bin/sum");
    assert!(haswell.lines().any(|line| line.contains("vpaddd") && line.contains("%ymm")));
    let nehalem = disassembly(&site, "prefix/nehalem/software/sum/1/bin/sum");
    assert!(nehalem.contains("\tpaddd") && !nehalem.contains("%ymm") && !nehalem.contains("\tv"));

    site.sh("qemu-x86_64 -cpu Nehalem prefix/nehalem/software/sum/1/bin/sum").ok();
    site.sh("ulimit -c 0; qemu-x86_64 -cpu Nehalem prefix/haswell/software/sum/1/bin/sum || exit $?").exits(132);
    site.ebb(&["--audit", "prefix/haswell", "--arch=nehalem"]).exits(45).prints("bin/sum");
}

#[test]
fn another_targets_modules_do_not_count_as_installed() {
    let site = Site::new();
    package(&site, "sum", &[], BUILD, "");
    site.ebb(&["sum-1", "--arch=haswell"]).ok();
    let with_haswell =
        |args: &[&str]| run(site.ebb_command(args).env("MODULEPATH", site.at("prefix/haswell/modules/all")));
    with_haswell(&["sum-1", "-D", "--arch=haswell"]).ok().prints("[x]");
    with_haswell(&["sum-1", "-D", "--arch=nehalem"]).ok().prints("[ ]");
    with_haswell(&["sum-1", "-D", "--optarch=march=nehalem"]).ok().prints("[ ]");
    with_haswell(&["sum-1", "--arch=nehalem"]).ok();
    assert!(site.has("prefix/nehalem/software/sum/1/bin/sum"));
}

#[test]
fn the_host_is_named_and_refuses_what_it_cannot_run() {
    let site = Site::new();
    package(&site, "sum", &[], BUILD, "");
    assert_eq!(on_node(&site, "haswell", "$EBB --print-arch").ok().stdout, "haswell\n");
    assert_eq!(site.sh("qemu-x86_64 -cpu Nehalem $EBB --print-arch").ok().stdout, "nehalem\n");
    let runs = &on_node(&site, "nehalem", "$EBB --print-arch --json").ok().json()["runs"];
    assert_eq!(*runs, serde_json::json!(["core2", "nehalem", "nocona", "x86_64", "x86_64_v2"]));

    on_node(&site, "nehalem", "$EBB sum-1 --arch=nehalem,haswell").exits(2).says("avx2").says("--job");
    site.ebb(&["sum-1", "--arch=neoverse_v1"]).exits(2).says("does not cross-compile");
    assert!(!site.has("prefix/nehalem/software/sum"));
    on_node(&site, "nehalem", "$EBB sum-1 -D --arch=haswell && $EBB sum-1 --arch=native,nehalem").ok();
    assert!(site.has("prefix/nehalem/software/sum/1/bin/sum"));
}

#[test]
fn names_take_gccs_spellings_and_typos_get_a_hint() {
    let site = Site::new();
    let report = site.ebb(&["--audit", "recipes", "--arch=x86-64-v3,znver2,armv8.2-a"]).ok();
    report.prints("for x86_64_v3").prints("for zen2").prints("for armv8.2a");
    site.ebb(&["--audit", "recipes", "--arch=haswel"]).exits(2).says("did you mean `haswell`");
}

#[test]
fn a_compiler_that_is_too_old_is_refused_unless_it_is_the_systems() {
    let site = Site::new();
    let old = "#!/bin/sh\n[ \"$1\" != --version ] || exec echo 'gcc (GCC) 4.7.2 Free Software Foundation'\nexec /usr/bin/gcc \"$@\"\n";
    site.write("old/gcc", old);
    site.recipe("GCCcore", "4.7.2", "easyblock = 'Bundle'");
    package(&site, "sum", &[], BUILD, "toolchain = { name = 'GCCcore', version = '4.7.2' }");
    let refused = site.sh("PATH=$PWD/old:$PATH $EBB recipes/sum-1.lua -r --arch=haswell").exits(14);
    refused.says("GCC 4.7.2 is too old to build for haswell").says("4.8").says("--arch=ivybridge");
    // Nobody asked for this CPU by name, so the nearest will do.
    on_node(&site, "haswell", "PATH=$PWD/old:$PATH $EBB recipes/sum-1.lua -r").ok();

    package(&site, "sum", &[], &format!("{BUILD}; gcc -Q --help=target >$P/options"), "");
    site.sh("PATH=$PWD/old:$PATH $EBB sum-1 --arch=haswell").ok();
    assert!(site.read("prefix/haswell/software/sum/1/options").contains("ivybridge"));
    let receipt = site.sh("cat prefix/haswell/software/sum/1/easybuild/ebb-receipt.json").ok().json();
    assert_eq!(receipt["checks"]["compiled_for"], "ivybridge");
}

#[test]
fn optarch_gives_the_flags_and_the_target() {
    let site = Site::new();
    package(&site, "sum", &[], &format!("{BUILD}; gcc -Q --help=target | tr -s ' \\t' ' ' >$P/options"), "");
    for (optarch, target, option) in [
        ("GENERIC", "x86_64", "-march= x86-64\n"),
        ("march=nehalem -mtune=haswell", "nehalem", "-mtune= haswell"),
        ("-mavx2", "x86_64", "-mavx2 [enabled]"),
        ("Intel:xSSE4.2;GCC:-march=corei7-avx", "sandybridge", "-march= corei7-avx"),
    ] {
        site.ebb(&["sum-1", "--rebuild", "--optarch", optarch]).ok();
        assert!(site.read("prefix/software/sum/1/options").contains(option), "{optarch}");
        assert_eq!(receipt(&site, "prefix/software/sum/1")["checks"]["audit"]["target"], target);
    }
    site.ebb(&["sum-1", "--optarch=haswell"]).exits(2).says("--arch=haswell");
    site.ebb(&["sum-1", "--optarch=gcc:-O2"]).exits(2).says("`gcc` is none of GCC");

    site.ebb(&["sum-1", "--arch=haswell", "--optarch=GENERIC"]).exits(2).says("both choose the CPU");
    site.sh("EASYBUILD_OPTARCH=GENERIC $EBB sum-1 -D --arch=haswell --optarch=").ok();
    site.ebb(&["sum-1", "--arch=haswell", "--optarch=-mprefer-vector-width=128"]).ok();
    let options = site.read("prefix/haswell/software/sum/1/options");
    assert!(options.contains("-march= haswell") && options.contains("-mprefer-vector-width= 128"));
}

#[test]
fn a_recipe_may_choose_its_flags_but_not_its_cpu() {
    let site = Site::new();
    package(&site, "plain", &[], BUILD, "toolchainopts = { optarch = false }");
    site.ebb(&["plain-1", "--arch=haswell"]).ok();
    assert!(!disassembly(&site, "prefix/haswell/software/plain/1/bin/sum").contains("%ymm"));
    package(&site, "bold", &[], BUILD, "toolchainopts = { optarch = 'march=haswell' }");
    site.ebb(&["bold-1", "--arch=nehalem"]).exits(45).says("avx2");
}

/// The audit would raise false alarms for anything that GCC may use and the target is not known to have.
#[test]
fn every_target_has_what_gcc_enables_for_it() {
    let site = Site::new();
    let uses = [
        ("SSE3", "haddps %xmm0,%xmm0"),
        ("SSSE3", "pshufb %xmm0,%xmm0"),
        ("SSE4_2", "crc32 %eax,%eax"),
        ("SSE4A", "extrq %xmm0,%xmm0"),
        ("POPCNT", "popcnt %eax,%eax"),
        ("LZCNT", "lzcnt %eax,%eax"),
        ("MOVBE", "movbe (%rax),%eax"),
        ("ADX", "adcx %eax,%eax"),
        ("AES", "aesenc %xmm0,%xmm0"),
        ("PCLMUL", "pclmulqdq $0,%xmm0,%xmm0"),
        ("SHA", "sha1msg1 %xmm0,%xmm0"),
        ("RDRND", "rdrand %eax"),
        ("RDSEED", "rdseed %eax"),
        ("RDPID", "rdpid %rax"),
        ("BMI", "andn %eax,%eax,%eax"),
        ("BMI2", "shlx %eax,%eax,%eax"),
        ("TBM", "blcs %eax,%eax"),
        ("F16C", "vcvtph2ps %xmm0,%xmm0"),
        ("FMA", "vfmadd132ps %ymm0,%ymm0,%ymm0"),
        ("XOP", "vprotd $1,%xmm0,%xmm0"),
        ("PRFCHW", "prefetchw (%rax)"),
        ("CLWB", "clwb (%rax)"),
        ("MWAITX", "mwaitx"),
        ("VAES", "vaesenc %ymm0,%ymm0,%ymm0"),
        ("GFNI", "gf2p8mulb %xmm0,%xmm0"),
        ("AVXVNNI", "{vex} vpdpbusd %ymm0,%ymm0,%ymm0"),
        ("AVX512VL", "vpternlogd $0,%ymm0,%ymm0,%ymm0"),
        ("AVX512VBMI", "vpermb %zmm0,%zmm0,%zmm0"),
        ("AVX512FP16", "vaddph %zmm0,%zmm0,%zmm0"),
        ("GCC_HAVE_SYNC_COMPARE_AND_SWAP_16", "cmpxchg16b (%rax)"),
    ];
    let guarded = |(name, code): &(&str, &str)| format!("#if __{name}__ || __{name}\n{code}\n#endif\n");
    site.write("all.S", format!(".type f,@function\nf:\n{}ret\n", uses.iter().map(guarded).collect::<String>()));
    site.sh("
        for cpu in x86-64 x86-64-v{2,3,4} nocona core2 nehalem westmere sandybridge ivybridge haswell broadwell skylake \
                skylake-avx512 cannonlake cascadelake icelake-server sapphirerapids amdfam10 bdver{1,2,3,4} znver{1,2,3}; do
            gcc -march=$cpu -dM -E -xc /dev/null | grep SWAP_16 >macros.h || true
            gcc -march=$cpu -include macros.h -c all.S
            $EBB --audit all.o --arch=$cpu
        done")
    .ok();
    site.ebb(&["--audit", "all.o", "--arch=haswell"]).exits(45).prints("adx").prints("sha_ni").prints("vaes");
}
