//! The worker: takes the lease, opens the transaction, has the builder watched and publishes what it made.

mod attempt;
mod turn;

use std::collections::BTreeSet;
use std::path::PathBuf;

use rustix::process::{Signal, kill_process};
use serde::{Deserialize, Serialize};

use super::relay::{self, Parent};
use super::secrets::Secrets;
use super::supervisor::Supervisor;
use super::workspace::Workspace;
use super::{Done, Goal, Outcome, Task, footing, history, publish, sharing};
use crate::access;
use crate::error::{Error, Result};
use crate::event::{Cancel, Reporter};
use crate::files::Modes;
use crate::plan::Job;
use crate::platform::Platform;
use crate::store::previous::Previous;
use crate::store::{self, Claim, Found, Lease, Manifest, Placement, Receipt, Usage, shared};

pub const ROLE: &str = "--internal-worker";

#[derive(Serialize, Deserialize)]
pub struct WorkerInput<T> {
    task: T,
    /// The process that the user started.
    run: u32,
    binary: PathBuf,
    /// A rehearsal has no need of it.
    platform: Option<Platform>,
}

/// Does the task in a worker process, and returns when that has ended.
pub fn run(task: &Task, reporter: &dyn Reporter, cancel: &Cancel) -> Outcome {
    let stop_if_asked = |worker| {
        if cancel.is_requested() {
            let _ = kill_process(worker, Signal::TERM);
        }
    };
    let secrets = Secrets::of(task, &crate::env::Env::current());
    let reporter = |event| reporter.report(secrets.hide_in_event(event));
    let outcome = crate::process::own_binary().and_then(|binary| {
        let platform = (task.goal != Goal::Rehearse).then(|| Platform::here().clone());
        let request = WorkerInput { task, run: std::process::id(), binary, platform };
        relay::call(ROLE, &request, Signal::TERM, &reporter, stop_if_asked)
    });
    let outcome = outcome.unwrap_or_else(|error| {
        // The worker did not live to settle its transaction. If we cannot either, the next run will.
        store::recover(&task.job.tree, task.options.permissions.modes(), &reporter);
        Outcome { result: Err(error), usage: Usage::default() }
    });
    Outcome { result: outcome.result.map_err(|error| secrets.hide_in_error(error)), ..outcome }
}

pub fn work(input: WorkerInput<Task>) -> Outcome {
    let WorkerInput { task, run, binary, platform } = input;
    platform.into_iter().for_each(Platform::set_as_here);
    let cancel = Cancel::default();
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
        let _ = signal_hook::flag::register(signal, cancel.0.clone());
    }
    let modes = task.options.permissions.modes();
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(modes.umask));
    let mut worker = Worker {
        task,
        run,
        modes,
        supervisor: Supervisor::new(binary, cancel),
        module_by_hand: Vec::new(),
        previous: None,
        alias_lease: None,
        blamed_flags: BTreeSet::new(),
        loads_from_afar: false,
    };
    Outcome { result: worker.work(), usage: worker.supervisor.usage }
}

struct Worker {
    task: Task,
    run: u32,
    modes: Modes,
    supervisor: Supervisor,
    /// Read before a transaction can move the module aside.
    module_by_hand: Vec<(PathBuf, String)>,
    /// Likewise the module itself, for `--rollback`.
    previous: Option<Previous>,
    /// Held from the commit of an alias until the worker ends.
    alias_lease: Option<Lease>,
    /// The compiler flags that made the last build too new for its target.
    blamed_flags: BTreeSet<String>,
    /// Some of what the job loads lies in another tree.
    loads_from_afar: bool,
}

impl Worker {
    fn work(&mut self) -> Result<Done> {
        if matches!(self.task.goal, Goal::Rehearse | Goal::SanityCheckOnly) {
            let workspace = Workspace::temporary(&self.task)?;
            let built = self.build_beside(&workspace, None);
            return if self.task.goal == Goal::Rehearse { workspace.remove().and(built) } else { built };
        }
        if self.task.goal == Goal::Prefetch {
            return self.prefetch();
        }
        let offers = sharing::offers(&self.task);
        let Some((lease, loaded)) = self.take_turn(&offers)? else { return Ok(Done::Reused) };
        footing::settle_on(&mut self.task, &loaded)?;
        self.loads_from_afar = loaded.iter().flat_map(|(_, found)| found).any(|found| !found.is_own);
        publish::keep_as_it_was(&mut self.task);
        self.module_by_hand = self.task.job.look_up().iter().flat_map(Found::files_by_hand).collect();
        if self.has_the_files() {
            Parent.note(format!("the files of {} are up to date, so only its module is written", self.task.job.module));
            if self.try_instead(Goal::ModuleOnly, &lease)?.is_some() {
                return Ok(Done::Reused);
            }
        }
        let from = sharing::choose(&self.task, &offers);
        if self.placement() != Placement::Existing {
            self.prepare_to_replace()?;
        }
        match from.map(|from| self.try_instead(Goal::Share(Box::new(from)), &lease)).transpose()?.flatten() {
            Some(done) => Ok(done),
            None => self.reach_goal(&lease),
        }
    }

