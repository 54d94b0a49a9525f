//! Code that is no plain ELF file: in JARs and wheels, and compiled for link-time optimisation.

use crate::audit::verdicts;
use crate::common::Site;
use crate::{MEANT, package};

const NEWER: &str = "gcc -O3 -march=haswell -shared -fPIC loop.c -o libadd.so";

#[test]
fn a_jar_with_newer_code_fails_the_install_unless_it_is_declared() {
    let site = Site::new();
    let script = format!("{NEWER}; zip -q $P/lib/app.jar libadd.so");
    package(&site, "app", &[], &script, MEANT);
    site.ebb(&["app-1", "--arch=nehalem"]).exits(45).says("lib/app.jar/libadd.so").says("needs avx2");
    package(&site, "app", &[], &script, "cpu_dispatch = { 'lib/*.jar' }");
    site.ebb(&["app-1", "--arch=nehalem"]).ok();
}

#[test]
fn wheels_nested_jars_and_jars_behind_a_script_are_scanned() {
    let script = format!(
        "{NEWER}; for name in wheel nested script; do cp libadd.so $name.so; zip -q $name.jar $name.so; done
        mv wheel.jar out/a.whl; zip -q out/b.war nested.jar; {{ echo '#!/bin/sh'; cat script.jar; }} >out/c
        echo no zip >out/d.jar"
    );
    assert_eq!(verdicts(&[], &script), "wheel.so:fails nested.so:fails script.so:fails");
}

#[test]
fn a_jar_may_choose_among_its_libraries_and_bring_those_of_other_systems() {
    let query = "int is_fast(void) { return __builtin_cpu_supports(\"avx2\"); }";
    let script = format!(
        "{NEWER}; gcc -shared -fPIC query.c -o libquery.so; mkdir avx2 FreeBSD; cp libadd.so avx2/libwide.so; cp libadd.so FreeBSD
        clang --target=aarch64-linux-gnu -c loop.c -o arm.so; echo /proc/cpuinfo >Loader.class
        zip -qr out/a.jar libquery.so avx2 libadd.so; zip -qr out/b.jar Loader.class avx2; zip -qr out/c.jar FreeBSD arm.so"
    );
    assert_eq!(
        verdicts(&[("query.c", query)], &script),
        "libwide.so:dispatches libadd.so:unproven libwide.so:dispatches"
    );
}

#[test]
fn what_is_past_a_limit_is_named_and_not_unpacked() {
    let site = Site::new();
    // The member claims to have 2 GiB.
    let huge = "import zipfile\nwith zipfile.ZipFile('out/huge.jar', 'w', zipfile.ZIP_DEFLATED) as jar:
    jar.write('/bin/true', 'libhuge.so'); jar.infolist()[0].file_size = 2**31 - 2";
    site.write("huge.py", huge);
    site.sh("mkdir out; python3 huge.py; cp /bin/true 0.jar
        for n in 1 2 3 4 5; do zip -q $n.jar $((n - 1)).jar; done; mv 5.jar out")
        .ok();
    let report = site.ebb(&["--audit", "out", "--arch=nehalem"]).ok();
    report.prints("2.jar/1.jar: it is nested in 4 archives").prints("libhuge.so: ebb unpacks at most 1 GiB");
}

#[test]
fn objects_for_link_time_optimisation_are_judged_by_their_flags() {
    let asking =
        "#include <cpuid.h>\nint is_fast(void) { unsigned a, b, c, d; __cpuid(7, a, b, c, d); return b & 32; }";
    let attribute = format!("__attribute__((target(\"avx2\"))) {}int plain(void) {{ return 1; }}", crate::LOOP);
    for (compiler, lto) in [("gcc", "-flto"), ("clang", "-flto"), ("clang", "-flto=thin")] {
        let script = format!(
            "cc() {{ {compiler} -O2 {lto} -march=nehalem -c \"$@\"; }}
            cc loop.c -o out/fits.o; cc attribute.c -o out/attribute.o; cc -march=x86-64-v2 -mavx2 -mno-avx loop.c -o out/undone.o
            cc -march=haswell loop.c -o out/march.o; cc -march=alderlake loop.c -o out/unnamed.o
            cc -mavx2 loop.c chooser.c; cc asking.c chooser.c main.c
            ar rcS out/asm.a loop.o asking.o; ar rcS out/builtin.a loop.o chooser.o; ar rcS out/blind.a loop.o main.o"
        );
        let found = verdicts(&[("asking.c", asking), ("attribute.c", &attribute)], &script);
        let expected = "asm.a:dispatches blind.a:fails builtin.a:dispatches march.o:fails unnamed.o:fails";
        assert_eq!(found, expected, "{compiler} {lto}");
    }

    let site = Site::new();
    package(&site, "app", &[], "gcc -O3 -march=haswell -flto -c loop.c; gcc-ar rcs $P/lib/libadd.a loop.o", MEANT);
    let refused = site.ebb(&["app-1", "--arch=nehalem,haswell"]).exits(45);
    refused.says("loop.o: compiled for link-time optimisation, with flags that allow avx2");
    assert!(site.has("prefix/haswell/modules/all/app/1.lua"));
}
