use crate::common::Site;
use crate::{TOOL, empty_the_tree, pull, push, site, stamp};

/// A site with a full cache and an empty tree, and the stamp of the cached build.
fn filled() -> (Site, String) {
    let site = site();
    push(&site, "cache", &[]).ok();
    let built = stamp(&site);
    empty_the_tree(&site);
    (site, built)
}

#[test]
fn an_empty_tree_is_filled_with_links_and_modes() {
    let (site, built) = filled();
    pull(&site, "cache", &["-D"]).ok().prints("(module: base/1) cache hit").prints("(module: tool/1) cache hit");
    pull(&site, "cache", &[]).ok().lacks("building from source");
    assert_eq!(stamp(&site), built);
    site.with_modules("prefix", "module load tool/1; link; readlink $EBROOTTOOL/bin/link").ok().prints("works\ntool\n");
    site.ebb(&["--verify", "tool/1", "base/1"]).ok();
    pull(&site, "cache", &["-D"]).ok().lacks("stale").lacks("[ ]");
    site.sh("! find prefix -name '*.tar.zst' | grep .").ok();

    pull(&site, "cache", &["--rebuild"]).ok();
    assert_ne!(stamp(&site), built, "--rebuild took the cache's");
}

#[test]
fn a_miss_names_the_input_that_differs() {
    let (site, built) = filled();
    let moved = format!("(module: tool/1) cache miss: prefix changed from {}\n", site.at("prefix/software"));
    pull(&site, "cache", &["-D", "--prefix=elsewhere"]).ok().prints(&moved);
    pull(&site, "cache", &["--prefix=elsewhere"]).ok();
    assert_ne!(site.read("elsewhere/software/tool/1/stamp"), built);
    pull(&site, "cache", &["-D", "--optarch=GENERIC"]).ok().prints("cache miss: target changed from");

    site.write("bin/gcc", "#!/bin/sh\necho 'gcc (Other) 99.1'\n");
    site.sh("PATH=$PWD/bin:$PATH $EBB base-1 -D --binary-cache=cache")
        .ok()
        .prints("miss: system compiler changed from gcc");
    site.recipe("tool", "1", &format!("{TOOL}\npreinstall_cmd = \"true\""));
    let rows = pull(&site, "cache", &["-D", "--json"]).ok().json();
    assert_eq!(rows[0]["cache"]["result"], "hit");
    assert_eq!(rows[1]["cache"]["differences"], serde_json::json!(["recipe parameter preinstall_cmd added"]));
}

#[test]
fn a_bad_entry_is_never_unpacked() {
    let (site, built) = filled();
    site.sh("cp -a cache good").ok();
    let harms = [
        ("rm tool-1-*.minisig", "is unsigned"),
        ("rm tool-1-*.tar.zst", "has lost its archive"),
        ("truncate -s -10 tool-1-*.tar.zst", "is truncated"),
        ("echo >> tool-1-*.tar.zst", "was altered"),
        ("printf flip | dd of=$(echo tool-1-*.tar.zst) bs=1 seek=99 conv=notrunc", "does not have the signed checksum"),
        ("truncate -s 99 tool-1-*.json", "is truncated or altered"),
        ("truncate -s 60 tool-1-*.minisig", "has a damaged signature"),
        ("sed -i 's/\"size\": /&1/' tool-1-*.json", "signature does not match"),
        ("minisign -S -s ../theirs.key -m tool-1-*.json -x tool-1-*.minisig", "signed by the untrusted key"),
        ("cp base-1-*.json tool-1-*.json", "made for other inputs"),
    ];
    for (harm, warning) in harms {
        site.sh(&format!("rm -rf cache prefix; cp -a good cache; cd cache; {harm}")).ok();
        pull(&site, "cache", &[]).ok().says(warning).says("building from source");
        assert_ne!(stamp(&site), built, "{harm}");
    }
}

#[test]
fn nothing_is_trusted_unless_its_key_is_named() {
    let (site, built) = filled();
    site.ebb(&["tool-1", "-Dr", "--binary-cache=cache"])
        .ok()
        .prints("cache miss: its entry is signed by the untrusted");
    site.ebb(&["tool-1", "-r", "--binary-cache=cache"]).ok().says("--trusted-key");
    assert_ne!(stamp(&site), built);
    pull(&site, "cache", &["-D", "--trusted-key=theirs.pub"]).ok().lacks("miss");
}

