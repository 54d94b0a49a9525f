//! Where the parts of a recipe are unpacked and their commands run, since recipes rely on EasyBuild's layout.

use crate::common::Site;
use crate::{build, installed, package};

const ANY: &str = "sanity_check_paths = { files = {}, dirs = { '.' } }";
const COPIES: &str = "all:\ninstall:\n\tcp data $(P)/$(AS)\n";

fn bundle(site: &Site, components: &str, more: &str) {
    let specs = "default_component_specs = { sources = { SOURCE_TAR_GZ } }\ndefault_easyblock = 'ConfigureMake'";
    site.recipe("all", "1", &format!("easyblock = 'Bundle'\n{ANY}\n{specs}\ncomponents = {{ {components} }}\n{more}"));
}

/// A component that installs its file `data` under this name.
fn made(name: &str, installed_as: &str, more: &str) -> String {
    let options = format!("skipsteps = {{ 'configure' }}, installopts = 'P=%(installdir)s AS={installed_as}', {more}");
    format!("{{ '{name}', '1', {{ {options} }} }},")
}

#[test]
fn a_bundles_sources_are_unpacked_first_and_patched_where_each_build_starts() {
    let site = Site::new();
    site.tarball("a-1", &[("data", "old\n"), ("sub/data", "old\n"), ("sub/Makefile", COPIES)]);
    site.tarball("b-1", &[("data", "b\n"), ("Makefile", COPIES)]);
    site.write("recipes/fix.patch", "--- data\n+++ data\n@@ -1 +1 @@\n-old\n+new\n");
    let components = [
        made("a", "patched", "start_dir = 'a-1/sub', patches = { 'fix.patch' }, prebuildopts = 'ls ../../b-1/data &&'"),
        made("a", "again", "start_dir = 'a-1/sub'"),
        // Without a start_dir: one finds its own way from the build folder, and one could build nothing there.
        made("b", "led", "prebuildopts = 'cd b-* &&', preinstallopts = 'cd b-* &&'"),
        made("b", "unled", ""),
    ];
    bundle(&site, &components.concat(), "postinstallcmds = { 'cp data %(installdir)s/last' }");
    build(&site, "all").ok();
    let contents = site.sh("cd prefix/software/all/1; cat patched again led unled last").ok().stdout;
    assert_eq!(contents, "new\nnew\nb\nb\nb\n");
}

#[test]
fn a_component_that_only_copies_takes_the_build_folder_as_the_bundle_unpacked_it() {
    for easyblock in ["Tarball", "Binary"] {
        let site = Site::new();
        site.tarball("a-1", &[("bin/run", "")]);
        let component = format!("{{ 'a', '1', {{ easyblock = '{easyblock}' }} }}");
        for (options, file) in [("", "a-1/bin/run"), ("unpack_options = '--strip-components=1'", "bin/run")] {
            bundle(&site, &component, options);
            site.ebb(&["all-1", "--rebuild"]).ok();
            assert_eq!(installed(&site, "all"), [file], "{easyblock}");
        }
    }
}

#[test]
fn the_last_words_run_where_the_last_extension_ended_also_after_a_failure() {
    let site = Site::new();
    site.tarball("first-1", &[("word", "first")]);
    site.tarball("last-1", &[("word", "last")]);
    let write = |then: &str| {
        let extensions =
            "exts_defaultclass = 'Tarball'\nexts_list = { { 'first', '1' }, { 'last', '1' }, 'only-checked' }";
        let copy = "cat word %(start_dir)s/word %(builddir)s/first/first-1/word >%(installdir)s/seen";
        let body = format!("{ANY}\n{extensions}\npostinstallcmds = {{ '{then}', '{copy}' }}");
        package(&site, "main", "Tarball", &[("word", "main")], &body);
    };
    write("false");
    build(&site, "main").exits(21).says("a command failed");
    site.sh("sed -i s/false/true/ recipes/main-1.lua").ok();
    build(&site, "main").ok().says("resuming after the extensions");
    assert_eq!(site.read("prefix/software/main/1/seen"), "lastmainfirst");
}

#[test]
fn only_the_builds_own_make_shares_the_cores() {
    let site = Site::new();
    let files =
        [("Makefile", "all:\n\techo $(MAKEFLAGS) >own\n"), ("script", "#!/bin/sh\necho \"[$MAKEFLAGS]\" >other\n")];
    for (before, after, shares) in [
        ("export A='b c' && cd . && B=\\\"$A\\\"", "X=1", true),
        ("./script &&", "", false),
        ("A=$(./script)", "", false),
        ("", "&& ./script", false),
    ] {
        let options = format!("prebuildopts = \"{before}\"\nbuildopts = '{after}'\nfiles_to_copy = {{ 'o*' }}\n{ANY}");
        package(&site, "tool", "MakeCp", &files, &options);
        site.ebb(&["tool-1", "--rebuild", "--parallel=3"]).ok();
        let flags = site.read("prefix/software/tool/1/own");
        assert!(flags.contains("jobserver"), "{flags}");
        assert_eq!(!flags.contains("-j3"), shares, "{before} {after}: {flags}");
        assert!(shares || site.read("prefix/software/tool/1/other") == "[]\n");
    }
}

#[test]
fn stripping_a_name_does_what_tar_does() {
    let site = Site::new();
    site.sh("mkdir -p t/one t/two; cd t; touch loose one/a two/b; ln one/a one/c; tar czf ../recipes/dot.tar.gz .
        tar czf ../recipes/two.tar.gz *")
        .ok();
    for (name, files) in [("dot", &["loose", "one/a", "one/c", "two/b"][..]), ("two", &["a", "b", "c"])] {
        let source = format!("sources = {{ '{name}.tar.gz' }}\nunpack_options = '--strip-components=1'");
        site.recipe(name, "1", &format!("easyblock = 'Tarball'\n{source}\n{ANY}"));
        build(&site, name).ok();
        assert_eq!(installed(&site, name), files);
    }
}

#[test]
fn a_copied_extension_keeps_its_top_folder_unless_it_is_the_first_or_has_a_start_dir() {
    let site = Site::new();
    for name in ["a", "b", "c"] {
        site.tarball(&format!("{name}-1"), &[(name, "")]);
    }
    let extensions = "exts_defaultclass = 'Tarball'\nexts_default_options = { modulename = false }
        exts_list = { { 'a', '1' }, { 'b', '1' }, { 'c', '1', { start_dir = '.' } } }";
    site.recipe("all", "1", &format!("easyblock = 'Bundle'\n{extensions}\n{ANY}"));
    build(&site, "all").ok();
    assert_eq!(installed(&site, "all"), ["a", "b-1/b", "c"]);
}

#[test]
fn commands_after_a_packed_binary_run_in_the_build_folder_and_either_lib_passes_the_check() {
    let site = Site::new();
    let checks = "sanity_check_paths = { files = { 'lib/b', 'lib64/a' }, dirs = {} }";
    let body = format!("postinstallcmds = {{ 'cp */lib/a %(installdir)s/copy' }}\n{checks}");
    package(&site, "packed", "PackedBinary", &[("lib/a", ""), ("lib64/b", "")], &body);
    build(&site, "packed").ok();
    assert_eq!(installed(&site, "packed"), ["copy", "lib/a", "lib64/b"]);
}
