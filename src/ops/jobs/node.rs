//! What the batch system runs.

use std::path::{Path, PathBuf};

use crate::build::{Goal, Task};
use crate::cache::{Offer, Wanted};
use crate::error::{Error, Result};
use crate::ops::Site;
use crate::ops::install::{Installer, label};
use crate::plan::Work;
use crate::schedule::cluster::{self, Ledger, Node, Order, Status, Ticket};
use crate::schedule::{self, Local, Report, Resources};

/// Builds the one install that the job in `folder` is for. It never plans or submits.
pub fn run(site: &Site, folder: &Path) -> Result<Report> {
    site.cancel.catch_signals()?;
    let order = Order::open(folder).transpose().ok_or_else(|| {
        Error::new(format!("there is no job in {}", folder.display()))
            .help("the install tree must be on a file system that this node shares")
    })?;
    let name = order.as_ref().map_or_else(|_| folder.display().to_string(), |order| label(&order.task.job));
    let progress = site.reporter.progress(vec![name]);
    let is_restricted = order.as_ref().is_ok_and(|order| order.task.permissions().is_restricted());
    let node = Node::new(folder, is_restricted, &site.env, &*progress);
    let outcome = order.and_then(|order| carry_out(site, &order, &node));
    let (report, unpushed) = outcome.unwrap_or_else(|error| (node.refuse(error), None));
    unpushed.iter().for_each(|error| site.reporter.error(error));
    node.finish(report.clone(), unpushed);
    Ok(report)
}

/// Also gives the reason why `--push` failed.
fn carry_out(site: &Site, order: &Order, node: &Node) -> Result<(Report, Option<Error>)> {
    let Task { job, goal, options, .. } = &order.task;
    // The job's own command line has none of the submitter's flags.
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(options.permissions.umask));
    node.close_output()?;
    node.check(order, &site.env)?;
    let work = &Work { jobs: vec![job.clone()], waits_for: vec![Vec::new()] };
    let builder = &Installer::for_batch_job(site, order)?;
    builder.preflight(work)?;
    let budget = &order.budget(&site.env);
    let sizes = &schedule::size(&work.jobs, Resources { cores: None, ..order.resources }, budget, site.reporter)?;
    let local = Local { work, sizes, budget, keep_going: true, builder, watcher: node, cancel: &site.cancel };
    let report = local.run()?.remove(0);
    let cache = builder.cache().filter(|_| report.end.is_success() && matches!(goal, Goal::Install | Goal::ModuleOnly));
    let wanted = if job.requested { Wanted::ByName } else { Wanted::AsDependency };
    let offer = Offer { tree: &job.tree, module: &job.module, wanted };
    Ok((report, cache.and_then(|cache| cache.push_all(&[offer], site.reporter).err())))
}

/// Whether the job in `folder` has succeeded, or `None` if it is still to end.
pub fn has_succeeded(site: &Site, folder: &Path) -> Result<Option<bool>> {
    let Some(ticket) = Ticket::open(folder)? else { return Ok(Some(false)) };
    let ledger = Ledger(folder.parent().unwrap_or(folder).to_owned());
    let tickets = Ledger::tickets([&ledger], site.reporter)?;
    // A batch system that does not answer is no reason to give up.
    let statuses = cluster::survey(&tickets, &site.env).unwrap_or_default();
    let status = statuses.iter().find(|status| status.ticket.folder == ticket.folder);
    Ok(status.and_then(Status::end).map(|end| end.is_success()))
}

/// Starts the suspended Kubernetes Jobs in `folders`, each in its turn.
pub fn steward(site: &Site, folders: &[PathBuf]) -> Result<()> {
    site.cancel.catch_signals()?;
    cluster::kubernetes::steward::run(folders, &site.env, site.reporter, &site.cancel)
}
