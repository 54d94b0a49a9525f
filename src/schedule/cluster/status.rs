//! What has become of submitted jobs, from their own files and from the batch system.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use super::ledger::{FORMAT, Note, Record, Ticket, Verdict};
use super::{Seen, System};
use crate::build::Done;
use crate::env::Env;
use crate::error::{Error, Result};
use crate::event::{Cancel, Event};
use crate::schedule::report::{self, Abort, End, Report, Trace, Watcher};

const SYSTEMS: [System; 3] = [System::Slurm, System::HtCondor, System::Kubernetes];
/// How many times in a row the batch system may fail to answer, as it does while it restarts.
const PATIENCE: usize = 20;
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Debug)]
pub enum State {
    /// With the reason.
    Queued(String),
    Running,
    Over(End),
}

#[derive(Clone, Debug)]
pub struct Status {
    pub ticket: Ticket,
    pub state: State,
    /// Empty until the job starts.
    pub host: String,
    pub trace: Trace,
    /// Why its `--push` failed.
    pub unpushed: Option<Error>,
}

impl Status {
    /// A batch system may list a job as running for minutes after its end, while it cleans up.
    pub(super) fn is_alive(&self) -> bool {
        match self.state {
            State::Queued(_) => true,
            State::Running => self.trace.ended.is_none(),
            State::Over(_) => false,
        }
    }

    pub fn end(&self) -> Option<&End> {
        if let State::Over(end) = &self.state { Some(end) } else { None }
    }
}

/// The status of each ticket. They come oldest first, so each is after those that it waits for.
pub fn survey(tickets: &[Ticket], env: &Env) -> Result<Vec<Status>> {
    let mut seen: BTreeMap<&Path, Seen> = BTreeMap::new();
    for system in SYSTEMS {
        let asked: Vec<&Ticket> =
            tickets.iter().filter(|ticket| ticket.system == system && !is_settled(ticket)).collect();
        if !asked.is_empty() {
            seen.extend(asked.iter().map(|ticket| ticket.folder.as_path()).zip(system.backend(env).look(&asked)?));
        }
    }
    let mut causes: BTreeMap<&Path, String> = BTreeMap::new();
    let mut statuses = Vec::new();
    for ticket in tickets {
        let cause = ticket.after.iter().find_map(|folder| causes.get(folder.as_path())).cloned();
        let status = judge(ticket, seen.remove(ticket.folder.as_path()).unwrap_or(Seen::Gone), cause);
        match status.end() {
            Some(End::Skipped(cause)) => causes.insert(&ticket.folder, cause.clone()),
            Some(end) if !end.is_success() => causes.insert(&ticket.folder, ticket.module.clone()),
            _ => None,
        };
        statuses.push(status);
    }
    Ok(statuses)
}

/// Whether the batch system can add nothing.
fn is_settled(ticket: &Ticket) -> bool {
    let note = Note::read(&ticket.folder).ok().flatten();
    note.and_then(|note| note.end).is_some_and(|end| end.is_success()) || ticket.folder.join(Verdict::FILE).exists()
}

/// `cause` is the failed module that this job waits for, if any. The note is read after the batch system was asked,
/// so a job that is gone has written all that it ever will.
fn judge(ticket: &Ticket, seen: Seen, cause: Option<String>) -> Status {
    // A damaged file costs only what it had to say of this job.
    let note = Note::read(&ticket.folder)
        .unwrap_or_else(|error| Some(Note { end: Some(End::Failed(error)), ..Note::default() }));
    let verdict = Verdict::read(&ticket.folder)
        .unwrap_or_else(|error| Some(Verdict { format: FORMAT, abort: Abort::Killed, words: error.message }));
    let Note { host, mut trace, end, unpushed, .. } = note.unwrap_or_default();
    let aborted = |abort: Abort, words: &str| State::Over(aborted(ticket, &host, &trace, abort, words));
    let state = match (end, verdict, seen, cause) {
        (Some(end @ End::Done(_)), ..) => State::Over(end),
        (_, Some(verdict), ..) => aborted(verdict.abort, &verdict.words),
        (None, _, _, Some(cause)) if trace.started.is_none() => State::Over(End::Skipped(cause)),
        (.., Seen::Pending(reason), _) => State::Queued(reason),
        (.., Seen::Running, _) => State::Running,
        // Its note has not reached this machine yet.
        (.., Seen::Succeeded, _) => State::Over(End::Done(Done::Built)),
        (.., Seen::Aborted(abort, words), _) => {
            let state = aborted(abort, &words);
            // A reader without write access loses only the memory of this.
            let _ = Verdict { format: FORMAT, abort, words }.write(&ticket.folder);
            state
        }
        (Some(End::Failed(error)), ..) if !host.is_empty() => State::Over(End::Failed(error.detail(format!(
            "in job {} on {host}; its output is {}",
            ticket.id,
            ticket.output.display()
        )))),
        (Some(End::Cancelled), ..) => aborted(Abort::Killed, "it was told to stop by a signal"),
        (Some(end), ..) => State::Over(end),
        (None, ..) if trace.started.is_some() => aborted(Abort::Killed, "it ended without a result"),
        (None, ..) => State::Over(End::Failed(never_started(ticket))),
    };
    if matches!(state, State::Over(_)) && trace.ended.is_none() {
        trace.ended = trace.steps.last().map(|(time, _)| *time).or(trace.started);
    }
    Status { ticket: ticket.clone(), state, host, trace, unpushed }
}

