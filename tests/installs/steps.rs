//! The order of steps, and the parameters and flags that change it.

use crate::common::Site;
use crate::support::*;

const CONFIGURE: &str =
    "#!/bin/sh\ntest ! -e configured || exit 9\necho \"${1#--prefix=}\" > prefix\nshift\necho \"$@\" > configured\n";
const MAKEFILE: &str = "all:\n\ttouch built\ncheck:\n\tfalse\ninstall:\n\tcat configured >> `cat prefix`/options\n";

fn project(more: &str) -> Site {
    let site = Site::new();
    site.tarball("app-1", &[("configure", CONFIGURE), ("Makefile", MAKEFILE)]);
    let head = "easyblock = 'ConfigureMake'\nsources = { SOURCE_TAR_GZ }\nsanity_check_paths = { files = { 'options' }, dirs = {} }";
    site.recipe("app", "1", &format!("{head}\n{more}"));
    site
}

#[test]
fn each_step_has_its_exit_code() {
    for (setting, code) in [
        ("start_dir = 'absent'", 14),
        ("preconfigopts = 'false &&'", 15),
        ("buildopts = 'absent'", 16),
        ("runtest = 'check'", 17),
        ("installopts = 'absent'", 18),
        ("postinstallcmds = { 'false' }", 21),
        ("sanity_check_commands = { 'false' }", 45),
        ("tests = { '/bin/false' }", 27),
    ] {
        let site = project(setting);
        site.ebb(&["app-1"]).exits(code);
        assert!(!site.has("prefix/modules/all/app"), "{setting}");
    }
}

#[test]
fn a_list_of_options_builds_once_for_each_from_fresh_sources() {
    let site = project("configopts = { '--one=%(version)s', '--two=%(cuda_sm_comma_sep)s' }");
    site.ebb(&["app-1", "--cuda-compute-capabilities=8.0,9.0"]).ok();
    assert_eq!(site.read("prefix/software/app/1/options"), "--one=1\n--two=sm_80,sm_90\n");
    site.ebb(&["app-1", "--rebuild"]).exits(15).says("%(cuda_sm_comma_sep)s").says("--cuda-compute-capabilities");
}

/// Adds to `configopts` in two steps, and tells what it has remembered.
const ADDING: &str = r#"return {
  parent = "ConfigureMake",
  steps = {
    prepare = function(ctx, super) super(); ctx.params.configopts = ctx.params.configopts .. " --prepared" end,
    configure = function(ctx, super)
      ctx.state.calls = (ctx.state.calls or 0) + 1
      ctx.params.configopts = ctx.params.configopts .. " --call=" .. ctx.state.calls
      super()
    end,
  },
}"#;

#[test]
fn each_repeated_build_starts_from_fresh_parameters() {
    let repeated = "easyblock = 'Adding', configopts = { '--first', '--second' }, sources = { 'app-1.tar.gz' }";
    let as_part =
        |list: &str| format!("easyblock = 'Bundle'; sources = {{}}; {list} = {{ {{ 'app', '1', {{ {repeated} }} }} }}");
    for (recipe, hooked) in [
        (repeated.replace("', c", "'; c").replace(", sources", "; sources"), " --hook"),
        (as_part("exts_list"), " --hook"),
        (as_part("components"), ""),
    ] {
        let site = project(&recipe);
        site.write("blocks/Adding.lua", ADDING);
        let hook = "function pre_ready_hook(ctx) ctx.params.configopts = ctx.params.configopts .. ' --hook' end";
        site.write("hooks.lua", format!("{hook}\npre_single_extension_hook = pre_ready_hook"));
        site.ebb(&["app-1", "--include-easyblocks=blocks", "--hooks=hooks.lua"]).ok();
        let expected = ["--first", "--second"].map(|own| format!("{own}{hooked} --prepared --call=1\n")).concat();
        assert_eq!(site.read("prefix/software/app/1/options"), expected, "{recipe}");
    }
}

