//! The list of an install's files, which tells what ebb put there from what happened to it later.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::receipt::Receipt;
use crate::checksum::sha256_file;
use crate::error::{Error, OnPath, Result};
use crate::files::{read_versioned, write_json};

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    /// By path, in which `%` and bytes that are not UTF-8 are written `%XX`.
    files: BTreeMap<String, Entry>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Entry {
    File {
        sha256: String,
        executable: bool,
    },
    Link {
        target: String,
    },
    Folder,
    /// Also a file that cannot be read.
    Other,
}

#[derive(Default, Serialize)]
pub struct Differences {
    pub changed: Vec<String>,
    pub missing: Vec<String>,
    /// Not a fault: interpreters leave caches beside their sources.
    pub added: Vec<String>,
}

impl Differences {
    pub fn is_whole(&self) -> bool {
        self.changed.is_empty() && self.missing.is_empty()
    }
}

impl Manifest {
    const FORMAT: u32 = 1;

    pub fn path(installdir: &Path) -> PathBuf {
        installdir.join("easybuild/ebb-manifest.json")
    }

    fn read(installdir: &Path) -> Result<Self> {
        let path = Self::path(installdir);
        let absent = || Error::new(format!("{} is missing", path.display())).help("--rebuild makes the install anew");
        read_versioned(&path, Self::FORMAT)?.ok_or_else(absent)
    }

    /// Lists the files of a new install. If that began as a copy of `previous`, what people had added to it or changed
    /// in it does not become part of it.
    pub fn write(installdir: &Path, previous: Option<&Path>) -> Result<()> {
        let mut files = scan(installdir)?;
        if let Some((previous, Ok(mut recorded))) = previous.map(|folder| (folder, Self::read(folder))) {
            for (name, entry) in scan(previous)?.into_iter().filter(|(_, entry)| *entry != Entry::Folder) {
                if files.get(&name) == Some(&entry) {
                    match recorded.files.remove(&name) {
                        Some(original) => files.insert(name, original),
                        None => files.remove(&name),
                    };
                }
            }
        }
        write_json(&Self::path(installdir), &Self { format: Self::FORMAT, files })
    }

    pub fn verify(installdir: &Path) -> Result<Differences> {
        Self::compare(installdir, installdir)
    }

    /// The paths that the install was published with, its records among them. It fails if one is no longer as it was.
    pub fn verified_paths(installdir: &Path) -> Result<HashSet<PathBuf>> {
        let edits = Self::verify(installdir)?;
        if let Some(file) = edits.changed.first().or(edits.missing.first()) {
            return Err(
                Error::new(format!("{file} is not as it was installed")).help("--verify lists all; --rebuild mends it")
            );
        }
        let recorded = Self::read(installdir)?.files.into_keys().map(|name| as_path(&name));
        Ok(recorded.chain([Self::path(Path::new("")), Receipt::path(Path::new(""))]).collect())
    }

    /// How the files in `other` differ from those that `installdir` recorded.
    pub fn compare(installdir: &Path, other: &Path) -> Result<Differences> {
        let recorded = Self::read(installdir)?;
        let (mut found, mut differences) = (scan(other)?, Differences::default());
        for (name, entry) in recorded.files {
            match found.remove(&name) {
                None => differences.missing.push(name),
                Some(now) if now != entry => differences.changed.push(name),
                Some(_) => {}
            }
        }
        differences.added = found.into_keys().collect();
        Ok(differences)
    }

    /// The files that were added or changed since the install was made, from its folder.
    pub(super) fn touched_files(installdir: &Path) -> Result<Vec<PathBuf>> {
        let (recorded, mut found) = (Self::read(installdir)?, scan(installdir)?);
        found.retain(|name, now| *now != Entry::Folder && recorded.files.get(name) != Some(now));
        Ok(found.keys().map(|name| as_path(name)).collect())
    }
}

fn scan(installdir: &Path) -> Result<BTreeMap<String, Entry>> {
    let own = [Manifest::path(installdir), Receipt::path(installdir)];
    let entries = walkdir::WalkDir::new(installdir).min_depth(1).into_iter().collect::<Result<Vec<_>, _>>();
    let entries = entries.on("read", installdir)?;
    let named = |entry: &walkdir::DirEntry| {
        (
            as_text(entry.path().strip_prefix(installdir).unwrap_or(entry.path())),
            describe(entry).unwrap_or(Entry::Other),
        )
    };
    let is_listed = |entry: &&walkdir::DirEntry| !own.iter().any(|path| path == entry.path());
    Ok(entries.par_iter().filter(is_listed).map(named).collect())
}

fn describe(entry: &walkdir::DirEntry) -> Option<Entry> {
    let (path, kind) = (entry.path(), entry.file_type());
    if kind.is_symlink() {
        Some(Entry::Link { target: as_text(&path.read_link().ok()?) })
    } else if kind.is_file() {
        let executable = path.metadata().ok()?.permissions().mode() & 0o100 != 0;
        Some(Entry::File { sha256: sha256_file(path).ok()?, executable })
    } else {
        kind.is_dir().then_some(Entry::Folder)
    }
}

fn as_text(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text.push_str(&chunk.valid().replace('%', "%25"));
        text.extend(chunk.invalid().iter().map(|byte| percent_encoding::percent_encode_byte(*byte)));
    }
    text
}

fn as_path(name: &str) -> PathBuf {
    OsString::from_vec(percent_encoding::percent_decode_str(name).collect()).into()
}
