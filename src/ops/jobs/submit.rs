//! `--job`: fetches here, then submits one batch job for each package and target.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::queue;
use crate::build::{Allotment, Goal, PlannedLua, Task};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::event::Reporter;
use crate::ops::hooks::RunHooks;
use crate::ops::install::{self, Installer};
use crate::ops::summary::{Summary, modulepath, modules_to_load, summary};
use crate::ops::wanted::{self, Wanted};
use crate::ops::{Site, fetch, maintaining, push};
use crate::plan::{Job, Node, Plan, Work};
use crate::schedule::cluster::{Earlier, JobOptions, Ledger, Parcel, Place, Submitter, System, Ticket};
use crate::schedule::{Report, units};

pub struct Submit {
    pub wanted: Wanted,
    pub goal: Goal,
    pub options: JobOptions,
    /// Follow the jobs to their end, with at most this pause between two looks at the queue.
    pub wait: Option<Duration>,
}

pub enum Submitted {
    Queued {
        /// Each job, and whether it is new or was queued already.
        tickets: Vec<(Ticket, bool)>,
        /// What was asked for, and neither has been done nor is any job's to do.
        undone: Vec<Error>,
    },
    /// The jobs were followed to their end, or none was needed.
    Over(Summary),
}

pub fn submit(site: &Site, request: &Submit) -> Result<Submitted> {
    RunHooks::new(site)?.around(site, || plan_and_submit(site, request))
}

fn plan_and_submit(site: &Site, Submit { wanted, goal, options, wait }: &Submit) -> Result<Submitted> {
    if site.running.timeline.is_some() && wait.is_none() {
        return Err(Error::bad_option("--timeline with --job needs --job-wait")
            .help("or draw it later, with --job-wait --timeline FILE"));
    }
    maintaining::recover(site)?;
    let plan = wanted::plan(site, wanted)?;
    let work = install::work(site, &plan, goal)?;
    if *goal == Goal::Install {
        wanted::note_asked_for(site, wanted, &plan);
    }
    warn_of_any_node(site, &plan, options);
    let over = |reports: &[Report]| {
        let unpushed = push::push_plan(site, &plan).err();
        let left_stale = install::is_left_stale(site, wanted, goal, reports);
        Ok(Submitted::Over(Summary { unpushed, left_stale, ..summary(&plan, &work, reports)? }))
    };
    if work.jobs.is_empty() {
        return over(&[]);
    }
    site.cancel.catch_signals()?;
    let installer = Installer::new(site, &work, |_| goal.clone())?;
    installer.hooks.before_jobs(&work.jobs)?;
    let submitter = Submitter::new(&work, options, &site.env, site.reporter)?;
    installer.check_offline(&work, site.reporter)?;
    let mut loads = BTreeMap::new();
    for node in plan.nodes().into_iter().filter(|node| node.requested) {
        loads.insert((&node.module, &node.target.name), modules_to_load(&plan, node)?);
    }
    let nodes: BTreeMap<_, _> =
        plan.nodes().into_iter().map(|node| ((&node.module, &node.target.name), node)).collect();
    let pack = |index: usize, reporter: &dyn Reporter| {
        let job = &work.jobs[index];
        let (task, prefetch) = prepare(site, &installer, job, reporter)?;
        let load = loads.get(&(&job.module, &job.target.name)).cloned().unwrap_or_default();
        let lua = PlannedLua::of(&task, &site.library)?;
        let node = nodes.get(&(&job.module, &job.target.name));
        let rests_on = node.map(|node| installed_below(&plan, node));
        Ok(Parcel {
            task,
            prefetch,
            lua,
            rests_on: rests_on.unwrap_or_default(),
            modulepath: node.map_or_else(|| job.tree.all_modules(), |node| modulepath(&plan, &job.tree, node)),
            load,
        })
    };
    let parcels = fetch::gather(site, work.jobs.iter().map(install::label).collect(), pack)
        .map_err(|error| error.within("nothing was submitted"))?;
    let queue = submitter.queue(&parcels, site.reporter, &site.cancel)?;
    let is_new: Vec<bool> = queue.earlier.iter().map(|earlier| earlier.serving().is_none()).collect();
    let outdated: Vec<Ticket> = queue.earlier.iter().filter_map(Earlier::outdated).cloned().collect();
    if *goal != Goal::SanityCheckOnly {
        install::write_init_scripts(site, &plan, |_| true)?;
    }
    let tickets = submitter.submit(queue, parcels)?;
    for Ticket { id, module, target, .. } in outdated {
        site.reporter
            .note(format!("== replaced job {id} ({module} for {target}), which had another recipe or options"));
    }
    let added = is_new.iter().filter(|is_new| **is_new).count();
    site.reporter.note(format!(
        "== submitted {}; {} queued already",
        units::count(added, "job"),
        tickets.len() - added
    ));
    match wait {
        Some(pause) => {
            let reports = queue::follow(site, &tickets, *pause)?.0;
            installer.hooks.after_jobs(&work.jobs, &reports).unwrap_or_else(|error| site.reporter.error(&error));
            site.update_module_cache();
            over(&reports)
        }
        None => {
            let undone =
                [push_the_rest(site, &plan, &work, installer.cache()), judge_the_rest(site, wanted, &plan, &work)];
            let undone = undone.into_iter().filter_map(Result::err).collect();
            Ok(Submitted::Queued { tickets: tickets.into_iter().zip(is_new).collect(), undone })
        }
    }
}

