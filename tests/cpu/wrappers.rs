//! What reaches the compilers.

use crate::common::Site;
use crate::{LOOP, disassembly, package, receipt};

/// Builds `script` for nehalem with compilers that only write down their arguments, a call to a line.
fn calls(script: &str) -> (Site, Vec<String>) {
    let site = Site::new();
    for (name, banner) in
        [("gcc", "gcc (GCC) 12.2.0 Free Software Foundation"), ("icx", "Intel(R) oneAPI Compiler 2024.1.0")]
    {
        let record =
            "for word; do case $word in -ffile-prefix-map=*) ;; *) printf '[%s]' \"$word\" ;; esac; done; echo";
        site.write(
            &format!("fake/{name}"),
            format!("#!/bin/sh\n[ \"$1\" != --version ] || exec echo '{banner}'\n{record}\n"),
        );
    }
    package(&site, "spy", &[], &format!("{{\n{script}\n}} >$P/calls"), "");
    site.sh("PATH=$PWD/fake:$PATH $EBB spy-1 --arch=nehalem").ok();
    let calls = site.read("prefix/nehalem/software/spy/1/calls").lines().map(String::from).collect();
    (site, calls)
}

const NEHALEM: &str = "[-march=nehalem][-mtune=nehalem]";

#[test]
fn native_is_replaced_and_all_else_passes_unchanged() {
    let (site, calls) = calls(
        r#"gcc -c a.c -march=native -O2
        gcc -c a.c -mavx2 -march=haswell -mtune=native
        gcc -c a.c -mcpu=native
        icx -c a.c -xHost
        gcc -c '' 'a b.c' '-DX="$(y)"' -o -march=native $'\xff'
        gcc -c a.c -march=x86-64 -mtune=generic
        gcc -c a.c -march=x86-64
        gcc -v
        gcc --target=wasm32 -c a.c
        ln -s $(command -v gcc) mycc; env -i ./mycc -c a.c"#,
    );
    let expected = [
        format!("{NEHALEM}[-c][a.c]{NEHALEM}[-O2]"),
        format!("{NEHALEM}[-c][a.c][-mavx2][-march=haswell][-mtune=nehalem]"),
        format!("{NEHALEM}[-c][a.c][-mtune=nehalem]"),
        "[-c][a.c][-march=corei7][-mtune=corei7]".into(),
        format!("{NEHALEM}[-c][][a b.c][-DX=\"$(y)\"][-o][-march=native][\u{fffd}]"),
        format!("{NEHALEM}[-c][a.c]{NEHALEM}[-mtune=nehalem]"),
        format!("{NEHALEM}[-c][a.c][-march=x86-64]"),
        "[-v]".into(),
        "[--target=wasm32][-c][a.c]".into(),
        format!("{NEHALEM}[-c][a.c]"),
    ];
    assert_eq!(calls, expected);
    let log = site.sh("zstdcat -f prefix/nehalem/software/spy/1/easybuild/*.log* 2>/dev/null || zcat -f prefix/nehalem/software/spy/1/easybuild/*.log*").ok();
    log.prints("gcc a.c: replaced -march=native with -march=nehalem")
        .prints("replaced -xHost")
        .prints("kept the package's own -march=haswell");
}

#[test]
fn only_links_get_an_rpath() {
    let script = "gcc a.o; gcc -shared a.c; for how in -c -S -E -M -fsyntax-only -r -static-pie '-x c-header'; do gcc $how a.c; done; gcc a.h";
    let with_rpath: Vec<bool> = calls(script).1.iter().map(|call| call.contains("-rpath")).collect();
    assert_eq!(with_rpath, [true, true, false, false, false, false, false, false, false, false, false]);
}

#[test]
fn a_build_that_reads_the_link_line_finds_no_relative_folder_as_a_word_of_its_own() {
    let site = Site::new();
    package(&site, "told", &[], "gcc -v main.c loop.c -o $P/bin/sum 2>$P/line", "");
    site.ebb(&["told-1"]).ok();
    let line = site.read("prefix/software/told/1/line");
    assert!(line.contains("-rpath=$ORIGIN") && !line.contains("-rpath $ORIGIN"), "{line}");
}

