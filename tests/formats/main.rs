//! What users stored with an earlier ebb opens whole. `1/make.sh` says what the frozen site of format 1 holds.

#[path = "../common/mod.rs"]
mod common;

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use common::{Run, Site, User};

const MODULES: [&str; 9] = [
    "GCC/system",
    "app/2",
    "app/2.1-GCC-system",
    "built/1",
    "bzip2/0.1.0-GCC-system",
    "greet/1.0-GCC-system",
    "maker/1",
    "maker/1.5",
    "words/.1.0",
];
const STAMP: &str = "prefix/x86_64/software/greet/1.0-GCC-system/stamp";

/// The frozen site, at the path where it was made.
fn format_1() -> Site {
    let site = Site::mounted_at("/var/local");
    site.write("site.tar.xz", include_bytes!("1/site.tar.xz"));
    site.sh("tar -xf site.tar.xz").ok();
    site
}

/// Runs shell text with the settings that the site was made with. `ebb` is today's.
fn sh(site: &Site, script: &str) -> Run {
    let settings = "export PATH=$PWD/bin:$PATH EBB_INCLUDE_EASYBLOCKS=$PWD/easyblocks SLURM_CONF=$PWD/slurm/slurm.conf";
    site.sh(&format!("{settings}\nebb() {{ \"$EBB\" --offline \"$@\"; }}\n{script}"))
}

/// The modules that `--list-installed` gives, and the stale ones among them.
#[track_caller]
fn listed(site: &Site, options: &str) -> (Vec<String>, Vec<String>) {
    let rows = sh(site, &format!("ebb --list-installed --json {options}")).ok().json();
    let modules = |only_stale: bool| {
        let rows = rows.as_array().unwrap().iter().filter(|row| !only_stale || row["stale"] != false);
        let mut modules: Vec<String> = rows.map(|row| row["module"].as_str().unwrap().to_owned()).collect();
        modules.sort();
        modules
    };
    (modules(false), modules(true))
}

#[track_caller]
fn assert_whole_and_fresh(site: &Site) {
    assert_eq!(listed(site, "").1, [""; 0], "stale: {}", sh(site, "ebb --list-installed"));
    sh(site, "ebb --verify").ok();
    let plan = sh(site, "ebb app-2 -Dr --arch=x86_64").ok().lacks("stale").lacks("[ ]");
    assert_eq!(plan.stdout.matches("[x]").count(), 7, "{plan}");
    let script = "module load app/2; app; python3 -Bc 'import extra; print(extra.WORD)'; cat $EBROOTWORDS/share/word";
    site.with_modules("prefix/x86_64", script).ok().prints("patched\nextension\nhello\n").lacks("unpatched");
}

#[test]
fn a_tree_lists_verifies_and_is_not_stale_even_for_a_reader() {
    let site = format_1();
    site.sh("chmod -R a-w prefix").ok();
    assert_eq!(listed(&site, "").0, MODULES);
    assert_whole_and_fresh(&site);

    let stamp = site.read(STAMP);
    sh(&site, "chmod -R u+w prefix; ebb --rebuild-stale; ebb app-2 -r --arch=x86_64").ok();
    assert_eq!(site.read(STAMP), stamp);
    sh(&site, &format!("echo >> {STAMP}; ebb --verify")).exits(1).prints("stamp");
}

#[test]
fn a_change_since_still_makes_an_install_stale() {
    let above_greet = ["app/2", "app/2.1-GCC-system", "greet/1.0-GCC-system"];
    for (edit, stale) in [
        ("sed -i 's/\"patched/\"mended/' recipes/*.patch", &above_greet[..]),
        ("echo \"configopts = '--fast'\" >> recipes/greet-*.eb", &above_greet),
        ("sed -i 's/0[.]3/0.4/' recipes/app-2.1-*.lua", &above_greet[..2]),
        (
            "sed -i 's/echo %s/echo also %s/' easyblocks/Note.lua",
            &["app/2", MODULES[2], "built/1", "maker/1", "maker/1.5"],
        ),
    ] {
        let site = format_1();
        site.sh(edit).ok();
        assert_eq!(listed(&site, "").1, stale, "after {edit}");
    }
}

#[test]
fn a_tree_can_be_built_on_and_taken_apart() {
    let site = format_1();
    let build = "echo 'int greeting(); int main() { return !greeting(); }' | gcc -x c - -lgreet -o %(installdir)s/new";
    let needs = "dependencies = { { 'greet', '1.0', '', { 'GCC', 'system' } } }";
    let body =
        format!("easyblock = 'Bundle'\n{needs}\npostinstallcmds = {{ [[{build}]], 'test $GREET_STYLE = plain' }}");
    site.recipe("new", "1", &body);
    sh(&site, "ebb new-1 --arch=x86_64").ok();
    site.with_modules("prefix/x86_64", "module load new; $EBROOTNEW/new").ok();
    assert_whole_and_fresh(&site);

    sh(&site, "ebb --uninstall words/.1.0").exits(1).says("greet/1.0-GCC-system");
    sh(&site, &format!("ebb --uninstall new/1 {}", MODULES.join(" "))).ok();
    assert_eq!(listed(&site, "").0, [""; 0]);
    let left = "cd prefix/x86_64; ls software; find modules -name .ebb -prune -o ! -type d -size +0 -print";
    assert_eq!(site.sh(left).ok().stdout, "");
}

