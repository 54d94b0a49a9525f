//! Modules, through real Lmod and real Environment Modules.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::common::{Run, Site, run};
use crate::support::*;

fn modulecmd(site: &Site) -> String {
    let unpacked =
        std::env::var("TEST_ENVIRONMENT_MODULES").expect("tests/run unpacks Environment Modules and sets this");
    // A copy, because the sandbox hides what lies in /tmp or /var/tmp and belongs to no build.
    site.write("modulecmd.tcl", std::fs::read(format!("{unpacked}/usr/lib/modulecmd.tcl")).unwrap());
    site.write("modulecmd", format!("#!/bin/sh\nexec tclsh '{}' \"$@\"\n", site.at("modulecmd.tcl")));
    site.at("modulecmd")
}

fn with_environment_modules(site: &Site, script: &str) -> Run {
    let function = format!("module() {{ eval \"$('{}' bash \"$@\")\"; }}", modulecmd(site));
    site.sh(&format!("export MODULEPATH='{}'; {function}\n{script}", site.at("prefix/modules/all")))
}

#[test]
fn a_module_has_the_paths_that_the_install_calls_for() {
    let site = Site::new();
    tool(&site, "old", "");
    scripted(&site, "helper", "", "");
    let script = "cd \"$I\"; mkdir -p bin sbin include lib/{pkgconfig,girepository-1.0,python3.9/site-packages} share/{man/man1,aclocal} data
        touch bin/a include/a lib/{a,pkgconfig/a,girepository-1.0/a} share/{man/man1/a,aclocal/a} data/a a.jar";
    let more = r#"dependencies = { { "tool", "1" } }
        builddependencies = { { "helper", "1" } }
        moduleclass = "lib"
        modextrapaths = { DATA = { "data", "absent" }, PATH = "data", WORDS = { paths = { "data", "" }, delimiter = ";", prepend = false } }
        modextravars = { HERE = "%(installdir)s/data", COUNT = 3 }
        modloadmsg = "Please cite us""#;
    scripted(&site, "c++-kit.x", script, more);
    site.ebb(&["c++-kit.x-1", "-r"]).ok();
    let show = "module load c++-kit.x; env | grep -v '^_' | grep -E 'kit|KIT|COUNT|HELPER' | sed \"s|$EBB_PREFIX/software/||g; s|c++-kit.x/1|@|g\" | sort";
    let expected = "ACLOCAL_PATH=@/share/aclocal\nCLASSPATH=@/a.jar\nCMAKE_PREFIX_PATH=@:tool/1\nCOUNT=3\nCPATH=@/include\nDATA=@/data\n\
        EBROOTCPLUSPLUSMINKITX=@\nEBVERSIONCPLUSPLUSMINKITX=1\nGI_TYPELIB_PATH=@/lib/girepository-1.0\nHERE=@/data\nLD_LIBRARY_PATH=@/lib\n\
        LIBRARY_PATH=@/lib\nLOADEDMODULES=tool/1:@\n";
    let loaded =
        site.with_modules("prefix", show).ok().prints(expected).says("Please cite us").prints("MANPATH=@/share/man");
    loaded.prints("PATH=@/data:@/bin:tool/1/bin:/usr/bin").prints(
        "PKG_CONFIG_PATH=@/lib/pkgconfig\nPYTHONPATH=@/lib/python3.9/site-packages\nWORDS=@/data;@\nXDG_DATA_DIRS=@/share:/usr/local/share:/usr/share\n",
    );
    site.with_modules("prefix", "module load c++-kit.x; module unload c++-kit.x; echo \"[$WORD$HERE$DATA]\"")
        .ok()
        .prints("[]");
    site.sh("test -L prefix/software/c++-kit.x/1/lib64; cmp prefix/modules/{lib,all}/c++-kit.x/1.lua").ok();
}

