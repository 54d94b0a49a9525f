//! Small file operations that must not be got wrong twice.

use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, OnPath, Result};

/// The modes of what ebb makes for a site: the folders of its trees, its sources and its caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Modes {
    pub umask: u32,
    pub set_gid: bool,
    pub sticky: bool,
}

impl Modes {
    pub fn file(self) -> u32 {
        0o666 & !self.umask
    }

    pub fn folder(self) -> u32 {
        0o777 & !self.umask | if self.set_gid { 0o2000 } else { 0 } | if self.sticky { 0o1000 } else { 0 }
    }

    /// Makes `path` and the folders above it that are missing. Those that exist stay as they are.
    pub fn make_folders(self, path: &Path) -> Result<()> {
        let missing: Vec<_> = path.ancestors().take_while(|path| path != &Path::new("") && !path.is_dir()).collect();
        for folder in missing.into_iter().rev() {
            // Whether the group may write is also up to the process's umask, or to a default ACL.
            match fs::DirBuilder::new().mode(self.folder() | (self.folder() & 0o040) >> 1).create(folder) {
                Err(_) if folder.is_dir() => continue,
                made => made.on("create", folder)?,
            }
            // The process's umask may have taken bits away. A set-gid bit that the folder inherited stays.
            let mode = folder.metadata().on("read", folder)?.permissions().mode();
            if mode & self.folder() != self.folder() {
                let wider = fs::Permissions::from_mode(mode | self.folder());
                fs::set_permissions(folder, wider).on("set the mode of", folder)?;
            }
        }
        Ok(())
    }
}

/// Replaces `path` in one step, so that readers see the old content or the new. Makes the folder if needed.
pub fn write_atomically(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).on("create", folder)?;
    // Module tools pass over names that end in a tilde.
    let mut file = tempfile::Builder::new().prefix(".ebb-").suffix("~").tempfile_in(folder).on("write", path)?;
    file.write_all(content).on("write", path)?;
    file.as_file().set_permissions(fs::Permissions::from_mode(mode)).on("write", path)?;
    file.persist(path).on("write", path)?;
    Ok(())
}

/// Removes a file, link or folder, read-only ones too, and follows no link. What is absent is no error.
pub fn remove_all(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        Err(cause) => Err(cause).on("remove", path),
        Ok(meta) if !meta.is_dir() => fs::remove_file(path).on("remove", path),
        Ok(_) => fs::remove_dir_all(path)
            .or_else(|_| {
                open_up(path);
                fs::remove_dir_all(path)
            })
            .on("remove", path),
    }
}

fn open_up(folder: &Path) {
    // What stays closed makes the removal fail, and that error is the one to show.
    let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            open_up(&entry.path());
        }
    }
}

/// Makes `to` a copy of a file or folder, with modes and times. Folders are merged.
pub fn copy_all(from: &Path, to: &Path, follow_links: bool) -> Result<()> {
    let link = from.symlink_metadata().on("copy", from)?;
    let meta = if follow_links { from.metadata().unwrap_or(link) } else { link };
    if meta.is_dir() {
        let names = from.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let names: Vec<_> = names.on("read", from)?;
        fs::create_dir_all(to).on("create", to)?;
        for name in names.iter().filter(|name| from.join(name) != to) {
            copy_all(&from.join(name), &to.join(name), follow_links)?;
        }
        set_folder_mode(to, meta.permissions().mode() | 0o700)?;
    } else if from != to {
        make_parent(to)?;
        // What is there may be read-only, or a link that must not be written through.
        if to.is_symlink() || to.is_file() {
            fs::remove_file(to).on("replace", to)?;
        }
        if meta.is_symlink() {
            return std::os::unix::fs::symlink(from.read_link().on("read", from)?, to).on("create", to);
        } else if !meta.is_file() {
            return Ok(());
        }
        fs::copy(from, to).on(&format!("copy {} to", from.display()), to)?;
    }
    filetime::set_file_mtime(to, filetime::FileTime::from_last_modification_time(&meta)).on("write", to)
}

/// Like `chmod`, it leaves a set-gid bit, by which a site passes its group on.
pub fn set_folder_mode(folder: &Path, mode: u32) -> Result<()> {
    let set_gid = folder.metadata().on("read", folder)?.permissions().mode() & 0o2000;
    fs::set_permissions(folder, fs::Permissions::from_mode(mode | set_gid)).on("set the mode of", folder)
}

/// Gives a file new content and keeps its mode, even if that forbids writing.
pub fn rewrite(path: &Path, content: &[u8]) -> Result<()> {
    let real = path.canonicalize().on("read", path)?;
    write_atomically(&real, content, real.metadata().on("read", path)?.permissions().mode())
}

