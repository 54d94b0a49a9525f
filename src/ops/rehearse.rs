//! `-x`: what each build would do. Nothing is fetched or written, and no dependency has to be installed.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::Site;
use super::wanted::{self, Wanted};
use crate::build::{self, BuildOptions, Goal, Task};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::plan::{Node, Plan};
use crate::rehearsal::Shown;

/// Rehearsals come out in order and as they are ready, this many at a time.
const BATCH: usize = 32;

pub struct Rehearsed {
    pub module: String,
    pub target: String,
    pub recipe: Option<String>,
    pub installdir: Option<PathBuf>,
    /// The modules that were taken for installed.
    pub stand_ins: Vec<String>,
    /// What a user types after `module load` for its dependencies.
    pub loads: Vec<String>,
    /// As far as it got.
    pub shown: Vec<Shown>,
    pub error: Option<Error>,
}

/// Gives `take` a rehearsal for each job. One that fails is reported, and the rest go on.
pub fn rehearse(site: &Site, wanted: &Wanted, mut take: impl FnMut(&Rehearsed)) -> Result<()> {
    let plan = wanted::plan(site, wanted)?;
    // The machine that builds may have other packages than this one.
    let options = BuildOptions { ignore_osdeps: true, ..site.build_options()? };
    let rehearser = Rehearser { site, plan: &plan, options, budget: site.budget() };
    site.cancel.catch_signals()?;
    for batch in plan.to_rehearse().chunks(BATCH) {
        let batch: Vec<_> = batch.par_iter().with_max_len(1).map(|node| rehearser.rehearse(node)).collect();
        if site.cancel.is_requested() {
            return Err(Error::interrupted());
        }
        for rehearsed in &batch {
            take(rehearsed);
            rehearsed.error.iter().for_each(|error| site.reporter.error(&error.clone().within(&rehearsed.module)));
        }
    }
    Ok(())
}

struct Rehearser<'a> {
    site: &'a Site,
    plan: &'a Plan,
    options: BuildOptions,
    budget: crate::schedule::Budget,
}

impl Rehearser<'_> {
    fn rehearse(&self, node: &Node) -> Rehearsed {
        let (shown, task) = (Mutex::new(Vec::new()), self.task(node));
        let reporter = |event| match event {
            Event::Rehearsed(one) => shown.lock().unwrap_or_else(PoisonError::into_inner).push(one),
            Event::Warning(text) => self.site.reporter.warn(format!("{}: {text}", node.module)),
            Event::Note(text) => self.site.reporter.note(format!("== {}: {text}", node.module)),
            _ => {}
        };
        let result = task.as_ref().map(|task| build::run(task, &reporter, &self.site.cancel).result);
        Rehearsed {
            module: node.module.to_string(),
            target: node.target.name.clone(),
            recipe: node.recipe.as_ref().map(|recipe| recipe.origin.to_string()),
            installdir: node.install.as_ref().map(|install| node.tree.installdir(install)),
            stand_ins: task.iter().flat_map(|task| &task.stand_ins).map(|stand_in| stand_in.module.clone()).collect(),
            loads: task.iter().flat_map(|task| &task.job.dependencies).map(|need| need.module.short.clone()).collect(),
            shown: shown.into_inner().unwrap_or_else(PoisonError::into_inner),
            error: result.map_or_else(|error| Some(error.clone()), Result::err),
        }
    }

    /// The job has the machine to itself, so its commands name their number of cores.
    fn task(&self, node: &Node) -> Result<Task> {
        if self.site.cancel.is_requested() {
            return Err(Error::interrupted());
        }
        let (job, mut options) = (self.plan.job_to_rehearse(node)?, self.options.clone());
        build::preflight(&job, &options)?;
        let request = self.site.running.defaults.for_recipe(&job.recipe)?;
        let cores = request.cores.unwrap_or(self.budget.cores).min(request.max_cores.unwrap_or(usize::MAX));
        let mut allotment = request.allot(cores, &self.budget.gpus);
        allotment.memory = request.memory.or(Some(self.budget.memory));
        options.stop = options.stop.filter(|_| node.requested);
        options.only_missing_extensions &= node.installed;
        let stand_ins = self.plan.stand_ins(node);
        Ok(Task { allotment, stand_ins, ..Task::new(job, Goal::Rehearse, options) })
    }
}
