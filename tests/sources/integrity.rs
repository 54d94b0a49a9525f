//! What was checked is what is built.

use std::process::Stdio;

use crate::common::{Run, Site, wait_until};
use crate::servers::Web;
use crate::{SHELF, TARBALL, sha256};

const NEEDS_FIRST: &str = "dependencies = { { 'first', '1' } }";

fn patch_to(text: &str) -> String {
    format!("--- a/content\n+++ b/content\n@@ -1 +1 @@\n-old\n+{text}\n")
}

/// Builds `pkg`, and runs `meanwhile` once the run has been planned and before the build of `pkg` starts.
fn build_with_a_pause(site: &Site, meanwhile: impl FnOnce()) -> Run {
    let wait = format!("touch {0}; while test -e {0}; do sleep 0.02; done", site.at("flags/held"));
    site.recipe("first", "1", &format!("easyblock = 'Bundle'\npostinstallcmds = {{ [[{wait}]] }}"));
    site.sh("mkdir -p flags; rm -rf prefix/software prefix/modules").ok();
    let mut command = site.ebb_command(&["-r", "--sandbox-writable=flags", "pkg-1.0"]);
    let run = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the first build runs", || site.has("flags/held"));
    meanwhile();
    site.sh("rm flags/held").ok();
    run.wait_with_output().unwrap().into()
}

#[test]
fn a_source_that_is_replaced_during_the_run_is_refused_however_it_is_read() {
    let site = Site::new();
    let (good, other) = (site.tarball_with("good"), site.tarball_with("other"));
    let pinned = format!("sources = {{ '{TARBALL}' }}\nchecksums = {{ '{}' }}", sha256(&good));
    let unpinned = format!("sources = {{ '{TARBALL}' }}");
    let by_command = format!("sources = {{ {{ filename = '{TARBALL}', extract_cmd = 'tar xf %s' }} }}");
    let copied = format!("easyblock = 'Binary'\n{unpinned}");
    for body in [pinned, unpinned, by_command, copied] {
        site.write(&format!("recipes/{TARBALL}"), &good);
        site.package(&format!("{body}\n{NEEDS_FIRST}"));
        build_with_a_pause(&site, || drop(site.write(&format!("recipes/{TARBALL}"), &other))).exits(42).says(TARBALL);
        assert!(!site.has("prefix/modules/all/pkg"), "{body}");
    }
}

#[test]
fn a_source_that_changes_while_an_easyblock_may_read_it_is_refused() {
    let site = Site::new();
    let source = site.write("recipes/data.txt", "good");
    site.package(&format!(
        "easyblock = 'Binary'\nsources = {{ 'data.txt' }}\ninstall_cmd = 'echo other > {0}; cp {0} %(installdir)s'",
        source.display()
    ));
    site.ebb(&["--disable-sandbox", "pkg-1.0"]).exits(42).says("data.txt has changed since it was checked");
}

#[test]
fn a_patch_is_applied_and_kept_as_the_plan_read_it() {
    let site = Site::new();
    site.write(&format!("recipes/{TARBALL}"), site.tarball_with("old\n"));
    site.write("recipes/fix.patch", patch_to("planned"));
    site.package(&format!("sources = {{ '{TARBALL}' }}\npatches = {{ 'fix.patch' }}\n{NEEDS_FIRST}"));
    build_with_a_pause(&site, || drop(site.write("recipes/fix.patch", patch_to("later")))).ok();
    assert_eq!(site.installed("content"), "planned\n");
    assert_eq!(site.installed("easybuild/fix.patch"), patch_to("planned"));
    site.ebb(&["-D", "pkg-1.0"]).ok().prints("stale");
}

#[test]
fn a_download_that_changed_is_fetched_again_or_refused_and_never_lost() {
    let site = Site::new();
    let (served, own) = (site.tarball_with("served"), site.tarball_with("by hand"));
    let web = Web::with_files(&[("/pkg-1.0.tar.gz", &served)]);
    site.package_from(&[&web.url], None).fetch(&[]).ok();
    site.write(&format!("{SHELF}/{TARBALL}"), &own);
    site.ebb(&["--offline", "pkg-1.0"]).exits(42).says("it changed after it was fetched");
    site.package_from(&[&web.url], Some(&sha256("a typing error"))).fetch(&[]).exits(42);
    assert_eq!(site.shelved(TARBALL), own);
    site.package_from(&[&web.url], None).build().ok().says("set the old file aside");
    assert_eq!(site.installed("content"), "served");
    assert_eq!(site.shelved(&format!("{TARBALL}.bad-{}", &sha256(&own)[..8])), own);
}

#[test]
fn a_git_tarball_that_changed_is_made_again() {
    let site = Site::new();
    let commit = "git init -q repo; cd repo; printf committed > content; git add .
                  git -c user.name=t -c user.email=t@t.invalid commit -qm one; git rev-parse HEAD";
    let commit = site.sh(commit).ok().stdout;
    let config = format!("url = 'file://{}', repo_name = 'repo', commit = '{}'", site.at(""), commit.trim());
    site.package(&format!("sources = {{ {{ filename = '{TARBALL}', git_config = {{ {config} }} }} }}")).fetch(&[]).ok();
    site.write(&format!("{SHELF}/{TARBALL}"), site.tarball_with("other"));
    site.build().ok().says("it changed after it was fetched");
    assert_eq!(site.installed("content"), "committed");
}

#[test]
fn a_damaged_record_is_set_aside_and_only_a_checksum_vouches_for_its_file() {
    let record = format!("{SHELF}/.ebb/{TARBALL}.json");
    for (is_pinned, flags, requests) in [(true, &[][..], 1), (false, &[], 2), (false, &["--offline"], 1)] {
        let site = Site::new();
        let file = site.tarball_with("right");
        let web = Web::with_files(&[("/pkg-1.0.tar.gz", &file)]);
        site.package_from(&[&web.url], Some(sha256(&file)).filter(|_| is_pinned).as_deref()).fetch(&[]).ok();
        site.write(&record, "{");
        site.ebb(&["-D", "pkg-1.0"]).ok();
        assert_eq!(site.read(&record), "{");
        site.ebb(&[&["pkg-1.0"], flags].concat()).ok().says("is damaged; it is now");
        assert_eq!((site.read(&format!("{record}.damaged")).as_str(), web.requests().len()), ("{", requests));
        site.write(&record, r#"{"format": 99}"#);
        site.fetch(&[]).exits(1).says("upgrade ebb");
    }
}
