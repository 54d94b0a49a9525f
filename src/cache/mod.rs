//! The binary cache: finished installs, signed, in a folder or on an HTTP server.
//!
//! An entry is a manifest, named by its key, and an archive and a signature, both named by the archive's hash. The
//! manifest is written last and in one step, so readers see one whole entry however many pushes race.

mod entry;
mod keys;
mod options;
mod push;
mod store;

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use tempfile::NamedTempFile;

pub use keys::{Keys, generate_key};
pub use options::CacheOptions;
pub use store::Store;

use crate::checksum::sha256_file;
use crate::error::{Error, OnPath, Result};
use crate::event::{Cancel, Reporter};
use crate::plan::Job;
use crate::platform::Platform;
use crate::recipe::ModuleName;
use crate::store::{Inputs, Tree};
use entry::{Index, Key, Manifest};

/// How many of a module's newest entries are compared to explain a miss.
const MOST_COMPARED: usize = 32;

pub struct Cache {
    store: Store,
    keys: Keys,
    platform: Platform,
    pushes: bool,
    /// Holds archives on their way in or out.
    scratch: PathBuf,
    /// Once it has failed to answer, the run does not wait for it again.
    down: AtomicBool,
    /// The keys whose entries this run found bad, so that a push replaces them.
    rejected: Mutex<HashSet<String>>,
    /// The keys that this run has pushed, or tried to.
    offered: Mutex<HashSet<String>>,
}

/// A private, verified copy of an entry's archive. It is deleted when dropped.
pub struct Archive(NamedTempFile);

impl Archive {
    pub fn path(&self) -> &Path {
        self.0.path()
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

/// Why an entry cannot be had.
enum Trouble {
    Unreachable(Error),
    Rejected(String),
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Unreachable(error)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cache {
    pub fn new(store: Store, keys: Keys, platform: Platform, pushes: bool, scratch: PathBuf) -> Self {
        let (down, rejected, offered) = Default::default();
        Self { store, keys, platform, pushes, scratch, down, rejected, offered }
    }

    /// The job's install, if the cache has it under a trusted signature. Any fault is a warning and a miss.
    pub fn get(&self, job: &Job, reporter: &dyn Reporter, cancel: &Cancel) -> Option<Archive> {
        let key = Key::new(&job.inputs, &self.platform, &job.tree, &job.module);
        let found = self.manifest(&key).map(|found| found.map(|manifest| self.download(&key, &manifest, cancel)));
        match found.and_then(Option::transpose) {
            Ok(archive) => return archive,
            Err(_) if cancel.is_requested() => {}
            Err(Trouble::Unreachable(error)) => self.give_up(&error, reporter),
            Err(Trouble::Rejected(why)) => {
                reporter.warn(format!("the cache's entry for {} {why}; building from source", job.module));
                locked(&self.rejected).insert(key.digest);
            }
        }
        None
    }

    /// What `get` would find, short of reading the archive.
    pub fn look_up(&self, inputs: &Inputs, tree: &Tree, module: &ModuleName, reporter: &dyn Reporter) -> Lookup {
        let key = Key::new(inputs, &self.platform, tree, module);
        let differences = match self.has(&key).and_then(|hit| Ok((!hit).then(|| self.nearest(&key)).transpose()?)) {
            Ok(None) => return Lookup::Hit,
            Ok(Some(differences)) => differences,
            Err(Trouble::Rejected(why)) => vec![format!("its entry {why}")],
            Err(Trouble::Unreachable(error)) => {
                self.give_up(&error, reporter);
                Vec::new()
            }
        };
        Lookup::Miss { differences }
    }

    fn is_down(&self) -> bool {
        self.down.load(Ordering::SeqCst)
    }

    fn give_up(&self, error: &Error, reporter: &dyn Reporter) {
        if !self.down.swap(true, Ordering::SeqCst) {
            reporter.warn(format!("going on without the binary cache {}: {error}", self.store));
        }
    }

    /// The entry's manifest, once it is known to be signed by a trusted key and to be this key's.
    fn manifest(&self, key: &Key) -> Result<Option<Manifest>, Trouble> {
        let text = if self.is_down() { None } else { self.store.read(&key.manifest_name(&key.digest))? };
        let Some(text) = text else { return Ok(None) };
        let manifest = Manifest::parse(&text).map_err(Trouble::Rejected)?;
        if manifest.inputs != key.inputs {
            return Err(Trouble::Rejected("was altered, or made for other inputs".into()));
        }
        let signature = self.store.read(&key.signature_name(&manifest))?;
        let signature = signature.ok_or_else(|| Trouble::Rejected("is unsigned".into()))?;
        self.keys.verify(&text, &signature).map_err(Trouble::Rejected)?;
        Ok(Some(manifest))
    }

    fn has(&self, key: &Key) -> Result<bool, Trouble> {
        let Some(manifest) = self.manifest(key)? else { return Ok(false) };
        match self.store.size(&key.archive_name(&manifest))? {
            Some(size) => manifest.check_size(size).map_err(Trouble::Rejected).map(|()| true),
            None => Err(Trouble::Rejected("has lost its archive".into())),
        }
    }

    /// Checks a copy, so that nobody can change the archive between the check and its use.
    fn download(&self, key: &Key, manifest: &Manifest, cancel: &Cancel) -> Result<Archive, Trouble> {
        let source = self.store.open(&key.archive_name(manifest))?;
        let mut source =
            source.ok_or_else(|| Trouble::Rejected("has lost its archive".into()))?.take(manifest.size + 1);
        let mut copy = self.scratch_file()?;
        let mut size = 0;
        while !cancel.is_requested() {
            match std::io::copy(&mut source.by_ref().take(1 << 20), &mut copy) {
                Ok(0) => break,
                Ok(more) => size += more,
                Err(cause) => return Err(Trouble::Rejected(format!("could not be copied whole ({cause})"))),
            }
        }
        manifest.check_size(size).map_err(Trouble::Rejected)?;
        if sha256_file(copy.path())? != manifest.sha256 {
            return Err(Trouble::Rejected("was altered: its archive does not have the signed checksum".into()));
        }
        Ok(Archive(copy))
    }

    fn scratch_file(&self) -> Result<NamedTempFile> {
        std::fs::create_dir_all(&self.scratch).on("create", &self.scratch)?;
        tempfile::Builder::new()
            .prefix("cache-")
            .suffix(".tar.zst")
            .tempfile_in(&self.scratch)
            .on("write in", &self.scratch)
    }

    fn index(&self, key: &Key) -> Result<Index> {
        let text = if self.is_down() { None } else { self.store.read(&key.index_name())? };
        Ok(text.and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default())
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
