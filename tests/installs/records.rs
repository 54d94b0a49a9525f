//! An install is not its module, and every command agrees on what is installed and whole.

use crate::common::Site;
use crate::support::*;

const NEEDS_TOOL: &str = "dependencies = { { 'tool', '1' } }";
const RECEIPT: &str = "prefix/software/tool/1/easybuild/ebb-receipt.json";

/// `app/1` needs `tool/1`, each of whose builds leaves another stamp.
fn stack() -> Site {
    let site = Site::new();
    tool(&site, "old", "date +%s%N > \"$I/stamp\"");
    scripted(&site, "app", "tool > \"$I/word\"", NEEDS_TOOL);
    site.ebb(&["app-1", "-r"]).ok();
    site
}

fn stamp(site: &Site) -> String {
    site.read("prefix/software/tool/1/stamp")
}

#[test]
fn every_command_sees_each_kind_of_damage_and_a_build_mends_it() {
    let site = stack();
    let records = "prefix/software/tool/1/easybuild";
    for (damage, why) in [
        ("rm -r prefix/software/tool".to_owned(), "software/tool/1 is missing"),
        ("rm -r prefix/software/tool/1/*".to_owned(), "ebb-receipt.json is missing"),
        (format!(": > {RECEIPT}"), "ebb-receipt.json is damaged"),
        (format!("truncate -s 20 {records}/ebb-manifest.json"), "ebb-manifest.json is damaged"),
        (": > prefix/modules/all/tool/1.lua".to_owned(), "1.lua is empty"),
        ("truncate -s 90 prefix/modules/all/tool/1.lua".to_owned(), "1.lua is cut short"),
    ] {
        site.sh(&damage).ok();
        site.ebb(&["app-1", "-Dr"]).ok().prints("[ ]").prints(why).prints("dependency tool/1 is damaged");
        site.ebb(&["--list-installed", "tool"]).ok().prints("damaged: ").prints(why);
        site.ebb(&["--verify"]).exits(1).prints(why);
        site.ebb(&["app-1"]).exits(31).says("missing dependency tool/1").says(why);
        site.ebb(&["--uninstall", "tool/1"]).exits(1).says("app/1");
        site.ebb(&["app-1", "-r"]).ok();
        assert_serves(&site, "old");
        site.ebb(&["--verify"]).ok();
        site.ebb(&["--list-installed"]).ok().lacks("stale").lacks("damaged");
    }
}

#[test]
fn a_refresh_makes_a_lost_install_again_with_the_settings_that_it_had() {
    let site = Site::new();
    tool(&site, "old", "");
    site.ebb(&["tool-1", "--disable-rpath"]).ok();
    site.sh("rm -r prefix/software/tool").ok();
    site.ebb(&["--rebuild-stale"]).exits(1).says("setting rpath: false");
    site.ebb(&["--rebuild-stale", "--disable-rpath"]).ok();
    assert_serves(&site, "old");
}

#[test]
fn a_module_that_was_edited_is_reported_obeyed_and_kept() {
    let site = stack();
    site.sh("echo 'setenv(\"BY_HAND\", \"yes\")' >> prefix/modules/all/tool/1.lua").ok();
    site.ebb(&["--verify"]).exits(1).prints("the module was edited");
    scripted(&site, "top", "test $BY_HAND = yes", NEEDS_TOOL);
    site.ebb(&["top-1"]).ok();
    site.ebb(&["tool-1", "--rebuild"]).ok().says("edited by hand");
    site.sh("grep BY_HAND prefix/modules/.ebb/kept/tool/1.lua-*").ok();
    site.ebb(&["--verify"]).ok();
}

#[test]
fn a_damaged_module_record_is_reported_and_costs_nothing() {
    let site = stack();
    site.sh(": > prefix/modules/.ebb/records/tool/1.json").ok();
    site.ebb(&["--verify"]).exits(1).prints("records/tool/1.json is damaged");
    site.ebb(&["app-1", "--rebuild"]).ok();
    site.ebb(&["tool-1", "--module-only"]).ok();
    site.ebb(&["--verify"]).ok();
    site.ebb(&["--list-installed"]).ok().lacks("stale");
}

