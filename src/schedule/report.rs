//! What became of each job, and who is told as it happens.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::build::Done;
use crate::error::Error;
use crate::event::Event;
use crate::store::Usage;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum End {
    Done(Done),
    Failed(Error),
    /// The batch system ended it, or it died there without a word.
    Aborted(Abort, Error),
    /// It never started, because this module could not be built.
    Skipped(String),
    /// The run was stopped first.
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Abort {
    Cancelled,
    Killed,
    TimedOut,
    OutOfMemory,
}

impl End {
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Done(_))
    }

    pub fn error(&self) -> Option<&Error> {
        match self {
            Self::Failed(error) | Self::Aborted(_, error) => Some(error),
            _ => None,
        }
    }

    pub fn word(&self) -> &'static str {
        match self {
            Self::Done(Done::Built) => "built",
            Self::Done(Done::Restored) => "from cache",
            Self::Done(Done::Shared) => "shared",
            Self::Done(Done::Reused) => "installed",
            Self::Done(Done::Stopped) => "stopped",
            Self::Done(Done::Finished) => "done",
            Self::Failed(_) => "failed",
            Self::Aborted(Abort::Killed, _) => "killed",
            Self::Aborted(Abort::TimedOut, _) => "timed out",
            Self::Aborted(Abort::OutOfMemory, _) => "out of memory",
            Self::Aborted(Abort::Cancelled, _) | Self::Cancelled => "cancelled",
            Self::Skipped(_) => "skipped",
        }
    }
}

/// What a job did and when. Times are seconds since 1970, so that those of different nodes can be compared.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trace {
    /// From the first download's start to the last one's end.
    pub download: Option<(f64, f64)>,
    pub started: Option<f64>,
    pub steps: Vec<(f64, String)>,
    pub ended: Option<f64>,
    pub usage: Usage,
    pub log: Option<PathBuf>,
}

impl Trace {
    pub fn record(&mut self, event: &Event) {
        match event {
            Event::DownloadStarted { .. } | Event::DownloadEnded { .. } => {
                self.download = Some((self.download.map_or(now(), |(start, _)| start), now()));
            }
            Event::Step { step, .. } if self.step() != Some(step) => self.steps.push((now(), step.clone())),
            Event::Log(path) => self.log = Some(path.clone()),
            _ => {}
        }
    }

    pub fn step(&self) -> Option<&String> {
        self.steps.last().map(|(_, step)| step)
    }

    pub fn seconds(&self) -> Option<f64> {
        Some((self.ended? - self.started?).max(0.0))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub end: End,
    pub trace: Trace,
}

pub fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

/// Follows a run. Jobs are named by their index.
pub trait Watcher: Sync {
    fn started(&self, job: usize, time: f64);
    fn event(&self, job: usize, event: Event);
    fn ended(&self, job: usize, report: &Report);

    /// The job is over, and there is nothing to say about it.
    fn passed(&self, _job: usize) {}
}
