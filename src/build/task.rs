//! Everything that a worker is given, and what it gives back.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::BuildOptions;
use crate::error::{Error, Result};
use crate::plan::Job;
use crate::recipe::Fetched;
use crate::store::{Permissions, Receipt, SharedFrom, Usage};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub job: Job,
    /// One entry for each of the recipe's parts; empty if the goal needs no sources.
    pub files: Vec<Fetched>,
    pub goal: Goal,
    pub options: BuildOptions,
    pub allotment: Allotment,
    /// Only for a rehearsal.
    #[serde(default)]
    pub stand_ins: Vec<crate::rehearsal::StandIn>,
    /// Set by the worker for its second try at a package that chooses a newer CPU by itself.
    #[serde(default)]
    pub drops_cpu_flags: bool,
    #[serde(default)]
    pub sharing: Sharing,
}

/// What the run says about sharing this job's work between targets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sharing {
    /// The run builds the same for an older target first.
    pub follows: bool,
    /// Where the run's builds of the same recipe leave pieces for each other.
    pub common: Option<PathBuf>,
}

impl Task {
    /// With no files, and nothing allotted.
    pub fn new(job: Job, goal: Goal, options: BuildOptions) -> Self {
        let (files, allotment, stand_ins, sharing) = Default::default();
        Self { job, files, goal, options, allotment, stand_ins, drops_cpu_flags: false, sharing }
    }

    /// `address` is where the licence agreement can be read.
    pub fn expect_eula(&self, name: &str, address: &str) -> Result<()> {
        let accepts = |pattern: &String| {
            pattern == name || regex::Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|it| it.is_match(name))
        };
        if self.job.recipe.param("accept_eula").is_true() || self.options.site.accepted_eulas.iter().any(accepts) {
            return Ok(());
        }
        let error = Error::new(format!("the licence agreement of {name} has not been accepted")).detail(address);
        Err(error.help(format!("read it, and if you agree, give --accept-eula-for={name}")).verdict())
    }

    /// For files that another run has built.
    pub fn expect_eulas_of(&self, receipt: &Receipt) -> Result<()> {
        let mut eulas = receipt.checks.get("eulas").and_then(|all| all.as_object()).into_iter().flatten();
        eulas.try_for_each(|(name, address)| self.expect_eula(name, address.as_str().unwrap_or_default()))
    }

    pub fn permissions(&self) -> Permissions {
        Permissions { group: self.job.group.clone(), ..self.options.permissions.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Goal {
    Install,
    /// Install from this verified `.tar.zst` of a finished install folder, whose entries are relative to that folder.
    Restore {
        archive: PathBuf,
    },
    /// Make the install a link to another target's. The worker turns to this by itself.
    Share(Box<SharedFrom>),
    /// Build as for an install, but move the result to `into` and publish nothing.
    Trial {
        into: PathBuf,
    },
    /// Only run the easyblock's `prefetch` step, with the network.
    Prefetch,
    /// Show the commands and change nothing (`-x`).
    Rehearse,
    ModuleOnly,
    SanityCheckOnly,
}

impl Goal {
    pub fn loads_build_dependencies(&self) -> bool {
        !matches!(self, Self::Restore { .. } | Self::Share(_) | Self::ModuleOnly | Self::SanityCheckOnly)
    }

    pub fn needs_sources(&self) -> bool {
        matches!(self, Self::Install | Self::Trial { .. } | Self::Prefetch)
    }

    /// Only a whole build can be had from another target.
    pub fn may_be_shared(&self, options: &BuildOptions) -> bool {
        *self == Self::Install
            && options.stop.is_none()
            && !options.only_missing_extensions
            && !options.site.builds_apart
    }
}

/// What one build may use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Allotment {
    /// The most cores that it may use at once.
    pub cores: usize,
    /// In bytes. Easyblocks size their tools by it.
    pub memory: Option<u64>,
    /// The build is stopped after this many seconds.
    pub time_limit: Option<u64>,
    /// What `CUDA_VISIBLE_DEVICES` is for all steps. `None` leaves it as the worker found it.
    pub gpus: Option<String>,
    /// The same for the test and sanity steps alone.
    pub test_gpus: Option<String>,
    /// Files to `flock`, in order, for the test and sanity steps, so that builds take turns on `test_gpus`.
    pub test_gpu_locks: Vec<PathBuf>,
    /// A FIFO with one byte for each idle core, in make's jobserver protocol. The build holds one core without a
    /// token. Without a FIFO it has `cores` to itself.
    pub jobserver: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Done {
    Built,
    Restored,
    /// It is a link to another target's install.
    Shared,
    /// Its files were there: another run installed it while we waited, or it only lacked this module.
    Reused,
    /// `--stop` ended it early; there is no module.
    Stopped,
    /// A goal that installs nothing was reached.
    Finished,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub result: Result<Done>,
    pub usage: Usage,
}
