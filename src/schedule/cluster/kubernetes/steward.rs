//! The Job that lets each suspended Job of its submission go once those that it waits for have succeeded, and deletes
//! it if one has not. It keeps no state, so Kubernetes may start it again at any time.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::objects::STEWARDS_ACCOUNT as ACCOUNT;
use super::{Kubernetes, names, pods};
use crate::env::Env;
use crate::error::{Error, Result};
use crate::event::{Cancel, Reporter};
use crate::schedule::cluster::{Backend, Ledger, State, Status, Submission, System, Ticket, script, survey};
use crate::schedule::report::End;

const PAUSE: Duration = Duration::from_secs(3);
/// How long the server may be silent, and how long the submitter may take to write its tickets.
const PATIENCE: Duration = Duration::from_secs(600);

pub fn cannot_start(complaint: &str) -> Error {
    Error::new("the Job that starts the builds in their order could not run, so nothing was submitted")
        .detail(complaint)
        .help(format!("kubectl create serviceaccount {ACCOUNT}"))
        .help(format!("kubectl create role {ACCOUNT} --verb=get,list,patch,delete --resource=jobs --resource=pods"))
        .help(format!("kubectl create rolebinding {ACCOUNT} --role={ACCOUNT} --serviceaccount=NAMESPACE:{ACCOUNT}"))
}

/// Gives the script's path, if any of these jobs must wait.
pub(super) fn write_script(jobs: &[Submission], env: &Env) -> Result<Option<PathBuf>> {
    let waiting: Vec<&Submission> = jobs.iter().filter(|job| !job.ticket.after.is_empty()).collect();
    let Some(last) = waiting.last() else { return Ok(None) };
    let charges = waiting.iter().map(|job| format!("--job-steward={}", job.ticket.folder.display()));
    let command = Vec::from_iter([last.needs.options.binary.clone()].into_iter().chain(charges));
    let file = last.ticket.folder.join("steward.sh");
    script::write(&file, [], &command, None, env).map(|()| Some(file))
}

/// Returns when none of the jobs in `folders` waits any more.
pub fn run(folders: &[PathBuf], env: &Env, reporter: &dyn Reporter, cancel: &Cancel) -> Result<()> {
    let (cluster, began) = (Kubernetes::new(env), Instant::now());
    let mut last_answer = began;
    while !cancel.is_requested() {
        let (tickets, is_whole) = tickets(folders, reporter)?;
        match attend(&cluster, folders, &tickets) {
            Ok(0) if is_whole || began.elapsed() > PATIENCE => return Ok(()),
            Ok(_) => last_answer = Instant::now(),
            // Waiting mends neither a missing right nor a missing kubectl.
            Err(error) if error.to_string().contains("orbidden") || !error.help.is_empty() => return Err(error),
            Err(error) if last_answer.elapsed() > PATIENCE => return Err(error),
            Err(error) => reporter.warn(error.to_string()),
        }
        std::thread::sleep(PAUSE);
    }
    Err(Error::new("the steward was told to stop"))
}

/// All that the jobs in `folders` may wait for, and whether their own tickets are all written.
fn tickets(folders: &[PathBuf], reporter: &dyn Reporter) -> Result<(Vec<Ticket>, bool)> {
    let ledger = |folder: &Path| Ledger(folder.parent().unwrap_or(folder).to_owned());
    let own: Vec<Ticket> =
        folders.iter().filter_map(|folder| Ticket::open(folder).transpose()).collect::<Result<_>>()?;
    let ledgers: BTreeSet<Ledger> = own
        .iter()
        .flat_map(|ticket| ticket.after.iter().chain([&ticket.folder]))
        .map(|folder| ledger(folder))
        .collect();
    let mut tickets = Ledger::tickets(&ledgers, reporter)?;
    let mut wanted: BTreeSet<PathBuf> = own.iter().map(|ticket| ticket.folder.clone()).collect();
    for ticket in tickets.iter().rev() {
        if wanted.contains(&ticket.folder) {
            wanted.extend(ticket.after.iter().cloned());
        }
    }
    tickets.retain(|ticket| ticket.system == System::Kubernetes && wanted.contains(&ticket.folder));
    Ok((tickets, own.len() == folders.iter().filter(|folder| folder.is_dir()).count()))
}

/// Gives the number of jobs that were still waiting.
fn attend(cluster: &Kubernetes, folders: &[PathBuf], tickets: &[Ticket]) -> Result<usize> {
    let statuses = survey(tickets, &cluster.env)?;
    let by_folder: BTreeMap<&PathBuf, &Status> = statuses.iter().map(|it| (&it.ticket.folder, it)).collect();
    let has_succeeded = |folder| by_folder.get(folder).is_none_or(|status| status.end().is_some_and(End::is_success));
    let (mut waiting, mut hopeless) = (0, Vec::new());
    for Status { ticket, state, .. } in folders.iter().filter_map(|folder| by_folder.get(folder)) {
        match state {
            State::Queued(reason) if reason == pods::WAITING => {
                waiting += 1;
                if ticket.after.iter().all(has_succeeded) {
                    let resume = ["patch", "job", "--type=merge", r#"--patch={"spec":{"suspend":false}}"#];
                    cluster.for_each_namespace(&[ticket], |group| [&resume[..], &names(group)].concat())?;
                }
            }
            State::Over(End::Skipped(_)) => hopeless.push(ticket),
            _ => {}
        }
    }
    cluster.cancel(&hopeless, &[]).map(|()| waiting)
}
