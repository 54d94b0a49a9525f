//! What kind of archive a file is.

use std::path::Path;

use super::compression::{Compression, first_bytes};
use super::damage::damaged;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Compressed or not: the content tells how.
    Tar,
    Zip,
    Iso,
    /// One compressed file.
    Compressed,
    /// Not unpacked. Wheels and jars are zip files, but their tools want them whole.
    Plain,
}

const SHORT_TAR_ENDINGS: [&str; 10] = ["tar", "tgz", "gtgz", "taz", "crate", "tbz", "tbz2", "tb2", "txz", "tzst"];

impl Format {
    pub fn of_name(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        match name.rsplit_once('.') {
            Some((_, "zip")) => Self::Zip,
            Some((_, "iso")) => Self::Iso,
            Some((_, ending)) if SHORT_TAR_ENDINGS.contains(&ending) => Self::Tar,
            _ if Compression::of_name(&name) == Compression::None => Self::Plain,
            Some((stem, _)) if stem.ends_with(".tar") => Self::Tar,
            _ => Self::Compressed,
        }
    }

    pub(super) fn of_path(file: &Path) -> Self {
        Self::of_name(&file.file_name().unwrap_or_default().to_string_lossy())
    }

    /// Projects publish zip files named like tarballs, and the reverse.
    pub(super) fn corrected_for(self, file: &Path) -> Result<Self> {
        let start = first_bytes(file)?;
        let compressed = Compression::of_content(&start) != Compression::None;
        match self {
            Self::Plain => Ok(self),
            _ if start.is_empty() => Err(damaged("the file is empty")),
            Self::Tar if start.starts_with(b"PK\x03\x04") => Ok(Self::Zip),
            Self::Zip if compressed => Ok(Self::Tar),
            Self::Compressed if !compressed => Err(damaged("it is not compressed, although its name says so")),
            _ => Ok(self),
        }
    }
}