#[test]
fn one_install_can_be_rebuilt_and_those_above_it_stay_fresh() {
    let site = format_1();
    let stamp = site.read(STAMP);
    sh(&site, "ebb greet-1.0-GCC-system --rebuild --arch=x86_64").ok();
    assert_ne!(site.read(STAMP), stamp);
    assert_whole_and_fresh(&site);
}

#[test]
fn the_source_cache_serves_offline_and_still_knows_its_files() {
    let site = format_1();
    sh(&site, "rm -r prefix/x86_64; ebb app-2 -r --arch=x86_64").ok();
    assert_whole_and_fresh(&site);

    // Only its record can tell that this file answers another request.
    site.sh("sed -i 's/\"v1.0\"/\"v1.1\"/' recipes/words-1.0.lua").ok();
    sh(&site, "ebb words-1.0 --rebuild --arch=x86_64").exits(41).says("words-1.0.tar.xz");
}

#[test]
fn the_binary_cache_restores_without_sources_or_a_build() {
    let site = format_1();
    let stamp = site.read(STAMP);
    let restore = "ebb --arch=x86_64 --binary-cache=$PWD/cache --trusted-key=site.pub";
    let script = format!("rm -r prefix; {restore} app-2 -r; {restore} maker-1 --try-software-version=1.5");
    let run = sh(&site, &script).ok();
    assert_eq!((run.stdout.matches("from cache").count(), site.read(STAMP)), (8, stamp), "{run}");
    assert_whole_and_fresh(&site);
}

#[test]
fn the_journal_of_a_killed_run_is_undone_before_its_commit_and_completed_after_it() {
    let site = format_1();
    for (tree, word) in [("uncommitted", "old"), ("moved-aside", "old"), ("committed", "new")] {
        let options = format!("--prefix=$PWD/{tree} --optarch=GENERIC");
        sh(&site, &format!("ebb maker-1 {options}")).ok().says("settled the interrupted install of note/1");
        let served = site.with_modules(tree, "module load note/1; echo $WORD $(cat $EBROOTNOTE/note)").ok();
        assert_eq!(served.stdout, format!("{word} {word}\n"));
        assert_eq!(listed(&site, &options).1, if word == "old" { &["note/1"][..] } else { &[] });
        let left =
            format!("ebb --verify {options} >&2; find {tree}/{{software,modules}} -name '*~' -o -path '*/journals/*'");
        assert_eq!(sh(&site, &left).ok().stdout, "");
    }
}

#[test]
fn a_build_that_failed_among_its_extensions_can_be_finished() {
    let site = format_1();
    sh(&site, "export EBB_PREFIX=$PWD/unfinished; ebb parts-1 --optarch=GENERIC; ebb --verify").ok();
    site.with_modules("unfinished", "module load parts/1; cd $EBROOTPARTS; cat parts first second").ok();
    assert_eq!(site.sh("ls -A unfinished/software/parts").ok().stdout, "1\n");
}

#[test]
fn job_records_and_history_are_read() {
    let site = format_1();
    // SAFETY: only unsharing the file table can break other code's assumptions.
    unsafe { rustix::thread::unshare_unsafe(rustix::thread::UnshareFlags::NEWNET) }.unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/schedule/slurm.sh");
    let mut slurm = site.command_as(User::Root, "unshare");
    slurm.args(["--pid", "--mount-proc", "--kill-child", script, &site.at("slurm")]);
    let mut slurm = slurm.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let answer = BufReader::new(slurm.stdout.take().unwrap()).lines().next();
    assert_eq!(answer.unwrap().unwrap(), "ready");

    for (module, state) in [("built/1", "built"), ("failed/1", "failed"), ("cancelled/1", "cancelled")] {
        assert_eq!(sh(&site, &format!("ebb --job-status --json {module}")).ok().json()[0]["state"], state);
    }
    // A job that the old ebb left in the queue starts today's.
    let queued = "ln -s \"$EBB\" bin/ebb; sh queued.sh";
    sh(&site, queued).exits(1).says("another version of ebb queued this job").says("submit it again");
    let status = sh(&site, "ebb --job-status queued/1").ok().prints("failed").prints("another version of ebb");
    assert!(!site.has("prefix/x86_64/software/queued"), "{status}");

    // A job with a history asks for at least 1G, and this cluster gives others 500M.
    let submit =
        "ebb maker-1 note-1 --rebuild --arch=x86_64 --job --job-option=--hold >&2; squeue -h -o '%j %m' | sort";
    assert_eq!(sh(&site, submit).ok().stdout, "maker-1-x86_64 1G\nnote-1-x86_64 500M\n");

    drop(slurm.stdin.take());
    slurm.wait().unwrap();
}
