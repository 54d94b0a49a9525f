//! Finding and describing recipes.

use std::path::PathBuf;

use super::paths;
use crate::env::Env;
use crate::error::Result;

#[derive(Debug, clap::Args)]
pub struct RecipesArgs {
    /// Folders to look for recipes in, before the built-in ones
    #[arg(long, value_name = "DIR[:DIR...]")]
    pub robot_paths: Option<String>,

    /// List the recipes whose file name matches this regular expression, in any case
    #[arg(long, short = 'S', value_name = "REGEX", alias = "search-short")]
    pub search: Option<String>,

    /// Like --search, without the folders
    #[arg(long, value_name = "REGEX")]
    pub search_filename: Option<String>,

    /// List the easyblocks
    #[arg(long, value_name = "FORM", num_args = 0..=1, require_equals = true, default_missing_value = "simple",
          value_parser = ["simple", "detailed"])]
    pub list_easyblocks: Option<String>,

    /// List the toolchain families
    #[arg(long)]
    pub list_toolchains: bool,

    /// List the parameters that a recipe may set
    #[arg(long, short = 'a')]
    pub avail_easyconfig_params: bool,

    /// With -a: add this easyblock's parameters
    #[arg(long, short = 'e', value_name = "NAME")]
    pub easyblock: Option<String>,

    /// Count the recipes that ebb can build with all that they need, and rank what blocks the rest
    /// [default: all on the search path]
    #[arg(long)]
    pub list_blockers: bool,

    /// Write .eb recipes as Lua, beside them or into DIR
    #[arg(long, value_name = "DIR", num_args = 0..=1, require_equals = true)]
    pub convert: Option<Option<PathBuf>>,
}

impl RecipesArgs {
    pub fn robot_folders(&self, env: &Env) -> Result<Vec<PathBuf>> {
        let given = self.robot_paths.as_deref().unwrap_or_default().split(':');
        // This and an empty entry are EasyBuild's ways to keep the default, which ebb always does.
        paths::all(given.filter(|folder| *folder != "%(DEFAULT_ROBOT_PATHS)s"), env)
    }
}
