//! The one tail of every job: whatever made the files, here they are checked and the module's text is written.
//!
//! It works from a [`Description`] alone. Lua takes part only through the site's hooks, if it has any.

mod audit;
mod builders_own;
mod emulation;
mod linking;
mod module;
mod sanity;

pub use module::loaded_environment;

use super::builder::Build;
use super::part::Part;
use super::product::{Findings, Made, Product};
use super::steps::GPUS;
use super::{Goal, Step};
use crate::description::{Checks, Description};
use crate::env::Env;
use crate::error::{Exit, Result};
use crate::rehearsal::Shown;
use builders_own::BuildersOwn;

/// `main` is the main package, for the site's hooks. Gives `None` if the job is to end before there is a module.
pub fn run(build: &Build, description: Description, made: Made, main: Option<&Part>) -> Result<Option<Product>> {
    let findings = check(build, &description, main)?;
    if build.task.goal == Goal::SanityCheckOnly || !build.reaches(Step::Module) {
        return Ok(None);
    }
    let plain = module::text(build, &description, build.round.as_ref());
    let mut module = plain.clone();
    step(build, Step::Module, main, || {
        let path = build.task.job.tree.module_file(&build.task.job.module, build.task.options.module_syntax);
        if let Some(main) = main {
            module = main.module_write_hook(&path, &plain)?;
        }
        build.shows(|_| Shown::Module { path, text: module.clone(), environment: description.environment.clone() });
        Ok(())
    })?;
    let loads_otherwise =
        !description.module.not_loaded.is_empty() || build.task.job.recipe.param("multi_deps").is_true();
    let module_has_code = module != plain || module::has_code(build, &description) || loads_otherwise;
    Ok(Some(Product { description, module, module_has_code, findings, shortcuts: build.shortcuts(), made }))
}

pub fn check(build: &Build, description: &Description, main: Option<&Part>) -> Result<Findings> {
    let (checks, mut findings) = (&description.checks, Findings::new());
    let _turn = build.wait_for_test_gpus()?;
    let mut env = loaded_environment(build, description)?;
    build.task.allotment.test_gpus.iter().for_each(|gpus| env.set(GPUS, gpus));
    if checks.sanity.is_some() {
        // The hook before this step may change the checks, so it was called before they were read.
        build.step(Step::Sanitycheck, || {
            findings = check_files(build, checks, &env)?;
            main.map_or(Ok(()), |main| main.hook("post_sanitycheck_hook"))
        })?;
    } else {
        findings = check_files(build, checks, &env).map_err(|error| error.or_exit(Exit::SanityCheck))?;
    }
    if !checks.test_scripts.is_empty() && build.reaches(Step::Testcases) {
        let env = for_commands(build, &env)?;
        let run_scripts = || checks.test_scripts.iter().try_for_each(|script| sanity::run_script(build, script, &env));
        step(build, Step::Testcases, main, run_scripts)?;
    }
    Ok(findings)
}

fn check_files(build: &Build, checks: &Checks, env: &Env) -> Result<Findings> {
    let mut findings = Findings::new();
    if build.is_rehearsal() {
        checks.sanity.iter().for_each(|sanity| sanity::show(build, sanity, env));
        return Ok(findings);
    }
    checks.sanity.iter().try_for_each(|sanity| sanity::check_paths(sanity, &build.workspace.installdir))?;
    // The audit comes before the commands, since it says more about a wrong instruction than a crash would.
    findings.insert("audit".to_owned(), audit::run(build, checks, env)?);
    if let Some(sanity) = &checks.sanity {
        linking::check(build, checks.linking.as_ref(), env)?;
        let env = &for_commands(build, env)?;
        // Those that come from EasyBuild have just been tried.
        if build.task.job.recipe.handover.is_none() || matches!(build.task.goal, Goal::Restore { .. }) {
            sanity::run_all(build, sanity, env, sanity::NATIVE_FOLDER, |cmd| sanity::run_natively(build, cmd))
                .map_err(|error| BuildersOwn::of(build).explain(error))?;
        }
        findings.insert("sanity".to_owned(), sanity::record(sanity));
        findings.insert("emulation".to_owned(), emulation::run(build, sanity, env, &findings["audit"])?);
    }
    Ok(findings)
}

/// Where modules set no `LD_LIBRARY_PATH`, a program that a check compiles needs the wrappers' RPATH.
fn for_commands(build: &Build, env: &Env) -> Result<Env> {
    let mut env = env.clone();
    if build.task.options.filter_env_vars.iter().any(|name| name == "LD_LIBRARY_PATH") {
        build.wrappers.put_first(&mut env)?;
    }
    Ok(env)
}

fn step(build: &Build, step: Step, main: Option<&Part>, work: impl FnOnce() -> Result<()>) -> Result<()> {
    match main {
        Some(main) => main.step(step, work),
        None => build.step(step, work),
    }
}
