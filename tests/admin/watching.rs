//! What is shown of a build, and what a change of the machine does to a tree.

use crate::common::Site;

#[test]
fn output_is_streamed_on_request_and_a_large_log_is_compressed() {
    let site = Site::new();
    site.recipe("app", "1", r#"easyblock = "Bundle" postinstallcmds = { "echo it says $((6*7))" }"#);
    assert_eq!(site.does("app-1").ok().lacks("says 42").stderr.lines().count(), 2);
    site.does("app-1 --rebuild -l").ok().says("app/1 | it says 42");
    site.sh("grep -E '^20..-..-..T..:..:..Z . echo' $($EBB --last-log)").ok();
    site.recipe("app", "1", r#"easyblock = "Bundle" postinstallcmds = { "seq 900000" }"#);
    site.does("app-1 --rebuild").ok();
    site.sh("zcat $($EBB --last-log) | grep -x 900000").ok();
}

#[test]
fn the_same_error_on_several_cpus_is_printed_once() {
    let site = Site::new();
    let backend = "echo \\\"error: invalid command 'bdist_wheel'\\\"; false";
    site.recipe("app", "1", &format!(r#"easyblock = "Bundle" postinstallcmds = {{ "{backend}" }}"#));
    let run = site.does("app-1 --arch=x86_64,nehalem --keep-going").exits(21).says("with the same error as app/1");
    assert_eq!(run.stderr.matches("the build backend wheel is missing").count(), 1);
}

#[test]
fn checks_can_be_left_out_and_the_tree_says_so() {
    let site = Site::new();
    site.tarball("app-1", &[("file", "")]);
    let body = format!(
        "checksums = {{ '{}' }} sanity_check_paths = {{ files = {{ 'absent' }}, dirs = {{}} }}",
        "0".repeat(64)
    );
    site.recipe("app", "1", &format!("easyblock = 'Tarball' sources = {{ SOURCE_TAR_GZ }} {body}"));
    site.does("app-1").exits(42);
    site.does("app-1 --ignore-checksums").exits(45).says("is not verified");
    site.does("app-1 --ignore-checksums --skip-sanity-check").ok();
    site.does("--list-installed --ignore-checksums").ok().prints("sanity");
}

#[test]
fn a_changed_system_compiler_makes_its_module_stale() {
    let site = Site::new();
    site.write("system/bin/gcc", "#!/bin/sh\nexec /usr/bin/gcc \"$@\"\n");
    let ebb = |line: &str| site.sh(&format!("PATH=$PWD/system/bin:$PATH $EBB {line}")).ok();
    ebb("GCC-system");
    ebb("--list-installed").lacks("stale");
    site.sh("echo '# upgraded' >> system/bin/gcc").ok();
    ebb("--list-installed").prints("system/bin/gcc changed");
    ebb("--rebuild-stale");
    ebb("--list-installed").lacks("stale");
}