#[test]
fn the_rpath_holds_lasting_folders_and_no_stubs() {
    let site = Site::new();
    let script = "mkdir -p $P/lib/stubs $P/extra here; gcc -shared -fPIC loop.c -o $P/extra/libloop.so
        LIBRARY_PATH=$P/lib/stubs/ gcc main.c -L$P/lib/stubs -L $PWD/here -Lhere -L/usr/lib -L $P/lib/../extra -lloop -o $P/bin/sum";
    package(&site, "sum", &[], script, "");
    site.ebb(&["sum-1"]).ok();
    let dynamic = site.sh("prefix/software/sum/1/bin/sum && readelf -d prefix/software/sum/1/bin/sum").ok();
    let dynamic = dynamic
        .prints("(RPATH)")
        .prints(&site.at("prefix/software/sum/1/lib:"))
        .prints(&site.at("prefix/software/sum/1/extra]"));
    dynamic.lacks("stubs").lacks("here").lacks("/usr/lib");

    package(&site, "bare", &[], "gcc main.c loop.c -o $P/bin/sum", "toolchainopts = { rpath = false }");
    site.sh("$EBB bare-1 2>/dev/null; readelf -d prefix/software/bare/1/bin/sum").ok().prints("NEEDED").lacks("PATH)");
}

#[test]
fn a_package_that_appends_native_still_runs_on_nehalem() {
    let site = Site::new();
    let script = "gcc $CFLAGS -O3 -march=native loop.c main.c -o $P/bin/sum
        echo \"-O3 '-DTEXT=a b' @inner\" >outer; echo -march=native >inner; gcc @outer loop.c main.c -o $P/bin/responded";
    package(&site, "sum", &[], script, "");
    site.ebb(&["sum-1", "--arch=nehalem"]).ok();
    site.sh("for program in prefix/nehalem/software/sum/1/bin/*; do qemu-x86_64 -cpu Nehalem $program; done").ok();
    assert!(disassembly(&site, "prefix/nehalem/software/sum/1/bin/responded").contains("\tpaddd"));
}

#[test]
fn every_way_to_a_compiler_gets_the_target() {
    let site = Site::new();
    // This MPI calls its compiler by path. The system's own is real Open MPI.
    site.write("mpi/mpicxx", "#!/bin/sh\nexec /usr/bin/g++ \"$@\"\n");
    let script = "for cc in cc c++ gcc g++ clang x86_64-linux-gnu-gcc gcc-$(gcc -dumpversion) mpicc mpicxx; do
            $cc -Werror -xc -O3 -c loop.c -o $P/lib/$cc.o
        done
        gfortran -O3 -c loop.f90 -o $P/lib/gfortran.o
        echo nop >a.s; clang -Werror -c a.s; clang -Werror main.c $P/lib/cc.o
        if command -v icx; then exit 1; fi";
    let fortran = "subroutine add(a, b)\ninteger :: a(64), b(64)\na = a + b\nend\n";
    package(&site, "all", &[("loop.f90", fortran)], script, "");
    site.sh("PATH=$PWD/mpi:$PATH $EBB all-1 --arch=haswell").ok();
    let counted = site
        .sh("for object in prefix/haswell/software/all/1/lib/*.o; do objdump -d $object | grep -m1 vpaddd.*ymm; done");
    assert_eq!(counted.ok().stdout.lines().count(), 10);
}

#[test]
fn a_build_that_follows_links_still_gets_the_wrapper_wherever_ebb_lies() {
    let site = Site::new();
    // As CMake's FindCUDA and TensorFlow do, to name nvcc's host compiler.
    let script = "ln -s $(command -v gcc) own; $(realpath own) -O3 -c loop.c -o $P/lib/loop.o";
    package(&site, "real", &[], script, "");
    for folder in ["short", "with a space", &"long".repeat(40)] {
        let build = "real-1 --arch=haswell --rebuild";
        site.sh(&format!("mkdir '{folder}'; cp $EBB '{folder}/ebb'; '{folder}/ebb' {build}; rm '{folder}/ebb'")).ok();
        assert!(disassembly(&site, "prefix/haswell/software/real/1/lib/loop.o").contains("%ymm"), "{folder}");
    }
}

#[test]
fn a_build_folder_in_which_no_wrapper_can_run_is_refused() {
    let site = Site::new();
    package(&site, "plain", &[], "gcc -c loop.c -o $P/lib/loop.o", "");
    let build = "mount -t tmpfs -o noexec none closed && $EBB plain-1 --arch=nehalem --buildpath=closed";
    site.sh(&format!("mkdir closed; unshare -rm sh -c '{build}'")).exits(1).says("not mounted noexec");
    let rehearse = "mount -t tmpfs -o noexec none closed && TMPDIR=$PWD/closed $EBB plain-1 --arch=nehalem -x";
    site.sh(&format!("unshare -rm sh -c '{rehearse}'")).ok();
}

