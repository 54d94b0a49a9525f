//! The worker: takes the lock, opens the transaction, watches the builder and publishes what it made.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process};
use serde::{Deserialize, Serialize};

use super::builder::{self, Answer};
use super::product::{Made, Product};
use super::relay::{self, Parent};
use super::sandbox::Isolation;
use super::workspace::Workspace;
use super::{Done, Goal, Outcome, Swap, Task, dependencies, publish};
use crate::error::{Error, OnPath, Result};
use crate::event::{Cancel, Event, Reporter};
use crate::files::{copy_all, is_present, remove_all};
use crate::process::Status;
use crate::store::{Lock, Placement, Transaction, Usage};

pub const ROLE: &str = "--internal-worker";
const MEMORY_POLL: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub struct WorkerInput<T> {
    task: T,
    /// The process that the user started.
    run: u32,
    binary: PathBuf,
}

/// Does the task in a worker process, and returns when that has ended.
pub fn run(task: &Task, reporter: &dyn Reporter, cancel: &Cancel) -> Outcome {
    let stop_if_asked = |worker| {
        if cancel.is_requested() {
            let _ = kill_process(worker, Signal::TERM);
        }
    };
    let outcome = crate::process::own_binary().and_then(|binary| {
        let request = WorkerInput { task, run: std::process::id(), binary };
        relay::call(ROLE, &request, Signal::TERM, reporter, stop_if_asked)
    });
    outcome.unwrap_or_else(|error| {
        // The worker did not live to settle its transaction. If we cannot either, the next run will.
        let _ = Transaction::recover(&task.job.tree, task.options.locking);
        Outcome { result: Err(error), usage: Usage::default() }
    })
}

pub fn work(request: WorkerInput<Task>) -> Outcome {
    let cancel = Cancel::default();
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
        let _ = signal_hook::flag::register(signal, cancel.0.clone());
    }
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(request.task.options.permissions.umask));
    // Orphans of the build become our children, so that none escapes.
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    let mut worker = Worker { request: &request, task: &request.task, cancel, usage: Usage::default() };
    Outcome { result: worker.work(), usage: worker.usage }
}

struct Worker<'a> {
    request: &'a WorkerInput<Task>,
    task: &'a Task,
    cancel: Cancel,
    usage: Usage,
}

