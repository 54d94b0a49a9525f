//! The easyblocks that install by copying.

use crate::common::Site;
use crate::{HAS_BIN, HELLO_C, build, installed, package, using};

const TOOL: &str = "#!/bin/sh\necho tool ran\n";
const HAS_TOOL: &str = "sanity_check_paths = { files = { 'tool' }, dirs = {} }";

#[test]
fn files_to_copy_takes_globs_folders_and_new_names() {
    let site = Site::new();
    let files = [
        ("sub/Makefile", "made:\n\ttouch made\n"),
        ("sub/a.h", ""),
        ("sub/b.h", ""),
        ("sub/.c.h", ""),
        ("doc/x/y", ""),
    ];
    let entries = "{ { { 'made', 'tool' } }, 'bin' }, { { '../sub/*.h' }, 'include' }, 'doc', { { 'doc/' }, 'flat' }";
    package(&site, "cp", "MakeCp", &files, &format!("start_dir = 'sub'\nfiles_to_copy = {{ {entries} }}\n{HAS_BIN}"));
    build(&site, "cp").ok();
    assert_eq!(installed(&site, "cp"), ["bin/tool", "doc/x/y", "flat/x/y", "include/a.h", "include/b.h"]);
}

#[test]
fn files_to_copy_names_what_is_wrong() {
    let site = Site::new();
    for (body, message) in [
        ("files_to_copy = { 'absent*' }", "nothing matches 'absent*'"),
        ("files_to_copy = { { { { '*', 'one' } }, 'bin' } }", "cannot all become 'one'"),
        ("", "has no files_to_copy"),
    ] {
        package(&site, "cp", "MakeCp", &[("Makefile", "all:\n"), ("other", "")], body);
        build(&site, "cp").exits(18).says(message);
    }
}

#[test]
fn cmd_cp_picks_a_command_for_each_source() {
    let site = Site::new();
    site.write("recipes/hello.c", HELLO_C);
    site.write("recipes/note.txt", "");
    let body = "easyblock = 'CmdCp'\nfiles_to_copy = { { { 'hello' }, 'bin' } }\n";
    site.recipe("plain", "1", &format!("{body}sources = {{ 'hello.c' }}\n{HAS_BIN}"));
    let commands = r#"cmds_map = { { "ello", "false" }, { ".*c$", "$CC -DWORD=%(name)s %%(source)s -o %%(target)s" },
        { "note", "true" } }"#;
    site.recipe("mapped", "1", &format!("{body}sources = {{ 'hello.c', 'note.txt' }}\n{commands}\n{HAS_BIN}"));
    site.ebb(&["plain-1", "mapped-1"]).ok();
    using(&site, "plain", "hello").prints("WORD");
    using(&site, "mapped", "hello").prints("mapped");
}

#[test]
fn tarball_copies_everything_after_its_commands() {
    let site = Site::new();
    let files = [("bin/tool", TOOL), (".hidden", ""), ("README", "")];
    let commands = "preinstallopts = 'touch one && '\npreinstall_cmd = 'ln -s one two'\n";
    package(&site, "whole", "Tarball", &files, &format!("{commands}{HAS_BIN}"));
    let checks = "sanity_check_paths = { files = {}, dirs = { 'sub' } }";
    package(
        &site,
        "Sub",
        "Tarball",
        &files,
        &format!("{commands}install_type = 'subdir'\nkeepsymlinks = false\n{checks}"),
    );
    site.ebb(&["whole-1", "Sub-1"]).ok();
    assert_eq!(installed(&site, "whole"), [".hidden", "README", "bin/tool", "one", "two"]);
    assert_eq!(installed(&site, "Sub"), ["sub/.hidden", "sub/README", "sub/bin/tool", "sub/one", "sub/two"]);
    assert!(site.path("prefix/software/whole/1/two").is_symlink());
    assert!(!site.path("prefix/software/Sub/1/sub/two").is_symlink());
}

#[test]
fn ready_made_programs_end_up_on_path() {
    let site = Site::new();
    site.write("recipes/tool", "echo tool ran\n");
    site.recipe("binary", "1", &format!("easyblock = 'Binary'\nsources = {{ 'tool' }}\n{HAS_TOOL}"));
    package(&site, "packed", "PackedBinary", &[("tool", TOOL), ("data/x", "")], HAS_TOOL);
    package(&site, "binaries", "BinariesTarball", &[("tool", "echo tool ran\n"), ("data/x", "")], HAS_BIN);
    site.ebb(&["binary-1", "packed-1", "binaries-1"]).ok();
    for (name, files) in [("binary", &["tool"][..]), ("packed", &["data/x", "tool"]), ("binaries", &["bin/tool"])] {
        assert_eq!(installed(&site, name), files);
        using(&site, name, "tool").prints("tool ran");
    }
}

#[test]
fn an_installer_can_be_staged() {
    let site = Site::new();
    site.write("recipes/setup.sh", "#!/bin/sh\nmkdir \"$1/opt\" && printf 'echo %s' \"$1\" > \"$1/opt/$2\"\n");
    let body = "easyblock = 'Binary'\nsources = { 'setup.sh' }\nstaged_install = true\nprepend_to_path = 'opt'\n\
        install_cmds = { './setup.sh %(installdir)s tool', 'chmod +x %(installdir)s/opt/tool' }\n\
        sanity_check_paths = { files = { 'opt/tool' }, dirs = {} }";
    site.recipe("staged", "1", body);
    build(&site, "staged").ok();
    assert_eq!(installed(&site, "staged"), ["opt/tool"]);
    using(&site, "staged", "tool").prints("/staged\n");
}

#[test]
fn a_jar_is_not_unpacked_and_joins_classpath() {
    let site = Site::new();
    site.sh("touch Main.class; python3 -m zipfile -c recipes/tool.jar Main.class").ok();
    let checks = "sanity_check_paths = { files = { 'tool.jar' }, dirs = {} }";
    site.recipe("jar", "1", &format!("easyblock = 'JAR'\nsources = {{ 'tool.jar' }}\n{checks}"));
    build(&site, "jar").ok();
    using(&site, "jar", "echo $CLASSPATH").prints("jar/1/tool.jar");
}

#[test]
fn the_top_of_a_binarys_install_joins_path_only_if_it_holds_a_file() {
    for (top_file, entries) in [("", "1\n"), ("; touch %(installdir)s/tool", "2\n")] {
        let site = Site::new();
        site.write("recipes/tool", "#!/bin/sh\n");
        let install = format!("install_cmd = 'install -D tool %(installdir)s/bin/tool{top_file}'");
        let checks = "sanity_check_paths = { files = { 'bin/tool' }, dirs = {} }";
        site.recipe("pkg", "1", &format!("easyblock = 'Binary'\nsources = {{ 'tool' }}\n{install}\n{checks}"));
        site.ebb(&["--offline", "pkg-1"]).ok();
        site.with_modules("prefix", "module load pkg; echo $PATH | tr : '\\n' | grep -c software/pkg")
            .ok()
            .prints(entries);
    }
}
