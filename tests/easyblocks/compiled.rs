//! make, CMake, Meson and SCons.

use crate::common::Site;
use crate::{HAS_BIN, HELLO_C, build, installed, package, using};

const CONFIGURE: &str = "#!/bin/sh\necho \"PREFIX = ${1#*=}\" > config.mk\necho \"$GREETING $*\" > configured\n";
const MAKEFILE: &str = "-include config.mk\n\
    hello: hello.c\n\t$(CC) $(CFLAGS) -DWORD=$(WORD) -o hello hello.c\n\
    check:\n\ttest $$(./hello) = $(EXPECT)\n\
    install:\n\tmkdir -p '$(PREFIX)/bin' && cp hello configured '$(PREFIX)/bin'\n";
const MAKE_PROJECT: &[(&str, &str)] = &[("configure", CONFIGURE), ("Makefile", MAKEFILE), ("hello.c", HELLO_C)];

const CMAKE_LISTS: &str = "cmake_minimum_required(VERSION 3.16)\nproject(hello C)\ninclude(GNUInstallDirs)\n\
    add_library(part hello.c)\nadd_executable(hello hello.c)\n\
    target_compile_definitions(hello PRIVATE WORD=${WORD}_${CMAKE_BUILD_TYPE})\ninstall(TARGETS hello part)\n\
    enable_testing()\nadd_test(NAME word COMMAND hello)\n\
    set_tests_properties(word PROPERTIES PASS_REGULAR_EXPRESSION good)\n";
const CMAKE_PROJECT: &[(&str, &str)] = &[("src/CMakeLists.txt", CMAKE_LISTS), ("src/hello.c", HELLO_C), ("README", "")];

#[test]
fn configure_make_passes_shell_text_unchanged() {
    let site = Site::new();
    let body = r#"
        preconfigopts = [[export GREETING="$(echo hi) there" &&]]
        configopts = [[--with-cc="$CC" '--odd=a b']]
        buildopts = "WORD=built"
        runtest = "check"
        testopts = "EXPECT=built"
    "#;
    package(&site, "hello", "ConfigureMake", MAKE_PROJECT, &format!("{body}{HAS_BIN}"));
    build(&site, "hello").ok();
    using(&site, "hello", "hello").prints("built");
    let expected = format!("hi there --prefix={} --with-cc=gcc --odd=a b\n", site.at("prefix/software/hello/1"));
    assert_eq!(site.read("prefix/software/hello/1/bin/configured"), expected);
}

#[test]
fn a_failing_make_test_stops_the_install() {
    let site = Site::new();
    let body = format!("buildopts = 'WORD=a'\nruntest = 'check EXPECT=b'\n{HAS_BIN}");
    package(&site, "hello", "ConfigureMake", MAKE_PROJECT, &body);
    build(&site, "hello").exits(17).says("make check EXPECT=b");
    assert!(!site.has("prefix/modules/all/hello/1.lua"));
}

#[test]
fn an_option_that_configure_does_not_know_is_an_error_unless_allowed() {
    let site = Site::new();
    let files = [("configure", "#!/bin/sh\necho \"configure: WARNING: unrecognized options: $2\" >&2\n")];
    let body = format!("configopts = '--with-typo'\nbuild_cmd = 'true'\n{HAS_BIN}\n");
    let body = body + "install_cmd = 'install -D configure %(installdir)s/bin/tool'\n";
    package(&site, "hello", "ConfigureMake", &files, &body);
    build(&site, "hello").exits(15).says("configure does not know --with-typo");
    package(&site, "hello", "ConfigureMake", &files, &(body + "unrecognized_configure_options = 'warn'"));
    build(&site, "hello").ok().says("configure does not know --with-typo");
}

