//! What a worker is told of one node.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::arch::Target;
use crate::recipe::{InstallId, ModuleName, Recipe};
use crate::source::LocalFiles;
use crate::store::{Found, Inputs, Manifest, Need, Receipt, Tree};

/// One recipe for one target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub recipe: Arc<Recipe>,
    pub target: Arc<Target>,
    pub tree: Arc<Tree>,
    pub install: InstallId,
    pub module: ModuleName,
    /// Direct dependencies, the toolchain first, less those that `--filter-deps` names.
    pub dependencies: Vec<Need>,
    /// In a hierarchy, the folders below `modules/all` that this module puts on `MODULEPATH`.
    pub opens: Vec<String>,
    /// In a hierarchy, the folders that users start from.
    #[serde(default)]
    pub tops: Vec<String>,
    /// In a hierarchy, the modules that are loaded before this one can be seen, so that it does not load them.
    pub preloaded: Vec<ModuleName>,
    /// What shapes the files.
    pub inputs: Inputs,
    /// What shapes only the environment that the module gives.
    pub module_inputs: Inputs,
    /// The patches and the sources without a checksum, as they were when `inputs` was worked out.
    pub local_files: LocalFiles,
    /// A hash for each of the recipe's parts.
    pub part_hashes: Vec<String>,
    /// The inputs under which an earlier release would have recorded and cached the same result.
    pub earlier_inputs: Option<Inputs>,
    /// What was in the install's place when the plan was made.
    pub previous: Option<Previous>,
    /// A [`super::Provenance`], for the receipt.
    pub planned_with: serde_json::Value,
    /// The group that the install, its sources and its build folder are closed to.
    pub group: Option<String>,
    /// The permissions to read and enter that the install before it lacked, apart from its `group`.
    pub closed_before: u32,
    /// The command did not name it, so what that leaves unsaid stays as it is.
    pub is_refresh: bool,
    /// Someone has asked for it, now or earlier. Otherwise it is only needed.
    pub requested: bool,
    /// Build it even if it is installed.
    pub rebuild: bool,
    /// The user asked for a build.
    pub from_source: bool,
}

/// An existing install, in terms that can be compared with a job's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Previous {
    /// As its receipt has it.
    pub hash: String,
    pub inputs: Inputs,
    pub module_inputs: Inputs,
    /// The fingerprints that its dependents may have recorded.
    pub known_as: Vec<String>,
}

impl Job {
    pub fn installdir(&self) -> PathBuf {
        self.tree.installdir(&self.install)
    }

    /// Whether it is for one CPU's tree under `--arch`, and for no GPU.
    pub fn is_for_a_cpu(&self) -> bool {
        self.tree.cpu.is_some() && self.target.gpu().is_none()
    }

    /// Its module in its own tree, as that is now.
    pub fn look_up(&self) -> Option<Found> {
        self.tree.look_up_own(&self.module, Some(&self.install))
    }

    /// Whether a binary cache will not do. It will for a rebuild that repairs a damaged install.
    pub fn must_compile(&self) -> bool {
        let is_damaged = |found: Found| {
            !found.is_usable()
                || found.ours().is_some() && !Manifest::verify(&self.installdir()).is_ok_and(|files| files.is_whole())
        };
        self.from_source && !self.look_up().is_some_and(is_damaged)
    }

    pub fn is_installed(&self) -> bool {
        self.look_up().is_some_and(|found| found.is_usable())
    }

    /// Its first direct dependency that is not installed now. An external module may be named without its version, so
    /// only a module tool can tell of that.
    pub fn absent_dependency(&self) -> Option<&Need> {
        let is_there = |need: &Need| self.tree.look_up_need(need, &self.target).is_some_and(|found| found.is_usable());
        self.dependencies.iter().find(|need| need.install.is_some() && !is_there(need))
    }

    /// Whether `receipt` is of an install that was made from this job's inputs.
    pub fn gives(&self, receipt: &Receipt) -> bool {
        receipt.inputs == self.inputs || Some(&receipt.inputs) == self.earlier_inputs.as_ref()
    }
}

/// The jobs that a run has to do, each after those that it waits for.
#[derive(Clone, Debug, Default)]
pub struct Work {
    pub jobs: Vec<Job>,
    /// For each job, the indices of the jobs that must be done first.
    pub waits_for: Vec<Vec<usize>>,
}

impl Work {
    /// For each job, the one that builds the same for the oldest target whose code its own runs.
    pub fn for_oldest_targets(&self) -> Vec<Option<usize>> {
        let mut by_install: HashMap<&InstallId, Vec<usize>> = HashMap::new();
        for (number, job) in self.jobs.iter().enumerate().filter(|(_, job)| job.is_for_a_cpu()) {
            by_install.entry(&job.install).or_default().push(number);
        }
        let oldest = |job: &Job| {
            let alike = by_install.get(&job.install).filter(|_| job.is_for_a_cpu())?.iter().copied();
            let older = alike.filter(|other| self.jobs[*other].target.is_older_than(&job.target));
            older.min_by_key(|other| self.jobs[*other].target.rank())
        };
        self.jobs.iter().map(oldest).collect()
    }
}
