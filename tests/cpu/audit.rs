//! The scan for instructions, and the check of libraries.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::common::Site;
use crate::{AVX2_ASSEMBLY, LOOP, MAIN, MEANT, package, receipt};

const CHOOSER: &str = "void add(int *, int *, int); int a[64], b[64];
    int main(void) { if (__builtin_cpu_supports(\"avx2\")) add(a, b, 64); return 0; }\n";

/// Runs `script`, then gives `NAME:VERDICT` for each file in `out/` with instructions that nehalem lacks.
pub fn verdicts(files: &[(&str, &str)], script: &str) -> String {
    verdicts_for("nehalem", files, script)
}

pub fn verdicts_for(target: &str, files: &[(&str, &str)], script: &str) -> String {
    let site = Site::new();
    for (name, content) in [&[("loop.c", LOOP), ("main.c", MAIN), ("chooser.c", CHOOSER)], files].concat() {
        site.write(name, content);
    }
    site.sh(&format!("mkdir out; {script}")).ok();
    let run = site.ebb(&["--audit", "out", &format!("--arch={target}"), "--json"]);
    let report = run.json();
    assert_eq!(report["unscanned"], serde_json::json!({}));
    let line = |finding: &serde_json::Value| {
        format!(
            "{}:{}",
            finding["file"].as_str().unwrap().rsplit('/').next().unwrap(),
            finding["verdict"].as_str().unwrap()
        )
    };
    let verdicts = report["findings"].as_array().unwrap().iter().map(line).collect::<Vec<_>>().join(" ");
    run.exits(if verdicts.contains(":fails") { 45 } else { 0 });
    verdicts
}

#[test]
fn avx2_assembly_fails_the_install_unless_it_is_declared() {
    let site = Site::new();
    let script = "gcc -shared add.s -o $P/lib/libadd.so.1; ln -s libadd.so.1 $P/lib/libadd.so";
    package(&site, "asm", &[("add.s", AVX2_ASSEMBLY)], script, "");
    let failed = site.ebb(&["asm-1", "--arch=nehalem,haswell"]).exits(45);
    failed.says("lib/libadd.so.1").says("add at 0x").says("`vpaddd %ymm0,%ymm1,%ymm2` needs avx2").says("cpu_dispatch");
    assert!(!site.has("prefix/nehalem/modules/all/asm/1.lua") && site.has("prefix/haswell/modules/all/asm/1.lua"));

    package(&site, "asm", &[("add.s", AVX2_ASSEMBLY)], script, "cpu_dispatch = { 'lib/libadd*.so' }");
    site.ebb(&["asm-1", "--arch=nehalem"]).ok();
    let finding = &receipt(&site, "prefix/nehalem/software/asm/1")["checks"]["audit"]["findings"][0];
    assert_eq!((&finding["file"], &finding["verdict"]), (&"lib/libadd.so.1".into(), &"dispatches".into()));
    site.ebb(&["--audit", "prefix/nehalem", "--arch=nehalem"]).ok().prints("the recipe declares it");
}

#[test]
fn newer_code_is_found_in_every_kind_of_file() {
    let untyped = ".text\n.globl add\nadd: test %edx,%edx\njz 1f\nvpaddd %ymm0,%ymm1,%ymm2\n1: ret\n";
    let hidden =
        ".type f,@function\nf: jmp 1f\n.byte 0x48, 0xb8\n1: vpaddd %ymm0,%ymm1,%ymm2\nnop; nop; nop; nop; ret\n";
    let switch =
        "int f(int k, unsigned x) { switch (k) { case 0: return x + 1; case 1: return x * 7; case 2: return x / 3;
        case 3: return x ^ 9; case 4: return __builtin_clz(x); case 5: return x - 8; } return 0; }";
    let found = verdicts(
        &[("untyped.s", untyped), ("hidden.s", hidden), ("switch.c", switch)],
        "gcc -O3 -mavx2 -fPIC -c loop.c; ar rc out/archive.a loop.o; gcc -shared -s loop.o -o out/stripped.so
        gcc -s main.c untyped.s -o out/untyped; gcc -shared untyped.s -o out/untyped.so; gcc -c hidden.s -o out/hidden.o
        gcc -O2 -mlzcnt -c switch.c -o out/switch.o
        gcc -O3 -mavx2 -s -fno-asynchronous-unwind-tables main.c loop.c -o out/bare
        cp out/bare out/sectionless; printf '\\0\\0\\0\\0\\0\\0\\0\\0' | dd of=out/sectionless bs=1 seek=40 conv=notrunc",
    );
    let all = ["archive.a", "bare", "hidden.o", "sectionless", "stripped.so", "switch.o", "untyped", "untyped.so"];
    assert_eq!(found, all.map(|name| format!("{name}:fails")).join(" "));
}

#[test]
fn data_and_harmless_encodings_raise_no_alarm() {
    let source = ".text
        .macro avx2; .byte 0xc5, 0xf5, 0xfe, 0xd0; .endm
        .globl add; .type add,@function
        add: .cfi_startproc; endbr64; tzcnt %eax,%eax; prefetchw (%rdi); rdsspq %rax; xacquire lock incl (%rdi)
            lea table(%rip),%rax; mov constant(%rip),%eax; jmp 1f; avx2
        1:  ret; avx2; .cfi_endproc; .size add,.-add
        table: avx2; avx2
        .globl typed; .type typed,@object; typed: avx2; ret; .size typed,.-typed
        constant: avx2; ret
        .type last,@function; last: ret; .size last,.-last\n";
    let script =
        "gcc -c data.s -o out/data.o; gcc main.c data.s -o out/program; gcc -shared -s data.s -o out/stripped.so";
    assert_eq!(verdicts(&[("data.s", source)], script), "");
}

#[test]
fn code_that_chooses_at_run_time_is_only_recorded() {
    let clones = format!("__attribute__((target_clones(\"avx2\", \"default\"))) {LOOP}");
    let found = verdicts(
        &[("clones.c", &clones)],
        "gcc -O3 -mavx2 -c loop.c; gcc -c chooser.c; ar rc out/builtin.a loop.o chooser.o
        gcc chooser.o loop.o -o out/builtin; gcc -s chooser.o loop.o -o out/builtin-stripped
        gcc -O3 -shared -fPIC clones.c -o out/clones.so; gcc -O3 clones.c main.c -o out/ifunc
        gcc -static -O3 loop.c main.c -o out/static; strip out/static -o out/static-stripped",
    );
    let all = ["builtin", "builtin-stripped", "builtin.a", "clones.so", "ifunc", "static", "static-stripped"];
    assert_eq!(found, all.map(|name| format!("{name}:dispatches")).join(" "));
}

#[test]
fn the_compilers_own_libraries_raise_no_alarm() {
    let random = "#include <random>\nint main() { return std::random_device()() & 0; }";
    let script = "cp $(gcc -print-libgcc-file-name) out; g++ -static-libstdc++ random.cpp -o out/random";
    assert_eq!(verdicts(&[("random.cpp", random)], script), "libgcc.a:dispatches random:dispatches");
}

#[test]
fn a_stray_cpuid_does_not_hide_a_newer_build() {
    let probe =
        "int vendor(void) { int a = 0; __asm__(\"cpuid\" : \"+a\"(a) :: \"ebx\", \"ecx\", \"edx\"); return a; }\n";
    let many: String = (0..30).map(|n| format!("double f{n}(double x) {{ return x * {n}.5; }}\n")).collect();
    let clones = "__attribute__((target_clones(\"avx2\", \"default\"))) int other(void) { return 1; }";
    let in_data = ".type g,@function\ng: ret\n.byte 0x0f, 0xa2\n";
    let found = verdicts(
        &[("probe.c", probe), ("many.c", &many), ("clones.c", clones), ("data.s", in_data)],
        "gcc -O3 -march=haswell -fPIC -c loop.c many.c
        gcc -static main.c loop.o -o out/static; gcc -shared -fPIC clones.c loop.o -o out/clones.so
        gcc -shared loop.o data.s -o out/data.so; gcc -shared probe.c many.o -o out/throughout.so
        cat loop.c main.c >whole.c; gcc -static -s -O3 -march=haswell whole.c -o out/static-stripped",
    );
    assert_eq!(found, "clones.so:fails data.so:fails static:fails static-stripped:fails throughout.so:unproven");
}

#[test]
fn a_program_fails_if_main_reaches_a_newer_instruction_before_any_check() {
    let head = "#include <stdio.h>\n#include <stdlib.h>\n#define APART __attribute__((noinline))
        APART int ask(void) { int a = 7, b; __asm__ volatile(\"cpuid\" : \"+a\"(a), \"=b\"(b) :: \"ecx\", \"edx\"); return b & 32; }
        #define NEWER __asm__ volatile(\"vpaddd %ymm0,%ymm1,%ymm2\")
        APART void work(void) { NEWER; }\nint is_fast;\n";
    let programs = [
        ("after_usage", "int main(int n, char **a) { if (n < 2) return puts(*a); NEWER; }"),
        (
            "by_constructor",
            "__attribute__((constructor)) void set(void) { is_fast = ask(); } int main(void) { if (is_fast) work(); }",
        ),
        ("checked", "int main(void) { if (ask()) NEWER; }"),
        ("in_callee", "int main(void) { puts(\"\"); work(); }"),
        ("or_forced", "int main(void) { if (getenv(\"FORCE\") || ask()) work(); }"),
        ("too_late", "int main(void) { work(); return ask(); }"),
    ];
    let sources = programs.map(|(name, text)| (format!("programs/{name}.c"), format!("{head}{text}")));
    let sources: Vec<_> = sources.iter().map(|(name, text)| (&**name, &**text)).collect();
    let expected = "after_usage:fails by_constructor:dispatches checked:dispatches in_callee:fails or_forced:dispatches \
        too_late:fails";
    for flags in ["-O2", "-O1 -s -fno-pie -no-pie"] {
        let script = format!("for file in programs/*; do gcc {flags} $file -o out/$(basename $file .c); done");
        assert_eq!(verdicts(&sources, &script), expected, "{flags}");
    }

    // A plugin with a check of its own calls back into the program.
    let plugin = "void add(int *, int *, int); void f(void) { if (__builtin_cpu_supports(\"avx2\")) add(0, 0, 0); }";
    let script = "gcc -O3 -mavx2 -rdynamic main.c loop.c -o out/host; gcc -shared -fPIC plugin.c -o out/plugin.so";
    assert_eq!(verdicts(&[("plugin.c", plugin)], script), "host:fails");
}

/// Thirty functions with vector code, each named `STEM_N`, and a check of the CPU.
fn kernels(stem: &str, attribute: &str) -> String {
    let kernel =
        |number| format!("__attribute__((noinline{attribute})) {}", LOOP.replace("add", &format!("{stem}_{number}")));
    let ask = "int ask(void) { int a = 7, b; __asm__ volatile(\"cpuid\" : \"+a\"(a), \"=b\"(b) :: \"ecx\", \"edx\"); return b & 32; }";
    (0..30).map(kernel).collect::<String>() + ask
}

#[test]
fn a_branch_to_a_function_named_for_its_cpu_is_a_choice() {
    // The answer lies in memory that the walk does not follow, and one path passes the check by.
    let main = |stem: &str| {
        let run = "int main(int n, char **a) { int *known = (int *)a[1]; if (*known < 0) *known = ask();";
        format!("{}\n{run} if (*known) {stem}_0(known, known, n); }}", kernels(stem, ", target(\"avx2\")"))
    };
    let sources = [("named.c", &*main("sum_avx2")), ("plain.c", &*main("sum"))];
    let script = "for name in named plain; do gcc -O3 -fno-ipa-icf -fno-inline $name.c -o out/$name; done";
    assert_eq!(verdicts(&sources, script), "named:unproven plain:fails");
}

#[test]
fn a_library_that_the_build_made_for_a_newer_cpu_throughout_is_refused_despite_its_check() {
    let site = Site::new();
    let build = |stem: &str, compiler: &str| {
        let script = format!("{compiler} -O3 -march=haswell -fno-ipa-icf -shared -fPIC a.c -o $P/lib/libsum.so");
        package(&site, "sum", &[("a.c", &kernels(stem, ""))], &script, MEANT);
        site.ebb(&["sum-1", "--arch=nehalem", "--rebuild"])
    };
    build("sum", "gcc").exits(45).says("lib/libsum.so").says("nothing guards those that it exports");
    build("sum_avx2", "gcc").ok().says("not proven to run on nehalem");
    // As if it were prebuilt.
    build("sum", "PATH=/usr/bin gcc").ok().says("not proven to run on nehalem");
}

#[test]
fn the_choice_may_be_made_in_another_file() {
    let opener = "#include <dlfcn.h>\nint main(void) { return __builtin_cpu_supports(\"avx2\") && dlopen(\"libplug_avx2.so\", 1); }";
    let query = "int is_fast(void) { return __builtin_cpu_supports(\"avx2\"); }";
    let asking = "int is_fast(void); void f(void) { if (is_fast()) __asm__(\"vzeroupper\"); }";
    let found = verdicts(
        &[("opener.c", opener), ("query.c", query), ("asking.c", asking)],
        "gcc -O3 -mavx2 -shared -fPIC loop.c -o out/libkernels.so; gcc chooser.c -Lout -lkernels -o out/chooser
        gcc -O3 -mavx2 -shared -fPIC -Dadd=sum loop.c -o out/libplug_avx2.so; gcc opener.c -o out/opener
        gcc -shared -fPIC query.c -o out/libquery.so; gcc -shared -fPIC asking.c -o out/libasking.so
        mkdir -p out/glibc-hwcaps/x86-64-v3; cp out/libplug_avx2.so out/glibc-hwcaps/x86-64-v3/libcaps.so
        cp out/libplug_avx2.so out/libunrelated_avx2.so",
    );
    let expected = "libcaps.so:dispatches libasking.so:dispatches libkernels.so:unproven libplug_avx2.so:dispatches";
    assert_eq!(found, format!("{expected} libunrelated_avx2.so:fails"));
}

#[test]
fn a_file_that_the_build_made_unreadable_is_scanned_all_the_same() {
    let site = Site::new();
    package(&site, "sum", &[], "gcc -O3 -mavx2 main.c loop.c -o $P/bin/sum; chmod 111 $P/bin/sum $P/bin", MEANT);
    site.ebb(&["sum-1", "--arch=nehalem"]).exits(45).says("bin/sum").says("needs avx2");
}

#[test]
fn what_cannot_be_scanned_is_named() {
    let site = Site::new();
    site.write("loop.c", LOOP);
    site.sh("mkdir out; clang --target=aarch64-linux-gnu -c loop.c -o out/arm.o
        head -c 100 /bin/true >out/cut; mkfifo out/pipe; ln -s out out/loop; : >out/empty")
        .ok();
    let report = site.ebb(&["--audit", "out", "--arch=nehalem"]).ok().prints("arm.o: its code is for aarch64");
    report.prints("cut: damaged").prints("0 files scanned").prints("2 not scanned");
    site.ebb(&["--audit", "absent"]).exits(1).says("absent");
    site.ebb(&["--audit"]).exits(2).says("needs a file or folder");
}

#[test]
fn damaged_files_never_crash_the_scan() {
    let site = Site::new();
    site.write("add.s", AVX2_ASSEMBLY);
    site.write("chooser.c", CHOOSER);
    site.sh("gcc -c add.s; ar rc add.a add.o; gcc -Wl,-z,noseparate-code,-z,norelro chooser.c add.o").ok();
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() };
    let mut runner = TestRunner::new(config);
    let changes = prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![Just(0xff), any::<u8>()]), 1..40);
    for number in 0..900 {
        let mut bytes = std::fs::read(site.path(["add.o", "add.a", "a.out"][number % 3])).unwrap();
        for (place, byte) in changes.new_tree(&mut runner).unwrap().current() {
            *place.get_mut(&mut bytes) = byte;
        }
        site.write(&format!("out/{number}"), bytes);
    }
    site.ebb(&["--audit", "out", "--arch=nehalem"]).exits(45).prints("damaged").lacks("panicked");
}
