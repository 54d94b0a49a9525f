//! The entries of a zip file.

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufReader, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use filetime::FileTime;
use zip::ExtraField;
use zip::read::ZipFile;
use zip::result::ZipError;

use super::damage::damaged;
use super::destination::{Content, Entry, Visit};
use super::limits::{Exactly, Limits};
use crate::error::{Error, OnPath, Result};

const MAX_LINK_BYTES: u64 = 4096;

pub fn read(file: &Path, mut limits: Limits, visit: &mut Visit<'_>) -> Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(File::open(file).on("read", file)?)).map_err(unreadable)?;
    for index in 0..archive.len() {
        limits.admit(archive.by_index_data(index).map_err(unreadable)?.size())?;
    }
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(unreadable)?;
        let path = entry_path(entry.name_raw());
        let is_folder = entry.is_dir();
        let stored_mode = entry.unix_mode().filter(|mode| mode & 0o777 != 0 && entry.system() == zip::System::Unix);
        let mode = stored_mode.unwrap_or(if is_folder { 0o755 } else { 0o644 });
        let modified = modification_time(&entry);
        if is_folder {
            visit(Entry { path: &path, mode, modified, content: Content::Folder })?;
        } else if entry.is_symlink() {
            let mut target = Vec::new();
            (&mut entry).take(MAX_LINK_BYTES).read_to_end(&mut target).map_err(damaged)?;
            let target = PathBuf::from(OsString::from_vec(target));
            visit(Entry { path: &path, mode, modified, content: Content::Link(&target) })?;
        } else {
            let mut data = Exactly { left: entry.size(), data: entry };
            visit(Entry { path: &path, mode, modified, content: Content::File(&mut data) })?;
        }
    }
    Ok(())
}

/// Some Windows tools separate folders with backslashes.
fn entry_path(name: &[u8]) -> PathBuf {
    let has_slashes = name.contains(&b'/');
    let name = name.iter().map(|&byte| if byte == b'\\' && !has_slashes { b'/' } else { byte }).collect();
    OsString::from_vec(name).into()
}

fn modification_time(entry: &ZipFile<'_, impl Read>) -> Option<FileTime> {
    let exact = entry.extra_data_fields().find_map(|field| match field {
        ExtraField::ExtendedTimestamp(times) => times.mod_time(),
        _ => None,
    });
    // The DOS time has no zone. Reading it as UTC makes it the same everywhere.
    let dos = || {
        let time = humantime::parse_rfc3339_weak(&entry.last_modified()?.to_string()).ok()?;
        Some(FileTime::from_system_time(time))
    };
    exact.map(|seconds| FileTime::from_unix_time(seconds.into(), 0)).or_else(dos)
}

fn unreadable(cause: ZipError) -> Error {
    match cause {
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
            Error::new(format!("ebb does not read this kind of zip file ({cause})"))
                .help("give the source `extract_cmd = \"unzip %s\"`")
        }
        _ => damaged(cause),
    }
}