/// Seeded, with the pieces that end or escape a string in Lua, Tcl or a shell.
fn awkward_texts(count: usize) -> Vec<String> {
    let pieces = [
        "\"",
        "'",
        "\n",
        "\\",
        "$(touch pwned)",
        "`touch pwned`",
        "]==]",
        "]]",
        "]=",
        "[exit]",
        "$HOME",
        "{",
        "}",
        "%",
        "é",
        ";",
        "#",
        " ",
        "\t",
        "!",
        "a",
        "\\n",
    ];
    let text = prop::collection::vec(prop::sample::select(pieces.to_vec()), 1..8)
        .prop_map(|pieces| format!("<{}>", pieces.concat()));
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| text.new_tree(&mut runner).unwrap().current()).collect()
}

fn lua_string(text: &str) -> String {
    format!("\"{}\"", text.bytes().map(|byte| format!("\\{byte:03}")).collect::<String>())
}

#[test]
fn any_text_survives_as_text() {
    let texts = awkward_texts(150);
    // Half of them end in a variable that is looked up on loading.
    let variable = |(index, text): (usize, &String)| match index % 2 {
        0 => format!("V{index} = {{ value = {}, resolve_env_vars = false }},", lua_string(text)),
        _ => format!(
            "V{index} = {},",
            lua_string(&(text.replace('$', "$$").strip_suffix('>').unwrap().to_owned() + "$END"))
        ),
    };
    let variables: String = texts.iter().enumerate().map(variable).collect();
    let prose = texts.join("\n");
    let more = format!("modextravars = {{ {variables} }}\ndescription = {0}\nmodloadmsg = {0}", lua_string(&prose));
    let print = format!(
        "export END='>'; module load text/1; for i in {{0..{}}}; do name=V$i; printf '%s\\0' \"${{!name}}\"; done",
        texts.len() - 1
    );
    type Tool = fn(&Site, &str) -> Run;
    let lmod: Tool = |site, script| site.with_modules("prefix", script);
    for (syntax, tool) in [("--module-syntax=Lua", lmod), ("--module-syntax=Tcl", with_environment_modules)] {
        let site = Site::new();
        scripted(&site, "text", "", &more);
        site.ebb(&["text-1", syntax]).ok();
        let loaded = tool(&site, &print).ok().says(&prose);
        for (found, text) in loaded.stdout.split_terminator('\0').zip(&texts) {
            assert_eq!(found, text, "{syntax}");
        }
        assert_eq!(loaded.stdout.matches('\0').count(), texts.len());
        tool(&site, "module help text/1 2>&1").ok().prints(&prose);
        assert!(!site.has("pwned"));
    }
}

#[test]
fn tcl_modules_work_with_both_tools_and_replace_lua_ones() {
    let site = Site::new();
    tool(&site, "old", "");
    scripted(
        &site,
        "app",
        "",
        "dependencies = { { 'tool', '1' } }\nmodtclfooter = 'setenv FOOTER yes'\nmodaliases = { hi = 'echo hi' }",
    );
    site.ebb(&["tool-1"]).ok();
    site.ebb(&["tool-1", "app-1", "--rebuild", "--module-syntax=Tcl"]).ok();
    assert!(!site.has("prefix/modules/all/tool/1.lua") && !site.has("prefix/modules/base/tool/1.lua"));
    let script = "module load app/1; echo $(tool) $FOOTER; alias hi; module unload app/1; echo \"[$WORD]\"";
    with_environment_modules(&site, script).ok().prints("old yes\nalias hi='echo hi'\n[]\n");
    site.with_modules("prefix", script).ok().prints("old yes\nalias hi='echo hi'\n[]\n");

    scripted(&site, "user", "tool; test $FOOTER", "dependencies = { { 'app', '1' } }");
    let mut command = site.ebb_command(&["user-1", "--module-syntax=Tcl", "--modules-tool=EnvironmentModules"]);
    run(command.env("MODULES_CMD", modulecmd(&site))).ok();
}

