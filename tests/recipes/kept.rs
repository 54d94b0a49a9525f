//! The recipe that is kept in an install.

use serde_json::json;

use crate::common::Site;
use crate::meaning;

const CHECKS: &str = "sanity_check_paths = { files = { 'note' }, dirs = {} }";

#[test]
fn it_is_the_file_as_it_was_saved_with_the_checksums_that_it_used() {
    let site = Site::new();
    site.tarball("demo-1", &[("note", "one")]);
    let path = site.recipe("demo", "1", &format!("easyblock = 'Tarball'\nsources = {{ SOURCE_TAR_GZ }}\n{CHECKS}"));
    let saved = [&b"-- J\xf6rg\r\n"[..], &std::fs::read(&path).unwrap()].concat();
    std::fs::write(&path, &saved).unwrap();
    let sum = site.sh("sha256sum recipes/demo-1.tar.gz").ok().stdout[..64].to_owned();
    site.write("recipes/checksums.json", json!({ "demo-1.tar.gz": sum, "other.zip": sum }).to_string());
    site.ebb(&["demo-1"]).ok();
    assert_eq!(std::fs::read(site.path("prefix/software/demo/1/easybuild/demo-1.lua")).unwrap(), saved);
    let kept = site.sh("cat prefix/software/demo/1/easybuild/checksums.json").ok().json();
    assert_eq!(kept, json!({ "demo-1.tar.gz": sum }));
}

#[test]
fn it_has_what_was_tried_written_into_it() {
    let zeros = "0".repeat(64);
    let eb = format!(
        "easyblock = 'Tarball'\nname = 'demo'\nversion = '1'  # old\ntoolchain = SYSTEM\n\
         sources = ['demo-%s.tar.gz' % version]\nchecksums = ['{zeros}']\npostinstallcmds = ['true']\n\
         sanity_check_paths = {{'files': ['note'], 'dirs': []}}\n"
    );
    let lua = format!(
        "easyblock = 'Tarball'\nname, version = 'demo', '1'\ntoolchain = SYSTEM\n\
         sources = {{ 'demo-' .. version .. '.tar.gz' }}\nchecksums = {{ '{zeros}' }}\n\
         postinstallcmds = {{ 'true' }}\n{CHECKS}"
    );
    for (ending, text) in [("eb", eb), ("lua", lua)] {
        let site = Site::new();
        site.tarball("demo-2", &[("note", "two")]);
        site.write(&format!("recipes/demo-1.{ending}"), text);
        let amend = "--try-amend=postinstallcmds=,echo \"it's\" > %(installdir)s/tried";
        let tried = ["demo-1", "--try-software-version=2", "--try-amend=versionsuffix=-t", amend];
        site.ebb(&tried).ok();
        site.sh(&format!("cp prefix/software/demo/2-t/easybuild/demo-2-t.{ending} recipes; rm -r prefix/*")).ok();
        assert!(site.read(&format!("recipes/demo-2-t.{ending}")).starts_with("easyblock = 'Tarball'\nname"));
        site.ebb(&["demo-2-t"]).ok();
        assert_eq!(site.read("prefix/software/demo/2-t/note"), "two");
        assert_eq!(site.read("prefix/software/demo/2-t/tried"), "it's\n");
        site.ebb(&[&tried[..], &["-D"]].concat()).ok().prints("[x]").lacks("stale");
    }
}

#[test]
fn it_has_the_dependencies_that_moved_with_the_toolchain() {
    let site = Site::new();
    let old = "toolchain = { name = 'GCC', version = '90' }\neasyblock = 'Bundle'";
    site.recipe("GCC", "90", "easyblock = 'Bundle'");
    site.sh(&format!("mv {} recipes/lib-1-GCC-90.lua", site.recipe("lib", "1", old).display())).ok();
    site.write(
        "recipes/app-1-GCC-90.eb",
        "easyblock = 'Bundle'\nname = 'app'\nversion = '1'\ntoolchain = {'name': 'GCC',\n  'version': '90'}\n\
         dependencies = [('lib', '%(version)s', '', ('GCC', '90'))]\n",
    );
    site.ebb(&["app-1-GCC-90", "-r", "--try-toolchain=GCC,system"]).ok();
    let kept = meaning(site.ebb(&["--inspect", "prefix/software/app/1-GCC-system/easybuild/app-1-GCC-system.eb"]));
    assert_eq!((&kept["module"], &kept["dependencies"]), (&json!("app/1-GCC-system"), &json!(["lib/1-GCC-system"])));
}
