//! Staging, publishing, marking and undoing, as Lmod then shows it.

use crate::common::Site;

const AVAIL: &str = "module --ignore-cache -t avail 2>&1";

#[test]
fn a_hidden_build_is_published_with_the_very_same_files() {
    let site = Site::new();
    site.program("app", "1", "one", "");
    site.does("app-1 --hidden").ok();
    let inode = || site.sh("stat -c %i prefix/software/app/1/bin/app").ok().stdout;
    let before = inode();
    site.with_modules("prefix", &format!("{AVAIL}; module load app/.1; app")).ok().prints("one").lacks("app/1");

    site.does("--unhide app/1 -D").ok().prints("would unhide app/.1");
    assert!(!site.has("prefix/modules/all/app/1.lua"));
    site.does("--unhide app/1").ok();
    site.with_modules("prefix", &format!("{AVAIL}; module load app; app")).ok().prints("app/1").prints("one");
    site.does("app-1").ok();
    assert_eq!(inode(), before);
    site.does("--list-installed").ok().lacks("stale").lacks("app/.1");
    site.does("--verify").ok();
}

#[test]
fn marks_act_at_once_and_outlast_a_rebuild() {
    let site = Site::new();
    ["1", "2", "3"].iter().for_each(|version| site.program("app", version, &format!("v{version}"), ""));
    site.program("user", "1", "user", r#"dependencies = { { "app", "3" } }"#);
    site.does("app-1 app-2 user-1 -r").ok();
    site.does("--hide app/3").ok();
    site.does("--set-default-module app/1").ok();
    site.ebb(&["--deprecate", "app/2", "--deprecate-message=Use \"1\" $(touch ran)."]).ok();
    for _ in 0..2 {
        site.with_modules("prefix", AVAIL).ok().prints("app/2").lacks("app/3");
        site.with_modules("prefix", "module load app; app; module purge; module load user; app").ok().prints("v1\nv3");
        site.with_modules("prefix", "module load app/2").ok().says("app/2 is deprecated. Use \"1\" $(touch ran).");
        site.does("--verify").ok();
        site.does("app-1 app-2 app-3 --rebuild").ok();
    }
    assert!(!site.has("ran"));
    site.does("--unhide app/3").ok();
    site.does("--undeprecate app/2").ok();
    site.does("--uninstall app/1").ok();
    site.with_modules("prefix", "module load app; app; module load app/2").ok().prints("v3").lacks("deprecated");
    site.does("app-1 --set-default-module").ok();
    site.with_modules("prefix", "module load app; app").ok().prints("v1");
}

#[test]
fn a_rollback_brings_back_the_files_and_the_module() {
    let site = Site::new();
    site.program("app", "1", "good", r#"modextravars = { MOOD = "calm" }"#);
    site.does("app-1 --arch=nehalem").ok();
    site.does("--rollback app/1").exits(1).says("no earlier install");
    site.program("app", "1", "bad", r#"modextravars = { MOOD = "wild" }"#);
    site.does("app-1 --rebuild --arch=nehalem").ok();
    let used = || site.with_modules("prefix/nehalem", "module load app; echo $(app) $MOOD").ok();
    site.does("--rollback app/1 -D").ok().prints("would roll back");
    used().prints("bad wild");

    site.does("--rollback app/1").ok();
    used().prints("good calm");
    site.does("--verify").ok();
    let history = site.does("--history app/1").ok().prints("rebuilt by").prints("rolled back by").prints("--rebuild");
    history.prints(r#"{"MOOD":"calm"} -> {"MOOD":"wild"}"#);
    site.does("--rollback app/1").ok();
    used().prints("bad wild");
}

#[test]
fn a_rollback_is_refused_if_the_earlier_install_has_lost_a_dependency() {
    let site = Site::new();
    site.chain();
    site.does("mid-1 -r").ok();
    site.program("mid", "1", "alone", "");
    site.does("mid-1 --rebuild").ok();
    site.does("--uninstall low/1").ok();
    site.does("--rollback mid/1").exits(1).says("needs low/1, which is gone");
}

#[test]
fn a_damaged_install_is_repaired_from_the_cache() {
    let site = Site::new();
    site.program("app", "1", "whole", "");
    site.does("--generate-key=key").ok();
    site.does("app-1 --binary-cache=cache --signing-key=key.key --push").ok();
    site.sh("rm prefix/software/app/1/bin/app").ok();
    site.does("app-1 --rebuild --binary-cache=cache --trusted-key=key.pub").ok();
    site.does("--verify").ok();
    site.does("--history app/1").ok().prints("restored from the binary cache");
}

#[test]
fn the_replaced_install_is_kept_whichever_module_names_it() {
    let site = Site::new();
    site.program("app", "1", "good", r#"modextravars = { MOOD = "calm" }"#);
    site.does("app-1").ok();
    site.program("app", "1", "bad", r#"modextravars = { MOOD = "wild" }"#);
    site.does("app-1 --rebuild --hidden --set-default-module").ok();
    assert!(!site.has("prefix/modules/all/app/.modulerc.lua"));
    site.sh("echo 'setenv(\"HAND\", 1)' >> prefix/modules/all/app/.1.lua").ok();
    site.does("--rollback app/1").ok().says("edited by hand");
    for module in ["app/1", "app/.1"] {
        site.with_modules("prefix", &format!("module load {module}; echo $(app) $MOOD")).ok().prints("good calm");
    }
    // A damaged install does not take the place of the one that is kept.
    site.sh("rm prefix/software/app/1/bin/app").ok();
    site.program("app", "1", "new", "");
    site.does("app-1 --rebuild").ok();
    site.does("--rollback app/1").ok();
    site.with_modules("prefix", "module load app/1; app").ok().prints("bad");
}

#[test]
fn the_cache_does_not_get_round_a_licence_agreement() {
    let site = Site::new();
    site.write(
        "blocks/Own.lua",
        "return { parent = 'Bundle', steps = { prepare = function(ctx) ctx:expect_eula('app', 'x') end } }",
    );
    site.recipe("app", "1", "easyblock = 'Own'");
    site.does("--generate-key=key").ok();
    let build = "app-1 --include-easyblocks=blocks --binary-cache=cache --trusted-key=key.pub";
    site.does(&format!("{build} --accept-eula-for=app --signing-key=key.key --push")).ok();
    site.does("--uninstall app/1").ok();
    site.does(build).exits(14).says("--accept-eula-for=app");
    site.does(&format!("{build} --accept-eula-for=app")).ok().prints("from cache");
}
