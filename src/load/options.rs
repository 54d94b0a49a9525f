//! The site's settings that decide how a recipe is read.

use std::path::PathBuf;
use std::sync::Arc;

use super::externals::Externals;
use super::search::SearchPath;
use crate::easybuild::EasyBuild;

#[derive(Clone, Default)]
pub struct LoadOptions {
    /// A Lua file that may define `parse_hook(recipe)`.
    pub hooks: Option<PathBuf>,
    /// It is asked about the site's Python, and takes the recipes that ebb cannot build.
    pub easybuild: Option<Arc<EasyBuild>>,
    pub externals: Externals,
    pub sysroot: Option<String>,
    /// The variables that modules leave out, which some recipes have a patch for.
    pub filter_env_vars: Vec<String>,
    /// Leave every file unpinned, so that a recipe with wrong checksums can be given new ones.
    pub ignore_checksums: bool,
    /// Where to find the recipe of a toolchain that has CUDA, for `%(cudaver)s`.
    pub toolchains: Option<Arc<SearchPath>>,
    pub warn: Option<fn(&str)>,
}
