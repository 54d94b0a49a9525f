//! Clearing away an old install without losing what people put into it, and without failing over what will not go.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::changes::{beside, rename_if_present};
use super::manifest::Manifest;
use crate::checksum::sha256_file;
use crate::error::{OnPath, Result};
use crate::event::Reporter;
use crate::files::{is_present, list, make_parent, remove_all};

/// Now, for a file's name: `2026-03-01T093000Z`.
pub fn timestamp() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(':', "")
}

/// A hidden name beside `path` that nothing has yet.
fn free_name(path: &Path, role: &str, ending: &str) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = format!(".{}.ebb-{role}-{}", name.trim_start_matches('.'), timestamp());
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    let mut names = std::iter::once(stem.clone()).chain(numbered).map(|name| path.with_file_name(name + ending));
    names.find(|name| !is_present(name)).unwrap_or_default()
}

/// Where to keep a module of `folder` that a person wrote or edited. Says so.
pub fn keeping_place(folder: &Path, file: &Path, reporter: &dyn Reporter) -> PathBuf {
    let name = file.strip_prefix(folder).unwrap_or(file).display();
    let place = super::tree::module_state_of(folder).join(format!("kept/{name}-{}", timestamp()));
    reporter.warn(format!("{} was written or edited by hand; its text is kept in {}", file.display(), place.display()));
    place
}

/// Renames `path` out of the way, and gives its new name.
pub(super) fn set_aside(path: &Path, role: &str) -> Result<PathBuf> {
    let aside = free_name(path, role, "");
    fs::rename(path, &aside).on("move", path).map(|()| aside)
}

/// Frees the name `path`. What cannot be removed, such as a colleague's files or NFS's open ones, is renamed.
pub(super) fn discard(path: &Path, reporter: &dyn Reporter) -> Result<()> {
    let Err(error) = remove_all(path) else { return Ok(()) };
    // A tilde keeps module tools away.
    let trash = free_name(path, "trash", "~");
    fs::rename(path, &trash).map_err(|_| error.clone())?;
    reporter.warn(format!("{}; what is left is in {}, and is safe to delete", error.message, trash.display()));
    Ok(())
}

/// Removes `old`, which was at `installdir`. What no tool put there is kept beside that.
pub(super) fn retire(old: &Path, installdir: &Path, reporter: &dyn Reporter) -> Result<()> {
    retire_to(old, installdir, None, reporter)
}

/// With `place`, `old` itself goes there whole, and whatever was there is removed.
pub(super) fn retire_to(old: &Path, installdir: &Path, place: Option<PathBuf>, reporter: &dyn Reporter) -> Result<()> {
    // Once its manifest is deleted, a half-removed install could not be told from someone's own folder.
    let sifted = beside(installdir, "gone");
    discard(&sifted, reporter)?;
    if old.is_symlink() || list(old).is_empty() && !old.is_file() {
        return discard(old, reporter);
    }
    let kept = free_name(installdir, "kept", "");
    let files = made_by_hand(old).map(|mut files| {
        files.retain(|file| !is_cache(file) && !is_same_file(&old.join(file), &installdir.join(file)));
        files
    });
    match files {
        Some(files) if files.is_empty() => {}
        Some(files) if move_out(old, &files, &kept, place.is_some()).is_ok() => {
            let names: Vec<_> = files.iter().take(3).map(|file| file.display().to_string()).collect();
            let more = if files.len() > 3 { format!(" and {} more", files.len() - 3) } else { String::new() };
            reporter.warn(format!(
                "what was added to {} or changed in it by hand ({}{more}) is kept in {}",
                installdir.display(),
                names.join(", "),
                kept.display()
            ));
        }
        _ => keep_whole(old, installdir, reporter)?,
    }
    match place.filter(|_| is_present(old)) {
        Some(place) => rename_if_present(&place, &sifted).and_then(|()| rename_if_present(old, &place))?,
        None => rename_if_present(old, &sifted)?,
    }
    discard(&sifted, reporter)
}

/// Gives `old`, which was at `installdir`, a lasting name beside that.
pub(super) fn keep_whole(old: &Path, installdir: &Path, reporter: &dyn Reporter) -> Result<()> {
    let whole = free_name(installdir, "kept", "");
    fs::rename(old, &whole).on("keep", old)?;
    reporter.warn(format!("what was in {} before is kept in {}", installdir.display(), whole.display()));
    Ok(())
}

/// The files of an install that were added or changed after it was made. `None` if no tool made it.
fn made_by_hand(install: &Path) -> Option<Vec<PathBuf>> {
    if let Ok(files) = Manifest::touched_files(install) {
        return Some(files);
    }
    // Without a manifest, the end of EasyBuild's or ebb's log has to tell. After a `chgrp -R`, that keeps every file.
    let changed_at = |path: &Path| path.symlink_metadata().ok().map(|meta| (meta.ctime(), meta.ctime_nsec()));
    let written_at = |path: &PathBuf| path.symlink_metadata().ok().map(|meta| (meta.mtime(), meta.mtime_nsec()));
    let logs = list(&install.join("easybuild")).into_iter().filter(|path| path.to_string_lossy().contains(".log"));
    let finished = logs.filter_map(|log| written_at(&log)).max()?;
    let mut later = Vec::new();
    for entry in walkdir::WalkDir::new(install).min_depth(1) {
        let entry = entry.ok()?;
        let inner = entry.path().strip_prefix(install).ok()?;
        if !entry.file_type().is_dir() && !inner.starts_with("easybuild") && changed_at(entry.path())? > finished {
            later.push(inner.to_owned());
        }
    }
    Some(later)
}

/// Python writes these by itself when it is used.
fn is_cache(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "pyc") && file.iter().any(|part| part == "__pycache__")
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    match (one.read_link(), other.read_link()) {
        (Ok(one), Ok(other)) => one == other,
        _ => one.is_file() && other.is_file() && sha256_file(one).is_ok_and(|hash| sha256_file(other) == Ok(hash)),
    }
}

/// `kept` is its owner's alone, since the folders that closed these files to others do not come along. With
/// `stay`, they are in both places afterwards where the file system allows that.
fn move_out(old: &Path, files: &[PathBuf], kept: &Path, stay: bool) -> Result<()> {
    std::os::unix::fs::DirBuilderExt::mode(&mut fs::DirBuilder::new(), 0o700).create(kept).on("create", kept)?;
    for file in files {
        let (from, to) = (old.join(file), kept.join(file));
        make_parent(&to)?;
        if stay && fs::hard_link(&from, &to).is_ok() {
            continue;
        }
        if let Some(folder) = from.parent() {
            // It may be read-only. If it stays so, the rename says that.
            let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
        }
        fs::rename(&from, &to).on("keep", &from)?;
    }
    Ok(())
}
