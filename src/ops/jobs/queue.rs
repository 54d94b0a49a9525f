//! Listing, following and cancelling the jobs of a prefix. Names choose jobs by id, module or recipe.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::error::{Error, Exit, Result};
use crate::ops::Site;
use crate::ops::summary::{Entry, Loadable, Summary};
use crate::schedule::cluster::{self, Ledger, Status, Ticket};
use crate::schedule::{Report, units};
use crate::store::{Tree, targets_below};

pub fn status(site: &Site, names: &[String]) -> Result<Vec<Status>> {
    let mut statuses = latest(site, names)?;
    statuses.retain(|status| is_chosen(names, &status.ticket));
    if statuses.is_empty() {
        site.reporter.note(no_jobs(site).to_string());
    }
    Ok(statuses)
}

/// The id of a job that has not ended, if there is one.
pub fn pending(site: &Site) -> Result<Option<String>> {
    Ok(latest(site, &[])?.into_iter().find(|status| status.end().is_none()).map(|status| status.ticket.id))
}

/// Gives the jobs that were cancelled.
pub fn cancel(site: &Site, names: &[String]) -> Result<Vec<Ticket>> {
    let statuses = latest(site, names)?;
    let cancelled = cluster::cancel(&statuses, |ticket| is_chosen(names, ticket), "by ebb --job-cancel", &site.env)?;
    if cancelled.is_empty() {
        site.reporter.note(format!("no such job of {} is in the queue", site.layout.installpath.display()));
    }
    Ok(cancelled.into_iter().cloned().collect())
}

/// Follows the submissions that have a job in the queue, or else reports on the last one.
pub fn wait(site: &Site, pause: Duration) -> Result<Summary> {
    site.cancel.catch_signals()?;
    let statuses = latest(site, &[])?;
    let current = statuses.iter().filter(|status| status.end().is_none()).chain(statuses.last());
    let current: BTreeSet<u64> = current.map(|status| status.ticket.submitted.to_bits()).collect();
    let mut tickets: Vec<Ticket> = statuses.into_iter().map(|status| status.ticket).collect();
    tickets.retain(|ticket| current.contains(&ticket.submitted.to_bits()));
    if tickets.is_empty() {
        return Err(no_jobs(site));
    }
    let (reports, unpushed) = follow(site, &tickets, pause)?;
    let mut summary = Summary { unpushed, ..Summary::default() };
    for (Ticket { module, target, modulepath, load, by_easybuild, .. }, report) in tickets.into_iter().zip(reports) {
        if report.end.is_success() && !load.is_empty() {
            match summary.loadable.iter_mut().find(|loadable| loadable.modulepaths.contains(&modulepath)) {
                Some(loadable) => loadable.loads.push(load),
                None => summary.loadable.push(Loadable {
                    target: target.clone(),
                    modulepaths: vec![modulepath],
                    loads: vec![load],
                }),
            }
        }
        summary.entries.push(Entry { module, target, report, stale: Vec::new(), is_listed: true, by_easybuild });
    }
    summary.init_script = Some(site.layout.installpath.join("init.sh")).filter(|script| script.is_file());
    Ok(summary)
}

/// Gives a report for each ticket when all are over, and the reason if a job could not push its install.
/// Looks at the queue at least once in each `pause`.
pub fn follow(site: &Site, tickets: &[Ticket], pause: Duration) -> Result<(Vec<Report>, Option<Error>)> {
    let labels = tickets.iter().map(|ticket| format!("{} [{}]", ticket.module, ticket.target));
    let progress = site.reporter.progress(labels.collect());
    let statuses = cluster::follow(tickets, &site.env, pause, &*progress, &site.cancel)?;
    let report = |status: &Status| Some(Report { end: status.end()?.clone(), trace: status.trace.clone() });
    let reports = statuses.iter().map(report).collect::<Option<_>>().ok_or_else(|| {
        Error::new("interrupted")
            .exit(Exit::Interrupted)
            .help("The jobs go on: see --job-status, --job-wait and --job-cancel.")
    })?;
    let failures: Vec<Error> = statuses.into_iter().filter_map(|status| status.unpushed).collect();
    let unpushed = Error::new(format!("{} could not push to the binary cache", units::count(failures.len(), "job")))
        .details(failures.iter().flat_map(|error| error.details.clone()))
        .help("`ebb --push` pushes all that the cache lacks, once that is mended");
    Ok((reports, (!failures.is_empty()).then_some(unpushed)))
}

/// Those of `--arch`, or else all that the prefix may have, even with nothing installed yet.
fn trees(site: &Site) -> Result<Vec<Tree>> {
    if !site.arch.is_empty() {
        return site.targets()?.iter().map(|target| site.tree(target)).collect();
    }
    let plain = site.tree_named(None);
    let names = [&site.layout.installpath, &plain.software].into_iter().flat_map(|root| targets_below(root));
    Ok(names.map(|name| site.tree_named(Some(&name))).chain([plain.clone()]).collect())
}

/// The latest job of each install, oldest first.
fn latest(site: &Site, names: &[String]) -> Result<Vec<Status>> {
    let ledgers: BTreeSet<Ledger> = trees(site)?.iter().map(Ledger::of).collect();
    let mut statuses = cluster::survey(&Ledger::tickets(&ledgers, site.reporter)?, &site.env)?;
    let last: BTreeMap<_, _> = statuses.iter().map(|status| (status.ticket.install(), &status.ticket.folder)).collect();
    let last: BTreeSet<_> = last.into_values().cloned().collect();
    statuses.retain(|status| last.contains(&status.ticket.folder));
    let unknown = |name: &&String| !statuses.iter().any(|status| is_named(&status.ticket, name));
    match names.iter().find(unknown) {
        Some(name) => Err(Error::new(format!("no job is known for {name}")).help("--job-status lists the jobs")),
        None => Ok(statuses),
    }
}

/// By its id, its module or its recipe.
fn is_named(ticket: &Ticket, name: &str) -> bool {
    let file = name.rsplit('/').next().unwrap_or(name);
    let stem = file.strip_suffix(".lua").or(file.strip_suffix(".eb")).unwrap_or(file);
    name == ticket.id || name == ticket.module || ticket.name == format!("{stem}-{}", ticket.target)
}

fn is_chosen(names: &[String], ticket: &Ticket) -> bool {
    names.is_empty() || names.iter().any(|name| is_named(ticket, name))
}

fn no_jobs(site: &Site) -> Error {
    Error::new(format!("no jobs were submitted for {}", site.layout.installpath.display()))
        .help("give the same --prefix or --installpath as to --job")
}