#[test]
fn several_modules_in_several_trees_point_at_one_install() {
    let site = stack();
    let (receipt, built) = (site.read(RECEIPT), stamp(&site));
    site.ebb(&["tool-1", "--hidden"]).ok().says("only its module is written");
    site.sh("chmod -R a-w prefix/software").ok();
    let second = ["--installpath-modules=second/modules", "--module-naming-scheme=HierarchicalMNS"];
    site.ebb(&[&["tool-1", "app-1", "--module-only"], &second[..]].concat()).ok();
    site.ebb(&["--verify", second[0]]).ok().prints("Core/app/1");
    site.sh("chmod -R u+w prefix/software").ok();
    site.ebb(&[&["tool-1", "--module-only"], &second[..]].concat()).ok();
    assert_eq!((site.read(RECEIPT), stamp(&site)), (receipt, built));
    site.ebb(&["--list-installed"]).ok().prints("tool/.1").lacks("stale");

    site.ebb(&["--uninstall", "tool/.1"]).exits(1).says("app/1");
    site.ebb(&["--uninstall", "tool/.1", "app/1"]).ok().prints("removed tool/1").prints("removed Core/tool/1");
    let left = site.sh("find prefix/modules second/modules ! -type d; ls prefix/software").ok();
    assert_eq!(left.stdout, "");
}

#[test]
fn a_rebuild_under_one_name_makes_the_other_modules_stale_and_builds_once() {
    let site = stack();
    site.ebb(&["tool-1", "--hidden"]).ok();
    tool(&site, "new", "");
    site.ebb(&["tool-1", "--rebuild"]).ok();
    site.ebb(&["--list-installed", "tool/.1"]).ok().prints("written for an earlier build");
    site.ebb(&["--rebuild-stale"]).ok().says("the files of tool/.1 are up to date");
    site.with_modules("prefix", "module load tool/.1; echo $WORD $(tool)").ok().prints("new new");
}

#[test]
fn copies_of_an_install_or_a_tree_are_left_alone() {
    let site = stack();
    site.sh("cp -a prefix/software/app/1 prefix/software/app/1.bak; cp -a prefix copy").ok();
    site.ebb(&["--uninstall", "app/1", "--prefix=copy"]).ok();
    assert!(site.has("prefix/software/app/1/word") && site.has("prefix/modules/all/app/1.lua"));
    site.ebb(&["--uninstall", "app/1", "tool/1"]).ok();
    assert!(site.has("prefix/software/app/1.bak/word") && !site.has("prefix/software/app/1"));
}

#[test]
fn links_that_a_build_made_lead_no_record_astray() {
    let site = stack();
    let before = site.sh("cat prefix/software/tool/1/easybuild/*").ok().stdout;
    scripted(&site, "view", "ln -s \"$EBROOTTOOL\"/* \"$I\"", NEEDS_TOOL);
    scripted(&site, "farm", "cp -as \"$EBROOTTOOL\"/* \"$I\"", NEEDS_TOOL);
    site.ebb(&["view-1", "farm-1"]).ok();
    assert_eq!(site.sh("cat prefix/software/tool/1/easybuild/*").ok().stdout, before);
    site.ebb(&["--verify"]).ok().prints("view/1").prints("farm/1");
}

#[test]
fn an_install_that_was_moved_behind_a_link_is_rebuilt_and_removed_there() {
    let site = stack();
    site.sh("mv prefix/software/tool/1 large; ln -s $PWD/large prefix/software/tool/1").ok();
    tool(&site, "new", "");
    site.ebb(&["tool-1", "--rebuild"]).ok();
    assert_serves(&site, "new");
    site.sh("test -L prefix/software/tool/1; large/bin/tool").ok().prints("new");
    site.ebb(&["--uninstall", "tool/1", "app/1"]).ok();
    assert!(!site.has("large") && !site.has("prefix/software/tool"));
}