/// What `node` needs, at any depth, that is installed and is not to be rebuilt by this submission.
fn installed_below(plan: &Plan, node: &Node) -> Vec<(Ledger, String)> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![node]);
    while let Some(next) = pending.pop() {
        let needs = plan.needs(next).into_iter().map(|(_, need)| need).filter(|need| !need.is_wanting());
        pending.extend(needs.filter(|need| found.insert((Ledger::of(&need.tree), need.module.to_string()))));
    }
    found.into_iter().collect()
}

fn has_job(work: &Work, node: &Node) -> bool {
    work.jobs.iter().any(|job| job.module == node.module && job.target.name == node.target.name)
}

/// Each job pushes only its own install.
fn push_the_rest(site: &Site, plan: &Plan, work: &Work, cache: Option<&Cache>) -> Result<()> {
    let rest: Vec<&Node> = plan.nodes().into_iter().filter(|node| !has_job(work, node)).collect();
    cache.map_or(Ok(()), |cache| cache.push_installed(&rest, site.reporter))
}

/// Tells of the stale installs that no job will replace, since the list of jobs does not show them.
fn judge_the_rest(site: &Site, wanted: &Wanted, plan: &Plan, work: &Work) -> Result<()> {
    let mut stale = plan.staleness().all(plan);
    stale.retain(|(node, _)| !has_job(work, node));
    if wanted.rebuild_stale {
        return wanted::refuse_stale(site, wanted, stale);
    }
    for (node, reasons) in stale.into_iter().filter(|(node, _)| node.is_in_scope()) {
        let (module, target, reasons) = (&node.module, &node.target.name, reasons.join(", "));
        site.reporter.warn(format!("{module} for {target} is stale ({reasons}); --rebuild-stale builds it again"));
    }
    Ok(())
}

/// Other systems' jobs ask for their CPU's features by themselves; Slurm's go wherever there is room.
fn warn_of_any_node(site: &Site, plan: &Plan, options: &JobOptions) {
    for (target, tree) in plan.trees() {
        let name = &target.name;
        if options.system == System::Slurm && tree.shared_root.is_some() && options.place(name) == Place::default() {
            site.reporter
                .warn(format!("jobs for {name} may land on any node; choose with --job-constraint={name}:EXPR"));
        }
    }
}

/// Fetches for a job, since nodes often have no network. Also says whether the job has downloads left to make.
fn prepare(site: &Site, installer: &Installer, job: &Job, reporter: &dyn Reporter) -> Result<(Task, bool)> {
    let allotment = Allotment { cores: 1, ..Allotment::default() };
    let files = match installer.fetch(job, reporter, &site.cancel) {
        Err(_) if installer.is_cached(job, reporter) => {
            return Ok((installer.task(job, Vec::new(), allotment), false));
        }
        files => files?,
    };
    let task = installer.task(job, files, allotment);
    match (installer.must_prefetch(job), fetch::prefetch_obstacle(job)) {
        (true, None) => installer.prefetch(&task, reporter).map(|_| (task, false)),
        (true, Some(obstacle)) => {
            reporter.warn(format!("its job needs the network for downloads that cannot be made here: {obstacle}"));
            Ok((task, true))
        }
        (false, _) => Ok((task, false)),
    }
}
