//! Builds at a site as `Site::new` makes one, and builds that behave oddly.

use crate::common::{Run, Site, run};
use crate::support::*;

#[test]
fn the_test_site_is_what_it_claims_to_be() {
    let site = Site::new();
    tool(&site, "old", "");
    site.ebb(&["tool-1"]).ok().lacks("without a sandbox");
    site.sh("test $(id -un):$(id -gn) = builder:builder; test -w $TMPDIR; test ${#EBB_PREFIX} -ge 75
         test $(realpath $EBB_PREFIX) != $EBB_PREFIX; test -g prefix; getfacl prefix | grep ^default:group:staff")
        .ok();
}

#[test]
fn files_of_a_secondary_group_and_an_acl_can_be_patched_and_copied() {
    let site = Site::new();
    tool(&site, "old", "");
    site.tarball("app-1", &[("data", "old\n"), ("other", "")]);
    site.write("recipes/new.patch", "--- a/data\n+++ b/data\n@@ -1 +1 @@\n-old\n+new\n");
    let script = r#"cd "$I"; mkdir made; echo one > made/file; cp -a made copied; cp -a "$EBROOTTOOL/bin" theirs
        sed -i s/one/two/ copied/file; printf -- '--- x\n+++ x\n@@ -1 +1 @@\n-two\n+three\n' | patch copied/file
        cp -p made/file "$TMPDIR/moved"; mv "$TMPDIR/moved" .; tar -c made | tar -xp -C copied; install -p data again
        python3 -c 'import shutil; shutil.copytree("made", "python")'"#;
    let more = "easyblock = 'Tarball'\nsources = { SOURCE_TAR_GZ }\npatches = { 'new.patch' }
        dependencies = { { 'tool', '1' } }\nsanity_check_paths = { files = { 'theirs/tool' }, dirs = {} }";
    scripted(&site, "app", &format!("exec 2> \"$I/complaints\"\n{script}"), more);
    site.ebb(&["app-1", "-r"]).ok();
    let install = "cd prefix/software/app/1";
    assert_eq!(site.sh(&format!("{install}; cat complaints data copied/file")).ok().stdout, "new\nthree\n");
    // They are the site's files still.
    assert_eq!(site.sh(&format!("{install}; find . ! -group apps")).ok().stdout, "");
    site.sh(&format!("{install}; for file in copied copied/file moved; do getfacl $file | grep ^group:staff; done"))
        .ok();
}

#[test]
fn giving_a_file_to_a_group_in_the_sandbox_is_explained() {
    let site = Site::new();
    scripted(&site, "app", "touch \"$I/file\"; chgrp users \"$I/file\"", "");
    site.ebb(&["app-1"]).exits(21).says("set `group` in the recipe");
}

#[test]
fn sockets_fit_in_tmpdir_below_a_long_prefix() {
    let site = Site::new();
    let script = "python3 -c 'import multiprocessing; multiprocessing.Manager().shutdown()'; echo $TMPDIR > \"$I/tmp\"";
    scripted(&site, "app", script, "");
    for options in ["--sandbox", "--disable-sandbox", "--sandbox-writable=/tmp"] {
        site.ebb(&["app-1", "--rebuild", options]).ok();
        assert!(!site.has(site.read("prefix/software/app/1/tmp").trim()), "{options} left its TMPDIR behind");
    }
}

#[test]
fn a_step_that_reads_the_terminal_finds_none() {
    let site = Site::new();
    scripted(&site, "app", "read answer < /dev/tty", "");
    for options in ["--sandbox", "--disable-sandbox"] {
        let script = format!("timeout 100 script --quiet --return --command '$EBB app-1 {options}' /dev/null");
        site.sh(&script).exits(21).prints("/dev/tty: No such device");
    }
}

#[test]
fn a_script_that_signals_its_own_group_harms_nothing_else() {
    let site = Site::new();
    scripted(&site, "app", "trap 'trap : TERM; kill 0' EXIT; sleep 100 &", "");
    site.ebb(&["app-1"]).ok();
    scripted(&site, "app", "kill 0", "");
    site.ebb(&["app-1", "--rebuild"]).exits(21).says("a command failed").says("SIGTERM").lacks("memory");
}

#[test]
fn the_first_error_survives_long_output_on_both_sides() {
    let site = Site::new();
    let script = "seq 1500000; echo 'a.c:1:1: fatal error: zork.h: No such file or directory'
        seq 2000000; echo 'b.c:1:1: error: a later one'; exit 2";
    scripted(&site, "app", script, "");
    site.ebb(&["app-1"]).exits(21).says("| a.c:1:1: fatal error: zork.h").says("the header zork.h is missing");
}

const TOKEN: &str = "first-half'second-half\nanother-line";

fn with_token(site: &Site, script: &str) -> Run {
    let mut command = site.command("bash");
    command.env("EBB", crate::common::EBB).env("TOKEN", TOKEN).env("EBB_PASS_ENV_VARS", "TOKEN");
    run(command.args(["-ec", script])).lacks("first-half").lacks("second-half").lacks("another-line")
}

#[test]
fn a_passed_value_reaches_no_log_script_or_message() {
    let site = Site::new();
    site.write(
        "blocks/Leaky.lua",
        r#"return { doc = "Tells all", sanity = function() return {} end, steps = { install = function(ctx)
          ctx:warn("got " .. ctx.env.TOKEN)
          ctx:run({ "echo", ctx.env.TOKEN })
          ctx:sh([[set -x; test "$TOKEN"; set +x; printf %s "${TOKEN:0:5}"; sleep 0.2; echo "${TOKEN:5}"]])
          ctx:sh([[head -c 1048570 /dev/zero | tr '\0' x; echo "$TOKEN"]])
          ctx:run({ "sh", "-c", 'printf "%295s%s" "" "$0"; test -e "$MENDED"', ctx.env.TOKEN },
            { env = { HEADER = "Bearer " .. ctx.env.TOKEN, MENDED = ctx.params.description } })
        end } }"#,
    );
    site.recipe("app", "1", &format!("easyblock = 'Leaky'\ndescription = {:?}", site.at("mended")));
    let (ebb, no_trace) = ("$EBB --include-easyblocks=blocks app-1", "! grep -rl -e -half -e another-line prefix");
    with_token(&site, &format!("{ebb} -x")).ok().prints("${TOKEN}");
    with_token(&site, ebb).exits(18).says("got ${TOKEN}").lacks("fir");
    site.sh(no_trace).ok();
    let reopened = r#"prefix/build/*/shell.sh -c 'test "$HEADER" = "Bearer $TOKEN" && echo ${#TOKEN}'"#;
    with_token(&site, reopened).ok().prints(&TOKEN.len().to_string());

    with_token(&site, &format!("touch mended; {ebb}")).ok();
    site.sh(no_trace).ok();
    // A value of two lines may come in two reads, and is then hidden piece by piece.
    assert!(site.read("prefix/software/app/1/easybuild/ebb-build.log").contains("x${TOKEN}"));
}
