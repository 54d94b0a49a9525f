//! Programs find the libraries that they were linked with, however the build linked them.

use crate::common::Site;
use crate::package;

const CALLER: (&str, &str) = ("a.c", "#include <stdio.h>\nint f(void); int main(void) { printf(\"%d\\n\", f()); }");
const NEEDS_FIRST: &str = "dependencies = { { 'first', '1' } }";

/// Installs `NAME/1` with a `libf.so` whose function gives `number`.
fn library(site: &Site, name: &str, number: u32) {
    let source = format!("int f(void) {{ return {number}; }}");
    package(site, name, &[("f.c", &source)], "gcc -shared -fPIC f.c -Wl,-soname,libf.so -o $P/lib/libf.so", "");
    site.ebb(&[&format!("{name}-1")]).ok();
}

#[test]
fn another_module_cannot_take_the_place_of_a_linked_library() {
    let site = Site::new();
    library(&site, "first", 1);
    library(&site, "second", 2);
    let script = "gcc a.c -lf -Wl,--enable-new-dtags -o $P/bin/asked
        gcc a.c -lf -Xlinker --enable-new-dtags -o $P/bin/passed
        /usr/bin/gcc a.c -lf -Wl,--enable-new-dtags -o $P/bin/by-path
        gcc a.c -lf -fuse-ld=gold -Wl,--enable-new-dtags -o $P/bin/gold
        mpicc a.c -lf -Wl,--enable-new-dtags -o $P/bin/mpi
        echo 'int f(void); int g(void) { return f(); }' | gcc -x c -c -fPIC - -o g.o
        ld -shared g.o -L$EBROOTFIRST/lib -lf -o $P/lib/libg.so
        gcc -Df=g a.c -L$P/lib -lg -o $P/bin/through-ld";
    package(&site, "app", &[CALLER], script, NEEDS_FIRST);
    site.ebb(&["app-1"]).ok();
    let each = "module load second; cd prefix/software/app/1; for one in bin/*; do $one; done; readelf -d bin/* lib/*";
    site.with_modules("prefix", each).ok().prints("1\n1\n1\n1\n1\n1\n\nFile").lacks("RUNPATH");
    site.sh("readelf -d prefix/software/app/1/lib/libg.so").ok().prints("software/first/1/lib");
}

#[test]
fn a_library_is_found_beside_its_user_and_where_the_loader_looks_for_this_cpu() {
    let site = Site::new();
    let script = "lib() { mkdir -p $1; gcc -shared -fPIC f.c -Wl,-soname,lib$2.so -o lib$2.so; cp lib$2.so $1; }
        lib $P/libexec beside; gcc a.c -L. -lbeside -o $P/libexec/a
        lib $P/opt/lib above; mkdir $P/opt/bin; gcc a.c -L. -labove -o $P/opt/bin/a
        lib $P/lib/glibc-hwcaps/$LEVEL level; gcc a.c -L. -llevel -o $P/bin/level
        lib $P/per/x86_64 platform; gcc a.c -L. -lplatform -Wl,-rpath,'$ORIGIN/../per/${PLATFORM}' -o $P/bin/platform";
    let build = |level: &str| {
        let files = [CALLER, ("f.c", "int f(void) { return 7; }")];
        package(&site, "app", &files, &format!("LEVEL={level}\n{script}"), "");
        site.ebb(&["app-1", "--arch=nehalem"])
    };
    build("x86-64-v3").exits(45).says("bin/level needs liblevel.so").lacks("libplatform.so");
    build("x86-64-v2").ok();
    site.sh("cd prefix/nehalem/software/app/1; libexec/a; opt/bin/a; bin/level").ok().prints("7\n7\n7\n");
}

#[test]
fn static_and_partial_links_get_no_rpath() {
    let site = Site::new();
    let script = "gcc -c -fPIE main.c loop.c; ld -r main.o loop.o -o all.o; ld --version
        gcc -static all.o -o $P/bin/static; gcc -static-pie all.o -o $P/bin/pie; $P/bin/static; $P/bin/pie";
    package(&site, "sum", &[], script, "");
    site.ebb(&["sum-1"]).ok();
    site.sh("readelf -d prefix/software/sum/1/bin/*").ok().lacks("RPATH");
}

#[test]
fn a_folder_that_a_compiler_names_by_its_real_path_keeps_the_sites_spelling() {
    let site = Site::new();
    library(&site, "first", 1);
    package(&site, "app", &[CALLER], "gcc a.c -L$(realpath $EBROOTFIRST/bin) -lf -o $P/bin/app", NEEDS_FIRST);
    site.ebb(&["app-1"]).ok();
    let paths =
        site.sh("readelf -d prefix/software/app/1/bin/app").ok().prints(&site.at("prefix/software/first/1/bin"));
    paths.lacks("/site/prefix");
}
