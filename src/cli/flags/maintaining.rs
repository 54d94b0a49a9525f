//! Listing, verifying and removing installs.

#[derive(Debug, clap::Args)]
pub struct MaintainingArgs {
    /// List what ebb installed, or the modules named, and say which are stale and why
    #[arg(long)]
    pub list_installed: bool,

    /// Find changed and missing files in all installs, or in the modules named
    #[arg(long)]
    pub verify: bool,

    /// Remove the modules named and their installs, unless others depend on them
    #[arg(long)]
    pub uninstall: bool,
}
