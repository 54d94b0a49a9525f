//! Extensions: their order, going on after a failure, and adding to an install.

use crate::common::Site;

/// Each part leaves a file whose content differs every time that it is built.
const STAMP: &str = r#"
return {
  doc = "Leaves a stamp",
  parameters = { needs = { type = "list", doc = "Metadata", own = true }, check = { type = "string", doc = "Test", own = true } },
  steps = { install = function(ctx)
    ctx:sh(("set -e; cd %s; %s; date +%%s%%N >> %s"):format(ebb.quote(ctx.installdir), ctx.params.check or ":", ctx.name))
  end },
  sanity = function() return {} end,
  requires = function(ctx) return ctx.params.needs end,
  import_check = function(ctx) return { "test", "-s", ctx.installdir .. "/" .. ctx.name } end,
}"#;

fn site_with(extensions: &str, more: &str) -> Site {
    let site = Site::new();
    site.write("blocks/Stamp.lua", STAMP);
    site.write("home/.config/ebb/config.cfg", format!("include-easyblocks = {}", site.at("blocks")));
    site.write("recipes/data.txt", "data");
    rewrite(&site, extensions, more);
    site
}

fn rewrite(site: &Site, extensions: &str, more: &str) {
    let head = "easyblock = 'Stamp'\nexts_defaultclass = 'Stamp'\nexts_default_options = { sources = { 'data.txt' } }";
    site.recipe("main", "1", &format!("{head}\nexts_list = {{ {extensions} }}\n{more}"));
}

fn stamps(site: &Site, folder: &str, names: &str) -> String {
    site.sh(&format!("cd 'prefix/software/main/{folder}'; cat {names}")).ok().stdout
}

const FAILING: &str = "{ 'a', '1' }, { 'b', '1' }, { 'c', '1', { check = 'false' } }, { 'd', '1' }";
const MENDED: &str = "{ 'a', '1' }, { 'b', '1' }, { 'c', '1' }, { 'd', '1' }";
const UNFINISHED: &str = ".1.ebb-unfinished~";

#[test]
fn a_build_goes_on_at_the_extension_that_failed() {
    for mode in ["--swap=auto", "--swap=move-aside"] {
        let site = site_with(FAILING, "");
        site.ebb(&["main-1", mode]).exits(19).says("c 1 (3/4)");
        assert!(!site.has("prefix/modules/all/main") && !site.has("prefix/software/main/1"));
        let before = stamps(&site, UNFINISHED, "main a b");
        rewrite(&site, MENDED, "");
        site.sh("rm -rf prefix/build").ok();
        site.ebb(&["main-1", mode]).ok().says("resuming at extension 3 of 4");
        assert_eq!(stamps(&site, "1", "main a b"), before);
        assert_eq!(stamps(&site, "1", "c d").lines().count(), 2);
        crate::support::assert_tidy(&site);
    }
}

#[test]
fn a_build_goes_on_after_ebb_has_moved() {
    let site = site_with(FAILING, "");
    site.sh("cp $EBB old; ./old main-1").exits(19);
    site.sh("rm old").ok();
    rewrite(&site, &FAILING.replace("false", "gcc --version"), "");
    site.ebb(&["main-1"]).ok().says("resuming at extension 3 of 4");
}

#[test]
fn a_build_starts_over_when_what_was_done_no_longer_holds() {
    for (more, option) in [("configopts = 'x'", "-f"), ("", "--easyblock-setting=new=1"), ("", "--disable-resume")] {
        let site = site_with(FAILING, "");
        site.ebb(&["main-1"]).exits(19);
        let before = stamps(&site, UNFINISHED, "main");
        rewrite(&site, MENDED, more);
        site.ebb(&["main-1", option]).ok().lacks("resuming");
        assert_ne!(stamps(&site, "1", "main"), before);
        assert_eq!(stamps(&site, "1", "main a b c d").lines().count(), 5);
    }
}

#[test]
fn skip_adds_only_the_extensions_that_are_missing() {
    let site = site_with("{ 'a', '1' }, { 'b', '1' }", "");
    site.ebb(&["main-1", "--read-only-installdir"]).ok();
    let before = stamps(&site, "1", "main a");
    rewrite(&site, "{ 'a', '1' }, { 'b', '2' }, { 'c', '1' }", "");
    site.ebb(&["main-1", "-k"]).ok();
    assert_eq!(stamps(&site, "1", "main a"), before);
    assert_eq!(stamps(&site, "1", "b c").lines().count(), 3);
    site.with_modules("prefix", "module load main; echo $EBEXTSLISTMAIN").prints("a-1,b-2,c-1\n");
}

