//! `init.sh` and `init.csh`.

use crate::common::{LMOD_INIT, Site};
use crate::on_node;

/// `app` needs `lib`. They are built in separate runs for each CPU, and `extra` only for haswell.
fn trees(more: &str) -> Site {
    let site = Site::new();
    site.recipe("lib", "1", "easyblock = 'Bundle'");
    site.recipe("lib", "2", "easyblock = 'Bundle'");
    site.recipe("extra", "1", "easyblock = 'Bundle'");
    site.recipe("app", "1", "easyblock = 'Bundle'\ndependencies = { { 'lib', '1' } }");
    site.sh(&format!("$EBB -r app-1 extra-1 --arch=haswell {more}; $EBB -r app-1 lib-2 --arch=nehalem {more}")).ok();
    site
}

#[test]
fn each_shell_gets_the_trees_that_the_cpu_runs_with_the_best_first() {
    let site = trees(r#"--prefix="$PWD/it's "'$o "dd" !a'"#);
    let shells = r#"export MODULEPATH=/site; cd it*
        for shell in bash dash zsh; do $shell -euc '. ./init.sh; . ./init.sh; echo "$MODULEPATH $1"; set | grep "^_ebb" || :' - kept; done
        tcsh -fec 'source init.csh; source init.csh; echo "$MODULEPATH kept"'"#;
    let tree = |cpu: &str| format!("{}/{cpu}/modules/all", site.at("it's $o \"dd\" !a"));
    for (cpu, stack) in [("haswell", format!("{}:{}", tree("haswell"), tree("nehalem"))), ("nehalem", tree("nehalem"))]
    {
        let expected = format!("{stack}:/site kept\n");
        assert_eq!(on_node(&site, cpu, shells).ok().stdout, expected.repeat(4));
    }
    site.sh(". it*/init.sh; echo $MODULEPATH").ok().prints("/haswell/");
    site.sh("rm -r it*/haswell; . it*/init.sh; echo $MODULEPATH").ok().prints("/nehalem/");
}

#[test]
fn a_cpu_that_fits_no_tree_is_told_so() {
    let site = trees("");
    for script in [
        "bash -c '. prefix/init.sh; echo $? $MODULEPATH'",
        "tcsh -fc 'source prefix/init.csh; echo $status $MODULEPATH'",
    ] {
        let inherited = format!("export MODULEPATH=/site:$EBB_PREFIX/haswell/modules/all; {script}");
        on_node(&site, "core2", &inherited)
            .ok()
            .says("no module tree fits this CPU")
            .says("nehalem needs")
            .prints("1 /site\n");
    }
}

/// Loads modules on a haswell node, then starts `job` with that environment on a nehalem node.
fn batch_job(site: &Site, setup: &str, modules: &str, job: &str) -> crate::common::Run {
    site.write("own/mine/1", "#%Module\n");
    let login = format!(
        "set +e; {setup}; export MODULEPATH=$PWD/own; . prefix/init.sh; module load {modules}; export -p >inherited"
    );
    on_node(site, "haswell", &login).ok();
    on_node(site, "nehalem", &format!(". ./inherited; {job}"))
}

const REPORT: &str = "$EBROOTAPP $EBROOTLIB $LOADEDMODULES $MODULEPATH";

#[test]
fn a_job_on_another_node_swaps_its_modules() {
    let site = trees("");
    let lmod = format!(". {LMOD_INIT}");
    for job in [
        format!("bash -uec '. prefix/init.sh; echo {REPORT}'"),
        format!("tcsh -fec 'source prefix/init.csh; echo {REPORT}'"),
    ] {
        let swapped = batch_job(&site, &lmod, "mine app", &job).ok().lacks("haswell");
        swapped.prints("nehalem/software/app/1 ").prints("nehalem/software/lib/1 mine/1:lib/1:app/1 ").prints("/own");
    }
    let partly = batch_job(&site, &lmod, "extra lib/1", "bash -c '. prefix/init.sh; echo $? $LOADEDMODULES'").ok();
    partly.says("extra/1 is not installed for nehalem").prints("1 lib/1\n");
}

#[test]
fn a_tree_is_known_under_another_name() {
    let site = trees("");
    let job = format!(
        "set +e; . {LMOD_INIT}; ln -s prefix alias; module use $PWD/alias/haswell/modules/all; module load app
        . prefix/init.sh; echo {REPORT}"
    );
    on_node(&site, "nehalem", &job).ok().prints("nehalem/software/app/1 ").lacks("haswell");
}

#[test]
fn a_hierarchy_is_swapped_from_its_core() {
    let site = trees("--module-naming-scheme=HierarchicalMNS");
    let job = format!("bash -ec '. prefix/init.sh; echo {REPORT}'");
    let swapped = batch_job(&site, &format!(". {LMOD_INIT}"), "app", &job).ok().lacks("haswell");
    swapped.prints("lib/1:app/1 ").prints("nehalem/modules/all/Core:");
}

#[test]
fn environment_modules_are_swapped_too() {
    let site = trees("--module-syntax=Tcl");
    let swapped =
        batch_job(&site, &environment_modules(), "app", &format!("bash -ec '. prefix/init.sh; echo {REPORT}'"));
    swapped.ok().lacks("haswell").prints("nehalem/software/lib/1 lib/1:app/1 ");
}

fn environment_modules() -> String {
    let unpacked = std::env::var("TEST_ENVIRONMENT_MODULES").expect("tests/run unpacks Environment Modules");
    format!(
        "export MODULES_CMD=$(find {unpacked} -type f -name modulecmd.tcl); module() {{ eval \"$($MODULES_CMD sh \"$@\")\"; }}"
    )
}

#[test]
fn an_older_tree_serves_what_the_best_lacks_and_a_newer_node_gets_the_best() {
    let site = trees("");
    let start = format!("set +e; . {LMOD_INIT}; . prefix/init.sh");
    let both = on_node(&site, "haswell", &format!("{start}; module load extra/1 lib/2; echo $EBROOTEXTRA $EBROOTLIB"));
    both.ok().prints("haswell/software/extra/1 ").prints("nehalem/software/lib/2\n");
    on_node(&site, "nehalem", &format!("{start}; module load app; export -p >inherited")).ok();
    on_node(&site, "haswell", ". ./inherited; . prefix/init.sh; echo $EBROOTAPP").ok().prints("haswell/software/app/1");
}

#[test]
fn any_run_replaces_an_earlier_script_and_finds_every_tree_despite_a_damaged_record() {
    let site = trees("");
    site.sh("echo 'export MODULEPATH=$PWD/prefix/haswell/modules/all' >prefix/init.sh; rm prefix/.ebb/*
        : >prefix/.ebb/trees.json; $EBB lib-1 --arch=haswell")
        .ok()
        .says("trees.json is damaged");
    on_node(&site, "nehalem", ". prefix/init.sh; echo $MODULEPATH").ok().prints("nehalem").lacks("haswell");
    assert!(site.has("prefix/.ebb/SitePackage.lua") && site.has("prefix/.ebb/trees.json.damaged"));
}

#[test]
fn a_groups_other_builders_may_update_the_scripts() {
    let site = trees("--umask=002");
    site.sh("stat -c %A prefix/.ebb").ok().prints("drwxrw");
}

#[test]
fn a_collection_from_a_newer_node_gives_this_nodes_builds() {
    let site = trees("");
    site.write("site/SitePackage.lua", "require('Hook').register('restore', function() LmodMessage('site hook') end)");
    let start = format!("set +e; export LMOD_PACKAGE_PATH=$PWD/site; . {LMOD_INIT}; module list; . prefix/init.sh");
    let save = "module load app; module save mine; module load extra; module save more";
    on_node(&site, "haswell", &format!("{start}; {save}; module restore mine; echo $EBROOTAPP"))
        .ok()
        .prints("/haswell/");

    let csh = format!(
        "source {}\nsource prefix/init.csh\nmodule restore mine\necho {REPORT}\n",
        LMOD_INIT.replace("bash", "csh")
    );
    site.write("job.csh", csh);
    for job in [format!("ml restore mine && echo {REPORT}"), "tcsh -f job.csh".to_owned()] {
        let restored = on_node(&site, "nehalem", &format!("{start}; {job}")).ok().says("site hook");
        restored.prints("nehalem/software/app/1 ").prints("nehalem/software/lib/1 ").lacks("haswell");
    }
    let partly = on_node(&site, "nehalem", &format!("{start}; module restore more; echo $? $LOADEDMODULES")).ok();
    partly.says("extra/1 is not installed for nehalem").prints("1 lib/1:app/1\n");

    let deliberate = "module use $PWD/prefix/haswell/modules/all; module load extra app; echo $EBROOTAPP";
    on_node(&site, "nehalem", &format!("{start}; {deliberate}")).ok().prints("haswell/software/app/1");

    // Lmod resets to the MODULEPATH of its first call, which was on the login node.
    let job =
        format!("set +e; . {LMOD_INIT}; . prefix/init.sh; LMOD_SYSTEM_DEFAULT_MODULES=app module reset; echo {REPORT}");
    let reset = batch_job(&site, &format!(". {LMOD_INIT}"), "lib", &job).ok();
    assert!(reset.stdout.contains("nehalem/software/app/1") && !reset.stdout.contains("haswell"), "{reset}");
}

#[test]
fn environment_modules_refuse_a_collection_from_another_cpu() {
    let site = trees("--module-syntax=Tcl");
    let start = format!("set +e; {}; . prefix/init.sh", environment_modules());
    let saved =
        format!("{start}; module load app; module save mine; module purge; module restore mine; echo $EBROOTAPP");
    on_node(&site, "haswell", &saved).ok().prints("haswell/software/app/1");
    let restored = on_node(&site, "nehalem", &format!("{start}; module restore mine; echo $? $EBROOTAPP")).ok();
    restored.says("cannot be found").prints("1\n");
}

#[test]
fn a_compiler_opens_its_folder_in_every_tree_whose_core_is_in_use() {
    let lmod = format!(". {LMOD_INIT}");
    for (syntax, tools) in [("Lua", vec![lmod.clone()]), ("Tcl", vec![lmod.clone(), environment_modules()])] {
        let site = Site::new();
        site.recipe("GCC", "system", "easyblock = 'SystemCompilerGCC'\nmoduleclass = 'compiler'");
        for name in ["tuned", "plain", "own"] {
            let path = site.recipe(name, "1", "easyblock = 'Bundle'\ntoolchain = { name = 'GCC', version = 'system' }");
            std::fs::rename(&path, path.with_file_name(format!("{name}-1-GCC-system.lua"))).unwrap();
        }
        // Only the central nehalem tree keeps the compiler's module.
        site.sh(&format!(
            "ebb() {{ $EBB -r --module-naming-scheme=HierarchicalMNS --module-syntax={syntax} \"$@\"; }}
            ebb {{tuned,plain}}-1-GCC-system --arch=nehalem; ebb tuned-1-GCC-system --arch=haswell
            ebb own-1-GCC-system --prefix=$PWD/user; rm -r {{user,prefix/haswell}}/modules/all/Core"
        ))
        .ok();
        for tool in tools {
            let script = format!(
                "set +e; {tool}; . prefix/init.sh; export MODULEPATH=$PWD/user/modules/all/Core:$MODULEPATH; before=$MODULEPATH
                module load GCC; module load tuned plain own; echo $EBROOTTUNED $EBROOTPLAIN $EBROOTOWN
                module purge; [ $MODULEPATH = $before ] || {{ echo $MODULEPATH; exit 1; }}"
            );
            let loaded = on_node(&site, "haswell", &script).ok().prints("haswell/software/tuned/");
            loaded.prints("nehalem/software/plain/").prints("user/software/own/");
        }
    }
}