impl Worker<'_> {
    fn work(&mut self) -> Result<Done> {
        let Task { job, goal, options, .. } = self.task;
        if matches!(goal, Goal::Rehearse | Goal::SanityCheckOnly) {
            let workspace = Workspace::temporary(self.task)?;
            let built = self.build_beside(&workspace);
            return if *goal == Goal::Rehearse { workspace.remove().and(built) } else { built };
        }
        let workspace = Workspace::of(self.task);
        if *goal == Goal::Prefetch {
            if workspace.prefetch_marker(self.task).is_file() {
                return Ok(Done::Finished);
            }
            let _lock = self.lock(&workspace.download_cache.with_added_extension("lock"), || false)?;
            return self.build_beside(&workspace);
        }
        let installed_at =
            || job.tree.receipt(&job.module).ok().flatten().map(|receipt| (receipt.installed_at, receipt.hash));
        let before = installed_at();
        let done_by_another = || {
            let same_build_is_new =
                || installed_at().is_some_and(|now| now.1 == job.inputs.digest() && Some(now) != before);
            matches!(goal, Goal::Install | Goal::Restore { .. })
                && job.tree.own_module(&job.module).is_some()
                && (!(job.rebuild || options.only_missing_extensions) || same_build_is_new())
        };
        let Some(_lock) = self.lock(&job.tree.lock_path(&job.module), done_by_another)? else {
            return Ok(Done::Reused);
        };
        Transaction::settle_leftover(&job.tree, &job.module)?;
        if done_by_another() {
            return Ok(Done::Reused);
        }
        let _dependencies = self.hold_dependencies()?;
        let done = self.install(&workspace)?;
        if done != Done::Stopped && options.cleanup_builddir {
            workspace.remove()?;
        }
        Ok(done)
    }

    /// Waits for the lock, or until `needless` says that it is no longer wanted.
    fn lock(&self, path: &Path, needless: impl Fn() -> bool) -> Result<Option<Lock>> {
        self.wait(|| {
            Ok(match Lock::try_exclusive(path, self.task.options.locking, self.request.run)? {
                Err(_) if needless() => Ok(None),
                attempt => attempt.map(Some),
            })
        })
    }

    fn hold_dependencies(&self) -> Result<Vec<Lock>> {
        let hold = |path: PathBuf| self.wait(|| Ok(Lock::try_shared(&path))).transpose();
        dependencies::closure(&self.task.job)
            .iter()
            .map(|module| self.task.job.tree.lock_path(module))
            .filter_map(hold)
            .collect()
    }

    /// Tries until `attempt` no longer names someone to wait for.
    fn wait<T>(&self, attempt: impl Fn() -> Result<Result<T, String>>) -> Result<T> {
        let mut announced = None;
        while !self.cancel.is_requested() {
            match attempt()? {
                Ok(result) => return Ok(result),
                Err(holder) if announced.as_ref() == Some(&holder) => {}
                Err(holder) => Parent.report(Event::Waiting { holder: announced.insert(holder).clone() }),
            }
            std::thread::sleep(Lock::POLL);
        }
        Err(interrupted())
    }

    /// For the goals that leave the tree alone.
    fn build_beside(&mut self, workspace: &Workspace) -> Result<Done> {
        let isolation = Isolation::of(self.task, workspace, None, &self.request.binary)?;
        if let Answer::NoSandbox(reason) = self.supervise(workspace, isolation)? {
            warn_of_no_sandbox(self.task, &reason);
            self.supervise(workspace, None)?;
        }
        workspace.remove().map(|()| Done::Finished)
    }

    fn install(&mut self, workspace: &Workspace) -> Result<Done> {
        let Task { job, goal, options, .. } = self.task;
        let had_install = is_present(&workspace.installdir);
        let placement = match goal {
            Goal::ModuleOnly if had_install => Placement::Existing,
            _ if options.swap == Swap::MoveAside || job.recipe.param("dontcreateinstalldir").is_true() => {
                Placement::InPlace
            }
            _ if had_install || Isolation::is_wanted(self.task) => Placement::Staged,
            _ => Placement::InPlace,
        };
        let reason = match self.attempt(workspace, placement, true)? {
            Ok(done) => return Ok(done),
            Err(reason) => reason,
        };
        warn_of_no_sandbox(self.task, &reason);
        if had_install && placement == Placement::Staged {
            Parent.warn(format!("{} is moved aside, and cannot be used, until this build ends", job.module));
        }
        let placement = if placement == Placement::Staged { Placement::InPlace } else { placement };
        self.attempt(workspace, placement, false)?.map_err(Error::new)
    }

    /// One transaction. The inner error is why the kernel refused the sandbox.
    fn attempt(&mut self, workspace: &Workspace, placement: Placement, isolated: bool) -> Result<Result<Done, String>> {
        let job = &self.task.job;
        let mut transaction = Transaction::begin(&job.tree, &job.module, placement)?;
        let result = self.open(&transaction, placement).and_then(|()| {
            let folder = (placement != Placement::Existing).then(|| transaction.folder());
            let isolation = Isolation::of(self.task, workspace, folder, &self.request.binary)?.filter(|_| isolated);
            match self.supervise(workspace, isolation)? {
                Answer::NoSandbox(reason) => Ok(Err(reason)),
                Answer::Finished => Ok(Ok(Done::Stopped)),
                Answer::Built(product) => self.deliver(&mut transaction, placement, workspace, &product).map(Ok),
            }
        });
        let settled = transaction.settle().map_err(|error| error.help("the next run puts the tree in order"));
        result.and_then(|done| settled.map(|()| done))
    }

    fn open(&self, transaction: &Transaction, placement: Placement) -> Result<()> {
        let Task { job, goal, options, .. } = self.task;
        let adds_to_previous = *goal == Goal::Install
            && (options.only_missing_extensions
                || job.recipe.param("keeppreviousinstall").is_true()
                || *job.recipe.param("cleanupoldinstall") == crate::recipe::Value::Bool(false));
        transaction.open(options.resume && *goal == Goal::Install && !adds_to_previous)?;
        match transaction.previous() {
            Some(previous) if adds_to_previous && placement != Placement::Existing => {
                copy_all(&previous.join(""), &transaction.folder(), false)?;
                publish::make_writable(&transaction.folder())
            }
            _ => Ok(()),
        }
    }

    fn deliver(
        &self,
        transaction: &mut Transaction,
        placement: Placement,
        workspace: &Workspace,
        product: &Product,
    ) -> Result<Done> {
        let folder = transaction.folder();
        let receipt = publish::receipt(self.task, workspace, &folder, product)?;
        if placement == Placement::Existing {
            publish::update_receipt(&folder, receipt)?;
        } else {
            publish::finish(self.task, workspace, &folder, &receipt)?;
        }
        if self.cancel.is_requested() {
            return Err(interrupted());
        }
        if let Goal::Trial { into } = &self.task.goal {
            remove_all(into)?;
            return std::fs::rename(&folder, into).or_else(|_| copy_all(&folder, into, false)).map(|()| Done::Finished);
        }
        let _aliases = publish::alias_lock(self.task, product).map(|path| self.lock(&path, || false)).transpose()?;
        transaction
            .commit(publish::module_changes(self.task, product))
            .map_err(|error| error.or_exit(super::Step::Module.exit()))?;
        Ok(if product.made == Made::Restored { Done::Restored } else { Done::Built })
    }

    /// Runs the builder. When this returns, no process that it started is left.
    fn supervise(&mut self, workspace: &Workspace, isolation: Option<Isolation>) -> Result<Answer> {
        workspace.create()?;
        let (start, limit) = (Instant::now(), self.task.allotment.time_limit.map(Duration::from_secs));
        let (mut sampled, mut peak, mut stopped) = (start, 0, None);
        let watch = |_| {
            if sampled.elapsed() > MEMORY_POLL {
                sampled = Instant::now();
                peak = peak.max(Status::descendants().iter().map(|process| process.resident_bytes).sum());
            }
            if self.cancel.is_requested() {
                stopped = Some(interrupted());
            } else if let Some(limit) = limit.filter(|limit| start.elapsed() > *limit) {
                let error = Error::new(format!(
                    "timed out: it reached its time limit of {}",
                    humantime::format_duration(limit)
                ));
                stopped = Some(
                    error
                        .detail(format!("log: {}", workspace.log.display()))
                        .help("raise `time` in the recipe's `resources`, or --build-time"),
                );
            }
            if stopped.is_some() {
                kill_descendants();
            }
        };
        let binary = self.request.binary.clone();
        let request = builder::BuilderInput { task: self.task, workspace: workspace.clone(), isolation, binary };
        let answer = relay::call::<Result<Answer>>(builder::ROLE, &request, Signal::KILL, &Parent, watch);
        reap_descendants();
        self.usage = usage_of_children(start, peak).on("measure", "the build")?;
        stopped.map_or(answer, Err)?
    }
}

