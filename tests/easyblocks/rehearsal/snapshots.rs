//! What each built-in easyblock does, as a reviewed snapshot, and the decision about its revision that goes with it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::samples::{self, Sample};
use crate::common::{Site, run};

/// The name of the snapshot of the toolchain's variables, whose revision is in `toolchains/revision.lua`.
const TOOLCHAINS: &str = "toolchains";
/// EB_Perl acts on the length of its path, which must not depend on where the tests' temporary folder is.
const PREFIX: &str = "prefix/a-name-that-makes-the-first-line-of-every-script-too-long-for-older-kernels";
const UNDECIDED: &str = "WHY";
/// The only program that the rehearsals can find, so that they are the same on every machine.
const COMPILER: &str = "#!/bin/sh
case $1 in --version) echo 'gcc (GCC) 12.2.0'; echo 'Free Software Foundation';; -dump*) echo 12.2.0;; esac\n";

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// `body` gives the part of each recipe that follows its dependencies.
fn rehearse(site: &Site, samples: &[Sample], body: impl Fn(&Sample) -> String) -> Vec<Value> {
    let write = |sample: &Sample| {
        let (name, version) = sample.software.split_once('/').unwrap();
        let needs =
            sample.dependencies.split_whitespace().map(|need| format!("{{ '{}' }},", need.replace('/', "', '")));
        let head = format!("{}\ndependencies = {{ {} }}", sample.toolchain, needs.collect::<String>());
        site.recipe(name, version, &format!("{head}\n{}", body(sample)))
    };
    let mut command = site.ebb_command(&["-x", "--json", "--arch=haswell", "--parallel=4", "--memory=16G"]);
    command.env("EBB_PREFIX", site.path(PREFIX));
    let done = run(command.args(samples.iter().map(write)).env("PATH", site.path("host/bin"))).ok();
    let lines: Vec<Value> = done.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let of = |sample: &Sample| {
        let file = format!("/{}.lua", sample.software.replace('/', "-"));
        lines.iter().find(|line| text(&line["recipe"]).ends_with(&file)).unwrap().clone()
    };
    samples.iter().map(of).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn first_command(rehearsal: &Value) -> &Value {
    let mut actions = items(&rehearsal["steps"]).iter().flat_map(|step| items(&step["actions"]));
    actions.find(|action| action["command"].is_string()).unwrap()
}

/// Where a variable only gains a folder in front, its old value is written as the variable.
fn write_changes(out: &mut String, old: &Value, new: &Value) {
    for name in old.as_object().unwrap().keys().filter(|name| new[name].is_null()) {
        writeln!(out, "  unset {name}").unwrap();
    }
    for (name, value) in new.as_object().unwrap().iter().filter(|(name, value)| old[name] != **value) {
        let before = Some(text(&old[name])).filter(|before| before.len() > 20);
        let value = before.map_or(text(value).to_owned(), |before| text(value).replace(before, &format!("${name}")));
        writeln!(out, "  export {name}={value}").unwrap();
    }
}

fn write_command(out: &mut String, command: &Value) {
    writeln!(out, "  $ {}", text(&command["command"])).unwrap();
    if let Some(line) = text(&command["input"]).lines().next() {
        writeln!(out, "    < {line} ...").unwrap();
    }
}

/// Variables are shown where they differ from `environment`, which is what the toolchain alone gives.
fn render(rehearsal: &Value, environment: &Value) -> String {
    let (mut out, mut environment, mut folder) = (format!("== {}\n", text(&rehearsal["module"])), environment, "");
    for step in items(&rehearsal["steps"]).iter().filter(|step| !items(&step["actions"]).is_empty()) {
        writeln!(out, "[{}]", format!("{} {}", text(&step["step"]), text(&step["part"])).trim()).unwrap();
        for action in items(&step["actions"]) {
            if let Some(phrase) = action["action"].as_str() {
                writeln!(out, "  {phrase}").unwrap();
                continue;
            }
            write_changes(&mut out, environment, &action["environment"]);
            if folder != text(&action["folder"]) {
                writeln!(out, "  cd {}", text(&action["folder"])).unwrap();
            }
            (environment, folder) = (&action["environment"], text(&action["folder"]));
            write_command(&mut out, action);
        }
    }
    out += "[checks]\n";
    for (kind, word) in [("files", "file"), ("dirs", "folder")] {
        for paths in items(&rehearsal["checks"][kind]) {
            writeln!(out, "  {word} {}", Vec::from_iter(items(paths).iter().map(text)).join(" or ")).unwrap();
        }
    }
    items(&rehearsal["checks"]["commands"]).iter().for_each(|command| write_command(&mut out, command));
    out += "[module]\n";
    for change in items(&rehearsal["module_file"]["environment"]) {
        writeln!(out, "  {} {} {}", text(&change["op"]), text(&change["name"]), text(&change["value"])).unwrap();
    }
    out
}

/// Puts names in the place of the scratch site's folders.
fn without_folders(site: &Site, rehearsal: &Value, shown: &str) -> String {
    let shown = shown.replace(text(&rehearsal["installdir"]), "INSTALL");
    let prefix = regex::escape(&site.at(PREFIX));
    let patterns = [
        (format!(r"{prefix}/build/\.[0-9a-f]+"), "TMP"),
        (format!(r"{prefix}/build/[^/\s]+-[0-9a-f]{{8}}"), "BUILD"),
        (format!("{prefix}/haswell/software"), "SOFTWARE"),
        (format!("{prefix}/sources"), "SOURCES"),
        (regex::escape(&site.at("host")), "HOST"),
    ];
    let replace = |shown: String, (pattern, name): &(String, &str)| {
        regex::Regex::new(pattern).unwrap().replace_all(&shown, *name).into_owned()
    };
    patterns.iter().fold(shown, replace)
}

/// The text of each snapshot, by its name.
fn rehearse_all() -> BTreeMap<&'static str, String> {
    let (site, samples) = (Site::new(), samples::all());
    site.write("host/bin/gcc", COMPILER);
    let own =
        |sample: &Sample| format!("easyblock = '{}'\nsources = {{ SOURCE_TAR_GZ }}\n{}", sample.easyblock, sample.more);
    let rehearsals = rehearse(&site, &samples, own);
    let plain = rehearse(&site, &samples, |_| "easyblock = 'Bundle'; postinstallcmds = { 'true' }".to_owned());
    let mut snapshots = BTreeMap::<_, String>::new();
    let mut toolchains = Vec::new();
    for ((sample, rehearsal), plain) in samples.iter().zip(&rehearsals).zip(&plain) {
        let environment = &first_command(plain)["environment"];
        *snapshots.entry(sample.easyblock).or_default() +=
            &without_folders(&site, plain, &render(rehearsal, environment));
        if sample.dependencies.is_empty() && !toolchains.contains(&sample.toolchain) {
            toolchains.push(sample.toolchain);
            let mut shown = format!("== {}\n", sample.toolchain);
            let mut environment = environment.clone();
            environment
                .as_object_mut()
                .unwrap()
                .retain(|name, _| !["EBROOT", "EBVERSION"].iter().any(|it| name.starts_with(it)));
            write_changes(&mut shown, &serde_json::json!({}), &environment);
            *snapshots.entry(TOOLCHAINS).or_default() += &without_folders(&site, plain, &shown);
        }
    }
    snapshots
}

