//! Finding a job's install in the cache, and getting it.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use serde::Serialize;
use tempfile::TempPath;

use super::entry::{Key, Manifest};
use super::shared::{Cache, Trouble};
use crate::checksum::sha256_file;
use crate::error::{Error, Result};
use crate::event::Reporter;
use crate::plan::Job;

/// How many of a module's newest entries are compared to explain a miss.
const MOST_COMPARED: usize = 32;

/// An entry with a trusted signature. It holds no file, so a run can find thousands before it installs the first.
pub struct Entry {
    key: Key,
    manifest: Manifest,
}

/// A private, verified copy of an entry's archive. It is deleted when dropped.
pub struct Archive(TempPath);

impl Archive {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

#[derive(Debug, Serialize)]
#[serde(tag = "result", rename_all = "lowercase")]
pub enum Lookup {
    Hit,
    /// Why: how the nearest entry differs, or what is wrong with the right one.
    Miss {
        differences: Vec<String>,
    },
}

impl Cache {
    /// The job's entry. Any fault is a warning and a miss, here and in `download`.
    pub fn find(&self, job: &Job, reporter: &dyn Reporter) -> Option<Entry> {
        self.scratch.sweep();
        self.keys_of(job).into_iter().find_map(|key| {
            let manifest = self.manifest(&key).map_err(|trouble| self.report(trouble, &key, job, reporter)).ok()??;
            Some(Entry { key, manifest })
        })
    }

    /// Whether the entry's archive is there and has the right size.
    pub fn is_whole(&self, Entry { key, manifest }: &Entry, job: &Job, reporter: &dyn Reporter) -> bool {
        self.check_archive(key, manifest).map_err(|trouble| self.report(trouble, key, job, reporter)).is_ok()
    }

    pub fn download(&self, entry: &Entry, job: &Job, reporter: &dyn Reporter) -> Option<Archive> {
        self.copy_archive(entry).map_err(|trouble| self.report(trouble, &entry.key, job, reporter)).ok()
    }

    /// What the job would get, short of reading the archive. It changes nothing.
    pub fn look_up(&self, job: &Job, reporter: &dyn Reporter) -> Lookup {
        self.explain(&self.keys_of(job)).unwrap_or_else(|error| {
            self.give_up(&error, reporter);
            Lookup::Miss { differences: Vec::new() }
        })
    }

    /// The keys under which an install may lie that will do for the job, best first.
    fn keys_of(&self, job: &Job) -> Vec<Key> {
        let key = |inputs| Key::new(inputs, &self.platform, &job.tree, &job.install);
        let mut subsets = vec![BTreeSet::new()];
        for shortcut in &self.shortcuts {
            subsets.extend(subsets.clone().into_iter().map(|subset| &subset | &[shortcut.clone()].into()));
        }
        // An open install can be closed, but not the other way round.
        let groups: Vec<Option<&str>> = job.group.as_deref().into_iter().map(Some).chain([None]).collect();
        let sound = key(&job.inputs);
        let variants = subsets.iter().flat_map(|subset| groups.iter().map(|group| sound.with(*group, subset)));
        variants.chain(job.earlier_inputs.iter().map(key)).collect()
    }

    fn report(&self, trouble: Trouble, key: &Key, job: &Job, reporter: &dyn Reporter) {
        match trouble {
            _ if self.cancel.is_requested() => {}
            Trouble::Unreachable(error) => self.give_up(&error, reporter),
            Trouble::Rejected(why) => {
                if self.seen().rejected.insert(key.digest.clone()) {
                    reporter.warn(format!("the cache's entry for {} {why}; building from source", job.module));
                }
            }
        }
    }

    /// Checks a copy, so that nobody can change the archive between the check and its use.
    fn copy_archive(&self, Entry { key, manifest }: &Entry) -> Result<Archive, Trouble> {
        self.down.get().map_or(Ok(()), |error| Err(error.clone()))?;
        let source = self.store.open(&key.archive_name(manifest))?;
        let mut source =
            source.ok_or_else(|| Trouble::Rejected("has lost its archive".into()))?.take(manifest.size + 1);
        let not_copied = |cause: String| Trouble::Rejected(format!("could not be copied whole ({cause})"));
        let (mut copy, path) = self.scratch.named().map_err(|error| not_copied(error.message))?.into_parts();
        let mut size = 0;
        while !self.cancel.is_requested() {
            match std::io::copy(&mut source.by_ref().take(1 << 20), &mut copy) {
                Ok(0) => break,
                Ok(more) => size += more,
                Err(cause) if self.store.has_stalled() => return Err(Error::new(cause.to_string()).into()),
                Err(cause) => return Err(not_copied(cause.to_string())),
            }
        }
        manifest.check_size(size).map_err(Trouble::Rejected)?;
        if sha256_file(&path).map_err(|error| not_copied(error.message))? != manifest.sha256 {
            return Err(Trouble::Rejected("was altered: its archive does not have the signed checksum".into()));
        }
        Ok(Archive(path))
    }

    fn explain(&self, keys: &[Key]) -> Result<Lookup> {
        let mut faults = Vec::new();
        for key in keys {
            match self.manifest(key).and_then(|found| found.map(|one| self.check_archive(key, &one)).transpose()) {
                Ok(Some(())) => return Ok(Lookup::Hit),
                Ok(None) => {}
                Err(Trouble::Rejected(why)) => faults.push(format!("its entry {why}")),
                Err(Trouble::Unreachable(error)) => return Err(error),
            }
        }
        let differences = match keys.first() {
            Some(best) if faults.is_empty() => self.nearest(best)?,
            _ => faults,
        };
        Ok(Lookup::Miss { differences })
    }

    /// How `key` differs from the module's most similar entry. This only explains, so it needs no signature.
    fn nearest(&self, key: &Key) -> Result<Vec<String>> {
        let mut candidates = Vec::new();
        for digest in self.index(key)?.newest_first().take(MOST_COMPARED) {
            let manifest = self.store.read(&key.manifest_name(digest))?.and_then(|text| Manifest::parse(&text).ok());
            candidates.extend(manifest.map(|manifest| key.differences_from(&manifest.inputs)));
        }
        Ok(candidates.into_iter().min_by_key(|(distance, _)| *distance).map(|(_, phrases)| phrases).unwrap_or_default())
    }
}
