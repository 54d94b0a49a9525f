//! What the jobs that were submitted before mean for a new submission.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::json;

use super::ledger::{Ledger, RELEASE, Ticket};
use super::status::{State, Status};
use crate::build::{Goal, Task};
use crate::error::{Error, Result};

/// What became of the last job for the same module.
pub enum Earlier {
    /// There was none, or it is over.
    Nothing,
    /// It does all that is asked for now.
    Serves(Ticket),
    /// It does something else, so a new job takes its place.
    Outdated(Ticket),
}

impl Earlier {
    pub fn serving(&self) -> Option<&Ticket> {
        if let Self::Serves(ticket) = self { Some(ticket) } else { None }
    }

    pub fn outdated(&self) -> Option<&Ticket> {
        if let Self::Outdated(ticket) = self { Some(ticket) } else { None }
    }
}

/// A digest of what a job leaves behind: its install, its module and its cache entry. Where and on how many cores it
/// runs does not count.
pub fn outcome_digest(task: &Task, pushes: bool) -> String {
    let Task { job, goal, options, .. } = task;
    let outcome = json!({
        "release": RELEASE,
        "inputs": (job.inputs.digest(), job.module_inputs.digest()),
        // The description and the checks are no inputs.
        "parameters": Vec::from_iter(job.recipe.parts().map(|part| &part.params)),
        "loads": Vec::from_iter(job.dependencies.iter().map(|need| need.module.full())),
        "module": (options.module_syntax, &job.tree.modules),
        "goal": (goal, options.stop, options.only_missing_extensions),
        "tests": (options.skip_tests, options.ignore_test_failure),
        "permissions": task.permissions(),
        "pushes": pushes,
    });
    // Anyone may read the digest, and could try passwords against it.
    crate::checksum::sha256(crate::source::redact(&outcome.to_string()))
}

/// Takes the tasks with dependencies first, and the statuses oldest first. Refuses if an outdated job cannot be
/// cancelled without a loss: it has started, is another user's, or has dependents that are not among the tasks.
pub fn match_up(tasks: &[&Task], pushes: bool, statuses: &[Status]) -> Result<Vec<Earlier>> {
    let latest: BTreeMap<_, &Status> = statuses.iter().map(|status| (status.ticket.install(), status)).collect();
    let mut outdated: BTreeSet<&Path> = BTreeSet::new();
    let mut obstacles: Vec<(&Ticket, &str)> = Vec::new();
    let mut found = Vec::new();
    for task in tasks {
        let (ledger, module) = (Ledger::of(&task.job.tree), task.job.module.to_string());
        let status = latest.get(&(Some(ledger.0.as_path()), module.as_str()));
        let Some(Status { ticket, state, .. }) =
            status.filter(|status| status.is_alive() || installed_it(status, task))
        else {
            found.push(Earlier::Nothing);
            continue;
        };
        // A job that pushes as well does no less than was asked.
        let is_same = [pushes, true].into_iter().any(|pushes| ticket.hash == outcome_digest(task, pushes));
        if is_same && !ticket.after.iter().any(|folder| outdated.contains(folder.as_path())) {
            found.push(Earlier::Serves(ticket.clone()));
            continue;
        }
        match state {
            State::Running => obstacles.push((ticket, "is running")),
            State::Queued(_) if !ticket.is_ours() => obstacles.push((ticket, "is another user's")),
            State::Queued(_) | State::Over(_) => {}
        }
        outdated.insert(&ticket.folder);
        found.push(Earlier::Outdated(ticket.clone()));
    }
    let doomed = statuses.iter().filter(|status| status.is_alive() && outdated.contains(&*status.ticket.folder));
    let doomed: Vec<&Ticket> = doomed.map(|status| &status.ticket).collect();
    for Status { ticket, .. } in statuses.iter().filter(|status| status.is_alive()) {
        if !outdated.contains(&*ticket.folder) && doomed.iter().any(|first| ticket.after.contains(&first.folder)) {
            obstacles.push((ticket, "waits for one of them, and is not in this submission"));
        }
    }
    if obstacles.is_empty() { Ok(found) } else { Err(refusal(&doomed, &obstacles)) }
}

/// Whether the job made the module since the plan found it missing. No clock is asked, since nodes' clocks differ.
fn installed_it(status: &Status, Task { job, goal, options, .. }: &Task) -> bool {
    let was_missing = *goal == Goal::Install && !job.rebuild && !options.only_missing_extensions;
    was_missing && status.end().is_some_and(|end| end.is_success()) && job.is_installed()
}

fn refusal(outdated: &[&Ticket], obstacles: &[(&Ticket, &str)]) -> Error {
    let modules: BTreeSet<&str> = outdated.iter().map(|ticket| ticket.module.as_str()).collect();
    let modules = Vec::from_iter(modules).join(", ");
    let line =
        |(ticket, why): &(&Ticket, &str)| format!("job {} ({} for {}) {why}", ticket.id, ticket.module, ticket.target);
    let ids = Vec::from_iter(obstacles.iter().map(|(ticket, _)| ticket.id.as_str())).join(" ");
    Error::new(format!(
        "nothing was submitted: the jobs for {modules} have other recipes or options, and cannot be replaced"
    ))
    .details(obstacles.iter().map(line))
    .help(format!("run `ebb --job-cancel {ids}` and submit again"))
    .help("or let them end, and then submit with --rebuild")
}
