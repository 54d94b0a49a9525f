//! What the batch system runs.

use std::path::Path;

use crate::error::{Error, Result};
use crate::ops::Site;
use crate::ops::install::{Installer, label};
use crate::plan::Work;
use crate::schedule::cluster::{self, Ledger, Node, Order, Status, Ticket};
use crate::schedule::{self, Local, Report, Resources};

/// Builds the one install that the job in `folder` is for. It never plans or submits.
pub fn run(site: &Site, folder: &Path) -> Result<Vec<Report>> {
    site.cancel.catch_signals()?;
    let order = Order::open(folder).transpose().ok_or_else(|| {
        Error::new(format!("there is no job in {}", folder.display()))
            .help("the install tree must be on a file system that this node shares")
    })?;
    let name = order.as_ref().map_or_else(|_| folder.display().to_string(), |order| label(&order.task.job));
    let progress = site.reporter.progress(vec![name], false);
    let node = Node::new(folder, &site.env, &*progress);
    let build = || {
        let order = order?;
        node.check(&order, &site.env)?;
        let work = Work { jobs: vec![order.task.job.clone()], waits_for: vec![Vec::new()] };
        let builder = &Installer::for_batch_job(site, &order)?;
        builder.preflight(&work)?;
        let budget = &order.budget(&site.env);
        let sizes = &schedule::size(&work.jobs, Resources { cores: None, ..order.resources }, budget, site.reporter)?;
        Local { work: &work, sizes, budget, keep_going: true, builder, watcher: &node, cancel: &site.cancel }.run()
    };
    Ok(build().unwrap_or_else(|error| vec![node.refuse(error)]))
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