#[test]
fn a_push_mends_the_entry_that_it_found_bad() {
    let (site, _) = filled();
    site.sh("printf flip | dd of=$(echo cache/tool-1-*.tar.zst) bs=1 seek=99 conv=notrunc").ok();
    push(&site, "cache", &[]).ok().says("building from source");
    let rebuilt = stamp(&site);
    empty_the_tree(&site);
    pull(&site, "cache", &[]).ok();
    assert_eq!(stamp(&site), rebuilt);
}

#[test]
fn a_cached_install_must_pass_its_sanity_check() {
    let site = site();
    let needed = site.write("needed", "");
    site.recipe("tool", "1", &format!("{TOOL}\nsanity_check_commands = {{ \"test -e {}\" }}", needed.display()));
    push(&site, "cache", &["--disable-sandbox"]).ok();
    site.sh("rm -r prefix needed").ok();
    pull(&site, "cache", &["--disable-sandbox"]).exits(45);
    assert!(!site.has("prefix/modules/all/tool/1.lua") && !site.has("prefix/software/tool/1"));
}

#[test]
fn what_is_installed_already_is_pushed_unless_it_was_changed() {
    let site = site();
    site.ebb(&["tool-1", "-r"]).ok();
    push(&site, "named", &[]).ok().says("pushed tool/1").says("pushed base/1");
    push(&site, "named", &[]).ok().lacks("pushed");
    site.write("prefix/software/tool/1/share/data", "edited\n");
    let run = site.ebb(&["--push", "--signing-key=ours.key", "--binary-cache=whole"]).exits(1);
    run.says("pushed base/1").says("1 install was not pushed").says("share/data");
    pull(&site, "whole", &["-D"]).ok().prints("(module: base/1) cache hit").prints("(module: tool/1) cache miss");
}

#[test]
fn a_file_that_was_added_by_hand_is_not_pushed() {
    let site = site();
    site.ebb(&["tool-1", "-r"]).ok();
    site.sh("cd prefix/software/tool/1; mkdir keys; touch keys/a share/licence.dat easybuild/notes").ok();
    push(&site, "cache", &[]).ok().says("pushed tool/1");
    let listed = site.sh("tar --zstd -tf cache/tool-1-*.tar.zst").ok();
    listed.prints("share/data").prints("ebb-receipt.json").lacks("licence").lacks("keys").lacks("notes");
}

#[test]
fn an_entry_is_no_more_open_than_its_install() {
    let site = site();
    let modes = || site.sh("stat -c %a cache/base-1-*; rm -r cache prefix").ok().stdout;
    push(&site, "cache", &[]).ok();
    assert_eq!(modes(), "644\n".repeat(3));
    push(&site, "cache", &["--umask=027"]).ok();
    assert_eq!(modes(), "640\n".repeat(3));
    push(&site, "cache", &["--umask=077"]).ok();
    assert_eq!(modes(), "600\n".repeat(3));
}

