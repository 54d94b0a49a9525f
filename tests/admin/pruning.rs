//! Removing what nothing needs, and handing a stack over.

use crate::common::Site;

#[test]
fn gc_removes_replaced_installs_and_what_nothing_loads() {
    let site = Site::new();
    site.chain();
    site.does("app-1 -r").ok();
    site.does("app-1 --rebuild").ok();
    site.does("--gc -D").ok().prints("would remove tool/1").prints("would free").lacks("low/1");
    assert_eq!(site.column("--gc", "what"), ["app/1", "tool/1"]);
    site.with_modules("prefix", "module load app; app; low").ok();
    site.does("--rollback app/1").exits(1);

    site.does("--uninstall app/1").ok();
    site.write("prefix/modules/all/theirs/1.lua", "load(\"mid/1\")\n");
    site.does("--gc").ok().says("nothing to remove");
    // Naming an install that is there is asking for it.
    site.sh("rm prefix/modules/all/theirs/1.lua").ok();
    site.does("low-1").ok();
    assert_eq!(site.column("--gc", "what"), ["mid/1"]);
}

#[test]
fn gc_spares_what_another_tree_uses_and_what_people_have_put_there() {
    let site = Site::new();
    site.sh("mkdir server").ok();
    for (name, command) in [("kept", "true"), ("theirs", "true"), ("failed", "false"), ("edited", "false")] {
        site.tarball(&format!("{name}-1"), &[("file", name)]);
        site.sh(&format!("mv recipes/{name}-1.tar.gz server")).ok();
        let source = format!("source_urls = {{ \"file://{}\" }} sources = {{ SOURCE_TAR_GZ }}", site.at("server"));
        let check = r#"sanity_check_paths = { files = { "file" }, dirs = {} }"#;
        site.recipe(
            name,
            "1",
            &format!("easyblock = \"Tarball\" {source} {check} postinstallcmds = {{ \"{command}\" }}"),
        );
    }
    site.does("theirs-1 --installpath=other").ok();
    site.does("kept-1 failed-1 edited-1 --keep-going");
    site.write("prefix/sources/f/failed/by-hand.tar.gz", "licensed");
    site.sh("sleep 0.1; echo mine >> prefix/build/edited-*/source/edited-1/file").ok();

    site.does("--gc=sources,builds").ok().prints("freed");
    let left = site.sh("cd prefix; ls -d sources/*/*/* build/* | cut -d- -f1").ok().stdout;
    assert_eq!(left, "build/edited\nsources/f/failed/by\nsources/k/kept/kept\nsources/t/theirs/theirs\n");
}

#[test]
fn uninstall_takes_dependents_only_if_r_is_typed() {
    let site = Site::new();
    site.chain();
    site.does("app-1 -r").ok();
    site.sh("EBB_ROBOT=1 $EBB --uninstall low/1").exits(1).says("mid/1");
    assert_eq!(site.column("--uninstall -r tool/1", "module"), ["tool/1"]);
    assert_eq!(site.column("--uninstall low/1 -r", "module"), ["app/1", "mid/1", "low/1"]);
}

#[test]
fn another_site_builds_an_export_offline() {
    let site = Site::new();
    site.chain();
    site.tarball("data-1", &[("file", "old\n")]);
    site.sh("mkdir server; mv recipes/data-1.tar.gz server").ok();
    site.write("recipes/new.patch", "--- a/file\n+++ b/file\n@@ -1 +1 @@\n-old\n+new\n");
    site.write("blocks/Ours.lua", r#"return { parent = "Tarball" }"#);
    let body = r#"easyblock = "Ours" sources = { "data-1.tar.gz" } patches = { "new.patch" }
        dependencies = { { "app", "1" }, { "absent", "1" } } sanity_check_paths = { files = { "file" }, dirs = {} }"#;
    site.recipe("data", "1", &format!("{body} source_urls = {{ \"file://{}\" }}", site.at("server")));
    site.does("data-1 -r --include-easyblocks=blocks --filter-deps=absent --try-amend=versionsuffix=-x").ok();
    site.does("--gc --include-easyblocks=blocks").ok();

    site.does("--export=out --include-easyblocks=blocks -D").ok();
    assert!(!site.has("out"));
    site.does("--export=out --include-easyblocks=blocks").ok();
    site.sh("rm -r server recipes blocks prefix; mv out moved; cd moved; unset EBB_ROBOT_PATHS
             $EBB $(sed -n 's/^#   ebb//p' easystack.yml)")
        .ok();
    site.with_modules("prefix", "module load data/1-x; low; cat $EBROOTDATA/file").ok().prints("low\nnew");
}

#[test]
fn a_build_dependency_that_a_program_links_stays() {
    let site = Site::new();
    let build = |name: &str, command: &str, more: &str| {
        let commands =
            format!("postinstallcmds = {{ 'cd %(installdir)s; mkdir lib bin; echo \"int main() {{}}\" | {command}' }}");
        site.recipe(name, "1", &format!("easyblock = 'Bundle' {commands} {more}"));
    };
    build("low", "gcc -xc - -shared -o lib/liblow.so", "");
    build("app", "gcc -xc - -Wl,--no-as-needed -llow -o bin/app", "builddependencies = { { 'low', '1' } }");
    site.does("app-1 -r").ok();
    site.does("--gc").ok().says("nothing to remove");
    site.does("--uninstall low/1").exits(1).says("app/1");
}
