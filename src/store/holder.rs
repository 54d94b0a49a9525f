//! A private stand-in for the folder above an install.
//!
//! A build sees its install through a mount. A mount point cannot be removed, yet recipes and installers do remove the
//! install folder and make it again. So the mount goes over the folder above, and shows this one, which holds the new
//! install beside an empty place for each of its neighbours.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::changes::{beside, rename_if_present};
use crate::error::{OnPath, Result};
use crate::files::{is_present, list};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Holder {
    pub folder: PathBuf,
    /// The folder that it stands in for.
    pub covers: PathBuf,
    /// The new install, in `folder`.
    pub install: PathBuf,
    /// The names of all else in `covers`.
    pub neighbours: Vec<PathBuf>,
}

impl Holder {
    /// `installdir` is the install's real place.
    pub(super) fn of(installdir: &Path) -> Self {
        let (folder, covers) = (beside(installdir, "holder"), installdir.parent().unwrap_or(installdir).to_owned());
        Self {
            install: folder.join(installdir.file_name().unwrap_or_default()),
            folder,
            covers,
            neighbours: Vec::new(),
        }
    }

    /// Moves the `new` install in.
    pub fn fill(&mut self, new: &Path) -> Result<()> {
        fs::create_dir(&self.folder).on("create", &self.folder)?;
        fs::rename(new, &self.install).on("move", new)?;
        self.neighbours = make_places(&self.covers, &self.folder)?;
        Ok(())
    }

    /// Moves the install back to `new`, whatever the build has made of it.
    pub fn give_back(&self, new: &Path) -> Result<()> {
        for folder in [&self.folder, &self.install] {
            if let Some(meta) =
                folder.symlink_metadata().ok().filter(|meta| meta.is_dir() && meta.permissions().readonly())
            {
                let mode = PermissionsExt::from_mode(meta.permissions().mode() | 0o700);
                fs::set_permissions(folder, mode).on("set the mode of", folder)?;
            }
        }
        rename_if_present(&self.install, new)
    }

    /// The first thing that the build left beside its install, as the build named it.
    pub fn stray(&self) -> Option<PathBuf> {
        let paths = list(&self.folder).into_iter().filter(|path| *path != self.install);
        let mut names = paths.filter_map(|path| path.file_name().map(PathBuf::from));
        names.find(|name| !self.neighbours.contains(name)).map(|name| self.covers.join(name))
    }
}

/// Gives `stand_in` a copy of each link in `real` and a mount point for all else, and returns their names. Unfinished
/// work, whose name ends in a tilde, is left out.
pub fn make_places(real: &Path, stand_in: &Path) -> Result<Vec<PathBuf>> {
    let mut names = Vec::new();
    for path in list(real).into_iter().filter(|path| !path.as_os_str().as_encoded_bytes().ends_with(b"~")) {
        let name = PathBuf::from(path.file_name().unwrap_or_default());
        let place = stand_in.join(&name);
        match path.read_link() {
            _ if is_present(&place) => continue,
            Ok(target) => symlink(target, &place),
            Err(_) if path.is_dir() => fs::create_dir(&place),
            Err(_) => fs::write(&place, ""),
        }
        .on("create", &place)?;
        names.push(name);
    }
    Ok(names)
}
