//! Checks that a source is still the file that was fetched, while a build reads it.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::checksum::Digests;
use crate::error::{Error, Exit, OnPath, Result};
use crate::recipe::{Fetched, FetchedFile};

/// Hashes a file again only if its inode shows a change, so that a check before and after each use costs little.
#[derive(Default)]
pub struct Verifier(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    verified: HashMap<(PathBuf, String), Stamp>,
    unpacked: HashSet<PathBuf>,
}

/// Device, inode, size and change time. Every write and rename sets the last, and no program can set it back.
type Stamp = (u64, u64, u64, i64, i64);

impl Verifier {
    /// Runs `unpack`, and fails unless the source at `path` had its hash before and after. Later changes to it do no harm.
    pub fn unpacking<T>(&self, files: &[Fetched], path: &Path, unpack: impl FnOnce() -> Result<T>) -> Result<T> {
        // An easyblock may also unpack an archive that came out of another.
        let Some(source) = files.iter().flat_map(|part| &part.sources).find(|source| source.path == path) else {
            return unpack();
        };
        self.check(source)?;
        let outcome = unpack();
        self.check(source)?;
        self.seen().unpacked.insert(source.path.clone());
        outcome
    }

    /// Checks the sources that have not been unpacked. An easyblock may copy or run those at any step, so a build calls
    /// this before its first step and after its last.
    pub fn check_in_place(&self, files: &[Fetched]) -> Result<()> {
        let unpacked = self.seen().unpacked.clone();
        let sources = files.iter().flat_map(|part| &part.sources);
        sources.filter(|source| !unpacked.contains(&source.path)).try_for_each(|source| self.check(source))
    }

    fn check(&self, source: &FetchedFile) -> Result<()> {
        let unreadable = |error: Error| error.help("run again, which fetches what is missing").exit(Exit::Download);
        // Opening it makes NFS ask its server, which a mere `stat` may not.
        let file = File::open(&source.path).on("read", &source.path).map_err(unreadable)?;
        let meta = file.metadata().on("read", &source.path)?;
        let stamp = (meta.dev(), meta.ino(), meta.len(), meta.ctime(), meta.ctime_nsec());
        let key = (source.path.clone(), source.sha256.clone());
        if self.seen().verified.get(&key) != Some(&stamp) {
            let digests = Digests::of(file, []).on("read", &source.path)?;
            if digests.sha256() != source.sha256 {
                return Err(changed(source, digests.sha256()));
            }
            self.seen().verified.insert(key, stamp);
        }
        Ok(())
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn changed(file: &FetchedFile, sha256_now: &str) -> Error {
    Error::new(format!("{} has changed since it was checked", file.path.display()))
        .detail(format!("expected sha256 {}, got {sha256_now}", file.sha256))
        .help("run again, which fetches and checks it anew")
        .exit(Exit::Checksum)
}
