//! --list-installed, --verify and --uninstall.

use crate::common::Site;
use crate::support::*;

fn stack() -> Site {
    let site = Site::new();
    site.write("outside/precious", "keep");
    tool(
        &site,
        "old",
        &format!("ln -s '{}' \"$I/out\"; echo data > \"$I/data\"; touch \"$I/\"$'\\377'", site.at("outside")),
    );
    scripted(&site, "app", "", "dependencies = { { 'tool', '1' } }");
    site.ebb(&["app-1", "-r"]).ok();
    site
}

#[test]
fn the_list_says_what_is_stale_and_why() {
    let site = stack();
    site.ebb(&["--list-installed"]).ok().prints("app/1").prints("tool/1").lacks("stale");
    tool(&site, "new", "");
    let rows = site.ebb(&["--list-installed", "--json"]).ok().json();
    assert_eq!(
        (&rows[0]["module"], &rows[0]["stale"], &rows[1]["stale"]),
        (&"app/1".into(), &true.into(), &true.into())
    );
    site.ebb(&["--list-installed", "tool/1"]).ok().prints("stale: recipe").lacks("app/1");
    site.ebb(&["--list-installed", "tool/2"]).exits(1).says("did you mean tool/1?");
}

#[test]
fn verify_finds_changed_and_missing_files() {
    let site = stack();
    site.ebb(&["--verify"]).ok();
    site.sh("cd prefix/software/tool/1; cp -p data ref; echo DATA > data; touch -r ref data; chmod -x bin/tool; ln -sfn / out; rm $'\\377'").ok();
    let run = site.ebb(&["--verify", "tool/1"]).exits(1);
    run.prints("  changed: bin/tool\n  changed: data\n  changed: out\n  missing: %FF\n  added: ref\n");
    site.ebb(&["--verify", "app/1"]).ok();
}

#[test]
fn verify_notices_an_install_that_is_gone_or_a_damaged_receipt() {
    let site = stack();
    site.write("prefix/software/tool/1/easybuild/ebb-receipt.json", "{\"format\": 99}");
    site.ebb(&["--verify"]).exits(1).says("format 99").prints("app/1");
    site.sh("rm -r prefix/software/tool").ok();
    site.ebb(&["--verify"]).exits(1).prints("software/tool/1 is missing");
    site.ebb(&["--verify", "tool/1"]).exits(1);
}

#[test]
fn uninstall_refuses_while_others_depend_on_the_module() {
    let site = stack();
    site.write("prefix/modules/all/theirs/2.lua", "depends_on(\"tool/1\")\n");
    site.ebb(&["--uninstall", "tool/1"]).exits(1).says("app/1\n  theirs/2");
    site.ebb(&["--uninstall", "tool/1", "app/1"]).exits(1).says("theirs/2");
    assert!(site.has("prefix/modules/all/app/1.lua"));
    assert_serves(&site, "old");
}

#[test]
fn uninstall_removes_the_install_and_nothing_else() {
    let site = stack();
    site.ebb(&["--uninstall", "tool/1", "app/1", "-D"]).ok().prints("would remove app/1");
    for name in ["tool", "../tool/1", "tool/..", "/", ""] {
        site.ebb(&["--uninstall", name]).exits(1);
    }
    assert_serves(&site, "old");
    site.ebb(&["--uninstall", "tool/1", "app/1"]).ok();
    assert_eq!(site.read("outside/precious"), "keep");
    assert_eq!(site.sh("find prefix/software prefix/modules -mindepth 1 -path '*tool*' ! -path '*/.ebb/*'").stdout, "");
}

#[test]
fn without_arch_every_targets_tree_is_covered() {
    let site = Site::new();
    tool(&site, "old", "");
    site.ebb(&["tool-1", "--arch=x86_64,nehalem"]).ok();
    site.ebb(&["--list-installed"]).ok().prints("tool/1  nehalem ").prints("\ntool/1  x86_64 ");
    site.ebb(&["--uninstall", "tool/1", "--arch=nehalem"]).ok();
    site.ebb(&["--verify"]).ok().prints("x86_64").lacks("nehalem");
}
