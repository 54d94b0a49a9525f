use crate::common::Site;
use crate::{bundle, listed, simple};

const LIB: &str = r#"easyblock = "Mine"
sources = { "lib-1.tar.gz" }
patches = { "fix.patch" }
sanity_check_paths = { files = { "note" }, dirs = {} }"#;

fn patch(site: &Site, word: &str) {
    site.write("recipes/fix.patch", format!("--- a/note\n+++ b/note\n@@ -1 +1 @@\n-old\n+{word}\n"));
}

/// top needs app, which needs lib; aside needs nothing.
fn installed() -> Site {
    let site = Site::new();
    site.write("blocks/Mine.lua", "return { parent = \"Tarball\", doc = \"Ours\" }\n");
    site.write("home/.config/ebb/config.cfg", format!("[config]\ninclude-easyblocks = {}\n", site.at("blocks")));
    site.tarball("lib-1", &[("note", "old\n")]);
    patch(&site, "first");
    site.recipe("lib", "1", LIB);
    simple(&site, "app", &["lib"]);
    simple(&site, "top", &["app"]);
    simple(&site, "aside", &[]);
    site.ebb(&["top-1", "aside-1", "-r"]).ok();
    site
}

fn hashes(site: &Site, args: &[&str]) -> Vec<serde_json::Value> {
    let rows = site.ebb(&[args, &["-Dr", "--json"]].concat()).ok().json();
    rows.as_array().unwrap().iter().map(|row| row["hash"].clone()).collect()
}

#[test]
fn the_hash_is_the_same_planned_installed_moved_and_reworded() {
    let site = installed();
    let receipt: serde_json::Value =
        serde_json::from_str(&site.read("prefix/software/top/1/easybuild/ebb-receipt.json")).unwrap();
    let planned = hashes(&site, &["top-1", "--prefix=empty"]);
    assert_eq!(planned[2], receipt["hash"]);
    assert_eq!(planned, hashes(&site, &["top-1"]));
    site.recipe(
        "lib",
        "1",
        &format!("-- A comment\nlocal unused = 1\n{}", LIB.replace("lib-1", "%(name)s-%(version)s")),
    );
    site.sh("mv recipes moved").ok();
    assert_eq!(planned, hashes(&site, &["moved/top-1.lua"]));
    site.ebb(&["moved/top-1.lua", "-Dr"]).ok().lacks("stale");
    assert_ne!(planned[0], hashes(&site, &["moved/top-1.lua", "--arch=nehalem"])[0]);
}

#[test]
fn each_kind_of_change_gives_its_reason() {
    let site = installed();
    let shows = |reason: &str| {
        site.ebb(&["top-1", "-Dr"]).ok().prints(&format!("(module: lib/1) stale: {reason}\n"));
        site.ebb(&["--list-installed"]).ok().prints(reason);
    };
    patch(&site, "second");
    shows("patch fix.patch changed");
    patch(&site, "first");
    site.recipe("lib", "1", &format!("{LIB}\nmodextravars = {{ A = \"b\" }}"));
    shows("recipe parameter modextravars added");
    site.recipe("lib", "1", LIB);

    site.ebb(&["top-1", "-Dr"]).ok().lacks("stale");
    site.ebb(&["top-1", "-D", "--disable-rpath"]).ok().prints("stale: setting rpath added");
    site.ebb(&["top-1", "-D", "--optarch=GENERIC"]).ok().prints("stale: target changed");
    site.write("blocks/Mine.lua", "return { parent = \"Tarball\", steps = { test = function() end } }\n");
    shows("site easyblock Mine changed");
    site.tarball("lib-1", &[("note", "old\n"), ("more", "")]);
    shows("site easyblock Mine changed, source lib-1.tar.gz changed");
}

