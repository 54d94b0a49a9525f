//! The files that a component is built from. Templates in names and URLs are already expanded.

use serde::{Deserialize, Serialize};

use crate::checksum::Checksum;

/// Every inner list must hold one checksum that matches. Empty for an unpinned file.
pub type Checksums = Vec<Vec<Checksum>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// May have folders in front, as in `v1.0/a.tar.gz`, but never leads out of the folder that it is looked for in.
    pub filename: String,
    /// The recipe gave a whole URL or path in place of a name; it is the first of `urls`.
    pub named_by_url: bool,
    /// Whole URLs of the file, in the order to try.
    pub urls: Vec<String>,
    pub git: Option<GitConfig>,
    pub checksums: Checksums,
    /// Shell text that unpacks the file, with `%s` for its path.
    pub extract_cmd: Option<String>,
    /// A folder of the first source that receives this one's content, less its top folder.
    pub extract_into: Option<String>,
    /// The software whose folder holds this file, when it is another's.
    pub alt_location: Option<String>,
    /// Added by the easyblock, as crates are, rather than listed in `sources`.
    pub generated: bool,
}

impl Source {
    /// Where it lies, if the recipe names it by its whole path.
    pub fn path(&self) -> Option<&str> {
        Some(self.listed_name()).filter(|name| name.starts_with('/'))
    }

    /// What the recipe calls it.
    pub fn listed_name(&self) -> &str {
        self.urls.first().filter(|_| self.named_by_url).unwrap_or(&self.filename)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GitConfig {
    pub url: String,
    pub repo_name: String,
    pub tag: Option<String>,
    pub commit: Option<String>,
    pub recursive: bool,
    pub recurse_submodules: Vec<String>,
    pub clone_into: Option<String>,
    pub keep_git_dir: bool,
    /// `KEY=VALUE` settings for git.
    pub extra_config_params: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    pub file: Source,
    pub action: PatchAction,
    /// From `postinstallpatches`: applied to the install, not to the source.
    pub post_install: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PatchAction {
    /// `folder` is relative to the first source's top folder. Without a `level`, it is detected.
    Apply {
        level: Option<u32>,
        folder: Option<String>,
        options: Option<String>,
    },
    Copy {
        to: String,
    },
}
