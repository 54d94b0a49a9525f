//! One machine: order, the shared cores, failures and Ctrl-C.

use super::*;

/// Three commands that end only if all run at once.
const THREE_AT_ONCE: &str = "makefile = [[
all: x y z
x y z: ; arrive $(NAME)-$@; await $(NAME)-x; await $(NAME)-y; await $(NAME)-z
]]";

#[test]
fn packages_and_targets_build_at_once() {
    let site = site();
    let all = "arrive $NAME-$TARGET; for mark in {a,b}-{x86_64,nehalem}; do await $mark; done";
    package(&site, "a", &[], all, "");
    package(&site, "b", &[], all, "");
    let run = site.ebb(&["a-1", "b-1", "--arch=x86_64,nehalem", "--parallel=4"]).ok();
    assert_eq!(row(&run, "a/1"), "built built");
}

#[test]
fn the_longest_path_goes_first_and_history_corrects_it() {
    let site = site();
    // The gate holds the only core until every source is there.
    package(&site, "gate", &[], "", "");
    package(&site, "alone", &["gate"], "", "");
    package(&site, "base", &["gate"], "", "");
    package(&site, "middle", &["base"], "", "");
    package(&site, "top", &["middle"], "", "");
    site.ebb(&["alone-1", "top-1", "-r", "--parallel=1"]).ok();
    assert!(order(&site).starts_with("gate base middle"), "{}", order(&site));

    let file = "prefix/software/.ebb/history/alone/1.json";
    let mut record: serde_json::Value = serde_json::from_str(&site.read(file)).unwrap();
    assert!(record["format"] == 1 && record["wall_seconds"].as_f64() > Some(0.0), "{record}");
    record["wall_seconds"] = 3600.into();
    site.write(file, record.to_string());
    site.write("prefix/software/.ebb/history/top/1.json", "damaged");
    site.sh("rm -r prefix/modules meet/order").ok();
    site.ebb(&["alone-1", "top-1", "-r", "--parallel=1"]).ok();
    assert_eq!(order(&site), "gate alone base middle top");
}

#[test]
fn a_build_left_alone_gets_all_cores() {
    let site = site();
    package(&site, "wide", &[], "", THREE_AT_ONCE);
    package(&site, "brief", &[], "await wide-x", "");
    site.ebb(&["wide-1", "brief-1", "--parallel=3"]).ok();
}

#[test]
fn r_extensions_build_at_once_unless_one_imports_another() {
    let site = site();
    let meet = site.at("meet");
    // `left` and `right` wait for each other, so `above`, which stands between them, must let `right` pass.
    for (name, imports, awaited) in [("left", "stats", "right"), ("above", "left", "left"), ("right", "stats", "left")]
    {
        let description = format!("Package: {name}\nVersion: 1.0\nTitle: T\nLicense: MIT\nImports: {imports}\n");
        let wait = format!("timeout 60 sh -c 'until test -e {meet}/{awaited}; do sleep 0.02; done'");
        let configure = format!("#!/bin/sh\ntouch {meet}/{name}\n{wait}\n");
        site.tarball(name, &[("DESCRIPTION", &description), ("NAMESPACE", ""), ("configure", &configure)]);
    }
    let bundle = "easyblock = 'Bundle'
exts_defaultclass = 'RPackage'
exts_default_options = { source_tmpl = '%(name)s.tar.gz' }
exts_list = { { 'left', '1.0' }, { 'above', '1.0' }, { 'right', '1.0' } }";
    site.recipe("bundle", "1", bundle);
    site.ebb(&["bundle-1", "--parallel=3", "--offline"]).ok();
}

const COUNTED: &str = "makefile = [[
all: 1 2 3 4 5 6
1 2 3 4 5 6: ; echo + >>$(MEET)/count; sleep 0.1; echo - >>$(MEET)/count
]]";

fn most_at_once(site: &Site) -> i32 {
    let (mut at_once, mut most) = (0, 0);
    for sign in site.read("meet/count").lines() {
        at_once += if sign == "+" { 1 } else { -1 };
        most = most.max(at_once);
    }
    most
}