#[test]
fn staleness_rises_through_dependents_until_they_are_rebuilt() {
    let site = installed();
    patch(&site, "second");
    site.ebb(&["top-1", "-D"]).ok().prints("[x]").prints("stale: dependency app/1 is stale");
    site.ebb(&["top-1", "-r"]).ok();
    assert_eq!(site.read("prefix/software/lib/1/note"), "first\n", "a stale install was rebuilt unasked");

    site.ebb(&["lib-1", "--rebuild"]).ok();
    site.ebb(&["app-1", "-D"]).ok().prints("stale: dependency lib/1 changed");
    assert_eq!(listed(site.ebb(&["top-1", "-Dr", "--rebuild-stale"])), ["[x] lib/1", "[R] app/1", "[R] top/1"]);
    site.ebb(&["top-1", "--rebuild-stale"]).ok();
    site.ebb(&["lib-1", "--rebuild"]).ok();
    site.ebb(&["--list-installed"]).ok().lacks("stale");
}

#[test]
fn with_no_recipe_the_whole_tree_is_refreshed_as_it_was_planned() {
    let site = installed();
    bundle(&site, "odd", "1", "", r#"dependencies = { { "lib", "1" }, { "absent", "1" } }"#);
    site.ebb(&["odd-1", "--filter-deps=absent", "--try-software-version=2"]).ok();
    patch(&site, "second");
    for install in ["aside/1", "top/1", "odd/2"] {
        site.write(&format!("prefix/software/{install}/mark"), "");
    }
    site.sh("unset EBB_ROBOT_PATHS; $EBB --rebuild-stale").ok();
    assert_eq!(site.read("prefix/software/lib/1/note"), "second\n");
    assert!(site.has("prefix/software/aside/1/mark"));
    assert!(!site.has("prefix/software/top/1/mark") && !site.has("prefix/software/odd/2/mark"));
    site.ebb(&["--list-installed"]).ok().prints("odd/2").lacks("stale");
}

#[test]
fn a_recipe_that_is_gone_or_broken_stops_no_listing() {
    let site = installed();
    site.sh("rm recipes/app-1.lua").ok();
    site.ebb(&["--list-installed"]).ok().prints("app/1").lacks("stale");
    patch(&site, "second");
    site.ebb(&["lib-1", "--rebuild"]).ok();
    site.write("recipes/aside-1.lua", "name = \n");
    site.ebb(&["--list-installed"]).ok().prints("dependency lib/1 changed").prints("aside-1.lua");
}

#[test]
fn a_refresh_finds_each_targets_tree_and_forgets_no_setting() {
    let site = Site::new();
    simple(&site, "lib", &[]);
    site.ebb(&["lib-1", "--arch=nehalem", "--disable-rpath"]).ok();
    site.ebb(&["--list-installed"]).ok().lacks("stale");
    bundle(&site, "lib", "1", "", "modextravars = { NEW = \"yes\" }");
    site.ebb(&["--rebuild-stale"]).exits(1).says("setting rpath: false");
    site.ebb(&["--rebuild-stale", "--disable-rpath"]).ok();
    assert!(site.read("prefix/nehalem/modules/all/lib/1.lua").contains("NEW") && !site.has("prefix/software"));
}

#[test]
fn words_checks_names_and_defaults_make_nothing_stale() {
    let site = installed();
    let words = "description = 'Better'\nmoduleclass = 'lib'\nmaxparallel = 1\nsanity_check_commands = { 'true' }";
    site.recipe("lib", "1", &format!("{LIB}\n{words}\nconfigopts = ''\nsource_urls = {{ 'https://example.org' }}"));
    site.write("blocks/Mine.lua", "-- Ours.\nreturn {\n  parent = \"Tarball\",\n  doc = \"Ours\"\n}\n");
    site.write("hooks.lua", "function parse_hook() end");
    site.ebb(&["--list-installed"]).ok().lacks("stale");
    let unused = ["--cuda-compute-capabilities=8.0", "--easyblock-setting=unread=1", "--hooks=hooks.lua"];
    site.ebb(&[&["top-1", "-Dr"], &unused[..]].concat()).ok().lacks("stale");
    assert_eq!(hashes(&site, &["top-1"]), hashes(&site, &["top-1", "--prefix=empty", "--hide-deps=lib"]));
}

#[test]
fn a_setting_counts_where_it_is_used() {
    let site = Site::new();
    site.write(
        "blocks/Mine.lua",
        "return { parent = 'Bundle', steps = { build = function(ctx) print(ctx.settings.site.mode) end } }",
    );
    site.recipe("reads", "1", "easyblock = 'Mine'");
    bundle(&site, "gpu", "1", "", "postinstallcmds = { 'echo %(cuda_sm_space_sep)s' }");
    simple(&site, "plain", &[]);
    let changed_by = |option: &str| {
        let plan = |option: &str| {
            let script =
                format!("TOKEN=secret $EBB reads-1 gpu-1 plain-1 -D --json --include-easyblocks=blocks {option}");
            site.sh(&script).ok().json().as_array().unwrap().clone()
        };
        let changed = plan("").into_iter().zip(plan(option)).filter(|(before, after)| before["hash"] != after["hash"]);
        changed.map(|(row, _)| row["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(changed_by("--cuda-compute-capabilities=8.0"), ["gpu"]);
    assert_eq!(changed_by("--easyblock-setting=mode=fast"), ["reads"]);
    assert_eq!(changed_by("--pass-env-vars=TOKEN"), ["reads", "gpu", "plain"]);
}

#[test]
fn a_new_variable_needs_only_a_module_and_makes_dependents_stale() {
    let site = installed();
    site.recipe("lib", "1", &format!("{LIB}\nmodextravars = {{ A = 'b' }}"));
    site.ebb(&["lib-1", "--module-only"]).ok();
    site.ebb(&["--list-installed", "lib"]).ok().lacks("stale");
    site.ebb(&["--list-installed", "app"]).ok().prints("dependency lib/1 changed");
    site.ebb(&["--rebuild-stale"]).ok().lacks("lib/1: ");
}

#[test]
fn a_recipe_that_is_put_first_is_seen_and_one_that_was_passed_over_is_not() {
    let site = installed();
    let mended = site.read("recipes/aside-1.lua") + "postinstallcmds = { 'touch %(installdir)s/mended' }";
    site.write("fixes/aside-1.lua", &mended);
    site.ebb(&["--list-installed", "--robot-paths=fixes:recipes"]).ok().prints("postinstallcmds added");
    site.ebb(&["--list-installed", "--robot-paths=recipes:fixes"]).ok().lacks("stale");

    site.ebb(&["--rebuild-stale", "--robot-paths=fixes:recipes"]).ok();
    for _ in 0..2 {
        site.sh("rm -r prefix/software/aside; $EBB --rebuild-stale; test -e prefix/software/aside/1/mended").ok();
    }

    // A recipe of its own displaces one that was only tried.
    site.ebb(&["aside-1", "--try-software-version=2"]).ok();
    bundle(&site, "aside", "2", "", "postinstallcmds = { 'true' }");
    site.ebb(&["--list-installed", "aside/2"]).ok().prints("postinstallcmds added");

    // Naming a file is a choice, which the usual folders must not undo.
    site.ebb(&["fixes/aside-1.lua", "--rebuild"]).ok();
    site.ebb(&["--rebuild-stale"]).ok();
    assert!(site.has("prefix/software/aside/1/mended"));
    site.ebb(&["recipes/aside-1.lua", "fixes/aside-1.lua"]).exits(1).says("differ, and both make the module aside/1");
}

#[test]
fn a_refresh_that_leaves_something_stale_fails() {
    let site = installed();
    site.sh("rm recipes/app-1.lua").ok();
    patch(&site, "second");
    site.ebb(&["--rebuild-stale"]).exits(1).says("has left installs stale").says("cannot rebuild app/1");
    assert_eq!(site.read("prefix/software/lib/1/note"), "second\n");
}
