//! What past builds took. One file for each install, so that jobs on many nodes never write the same one.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::files::{self, Modes};
use crate::plan::Job;
use crate::store::Usage;

const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    /// The most cores that the build was allowed.
    pub cores: usize,
    #[serde(flatten)]
    pub usage: Usage,
}

fn path(job: &Job) -> PathBuf {
    job.tree.state().join("history").join(format!("{}.json", job.install))
}

/// History is only advice: a record that cannot be read is as good as none.
fn read(file: &Path) -> Option<Record> {
    files::read_versioned(file, FORMAT).ok().flatten()
}

pub fn write(job: &Job, cores: usize, usage: Usage, modes: Modes) -> Result<()> {
    path(job).parent().map_or(Ok(()), |folder| modes.make_folders(folder))?;
    files::write_json(&path(job), &Record { format: FORMAT, cores, usage })
}

/// For each job, its own last build; or else that of the same install for another target; or of another version.
pub fn recall(jobs: &[Job]) -> Vec<Option<Record>> {
    let own: Vec<Option<Record>> = jobs.iter().map(|job| read(&path(job))).collect();
    let any_target: BTreeMap<&str, Record> =
        jobs.iter().zip(&own).filter_map(|(job, record)| Some((job.install.as_str(), (*record)?))).collect();
    let similar = |job: &Job| any_target.get(job.install.as_str()).copied().or_else(|| other_version(job));
    jobs.iter().zip(own).map(|(job, own)| own.or_else(|| similar(job))).collect()
}

fn other_version(job: &Job) -> Option<Record> {
    let entries = fs::read_dir(path(job).parent()?).ok()?.flatten();
    read(&entries.max_by_key(|entry| entry.metadata().and_then(|meta| meta.modified()).ok())?.path())
}
