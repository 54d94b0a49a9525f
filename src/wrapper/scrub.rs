//! Takes the wrappers' path out of installed files, where build systems record their compiler, and the unsafe entries
//! out of their RPATHs.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use memchr::memmem;
use rayon::prelude::*;

use super::defuse::{self, padded};
use super::{SEARCH_PATH, Wrappers, find_compiler, script};
use crate::env::is_executable;
use crate::error::{Error, OnPath, Result};

/// How the formats start that keep a checksum of their content, or may hold a part of it unpacked: gzip, xz, zstd,
/// lz4, 7z, PNG, HDF5 and Julia's images.
const SEALED: [&[u8]; 8] = [
    b"\x1f\x8b",
    b"\xfd7zXZ",
    b"\x28\xb5\x2f\xfd",
    b"\x04\x22\x4d\x18",
    b"7z\xbc\xaf",
    b"\x89PNG",
    b"\x89HDF",
    b"\xfbjli",
];

impl Wrappers {
    pub fn scrub(&self, installdir: &Path) -> Result<()> {
        let entries = walkdir::WalkDir::new(installdir).into_iter();
        // The names of one file, which are to stay names of one file.
        let mut files = HashMap::<_, Vec<PathBuf>>::new();
        for entry in entries.filter_entry(|entry| entry.path() != installdir.join("easybuild")).flatten() {
            if entry.file_type().is_symlink() {
                self.relink(entry.path())?;
            } else if let Some(meta) = entry.path().symlink_metadata().ok().filter(|meta| meta.is_file()) {
                files.entry((meta.dev(), meta.ino())).or_default().push(entry.into_path());
            }
        }
        let (folders, vanishing) = (self.spellings(), self.vanishing(installdir));
        files.par_iter().try_for_each(|(_, names)| {
            let Ok(old) = File::open(&names[0]).and_then(|file| crate::elf::map(&file)) else { return Ok(()) };
            if script::is_wrapper(&old) {
                return Err(Error::new(format!("{} is a copy of a compiler's wrapper", names[0].display()))
                    .help("make it a link, which then leads to the compiler itself"));
            }
            let edits = defuse::edits(&old, &vanishing, installdir);
            let is_named = |folder: &PathBuf| memmem::find(&old, folder.as_os_str().as_bytes()).is_some();
            if edits.is_empty() && !folders.iter().any(is_named) {
                return Ok(());
            }
            let (open, sealed) = old.split_at(changeable_length(&old));
            let (is_text, mut new) = (!old.contains(&0), open.to_vec());
            for (start, bytes) in edits.into_iter().filter(|(start, bytes)| start + bytes.len() <= open.len()) {
                new[start..][..bytes.len()].copy_from_slice(&bytes);
            }
            let new = folders.iter().fold(new, |bytes, folder| self.scrubbed(&bytes, folder, is_text));
            if new == open { Ok(()) } else { overwrite(names, &[&new, sealed].concat()).on("rewrite", &names[0]) }
        })
    }

    /// The folder's path as given and without links. The longer comes first, since it may end in the other.
    fn spellings(&self) -> Vec<PathBuf> {
        let mut folders: Vec<_> = self.folder.canonicalize().into_iter().chain([self.folder.clone()]).collect();
        folders.sort_by_key(|folder| std::cmp::Reverse(folder.as_os_str().len()));
        folders.dedup();
        folders
    }

    /// The folders that go with the build, under each name that they have during it.
    fn vanishing(&self, installdir: &Path) -> Vec<PathBuf> {
        let names = |(from, to): &(PathBuf, String)| from.canonicalize().into_iter().chain([from.clone(), to.into()]);
        self.settings.options.prefix_maps.iter().flat_map(names).filter(|it| !installdir.starts_with(it)).collect()
    }

