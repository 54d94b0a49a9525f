//! `--check-reproducible`: builds an install again, beside it, and compares the two.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Site;
use super::install::{self, Installer};
use super::summary::first_failure;
use super::wanted::{self, Wanted};
use crate::build::Goal;
use crate::error::{Error, Exit, OnPath, Result};
use crate::files;
use crate::plan::{Job, Plan, Select, Work};
use crate::store::{Manifest, Receipt};

pub struct Comparison {
    /// One for each recipe that was built twice.
    pub verdicts: Vec<Verdict>,
    /// Set if a build failed, which has been reported.
    pub failure: Option<Exit>,
}

#[derive(Serialize)]
pub struct Verdict {
    #[serde(skip)]
    pub label: String,
    pub module: String,
    pub target: String,
    pub reproducible: bool,
    pub differ: Vec<String>,
    pub only_in_first: Vec<String>,
    pub only_in_second: Vec<String>,
}

pub fn check(site: &Site, wanted: &Wanted) -> Result<Comparison> {
    let plan = wanted::plan(site, wanted)?;
    let trials = trials(&plan)?;
    site.cancel.catch_signals()?;
    let installed = install::install_plan(site, &plan, &Goal::Install)?;
    installed.unpushed.iter().for_each(|error| site.reporter.error(error));
    let failure = first_failure(&installed.reports).or(installed.unpushed.map(|error| error.exit));
    if failure.is_some() {
        return Ok(Comparison { verdicts: Vec::new(), failure });
    }

    let buildpath = &site.building.buildpath;
    std::fs::create_dir_all(buildpath).on("create", buildpath)?;
    let scratch = tempfile::Builder::new().prefix("second-").tempdir_in(buildpath).on("write in", buildpath)?;
    let installer = Installer::new(site, &trials, |job| Goal::Trial { into: place(scratch.path(), job) })?;
    let reports = install::execute(site, &trials, &installer)?;
    let built = trials.jobs.iter().zip(&reports).filter(|(_, report)| report.end.is_success());
    let verdicts = built.map(|(job, _)| compare(job, &place(scratch.path(), job))).collect::<Result<Vec<_>>>();
    // Unlike the folder's own clean-up, this removes read-only installs.
    files::remove_all(scratch.path())?;
    Ok(Comparison { verdicts: verdicts?, failure: first_failure(&reports) })
}

/// A job for each named recipe. An install that was made from other inputs would be no first build.
fn trials(plan: &Plan) -> Result<Work> {
    plan.work(Select::Named)?;
    let mut work = Work::default();
    for node in plan.nodes().into_iter().filter(|node| node.requested) {
        let (job, module) = (plan.job(node)?, &node.module);
        if !node.is_wanting() {
            let refuse =
                |why: &str| Error::new(format!("{module} {why}")).help("add --rebuild, or use an empty --prefix");
            let previous = job.previous.as_ref().ok_or_else(|| refuse("was not installed here by ebb"))?;
            if let Some(from) = Receipt::read(&job.installdir())?.and_then(|receipt| receipt.shared_from) {
                return Err(refuse(&format!("for {} shares the build for {}", job.target.name, from.target)));
            }
            if previous.inputs != job.inputs {
                return Err(refuse("is stale").details(job.inputs.changes_since(&previous.inputs)));
            }
        }
        work.jobs.push(Job { rebuild: true, ..job });
        work.waits_for.push(Vec::new());
    }
    Ok(work)
}

fn place(scratch: &Path, job: &Job) -> PathBuf {
    scratch.join(format!("{}-{}", job.target.name, job.module.full().replace('/', "-")))
}

fn compare(job: &Job, second: &Path) -> Result<Verdict> {
    let found = Manifest::compare(&job.installdir(), second)?;
    // The log and the receipt hold times, and are meant to.
    let [differ, only_in_first, only_in_second] = [found.changed, found.missing, found.added]
        .map(|files| Vec::from_iter(files.into_iter().filter(|file| !Path::new(file).starts_with("easybuild"))));
    Ok(Verdict {
        label: install::label(job),
        module: job.module.full(),
        target: job.target.name.clone(),
        reproducible: differ.is_empty() && only_in_first.is_empty() && only_in_second.is_empty(),
        differ,
        only_in_first,
        only_in_second,
    })
}