fn interrupted() -> Error {
    Error::new("interrupted")
}

fn warn_of_no_sandbox(task: &Task, reason: &str) {
    if Isolation::is_wanted(task) {
        Parent.warn(format!(
            "building without a sandbox, so with the network and all your write access: {reason}. \
             Ask for user namespaces on this machine, or accept this with --disable-sandbox"
        ));
    }
}

fn kill_descendants() {
    for pid in Status::descendants().iter().filter_map(|process| Pid::from_raw(process.pid as i32)) {
        let _ = kill_process(pid, Signal::KILL);
    }
}

/// Ends whatever the build left running. Each orphan comes to us, so none is left once we have no child.
fn reap_descendants() {
    let give_up = Instant::now() + Duration::from_secs(10);
    while let Ok(reaped) = rustix::process::wait(WaitOptions::NOHANG)
        && Instant::now() < give_up
    {
        if reaped.is_none() {
            kill_descendants();
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

fn usage_of_children(start: Instant, sampled_peak: u64) -> std::io::Result<Usage> {
    // SAFETY: getrusage only fills in the structure, for which all zeros are valid.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage) == 0)
            .then_some(usage)
            .ok_or_else(std::io::Error::last_os_error)?
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Usage {
        wall_seconds: start.elapsed().as_secs_f64(),
        cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        peak_memory: sampled_peak.max(usage.ru_maxrss as u64 * 1024),
    })
}
