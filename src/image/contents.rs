//! The files of an install that go into an image.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::error::Result;
use crate::store::{Manifest, Receipt};

/// Logs and receipts hold dates, which would give each rebuild new layers.
const RECORDS: &str = "easybuild";

pub struct Contents<'a> {
    pub receipt: &'a Receipt,
    /// Below the install's folder. What was added by hand, such as a licence, is not among them.
    pub paths: BTreeSet<PathBuf>,
}

impl<'a> Contents<'a> {
    /// Fails for an install that is damaged.
    pub fn verified(receipt: &'a Receipt) -> Result<Self> {
        let paths = Manifest::verified_paths(&receipt.installdir);
        let paths = paths.map_err(|error| error.within(format_args!("cannot put {} into an image", receipt.module)))?;
        Ok(Self { receipt, paths: paths.into_iter().filter(|path| !path.starts_with(RECORDS)).collect() })
    }

    pub fn size(&self) -> u64 {
        let files = self.paths.iter().filter_map(|path| self.receipt.installdir.join(path).symlink_metadata().ok());
        files.filter(|meta| meta.is_file()).map(|meta| meta.len()).sum()
    }
}
