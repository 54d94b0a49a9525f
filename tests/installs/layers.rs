//! Trees are layers: a user's on the site's, and a new CPU's on an older one's.

use crate::common::{LMOD_INIT, Site};
use crate::support::*;

const NEEDS_TOOL: &str = "dependencies = { { 'tool', '1' } }";
const CODE: &str = "mkdir \"$I/lib\"; echo 'int f() { return 0; }' | gcc -shared -x c - -o \"$I/lib/libf.so\"";
const USE: &str = "echo $EBROOTTOOL > \"$I/built-on\"
    [ ! -e $EBROOTTOOL/lib ] || echo 'int f(); int main() { return f(); }' | gcc -x c - -lf -o \"$I/app\"";

fn recipes() -> Site {
    let site = Site::new();
    tool(&site, "old", CODE);
    scripted(&site, "app", USE, NEEDS_TOOL);
    site
}

#[test]
fn a_user_builds_on_the_central_tree_and_holds_what_they_use() {
    let site = recipes();
    site.ebb(&["tool-1", "--arch=nehalem"]).ok();
    let as_user = |options: &str| site.with_modules("prefix/nehalem", &format!("$EBB --prefix=$PWD/mine {options}"));
    for (options, tree) in
        [("", "mine"), ("--arch=nehalem", "mine/nehalem"), ("--arch=sandybridge", "mine/sandybridge")]
    {
        as_user(&format!("app-1 -r {options}")).ok();
        assert!(!site.has(&format!("{tree}/software/tool")));
        assert!(site.read(&format!("{tree}/software/app/1/built-on")).ends_with("prefix/nehalem/software/tool/1\n"));
    }
    // An older CPU cannot use it, and who names a recipe gets a build of their own.
    as_user("app-1 -Dr --arch=x86_64").ok().lacks("[x]");
    as_user("tool-1 -D").ok().prints("[ ]");

    site.ebb(&["--list-installed", "--prefix=mine"]).ok().lacks("stale");
    site.ebb(&["--uninstall", "tool/1"]).exits(1).says("mine/sandybridge/modules/all");
    tool(&site, "new", "");
    site.ebb(&["--rebuild-stale"]).ok();
    site.ebb(&["--list-installed", "--prefix=mine"]).ok().prints("dependency tool/1 changed");
    site.ebb(&["--rebuild-stale", "--prefix=mine"]).ok();
    assert!(!site.has("mine/software/tool"));
}

#[test]
fn a_user_builds_on_a_central_hierarchy() {
    let site = Site::new();
    let (scheme, gcc) = ("--module-naming-scheme=HierarchicalMNS", "toolchain = { name = 'GCC', version = 'system' }");
    for (name, more) in [("tool", ""), ("app", NEEDS_TOOL)] {
        scripted(&site, name, "", &format!("{gcc}\n{more}"));
        site.sh(&format!("mv recipes/{name}-1.lua recipes/{name}-1-GCC-system.lua")).ok();
    }
    site.ebb(&["tool-1-GCC-system", "-r", scheme, "--arch=nehalem"]).ok();
    let central =
        format!("export MODULEPATH={}; set +e; . {LMOD_INIT}; set -e", site.at("prefix/nehalem/modules/all/Core"));
    site.sh(&format!("{central}; $EBB app-1-GCC-system -r {scheme} --prefix=$PWD/mine")).ok();
    assert_eq!(site.sh("ls mine/software").ok().stdout, "app\n");
    let load = "module use $PWD/mine/modules/all/Core; module load GCC/system app/1; echo $EBROOTAPP $EBROOTTOOL";
    site.sh(&format!("{central}; {load}")).ok().prints("mine/software/app").prints("nehalem/software/tool");

    // Flat names on top of it reach its Core alone.
    scripted(&site, "base", "", "");
    scripted(&site, "middle", "", "dependencies = { { 'base', '1' } }");
    scripted(&site, "top", "test -d $EBROOTBASE", "dependencies = { { 'middle', '1' } }");
    site.ebb(&["middle-1", "-r", scheme, "--arch=nehalem"]).ok();
    site.sh(&format!("{central}; $EBB top-1 -r --prefix=$PWD/flat; $EBB top-1 -Dr --prefix=$PWD/flat"))
        .ok()
        .lacks("stale");
    assert_eq!(site.sh("ls flat/software").ok().stdout, "top\n");
}

