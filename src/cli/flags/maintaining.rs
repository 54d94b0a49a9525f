//! Knowing, changing and pruning what is installed.

use std::path::PathBuf;

use crate::ops::prune::Garbage;

#[derive(Debug, clap::Args)]
pub struct MaintainingArgs {
    /// List what ebb installed, or the modules that are or hold the packages named, and say which are stale and why
    #[arg(long)]
    pub list_installed: bool,

    /// Find changed and missing files in all installs, or in the modules named
    #[arg(long)]
    pub verify: bool,

    /// Say who built the modules named, when and how, and what changed each time
    #[arg(long)]
    pub history: bool,

    /// List all that needs the modules named, directly or not
    #[arg(long)]
    pub dependents: bool,

    /// Leave the modules named out of `module avail`; they still load
    #[arg(long)]
    pub hide: bool,

    /// Show the modules named again, or publish those that were built with --hidden
    #[arg(long)]
    pub unhide: bool,

    /// Have the modules named warn whoever loads them
    #[arg(long)]
    pub deprecate: bool,

    /// What that warning advises
    #[arg(long, value_name = "TEXT")]
    pub deprecate_message: Option<String>,

    /// Take that warning away
    #[arg(long)]
    pub undeprecate: bool,

    /// Make the modules named, or those that this run builds, the ones that load when no version is given
    #[arg(long)]
    pub set_default_module: bool,

    /// Bring back the installs that the last rebuild of the modules named replaced
    #[arg(long)]
    pub rollback: bool,

    /// Remove the modules named and their installs, unless others depend on them; with -r, those too
    #[arg(long)]
    pub uninstall: bool,

    /// Remove the installs, sources or builds that nothing needs [default: installs]
    #[arg(long, value_name = "KINDS", num_args = 0..=1, require_equals = true, default_missing_value = "installs",
          value_delimiter = ',', value_parser = parse_garbage)]
    pub gc: Option<Vec<Garbage>>,

    /// Write the recipes, patches and sources of the recipes named, or of the tree, with an easystack that builds them
    #[arg(long, value_name = "DIR")]
    pub export: Option<PathBuf>,
}

fn parse_garbage(text: &str) -> Result<Garbage, &'static str> {
    match text.trim() {
        "installs" => Ok(Garbage::Installs),
        "sources" => Ok(Garbage::Sources),
        "builds" => Ok(Garbage::Builds),
        _ => Err("expected installs, sources or builds"),
    }
}
