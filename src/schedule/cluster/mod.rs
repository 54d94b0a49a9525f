//! Runs a plan's work as batch jobs, on a file system that all nodes share.
//!
//! The batch system only starts jobs and says whether they are alive. All else is in the ledger's files, which any
//! shell can read.

mod condor;
mod earlier;
pub mod kubernetes;
mod ledger;
mod node;
mod script;
mod slurm;
mod status;
mod submit;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::report::Abort;
use super::resources::Resources;
use crate::arch::Target;
use crate::env::Env;
use crate::error::{Error, Result};
use crate::process::Cmd;
pub use earlier::Earlier;
pub use ledger::{Ledger, Order, Ticket};
pub use node::Node;
pub use status::{State, Status, cancel, follow, survey};
pub use submit::{JobOptions, Parcel, Place, Submitter, Volume};

/// For a first build, where the batch system has no useful default.
const MEMORY_PER_CORE: u64 = 2 * super::units::GIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum System {
    Slurm,
    #[value(name = "HTCondor")]
    HtCondor,
    Kubernetes,
}

impl System {
    fn backend(self, env: &Env) -> Box<dyn Backend> {
        match self {
            Self::Slurm => Box::new(slurm::Slurm::new(env)),
            Self::HtCondor => Box::new(condor::Condor::new(env)),
            Self::Kubernetes => Box::new(kubernetes::Kubernetes::new(env)),
        }
    }
}

/// What a job asks of the batch system.
#[derive(Clone, Debug)]
struct Needs<'a> {
    resources: Resources,
    target: &'a Target,
    place: Place,
    options: &'a JobOptions,
}

/// A job that is about to be submitted. Its ticket has no id and no output file yet.
struct Submission<'a> {
    ticket: Ticket,
    needs: Needs<'a>,
    /// Jobs earlier in this submission, by index.
    after_new: Vec<usize>,
    /// Jobs that are queued already.
    after_queued: Vec<Ticket>,
    /// The arguments of the command that runs it.
    command: Vec<String>,
}

/// What the batch system knows of a job.
#[derive(Clone, Debug)]
enum Seen {
    /// With the reason.
    Pending(String),
    Running,
    Succeeded,
    /// With the batch system's words.
    Aborted(Abort, String),
    /// It failed by itself, or has been forgotten.
    Gone,
}

trait Backend {
    /// Why no node could ever run this, if so. An error means that the batch system gave no answer.
    fn refusal(&self, needs: &Needs) -> Result<Option<String>>;

    /// Whether the options that the user passes on say nothing of time, and nothing of memory.
    fn leaves_open(&self, _options: &JobOptions) -> [bool; 2] {
        [true, true]
    }

    /// The memory to ask for when nothing is known of a build, if the system's own default is too little.
    fn usual_memory(&self, _cores: usize) -> Option<u64> {
        None
    }

    /// Where these options send a job, if not to the usual cluster.
    fn cluster(&self, _options: &JobOptions) -> Option<String> {
        None
    }

    /// Submits in order, and calls `accepted` with each job's index, id and output file as soon as they are known.
    fn submit(&self, jobs: &[Submission], accepted: &mut dyn FnMut(usize, String, PathBuf) -> Result<()>)
    -> Result<()>;

    fn look(&self, tickets: &[&Ticket]) -> Result<Vec<Seen>>;

    /// `staying` are the other jobs that are still alive.
    fn cancel(&self, tickets: &[&Ticket], staying: &[&Ticket]) -> Result<()>;
}

/// What a batch system's command prints. These commands exit with 1 whatever went wrong, so only their words,
/// `no_such_job`, tell a job that has left the queue from a batch system that does not answer.
fn answer_of(command: &Cmd, no_such_job: &str) -> Result<String> {
    let output = command.output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    if output.status.success() || complaint.contains(no_such_job) {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(Error::new(format!("`{}` failed ({})", command.line, output.status)).detail(complaint.trim()))
}