#[test]
fn a_retry_starts_from_the_parameters_as_the_hooks_left_them() {
    let once = "test -e tried || { touch tried; echo virtual memory exhausted; exit 1; };";
    let site = project(&format!("easyblock = 'Adding'; configopts = '--own'; preconfigopts = '{once}'"));
    site.write("blocks/Adding.lua", ADDING);
    site.write(
        "hooks.lua",
        "function pre_configure_hook(ctx) ctx.params.configopts = ctx.params.configopts .. ' --hook' end",
    );
    site.ebb(&["app-1", "--include-easyblocks=blocks", "--hooks=hooks.lua", "--parallel=2"]).ok().says("once more");
    assert_eq!(site.read("prefix/software/app/1/options"), "--own --prepared --hook --call=1\n");
}

#[test]
fn tests_can_be_skipped_or_forgiven() {
    let site = project("runtest = 'check'");
    site.ebb(&["app-1", "--skip-test-step"]).ok();
    site.ebb(&["app-1", "--rebuild", "--ignore-test-failure"]).ok().says("tests of app failed");
    project("runtest = 'check'\nskipsteps = { 'test' }").ebb(&["app-1"]).ok();
    project("skipsteps = { 'tset' }").ebb(&["app-1"]).exits(1).says("`tset`");
}

#[test]
fn stop_keeps_the_build_folder_and_installs_nothing() {
    let site = project("");
    site.ebb(&["app-1", "--stop=configure"]).ok().says("stopped after the configure step");
    site.sh("cd prefix/build/app-1-*/source/app-1; test -e configured -a ! -e built").ok();
    assert!(!site.has("prefix/software/app") && !site.has("prefix/modules/all/app"));
}

#[test]
fn a_rehearsal_shows_the_commands_and_the_module_and_changes_nothing() {
    let site = project(
        "configopts = '--with=$EBROOTTOOL'\ndependencies = { { 'tool', '1' } }\npostinstallcmds = { 'touch after' }",
    );
    tool(&site, "old", "");
    let configure = format!("./configure --prefix={} --with=$EBROOTTOOL", site.at("prefix/software/app/1"));
    site.ebb(&["app-1", "-xr"])
        .ok()
        .prints(&configure)
        .prints("make install")
        .prints("touch after")
        .prints("depends_on(\"tool/1\")");
    assert!(!site.has("prefix"));
}

#[test]
fn module_only_and_sanity_check_only_build_nothing() {
    let site = Site::new();
    tool(&site, "old", "");
    site.ebb(&["tool-1", "--module-only"]).exits(45);
    site.ebb(&["tool-1"]).ok();
    tool(&site, "old", "false");
    site.sh("rm prefix/modules/all/tool/1.lua").ok();
    site.ebb(&["tool-1", "--module-only"]).ok();
    assert_serves(&site, "old");
    site.ebb(&["tool-1", "--sanity-check-only"]).ok();
    site.sh("rm prefix/software/tool/1/bin/tool").ok();
    crate::common::run(site.ebb_command(&["tool-1", "--sanity-check-only"]).env("TMPDIR", site.path("home"))).exits(45);
}

#[test]
fn sanity_checks_see_what_the_module_gives_and_no_more() {
    let site = Site::new();
    tool(&site, "old", "");
    scripted(&site, "lib", "touch \"$I/file\"", "");
    let checks = r#"builddependencies = { { "tool", "1" } }
        dependencies = { { "lib", "1" } }
        modluafooter = 'setenv("FROM_FOOTER", "yes")'
        sanity_check_commands = { 'test -z "$(ls -A)$CFLAGS"', "! command -v tool", "test -e $EBROOTLIB/file", "test $FROM_FOOTER" }"#;
    scripted(&site, "app", "tool", checks);
    scripted(
        &site,
        "user",
        "test $FROM_FOOTER; test -e $EBROOTLIB/file; ! command -v tool",
        "dependencies = { { 'app', '1' } }",
    );
    site.ebb(&["user-1", "-r"]).ok();
}

#[test]
fn every_missing_path_is_named() {
    let site = Site::new();
    let paths =
        "sanity_check_paths = { files = { 'a', { 'x', 'lib64/b' }, { 'y', 'z' }, 'lib' }, dirs = { 'empty', 'lib' } }";
    scripted(&site, "app", "cd \"$I\"; mkdir lib empty; touch lib/b", paths);
    site.ebb(&["app-1"]).exits(45).says("no file a\n  no file y or z\n  no file lib\n  no non-empty folder empty\n");
}