#[test]
fn accents_and_tabs_in_a_tcl_module_survive_both_tools() {
    let site = Site::new();
    scripted(&site, "text", "", "modextravars = { WORD = 'caf\u{e9}\t\u{20ac}' }; description = 'cr\u{e8}me\there'");
    site.ebb(&["text-1", "--module-syntax=Tcl"]).ok();
    let script = "module load text/1; echo \"$WORD\"; module whatis text/1 2>&1";
    for run in [site.with_modules("prefix", script), with_environment_modules(&site, script)] {
        run.ok().prints("caf\u{e9}\t\u{20ac}\n").prints("cr\u{e8}me here");
    }
}

#[test]
fn a_tcl_module_loads_without_the_commands_of_environment_modules_5() {
    let site = Site::new();
    tool(&site, "old", "");
    scripted(
        &site,
        "app",
        "",
        "dependencies = { { 'tool', '1' } }; modextravars = { A = { value = 'b', pushenv = true } }",
    );
    site.ebb(&["app-1", "-r", "--module-syntax=Tcl"]).ok();
    site.write(
        "older/app/1",
        "#%Module\nrename depends-on {}\nrename pushenv {}\n".to_owned() + &site.read("prefix/modules/all/app/1"),
    );
    with_environment_modules(&site, "module use $PWD/older; module load app/1; echo $(tool) $A").ok().prints("old b\n");
}

#[test]
fn lmod_is_asked_with_the_sites_own_functions() {
    let site = Site::new();
    site.write("site/SitePackage.lua", "sandbox_registration({ ours = function() return 'seven' end })");
    site.write("vendor/blas/7.lua", "setenv('VENDOR_BLAS', ours())");
    scripted(&site, "app", "test $VENDOR_BLAS = seven", "dependencies = { { 'blas/7', EXTERNAL_MODULE } }");
    site.sh("MODULEPATH=$PWD/vendor LMOD_PACKAGE_PATH=$PWD/site $EBB app-1").ok();
}

#[test]
fn an_external_module_is_loaded_for_the_build_and_by_the_module() {
    let site = Site::new();
    site.write("vendor/blas/7.lua", "setenv('VENDOR_BLAS', 'seven')");
    scripted(&site, "app", "test $VENDOR_BLAS = seven", "dependencies = { { 'blas/7', EXTERNAL_MODULE } }");
    run(site.ebb_command(&["app-1", "--arch=x86_64"]).env("MODULEPATH", site.path("vendor"))).ok();
    site.with_modules("prefix/x86_64", "module use $PWD/vendor; module load app; echo $VENDOR_BLAS")
        .ok()
        .prints("seven");
}

#[test]
fn a_hidden_module_loads_but_is_not_listed() {
    let site = Site::new();
    scripted(&site, "app", "", "hidden = true");
    site.ebb(&["app-1"]).ok();
    site.with_modules("prefix", "module -t avail 2>&1; module load app/.1; echo $EBVERSIONAPP")
        .ok()
        .lacks("app/")
        .prints("1\n");
}

#[test]
fn a_variable_name_that_is_code_is_refused() {
    let site = Site::new();
    scripted(&site, "app", "", "modextravars = { ['A;touch pwned'] = 'x' }");
    site.ebb(&["app-1"]).exits(24).says("cannot be the name of a variable");
}

#[test]
fn a_build_gets_the_versions_and_the_order_that_module_load_would_give() {
    for footer in ["", "modluafooter = 'setenv(\"NOTE\", \"x\")'"] {
        let site = Site::new();
        let offer = |name: &str, version: &str, more: &str| {
            let who = format!(
                "mkdir %(installdir)s/bin; cd %(installdir)s/bin; echo 'echo {name}/{version}' > who; chmod +x who"
            );
            site.recipe(name, version, &format!("easyblock = 'Bundle'\npostinstallcmds = {{ [[{who}]] }}\n{more}"));
        };
        offer("lib", "1", "");
        offer("lib", "2", "");
        offer("new", "1", "dependencies = { { 'lib', '2' } }");
        offer("old", "1", "dependencies = { { 'lib', '1' } }");
        offer("last", "1", footer);
        let needs = "builddependencies = { { 'new', '1' }, { 'old', '1' } }\ndependencies = { { 'lib', '2' }, { 'last', '1' } }";
        let look = "echo $(who) $EBVERSIONLIB $(echo $PATH | grep -c /lib/1/) > \"$I/seen\"";
        crate::support::scripted(&site, "app", look, needs);
        site.ebb(&["app-1", "-r"]).ok();
        assert_eq!(site.read("prefix/software/app/1/seen"), "last/1 2 0\n");
    }
}

