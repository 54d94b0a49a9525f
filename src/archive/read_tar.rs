//! The entries of a tar stream.

use std::cell::Cell;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use filetime::FileTime;
use tar::EntryType;

use super::damage::damaged;
use super::destination::{Content, Entry, Visit};
use super::limits::{Exactly, Limits};
use super::sparse::Sparse;
use crate::error::Result;

/// The `tar` crate holds long names and pax headers in memory.
const MAX_HEADER_BYTES: u64 = 8 << 20;
/// Making files is slow and counting them is not, so an archive that gets this far is counted before it goes on.
const COUNT_AHEAD_AT: u64 = 50_000;

type Open<'a> = dyn Fn() -> Result<Box<dyn Read>> + 'a;

pub fn read(open: &Open<'_>, limits: Limits, visit: &mut Visit<'_>) -> Result<()> {
    let mut seen = 0;
    read_once(open()?, limits, &mut |entry| {
        seen += 1;
        if seen == COUNT_AHEAD_AT {
            read_once(open()?, limits, &mut |_| Ok(()))?;
        }
        visit(entry)
    })?;
    if seen == 0 { Err(damaged("it holds no files")) } else { Ok(()) }
}

fn read_once(data: Box<dyn Read>, mut limits: Limits, visit: &mut Visit<'_>) -> Result<()> {
    let allowance = Cell::new(MAX_HEADER_BYTES);
    let mut archive = tar::Archive::new(Rationed { data, allowance: &allowance });
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        allowance.set(u64::MAX);
        visit_entry(&mut entry, &mut limits, visit)?;
        io::copy(&mut entry, &mut io::sink()).map_err(damaged)?;
        allowance.set(MAX_HEADER_BYTES);
    }
    // The compressed stream's own checksum comes after the archive's end.
    io::copy(&mut archive.into_inner().data.take(MAX_HEADER_BYTES), &mut io::sink()).map(drop).map_err(damaged)
}

fn visit_entry(entry: &mut tar::Entry<'_, impl Read>, limits: &mut Limits, visit: &mut Visit<'_>) -> Result<()> {
    let kind = entry.header().entry_type();
    if matches!(kind, EntryType::XGlobalHeader | EntryType::Char | EntryType::Block | EntryType::Fifo) {
        return limits.admit(entry.size());
    }
    let (modified, mut sparse) = pax_fields(entry)?;
    limits.admit(entry.size().max(sparse.size.unwrap_or_default()))?;
    let as_path = |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes));
    let path = sparse.name.take().unwrap_or_else(|| as_path(&entry.path_bytes()));
    let target = as_path(&entry.link_name_bytes().unwrap_or_default());
    let mode = entry.header().mode().unwrap_or(0o644);
    let (mut data, mut filled) = (Exactly { left: entry.size(), data: entry }, None);
    let content = match kind {
        EntryType::Directory => Content::Folder,
        EntryType::Symlink => Content::Link(&target),
        EntryType::Link => Content::HardLink(&target),
        // Old archives mark a folder by its slash alone.
        _ if path.as_os_str().as_bytes().ends_with(b"/") => Content::Folder,
        // A volume label.
        _ if kind.as_byte() == b'V' => return Ok(()),
        _ if sparse.size.is_some() => Content::File(filled.insert(sparse.filled(data)?)),
        _ => Content::File(&mut data),
    };
    visit(Entry { path: &path, mode, modified, content })
}

/// The time has its fractions of a second, because make compares them.
fn pax_fields(entry: &mut tar::Entry<'_, impl Read>) -> Result<(Option<FileTime>, Sparse)> {
    let mut sparse = Sparse::default();
    let seconds = entry.header().mtime().ok().and_then(|seconds| i64::try_from(seconds).ok());
    let mut time = seconds.map(|seconds| FileTime::from_unix_time(seconds, 0));
    if entry.header().entry_type().is_pax_local_extensions() {
        return Err(damaged("a pax header is not in ustar format"));
    }
    for field in entry.pax_extensions().map_err(damaged)?.into_iter().flatten().flatten() {
        match (field.key(), field.value()) {
            (Ok("mtime"), Ok(value)) => time = parse_time(value).or(time),
            (Ok(key), _) if let Some(key) = key.strip_prefix("GNU.sparse.") => {
                sparse.add_field(key, field.value_bytes())?
            }
            _ => {}
        }
    }
    Ok((time, sparse))
}

fn parse_time(text: &str) -> Option<FileTime> {
    let (seconds, fraction) = text.split_once('.').unwrap_or((text, ""));
    Some(FileTime::from_unix_time(seconds.parse().ok()?, format!("{fraction:0<9.9}").parse().ok()?))
}

struct Rationed<'a> {
    data: Box<dyn Read>,
    allowance: &'a Cell<u64>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.data.read(buffer)?;
        let left = self.allowance.get().checked_sub(length as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("an entry's header is absurdly long"))?);
        Ok(length)
    }
}
