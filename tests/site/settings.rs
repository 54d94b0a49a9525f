//! The settings that sites use, and EasyBuild's flags that ebb lacks.

use crate::common::Site;

#[test]
fn a_flag_of_easybuilds_is_accepted_or_explained() {
    let site = Site::new();
    site.recipe("app", "1", "easyblock = \"Bundle\"");
    site.does("app-1 -D --allow-loaded-modules EasyBuild --ignore-locks --color=never").ok().prints("app/1");
    site.does("app-1 --software-version=2").exits(2).says("ebb lacks EasyBuild's --software-version").says("try-");
    site.does("--new-pr").exits(2).says("run EasyBuild itself");
    site.does("--nonsense").exits(2).says("Usage: ebb [OPTIONS] [RECIPE]...\n");
}

#[test]
fn the_folders_and_records_of_a_build_follow_the_settings() {
    let site = Site::new();
    site.sh("mkdir -p scratch root/usr/lib/pkgconfig; git init -q --bare archive.git").ok();
    site.write("home/.gitconfig", "[user]\nname = Builder\nemail = builder@example.org\n");
    let command =
        "touch $TMPDIR/made; find -L $SCRATCH -name made; echo %(sysroot)s $PKG_CONFIG_PATH > %(installdir)s/seen";
    let command = command.replace("find -L $SCRATCH -name made", &format!("ls {}/*/made", site.at("scratch")));
    site.recipe("app", "1", &format!("easyblock = \"Bundle\"\npostinstallcmds = {{ {command:?} }}"));
    site.does("app-1 --tmpdir=scratch --sysroot=root --zip-logs=bzip2 --debug --repositorypath=archive,inner").ok();
    assert_eq!(site.read("prefix/software/app/1/seen"), format!("{0} {0}/usr/lib/pkgconfig\n", site.at("root")));
    site.sh("bzcat $EBB_PREFIX/software/app/1/easybuild/ebb-build.log.bz2").ok().prints("  TZ=UTC");
    assert_eq!(site.read("archive/inner/app/app-1.lua"), site.read("recipes/app-1.lua"));
    site.does("app-1 --rebuild --tmpdir=scratch --repository=GitRepository --repositorypath=archive.git")
        .ok()
        .lacks("warning");
    site.sh("git -C archive.git show --stat").ok().prints("Built app/1").prints("app/app-1.lua");

    site.recipe("Python", "3", "");
    site.does("Python-3 --sysroot=root").exits(1).says("setting sysroot in EB_Python").says("--easybuild");
}

#[test]
fn a_licence_agreement_must_be_accepted() {
    let site = Site::new();
    let step = "steps = { prepare = function(ctx) ctx:expect_eula(ctx.name, 'https://example.org/eula') end }";
    site.write("blocks/Closed.lua", format!("return {{ doc = 'x', parent = 'Bundle', {step} }}"));
    site.recipe("Vendor-tool", "1", "easyblock = \"Closed\"");
    site.does("Vendor-tool-1 --include-easyblocks=blocks --accept-eula-for=Vendor")
        .exits(14)
        .says("--accept-eula-for=Vendor-tool");
    site.does("Vendor-tool-1 --include-easyblocks=blocks --accept-eula-for=CUDA,Vendor.*").ok();
}

#[test]
fn check_site_says_what_a_switch_meets_and_changes_nothing() {
    let site = Site::new();
    site.eb_recipe("plain", "1", "Bundle", "dependencies = [('gone', '1')]");
    site.eb_recipe("own", "1", "SiteBlock", "");
    site.write("recipes/broken-1.eb", "name = ");
    site.write("prefix/modules/all/old/1.lua", "-- by hand");
    site.write(
        "home/.config/easybuild/config.cfg",
        "[config]\nhooks = /site/hooks.py\nrpath-filter = /x\ncolor = never\n",
    );
    let listing = || site.sh("find . -printf '%p %C@\\n' | sort").ok().stdout;
    let before = listing();
    let screen = site.does("--check-site").ok().prints("Recipes: 3").prints("1 need --easybuild=PATH");
    let screen = screen.prints("easyblock SiteBlock").prints("broken-1.eb").prints("gone/1").prints("2 stop a build");
    let screen = screen.prints("1 cannot matter").prints("1 of EasyBuild's").prints("has all that ebb uses");
    assert!(screen.stdout.lines().count() < 25 && screen.stderr.is_empty(), "{screen}");
    site.with(&[("PATH", "/nowhere")], "--check-site --json").ok().prints("qemu-user");
    assert_eq!(listing(), before);
}