#[test]
fn what_people_put_into_an_install_outlasts_a_rebuild_and_an_uninstall() {
    let site = Site::new();
    tool(&site, "old", "echo a > \"$I/config\"");
    site.write("prefix/software/tool/1/mine", "no tool made this");
    site.ebb(&["tool-1"]).ok().says("is kept in");
    for mode in ["--swap=auto", "--swap=move-aside"] {
        let edit = "cd prefix/software/tool/1; echo key > bin/licence; echo b > config; mkdir __pycache__; : > __pycache__/a.pyc";
        site.sh(edit).ok();
        site.ebb(&["tool-1", "--rebuild", mode]).ok().says("(bin/licence, config) is kept in");
        site.ebb(&["--verify"]).ok().lacks("added");
    }
    site.ebb(&["tool-1", "--rebuild"]).ok().lacks("kept");
    site.write("prefix/software/tool/1/notes", "mine\n");
    site.ebb(&["--uninstall", "tool/1"]).ok().says("(notes) is kept in");
    let kept = site.sh("cd prefix/software/tool; find . -type f -printf '%f\\n' | sort").ok().stdout;
    assert_eq!(kept, "config\nconfig\nlicence\nlicence\nmine\nnotes\n");
}

#[test]
fn edits_in_a_failed_build_folder_outlast_the_next_try() {
    let site = Site::new();
    tool(&site, "old", "echo made > a.c; false");
    site.ebb(&["tool-1"]).exits(21);
    site.ebb(&["tool-1"]).exits(21).lacks("kept");
    site.sh("echo mended > $(find prefix/build -name a.c)").ok();
    site.ebb(&["tool-1"]).exits(21).says("are kept in");
    site.sh("cat $(find prefix/build/*.edits-* -type f)").ok().prints("mended");
}

#[test]
fn skip_records_only_the_extensions_that_it_added() {
    let site = Site::new();
    let recipe = |word: &str, names: &[&str]| {
        let extension = |name: &&str| format!("{{ '{name}', '1', {{ nosource = true }} }}");
        let list = names.iter().map(extension).collect::<Vec<_>>().join(", ");
        tool(&site, word, "");
        let more = format!("exts_defaultclass = 'Touch'\nexts_list = {{ {list} }}\nsanity_check_commands = {{}}\n");
        site.write("recipes/tool-1.lua", site.read("recipes/tool-1.lua") + &more);
    };
    let touch =
        "return { steps = { install = function(ctx) ctx:run({ 'touch', ctx.installdir .. '/' .. ctx.name }) end } }";
    site.write("blocks/Touch.lua", touch);
    let ebb = |args: &[&str]| site.ebb(&[args, &["--include-easyblocks=blocks"]].concat()).ok();
    recipe("old", &["one"]);
    ebb(&["tool-1"]);
    site.write("prefix/software/tool/1/licence", "key");
    recipe("old", &["one", "two"]);
    ebb(&["tool-1", "--skip"]);
    ebb(&["--list-installed"]).lacks("stale");
    ebb(&["--verify"]).prints("added: licence");

    recipe("new", &["one", "two", "three"]);
    ebb(&["tool-1", "--skip", "--rebuild"]);
    assert!(site.has("prefix/software/tool/1/three"));
    ebb(&["--list-installed"]).prints("postinstallcmds changed").lacks("three");
    assert!(site.read("prefix/software/tool/1/easybuild/tool-1.lua").contains("echo old"));
}

