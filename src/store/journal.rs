//! The stored state of a transaction, from which any run can complete or undo it.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::changes::{Change, beside};
use super::tree::Tree;
use crate::error::{OnPath, Result};
use crate::files::{Modes, Stored, read_stored};
use crate::migration;
use crate::recipe::{InstallId, ModuleName};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    /// The new install is made beside the old one; the build sees it at the real path through a mount.
    Staged,
    /// The old install and its module are moved aside, and the new one is made at the real path.
    InPlace,
    /// The install stays as it is, and only a module is written.
    Existing,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    pub format: u32,
    pub install: InstallId,
    pub module: ModuleName,
    /// The module tree that it publishes in, which need not be that of whoever settles it.
    pub modules: Option<PathBuf>,
    #[serde(default = "super::tree::usual_suffix")]
    pub suffix: String,
    /// Where the install really is, if its folder in the tree is a link.
    pub moved_to: Option<PathBuf>,
    pub placement: Placement,
    pub had_install: bool,
    /// The old install is kept whole once it is replaced.
    #[serde(default)]
    pub keeps_previous: bool,
    /// The old install is kept for `--rollback` once it is replaced.
    #[serde(default)]
    pub allows_rollback: bool,
    /// The new install is the one that was kept so, and goes back there if this is undone.
    #[serde(default)]
    pub is_rollback: bool,
    /// Files whose new content is, or is about to be, written beside them.
    pub drafts: Vec<PathBuf>,
    pub commit: Option<Commit>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Commit {
    /// The hash of the new install's receipt, which tells it from the old.
    pub receipt: Option<String>,
    pub remove: Vec<PathBuf>,
}

impl Journal {
    pub const FORMAT: u32 = 2;

    /// `state` is the software's, or for [`Placement::Existing`] the module tree's.
    pub fn path(state: &Path, install: &InstallId) -> PathBuf {
        Self::folder(state).join(install.flat() + ".json")
    }

    pub fn folder(state: &Path) -> PathBuf {
        state.join("journals")
    }

    pub fn load(path: &Path, tree: &Tree) -> Result<Stored<Self>> {
        read_stored(path, Self::FORMAT, |old| migration::journal(old, &tree.software))
    }

    /// With `durable`, it is on the disk before it takes the place of the last one.
    pub fn write(&self, path: &Path, modes: Modes, durable: bool) -> Result<()> {
        let (text, draft) = (serde_json::to_string_pretty(self).on("write", path)?, beside(path, "new"));
        // Any builder of the tree may have to remove it.
        Change::Write { path: path.to_owned(), text }.draft(Modes { sticky: false, ..modes })?;
        if durable {
            File::open(&draft).and_then(|file| file.sync_all()).on("write", path)?;
        }
        std::fs::rename(&draft, path).on("write", path)
    }
}
