//! Writes an archive's entries into a folder, and nowhere else. A link may lead out, but nothing is written through it.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use filetime::FileTime;

use super::damage::damaged;
use crate::error::{Error, OnPath, Result};

/// The kernel's own limit.
const MAX_LINKS_FOLLOWED: u32 = 40;
const MAX_PATH_BYTES: usize = 4096;

pub struct Entry<'a> {
    pub path: &'a Path,
    pub mode: u32,
    pub modified: Option<FileTime>,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    Folder,
    File(&'a mut dyn Read),
    Link(&'a Path),
    HardLink(&'a Path),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Modes {
    /// No set-id bits, and the owner can enter every folder.
    Source,
    /// As stored.
    Exact,
}

pub struct Destination {
    root: PathBuf,
    modes: Modes,
    /// The last entry's folder, as the archive names it and as it is on disk.
    last_parent: Option<(PathBuf, PathBuf)>,
    /// Their modes and times are set last, because filling a folder changes the one and needs the other.
    folders: Vec<(PathBuf, u32, Option<FileTime>)>,
    top: TopFolder,
    buffer: Vec<u8>,
}

/// Called for each entry of an archive.
pub type Visit<'a> = dyn FnMut(Entry<'_>) -> Result<()> + 'a;

impl Destination {
    pub fn new(root: &Path, modes: Modes) -> Result<Self> {
        fs::create_dir_all(root).on("create", root)?;
        let (folders, top) = Default::default();
        Ok(Self { root: root.to_owned(), modes, last_parent: None, folders, top, buffer: vec![0; 1 << 16] })
    }

    pub fn add(&mut self, entry: Entry<'_>) -> Result<()> {
        let name = inside(entry.path)?;
        let is_folder = matches!(entry.content, Content::Folder);
        self.top.see(&name, is_folder);
        let mode = match self.modes {
            Modes::Exact => entry.mode & 0o7777,
            Modes::Source => entry.mode & 0o777 | if is_folder { 0o700 } else { 0o400 },
        };
        if is_folder {
            let folder = self.make_folder(&name, &name)?;
            // A source's `./` says nothing about the build folder.
            if self.modes == Modes::Exact || folder.file_name().is_some() {
                self.folders.push((self.root.join(folder), mode, entry.modified));
            }
            return Ok(());
        }
        let place = self.place_for(&name)?;
        let path = self.root.join(&place);
        match entry.content {
            Content::File(data) => {
                let file = self.replacing(&path, |path| File::create_new(path))?;
                self.fill(&file, &path, data)?;
                file.set_permissions(Permissions::from_mode(mode)).on("write", &path)?;
                // A time that the file system cannot hold is no reason to stop.
                let _ = filetime::set_file_handle_times(&file, None, entry.modified);
            }
            Content::Link(target) => self.replacing(&path, |path| std::os::unix::fs::symlink(target, path))?,
            Content::HardLink(target) => {
                let leads_out = || leads_out(format!("the hard link {name:?} to {target:?}"));
                let original =
                    inside(target).ok().and_then(|target| resolve(&self.root, &target)).ok_or_else(leads_out)?;
                if original != place {
                    let original = self.root.join(original);
                    // Some file systems have no hard links.
                    self.replacing(&path, |path| match fs::hard_link(&original, path) {
                        Err(cause) if cause.kind() != ErrorKind::AlreadyExists && original.is_file() => {
                            fs::copy(&original, path).map(drop)
                        }
                        linked => linked,
                    })?;
                }
            }
            Content::Folder => {}
        }
        Ok(())
    }

    /// Gives the top folder, relative to the root.
    pub fn finish(mut self) -> Result<PathBuf> {
        self.folders.sort_by(|a, b| b.0.cmp(&a.0));
        for (folder, mode, modified) in &self.folders {
            let _ = modified.map(|time| filetime::set_file_mtime(folder, time));
            crate::files::set_folder_mode(folder, *mode)?;
        }
        Ok(self.top.names.iter().collect())
    }

    /// Makes an entry's folder, and gives the entry's path with no link in its folders.
    fn place_for(&mut self, name: &Path) -> Result<PathBuf> {
        let (Some(parent), Some(file_name)) = (name.parent(), name.file_name()) else {
            return Err(damaged("an entry has no name"));
        };
        match &self.last_parent {
            Some((named, real)) if named == parent => Ok(real.join(file_name)),
            _ => {
                let real = self.make_folder(parent, name)?;
                Ok(self.last_parent.insert((parent.to_owned(), real)).1.join(file_name))
            }
        }
    }

    fn make_folder(&self, folder: &Path, entry: &Path) -> Result<PathBuf> {
        let real =
            resolve(&self.root, folder).ok_or_else(|| leads_out(format!("the entry {entry:?}, through a link,")))?;
        let path = self.root.join(&real);
        fs::create_dir_all(&path).on("create", &path)?;
        Ok(real)
    }

    /// `create` must fail if anything is there, so that it never follows a link. A folder is never replaced.
    fn replacing<T>(&mut self, path: &Path, create: impl Fn(&Path) -> io::Result<T>) -> Result<T> {
        match create(path) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                self.last_parent = None;
                fs::remove_file(path).and_then(|()| create(path)).on("replace", path)
            }
            created => created.on("write", path),
        }
    }

    /// Leaves holes for runs of zeros, so that sparse files stay sparse.
    fn fill(&mut self, file: &File, path: &Path, data: &mut dyn Read) -> Result<()> {
        static ZEROS: [u8; 1 << 16] = [0; 1 << 16];
        let (mut offset, mut ends_in_hole) = (0, false);
        while let length @ 1.. = data.read(&mut self.buffer).map_err(damaged)? {
            ends_in_hole = self.buffer[..length] == ZEROS[..length];
            if !ends_in_hole {
                file.write_all_at(&self.buffer[..length], offset).on("write", path)?;
            }
            offset += length as u64;
        }
        if ends_in_hole { file.set_len(offset).on("write", path) } else { Ok(()) }
    }
}