#[test]
fn a_program_that_a_check_compiles_finds_the_install_where_modules_set_no_library_path() {
    let site = Site::new();
    let check = "sanity_check_commands = { 'gcc $EBROOTSUM/lib/main.c -lsum && ./a.out' }";
    package(&site, "sum", &[], "gcc -shared -fPIC loop.c -o $P/lib/libsum.so; cp main.c $P/lib", check);
    let filtering = ["sum-1", "--arch=nehalem", "--filter-env-vars=LD_LIBRARY_PATH"];
    site.ebb(&filtering).ok();
    site.ebb(&[&filtering[..], &["--sanity-check-only"]].concat()).ok();
    assert!(!site.read("prefix/nehalem/modules/all/sum/1.lua").contains("LD_LIBRARY_PATH"));
}

#[test]
fn cmake_finds_the_wrapper_and_not_the_compiler_in_a_dependency() {
    let site = Site::new();
    package(&site, "compiler", &[], "ln -s /usr/bin/gcc $P/bin/gcc", "");
    let project = "cmake_minimum_required(VERSION 3.10)\nproject(sum C)\nadd_executable(sum loop.c main.c)\n";
    let script = "cmake -DCMAKE_C_COMPILER=gcc '-DCMAKE_C_FLAGS=-O3 -march=native' -B b; make -C b; cp b/sum $P/bin";
    package(&site, "sum", &[("CMakeLists.txt", project)], script, "dependencies = { { 'compiler', '1' } }");
    site.ebb(&["sum-1", "-r", "--arch=nehalem"]).ok();
    assert!(disassembly(&site, "prefix/nehalem/software/sum/1/bin/sum").contains("\tpaddd"));
}

#[test]
fn r_and_python_extensions_get_the_target() {
    let site = Site::new();
    let description = "Package: rsum\nVersion: 1.0\nTitle: T\nDescription: D.\nLicense: MIT\nAuthor: A\nMaintainer: A <a@example.org>\n";
    let makevars = "PKG_CFLAGS = -ftree-vectorize -fvect-cost-model=dynamic -march=x86-64 -mtune=generic\n";
    site.tarball(
        "rsum-1",
        &[
            ("DESCRIPTION", description),
            ("NAMESPACE", "useDynLib(rsum)\n"),
            ("src/loop.c", LOOP),
            ("src/Makevars", makevars),
        ],
    );
    let setup = "from setuptools import setup, Extension\n\
        setup(name='pysum', version='1', py_modules=['pysum'], ext_modules=[Extension('loop', ['loop.c'], extra_compile_args=['-O3', '-march=native'])])\n";
    site.tarball("pysum-1", &[("setup.py", setup), ("loop.c", LOOP), ("pysum.py", "")]);
    let extension = |name, easyblock| {
        format!("{{ '{name}', '1', {{ easyblock = '{easyblock}', source_tmpl = '{name}-1.tar.gz' }} }}")
    };
    let list = [extension("rsum", "RPackage"), extension("pysum", "PythonPackage")].join(", ");
    site.recipe("both", "1", &format!("easyblock = 'Bundle'\nexts_list = {{ {list} }}"));
    site.ebb(&["both-1", "--offline", "--arch=haswell"]).ok();
    for library in ["rsum.so", "'loop*.so'"] {
        let code = disassembly(&site, &format!("$(find prefix/haswell/software -name {library})"));
        assert!(code.contains("%ymm") && !code.contains("%zmm"), "{library}");
    }
    let emulation = &crate::receipt(&site, "prefix/haswell/software/both/1")["checks"]["emulation"];
    assert!(emulation["emulated"] == false || emulation["inconclusive"] == serde_json::json!([]), "{emulation}");
}

#[test]
fn the_wrappers_path_stays_out_of_the_install() {
    let site = Site::new();
    let script = r#"cc=$(command -v gcc)
        printf 'CC = %s -O2\nPATH=%s\n' $cc $PATH >$P/Makeconf; chmod 444 $P/Makeconf; ln -s $cc $P/bin/mycc
        echo "int puts(const char *); int main(void) { puts(\"$cc\"); }" >a.c; gcc -g a.c -o $P/bin/tell
        dirname $cc | rev >$P/reversed"#;
    package(&site, "told", &[], script, "");
    site.ebb(&["told-1"]).ok();
    site.sh("cd prefix/software/told/1; ! grep -rF --exclude-dir=easybuild $(rev reversed) .").ok();
    assert!(site.read("prefix/software/told/1/Makeconf").starts_with("CC = gcc -O2\nPATH=/"));
    site.sh("cd prefix/software/told/1/bin; $(./tell) --version && ./mycc --version").ok().prints("Free Software");
}

