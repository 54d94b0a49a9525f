//! The easyblocks that mostly make a module.

use crate::common::Site;
use crate::{HAS_BIN, build, installed, package, using};

fn tool(site: &Site, name: &str) {
    let (path, script) = (format!("bin/{name}"), format!("#!/bin/sh\necho {name} ran\n"));
    package(site, name, "Tarball", &[(&path, &script), ("README", "")], HAS_BIN);
}

#[test]
fn the_systems_gcc_becomes_a_module_with_no_paths() {
    let site = Site::new();
    site.recipe("GCCcore", "system", "easyblock = 'SystemCompiler'");
    site.ebb(&["GCC-system", "GCCcore-system"]).ok();
    let script = r#"before=$PATH; module load GCC GCCcore
        test "$PATH $EBROOTGCC $EBVERSIONGCC $EBROOTGCCCORE" = "$before /usr $(gcc -dumpfullversion) /usr""#;
    site.with_modules("prefix", script).ok();

    site.recipe("GCC", "1", "easyblock = 'SystemCompilerGCC'");
    build(&site, "GCC").exits(24).says("the recipe is for GCC 1, but /usr/bin/gcc is");
}

#[test]
fn a_bundle_installs_components_that_use_each_other() {
    let site = Site::new();
    tool(&site, "first");
    site.tarball("second-1", &[("Makefile", "said:\n\tfirst > said\n")]);
    let body = r#"
        easyblock = "Bundle"
        default_easyblock = "Tarball"
        default_component_specs = { sources = { SOURCE_TAR_GZ }, start_dir = "%(name)s-%(version)s" }
        components = { { "first", "1" }, { "second", "1", { easyblock = "MakeCp", files_to_copy = { "said" } } } }
    "#;
    site.recipe("bundle", "1", body);
    build(&site, "bundle").ok();
    assert_eq!(installed(&site, "bundle"), ["README", "bin/first", "said"]);
    assert_eq!(site.read("prefix/software/bundle/1/said"), "first ran\n");
}

#[test]
fn a_bundles_commands_find_its_parts_where_easybuild_has_them() {
    let site = Site::new();
    site.tarball("both-1", &[("bin/tool", "#!/bin/sh\necho ran\n"), ("data", "old\n")]);
    site.tarball("ext.one-1", &[("extra", "extra\n")]);
    site.write("recipes/fix.patch", "--- a/data\n+++ b/data\n@@ -1 +1 @@\n-old\n+new\n");
    let body = r#"
        easyblock = "Bundle"
        default_easyblock = "Tarball"
        default_component_specs = { sources = { "both-1.tar.gz" }, start_dir = "both-1" }
        components = { { "first", "1", { patches = { "fix.patch" } } }, { "second", "1" } }
        exts_list = { { "ext.one", "1", { easyblock = "Tarball", install_type = "subdir" } } }
        postinstallcmds = { "cd %(installdir)s; tool | cat - data %(builddir)s/extone/ext.one-1/extra > said" }
    "#;
    site.recipe("bundle", "1", body);
    build(&site, "bundle").ok();
    assert_eq!(site.read("prefix/software/bundle/1/said"), "ran\nnew\nextra\n");
}

#[test]
fn a_toolchain_loads_its_parts_and_can_stand_for_one() {
    let site = Site::new();
    tool(&site, "part");
    let body = "easyblock = 'Toolchain'\ndependencies = { { 'part', '1' } }\naltroot = 'part'\naltversion = 'part'";
    site.recipe("chain", "2024a", body);
    site.ebb(&["-r", "chain-2024a"]).ok();
    using(&site, "chain", "part; echo $EBROOTCHAIN $EBVERSIONCHAIN").prints("part ran").prints("software/part/1 1\n");
}

#[test]
fn an_alias_loads_the_module_that_it_means() {
    let site = Site::new();
    tool(&site, "tool");
    let body = "easyblock = 'ModuleRC'\ndependencies = { { 'tool', '1' } }\n";
    site.recipe("tool", "stable", body);
    site.ebb(&["-r", "tool-stable"]).exits(24).says("check_version");
    site.recipe("tool", "stable", &format!("{body}check_version = false"));
    site.ebb(&["-r", "tool-stable"]).ok();
    using(&site, "tool/stable", "tool").prints("tool ran");
}
