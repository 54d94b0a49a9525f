use crate::common::{Run, Site};
use crate::{listed, simple};

fn with_stack(site: &Site, text: &str, args: &[&str]) -> Run {
    site.write("stack.yml", text);
    site.ebb(&[&["--easystack=stack.yml"], args].concat())
}

#[test]
fn each_entry_has_options_of_its_own() {
    let site = Site::new();
    simple(&site, "lib", &[]);
    simple(&site, "app", &["lib"]);
    simple(&site, "other", &["absent"]);
    simple(&site, "plain", &["app"]);
    let stack = "easyconfigs:
  - app-1.eb:
      options:
        robot: True
  - other-1:
      options:
        filter-deps: [absent]
        try-software-version: '1.10'
  - plain-1.lua
";
    let expected = ["[ ] lib/1", "[ ] app/1", "[ ] other/1.10", "[ ] plain/1"];
    assert_eq!(listed(with_stack(&site, stack, &["-D"])), expected);
    assert_eq!(listed(with_stack(&site, &format!("\u{feff}{}", stack.replace('\n', "\r\n")), &["-D"])), expected);
    with_stack(&site, stack, &[]).ok();
    assert_eq!(listed(with_stack(&site, stack, &["-D"])), expected.map(|line| line.replace("[ ]", "[x]")));
}

#[test]
fn what_an_entry_cannot_do_is_refused_by_name() {
    let site = Site::new();
    simple(&site, "app", &[]);
    let option = |line: &str| with_stack(&site, &format!("easyconfigs:\n- app-1:\n    options:\n      {line}\n"), &[]);
    option("package: True").exits(2).says("stack.yml: entry 1: app-1: ebb does not support the setting package");
    option("hidden:\u{a0}True\n      rebuild: True").exits(1).says("line 4 has U+00A0");
    option("filter-deps: zlib CMake").exits(2).says("put commas between names");
    option("json: True").exits(2).says("ebb takes json only for a whole command");
    option("try-software-version: 1.10").exits(2).says("quotes");
    option("rebuild: sometimes").exits(2).says("True or False");
    with_stack(&site, "easyconfigs:\n- app-1:\n  options:\n    rebuild: True\n", &[]).exits(1).says("indent");
    with_stack(&site, "easyconfigs: app-1\n", &[]).exits(1).says("no list called easyconfigs");
    with_stack(&site, "easyconfigs: [\n", &[]).exits(1).says("stack.yml: not valid YAML");
    assert!(!site.has("prefix"));
}

#[test]
fn an_option_that_ebb_lacks_stops_only_a_build_that_it_could_change() {
    let site = Site::new();
    simple(&site, "app", &[]);
    let stack =
        "easyconfigs:\n- app-1:\n    options: { color: never, accept-eula-for: [CUDA], rpath-filter: /other }\n";
    with_stack(&site, stack, &["-D"]).ok().prints("app/1").says("rpath-filter").lacks("color");
    with_stack(&site, stack, &[]).exits(2).says("--ignore-settings=rpath-filter\n");
    with_stack(&site, stack, &["--ignore-settings=rpath-filter"]).ok().lacks("rpath-filter");
    assert!(site.has("prefix/software/app/1"));
}

#[test]
fn entries_share_an_anchor_and_versions_stay_as_written() {
    let site = Site::new();
    simple(&site, "app", &[]);
    for version in ["2020_3", "007"] {
        let entries = "- app-1: { options: *usual }\n".repeat(120);
        let stack = format!("common: &usual {{ try-software-version: {version} }}\neasyconfigs:\n{entries}");
        assert_eq!(listed(with_stack(&site, &stack, &["-D"])), [format!("[ ] app/{version}")]);
    }
}