#[test]
fn all_makes_together_keep_to_the_budget() {
    let site = site();
    ["a", "b", "c"].iter().for_each(|name| package(&site, name, &[], "", COUNTED));
    package(&site, "d", &[], "", &format!("{COUNTED}\nmaxparallel = 2"));
    site.ebb(&["a-1", "b-1", "c-1", "d-1", "--parallel=3"]).ok();
    assert!((2..=3).contains(&most_at_once(&site)), "{} commands ran at once", most_at_once(&site));
}

#[test]
fn maxparallel_limits_a_make_that_shares_cores() {
    let site = site();
    package(&site, "counted", &[], "", &format!("{COUNTED}\nmaxparallel = 2"));
    package(&site, "wide", &[], "", &format!("{THREE_AT_ONCE}\nmaxparallel = 3"));
    site.ebb(&["counted-1", "wide-1", "--parallel=8"]).ok();
    assert!(most_at_once(&site) <= 2, "{} commands ran at once", most_at_once(&site));
}

#[test]
fn a_hungry_make_does_not_starve_jobs_that_become_ready() {
    let site = site();
    let hungry = "makefile = [[
all: $(shell seq 3000)
$(shell seq 3000): ; @arrive hungry; test -e $(MEET)/one -a -e $(MEET)/two && kill $$PPID || sleep 0.05
]]";
    package(&site, "hungry", &[], "", hungry);
    package(&site, "base", &[], "await hungry", "");
    for name in ["one", "two"] {
        package(&site, name, &["base"], "arrive $NAME; await one; await two", "");
    }
    // The make ends itself, as a failure, once both others ran beside it.
    let run = site.ebb(&["hungry-1", "one-1", "two-1", "-r", "--parallel=3"]).exits(16);
    assert_eq!([row(&run, "hungry/1"), row(&run, "one/1"), row(&run, "two/1")], ["failed", "built", "built"]);
}

#[test]
fn cores_come_back_from_a_killed_make_while_others_run() {
    // ebb tries a killed command once more, so the build may even succeed.
    for (second_try, word) in [("exit 1", "failed"), ("exit 0", "built")] {
        let site = site();
        let again = format!("@! test -e $(MEET)/killed || {second_try}");
        let dying = format!(
            "makefile = [[
all: x y z
x y: ; {again}; arrive $@; await never
z: ; {again}; await x; await y; arrive killed; kill -9 $$PPID
]]"
        );
        package(&site, "dying", &[], "", &dying);
        let four = "makefile = [[\nall: 1 2 3 4\n1 2 3 4: ; arrive $@; await 1; await 2; await 3; await 4\n]]";
        package(&site, "survivor", &[], "await killed", four);
        let run = site.ebb(&["dying-1", "survivor-1", "--parallel=4"]);
        assert_eq!([row(&run, "dying/1"), row(&run, "survivor/1")], [word, "built"]);
    }
}

#[test]
fn cores_come_back_from_a_killed_make_whose_build_goes_on_without_a_word() {
    let site = site();
    let careless = "makefile = [[
all: ; $(MAKE) x y z || true; arrive killed; await survivor-z
x y: ; arrive $@; echo $$$$ >$@.pid; await never
z: ; await x; await y; until test -s x.pid -a -s y.pid; do sleep 0.02; done; kill -9 $$PPID `cat x.pid y.pid`
]]";
    package(&site, "careless", &[], "", careless);
    package(&site, "survivor", &[], "await killed", THREE_AT_ONCE);
    site.ebb(&["careless-1", "survivor-1", "--parallel=4"]).ok().lacks("warning");
}

#[test]
fn cores_that_a_tool_was_given_are_not_taken_for_lost_while_it_idles() {
    let site = site();
    // A Ninja that cannot join a jobserver gets the idle cores as its -j.
    let ninja = "[ $1 = -j ] || exec echo 1.11.1\necho $2 >$MEET/given; touch $MEET/holding
until [ -e $MEET/counted ]; do sleep 0.02; done";
    site.write("bin/ninja", format!("#!/bin/sh\n{ninja}\n"));
    package(&site, "holder", &[], "await other", "ninja = true");
    let script = "arrive other; await holding; sleep 2";
    package(&site, "other", &[], script, &format!("{COUNTED}\ntest_script = 'arrive counted'"));
    site.sh("PATH=$PWD/bin:$PATH $EBB holder-1 other-1 --parallel=5").ok();
    assert_eq!((site.read("meet/given"), most_at_once(&site)), ("4\n".to_owned(), 1));
}