#[test]
fn a_main_package_with_an_extension_name_is_listed_once() {
    for (name, listed) in [("own", "a-2,own-1\n"), ("a", "a-2\n")] {
        let site = site_with("{ 'a', '2' }", &format!("extension_name = '{name}'"));
        site.ebb(&["main-1"]).ok();
        site.with_modules("prefix", "module load main; echo $EBEXTSLISTMAIN").prints(listed);
    }
}

#[test]
fn metadata_orders_extensions_and_independent_ones_run_at_once() {
    let meet = |me: &str, other: &str| {
        format!("touch {me}.up; timeout 60 sh -c \"until [ -e {other}.up ]; do sleep 0.01; done\"")
    };
    let extensions = format!(
        "{{ 'late', '1', {{ needs = {{ 'b' }}, check = 'test -e b' }} }}, {{ 'a', '1', {{ needs = {{ 'base' }}, check = '{}' }} }},
         {{ 'b', '1', {{ needs = {{ 'base' }}, check = '{}' }} }}, {{ 'opaque', '1', {{ check = 'test -e late -a -e a' }} }}",
        meet("a", "b"),
        meet("b", "a"),
    );
    site_with(&extensions, "").ebb(&["main-1", "--parallel=2"]).ok();
}

#[test]
fn commands_run_between_two_installs() {
    let site = site_with("{ 'a', '1', { between_installs = { 'echo between >> $EBROOTMAIN/a' } } }", "");
    site.ebb(&["main-1"]).ok();
    let lines: Vec<bool> = stamps(&site, "1", "a").lines().map(|line| line == "between").collect();
    assert_eq!(lines, [false, true, false]);
}

#[test]
fn an_extension_that_cannot_be_imported_withholds_the_module() {
    let site = site_with("{ 'a', '1' }, { 'b', '1', { check = 'rm a' } }", "");
    site.ebb(&["main-1"]).exits(45).says("cannot import a");
    assert!(!site.has("prefix/modules/all/main"));
}

/// The install's own files, less the stamps of `main` and `a`.
fn other_files(site: &Site) -> String {
    site.sh("cd prefix/software/main/1; ls | grep -vx 'easybuild\\|main\\|a' | xargs").ok().stdout.trim().to_owned()
}

#[test]
fn an_extension_that_is_dropped_leaves_no_files() {
    let half = "check = 'mkdir -p half/done; ln -s .. half/up; touch $(printf \"\\\\377\"); false'";
    // The second of these fails only at its check, and the one after it may have used it.
    for (extensions, code) in [
        (format!("{{ 'b', '1', {{ {half} }} }}"), 19),
        (
            "{ 'b', '1', { sanity_check_commands = { 'false' } } }, { 'c', '1', { check = 'cp b from-b || :' } }"
                .into(),
            45,
        ),
    ] {
        let site = site_with(&format!("{{ 'a', '1' }}, {extensions}"), "");
        site.ebb(&["main-1"]).exits(code);
        let before = stamps(&site, UNFINISHED, "main a");
        rewrite(&site, "{ 'a', '1' }, { 'c', '1', { check = 'cp b from-b || :' } }", "");
        site.ebb(&["main-1"]).ok().says("resuming at extension 2 of 2");
        assert_eq!((stamps(&site, "1", "main a"), other_files(&site)), (before, "c".to_owned()));
        assert_eq!(stamps(&site, "1", "c").lines().count(), 1);
    }
}

#[test]
fn what_cannot_be_undone_makes_the_build_start_over() {
    for damage in ["echo more >> a", "rm a", "mv main moved"] {
        let site = site_with(&format!("{{ 'a', '1' }}, {{ 'b', '1', {{ check = '{damage}; false' }} }}"), "");
        site.ebb(&["main-1"]).exits(19);
        rewrite(&site, "{ 'a', '1' }", "");
        site.ebb(&["main-1"]).ok().says("starting over").says("has changed");
        assert_eq!((stamps(&site, "1", "main a").lines().count(), other_files(&site)), (2, String::new()));
    }
}

#[test]
fn a_resumed_build_never_uses_sources_that_were_edited() {
    let copy = "postinstallcmds = { 'cp data.txt %(installdir)s' }; sources = { 'data.txt' }";
    let site = site_with(FAILING, copy);
    site.ebb(&["main-1"]).exits(19);
    site.sh("sleep 0.05; for file in prefix/build/main-*/source/data.txt; do echo edited > $file; done").ok();
    rewrite(&site, MENDED, copy);
    site.ebb(&["main-1"]).ok().says("are kept in");
    assert_eq!(stamps(&site, "1", "data.txt"), "data");
}

