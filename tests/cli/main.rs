//! The command line: which flags go together, rehearsals, help, and output that cannot be written.

#[path = "../common/mod.rs"]
mod common;

mod layers;

use common::{Site, run};

/// Each action that writes something, as a command that succeeds on `site()`.
const WRITING: [&str; 19] = [
    "new-1",
    "lib-1 --rebuild",
    "lib-1 --module-only",
    "lib-1 --skip",
    "--rebuild-stale",
    "new-1 --fetch",
    "new-1 --stop=fetch",
    "new-1 --timeline=run.svg",
    "new-1 --job",
    "new-1 --job-wait",
    "--job-cancel",
    "new-1 --check-reproducible",
    "--uninstall lib/1",
    "recipes/new-1.lua --inject-checksums",
    "old-1.eb --convert",
    "lib-1 --dep-graph=graph.dot",
    "--generate-key=other",
    "--push --binary-cache=cache --signing-key=site.key",
    "lib-1 --containerize --container-type=docker --container-base=debian",
];

/// Has `lib/1` installed and stale, and `new-1` with a source that is not pinned.
fn site() -> Site {
    let site = Site::new();
    site.recipe("lib", "1", "easyblock = \"Bundle\"");
    site.sh("$EBB lib-1; $EBB --generate-key=site").ok();
    site.recipe("lib", "1", "easyblock = \"Bundle\"\npostinstallcmds = { \"touch %(installdir)s/more\" }");
    site.tarball("new-1", &[("README", "text")]);
    site.sh("mkdir mirror; mv recipes/new-1.tar.gz mirror").ok();
    let sources = format!("sources = {{ \"new-1.tar.gz\" }}\nsource_urls = {{ \"file://{}\" }}", site.at("mirror"));
    site.recipe("new", "1", &format!("easyblock = \"Tarball\"\n{sources}"));
    let old =
        "easyblock = 'Bundle'\nname = 'old'\nversion = '1'\nhomepage = 'x'\ndescription = 'x'\ntoolchain = SYSTEM\n";
    site.write("old-1.eb", old);
    // A real run would set this aside.
    site.write("prefix/software/.ebb/journals/gone@1.json", "");
    site
}

/// Every file and folder of the site, with the time of its last change. `TMPDIR` is left out.
fn snapshot(site: &Site) -> String {
    site.sh("find -L . -mindepth 1 -samefile \"${TMPDIR:-/tmp}\" -prune -o -printf '%p %C@\\n' | sort").ok().stdout
}

#[test]
fn a_rehearsal_changes_nothing_whatever_the_action() {
    let site = site();
    let before = snapshot(&site);
    for command in WRITING {
        for rehearsal in ["$EBB -D", "$EBB -x", "EBB_DRY_RUN=1 $EBB", "EASYBUILD_EXTENDED_DRY_RUN=1 $EBB"] {
            let done = site.sh(&format!("{rehearsal} {command}"));
            let is_refused = done.code == 2 && done.stderr.contains("cannot be used with");
            assert!(is_refused || done.code == 0 && !done.stdout.is_empty(), "{rehearsal} {command}{done}");
            assert_eq!(snapshot(&site), before, "{rehearsal} {command}");
        }
    }
    site.sh("$EBB -x --uninstall lib/1").ok().prints("would remove lib/1");
    site.sh("$EBB -D --rebuild-stale").ok().prints("[R]");
    site.sh("$EBB -x new-1 --job").ok().prints("new-1.tar.gz");
}

#[test]
fn two_actions_are_refused_wherever_they_were_set() {
    let site = Site::new();
    for pair in ["--verify --print-arch", "-D -x", "-D -M", "-S zlib --man", "--fetch --module-only", "-D --verify"] {
        site.sh(&format!("$EBB {pair}")).exits(2).says("cannot be used with");
    }
    site.sh("EBB_FETCH=1 $EBB --uninstall lib/1").exits(2).says("fetch is set by EBB_FETCH");
    site.write("stack.yml", "easyconfigs:\n  - lib-1:\n      options:\n        dry-run: True\n");
    site.ebb(&["--easystack=stack.yml"]).exits(2).says("dry-run only for a whole command");

    site.write("xdg/ebb/config.cfg", "[config]\nverify = 1\n");
    site.ebb(&["--print-arch"]).exits(2).says("verify is set by").says("config.cfg:2");
    site.ebb(&["--show-config"]).ok().prints("config.cfg:2");
    site.ebb(&["--print-arch", "--disable-verify"]).ok();
}

#[test]
fn a_typed_flag_acts_or_is_refused() {
    let site = Site::new();
    for (command, cause) in [
        ("--uninstall lib/1 --job", "--job has no effect on --uninstall"),
        ("--verify --rebuild-stale", "--rebuild-stale has no effect on --verify"),
        ("--list-installed --easystack=s.yml", "--easystack has no effect on --list-installed"),
        ("lib-1 --fetch --push", "--push has no effect on --fetch"),
        ("lib-1 --stop=fetch --job", "--job has no effect on --stop=fetch"),
        ("lib-1 --module-only --stop=build", "--stop has no effect on --module-only"),
        ("old.eb --convert --try-amend=a=b", "--try-amend has no effect on --convert"),
        ("lib-1 --dep-graph=- --json", "--json has no effect on --dep-graph"),
        ("lib-1 --fetch --stop=build", "--stop has no effect on --fetch"),
        ("lib-1 --job --disable-keep-going", "--disable-keep-going has no effect on batch jobs"),
        ("-x --job-run=jobs/1", "--extended-dry-run cannot be used with --job-run"),
        ("lib-1 -e Bundle", "-e only goes with -a"),
        ("lib-1 -D --container-type=docker", "--container-type only goes with --containerize"),
        ("--generate-key=k lib-1", "--generate-key takes no recipe or module, but lib-1 was named"),
        ("-S lib lib-1", "--search takes no recipe"),
    ] {
        site.sh(&format!("$EBB {command}")).exits(2).says(cause);
    }
    assert!(!site.has("k.key"));
    // What a site sets for all its builds does not stand in a query's way.
    site.sh("EBB_JOB=1 EBB_PUSH=1 EBB_REBUILD=1 EBB_DRY_RUN=1 $EBB --list-installed --disable-skip --parallel=2").ok();
}

#[test]
fn an_answer_that_cannot_be_written_is_an_error() {
    let site = Site::new();
    site.recipe("lib", "1", "easyblock = \"Bundle\"");
    for command in
        ["lib-1", "--list-installed --json", "-D lib-1", "-x lib-1", "--inspect lib-1", "--help", "--version"]
    {
        site.sh(&format!("$EBB {command} > /dev/full")).exits(1).says("cannot write the answer to standard output");
    }
    assert!(site.has("prefix/modules/all/lib/1.lua"), "the build was given up");

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(run(site.ebb_command(&["--list-installed"]).stdout(writer)).ok().stderr, "");
}

#[test]
fn short_help_fits_two_screens_and_names_real_flags() {
    let site = Site::new();
    let (short, long) = (site.ebb(&["-h"]).ok().stdout, site.ebb(&["--help"]).ok().stdout);
    assert!(short.lines().count() <= 50 && short.lines().all(|line| line.len() <= 100), "{short}");
    assert!(short.contains("\nKeep a tree:\n"), "{short}");
    let flags = |text: &str| -> Vec<String> {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        words.filter(|word| word.starts_with("--")).map(str::to_owned).collect()
    };
    let all = flags(&long);
    assert!(all.contains(&"--sticky-bit".to_owned()));
    for flag in flags(&short) {
        assert!(all.contains(&flag), "-h names {flag}, which --help lacks");
    }
}