/// An entry's name without `.` and `..`.
fn inside(name: &Path) -> Result<PathBuf> {
    if name.as_os_str().len() > MAX_PATH_BYTES {
        return Err(damaged("an entry's name is too long"));
    }
    let mut clean = PathBuf::new();
    for part in name.components() {
        match part {
            Component::Normal(part) => clean.push(part),
            Component::CurDir => {}
            Component::ParentDir if clean.pop() => {}
            _ => return Err(leads_out(format!("the entry {name:?}"))),
        }
    }
    Ok(clean)
}

/// Follows the links in `path` as the kernel would. `None` if that leaves `root` at any point.
fn resolve(root: &Path, path: &Path) -> Option<PathBuf> {
    let parts_of = |path: &Path| path.iter().rev().map(OsStr::to_owned).collect::<Vec<_>>();
    let (mut real, mut todo, mut followed) = (PathBuf::new(), parts_of(path), 0);
    while let Some(part) = todo.pop() {
        match part.as_bytes() {
            b"/" => return None,
            b"." => {}
            b".." => real.pop().then_some(())?,
            _ => match fs::read_link(root.join(&real).join(&part)) {
                // A loop leads nowhere, and any use of it fails.
                Ok(_) if followed == MAX_LINKS_FOLLOWED => return loops(root, path),
                Ok(target) => {
                    followed += 1;
                    todo.extend(parts_of(&target));
                }
                Err(_) => real.push(part),
            },
        }
    }
    Some(real)
}

fn loops(root: &Path, path: &Path) -> Option<PathBuf> {
    let cause = root.join(path).metadata().err()?;
    (cause.raw_os_error() == Some(libc::ELOOP)).then(|| path.to_owned())
}

fn leads_out(what: String) -> Error {
    Error::new(format!("{what} leads out of the build folder"))
        .help("if you trust this file, give the source an extract_cmd that unpacks it, such as \"tar xf %s\"")
}

/// The chain of folders that each hold nothing but the next.
#[derive(Default)]
struct TopFolder {
    names: Vec<OsString>,
    /// Whether the last of them is known to hold a file or several things.
    complete: bool,
}

impl TopFolder {
    fn see(&mut self, path: &Path, is_folder: bool) {
        let depth = path.iter().count();
        for (level, name) in path.iter().enumerate() {
            if name.as_bytes().starts_with(b".") || name == "pax_global_header" {
                return;
            }
            let is_file = level + 1 == depth && !is_folder;
            match self.names.get(level) {
                Some(known) if known == name && !is_file => {}
                None if !self.complete && !is_file => self.names.push(name.to_owned()),
                _ => {
                    self.names.truncate(level);
                    self.complete = true;
                    return;
                }
            }
        }
    }
}
