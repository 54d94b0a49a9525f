//! Flags, variables and settings files.

use crate::common::{Site, run};

fn setting(site: &Site, name: &str, args: &[&str], env: &[(&str, &str)]) -> String {
    let mut command = site.ebb_command(&[&["--show-full-config", "--json"], args].concat());
    run(command.envs(env.iter().copied())).ok().json()[name]["value"].as_str().unwrap().to_owned()
}

#[test]
fn each_layer_beats_those_below_it() {
    let site = Site::new();
    let files = [
        "xdg/easybuild.d/site.cfg",
        "xdg/ebb/config.cfg",
        "home/.config/easybuild/config.cfg",
        "home/.config/ebb/config.cfg",
    ];
    for (index, file) in files.iter().enumerate() {
        site.write(file, format!("[config]\nbuildpath = /{index}\n"));
        assert_eq!(setting(&site, "buildpath", &[], &[]), format!("/{index}"));
    }
    site.write("named.cfg", "[config]\nbuildpath = /named\n");
    let (named, variables) =
        ("--configfiles=named.cfg", [("EASYBUILD_BUILDPATH", "/theirs"), ("EBB_BUILDPATH", "/ours")]);
    assert_eq!(setting(&site, "buildpath", &[named], &[]), "/named");
    assert_eq!(setting(&site, "buildpath", &[], &[("EASYBUILD_CONFIGFILES", "named.cfg")]), "/named");
    assert_eq!(setting(&site, "buildpath", &[named], &variables[..1]), "/theirs");
    assert_eq!(setting(&site, "buildpath", &[named], &variables), "/ours");
    assert_eq!(setting(&site, "buildpath", &[named, "--buildpath", "/flag"], &variables), "/flag");
}

#[test]
fn switches_turn_on_and_off_in_every_layer() {
    let site = Site::new();
    assert_eq!(setting(&site, "rpath", &[], &[]), "true");
    assert_eq!(setting(&site, "rpath", &["--rpath", "--disable-rpath"], &[]), "false");
    assert_eq!(setting(&site, "rpath", &["--disable-rpath", "--rpath"], &[]), "true");
    assert_eq!(setting(&site, "rpath", &[], &[("EASYBUILD_DISABLE_RPATH", "1")]), "false");
    assert_eq!(setting(&site, "rpath", &[], &[("EASYBUILD_RPATH", "False")]), "false");
    assert_eq!(setting(&site, "rebuild", &[], &[("EASYBUILD_REBUILD", "1")]), "true");
    assert_eq!(setting(&site, "rebuild", &[], &[("EASYBUILD_ENABLE_REBUILD", "1")]), "true");
    assert_eq!(setting(&site, "rebuild", &[], &[("EASYBUILD_DISABLE_REBUILD", "0")]), "false");
    assert_eq!(setting(&site, "rebuild", &["--disable-rebuild"], &[("EASYBUILD_REBUILD", "1")]), "false");
}

#[test]
fn a_file_may_be_saved_in_any_usual_way() {
    let site = Site::new();
    let text = b"\xef\xbb\xbf# r\xe9glages\r\n[DEFAULT]\r\nroot = /site\r\n[config]\r\nbuildpath:\t%(root)s/100%%\r\nfilter_deps = a,\r\n  b\r\n";
    site.write("home/.config/easybuild/config.cfg", text);
    assert_eq!(setting(&site, "buildpath", &[], &[]), "/site/100%");
    assert_eq!(setting(&site, "filter-deps", &[], &[]), "a,b");
    site.ebb(&["--show-config"]).ok().prints("config.cfg:5)").lacks("warning");

    site.write("home/.config/easybuild/config.cfg", "buildpath = /a#b  # fast\ninstallpath = \"/c d\"\n");
    assert_eq!(setting(&site, "buildpath", &[], &[]), "/a#b");
    assert_eq!(setting(&site, "installpath", &[], &[]), "/c d");
}

