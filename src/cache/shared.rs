//! A run's connection to the cache, and what pulling and pushing both do with it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::entry::{Index, Key, Manifest};
use super::keys::Keys;
use super::scratch::Scratch;
use super::store::Store;
use crate::error::{Error, Result};
use crate::event::{Cancel, Reporter};
use crate::platform::Platform;

pub struct Cache {
    pub(super) store: Store,
    pub(super) keys: Keys,
    /// This machine's.
    pub(super) platform: Platform,
    /// Those that this run's own builds may take, and so also those whose entries it accepts.
    pub(super) shortcuts: BTreeSet<String>,
    pub(super) pushes: bool,
    pub(super) scratch: Scratch,
    pub(super) cancel: Cancel,
    /// Once it has failed to answer, the run does not wait for it again.
    pub(super) down: OnceLock<Error>,
    pub(super) seen: Mutex<Seen>,
}

/// What this run has learnt.
#[derive(Default)]
pub(super) struct Seen {
    /// The keys whose entries are bad, so that a push replaces them.
    pub rejected: HashSet<String>,
    /// The keys that it has pushed, or tried to.
    pub offered: HashSet<String>,
    /// By install, why a push failed.
    pub unpushed: BTreeMap<String, Error>,
}

/// Why an entry cannot be had.
pub(super) enum Trouble {
    Unreachable(Error),
    /// Completes the sentence "the entry ...".
    Rejected(String),
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Unreachable(error)
    }
}

impl Cache {
    pub(super) fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn give_up(&self, error: &Error, reporter: &dyn Reporter) {
        if self.down.set(error.clone()).is_ok() && !self.cancel.is_requested() {
            reporter.warn(format!("going on without the binary cache {}: {error}", self.store));
        }
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.down.get().map_or_else(|| self.store.read(name), |error| Err(error.clone()))
    }

    /// The entry's manifest, once it is known to be signed by a trusted key and to be this key's.
    pub(super) fn manifest(&self, key: &Key) -> Result<Option<Manifest>, Trouble> {
        let Some(text) = self.read(&key.manifest_name(&key.digest))? else { return Ok(None) };
        let manifest = Manifest::parse(&text).map_err(Trouble::Rejected)?;
        if manifest.inputs != key.inputs {
            return Err(Trouble::Rejected("was altered, or made for other inputs".into()));
        }
        let signature = self.read(&key.signature_name(&manifest))?;
        let signature = signature.ok_or_else(|| Trouble::Rejected("is unsigned".into()))?;
        self.keys.verify(&text, &signature).map_err(Trouble::Rejected)?;
        Ok(Some(manifest))
    }

    /// Checks the archive as far as is possible without reading it.
    pub(super) fn check_archive(&self, key: &Key, manifest: &Manifest) -> Result<(), Trouble> {
        match self.store.size(&key.archive_name(manifest))? {
            Some(size) => manifest.check_size(size).map_err(Trouble::Rejected),
            None => Err(Trouble::Rejected("has lost its archive".into())),
        }
    }

    pub(super) fn index(&self, key: &Key) -> Result<Index> {
        Ok(self.read(&key.index_name())?.and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default())
    }
}
