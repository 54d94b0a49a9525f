//! One run of the builder: inside a transaction, or beside the tree.

use std::path::Path;

use super::Worker;
use crate::build::builder::Answer;
use crate::build::product::{Made, Product};
use crate::build::relay::Parent;
use crate::build::sandbox::Isolation;
use crate::build::workspace::Workspace;
use crate::build::{Done, Goal, Step, Swap, Task, footing, publish, resume};
use crate::error::{Error, Exit, Result};
use crate::event::Reporter;
use crate::files::{copy_all, is_present, remove_all};
use crate::plan::Job;
use crate::recipe::Value;
use crate::store::{self, Change, Claim, Lease, Placement, Receipt, Transaction};

impl Worker {
    /// For the goals that leave the tree alone.
    pub(super) fn build_beside(&mut self, workspace: &Workspace, lease: Option<&Lease>) -> Result<Done> {
        let isolation = Isolation::of(&self.task, workspace, None, true, &self.supervisor.binary)?;
        if let Answer::NoSandbox(reason) = self.supervisor.run(&self.task, workspace, isolation, lease)? {
            warn_of_no_sandbox(&self.task, &reason);
            self.supervisor.run(&self.task, workspace, None, lease)?;
        }
        workspace.remove().map(|()| Done::Finished)
    }

    pub(super) fn placement(&self) -> Placement {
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

    pub(super) fn install(&mut self, workspace: &Workspace, lease: &Lease) -> Result<Done> {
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
        let result = self.open(&transaction, placement, isolated && Isolation::is_wanted(&self.task)).and_then(|()| {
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

    fn open(&self, transaction: &Transaction, placement: Placement, is_confined: bool) -> Result<()> {
        if placement == Placement::Existing {
            return publish::check_describable(&self.task);
        }
        let resume = self.task.options.resume && self.task.goal == Goal::Install && !self.adds_to_previous();
        transaction.open(resume, &Parent)?;
        let folder = transaction.folder();
        match transaction.previous() {
            _ if let Goal::Share(from) = &self.task.goal => match is_confined {
                true => return publish::link_to(from, &folder),
                // Nothing would keep the checks from writing into the original.
                false => copy_all(&from.installdir.join(""), &folder, false)?,
            },
            Some(previous) if self.adds_to_previous() => {
                copy_all(&previous.join(""), &folder, false).and_then(|()| publish::make_writable(&folder))?;
            }
            Some(previous) if resume && resume::start_from(&self.task, &previous, &folder)? => {
                publish::make_writable(&folder)?;
            }
            _ => {}
        }
        if self.task.permissions().is_restricted() { store::make_private(&folder) } else { Ok(()) }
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
        let of_link = Receipt::path_for_link(&task.job.installdir());
        let (record, link_change) = match placement {
            Placement::Existing => (publish::record_alone(task, product)?, None),
            _ if let Goal::Share(from) = &task.goal => {
                Some(publish::finish_link(task, from, &folder, product)?).unzip()
            }
            _ => {
                let record = publish::finish(task, workspace, &folder, started_from.as_deref(), product)?;
                (Some(record), is_present(&of_link).then_some(Change::Remove(of_link)))
            }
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
        changes.extend(link_change);
        if let Some(previous) = self.previous.as_ref().filter(|_| placement != Placement::Existing) {
            changes.push(previous.keep(&task.job.tree, transaction)?);
        }
        let may_commit = || lease.prove().and_then(|()| footing::check_unchanged(&task.job, self.loads_from_afar));
        transaction.commit(changes, may_commit).map_err(|error| error.or_exit(Step::Module.exit()))?;
        Ok(match product.made {
            Made::Restored => Done::Restored,
            Made::Shared => Done::Shared,
            _ => Done::Built,
        })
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