#[test]
fn what_we_do_not_support_is_named() {
    let site = Site::new();
    site.write("home/.config/easybuild/config.cfg", "[config]\nlocks-dir = /x\nhooks = /site/hooks.py\n");
    let variables = [("EASYBUILD_GITHUB_USER", "x"), ("EBB_PARALEL", "2"), ("EASYBUILD_ARCH", "nehalem")];
    let shown = run(site.ebb_command(&["--show-config"]).envs(variables))
        .ok()
        .says("config.cfg:2: ebb does not support the setting locks-dir");
    shown
        .says("config.cfg:3")
        .says("EASYBUILD_GITHUB_USER")
        .says("did you mean parallel?")
        .says("EBB_ARCH")
        .lacks("= nehalem");
    site.ebb(&["--new-pr"]).exits(2).says("--new-pr");
}

#[test]
fn a_setting_that_could_change_the_result_stops_a_build() {
    let site = Site::new();
    site.recipe("demo", "1", "easyblock = 'Bundle'");
    site.write("blocks/tarball.py", "from easybuild.framework.easyblock import EasyBlock\n");
    for (line, name, words) in [
        ("rpath-filter = /other", "rpath-filter", "does not support the setting rpath-filter"),
        ("groups = staff", "groups", "did you mean group?"),
        ("disable-lib64-lib-symlink = 1", "lib64-lib-symlink", "does not support"),
        ("search-path-linker = lib_path", "search-path-linker", "does not support"),
        ("hooks = /site/hooks.py", "hooks", "names Python (/site/hooks.py)"),
        ("include-easyblocks = blocks/*.py,recipes", "include-easyblocks", "names Python (blocks/"),
        ("include-easyblocks = blocks", "include-easyblocks", "names Python (blocks/tarball.py)"),
    ] {
        site.write("home/.config/easybuild/config.cfg", format!("[config]\n{line}\n"));
        let way_out = format!("--ignore-settings={name}");
        site.ebb(&["demo-1"]).exits(2).says("config.cfg:2: ").says(words).says(&way_out);
        site.ebb(&["demo-1", "-D"]).ok().prints("demo/1").says(words);
        site.ebb(&["demo-1", "-D", &way_out]).ok().lacks("warning");
    }
    run(site.ebb_command(&["demo-1"]).env("EASYBUILD_ARCH", "nehalem")).exits(2).says("write EBB_ARCH");
    site.ebb(&["demo-1", "--ignore-settings=prefix"]).exits(2).says("ebb has the setting prefix");
    assert!(!site.has("prefix/software"));
    site.write("home/.config/ebb/config.cfg", "ignore-settings = include-easyblocks");
    site.ebb(&["demo-1"]).ok().prints("module load demo/1");
}

#[test]
fn a_harmless_setting_does_not() {
    let site = Site::new();
    site.recipe("demo", "1", "easyblock = 'Bundle'");
    let text = "[config]\nrepositorypath = %(DEFAULT_REPOSITORYPATH)s\nmodule-depends-on = True\nsysroot = /other\n\
                suffix-modules-path = all\nset-default-module = False\nhooks = hooks.py\n";
    site.write("xdg/easybuild.d/site.cfg", text);
    site.write("hooks.lua", "");
    let variables = [("EASYBUILD_SYSROOT", ""), ("EASYBUILD_DISABLE_TRACE", "1"), ("EBB_HOOKS", "hooks.lua")];
    run(site.ebb_command(&["demo-1"]).envs(variables)).ok().lacks("setting").prints("module load demo/1");
}

#[test]
fn a_file_has_lists_on_several_lines_and_variables() {
    let site = Site::new();
    site.write(
        "xdg/easybuild.d/site.cfg",
        "[DEFAULT]\nROOT = /site\nUNUSED = 1\nprefix = /p\ninstallpath = /i\n\
        [config]\ninstallpath-modules = %(installpath)s/%(ROOT)s\n",
    );
    let text = "[DEFAULT]\nROOT = mine\n[config]\nfilter-deps =\n  zlib  # the system's\n  CMake=3.1\nhide-deps = a, b\n\
                sourcepath = $HOME/s\n  ${LANG}/t\noptarch = $ORIGIN\n";
    site.write("home/.config/easybuild/config.cfg", text);
    assert_eq!(setting(&site, "filter-deps", &[], &[]), "zlib,CMake=3.1");
    assert_eq!(setting(&site, "hide-deps", &[], &[]), "a,b");
    assert_eq!(setting(&site, "sourcepath", &[], &[("LANG", "/l")]), format!("{}:/l/t", site.at("home/s")));
    assert_eq!(setting(&site, "optarch", &[], &[]), "$ORIGIN");
    assert_eq!(setting(&site, "installpath", &[], &[]), "/i");
    assert_eq!(setting(&site, "installpath-modules", &[], &[]), "/i/mine");
    site.ebb(&["--show-config"]).ok().lacks("warning");
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let site = Site::new();
    let text = "[config]\r\ninstallpath-modules = # none yet\r\nbuildpath = /café\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = text.chars().map(|c| c as u8).collect();
    for bytes in [utf16, latin1, format!("\u{feff}{text}").into_bytes(), text.replace('\n', "").into_bytes()] {
        site.write("saved.cfg", bytes);
        assert_eq!(setting(&site, "buildpath", &["--configfiles=saved.cfg"], &[]), "/café");
        assert_eq!(setting(&site, "installpath-modules", &["--configfiles=saved.cfg"], &[]), "");
    }
}