#[test]
fn a_library_that_appears_in_the_build_folder_later_is_not_loaded() {
    let site = Site::new();
    let script = "gcc main.c loop.c -Wl,-rpath,$PWD/own:/opt/kept -o $P/bin/sum; echo $PWD/own | rev >$P/reversed";
    package(&site, "sum", &[], script, "");
    site.ebb(&["sum-1"]).ok();
    site.sh("cd prefix/software/sum/1; own=$(rev reversed); mkdir -p $own; echo broken >$own/libc.so.6; bin/sum").ok();
    site.sh("readelf -d prefix/software/sum/1/bin/sum").ok().prints("own:/opt/kept]");
}

#[test]
fn nor_is_one_in_a_dependencys_build_folder_or_in_the_current_one() {
    let site = Site::new();
    package(&site, "base", &[], "echo $PWD >$P/source; echo $TMPDIR >$P/tmp", "");
    site.ebb(&["base-1", "--buildpath=elsewhere", "--disable-cleanup-builddir"]).ok();
    let script = "source=$(cat $EBROOTBASE/source); number=0
        for flag in -L$source -Wl,-rpath,{$source,$(cat $EBROOTBASE/tmp),:/opt,/opt::/srv,/opt:,.,lib}; do
            gcc main.c loop.c $flag -o $P/bin/sum$((number += 1))
        done";
    package(&site, "sum", &[], script, "dependencies = { { 'base', '1' } }");
    site.ebb(&["sum-1"]).ok();
    let started = "software=$PWD/prefix/software; cd $(cat $software/base/1/source); mkdir -p lib
        echo broken | tee libc.so.6 >lib/libc.so.6; for program in $software/sum/1/bin/*; do $program; done";
    site.sh(started).ok();
    let tmp = site.read("prefix/software/base/1/tmp");
    site.sh("readelf -d prefix/software/sum/1/bin/*").ok().prints(":/opt/:/srv]").lacks(tmp.trim());
}

#[test]
fn a_wrapper_serves_a_shell_and_does_not_outlast_the_build() {
    let site = Site::new();
    let script = "sh $(which gcc) main.c loop.c -o $P/bin/sum; ln -s $(dirname $(which gcc)) $P/compilers";
    package(&site, "linked", &[], script, "");
    site.sh("$EBB linked-1 && cd prefix/software/linked/1 && bin/sum && compilers/gcc --version").ok();
    package(&site, "copied", &[], "cp $(which gcc) $P/bin/cc", "");
    site.ebb(&["copied-1"]).says("bin/cc is a copy of a compiler's wrapper");
    assert!(!site.has("prefix/software/copied/1"));
}

#[test]
fn scrubbing_keeps_checksums_right_and_hard_links_whole() {
    let site = Site::new();
    let script = "command -v gcc >cc; cp cc $P/first; ln $P/first $P/lib/second; ln -s $(cat cc) $P/lib/cc
        chmod 555 $P/lib
        zip -q0 $P/a.zip cc; cat cc $P/a.zip >$P/behind; zstd -q cc -o $P/cc.zst";
    package(&site, "packed", &[], script, "");
    site.ebb(&["packed-1"]).ok();
    site.sh("cd prefix/software/packed/1; test first -ef lib/second; test -x lib/cc; unzip -t a.zip; zstd -t cc.zst
        python3 -c 'import zipfile; assert not zipfile.ZipFile(\"behind\").testzip()'")
        .ok();
    assert_eq!(site.read("prefix/software/packed/1/lib/second"), "gcc\n");
}

#[test]
fn a_build_folder_behind_a_link_stays_out_of_the_install() {
    let site = Site::new();
    let script =
        "env -u PWD gcc -g -c loop.c -o $P/lib/loop.o; echo $(cd $(dirname $(command -v gcc)); pwd -P)/gcc >$P/cc";
    package(&site, "sum", &[], script, "");
    site.sh("mkdir lustre; ln -s lustre scratch; $EBB sum-1 --buildpath=$PWD/scratch").ok();
    let object = site.read("prefix/software/sum/1/lib/loop.o");
    assert!(object.contains("/usr/src/ebb/source") && !object.contains("lustre"));
    assert_eq!(site.read("prefix/software/sum/1/cc"), "gcc\n");
}

#[test]
fn ccache_hits_for_one_target_and_never_across_targets() {
    let site = Site::new();
    // The second compile is by a package that runs ccache itself, with a cache that the targets share.
    let script = format!(
        "gcc -O3 -c loop.c -o $P/lib/a.o; CCACHE_DIR={} ccache gcc -O3 -fPIC -c loop.c -o $P/lib/b.o",
        site.at("cache")
    );
    package(&site, "sum", &[], &script, "");
    let build = |arch| {
        site.sh(&format!("PATH=/usr/lib/ccache:$PATH $EBB sum-1 --rebuild --use-ccache=cache --arch={arch}")).ok()
    };
    let hits =
        || site.sh("CCACHE_DIR=cache ccache --print-stats | awk '/cache_hit/ { n += $2 } END { print n }'").ok().stdout;
    build("haswell");
    build("nehalem");
    assert_eq!(hits(), "0\n");
    build("haswell");
    assert_eq!(hits(), "2\n");
    assert!(disassembly(&site, "prefix/haswell/software/sum/1/lib/a.o").contains("%ymm"));
}

#[test]
fn a_package_that_adds_the_builders_flags_by_itself_is_built_once_more_without() {
    let site = Site::new();
    package(&site, "sum", &[], "gcc -O3 -mavx2 -mfma -msse4.1 -march=haswell main.c loop.c -o $P/bin/sum", "");
    let built = site.ebb(&["sum-1", "--arch=nehalem,haswell"]).ok();
    assert_eq!(built.stderr.matches("building it once more").count(), 1);
    built.says("compiles with -march=haswell -mavx2 -mfma by itself, which nehalem cannot run");
    assert!(!disassembly(&site, "prefix/nehalem/software/sum/1/bin/sum").contains("%ymm"));
    assert!(disassembly(&site, "prefix/haswell/software/sum/1/bin/sum").contains("%ymm"));
    let dropped =
        |tree: &str| receipt(&site, &format!("prefix/{tree}/software/sum/1"))["checks"]["dropped_flags"].clone();
    assert_eq!(dropped("nehalem"), serde_json::json!(["-march=haswell", "-mavx2", "-mfma"]));
    assert!(dropped("haswell").is_null());
    site.ebb(&["-D", "sum-1", "--arch=nehalem"]).ok().prints("[x]").lacks("stale");
}

#[test]
fn a_package_that_cannot_do_without_its_flags_is_refused_and_the_old_install_stays() {
    let site = Site::new();
    package(&site, "sum", &[], "echo old >$P/word", "");
    site.ebb(&["sum-1", "--arch=nehalem"]).ok();
    let wide = "#include <immintrin.h>\nvoid add(__m256i *a, __m256i *b, int n) { *a = _mm256_add_epi32(*a, *b); }";
    package(&site, "sum", &[("wide.c", wide)], "gcc -mavx2 main.c wide.c -o $P/bin/sum", "");
    let refused = site.ebb(&["sum-1", "--arch=nehalem", "--rebuild"]).exits(45).says("needs avx2");
    refused.says("a second build without -mavx2 failed too: configure step");
    assert_eq!(site.read("prefix/nehalem/software/sum/1/word"), "old\n");
}

#[test]
fn a_test_finds_its_data_by_the_name_of_its_source_and_the_bytes_are_the_same_wherever_it_is_built() {
    let site = Site::new();
    let test = "#include <stdio.h>\nint main(void) { puts(__FILE__); return !fopen(__FILE__, \"r\"); }";
    package(
        &site,
        "self",
        &[("test.c", test)],
        "gcc -g $PWD/test.c -o $P/bin/self; $P/bin/self; ls /usr/src >$P/src",
        "",
    );
    let build = |flag: &str| {
        site.ebb(&["self-1", "--rebuild", flag]).ok();
        std::fs::read(site.path("prefix/software/self/1/bin/self")).unwrap()
    };
    assert!(build("--buildpath=here") == build("--buildpath=some/where/else"));
    assert_eq!(
        site.read("prefix/software/self/1/src"),
        site.sh("{ ls /usr/src; echo ebb; echo ebb-tmp; } | sort").stdout
    );
    build("--disable-sandbox");
}
