//! The files of batch jobs: one folder for each time that a job was submitted.
//!
//! | File | Written by |
//! |---|---|
//! | `order.json`, `ticket.json` | the submitter, before and after the batch system takes the job |
//! | `note.json` | the job, at each step and at its end |
//! | `verdict.json` | whoever cancels the job or learns that it was killed, since batch systems soon forget |

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::System;
use crate::build::{PlannedLua, Task};
use crate::cache::CacheOptions;
use crate::error::{Error, OnPath, Result};
use crate::event::Reporter;
use crate::files;
use crate::schedule::report::{Abort, End, Trace};
use crate::schedule::resources::Resources;
use crate::store::{self, Claim, Tree};

/// Of tickets, notes and verdicts.
pub const FORMAT: u32 = 1;
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// Who can carry an order out. An order is a plan's result, and another release might have planned otherwise.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Edition {
    format: u32,
    release: Option<String>,
}

impl Edition {
    pub fn current() -> Self {
        Self { format: Order::FORMAT, release: Some(RELEASE.to_owned()) }
    }
}

/// All that a job needs to know.
#[derive(Debug, Serialize, Deserialize)]
pub struct Order {
    #[serde(flatten)]
    pub edition: Edition,
    /// Its allotment is made on the node.
    pub task: Task,
    pub resources: Resources,
    /// Whether the easyblock's own downloads are still to be made.
    pub prefetch: bool,
    /// The folders of the jobs that must have succeeded.
    pub after: Vec<PathBuf>,
    pub image: Option<PathBuf>,
    pub cache: CacheOptions,
    pub lua: PlannedLua,
    /// Those of `--pass-env-vars` that the submitter had set.
    pub variables: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub format: u32,
    pub system: System,
    pub id: String,
    /// Slurm's cluster, if the job was sent to another than the usual one, or Kubernetes' server and namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// The job's name in the queue: the recipe's file name without its ending, and the target.
    pub name: String,
    pub module: String,
    pub target: String,
    /// The digest of what the job leaves behind.
    pub hash: String,
    pub submitted: f64,
    /// Its place in the submission, after the jobs that it waits for.
    pub position: usize,
    pub after: Vec<PathBuf>,
    pub output: PathBuf,
    /// What to give `module use` and `module load`; the second is empty for a mere dependency.
    pub modulepath: PathBuf,
    #[serde(default)]
    pub by_easybuild: bool,
    pub load: Vec<String>,
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Note {
    pub format: u32,
    pub host: String,
    pub trace: Trace,
    pub end: Option<End>,
    /// Why `--push` failed. The job still succeeds, since its dependents need only the install.
    pub unpushed: Option<Error>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub format: u32,
    pub abort: Abort,
    pub words: String,
}

/// One of the files in a job's folder.
pub trait Record: Serialize + DeserializeOwned {
    const FILE: &str;
    const FORMAT: u32 = FORMAT;
    const MODE: u32 = 0o644;

    fn read(folder: &Path) -> Result<Option<Self>> {
        files::read_versioned(&folder.join(Self::FILE), Self::FORMAT)
    }

    fn write(&self, folder: &Path) -> Result<()> {
        let file = folder.join(Self::FILE);
        files::write_atomically(&file, &serde_json::to_vec(self).on("write", &file)?, Self::MODE)
    }
}

impl Record for Edition {
    const FILE: &str = Order::FILE;
    const FORMAT: u32 = u32::MAX;
}

impl Record for Order {
    const FILE: &str = "order.json";
    const FORMAT: u32 = 2;
    /// A recipe's URLs and the cache's may hold credentials.
    const MODE: u32 = 0o600;
}

impl Record for Ticket {
    const FILE: &str = "ticket.json";
}

impl Record for Note {
    const FILE: &str = "note.json";
}

impl Record for Verdict {
    const FILE: &str = "verdict.json";
}

impl Ticket {
    pub fn open(folder: &Path) -> Result<Option<Self>> {
        let ticket = Self::read(folder).map_err(|error| error.help("remove its folder if that job is over"))?;
        Ok(ticket.map(|ticket| Self { folder: folder.to_owned(), ..ticket }))
    }

    pub fn is_ours(&self) -> bool {
        store::is_mine(&self.folder.join(Self::FILE))
    }

    /// The same for every submission of one install.
    pub fn install(&self) -> (Option<&Path>, &str) {
        (self.folder.parent(), &self.module)
    }
}

/// The jobs of one tree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ledger(pub PathBuf);

impl Ledger {
    pub fn of(tree: &Tree) -> Self {
        Self(tree.state().join("jobs"))
    }

    /// The tickets of all these ledgers, oldest first. One that cannot be read stands in no other job's way.
    pub fn tickets<'a>(ledgers: impl IntoIterator<Item = &'a Self>, reporter: &dyn Reporter) -> Result<Vec<Ticket>> {
        let mut tickets = Vec::new();
        for Self(folder) in ledgers.into_iter().filter(|ledger| ledger.0.is_dir()) {
            for entry in fs::read_dir(folder).on("read", folder)? {
                match Ticket::open(&entry.on("read", folder)?.path()) {
                    Ok(ticket) => tickets.extend(ticket),
                    Err(error) => reporter.warn(format!("passing over a job: {error}")),
                }
            }
        }
        tickets.sort_by(|a, b| a.submitted.total_cmp(&b.submitted).then(a.position.cmp(&b.position)));
        Ok(tickets)
    }

    /// What keeps other submitters out.
    pub fn claim(tree: &Tree) -> Claim {
        Claim::changing(&tree.state(), "the queue of batch jobs")
    }
}
