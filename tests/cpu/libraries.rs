//! The libraries that an install loads.

use crate::common::Site;
use crate::{package, receipt};

const SHARED: &str = "gcc -O3 -shared -fPIC loop.c";

#[test]
fn a_library_that_will_be_missing_fails_the_install() {
    let site = Site::new();
    let script = "gcc -shared -fPIC loop.c -o libgone.so; gcc main.c -L. -lgone -Wl,-rpath,$PWD -o $P/bin/sum";
    package(&site, "sum", &[], script, "");
    site.ebb(&["sum-1"]).exits(45).says("bin/sum needs libgone.so, which is not found");
    package(&site, "sum", &[], script, "optional_libraries = { 'libgone.*' }");
    site.ebb(&["sum-1"]).ok();
}

#[test]
fn a_ready_made_file_may_lack_a_library_unless_it_is_checked_or_no_program_starts() {
    let site = Site::new();
    site.write("vendor/a.c", "int main() { return 0; }");
    site.sh("cd vendor; mkdir -p v/bin v/private; gcc -shared a.c -o libgone.so; echo >v/README
        gcc -shared a.c -Wl,--no-as-needed -L. -lgone -o v/private/libplugin.so
        gcc a.c -Wl,--no-as-needed,-rpath-link,.,-rpath,'$ORIGIN/../private' -Lv/private -lplugin -o v/bin/gui
        tar czf ../recipes/alone.tar.gz v; gcc a.c -o v/bin/tool; tar czf ../recipes/both.tar.gz v")
        .ok();
    for (source, file, code) in [("both", "bin/tool", 0), ("both", "bin/gui", 45), ("alone", "README", 45)] {
        let checks = format!("sanity_check_paths = {{ files = {{ '{file}' }}, dirs = {{}} }}");
        site.recipe("v", "1", &format!("easyblock = 'Tarball'\nsources = {{ '{source}.tar.gz' }}\n{checks}"));
        site.ebb(&["v-1", "--rebuild"]).exits(code).says("private/libplugin.so needs libgone.so, which is not found");
    }
}

#[test]
fn a_newer_targets_library_is_refused_and_an_older_targets_is_not() {
    let site = Site::new();
    package(&site, "base", &[], &format!("{SHARED} -o $P/lib/libloop.so"), "");
    site.ebb(&["base-1", "--arch=haswell,core2"]).ok();
    let link_to = |tree: &str| {
        let folder = site.at(&format!("prefix/{tree}/software/base/1/lib"));
        package(&site, "sum", &[], &format!("gcc main.c -L{folder} -lloop -o $P/bin/sum"), "");
        site.ebb(&["sum-1", "--arch=nehalem"])
    };
    link_to("haswell").exits(45).says("bin/sum needs libloop.so").says("which was built for haswell");
    assert!(!site.has("prefix/nehalem/modules/all/sum/1.lua"));
    link_to("core2").ok().lacks("libloop");
    let libraries = &receipt(&site, "prefix/nehalem/software/sum/1")["checks"]["audit"]["libraries"];
    assert_eq!(libraries["from_host"].as_object().unwrap().keys().collect::<Vec<_>>(), ["libc.so.6", "libloop.so"]);
}

#[test]
fn links_and_scripts_may_lead_to_a_newer_targets_data_but_not_to_its_code() {
    let site = Site::new();
    let script = format!("{SHARED} -o $P/lib/libloop.so; gcc main.c -L$P/lib -lloop -o $P/bin/sum; cp loop.c $P");
    package(&site, "base", &[], &script, "");
    site.ebb(&["base-1", "--arch=haswell"]).ok();
    let base = site.at("prefix/haswell/software/base/1");
    let script = format!("ln -s {base}/lib $P/plugins; echo '#!{base}/bin/sum' >$P/bin/run; chmod +x $P/bin/run");
    package(&site, "app", &[], &script, "");
    let refused = site.ebb(&["app-1", "--arch=nehalem"]).exits(45).says("which was built for haswell");
    refused.says("plugins links to").says("bin/run is run by");
    package(&site, "app", &[], &format!("ln -s {base}/loop.c $P"), "");
    site.ebb(&["app-1", "--arch=nehalem"]).ok();

    site.sh(&format!("mkdir own; cp {base}/bin/sum own; $EBB --audit own --arch=haswell")).ok();
    site.ebb(&["--audit", "own", "--arch=nehalem"]).exits(45).prints("which was built for haswell");
}

#[test]
fn libraries_that_ebb_did_not_install_are_scanned_with_all_that_they_load() {
    let site = Site::new();
    site.write("loop.c", crate::LOOP);
    site.write("front.c", "void add(int *, int *, int); void front(void) { add(0, 0, 0); }");
    site.sh(&format!(
        "mkdir vendor; {SHARED} -march=haswell -o vendor/libloop.so
        gcc -shared -fPIC front.c -Lvendor -lloop -Wl,-rpath,'$ORIGIN' -o vendor/libfront.so"
    ))
    .ok();
    let source = [("a.c", "void front(void); int main(void) { front(); }")];
    let script = format!("gcc a.c -L{} -lfront -o $P/bin/a", site.at("vendor"));
    package(&site, "app", &source, &script, "");
    let refused = site.ebb(&["app-1", "--arch=nehalem,haswell"]).exits(45);
    refused.says("loads libraries with instructions that nehalem lacks").says("vendor/libloop.so").says("needs avx2");
    assert!(site.has("prefix/haswell/modules/all/app/1.lua") && !site.has("prefix/nehalem/modules/all/app/1.lua"));

    package(&site, "app", &source, &script, &format!("cpu_dispatch = {{ '{}' }}", site.at("vendor")));
    site.ebb(&["app-1", "--arch=nehalem"]).ok();
}

const USES_ZLIB: [(&str, &str); 1] = [("a.c", "char *zlibVersion(void); int main(void) { return !zlibVersion(); }")];
const NEEDS_ZLIB: &str = "dependencies = { { 'zlib', '1' } }";

#[test]
fn the_build_may_not_link_the_hosts_library_in_place_of_a_dependencys() {
    let site = Site::new();
    let script = "for name in z m; do
        gcc -shared -fPIC z.c -Wl,-soname,lib$name.so.9 -o $P/lib/lib$name.so.9; ln -s lib$name.so.9 $P/lib/lib$name.so
        done";
    package(&site, "zlib", &[("z.c", "char *zlibVersion(void) { return \"9\"; }")], script, "");
    site.ebb(&["zlib-1"]).ok();
    for (script, flag) in [
        ("gcc a.c -l:libz.so.1 -o b; cp b $P/bin/a", "--rpath"),
        ("gcc a.c -l:libz.so.1 -o a; cp a $P/bin", "--disable-rpath"),
    ] {
        package(&site, "app", &USES_ZLIB, script, NEEDS_ZLIB);
        let refused = site.ebb(&["app-1", flag]).exits(45).says("bin/a needs libz.so.1");
        refused.says("although a dependency has").says("libz.so.9").says("--filter-deps");
    }

    // A prebuilt program had no choice, and the C library is always the host's.
    let script = "PATH=/usr/bin gcc a.c -l:libz.so.1 -o $P/bin/prebuilt
        gcc a.c -lz -Wl,--no-as-needed -l:libm.so.6 -o $P/bin/right";
    package(&site, "app", &USES_ZLIB, script, NEEDS_ZLIB);
    site.ebb(&["app-1"]).ok();
}

#[test]
fn the_hosts_library_may_not_stand_in_for_one_that_the_build_left_behind() {
    let site = Site::new();
    let files = [USES_ZLIB[0], ("z.c", "char *zlibVersion(void) { return \"own\"; }")];
    let script = "gcc -shared -fPIC z.c -Wl,-soname,libz.so.1 -o libz.so.1.9; gcc a.c libz.so.1.9 -o $P/bin/a";
    package(&site, "app", &files, script, "");
    site.ebb(&["app-1"]).exits(45).says("bin/a needs libz.so.1").says("the build made its own");
    package(&site, "app", &files, &format!("{script}; cp libz.so.1.9 $P/lib/libz.so.1"), "");
    site.ebb(&["app-1"]).ok();
}

#[test]
fn a_dependency_that_wraps_the_hosts_library_is_no_rival_of_it() {
    let site = Site::new();
    package(&site, "zlib", &[], "ln -s $(realpath $(gcc -print-file-name=libz.so.1)) $P/lib/libz.so", "");
    package(&site, "app", &USES_ZLIB, "gcc a.c -lz -o $P/bin/a", NEEDS_ZLIB);
    site.ebb(&["zlib-1", "app-1"]).ok();
}