#[test]
fn variables_name_others_as_they_are_on_loading_and_pushenv_gives_the_old_value_back() {
    let variables = "modextravars = { A = '$EBROOTTOOL/bin:${EBVERSIONAPP}:$HOME:$UNSET:$(id):$$HOME', \
        EDITOR = { value = 'ours', pushenv = true } }";
    let script =
        "export HOME=/else EDITOR=mine; module load app/1; echo \"$A $EDITOR\"; module unload app; echo [$A] $EDITOR";
    type Tool = fn(&Site, &str) -> Run;
    let lmod: Tool = |site, script| site.with_modules("prefix", script);
    // Lmod 8.6 cannot undo the `pushenv` of any Tcl module.
    for (syntax, module, after) in [("Lua", lmod, "mine"), ("Tcl", lmod, ""), ("Tcl", with_environment_modules, "mine")]
    {
        let site = Site::new();
        tool(&site, "word", "");
        scripted(&site, "app", "", &format!("dependencies = {{ {{ 'tool', '1' }} }}\n{variables}"));
        scripted(&site, "user", "echo \"$A\" >\"$I/seen\"", "dependencies = { { 'app', '1' } }");
        site.ebb(&["-r", "user-1", &format!("--module-syntax={syntax}")]).ok();
        let start = format!("{}/bin:1:", site.at("prefix/software/tool/1"));
        module(&site, script).ok().prints(&format!("{start}/else::$(id):$HOME ours\n[] {after}"));
        assert!(site.read("prefix/software/user/1/seen").starts_with(&start));
    }
    let site = Site::new();
    scripted(&site, "app", "", "modextravars = { A = { value = 'x', pushnev = true } }");
    site.ebb(&["app-1"]).exits(24).says("A cannot have `pushnev`");
}

#[test]
fn the_systems_data_folders_stay_in_sight_until_the_last_module_goes() {
    let site = Site::new();
    for name in ["a", "b"] {
        scripted(&site, name, "mkdir \"$I/share\"; touch \"$I/share/x\"", "");
    }
    site.ebb(&["a-1", "b-1"]).ok();
    let script = "unset XDG_DATA_DIRS; module load a b; module unload a; echo $XDG_DATA_DIRS; module purge; echo [$XDG_DATA_DIRS]";
    site.with_modules("prefix", script).ok().prints("b/1/share:/usr/local/share:/usr/share\n[]\n");
}

#[test]
fn an_alias_joins_the_file_that_holds_the_sites_default() {
    for (file, default) in [(".modulerc", "module-version tool/1 default"), (".version", "set ModulesVersion 1")] {
        let site = Site::new();
        tool(&site, "word", "");
        site.recipe("tool", "2.5", "easyblock = 'Bundle'");
        site.recipe("tool", "2", "easyblock = 'ModuleRC'\ndependencies = { { 'tool', '2.5' } }");
        site.ebb(&["tool-1", "tool-2.5"]).ok();
        let (path, text) = (format!("prefix/modules/all/tool/{file}"), format!("#%Module\n{default}\n"));
        site.write(&path, &text);
        site.ebb(&["tool-2"]).ok();
        let script = "for name in tool tool/2; do (module load $name; echo $EBVERSIONTOOL); done";
        site.with_modules("prefix", script).ok().prints("1\n2.5\n");
        site.ebb(&["--verify"]).ok();
        site.ebb(&["--uninstall", "tool/2"]).ok();
        assert_eq!(site.read(&path), text);
    }
}
