//! The search path, and the commands that list things.

use serde_json::json;

use crate::common::Site;
use crate::{EB_HEAD, LUA_HEAD};

#[test]
fn recipes_are_found_by_any_of_their_names_and_in_order() {
    let site = Site::new();
    let found = |name: &str, paths: &str| {
        let line = site.ebb(&["--inspect", name, &format!("--robot-paths={paths}")]).ok().json();
        line["path"].as_str().unwrap().replace(&site.at(""), "")
    };
    site.write("one/d/demo/demo-1.2.3.eb", EB_HEAD);
    site.write("two/demo-1.2.3.eb", EB_HEAD);
    site.write("two/demo-1.2.3.lua", LUA_HEAD);
    site.write("deep/a/b/c/demo-1.2.3.eb", EB_HEAD);
    for name in ["demo-1.2.3", "demo-1.2.3.eb", "demo-1.2.3.lua", "demo/1.2.3"] {
        assert_eq!(found(name, ":one:two:"), "one/d/demo/demo-1.2.3.eb");
    }
    assert_eq!(found("demo-1.2.3", "absent:two:one"), "two/demo-1.2.3.lua");
    assert_eq!(found("two/demo-1.2.3", "one"), "two/demo-1.2.3.lua");
    assert_eq!(found("demo-1.2.3", "deep"), "deep/a/b/c/demo-1.2.3.eb");

    assert_eq!(found("GCC-system", "one"), "builtin:g/GCC/GCC-system.lua");
    site.write("deep/a/b/GCC-system.lua", LUA_HEAD);
    assert_eq!(found("GCC-system", "deep"), "deep/a/b/GCC-system.lua");
}

#[test]
fn a_recipe_that_is_not_found_gets_suggestions() {
    let site = Site::new();
    site.recipe("demo", "1.9", "");
    site.recipe("demo", "1.10", "");
    site.ebb(&["demo", "-D"]).exits(4).says("demo-1.10, demo-1.9").says(&site.at("recipes"));
    site.ebb(&["dmeo-1.9.lua", "-D"]).exits(4).says("did you mean demo-1.9?");
}

#[test]
fn search_matches_file_names_in_any_case() {
    let site = Site::new();
    site.recipe("Demo++", "1", "");
    site.write("recipes/__archive__/Demo++-0.eb", "");
    assert_eq!(site.ebb(&["-S", "^demo++"]).ok().stdout, format!(" * {}\n", site.at("recipes/Demo++-1.lua")));
    assert_eq!(site.ebb(&["-S", "^gcc-sys", "--json"]).ok().json()[0]["file"], "GCC-system.lua");
    site.ebb(&["-S", "nothing-like-it"]).ok().says("no recipe matches");
    site.ebb(&["-S", "("]).exits(2).says("not a regular expression");
}

#[test]
fn easyblocks_parameters_and_toolchains_are_listed() {
    let site = Site::new();
    site.write("Mine.lua", "return { doc = 'Ours', parent = 'MakeCp', parameters = { knob = { type = 'integer', doc = 'Turn it', default = 3 } } }");
    let ebb = |args: &[&str]| site.ebb(&[args, &["--include-easyblocks=Mine.lua"]].concat());
    ebb(&["--list-easyblocks=detailed"]).ok().prints("Mine < MakeCp").prints("Ours");
    ebb(&["-a"]).ok().prints("sanity_check_paths").lacks("knob");
    ebb(&["-a", "-e", "Mine"]).ok().prints("Turn it [default: 3]").prints("files_to_copy");
    assert_eq!(ebb(&["-a", "-e", "Mine", "--json"]).ok().json()["knob"]["type"], "integer");
    ebb(&["-a", "-e", "Mien"]).exits(2).says("did you mean Mine?");

    ebb(&["--list-toolchains"]).ok().prints("above gompi, golf, gfbf");
    let families = ebb(&["--list-toolchains", "--json"]).ok().json();
    let goolf = families.as_array().unwrap().iter().find(|family| family["name"] == "goolf").unwrap();
    assert_eq!(goolf["mpi"], json!(["OpenMPI"]));
}

#[test]
fn blockers_are_ranked_by_the_whole_graphs_that_they_hold_up() {
    let site = Site::new();
    for (name, body) in [
        ("a", "easyblock = 'Bundle'"),
        ("b", "easyblock = 'Zed'"),
        ("c", "easyblock = 'Zed'\nkey = 'x'"),
        ("d", "easyblock = 'Abc'"),
        ("e", "easyblock = 'Bundle'\nbuilddependencies = [('d', '1')]"),
        ("f", "easyblock = 'Bundle'\ndependencies = [('e', '1'), ('a', '1')]"),
        ("g", "easyblock = 'Bundle'\ndependencies = [('a', '1')]"),
        ("h", "easyblock = 'Bundle'\ndependencies = [('absent', '1')]"),
    ] {
        site.write(&format!("all/{name}-1.eb"), format!("{EB_HEAD}name = '{name}'\nversion = '1'\n{body}"));
    }
    site.ebb(&["--list-blockers", "all"]).ok().prints("2 of 8 recipes can be built").prints("no recipe for absent/1");
    let report = site.ebb(&["--list-blockers", "all", "--json"]).ok().json();
    assert_eq!(report["buildable"], 5);
    assert_eq!(
        report["blockers"].as_array().unwrap()[..2],
        [
            json!({ "blocker": "easyblock Abc", "graphs": 3, "alone": 3, "recipes": 1, "example": "d-1.eb" }),
            json!({ "blocker": "easyblock Zed", "graphs": 2, "alone": 1, "recipes": 2, "example": "b-1.eb" })
        ]
    );
    site.ebb(&["--list-blockers", "all/f-1.eb"]).ok().prints("0 of 1 recipes can").prints("easyblock Abc");
    site.ebb(&["--list-blockers", "all/f-1.eb", "--filter-deps=d"]).ok().prints("1 of 1 recipes can");
    let built_in = site.ebb(&["--list-blockers", "--json"]).ok().json();
    assert_eq!(built_in["whole_graphs"], built_in["recipes"]);
}

#[test]
fn a_site_adds_a_toolchain_family() {
    let site = Site::new();
    site.recipe("demo", "1", "easyblock = 'Bundle'\ntoolchain = { name = 'ours', version = '7' }");
    site.ebb(&["--inspect", "demo-1"]).exits(1).says("there is no toolchain family ours");
    site.write("site/toolchains/site_families.lua", "return { { name = 'ours', compilers = { 'GCC' } } }");
    site.ebb(&["--inspect", "demo-1", "--include-easyblocks=site"]).ok().prints("demo/1-ours-7");
}
