//! Patches, with the system's `patch`.

use crate::common::Site;

fn edit(old: &str, new: &str) -> String {
    format!("--- {old}\t2020-01-01\n+++ {new}\t2020-01-01\n@@ -1 +1 @@\n-old\n+new\n")
}

fn add(old: &str, new: &str) -> String {
    format!("--- {old}\n+++ {new}\n@@ -0,0 +1 @@\n+new\n")
}

fn site_with_source() -> Site {
    let site = Site::new();
    site.tarball(
        "pkg-1.0",
        &[("Makefile", "top\n"), ("src/Makefile", "old\n"), ("src/with space", "old\n"), ("dos", "old\r\n")],
    );
    site
}

impl Site {
    fn patched_with(&self, patches: &str) -> crate::common::Run {
        self.package(&format!("sources = {{ 'pkg-1.0.tar.gz' }}\npatches = {{ {patches} }}")).build()
    }
}

#[test]
fn the_level_is_detected() {
    let site = site_with_source();
    for (patch, file) in [
        (edit("src/Makefile.orig", "src/Makefile"), "src/Makefile"),
        (edit("a/src/Makefile", "b/src/Makefile"), "src/Makefile"),
        (edit("./src/Makefile", "./src/Makefile.new"), "src/Makefile"),
        (edit("/home/x/pkg.orig/src/with space", "/home/x/pkg/src/with space"), "src/with space"),
        (format!("\u{feff}{}", edit("a/src/Makefile", "b/src/Makefile").replace('\n', "\r\n")), "src/Makefile"),
        (
            "*** a/src/Makefile\n--- b/src/Makefile\n***************\n*** 1 ****\n! old\n--- 1 ----\n! new\n".into(),
            "src/Makefile",
        ),
    ] {
        site.write("recipes/fix.patch", &patch);
        site.patched_with("'fix.patch'").ok();
        assert_eq!([site.installed(file), site.installed("Makefile")], ["new\n", "top\n"], "{patch}");
    }
}

#[test]
fn patches_that_only_add_files() {
    let site = site_with_source();
    let patches = [
        (add("/dev/null", "b/docs/Makefile"), "docs/Makefile"),
        (add("pkg.orig/one", "pkg.new/one"), "one"),
        (add("/dev/null", "pkg-1.0/two"), "two"),
        (add("/dev/null", "src/three"), "src/three"),
        (add("four.orig", "four"), "four"),
        (add("/dev/null", "x/y/src/five"), "src/five"),
        (add("/dev/null", "fresh/six"), "fresh/six"),
    ];
    let mut names = String::new();
    for (index, (patch, _)) in patches.iter().enumerate() {
        site.write(&format!("recipes/{index}.patch"), patch);
        names += &format!("'{index}.patch', ");
    }
    site.patched_with(&names).ok();
    for (_, file) in patches {
        assert_eq!(site.installed(file), "new\n");
    }
}

#[test]
fn compressed_latin1_and_dos_patches_levels_folders_and_copies() {
    let site = site_with_source();
    site.write("recipes/latin.patch", b"By Andr\xe9\n--- a/Makefile\n+++ b/Makefile\n@@ -1 +1 @@\n-top\n+caf\xe9\n");
    site.write("recipes/dos.patch", edit("a/dos", "b/dos").replace('\n', "\r\n"));
    site.write("recipes/folder.patch", edit("a/Makefile", "b/Makefile"));
    site.write("recipes/level.patch", add("/dev/null", "b/kept/file"));
    site.write("recipes/extra.sh", "#!/bin/sh\n");
    site.sh("xz recipes/latin.patch").ok();
    site.patched_with("'latin.patch.xz', 'dos.patch', { 'folder.patch', 'pkg-1.0/src' }, { 'level.patch', 0 }, { 'extra.sh', 'src' }, { 'extra.sh', 'new/name' }").ok();
    assert_eq!(site.bytes("prefix/software/pkg/1.0/Makefile"), b"caf\xe9\n");
    assert_eq!(["dos", "src/Makefile", "b/kept/file"].map(|name| site.installed(name)), ["new\r\n", "new\n", "new\n"]);
    site.sh("cd prefix/software/pkg/1.0; src/extra.sh; new/name").ok();
}

#[test]
fn a_patch_that_does_not_fit_fails_with_the_reason() {
    let site = site_with_source();
    site.write("recipes/fix.patch", edit("a/src/Makefile", "b/src/Makefile"));
    site.write("recipes/hunk.patch", edit("a/Makefile", "b/Makefile"));
    site.write("recipes/other.patch", edit("a/absent.c", "b/absent.c"));
    site.write("recipes/prose.patch", "no patch at all\n");
    site.patched_with("'hunk.patch'").exits(44).says("hunk.patch").says("Hunk #1 FAILED");
    site.patched_with("'fix.patch', 'fix.patch'").exits(44).says("previously applied");
    site.patched_with("'other.patch'").exits(44).says("absent.c");
    site.patched_with("'prose.patch'").exits(44).says("names no file");
    assert!(!site.has("prefix/modules/all/pkg/1.0.lua"));
}

#[test]
fn build_output_need_not_be_utf8() {
    let site = site_with_source();
    site.package(r#"sources = { 'pkg-1.0.tar.gz' }
        postinstallcmds = { [[printf 'caf\351 \377\n']], [[printf 'error: d\351j\340 vu\n'; test -e Makefile.absent]] }"#);
    site.build().exits(21).says("error: d").says(" vu").lacks("panicked");
    site.package("sources = { 'pkg-1.0.tar.gz' }\npostinstallcmds = { [[printf 'caf\\351 \\377\\n']] }").build().ok();
}
