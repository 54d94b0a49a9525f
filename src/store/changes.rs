//! Changes among the files of a module tree, each made beside its place and then renamed.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::error::{OnPath, Result};
use crate::files::{Modes, is_present, remove_all};

pub enum Change {
    Write { path: PathBuf, text: String },
    Link { path: PathBuf, target: PathBuf },
    Remove(PathBuf),
}

impl Change {
    /// The path that gets new content.
    pub(super) fn drafted(&self) -> Option<&Path> {
        if let Self::Write { path, .. } | Self::Link { path, .. } = self { Some(path) } else { None }
    }

    /// Does all that needs disk space, and changes nothing that a module tool sees.
    pub(super) fn draft(&self, modes: Modes) -> Result<()> {
        let Some(path) = self.drafted() else { return Ok(()) };
        let draft = beside(path, "new");
        remove_all(&draft)?;
        path.parent().map_or(Ok(()), |folder| modes.make_folders(folder))?;
        match self {
            Self::Write { text, .. } => fs::write(&draft, text)
                .and_then(|()| fs::set_permissions(&draft, fs::Permissions::from_mode(modes.file())))
                .on("write", path),
            Self::Link { target, .. } => std::os::unix::fs::symlink(target, &draft).on("link", path),
            Self::Remove(_) => Ok(()),
        }
    }

    /// Makes the change at once.
    pub(super) fn make(&self, modes: Modes) -> Result<()> {
        self.draft(modes)?;
        match self {
            Self::Write { path, .. } | Self::Link { path, .. } => rename_if_present(&beside(path, "new"), path),
            Self::Remove(path) => remove_all(path).map(|()| remove_empty_parent(path)),
        }
    }
}

/// A hidden name in the same folder, so that a rename is enough. Module tools pass over names that end in a tilde.
pub(super) fn beside(path: &Path, role: &str) -> PathBuf {
    path.with_file_name(format!(".{}.ebb-{role}~", path.file_name().unwrap_or_default().display()))
}

pub(super) fn rename_if_present(from: &Path, to: &Path) -> Result<()> {
    match fs::rename(from, to) {
        Err(cause) if cause.kind() == ErrorKind::NotFound && !is_present(from) => Ok(()),
        other => other.on("move", from),
    }
}

pub(super) fn remove_empty_parent(path: &Path) {
    // It fails, as it should, while the folder holds another version.
    let _ = path.parent().map(fs::remove_dir);
}
