//! The worker: takes the lease, opens the transaction, has the builder watched and publishes what it made.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustix::process::{Signal, kill_process};
use serde::{Deserialize, Serialize};

use super::builder::Answer;
use super::product::{Made, Product};
use super::relay::{self, Parent};
use super::sandbox::Isolation;
use super::secrets::Secrets;
use super::supervisor::Supervisor;
use super::workspace::Workspace;
use super::{Done, Goal, Outcome, Swap, Task, footing, history, publish};
use crate::access;
use crate::error::{Error, Exit, Result};
use crate::event::{Cancel, Event, Reporter};
use crate::files::{Modes, copy_all, is_present, remove_all};
use crate::plan::Job;
use crate::recipe::Value;
use crate::store::previous::Previous;
use crate::store::{self, Claim, Found, Inputs, Lease, Manifest, Placement, Receipt, Transaction, Usage};

pub const ROLE: &str = "--internal-worker";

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
    let secrets = Secrets::of(task, &crate::env::Env::current());
    let reporter = |event| reporter.report(secrets.hide_in_event(event));
    let outcome = crate::process::own_binary().and_then(|binary| {
        let request = WorkerInput { task, run: std::process::id(), binary };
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
    let WorkerInput { task, run, binary } = input;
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
        let Some(lease) = self.take_turn()? else { return Ok(Done::Reused) };
        footing::settle_on(&mut self.task)?;
        publish::keep_as_it_was(&mut self.task);
        let (job, found) = (&self.task.job, self.task.job.look_up());
        self.module_by_hand = found.iter().flat_map(Found::files_by_hand).collect();
        // What is being closed must not stay open under another name.
        let is_kept = self.placement() != Placement::Existing
            && !self.closes_more(Receipt::read(&job.installdir()).ok().flatten().as_ref());
        self.previous = is_kept.then(|| Previous::of(&job.tree, &job.install, &[&job.module])).flatten();
        if self.has_the_files() {
            Parent.note(format!("the files of {} are up to date, so only its module is written", self.task.job.module));
            let goal = std::mem::replace(&mut self.task.goal, Goal::ModuleOnly);
            match self.reach_goal(&lease) {
                Ok(_) => return Ok(Done::Reused),
                // Its checks may need the build folder, for one.
                Err(error) => self.supervisor.check().and_then(|()| lease.prove()).map(|()| {
                    Parent.note(format!("building it after all: {}", error.message));
                })?,
            }
            self.task.goal = goal;
        }
        self.reach_goal(&lease)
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
        if matches!(done, Ok(Done::Built | Done::Restored)) && self.task.goal != Goal::ModuleOnly {
            history::record(&self.task, old.as_ref()).unwrap_or_else(|error| Parent.warn(error.message));
            if self.closes_more(old.as_ref()) {
                let removed = crate::store::previous::remove(&self.task.job.tree, &self.task.job.install, &Parent);
                removed.unwrap_or_else(|error| Parent.warn(error.message));
            }
        }
        if matches!(done, Ok(Done::Built | Done::Restored))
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
        done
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

    /// Waits for the lease on the install and on all that it is built with. Gives `None` if another run did the job.
    fn take_turn(&self) -> Result<Option<Lease>> {
        let Task { job, goal, options, .. } = &self.task;
        let built_at = || Receipt::read(&job.installdir()).ok().flatten().map(|one| (one.installed_at, one.hash));
        let before = built_at();
        let done_by_another = || {
            let same_build_is_new = || {
                built_at().is_some_and(|now| now.1 == job.inputs.digest() && Some(now) != before)
                // The other run may have written another module of the same install.
                && job.look_up().is_some_and(|found| found.record().is_some_and(|it| it.install_hash == job.inputs.digest()))
            };
            matches!(goal, Goal::Install | Goal::Restore { .. })
                && job.is_installed()
                && (!(job.rebuild || options.only_missing_extensions) || same_build_is_new())
        };
        let [files, module] = Claim::for_install(&job.tree, &job.install);
        let own = match self.placement() {
            Placement::Existing => [Claim::using(&job.tree.software, &job.install), module],
            _ => [files, module],
        };
        let mut used = BTreeSet::new();
        loop {
            used.extend(footing::installs_used(job));
            let others =
                used.iter().filter(|(software, install)| (software, install) != (&job.tree.software, &job.install));
            let claims: Vec<_> =
                others.map(|(software, install)| Claim::using(software, install)).chain(own.clone()).collect();
            let Some(lease) = self.wait_for(&claims, done_by_another)? else { return Ok(None) };
            // A dependency that was rebuilt meanwhile may load more than it did.
            if footing::installs_used(job).is_subset(&used) {
                store::settle_leftover(&job.tree, &job.install, self.modes, &Parent)?;
                return Ok((!done_by_another()).then_some(lease));
            }
        }
    }

    /// Waits for a lease, or until `needless` says that it is no longer wanted.
    fn wait_for(&self, claims: &[Claim], needless: impl Fn() -> bool) -> Result<Option<Lease>> {
        let waiting = |holder: &str| Parent.report(Event::Waiting { holder: holder.to_owned() });
        let gives_up = || self.supervisor.check().is_err() || needless();
        let lease = Lease::wait_unless(claims, self.modes, self.run, waiting, gives_up)?;
        self.supervisor.check().map(|()| lease)
    }

    /// Whether the install is just what the job would build, so that it only lacks this module or a new text for it.
    fn has_the_files(&self) -> bool {
        let Task { job, goal, options, .. } = &self.task;
        // A site's steps may add to the module in ways that cannot be asked for again.
        let is_sites = |name: &String| name.starts_with("site ") || name.starts_with(Inputs::HOOKS);
        matches!(goal, Goal::Install | Goal::Restore { .. })
            && !(job.from_source || options.only_missing_extensions || options.stop.is_some())
            && job.previous.as_ref().is_some_and(|previous| previous.inputs == job.inputs)
            && !job.inputs.0.keys().any(is_sites)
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

    /// For the goals that leave the tree alone.
    fn build_beside(&mut self, workspace: &Workspace, lease: Option<&Lease>) -> Result<Done> {
        let isolation = Isolation::of(&self.task, workspace, None, true, &self.supervisor.binary)?;
        if let Answer::NoSandbox(reason) = self.supervisor.run(&self.task, workspace, isolation, lease)? {
            warn_of_no_sandbox(&self.task, &reason);
            self.supervisor.run(&self.task, workspace, None, lease)?;
        }
        workspace.remove().map(|()| Done::Finished)
    }

    fn placement(&self) -> Placement {
        let Task { job, goal, options, .. } = &self.task;
        let installdir = job.installdir();
        // A mount on a link would cover what that leads to.
        let is_only_a_name =
            !installdir.is_dir() || installdir.is_symlink() && job.tree.moved_to(&job.install).is_none();
        match (goal, is_present(&installdir)) {
            (Goal::ModuleOnly, true) => Placement::Existing,
            (_, true) if is_only_a_name => Placement::InPlace,
            _ if options.swap == Swap::MoveAside => Placement::InPlace,
            (_, had_install) if had_install || Isolation::is_wanted(&self.task) => Placement::Staged,
            _ => Placement::InPlace,
        }
    }

    fn install(&mut self, workspace: &Workspace, lease: &Lease) -> Result<Done> {
        let (had_install, placement) = (is_present(&workspace.installdir), self.placement());
        let reason = match self.attempt(workspace, lease, placement, true)? {
            Ok(done) => return Ok(done),
            Err(reason) => reason,
        };
        warn_of_no_sandbox(&self.task, &reason);
        if had_install && placement == Placement::Staged {
            Parent.warn(format!("{} is moved aside, and cannot be used, until this build ends", self.task.job.module));
        }
        let placement = if placement == Placement::Staged { Placement::InPlace } else { placement };
        self.attempt(workspace, lease, placement, false)?.map_err(Error::new)
    }

    /// One transaction. The inner error is why the kernel refused the sandbox.
    fn attempt(
        &mut self,
        workspace: &Workspace,
        lease: &Lease,
        placement: Placement,
        isolated: bool,
    ) -> Result<Result<Done, String>> {
        let job = &self.task.job;
        let mut transaction = Transaction::begin(&job.tree, &job.install, &job.module, placement, self.modes)?;
        let result = self.open(&transaction, placement).and_then(|()| {
            let holder = (placement != Placement::Existing).then(|| transaction.holder());
            let in_place = placement != Placement::Staged;
            let isolation = Isolation::of(&self.task, workspace, holder, in_place, &self.supervisor.binary)?;
            match self.build(workspace, lease, &transaction.folder(), isolation.filter(|_| isolated))? {
                Answer::BeyondTarget(refusal, flags) => {
                    self.blamed_flags = flags;
                    Err(refusal)
                }
                Answer::NoSandbox(reason) => Ok(Err(reason)),
                Answer::Finished => Ok(Ok(Done::Stopped)),
                Answer::Built(mut product) => {
                    let (Job { tree, module, .. }, syntax) = (&self.task.job, self.task.options.module_syntax);
                    product.module = store::marks::with_deprecation(tree, module, syntax, &product.module);
                    self.deliver(&mut transaction, placement, workspace, lease, &product).map(Ok)
                }
            }
        });
        // The journal and the folders are now those of whoever took over.
        lease.prove()?;
        let settled = transaction.settle(&Parent).map_err(|error| error.help("the next run puts the tree in order"));
        result.and_then(|done| settled.map(|()| done))
    }

    /// Runs the builder on the new install in `folder`, which lies in the isolation's holder meanwhile.
    fn build(
        &mut self,
        workspace: &Workspace,
        lease: &Lease,
        folder: &Path,
        mut isolation: Option<Isolation>,
    ) -> Result<Answer> {
        let Some(holder) = isolation.as_mut().and_then(|isolation| isolation.holder.as_mut()) else {
            return self.supervisor.run(&self.task, workspace, isolation, Some(lease));
        };
        holder.fill(folder)?;
        let (holder, is_restricted) = (holder.clone(), self.task.permissions().is_restricted());
        // The build may make its install folder anew, and so undo what closed that.
        let close = |path: &Path| match is_restricted && path.is_dir() && !path.is_symlink() {
            true => store::make_private(path),
            false => Ok(()),
        };
        close(&holder.folder)?;
        let answer = self.supervisor.run(&self.task, workspace, isolation, Some(lease));
        lease.prove().and_then(|()| close(&holder.install)).and_then(|()| holder.give_back(folder))?;
        match holder.stray() {
            Some(path) if answer.is_ok() => {
                Err(Error::new(format!("the build wrote {}, outside its install", path.display()))
                    .exit(Exit::InstallStep)
                    .help("it was not kept; make the build write below %(installdir)s"))
            }
            _ => answer,
        }
    }

    fn adds_to_previous(&self) -> bool {
        let Task { job, goal, options, .. } = &self.task;
        *goal == Goal::Install && (options.only_missing_extensions || job.recipe.param("keeppreviousinstall").is_true())
    }

    fn open(&self, transaction: &Transaction, placement: Placement) -> Result<()> {
        if placement == Placement::Existing {
            return publish::check_describable(&self.task);
        }
        let resume = self.task.options.resume && self.task.goal == Goal::Install && !self.adds_to_previous();
        transaction.open(resume, &Parent)?;
        if let Some(previous) = transaction.previous().filter(|_| self.adds_to_previous()) {
            copy_all(&previous.join(""), &transaction.folder(), false)?;
            publish::make_writable(&transaction.folder())?;
        }
        match self.task.permissions().is_restricted() {
            true => store::make_private(&transaction.folder()),
            false => Ok(()),
        }
    }

    fn deliver(
        &mut self,
        transaction: &mut Transaction,
        placement: Placement,
        workspace: &Workspace,
        lease: &Lease,
        product: &Product,
    ) -> Result<Done> {
        lease.prove()?;
        let (task, folder) = (&self.task, transaction.folder());
        let started_from = transaction.previous().filter(|_| self.adds_to_previous());
        let record = match placement {
            Placement::Existing => publish::record_alone(task, product)?,
            _ => Some(publish::finish(task, workspace, &folder, started_from.as_deref(), product)?),
        };
        self.supervisor.check()?;
        if let Goal::Trial { into } = &task.goal {
            remove_all(into)?;
            return std::fs::rename(&folder, into).or_else(|_| copy_all(&folder, into, false)).map(|()| Done::Finished);
        }
        if product.description.alias_of.is_some() && self.alias_lease.is_none() {
            self.alias_lease = self.wait_for(&[Claim::for_aliases(&task.job.tree, &task.job.module)], || false)?;
        }
        footing::register(task, self.modes);
        if *task.job.recipe.param("cleanupoldinstall") == Value::Bool(false) && placement != Placement::Existing {
            transaction.keep_previous();
        }
        let mut changes = publish::module_changes(task, product, record.as_ref(), &self.module_by_hand)?;
        if let Some(previous) = self.previous.as_ref().filter(|_| placement != Placement::Existing) {
            changes.push(previous.keep(&task.job.tree, transaction)?);
        }
        let may_commit = || lease.prove().and_then(|()| footing::check_unchanged(&task.job));
        transaction.commit(changes, may_commit).map_err(|error| error.or_exit(super::Step::Module.exit()))?;
        Ok(if product.made == Made::Restored { Done::Restored } else { Done::Built })
    }
}

fn warn_of_no_sandbox(task: &Task, reason: &str) {
    if Isolation::is_wanted(task) {
        Parent.warn(format!(
            "building without a sandbox, so with the network and all your write access: {reason}. \
             Ask for user namespaces on this machine, or accept this with --disable-sandbox"
        ));
    }
}