    fn relink(&self, link: &Path) -> Result<()> {
        let target = link.read_link().on("read", link)?;
        let name = self.spellings().iter().find_map(|folder| target.strip_prefix(folder).ok()?.to_str());
        let real = match name {
            Some("") => ["gcc", "cc"].into_iter().find_map(|name| Some(self.behind(name)?.parent()?.to_owned())),
            name => name.and_then(|name| self.behind(name)),
        };
        let Some(real) = real else { return Ok(()) };
        writable_parent(link).and_then(|_| fs::remove_file(link)).and_then(|()| symlink(real, link)).on("replace", link)
    }

    fn behind(&self, name: &str) -> Option<PathBuf> {
        let path = fs::read_to_string(self.folder.join(SEARCH_PATH)).ok()?;
        find_compiler(name, path.split(':').map(Path::new))
    }

    /// In text a wrapper becomes a bare name, so that later builds go through their own wrappers. In other files
    /// nothing may move, so it becomes the real compiler's path, padded with slashes.
    fn scrubbed(&self, old: &[u8], folder: &Path, is_text: bool) -> Vec<u8> {
        let folder = folder.as_os_str().as_bytes();
        let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-_.".contains(byte);
        let (mut new, mut rest) = (Vec::new(), old);
        while let Some(start) = memmem::find(rest, folder) {
            new.extend(&rest[..start]);
            let after = &rest[start + folder.len()..];
            let run = after.strip_prefix(b"/").map_or(0, |after| after.iter().take_while(in_name).count());
            // Strings in a binary may touch, and a sentence ends in a dot.
            let mut names = (1..=run).rev().filter_map(|length| str::from_utf8(&after[1..=length]).ok());
            let name = names.find(|name| is_executable(&self.folder.join(name)));
            let length =
                folder.len() + name.map_or(usize::from(is_text && after.starts_with(b":")), |name| name.len() + 1);
            let replacement = match name {
                Some(name) if is_text => name.into(),
                Some(name) => match self.behind(name).filter(|real| real.as_os_str().len() <= length) {
                    Some(real) => padded(real.as_os_str().as_bytes(), length),
                    None => format!("{name:length$}").into(),
                },
                None if length > folder.len() => Vec::new(),
                None if is_text => b"/usr/bin".into(),
                None => padded(b"/usr/bin", length),
            };
            new.extend(replacement);
            rest = &rest[start + length..];
        }
        new.extend(rest);
        new
    }
}

/// How much of a file's start may be changed. A zip file has checksums too, and may follow a script or a program.
fn changeable_length(bytes: &[u8]) -> usize {
    if SEALED.iter().any(|magic| bytes.starts_with(magic)) {
        return 0;
    }
    let Ok(mut zip) = zip::ZipArchive::new(std::io::Cursor::new(bytes)) else { return bytes.len() };
    let starts = (0..zip.len()).filter_map(|index| Some(zip.by_index_raw(index).ok()?.header_start()));
    starts.min().map_or(bytes.len(), |start| bytes.len().min(start as usize))
}

/// Puts one new file, with the old one's mode and time, under all `names`. The old one may be running, or have a name
/// outside the install.
fn overwrite(names: &[PathBuf], content: &[u8]) -> std::io::Result<()> {
    let (first, old) = (&names[0], names[0].metadata()?);
    let mut new = tempfile::NamedTempFile::new_in(writable_parent(first)?)?;
    std::io::Write::write_all(&mut new, content)?;
    new.as_file().set_permissions(old.permissions())?;
    new.as_file().set_modified(old.modified()?)?;
    new.persist(first)?;
    for name in &names[1..] {
        tempfile::Builder::new().make_in(writable_parent(name)?, |link| fs::hard_link(first, link))?.persist(name)?;
    }
    Ok(())
}

fn writable_parent(file: &Path) -> std::io::Result<&Path> {
    let folder = file.parent().unwrap_or(file);
    let mode = folder.metadata()?.permissions().mode();
    if mode & 0o200 == 0 {
        fs::set_permissions(folder, fs::Permissions::from_mode(mode | 0o200))?;
    }
    Ok(folder)
}