#[test]
fn make_runs_in_parallel_unless_the_recipe_says_otherwise() {
    // Each of two jobs waits for the other one to start, and notes if it did.
    let makefile = "all: a b\na b:\n\ttouch $@.started; for i in $$(seq $(TRIES)); do \
        test -e a.started -a -e b.started && touch $@.met && break; sleep 0.02; done\n";
    let site = Site::new();
    for (name, options, expected) in
        [("wide", "TRIES=3000", &["bin/a.met", "bin/b.met"][..]), ("narrow", "TRIES=10 -j1", &["bin/b.met"])]
    {
        let body = format!("buildopts = '{options}'\nfiles_to_copy = {{ {{ {{ '*.met' }}, 'bin' }} }}\n{HAS_BIN}");
        package(&site, name, "MakeCp", &[("Makefile", makefile)], &body);
        site.ebb(&["--parallel=2", &format!("{name}-1")]).ok();
        assert_eq!(installed(&site, name), expected);
    }
}

#[test]
fn cmake_make_builds_once_for_each_configopts() {
    let site = Site::new();
    let body = "srcdir = 'src'\nruntest = true\nconfigopts = { '-DWORD=good', '-DWORD=good -DBUILD_SHARED_LIBS=ON' }";
    package(&site, "hello", "CMakeMake", CMAKE_PROJECT, body);
    build(&site, "hello").ok();
    assert_eq!(installed(&site, "hello"), ["bin/hello", "lib/libpart.a", "lib/libpart.so"]);
    using(&site, "hello", "hello").prints("good_Release");
}

#[test]
fn cmake_ninja_lets_the_recipe_override_what_it_sets() {
    let site = Site::new();
    let body = "start_dir = 'src'\nbuild_shared_libs = true\nruntest = 'test'\ninstall_libdir = 'lib/extra'\n\
        prebuildopts = 'test -f %(builddir)s/easybuild_obj/build.ninja &&'\n";
    package(&site, "hello", "CMakeNinja", CMAKE_PROJECT, &format!("{body}configopts = '-DWORD=bad'"));
    build(&site, "hello").exits(17).says("ninja test");
    let body = format!("{body}configopts = '-DWORD=good -DCMAKE_BUILD_TYPE:STRING=Debug'");
    package(&site, "hello", "CMakeNinja", CMAKE_PROJECT, &body);
    build(&site, "hello").ok();
    assert_eq!(installed(&site, "hello"), ["bin/hello", "lib/extra/libpart.so"]);
    using(&site, "hello", "hello").prints("good_Debug");
}

#[test]
fn cmake_make_cp_copies_from_the_build_folder_and_the_source() {
    let site = Site::new();
    let body = format!("srcdir = 'src'\nfiles_to_copy = {{ {{ {{ 'hello' }}, 'bin' }}, 'src/*.c' }}\n{HAS_BIN}");
    package(&site, "hello", "CMakeMakeCp", CMAKE_PROJECT, &body);
    build(&site, "hello").ok();
    assert_eq!(installed(&site, "hello"), ["bin/hello", "hello.c"]);
}

#[test]
fn meson_takes_its_optimisation_from_toolchainopts() {
    let site = Site::new();
    let meson = "project('hello', 'c')\nword = get_option('optimization') + get_option('b_ndebug') + get_option('libdir')\n\
        test('runs', executable('hello', 'hello.c', c_args: '-DWORD=O' + word, install: true))\n";
    let body = format!("toolchainopts = {{ opt = true }}\nndebug = false\nruntest = 'meson test'\n{HAS_BIN}");
    package(&site, "hello", "MesonNinja", &[("meson.build", meson), ("hello.c", HELLO_C)], &body);
    build(&site, "hello").ok();
    using(&site, "hello", "hello").prints("O3falselib");
}

#[test]
fn scons_gets_the_prefix_as_the_recipe_spells_it() {
    let site = Site::new();
    let scons = "Alias('install', Install(ARGUMENTS['to'] + '/bin', Program('hello.c', CCFLAGS='-DWORD=scons')))\n";
    let files = [("SConstruct", scons), ("hello.c", HELLO_C)];
    package(&site, "hello", "SCons", &files, &format!("prefix_arg = 'to='\n{HAS_BIN}"));
    build(&site, "hello").ok();
    using(&site, "hello", "hello").prints("scons");
}