#[test]
fn shebangs_are_fixed_in_scripts_of_that_language_only() {
    let site = Site::new();
    let script = "cd \"$I\"; printf '#!/opt/perl -w\\na\\n' > a; printf 'b\\n' > b; printf '#!/opt/perl-tools/sh\\nc\\n' > c; printf 'd\\0' > d; printf '\\351' > e; chmod 555 a";
    scripted(&site, "app", script, "fix_perl_shebang_for = { '*' }");
    user_ebb(&site, &["app-1"]).ok();
    site.sh("cd prefix/software/app/1; cat a b c d; test -x a && test $(wc -c <e) = 1")
        .ok()
        .prints("#!/usr/bin/env perl\na\n#!/usr/bin/env perl\nb\n#!/opt/perl-tools/sh\nc\nd\0");
}

#[test]
fn missing_packages_of_the_system_stop_the_run_before_it_starts() {
    let site = project("osdependencies = { { 'absent-devel', 'libc6' }, { 'absent-dev', 'absent-devel' } }");
    site.ebb(&["app-1"]).exits(1).says("absent-dev or absent-devel").lacks("libc6");
    site.ebb(&["app-1", "--ignore-osdeps"]).ok();
}

#[test]
fn hooks_run_around_steps_and_may_change_parameters_and_the_module() {
    let site = project("");
    site.write(
        "hooks.lua",
        r#"function pre_configure_hook(ctx) ctx.params.configopts = ctx.params.configopts .. "--site=" .. ctx.name end
        function post_install_hook(ctx) ctx:write(ctx.installdir .. "/hooked", "") end
        function module_write_hook(_, _, text) return text .. 'setenv("SITE", "ours")\n' end"#,
    );
    site.ebb(&["app-1", "--hooks=hooks.lua"]).ok();
    site.with_modules("prefix", "module load app; cd $EBROOTAPP; cat options hooked; echo $SITE")
        .ok()
        .prints("--site=app\nours\n");
    site.write("hooks.lua", "function pre_confgure_hook() end");
    site.ebb(&["app-1", "--hooks=hooks.lua", "--rebuild"]).exits(2).says("did you mean pre_configure_hook?");
}

#[test]
fn a_site_extends_the_easyblock_that_it_shadows() {
    let site = project("banner = 'for %(name)s'");
    site.write(
        "blocks/ConfigureMake.lua",
        r#"return {
          parent = "ConfigureMake",
          parameters = { banner = { type = "string", doc = "Text for a file" } },
          steps = { install = function(ctx, super) super(); ctx:write(ctx.installdir .. "/banner", ctx.params.banner) end },
        }"#,
    );
    site.ebb(&["app-1"]).exits(1).says("banner");
    site.ebb(&["app-1", "--include-easyblocks=blocks/*.lua"]).ok();
    assert_eq!(site.read("prefix/software/app/1/banner"), "for app");
}

#[test]
fn a_rebuild_starts_empty_unless_the_recipe_keeps_the_previous_install() {
    for (setting, lines) in [("", 1), ("keeppreviousinstall = true", 2), ("cleanupoldinstall = false", 1)] {
        let site = project(setting);
        site.ebb(&["app-1"]).ok();
        site.ebb(&["app-1", "--rebuild"]).ok();
        assert_eq!(site.read("prefix/software/app/1/options").lines().count(), lines);
        assert_eq!(site.sh("ls prefix/software/app/.1.ebb-kept-*/options").code == 0, setting.starts_with("cleanup"));
    }
}

#[test]
fn an_install_keeps_its_records_and_the_build_folder_goes() {
    let site = project("patches = { 'note.patch' }");
    site.write("recipes/note.patch", "--- /dev/null\n+++ b/NOTE\n@@ -0,0 +1 @@\n+note\n");
    site.ebb(&["app-1"]).ok();
    let listing = site.sh("ls -A prefix/build prefix/software/app/1/easybuild | xargs").ok();
    listing.prints("prefix/build: prefix/software/app/1/easybuild: app-1.lua ebb-build.log ebb-manifest.json ebb-receipt.json note.patch sbom.spdx.json\n");
}

#[test]
fn a_recipes_messages_are_shown() {
    let site =
        project("deprecated = 'use app 2'\nbuild_info_msg = 'this is slow'\npostinstallmsgs = { 'now register' }");
    site.ebb(&["app-1"]).ok().says("is deprecated: use app 2").says("this is slow").says("now register");
}
