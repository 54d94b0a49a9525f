//! What a run prints and draws.

use super::*;

fn pair() -> Site {
    let site = site();
    package(&site, "base", &[], "", "");
    package(&site, "top", &["base"], "", "");
    site
}

/// Runs the first block of lines that a run told its user to type.
fn obey(site: &Site, run: &Run, then: &str) -> Run {
    let typed = run.stdout.lines().skip_while(|line| !line.starts_with("  ")).take_while(|line| line.starts_with("  "));
    let typed = typed.collect::<Vec<_>>().join("\n");
    site.sh(&format!("set +e; . {}; set -e\n{typed}\n{then}", common::LMOD_INIT))
}

#[test]
fn the_lines_at_the_end_load_the_software_also_when_nothing_was_built() {
    let site = pair();
    for word in ["built", "installed"] {
        let run = site.ebb(&["top-1", "-r", "--prefix=my tree"]).ok().lacks("\x1b");
        assert_eq!(row(&run, "top/1"), word);
        obey(&site, &run, "ls \"$EBROOTBASE\"/made \"$EBROOTTOP\"/made").ok();
    }
    package(&site, "top", &["base"], "true", "");
    site.ebb(&["top-1", "--prefix=my tree"]).ok().prints("installed, stale").prints("--rebuild-stale");
}

#[test]
fn in_a_hierarchy_the_lines_load_the_compiler_first() {
    let site = site();
    package(&site, "a", &[], "", "toolchain = { name = 'GCC', version = 'system' }");
    let run = site.ebb(&["recipes/a-1.lua", "-r", "--offline", "--module-naming-scheme=HierarchicalMNS"]).ok();
    obey(&site, &run, "ls $EBROOTA/made").ok();
}

#[test]
fn each_target_has_a_column_and_init_picks_among_them() {
    let site = pair();
    site.ebb(&["base-1", "--arch=nehalem"]).ok();
    let run = site.ebb(&["top-1", "-r", "--arch=x86_64,nehalem"]).ok().says("== base/1 [x86_64]: started");
    assert_eq!([row(&run, "package"), row(&run, "base/1")], ["x86_64 nehalem", "built installed"]);
    run.prints(&format!("source {}", site.at("prefix/init.sh")));
    let script = format!("set +e; . {}; . prefix/init.sh; module load top/1; echo $EBROOTTOP", common::LMOD_INIT);
    site.sh(&script).ok().prints("prefix/nehalem/software/top/1");
}

#[test]
fn json_has_every_package_and_its_error() {
    let site = pair();
    package(&site, "top", &["base"], "exit 3", "");
    let answer = site.ebb(&["top-1", "-r", "--json"]).exits(16).json();
    let [base, top] = [0, 1].map(|index| &answer["packages"][index]);
    assert!(base["module"] == "base/1" && base["state"] == "built" && base["seconds"].as_f64() > Some(0.0), "{answer}");
    assert!(top["state"] == "failed" && top["error"]["exit"] == 16, "{answer}");
    assert!(std::path::Path::new(top["log"].as_str().unwrap()).is_file());
}

#[test]
fn a_terminal_shows_each_step_and_what_remains() {
    let site = pair();
    package(&site, "base", &[], "echo so far so good; await seen", "");
    let command = format!("stty rows 24 cols 100; {} top-1 -r", common::EBB);
    let child = start(site.command("script").env("TERM", "xterm").args(["-qefc", &command, "screen"]));
    let screen =
        || console::strip_ansi_codes(&std::fs::read_to_string(site.path("screen")).unwrap_or_default()).into_owned();
    let is_step =
        |line: &str| line.contains("  base/1  ") && line.contains("s  build ") && line.contains("so far so good");
    wait_until("the step is shown", || screen().lines().any(is_step));
    wait_until("the rest is shown", || screen().contains("0/2 done, 1 running, 1 waiting"));
    arrive(&site, "seen");
    finish(child).ok().lacks("== base/1: build");
}

#[test]
fn the_timeline_is_svg_with_a_row_for_each_build_even_after_a_failure() {
    let site = pair();
    package(&site, "top", &["base"], "exit 1", "");
    site.ebb(&["top-1", "-r", "--timeline", "recipes"]).exits(2).says("is a folder");
    assert_eq!(order(&site), "");
    site.ebb(&["top-1", "-r", "--timeline", "new/run.svg"]).exits(16);
    let read = r#"
import xml.etree.ElementTree as tree
bars = [bar for bar in tree.parse("new/run.svg").iterfind("{*}rect") if len(bar)]
span = {bar[0].text.split("/")[0]: bar.attrib for bar in bars if ": build," in bar[0].text}
assert float(span["base"]["x"]) + float(span["base"]["width"]) <= float(span["top"]["x"])
"#;
    common::run(site.command("python3").args(["-c", read])).ok();
    assert!(site.read("new/run.svg").contains(">failed "));
}

#[test]
fn a_closed_output_is_no_failure() {
    pair().sh("set -o pipefail; $EBB top-1 -r 2>&1 | true; test -e prefix/modules/all/top/1.lua").ok();
}
