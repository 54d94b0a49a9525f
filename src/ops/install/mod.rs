//! Building on this machine.

mod archive;
mod installer;

use super::hooks::RunHooks;
use super::summary::{Summary, summary};
use super::wanted::{self, Wanted};
use super::{Site, maintaining};
use crate::build::Goal;
use crate::error::{Error, OnPath, Result};
use crate::plan::{Job, Plan, Select, Work};
use crate::schedule::{self, Local, Report};
use crate::store::{Tree, init_scripts};
pub use installer::{Installer, has_prefetch, refuse_missing};

/// Builds, or reaches another goal for, all that is wanted. Failures are reported as they happen.
pub fn install(site: &Site, wanted: &Wanted, goal: &Goal) -> Result<Summary> {
    RunHooks::new(site)?.around(site, || plan_and_install(site, wanted, goal))
}

fn plan_and_install(site: &Site, wanted: &Wanted, goal: &Goal) -> Result<Summary> {
    maintaining::recover(site)?;
    let plan = wanted::plan(site, wanted)?;
    site.cancel.catch_signals()?;
    if *goal == Goal::Install {
        wanted::note_asked_for(site, wanted, &plan);
    }
    let Installed { work, reports, unpushed } = install_plan(site, &plan, goal)?;
    if site.building.site.sets_default_module && *goal == Goal::Install {
        for node in plan.nodes().into_iter().filter(|node| node.requested && !node.is_wanting()) {
            let module = &node.module;
            site.reporter.note(format!(
                "{module} is installed already; `ebb --set-default-module {module}` makes it the default"
            ));
        }
    }
    let is_unchecked = |node: &&crate::plan::Node| {
        node.recipe.is_none()
            && node.tree.all_modules().starts_with(&site.layout.installpath)
            && node.found.as_ref().is_some_and(|it| it.may_be_ours())
    };
    let checks_tree = wanted.only_checks && wanted.names.is_empty() && wanted.easystack.is_none();
    let left_stale =
        is_left_stale(site, wanted, goal, &reports) || checks_tree && plan.nodes().iter().any(is_unchecked);
    let mut summary = Summary { unpushed, left_stale, ..summary(&plan, &work, &reports)? };
    if wanted.rebuild_stale && *goal == Goal::Install && reports.iter().all(|report| report.end.is_success()) {
        // The plan tells of the time before the run, and what is still stale has been reported.
        summary.entries.iter_mut().for_each(|entry| entry.stale.clear());
    }
    Ok(summary)
}

/// Whether `--rebuild-stale` has missed its goal although all its jobs succeeded. That is reported.
pub fn is_left_stale(site: &Site, wanted: &Wanted, goal: &Goal, reports: &[Report]) -> bool {
    wanted.rebuild_stale
        && *goal == Goal::Install
        && reports.iter().all(|report| report.end.is_success())
        && wanted::check_fresh(site, wanted).inspect_err(|error| site.reporter.error(error)).is_err()
}

/// The jobs of this run. Refuses what could only fail later.
pub fn work(site: &Site, plan: &Plan, goal: &Goal) -> Result<Work> {
    if let Some(file) = &site.running.timeline {
        let folder = file.ancestors().skip(1).find(|folder| folder.exists());
        let folder = folder.filter(|_| !file.is_dir());
        let folder = folder.ok_or_else(|| Error::bad_option(format!("--timeline: {} is a folder", file.display())))?;
        tempfile::tempfile_in(folder).on("write the timeline", file)?;
    }
    let revisits_installed = *goal != Goal::Install || site.building.only_missing_extensions;
    plan.work(if revisits_installed { Select::Named } else { Select::Needed })
}

pub struct Installed {
    pub work: Work,
    /// One for each job.
    pub reports: Vec<Report>,
    /// Why `--push` failed.
    pub unpushed: Option<Error>,
}

/// Builds what the plan lacks.
pub fn install_plan(site: &Site, plan: &Plan, goal: &Goal) -> Result<Installed> {
    let work = work(site, plan, goal)?;
    let installer = Installer::new(site, &work, |_| goal.clone())?;
    installer.hooks.before_jobs(&work.jobs)?;
    let reports = execute(site, &work, &installer)?;
    installer.hooks.after_jobs(&work.jobs, &reports).unwrap_or_else(|error| site.reporter.error(&error));
    let mut unpushed = None;
    if matches!(goal, Goal::Install | Goal::ModuleOnly) {
        let written = write_init_scripts(site, plan, |tree| tree.all_modules().is_dir());
        // A run that has nothing to do needs no write access.
        if !work.jobs.is_empty() || !site.layout.installpath.join("init.sh").exists() {
            written?;
        }
        if !work.jobs.is_empty() {
            site.update_module_cache();
        }
        if let Some(cache) = installer.cache().filter(|_| !site.cancel.is_requested()) {
            unpushed = cache.push_installed(&plan.nodes(), site.reporter).err();
        }
    }
    Ok(Installed { work, reports, unpushed })
}

/// Checks, fetches and runs any work on this machine.
pub fn execute(site: &Site, work: &Work, installer: &Installer) -> Result<Vec<Report>> {
    if work.jobs.is_empty() {
        return Ok(Vec::new());
    }
    let budget = site.budget();
    installer.preflight(work)?;
    let sizes = schedule::size(&work.jobs, site.running.defaults, &budget, site.reporter)?;
    installer.check_offline(work, site.reporter)?;
    let progress = site.reporter.progress(work.jobs.iter().map(label).collect());
    let (keep_going, cancel) = (site.running.keep_going, &site.cancel);
    Local { work, sizes: &sizes, budget: &budget, keep_going, builder: installer, watcher: &*progress, cancel }.run()
}

pub fn label(job: &Job) -> String {
    match job.tree.shared_root {
        Some(_) => format!("{} [{}]", job.module, job.target.name),
        None => job.module.to_string(),
    }
}

/// Under `--arch`, lets `init.sh` choose among the trees that are `offered`.
pub fn write_init_scripts(site: &Site, plan: &Plan, offered: impl Fn(&Tree) -> bool) -> Result<()> {
    let mut trees = plan.trees();
    trees.retain(|(_, tree)| offered(tree));
    match trees.first().and_then(|(_, tree)| tree.shared_root.as_ref()) {
        Some(root) => {
            init_scripts::write(root, &trees, plan.all_tops(), site.building.permissions.modes(), site.reporter)
        }
        None => Ok(()),
    }
}