pub fn make_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |folder| fs::create_dir_all(folder).on("create", folder))
}

/// The sorted entries of a folder; none if it cannot be read.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The sorted matches of a pattern below `folder`, whose own name is taken literally.
pub fn glob(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    if !pattern.contains(['*', '?', '[']) {
        return Ok(Some(folder.join(pattern)).filter(|path| is_present(path)).into_iter().collect());
    }
    let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let matches = glob::glob(&whole.to_string_lossy());
    let matches = matches.map_err(|cause| Error::new(format!("bad pattern {pattern}: {}", cause.msg)))?;
    // The crate's own option for this panics at a name that is not UTF-8.
    let hidden_names = |path: &Path| {
        path.components()
            .filter(|it| matches!(it, Component::Normal(name) if name.as_encoded_bytes()[0] == b'.'))
            .count()
    };
    // As in a shell, a name with a leading dot matches only where the pattern has that dot.
    Ok(matches.flatten().filter(|path| hidden_names(path) <= hidden_names(&whole)).collect())
}

/// The bytes in all files at or below `path`.
pub fn size_of(path: &Path) -> u64 {
    let files = walkdir::WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|file| Some(file.metadata().ok()?.len())).sum()
}

/// The paths that a pattern matches; or the pattern itself, if that is a path or matches nothing.
pub fn matching(pattern: &Path) -> Vec<PathBuf> {
    let matches: Vec<PathBuf> = glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten().collect();
    if matches.is_empty() || pattern.exists() { vec![pattern.to_owned()] } else { matches }
}

/// Whether anything is at `path`, a dangling link included.
pub fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Whether two paths lead to one folder, perhaps through links.
pub fn is_same_folder(one: &Path, other: &Path) -> bool {
    one == other || one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// Whether `path` is there and, with all links followed, is `folder` or below it.
pub fn lies_within(path: &Path, folder: &Path) -> bool {
    path.canonicalize().ok().zip(folder.canonicalize().ok()).is_some_and(|(path, folder)| path.starts_with(folder))
}

/// What a stored file turned out to hold.
pub enum Stored<T> {
    Absent,
    /// It is not what ebb wrote, so it may be replaced.
    Damaged(Error),
    Whole(T),
}

/// Reads a JSON file that has a `format` number. `upgrade` turns the JSON of an earlier format into today's.
/// The error is for a file that may be whole: one that is closed to this user, or that a later ebb wrote.
pub fn read_stored<T: serde::de::DeserializeOwned>(
    path: &Path,
    known: u32,
    upgrade: impl FnOnce(serde_json::Value) -> serde_json::Value,
) -> Result<Stored<T>> {
    #[derive(Deserialize)]
    struct Head {
        format: u32,
    }
    let bytes = match fs::read(path) {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Stored::Absent);
        }
        other => other.on("read", path)?,
    };
    // ebb writes the number first, which spares most files a second reading.
    let is_todays = bytes.starts_with(format!("{{\n  \"format\": {known},").as_bytes());
    let head = if is_todays { Ok(Head { format: known }) } else { serde_json::from_slice(&bytes) };
    let parsed = match head {
        Ok(Head { format }) if format > known => {
            let error = format!("{} has format {format}, and this ebb reads up to {known}", path.display());
            return Err(Error::new(error).help("upgrade ebb"));
        }
        Ok(Head { format }) if format == known => serde_json::from_slice(&bytes),
        Ok(_) => serde_json::from_slice(&bytes).map(upgrade).and_then(serde_json::from_value),
        Err(cause) => Err(cause),
    };
    let damaged = |cause| Stored::Damaged(Error::new(format!("{} is damaged: {cause}", path.display())));
    Ok(parsed.map_or_else(damaged, Stored::Whole))
}

impl<T> Stored<T> {
    /// For a caller to whom damage is an error.
    pub fn unless_damaged(self) -> Result<Option<T>> {
        match self {
            Self::Absent => Ok(None),
            Self::Damaged(error) => Err(error),
            Self::Whole(value) => Ok(Some(value)),
        }
    }

    pub fn whole(self) -> Option<T> {
        self.unless_damaged().ok().flatten()
    }
}

/// [`read_stored`] for a file whose earlier formats read as today's. A file that is absent gives `None`.
pub fn read_versioned<T: serde::de::DeserializeOwned>(path: &Path, known: u32) -> Result<Option<T>> {
    read_stored(path, known, |same| same)?.unless_damaged()
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let mut text = serde_json::to_vec_pretty(value).on("write", path)?;
    text.push(b'\n');
    write_atomically(path, &text, 0o644)
}