fn aborted(ticket: &Ticket, host: &str, trace: &Trace, abort: Abort, words: &str) -> End {
    let (what, help) = match abort {
        Abort::Cancelled => ("was cancelled", "submit it again"),
        Abort::Killed => ("was killed", "submit it again"),
        Abort::TimedOut => ("timed out", "raise the recipe's `resources.time`, or --job-max-walltime"),
        Abort::OutOfMemory => ("ran out of memory", "raise the recipe's `resources.memory`, or --build-memory"),
    };
    let details = [
        Some(words.to_owned()),
        trace.step().map(|step| format!("in step {step}, on {host}")),
        trace.log.as_ref().map(|log| format!("log: {}", log.display())),
        ticket.output.exists().then(|| format!("job output: {}", ticket.output.display())),
    ];
    End::Aborted(
        abort,
        Error::new(format!("job {} {what}", ticket.id)).details(details.into_iter().flatten()).help(help),
    )
}

fn never_started(ticket: &Ticket) -> Error {
    let output = std::fs::read(&ticket.output).unwrap_or_default();
    Error::new(format!("job {} left the queue without starting its build", ticket.id))
        .details(String::from_utf8_lossy(&output).lines().take(10).map(str::to_owned))
        .detail(format!("job output: {}", ticket.output.display()))
        .help(
            "the node must see the ebb binary, the install tree and --job-output-dir at the same paths as this machine",
        )
}

/// Cancels the `chosen` among the jobs that are alive, and gives their tickets. `why` is kept for their status.
pub fn cancel<'a>(
    statuses: &'a [Status],
    chosen: impl Fn(&Ticket) -> bool,
    why: &str,
    env: &Env,
) -> Result<Vec<&'a Ticket>> {
    let alive = statuses.iter().filter(|status| status.end().is_none()).map(|status| &status.ticket);
    let (going, staying): (Vec<&Ticket>, Vec<&Ticket>) = alive.partition(|ticket| chosen(ticket));
    for system in SYSTEMS {
        let tickets: Vec<&Ticket> = going.iter().copied().filter(|ticket| ticket.system == system).collect();
        if !tickets.is_empty() {
            system.backend(env).cancel(&tickets, &staying)?;
        }
        for ticket in tickets {
            Verdict { format: FORMAT, abort: Abort::Cancelled, words: why.to_owned() }.write(&ticket.folder)?;
        }
    }
    Ok(going)
}

/// Tells `watcher` of the jobs until all are over, and gives their last status. `cancel` ends only the following.
pub fn follow(
    tickets: &[Ticket],
    env: &Env,
    longest_pause: Duration,
    watcher: &dyn Watcher,
    cancel: &Cancel,
) -> Result<Vec<Status>> {
    let began = Instant::now();
    let mut known: Vec<Status> = Vec::new();
    let mut silences = 0;
    loop {
        match survey(tickets, env) {
            Ok(statuses) => {
                silences = 0;
                statuses.iter().enumerate().for_each(|(job, status)| tell(watcher, job, known.get(job), status));
                known = statuses;
                if known.iter().all(|status| status.end().is_some()) {
                    return Ok(known);
                }
            }
            Err(error) if silences == PATIENCE || known.is_empty() => {
                return Err(error.help("the jobs go on; `ebb --job-wait` follows them again"));
            }
            Err(_) => silences += 1,
        }
        // Short jobs are seen to end soon, and long ones cost the batch system little.
        let next = Instant::now() + (began.elapsed() / 10).max(SHORTEST_PAUSE).min(longest_pause);
        while Instant::now() < next && !cancel.is_requested() {
            std::thread::sleep(Duration::from_millis(50));
        }
        if cancel.is_requested() {
            return Ok(known);
        }
    }
}

fn tell(watcher: &dyn Watcher, job: usize, before: Option<&Status>, status: &Status) {
    match (before.map(|before| &before.state), &status.state) {
        (Some(State::Over(_)), _) | (_, State::Queued(_)) => {}
        (_, State::Over(end)) => watcher.ended(job, &Report { end: end.clone(), trace: status.trace.clone() }),
        (state, State::Running) => {
            if !matches!(state, Some(State::Running)) {
                watcher.started(job, status.trace.started.unwrap_or_else(report::now));
            }
            if let Some(step) =
                status.trace.step().filter(|&step| before.and_then(|old| old.trace.step()) != Some(step))
            {
                let detail = Some(format!("(job {} on {})", status.ticket.id, status.host));
                watcher.event(job, Event::Step { step: step.clone(), detail });
            }
        }
    }
}
