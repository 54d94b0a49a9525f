//! The main error messages, whole, as reviewed snapshots.

use crate::common::Site;
use crate::support::scripted;

const MAKE: &str = "easyblock = 'ConfigureMake'; sources = { SOURCE_TAR_GZ }; skipsteps = { 'configure' }";

/// Compares the errors of a run with the snapshot `name`.
#[track_caller]
fn assert_errors(name: &str, site: &Site, args: &[&str]) {
    let done = site.ebb(&[args, &["--offline", "--parallel=1", "--optarch=GENERIC"]].concat());
    let lines =
        done.stderr.lines().skip_while(|line| !line.starts_with("error:")).filter(|line| !line.starts_with("=="));
    let mut shown = format!("exit {}\n{}", done.code, Vec::from_iter(lines).join("\n"));
    for (pattern, name) in [
        (format!(r"{}/build/[^/\s]+-[0-9a-f]{{8}}", regex::escape(&site.at("prefix"))), "BUILD"),
        (regex::escape(&site.at("prefix")), "PREFIX"),
        (regex::escape(&site.at("")), ""),
        // A tarball holds the time at which it was made.
        (r"\b[0-9a-f]{64}\b".to_owned(), "HASH"),
    ] {
        shown = regex::Regex::new(&pattern).unwrap().replace_all(&shown, name).into_owned();
    }
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, shown);
    });
}

#[test]
fn errors_before_a_build() {
    for (name, body) in [
        ("misspelt_parameter", "easyblock = 'ConfigureMake'\nconfigopt = '--shared'"),
        ("wrong_type", "easyblock = 'ConfigureMake'\nversion = 1.10"),
        ("recipe_syntax", "easyblock = 'ConfigureMake'\nsources = {"),
        ("unknown_easyblock", "easyblock = 'ConfigureMak'"),
        ("missing_dependency", "easyblock = 'Bundle'\ndependencies = { { 'absent', '2' } }"),
        ("dependency_not_installed", "easyblock = 'Bundle'\ndependencies = { { 'lib', '1' } }"),
        ("missing_source", "easyblock = 'Tarball'\nsources = { 'absent.tar.gz' }"),
        ("wrong_checksum", "easyblock = 'Tarball'\nsources = { 'data' }\nchecksums = { ('0'):rep(64) }"),
    ] {
        let site = Site::new();
        site.write("recipes/data", "data");
        site.recipe("lib", "1", "easyblock = 'Bundle'");
        site.recipe("app", "1", body);
        assert_errors(name, &site, &["app-1"]);
    }
    assert_errors("missing_recipe", &Site::new(), &["absent-1"]);
}

#[test]
fn errors_of_a_build() {
    for (name, body) in [
        ("failed_command", "build_cmd = 'sh compile'"),
        ("missing_start_dir", "start_dir = 'absent'"),
        ("missing_template", "buildopts = '%(cuda_sm_comma_sep)s'"),
        ("failed_patch", "patches = { 'fix.patch' }"),
    ] {
        let site = Site::new();
        let compile = "echo 'main.c:1:10: fatal error: zlib.h: No such file or directory'; exit 1";
        site.tarball("app-1", &[("compile", compile), ("src/main.c", "new\n")]);
        site.write("recipes/fix.patch", "--- a/absent.c\n+++ b/absent.c\n@@ -1 +1 @@\n-old\n+new\n");
        site.recipe("app", "1", &format!("{MAKE}\n{body}"));
        assert_errors(name, &site, &["app-1"]);
    }
    for (name, more) in [
        ("missing_files", "sanity_check_paths = { files = { 'bin/app' }, dirs = { { 'lib', 'lib64' } } }"),
        ("failed_check", "sanity_check_commands = { 'echo wrong result; exit 3' }"),
    ] {
        let site = Site::new();
        scripted(&site, "app", "touch \"$I/README\"", more);
        assert_errors(name, &site, &["app-1"]);
    }
}

#[test]
fn errors_in_an_easyblock() {
    for (name, fields) in [
        ("lua_error", "steps = { build = function(ctx) return ctx.deps.zlib.root end }"),
        ("undeclared_parameter", "steps = { build = function(ctx) return ctx.params.buildopt end }"),
        ("misspelt_field", "sanity = function() return { comands = { 'app' } } end"),
    ] {
        let site = Site::new();
        site.write("blocks/Own.lua", format!("return {{\n  doc = 'A test',\n  {fields},\n}}"));
        site.recipe("app", "1", "easyblock = 'Own'");
        assert_errors(name, &site, &["-x", "app-1", "--include-easyblocks=blocks"]);
    }
}