#[test]
fn a_fallback_tree_gives_what_a_new_cpu_does_not_tune() {
    let site = recipes();
    let both = ["app-1", "-r", "--arch=sandybridge,nehalem", "--fallback-arch=nehalem"];
    let printed = site.ebb(&both).ok().stdout;
    let lines = printed.split("To use the sandybridge build:").nth(1).unwrap().split("\n\n").next().unwrap();
    site.sh(&format!("set +e; . {LMOD_INIT}; set -e; {lines}\n$EBROOTAPP/app")).ok();
    assert_eq!(site.sh("ls prefix/sandybridge/software").ok().stdout, "app\n");
    site.ebb(&["app-1", "-Dr", "--arch=sandybridge"]).ok().prints("nehalem/modules/all").lacks("[ ]").lacks("stale");
    let load = format!("set +e; . {LMOD_INIT}; . prefix/init.sh; module load app/1; echo $EBROOTAPP $EBROOTTOOL");
    site.sh(&load).ok().prints("sandybridge/software/app/1").prints("nehalem/software/tool/1");
    site.ebb(&["--uninstall", "tool/1", "app/1", "--arch=nehalem"]).exits(1).says("sandybridge/modules/all");

    tool(&site, "new", "");
    site.ebb(&["--list-installed", "--arch=sandybridge"]).ok().prints("dependency tool/1 is stale");
    site.ebb(&["--rebuild-stale"]).ok();
    site.ebb(&["--list-installed"]).ok().lacks("stale");
    assert_eq!(site.sh("ls prefix/sandybridge/software").ok().stdout, "app\n");

    site.ebb(&["tool-1", "--arch=sandybridge", "--fallback-arch=nehalem"]).ok();
    site.ebb(&["--list-installed", "--arch=sandybridge"]).ok().prints("dependency tool/1 changed");
    site.ebb(&["app-1", "--arch=nehalem", "--fallback-arch=haswell"]).exits(2).says("cannot run code for haswell");
}

#[test]
fn a_sourced_init_script_makes_no_tree_rest_on_another() {
    let site = recipes();
    site.ebb(&["tool-1", "--arch=nehalem"]).ok();
    site.with_modules("prefix/nehalem", "$EBB app-1 --arch=sandybridge").exits(31).says("tool/1");
}

#[test]
fn nothing_is_built_on_code_for_a_newer_cpu() {
    let site = recipes();
    site.ebb(&["tool-1"]).ok();
    site.ebb(&["app-1", "--optarch=GENERIC"]).exits(31).says("tool/1 was built for");
    tool(&site, "old", "");
    site.ebb(&["tool-1", "--rebuild"]).ok();
    site.ebb(&["app-1", "--optarch=GENERIC"]).ok();
}

#[test]
fn an_uninstall_sees_every_kind_of_dependent_in_other_trees() {
    let site = recipes();
    site.ebb(&["tool-1", "--arch=nehalem"]).ok();
    let refused_for = |dependent: &str| site.ebb(&["--uninstall", "tool/1"]).exits(1).says(dependent);
    site.write("prefix/sandybridge/modules/all/theirs/1.lua", "depends_on('tool/1')");
    refused_for("theirs/1 in ");
    site.sh("rm -r prefix/sandybridge").ok();

    // Through a class's folder, named relatively, in an install that is then closed.
    site.sh("MODULEPATH=prefix/nehalem/modules/base $EBB app-1 --prefix=$PWD/mine").ok();
    site.sh("mkdir other; cd other; $EBB --list-installed --prefix=../mine").ok().prints("app/1").lacks("stale");
    for (folder, dependent) in [("software/app/1", "app/1 in "), ("modules", "you may not read them")] {
        site.sh(&format!("chmod 0 mine/{folder}")).ok();
        refused_for(dependent);
    }
}

#[test]
fn an_install_that_loads_a_tuned_build_through_the_fallback_tree_is_fresh() {
    let site = recipes();
    scripted(&site, "top", "", "dependencies = { { 'app', '1' } }");
    site.ebb(&["app-1", "-r", "--arch=nehalem"]).ok();
    let tuned = ["--arch=sandybridge", "--fallback-arch=nehalem"];
    for name in ["tool-1", "top-1"] {
        site.ebb(&[&[name], &tuned[..]].concat()).ok();
    }
    site.ebb(&["--list-installed"]).ok().lacks("stale");
    site.ebb(&[&["top-1", "-Dr"], &tuned[..]].concat()).ok().lacks("stale");
}
