//! Looking for a wanted file among those that are on this machine.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::options::FetchOptions;
use super::record::{Provenance, Record};
use super::wanted::Wanted;
use crate::error::Result;
use crate::recipe::FetchedFile;

#[derive(Default)]
pub struct Search {
    pub found: Option<FetchedFile>,
    /// A file that serves only if the recipe's URLs give nothing. Either it has the right checksum and came from another
    /// URL, and a recipe whose URL changed while its checksum did not should fail; or nothing says where it came from.
    pub fallback: Option<FetchedFile>,
    pub rejected: Vec<Rejected>,
    /// The files whose records are damaged.
    pub lost_records: Vec<PathBuf>,
}

pub struct Rejected {
    pub path: PathBuf,
    pub sha256: String,
    pub fault: Fault,
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// It lacks the recipe's checksum, or the one that it had when it was fetched.
    Checksum,
    Damage,
    /// A good file, but perhaps the answer to another request.
    OtherOrigin,
}

impl Search {
    pub fn run(wanted: &Wanted<'_>, options: &FetchOptions) -> Result<Self> {
        let (mut search, mut seen) = (Self::default(), HashSet::new());
        for path in wanted.places(options).filter(|path| path.is_file() && seen.insert(path.clone())) {
            search.consider(wanted, &path)?;
            if search.found.is_some() {
                break;
            }
        }
        Ok(search)
    }

    fn consider(&mut self, wanted: &Wanted<'_>, path: &Path) -> Result<()> {
        let digests = wanted.digests(path)?;
        let mismatch = digests.mismatch(&wanted.source.checksums);
        let provenance = Provenance::of(path)?;
        let is_record_lost = matches!(provenance, Provenance::Lost);
        self.lost_records.extend(is_record_lost.then(|| path.to_owned()));
        let record = provenance.record();
        let changed = record.as_ref().is_some_and(|record| record.sha256 != digests.sha256());
        let record = record.filter(|_| !changed);
        let file = FetchedFile {
            filename: wanted.filename.clone(),
            path: std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components().collect(),
            sha256: digests.sha256().to_owned(),
            url: record.as_ref().map(|record| record.url.clone()),
            commits: record.as_ref().map(|record| record.commits.clone()).unwrap_or_default(),
        };
        let mut reject = |fault, reason| {
            self.rejected.push(Rejected { path: path.to_owned(), sha256: digests.sha256().to_owned(), fault, reason });
        };

        if let Some(record) = record.filter(|record| !answers(record, wanted)) {
            let what = if record.commits.is_empty() { "" } else { " with other git options" };
            reject(Fault::OtherOrigin, format!("it came from {}{what}", record.url));
            if wanted.is_pinned() && mismatch.is_none() && wanted.source.git.is_none() {
                self.fallback.get_or_insert(file);
            }
        } else if let Some(mismatch) = mismatch {
            reject(Fault::Checksum, mismatch);
        } else if changed && !wanted.is_pinned() {
            let record = Record::path(path);
            let reason = format!("it changed after it was fetched (to use it as it is, remove {})", record.display());
            reject(Fault::Checksum, reason);
        } else if let Some(flaw) = (file.url.is_none() && !wanted.is_pinned() && !wanted.source.urls.is_empty())
            .then(|| wanted.flaw(path))
            .flatten()
        {
            reject(Fault::Damage, flaw);
        } else if is_record_lost && !wanted.is_pinned() && wanted.names_an_origin() {
            reject(Fault::OtherOrigin, "nothing says where it came from".to_owned());
            self.fallback.get_or_insert(file);
        } else {
            self.found = Some(file);
        }
        Ok(())
    }
}

/// Whether a fetched file is the answer to this request.
pub fn answers(record: &Record, wanted: &Wanted<'_>) -> bool {
    !wanted.names_an_origin() || wanted.origins().iter().any(|origin| record.origins.contains(origin))
}
