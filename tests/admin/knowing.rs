//! Questions about a tree and its builds.

use crate::common::Site;

#[test]
fn dependents_are_found_through_others_and_in_modules_of_any_tool() {
    let site = Site::new();
    site.chain();
    site.does("app-1 -r").ok();
    site.write("prefix/modules/all/theirs/1.lua", "depends_on(\"app/1\")\n");
    assert_eq!(site.column("--dependents low/1", "module"), ["mid/1", "app/1", "theirs/1"]);
    site.does("--dependents tool").ok().prints("was built with tool/1").lacks("app/1");
}

#[test]
fn the_list_says_what_each_target_lacks_and_looks_into_bundles() {
    let site = Site::new();
    site.chain();
    let part = r#"{ "Inner", "2.5", { easyblock = "Bundle" } }"#;
    site.program("set", "1", "set", &format!("components = {{ {part} }}"));
    site.does("set-1 mid-1 -r --arch=nehalem").ok();
    site.does("set-1 --arch=x86_64").ok();
    site.does("--list-installed").ok().prints("x86_64 lacks low/1, mid/1, tool/1").prints("KiB").prints("dependency");
    let rows = site.does("--list-installed inner --arch=nehalem --json").ok().json();
    assert_eq!((&rows[0]["module"], &rows[0]["holds"][0]), (&"set/1".into(), &"Inner 2.5".into()));
    assert!(rows[0]["requested"] == true && rows[0]["size"].as_u64() > Some(0));
    site.does("-S ^inner").ok().prints("set-1.lua  (holds Inner-2.5)");
    site.does("--search-filename ^inner").ok().lacks("set-1");
}

#[test]
fn the_whole_tree_is_checked_if_no_recipe_is_named() {
    let site = Site::new();
    site.write("host-library", "");
    site.program("fine", "1", "fine", r#"sanity_check_commands = { "fine" }"#);
    site.program("frail", "1", "frail", &format!("sanity_check_commands = {{ \"cat {}\" }}", site.at("host-library")));
    site.does("fine-1 frail-1").ok();
    site.write("prefix/modules/all/theirs/1.lua", "");
    site.sh("rm recipes/frail-1.lua").ok();
    site.does("--sanity-check-only").ok().prints("frail/1");
    site.sh("rm host-library").ok();
    let run = site.does("--sanity-check-only").says("frail/1").prints("fine/1");
    assert_ne!(run.code, 0);
}

#[test]
fn the_graph_is_drawn_and_checked_for_conflicts() {
    let site = Site::new();
    site.chain();
    site.does("app-1 --check-conflicts").ok().prints("no conflicts");
    site.program("low", "2", "low", "");
    site.program("top", "1", "top", r#"dependencies = { { "app", "1" }, { "low", "2" } } versionsuffix = "-a&b""#);
    site.does("top-1 --check-conflicts")
        .exits(1)
        .prints("several versions of low:\n  low/1, for mid/1\n  low/2, for top");
    site.does("top-1 --dep-graph=graph.svg").ok();
    let words = "import xml.etree.ElementTree as x; print(*x.parse('graph.svg').getroot().itertext())";
    site.sh(&format!("python3 -c \"{words}\"")).ok().prints("top/1-a&b").prints("low/2");
}

#[test]
fn a_builds_log_and_environment_are_at_hand() {
    let site = Site::new();
    site.does("--last-log").ok().prints("(none)");
    site.chain();
    site.program(
        "user",
        "1",
        "user",
        r#"toolchain = { name = "GCC", version = "system" } dependencies = { { "low", "1", "", SYSTEM } }"#,
    );
    site.does("recipes/user-1.lua -r").ok();
    site.does("--last-log").ok().prints("user/1-GCC-system/easybuild/ebb-build.log");
    site.recipe("bad", "1", r#"easyblock = "Bundle" postinstallcmds = { "echo it went $((1+1)) far; false" }"#);
    site.does("bad-1");
    site.sh("cat $($EBB --last-log)").ok().prints("it went 2 far");

    site.does("recipes/user-1.lua --dump-env-script").ok();
    let script = ". ./user-1.env; low; echo 'int main() {}' > a.c; $CC $CFLAGS a.c; echo $CFLAGS";
    site.with_modules("prefix", script).ok().prints("low\n").prints("-O2");
}
