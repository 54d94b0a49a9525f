//! The record of where a file in a source folder came from.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, OnPath, Result};
use crate::files;
use crate::recipe::Commit;

/// Holds records, locks and partial downloads, beside the files that they belong to.
const PRIVATE_FOLDER: &str = ".ebb";

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    pub sha256: String,
    /// The URL that answered, for people.
    pub url: String,
    /// Digests of the requests that this file answers: see `Wanted::origins`.
    pub origins: Vec<String>,
    pub commits: Vec<Commit>,
}

/// What is known of how a file came to be where it is.
pub enum Provenance {
    /// By hand, or by another tool.
    Placed,
    Fetched(Record),
    /// ebb fetched it, and the record is damaged.
    Lost,
}

impl Provenance {
    pub fn of(file: &Path) -> Result<Self> {
        let path = Record::path(file);
        let bytes = match std::fs::read(&path) {
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(Self::Placed);
            }
            other => other.on("read", &path)?,
        };
        let value: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if let Some(format) = value["format"].as_u64().filter(|format| *format > Record::FORMAT.into()) {
            let known = Record::FORMAT;
            return Err(Error::new(format!(
                "{} has format {format}, and this ebb reads up to {known}",
                path.display()
            ))
            .help("upgrade ebb")
            .help(format!("or remove it, and {} counts as placed by hand", file.display())));
        }
        Ok(serde_json::from_value(value).map_or(Self::Lost, Self::Fetched))
    }

    pub fn record(self) -> Option<Record> {
        if let Self::Fetched(record) = self { Some(record) } else { None }
    }
}

impl Record {
    pub const FORMAT: u32 = 1;

    pub fn path(file: &Path) -> PathBuf {
        private_path(file, "json")
    }

    pub fn write(&self, file: &Path, mode: u32) -> Result<()> {
        let path = Self::path(file);
        let text = serde_json::to_string_pretty(self).on("write", &path)? + "\n";
        files::write_atomically(&path, text.as_bytes(), mode)
    }

    /// Renames the damaged record of `file`, and gives the message for the user.
    pub fn set_aside(file: &Path) -> String {
        let (path, aside) = (Self::path(file), private_path(file, "json.damaged"));
        match std::fs::rename(&path, &aside) {
            Ok(()) => format!("the record of {} is damaged; it is now {}", file.display(), aside.display()),
            Err(cause) => format!("{} is damaged, and cannot be set aside: {cause}", path.display()),
        }
    }
}

/// The files below a source folder that ebb fetched, each with the hash that it had then.
pub fn downloads_below(folder: &Path) -> Vec<(PathBuf, String)> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    let files = entries
        .filter_entry(|entry| entry.file_name() != PRIVATE_FOLDER)
        .flatten()
        .filter(|it| it.file_type().is_file());
    files
        .filter_map(|file| Some((file.path().to_owned(), Provenance::of(file.path()).ok()?.record()?.sha256)))
        .collect()
}

pub fn remove_download(file: &Path) -> Result<()> {
    files::remove_all(file).and_then(|()| files::remove_all(&Record::path(file)))
}

/// `FOLDER/.ebb/NAME.ENDING` for the file `FOLDER/NAME`.
pub fn private_path(file: &Path, ending: &str) -> PathBuf {
    file.with_file_name(PRIVATE_FOLDER).join(file.file_name().unwrap_or_default()).with_added_extension(ending)
}
