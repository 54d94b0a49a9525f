//! The settings for fetching.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::registry::Registry;
use crate::env::Env;
use crate::files::Modes;

#[derive(Clone)]
pub struct FetchOptions {
    /// Absolute. Downloads go to the first.
    pub source_paths: Vec<PathBuf>,
    /// Folders of recipes, where patches lie too.
    pub robot_paths: Vec<PathBuf>,
    /// Mirrors with the layout of a source folder.
    pub extra_urls: Vec<String>,
    pub registries: Vec<(Registry, String)>,
    pub offline: bool,
    pub force: Force,
    pub enforce_checksums: bool,
    /// The recipes were loaded without theirs.
    pub ignore_checksums: bool,
    /// How long a server may stay silent.
    pub timeout: Duration,
    /// For what is made in the source folder.
    pub modes: Modes,
    /// The group of software whose recipe names none.
    pub group: Option<String>,
    /// The user's environment, for the settings of git, ssh and the registries' tools.
    pub env: Env,
}

impl FetchOptions {
    pub(super) fn download_folder(&self) -> &Path {
        self.source_paths.first().map_or(Path::new("."), PathBuf::as_path)
    }
}

/// Which files are downloaded even if they are here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Force {
    #[value(skip)]
    Nothing,
    Sources,
    Patches,
    All,
}

impl Force {
    pub(super) fn covers(self, is_patch: bool) -> bool {
        self == Self::All || self == if is_patch { Self::Patches } else { Self::Sources }
    }
}