#[test]
fn the_receipt_says_who_built_it_how_and_whether_it_was_asked_for() {
    let site = Site::new();
    tool(&site, "old", "");
    scripted(&site, "app", "", &format!("{NEEDS_TOOL}\nconfigopts = '--fast'"));
    site.sh("USER=ada $EBB app-1 -r --extra-source-urls=https://me:secret@example.org").ok();
    let receipt = |name: &str| -> serde_json::Value {
        serde_json::from_str(&site.read(&format!("prefix/software/{name}/1/easybuild/ebb-receipt.json"))).unwrap()
    };
    let (app, needed) = (receipt("app"), receipt("tool"));
    assert_eq!((&app["requested"], &needed["requested"]), (&true.into(), &false.into()));
    assert_eq!(app["inputs"]["recipe parameter configopts"], "\"--fast\"");
    assert_eq!(app["inputs"]["easyblock Bundle"], "revision 1");
    assert_eq!(app["built_by"]["user"], "ada");
    assert!(app["built_by"]["command"].as_str().unwrap().contains("app-1 -r") && !app.to_string().contains("secret"));
    assert!(app["platform"]["libc"].as_str().unwrap().starts_with("glibc"));
    site.write("blocks/Tested.lua", "return { parent = 'Bundle', steps = { test = function() end } }");
    site.recipe("tested", "1", "easyblock = 'Tested'");
    site.ebb(&["tested-1", "--skip-test-step", "--include-easyblocks=blocks"]).ok();
    site.ebb(&["--list-installed", "tested"]).ok().prints("(--skip-test-step skipped its tests)");
    assert_ne!(app["components"][0]["hash"], needed["components"][0]["hash"]);
}

#[test]
fn what_a_stale_dependency_loaded_is_on_record() {
    let site = stack();
    scripted(&site, "top", "tool > \"$I/word\"", "dependencies = { { 'app', '1' } }");
    let old = site.read("recipes/tool-1.lua");
    tool(&site, "new", "");
    site.ebb(&["tool-1", "--rebuild"]).ok();
    site.ebb(&["top-1"]).ok();
    site.ebb(&["--list-installed", "top"]).ok().lacks("indirect");
    site.write("recipes/tool-1.lua", old);
    site.ebb(&["tool-1", "--rebuild"]).ok();
    site.ebb(&["--list-installed", "top"]).ok().prints("stale: indirect dependency tool/1 changed");
    site.ebb(&["--rebuild-stale"]).ok().lacks("stale");
    assert_eq!(site.read("prefix/software/top/1/word"), "old\n");
}

#[test]
fn a_refresh_keeps_the_language_and_the_modes_and_brings_no_deleted_module_back() {
    let site = Site::new();
    tool(&site, "old", "");
    site.ebb(&["tool-1", "--module-syntax=Tcl", "--read-only-installdir"]).ok();
    tool(&site, "new", "");
    site.ebb(&["--rebuild-stale"]).ok();
    site.sh("grep new prefix/modules/all/tool/1; test ! -w prefix/software/tool/1; rm prefix/modules/all/tool/1").ok();
    site.ebb(&["--rebuild-stale"]).exits(1).says("tool/1: it has no module");
    site.ebb(&["tool-1"]).ok().says("only its module is written");
}

#[test]
fn modules_that_people_wrote_are_kept_and_an_edited_alias_is_noticed() {
    let site = stack();
    site.recipe("tool", "0", &format!("easyblock = 'ModuleRC'\n{NEEDS_TOOL}\ncheck_version = false"));
    site.ebb(&["tool-0"]).ok();
    site.sh("sed -i 's|tool/1|tool/7|' prefix/modules/all/tool/.modulerc.lua").ok();
    site.ebb(&["--verify"]).exits(1).prints("the alias was edited");

    site.write("prefix/modules/all/tool/1", "#%Module\nsetenv TWIN yes\n");
    site.ebb(&["tool-1", "--rebuild"]).ok();
    site.sh("echo '-- NOTE' >> prefix/modules/all/app/1.lua").ok();
    site.ebb(&["--uninstall", "app/1"]).ok();
    site.sh("cd prefix/modules/.ebb/kept; grep TWIN tool/1-*; grep NOTE app/1.lua-*").ok();
}

#[test]
fn files_that_were_added_to_an_install_of_easybuilds_are_kept() {
    let site = Site::new();
    tool(&site, "new", "");
    let theirs = "mkdir -p prefix/software/tool/1/easybuild; cd prefix/software/tool/1; echo a > built; sleep 0.02
        echo done > easybuild/easybuild-tool-1.log; sleep 0.02; echo key > licence; touch -d 2020-01-01 licence";
    site.sh(theirs).ok();
    site.ebb(&["tool-1"]).ok().says("(licence) is kept in");
}