    fn prepare_to_replace(&mut self) -> Result<()> {
        let job = &self.task.job;
        shared::separate(&job.tree, &job.install, self.modes, &Parent)?;
        // What is being closed must not stay open under another name.
        let is_kept = !self.closes_more(Receipt::read(&job.installdir()).ok().flatten().as_ref());
        self.previous = is_kept.then(|| Previous::of(&job.tree, &job.install, &[&job.module])).flatten();
        Ok(())
    }

    /// Tries a goal that needs no build. `None` if that failed: its checks may need the build folder, for one.
    fn try_instead(&mut self, cheaper: Goal, lease: &Lease) -> Result<Option<Done>> {
        let goal = std::mem::replace(&mut self.task.goal, cheaper);
        let done = self.reach_goal(lease);
        self.task.goal = goal;
        if let Err(error) = &done {
            self.supervisor.check().and_then(|()| lease.prove())?;
            Parent.note(format!("building it after all: {}", error.message));
        }
        Ok(done.ok())
    }

    fn reach_goal(&mut self, lease: &Lease) -> Result<Done> {
        let workspace = match self.placement() {
            Placement::Existing => Workspace::temporary(&self.task)?,
            _ => Workspace::of(&self.task),
        };
        workspace.take_over(&self.task)?;
        let old = Receipt::read(&workspace.installdir).ok().flatten();
        let done =
            self.install(&workspace, lease).or_else(|error| self.install_without_flags(&workspace, lease, error));
        let is_published = matches!(done, Ok(Done::Built | Done::Restored | Done::Shared));
        if is_published && self.task.goal != Goal::ModuleOnly {
            history::record(&self.task, old.as_ref()).unwrap_or_else(|error| Parent.warn(error.message));
            if self.closes_more(old.as_ref()) {
                let removed = crate::store::previous::remove(&self.task.job.tree, &self.task.job.install, &Parent);
                removed.unwrap_or_else(|error| Parent.warn(error.message));
            }
        }
        if is_published
            && self.task.options.site.sets_default_module
            && self.task.job.module == self.task.job.module.visible()
        {
            let (job, modes) = (&self.task.job, self.task.options.permissions.modes());
            let changes = crate::store::marks::set_default(&job.tree, &job.module);
            crate::store::marks::apply(&changes, modes).unwrap_or_else(|error| Parent.warn(error.message));
        }
        match done {
            Ok(done) if done != Done::Stopped && self.task.options.cleanup_builddir => {
                workspace.remove().unwrap_or_else(|error| Parent.warn(error.message));
            }
            _ if lease.is_lost() => {}
            _ => workspace.leave(),
        }
        if is_published && self.task.goal == Goal::ModuleOnly { Ok(Done::Finished) } else { done }
    }

    /// Whether the new install is closed to someone who could read the old one.
    fn closes_more(&self, old: Option<&Receipt>) -> bool {
        self.task.permissions().is_restricted()
            && !old.is_some_and(|old| old.is_restricted() && old.group == self.task.job.group)
    }

    /// Some packages probe the machine that builds them, and then give every compile its flags.
    fn install_without_flags(&mut self, workspace: &Workspace, lease: &Lease, refusal: Error) -> Result<Done> {
        if self.blamed_flags.is_empty() {
            return Err(refusal);
        }
        let flags = Vec::from_iter(std::mem::take(&mut self.blamed_flags)).join(" ");
        let Job { module, target, .. } = &self.task.job;
        Parent.warn(format!(
            "{module} compiles with {flags} by itself, which {} cannot run; building it once more without",
            target.name
        ));
        (self.task.drops_cpu_flags, self.task.options.resume) = (true, false);
        self.install(workspace, lease).or_else(|second| {
            self.supervisor.check()?;
            let first = refusal.detail(format!("a second build without {flags} failed too: {}", second.message));
            Err(first.details(second.details))
        })
    }

    fn prefetch(&mut self) -> Result<Done> {
        let workspace = Workspace::of(&self.task);
        if workspace.prefetch_marker(&self.task).is_file() {
            return Ok(Done::Finished);
        }
        let claim = Claim::changing(&self.task.options.sourcepath.join(".ebb"), self.task.job.install.as_str());
        let lease = self.wait_for(&[claim], || false)?;
        workspace.take_over(&self.task)?;
        if let Some(group) = self.task.job.group.as_deref().map(access::Group::named).transpose()? {
            self.task.permissions().modes().make_folders(&workspace.download_cache)?;
            if access::is_open_to_all(&workspace.download_cache) {
                group.close(&workspace.download_cache)?;
            }
        }
        self.build_beside(&workspace, lease.as_ref())
    }

    /// Whether the install is just what the job would build, so that it only lacks this module or a new text for it.
    fn has_the_files(&self) -> bool {
        let Task { job, goal, options, .. } = &self.task;
        matches!(goal, Goal::Install | Goal::Restore { .. })
            && !(job.from_source || options.only_missing_extensions || options.stop.is_some())
            && job.previous.as_ref().is_some_and(|previous| previous.inputs == job.inputs)
            // A site's steps may add to the module in ways that cannot be asked for again.
            && !job.inputs.has_sites_code()
            && job.recipe.handover.is_none()
            && Receipt::read(&job.installdir()).is_ok_and(|old| {
                old.is_some_and(|old| {
                    old.installdir == job.installdir()
                        && old.group == job.group
                        && old.shortcuts.is_empty()
                        && old.changed_host_files().next().is_none()
                })
            })
            && Manifest::verify(&job.installdir()).is_ok_and(|found| found.is_whole())
    }
}