fn failing_graph() -> Site {
    let site = site();
    package(&site, "base", &[], "", "");
    package(&site, "bad", &["base"], "echo 'error: no good'; exit 1", "");
    package(&site, "above", &["bad"], "", "");
    package(&site, "top", &["above", "base"], "", "");
    package(&site, "other", &["base"], "", "");
    site
}

#[test]
fn a_failure_stops_only_what_depends_on_it() {
    let site = failing_graph();
    let run = site.ebb(&["top-1", "other-1", "-r", "--parallel=1"]).exits(16).says("no good");
    assert_eq!(order(&site), "base bad other");
    let rows = ["base/1", "bad/1", "above/1", "top/1", "other/1"].map(|module| row(&run, module));
    assert_eq!(rows, ["built", "failed", "skipped", "skipped", "built"]);
    run.prints("module load other/1").lacks("module load top/1").prints("The log of bad/1");
}

#[test]
fn without_keep_going_nothing_starts_after_a_failure() {
    let site = failing_graph();
    let run = site.ebb(&["top-1", "other-1", "-r", "--parallel=1", "--disable-keep-going"]).exits(16);
    assert_eq!((order(&site), row(&run, "other/1")), ("base bad".to_owned(), "cancelled".to_owned()));
}

#[test]
fn the_exit_code_is_that_of_the_first_failure() {
    let site = site();
    package(&site, "gate", &[], "", "");
    package(&site, "late", &["gate"], "exit 1", "");
    package(&site, "early", &["gate"], "", "test_script = 'exit 1'");
    package(&site, "above", &["early"], "", "");
    site.ebb(&["late-1", "above-1", "-r", "--parallel=1"]).exits(17);
    assert_eq!(order(&site), "gate early late");
}

#[test]
fn ctrl_c_stops_every_build_and_the_next_run_goes_on() {
    let site = site();
    package(&site, "base", &[], "", "");
    package(&site, "a", &["base"], "arrive a; await go", "");
    package(&site, "b", &["base"], "arrive b; await go", "");
    package(&site, "top", &["a", "b"], "", "");
    let child = start(&mut site.ebb_command(&["top-1", "-r", "--parallel=2"]));
    await_mark(&site, "a");
    await_mark(&site, "b");
    site.sh(&format!("kill -INT {}", child.id())).ok();
    let run = finish(child).exits(130).says("interrupted").lacks("failed");
    assert_eq!(["base/1", "a/1", "top/1"].map(|module| row(&run, module)), ["built", "cancelled", "cancelled"]);
    arrive(&site, "go");
    assert_eq!(row(&site.ebb(&["top-1", "-r"]).ok(), "top/1"), "built");
}

#[test]
fn an_easyblock_that_is_edited_during_a_run_builds_nothing_under_its_old_hash() {
    let site = site();
    package(&site, "base", &[], "arrive base; await go", "");
    package(&site, "top", &["base"], "", "");
    let child = start(&mut site.ebb_command(&["top-1", "-r"]));
    await_mark(&site, "base");
    site.sh("sed -i s/made/built/ easyblocks/Script.lua").ok();
    arrive(&site, "go");
    let run = finish(child).exits(1).says("site easyblock Script").says("run the command again");
    assert_eq!([row(&run, "base/1"), row(&run, "top/1")], ["built", "failed"]);
}

#[test]
fn stop_builds_dependencies_in_full() {
    let site = site();
    package(&site, "base", &[], "", "");
    package(&site, "top", &["base"], "", "");
    let run = site.ebb(&["top-1", "-r", "--stop=build"]).ok().lacks("module load");
    assert_eq!([row(&run, "base/1"), row(&run, "top/1")], ["built", "stopped"]);
}