/// Each built-in easyblock's revision, and that of the toolchain's variables.
fn revisions() -> BTreeMap<String, String> {
    let number = regex::Regex::new(r"(?m)^(?:  revision =|return) (\d+)").unwrap();
    let revision = |file: &Path| number.captures(&std::fs::read_to_string(file).unwrap()).unwrap()[1].to_owned();
    let files = ["easyblocks/generic", "easyblocks/software"].map(repository).map(|folder| folder.read_dir().unwrap());
    let files = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    let easyblocks = files.map(|file| (file.file_stem().unwrap().display().to_string(), revision(&file)));
    easyblocks.chain([(TOOLCHAINS.to_owned(), revision(&repository("easyblocks/toolchains/revision.lua")))]).collect()
}

/// The lines that `decisions` lacks, each with a place for the reason.
fn undecided(snapshots: &BTreeMap<&str, String>, revisions: &BTreeMap<String, String>, decisions: &str) -> Vec<String> {
    let start = |(name, shown): (&&str, &String)| {
        format!("{name} {} revision {}: ", &hex::encode(Sha256::digest(shown))[..8], revisions[*name])
    };
    let is_decided = |start: &String| {
        let mut reasons = decisions.lines().filter_map(|line| line.strip_prefix(start.as_str()));
        reasons.any(|reason| !["", UNDECIDED].contains(&reason.trim()))
    };
    snapshots.iter().map(start).filter(|start| !is_decided(start)).map(|start| start + UNDECIDED).collect()
}

#[test]
fn every_easyblock_does_what_was_reviewed_and_its_revision_was_decided() {
    let (snapshots, revisions) = (rehearse_all(), revisions());
    let lacking = Vec::from_iter(revisions.keys().filter(|name| !snapshots.contains_key(name.as_str())));
    assert!(lacking.is_empty(), "add a recipe to tests/easyblocks/rehearsal/samples.rs for {lacking:?}");
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("../snapshots");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| snapshots.iter().for_each(|(name, shown)| insta::assert_snapshot!(*name, shown)));

    let decisions = std::fs::read_to_string(repository("tests/easyblocks/snapshots/decisions.txt")).unwrap();
    let lines = undecided(&snapshots, &revisions, &decisions);
    assert!(
        lines.is_empty(),
        "What these easyblocks do has changed. If their earlier installs are wrong, raise `revision`, which makes those \
         stale. Then replace their lines in tests/easyblocks/snapshots/decisions.txt, with your reason for {UNDECIDED}:\n{}",
        lines.join("\n")
    );
}

#[test]
fn a_changed_snapshot_or_revision_needs_a_new_reason() {
    let snapshots = |shown: &str| BTreeMap::from([("Block", shown.to_owned())]);
    let revisions = |number: &str| BTreeMap::from([("Block".to_owned(), number.to_owned())]);
    let asked = undecided(&snapshots("old"), &revisions("1"), "").join("\n");
    let decided = asked.replace(UNDECIDED, "it is new");
    assert_eq!(undecided(&snapshots("old"), &revisions("1"), &decided).len(), 0);
    for (shown, number, decisions) in [("old", "1", &asked), ("new", "1", &decided), ("old", "2", &decided)] {
        assert_eq!(undecided(&snapshots(shown), &revisions(number), decisions).len(), 1, "{shown} {number}");
    }
}
