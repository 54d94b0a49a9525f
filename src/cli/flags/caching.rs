//! The binary cache, and the check that a build gives the same files twice.

use std::path::{Path, PathBuf};

use super::building::BuildingArgs;
use super::fetching::FetchingArgs;
use super::paths;
use super::settings::Folders;
use crate::cache::CacheOptions;
use crate::env::Env;
use crate::error::Result;
use crate::ops::absolute;
use crate::store::shortcut;

#[derive(Debug, clap::Args)]
pub struct CachingArgs {
    /// Install from this folder or HTTP server where it has a trusted entry, and build the rest
    #[arg(long, value_name = "DIR_OR_URL")]
    pub binary_cache: Option<String>,

    /// Put the recipes' installs into the binary cache, signed; with no recipe, the whole tree's
    #[arg(long)]
    pub push: bool,

    /// The secret key that signs what is pushed
    #[arg(long, value_name = "FILE")]
    pub signing_key: Option<PathBuf>,

    /// Accept entries that this public key signed; repeatable
    #[arg(long, value_name = "FILE", value_delimiter = ',')]
    pub trusted_key: Vec<PathBuf>,

    /// Write a new pair of keys, PATH.key and PATH.pub
    #[arg(long, value_name = "PATH")]
    pub generate_key: Option<PathBuf>,

    /// Install the named recipes if need be, build them a second time, and name the files that differ
    #[arg(long)]
    pub check_reproducible: bool,
}

impl CachingArgs {
    pub fn options(
        &self,
        folders: &Folders,
        fetching: &FetchingArgs,
        building: &BuildingArgs,
        env: &Env,
    ) -> Result<CacheOptions> {
        let place = match self.binary_cache.as_deref() {
            None | Some("") => None,
            Some(url) if url.contains("://") => Some(url.to_owned()),
            Some(folder) => Some(absolute(Path::new(folder), env)?.display().to_string()),
        };
        let shortcuts = [
            (building.skip_test_step, shortcut::TESTS_SKIPPED),
            (building.ignore_test_failure, shortcut::TESTS_FORGIVEN),
            (building.skip_sanity_check, shortcut::SANITY_SKIPPED),
            (!building.emulation, shortcut::EMULATION_SKIPPED),
        ];
        Ok(CacheOptions {
            place,
            push: self.push,
            signing_key: paths::optional(&self.signing_key, env)?,
            trusted_keys: paths::all(&self.trusted_key, env)?,
            shortcuts: shortcuts.into_iter().filter(|(allowed, _)| *allowed).map(|(_, name)| name.to_owned()).collect(),
            offline: fetching.offline,
            timeout: fetching.download_timeout,
            scratch: folders.build.clone(),
        })
    }
}