#[test]
fn a_damaged_record_makes_the_build_start_over() {
    for damage in ["truncate -s 0", "truncate -s 40", "sed -i 2s/./x/"] {
        let site = site_with(FAILING, "");
        site.ebb(&["main-1"]).exits(19);
        site.sh(&format!("{damage} 'prefix/software/main/{UNFINISHED}/easybuild/ebb-progress.json'")).ok();
        rewrite(&site, MENDED, "");
        site.ebb(&["main-1"]).ok().says("starting over");
        assert_eq!(stamps(&site, "1", "main a b c d").lines().count(), 5);
    }
}

#[test]
fn a_failed_check_loses_nothing_and_repeats_nothing() {
    let last_words = "postinstallcmds = { 'date +%N >> %(installdir)s/a' }";
    let site = site_with(
        "{ 'a', '1' }",
        &format!("{last_words}; sanity_check_commands = {{ 'touch $EBROOTMAIN/litter; false' }}"),
    );
    site.ebb(&["main-1"]).exits(45);
    let before = stamps(&site, UNFINISHED, "main a");
    rewrite(&site, "{ 'a', '1' }", last_words);
    site.ebb(&["main-1", "--stop=configure"]).ok();
    site.ebb(&["main-1"]).ok().says("resuming after the extensions");
    assert_eq!((stamps(&site, "1", "main a"), other_files(&site)), (before, String::new()));
    assert!(!site.has("prefix/software/main/1/easybuild/ebb-progress.json"));
    crate::support::assert_tidy(&site);
}

#[test]
fn the_last_words_are_undone_and_said_again_after_a_new_extension() {
    let more = "postinstallcmds = { 'cd %(installdir)s; ls [bc] >> list' }; fix_perl_shebang_for = { 'a' }
        sanity_check_paths = { files = { 'c' }, dirs = {} }";
    let site = site_with("{ 'a', '1' }, { 'b', '1' }", more);
    site.ebb(&["main-1"]).exits(45);
    let before = stamps(&site, UNFINISHED, "main a b");
    rewrite(&site, "{ 'a', '1' }, { 'b', '1' }, { 'c', '1' }", more);
    site.ebb(&["main-1"]).ok().says("resuming at extension 3 of 3");
    assert_eq!((stamps(&site, "1", "main a b"), stamps(&site, "1", "list")), (before, "b\nc\n".to_owned()));
}

#[test]
fn an_extension_that_owns_its_paths_is_kept_whatever_ran_beside_it() {
    let wait = "timeout 60 sh -c \"until [ -e bad ]; do sleep 0.01; done\"";
    let good = format!("{{ 'a', '1', {{ needs = {{ 'base' }}, check = '{wait}' }} }}");
    let site =
        site_with(&format!("{good}, {{ 'bad', '1', {{ needs = {{ 'base' }}, check = 'mkdir bad; false' }} }}"), "");
    let owns = "owns = function(ctx) return { ctx.installdir .. '/' .. ctx.name } end, sanity =";
    site.write("blocks/Stamp.lua", STAMP.replace("sanity =", owns));
    site.ebb(&["main-1", "--parallel=2"]).exits(19);
    let before = stamps(&site, UNFINISHED, "main a");
    rewrite(&site, &good, "");
    site.ebb(&["main-1"]).ok().says("resuming after the extensions");
    assert_eq!((stamps(&site, "1", "main a"), other_files(&site)), (before, String::new()));
}

#[test]
fn a_resumed_build_keeps_what_hooks_did_and_what_was_skipped() {
    let site = site_with(FAILING, "");
    site.write("blocks/Stamp.lua", STAMP.replace("steps = {", "steps = { test = function() end,"));
    site.write(
        "hooks.lua",
        r#"function pre_install_hook(ctx) ctx.params.modextravars.FROM_HOOK = "yes" end
        function pre_extensions_hook(ctx) ctx:write(ctx.installdir .. "/hooked", "pre ", { append = true }) end
        function post_extensions_hook(ctx) ctx:write(ctx.installdir .. "/hooked", "post", { append = true }) end"#,
    );
    site.ebb(&["main-1", "--hooks=hooks.lua", "--skip-test-step", "--disable-sandbox"]).exits(19);
    rewrite(&site, MENDED, "");
    site.ebb(&["main-1", "--hooks=hooks.lua"]).ok().says("resuming at extension 3 of 4");
    site.with_modules("prefix", "module load main; echo $FROM_HOOK $(cat $EBROOTMAIN/hooked)").prints("yes pre post\n");
    let receipt = site.read("prefix/software/main/1/easybuild/ebb-receipt.json");
    assert!(receipt.contains("--skip-test-step") && receipt.contains("\"writes_confined\": false"), "{receipt}");
}