#[test]
fn a_restore_holds_only_the_archives_in_use_and_clears_those_of_killed_runs() {
    let site = site();
    let count =
        format!("sanity_check_commands = {{ 'test $(ls {} | grep -c tar.zst) -le 1' }}", site.at("prefix/build"));
    let paths = "postinstallcmds = { 'touch %(installdir)s/a' }\nsanity_check_paths = { files = { 'a' }, dirs = {} }";
    site.recipe("base", "1", &format!("easyblock = 'Bundle'\n{paths}\n{count}"));
    push(&site, "cache", &[]).ok();
    let built = stamp(&site);
    site.sh(r#"rm -r prefix; mkdir -p prefix/build; cd prefix/build; touch -d '2 days ago' cache-node-1-x.tar.zst
               touch "cache-$(uname -n | tr - _)-$(sh -c 'echo $$')-x.tar.zst""#)
        .ok();
    pull(&site, "cache", &["--disable-sandbox"]).ok().lacks("building from source");
    assert_eq!(stamp(&site), built);
    site.sh("! ls prefix/build | grep tar.zst").ok();
}

#[test]
fn keys_and_signatures_are_minisigns() {
    let (site, _) = filled();
    site.sh("minisign -V -p ours.pub -m cache/tool-1-*.json -x cache/tool-1-*.minisig; stat -c %a ours.key")
        .ok()
        .prints("600");
    site.sh("minisign -G -W -p stock.pub -s stock.key; $EBB base-1 --push --binary-cache=new --signing-key=stock.key")
        .ok();
    site.ebb(&["base-1", "-D", "--binary-cache=new", "--trusted-key=stock.pub"]).ok().prints("cache hit");
}

#[test]
fn wrong_keys_and_options_are_refused_before_any_build() {
    let site = site();
    let before = site.read("ours.key");
    site.ebb(&["--generate-key=ours"]).exits(1).says("exists already");
    assert_eq!(site.read("ours.key"), before);
    site.ebb(&["base-1", "--push"]).exits(2).says("--binary-cache");
    site.ebb(&["base-1", "--push", "--binary-cache=cache"]).exits(2).says("--signing-key");
    push(&site, "cache", &["--signing-key=ours.pub"]).exits(2).says("ours.pub is not a minisign secret key");
    pull(&site, "cache", &["--trusted-key=ours.key"]).exits(2).says("ours.key is not a minisign public key");
    pull(&site, "cache", &["--trusted-key=absent.pub"]).exits(2).says("absent.pub");
    push(&site, "http://127.0.0.1:1", &["--offline"]).exits(2).says("--offline forbids");
    site.ebb(&["--push", "--signing-key=ours.key", "--binary-cache=cache"]).exits(1).says("nothing to push");
    pull(&site, "s3://bucket", &[]).exits(2).says("s3://");
    assert!(!site.has("prefix/software/base"));
}

#[test]
fn a_build_with_a_shortcut_is_served_only_to_a_run_that_takes_the_same() {
    let site = site();
    let makefile = "all:\ncheck:\n\tfalse\ninstall:\n\tdate +%N > $(P)/stamp\n";
    site.tarball("tool-1", &[("Makefile", makefile), ("README", "")]);
    site.recipe(
        "tool",
        "1",
        "easyblock = 'ConfigureMake'\nsources = { 'tool-1.tar.gz' }\nskipsteps = { 'configure' }\nruntest = 'check'
         installopts = 'P=%(installdir)s'\nsanity_check_paths = { files = { 'stamp' }, dirs = {} }",
    );
    for option in ["--ignore-test-failure", "--skip-test-step"] {
        push(&site, "cache", &[option]).ok().says("pushed tool/1");
        let built = stamp(&site);
        empty_the_tree(&site);
        pull(&site, "cache", &["-D"]).ok().prints("cache miss").prints(option);
        pull(&site, "cache", &[]).exits(17);
        pull(&site, "cache", &[option, "--disable-emulation"]).ok();
        assert_eq!(stamp(&site), built);
        assert!(site.read("prefix/software/tool/1/easybuild/ebb-receipt.json").contains(&format!("\"{option} ")));
        site.sh("rm -r prefix cache").ok();
    }
}

#[test]
fn an_entry_has_the_system_of_its_builder() {
    let site = site();
    site.ebb(&["base-1"]).ok();
    site.write("bin/gcc", "#!/bin/sh\necho 'gcc (Other) 99.1'\n");
    let on_another =
        |flags: &str| site.sh(&format!("PATH=$PWD/bin:$PATH $EBB --binary-cache=cache --signing-key=ours.key {flags}"));
    on_another("--push").ok().says("pushed base/1");
    empty_the_tree(&site);
    on_another("base-1 -D").ok().prints("cache miss: system compiler changed");
    pull(&site, "cache", &["-D"]).ok().prints("(module: base/1) cache hit");
}

#[test]
fn an_install_is_not_pushed_under_another_path_than_it_was_built_for() {
    let site = site();
    site.sh("$EBB base-1; ln -s prefix other").ok();
    site.ebb(&["--prefix=other", "--push", "--signing-key=ours.key", "--binary-cache=cache"])
        .exits(1)
        .says("was built for");
}

#[test]
fn restricted_software_stays_closed_in_the_cache_and_after_a_restore() {
    let site = site();
    let group = site.sh("id -Gn | tr ' ' '\\n' | tail -1").ok().stdout.trim().to_owned();
    let closed = format!("--group={group}");
    push(&site, "cache", &[&closed]).ok();
    let built = stamp(&site);
    assert_eq!(site.sh("stat -c '%G %a' cache/tool-1-*").ok().stdout, format!("{group} 640\n").repeat(3));
    push(&site, "http://127.0.0.1:1", &[&closed]).exits(1).says("a server knows no groups");
    site.ebb(&["--push", "--signing-key=ours.key", "--binary-cache=http://127.0.0.1:1"]).ok().says("left tool/1 out");
    empty_the_tree(&site);
    pull(&site, "cache", &["-D"]).ok().prints("cache miss: its entry is closed to the group");
    pull(&site, "cache", &[&closed]).ok();
    assert_eq!(stamp(&site), built);

    site.sh("rm -r prefix cache").ok();
    push(&site, "cache", &[]).ok();
    empty_the_tree(&site);
    pull(&site, "cache", &["-D", &closed]).ok().prints("(module: tool/1) cache hit");
}