#[test]
fn nothing_is_built_in_a_folder_that_a_search_path_cannot_hold() {
    let site = Site::new();
    site.recipe("demo", "1", "easyblock = 'Bundle'");
    for flag in ["prefix", "installpath-software", "installpath-modules", "buildpath"] {
        site.ebb(&["demo-1", &format!("--{flag}=apps:2026")]).exits(2).says("has a colon in its path");
    }
    assert!(!site.has("apps:2026"));
}

#[test]
fn a_bad_value_is_traced_to_where_it_was_set() {
    let site = Site::new();
    run(site.ebb_command(&["--show-config"]).env("EASYBUILD_MODULE_SYNTAX", "Perl"))
        .exits(2)
        .says("EASYBUILD_MODULE_SYNTAX");
    let levels: String = (1..8).map(|i| format!("a{i} = {}\n", format!("%(a{})s", i - 1).repeat(30))).collect();
    for (text, message) in [
        ("rpath = maybe", "bad.cfg:2: rpath is on or off"),
        ("words", "bad.cfg:2: cannot read"),
        ("prefix = %(x)s", "%(x)s is not defined"),
        ("buildpath = $ABSENT/build", "bad.cfg:2: buildpath uses the variable $ABSENT"),
        ("buildpath = /b/$(whoami)", "bad.cfg:2: buildpath holds `$(whoami)`"),
        ("buildpath = “/b”", "bad.cfg:2: buildpath has a quote"),
        ("sourcepath = '/a':'/b'", "bad.cfg:2: sourcepath has a quote"),
        ("buildpath = /b ; fast", "start a comment with #"),
        ("filter-deps = zlib CMake", "put commas between names"),
        ("hide-deps = ['zlib', 'CMake']", "put commas between names"),
        ("hide-toolchains = GCC;foss", "put commas between names"),
        ("buildpath = /a\n  sourcepath = /b", "bad.cfg:2: the indented line `sourcepath = /b`"),
        ("hide-deps = a\n  group = b", "bad.cfg:2: the indented line `group = b`"),
        (&format!("buildpath = %(a7)s\n[DEFAULT]\na0 =\n{levels}"), "bad.cfg:2: the value would be longer"),
    ] {
        site.write("bad.cfg", format!("[config]\n{text}\n"));
        site.ebb(&["--show-config", "--configfiles=bad.cfg"]).exits(2).says(message);
    }
    site.ebb(&["--show-config", "--configfiles=absent.cfg"]).exits(2).says("absent.cfg");
}

#[test]
fn a_link_named_eb_behaves_the_same() {
    let site = Site::new();
    crate::support::tool(&site, "old", "");
    site.sh("ln -s $EBB eb; ./eb tool-1").ok().prints("module load tool/1");
}

#[test]
fn completions_and_the_man_page_work_in_their_tools() {
    let site = Site::new();
    site.sh("eval \"$($EBB --completions=bash)\"; COMP_WORDS=(ebb --rebuild-s); COMP_CWORD=1; _ebb ebb --rebuild-s ebb; echo $COMPREPLY").ok().prints("--rebuild-stale");
    site.sh("$EBB --man > ebb.1; groff -man -Tascii -P-cbou ebb.1").ok().prints("--robot-paths");
}
