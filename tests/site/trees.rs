//! Module trees, each held against the one that EasyBuild writes for the same recipes.

use crate::common::{LMOD_INIT, Site};

fn site() -> Site {
    let site = Site::new();
    site.eb_recipe("GCCcore", "12", "Bundle", "moduleclass = 'compiler'");
    site.eb_recipe("zlib", "1", "Bundle", "moduleclass = 'lib'");
    let body = "toolchain = {'name': 'GCCcore', 'version': '12'}\ndependencies = [('zlib', '1', '', SYSTEM)]\nmoduleclass = 'bio'";
    site.eb_recipe("app", "2", "Bundle", body);
    site.sh("mv recipes/app-2.eb recipes/app-2-GCCcore-12.eb; mkdir -p home/own/{all,mods}/Compiler/GCCcore/12").ok();
    site
}

/// The tree's files, and what Lmod makes of loading and unloading `modules`.
fn seen(site: &Site, prefix: &str, tops: &str, modules: &str) -> String {
    let script = format!(
        "P='{prefix}'; cd $P/modules; find . -name .ebb -prune -o -type f -print | sort\n\
         export MODULEPATH=; set +e; . {LMOD_INIT}; set -e; module use {tops}\n\
         for one in {modules}; do module load $one; done; echo $LOADEDMODULES $EBROOTAPP\n\
         echo $MODULEPATH | tr : '\\n' | grep -F $HOME || true; module unload $one; echo $LOADEDMODULES"
    );
    site.sh(&script).ok().stdout.replace(prefix, "PREFIX")
}

fn same_as_easybuild(flags: &str, tops: &str, modules: &str) -> Site {
    let site = site();
    let theirs = site.at("theirs");
    site.easybuild(&format!("app-2-GCCcore-12.eb -r --prefix={theirs} --disable-rpath {flags}")).ok();
    site.does(&format!("app-2-GCCcore-12 -r {flags}")).ok().prints(&format!("module load {modules}\n"));
    assert_eq!(seen(&site, &site.at("prefix"), tops, modules), seen(&site, &theirs, tops, modules));
    site.does(&format!("app-2-GCCcore-12 -Dr --prefix={theirs} {flags}")).ok().lacks("[ ]");
    site.does(&format!("--list-installed {flags}")).ok().prints("app/2").lacks("stale").lacks("damaged");
    site
}

#[test]
fn categorised_modules_without_a_suffix_or_depends_on() {
    let flags = "--module-naming-scheme=CategorizedModuleNamingScheme --suffix-modules-path= --disable-module-depends-on \
                 --recursive-module-unload";
    let site = same_as_easybuild(flags, "$P/modules", "bio/app/2-GCCcore-12");
    site.does(&format!("--uninstall lib/zlib/1 {flags}")).exits(1).says("bio/app/2-GCCcore-12");
    site.sh("rm recipes/zlib-1.eb").ok();
    site.does(&format!("app-2-GCCcore-12 --rebuild {flags}")).ok();
    site.does(&format!("--uninstall bio/app/2-GCCcore-12 {flags}")).ok();
    site.sh("cd $EBB_PREFIX; find modules software -name '*app*' -not -path '*/.ebb/*'").ok().lacks("app");
}

#[test]
fn a_categorised_hierarchy_with_users_own_modules() {
    let flags = "--module-naming-scheme=CategorizedHMNS --subdir-user-modules=own --suffix-modules-path=mods";
    let site = same_as_easybuild(flags, "$P/modules/mods/Core/{lib,compiler}", "GCCcore/12 app/2");
    site.does(&format!("app-2-GCCcore-12 -r --arch=nehalem {flags}")).ok();
    site.sh(&format!(
        "set +e; . {LMOD_INIT}; set -e; . $EBB_PREFIX/init.sh; module load GCCcore/12 app/2; echo $EBROOTZLIB"
    ))
    .ok()
    .prints("nehalem/software/zlib/1");
}

#[test]
fn the_migration_scheme_in_tcl() {
    let flags = "--module-naming-scheme=MigrateFromEBToHMNS --module-syntax=Tcl --subdir-user-modules=own --disable-module-depends-on";
    same_as_easybuild(flags, "$P/modules/all/Core", "GCCcore/12 app/2");
}

#[test]
fn a_scheme_in_lua_renames_modules() {
    let site = site();
    let scheme = "return { parent = 'HierarchicalMNS', module = function(recipe, usual)\n\
                  usual.short = usual.short:lower()\nreturn usual\nend }";
    site.write("schemes/Lower.lua", scheme);
    let flags = "app-2-GCCcore-12 -r --include-module-naming-schemes=schemes --module-naming-scheme";
    site.does(&format!("{flags}=Lowr")).exits(2).says("did you mean Lower?");
    site.does(&format!("{flags}=Lower")).ok().prints("module load gcccore/12 app/2");
    assert!(
        seen(&site, &site.at("prefix"), "$P/modules/all/Core", "gcccore/12 app/2").contains("gcccore/12:zlib/1:app/2")
    );
    site.write("schemes/Lower.lua", scheme.replace("usual.short:lower()", "'../x/1'"));
    site.does(&format!("{flags}=Lower")).exits(1).says("no path inside a module tree");
}

#[test]
fn a_header_a_footer_and_the_tools_cache() {
    let site = site();
    site.write("header", "setenv('HEAD', 'top')");
    site.write("footer", "setenv('FOOT', root)");
    site.does("zlib-1 --modules-header=header --modules-footer=footer --update-modules-tool-cache")
        .ok()
        .lacks("warning");
    site.sh("grep -rl zlib home/.cache/lmod home/.lmod.d 2>/dev/null || true").ok().prints("spiderT");
    site.with_modules("prefix", "module load zlib/1; echo $HEAD $FOOT").ok().prints("top /").prints("zlib/1");
    site.does("zlib-1 -D --modules-header=header").ok().prints("setting modules-footer removed");
    site.does("zlib-1 --modules-footer=absent").exits(2).says("absent");
    site.eb_recipe("bundle", "1", "Bundle", "exts_defaultclass = 'PythonPackage'\nexts_list = ['os']");
    for (flag, is_told) in [("--module-extensions", true), ("--disable-module-extensions", false)] {
        site.does(&format!("bundle-1 --rebuild {flag}")).ok();
        assert_eq!(site.read("prefix/modules/all/bundle/1.lua").contains("extensions(\"os\")"), is_told);
    }
}
