//! Sources.

use std::path::PathBuf;
use std::time::Duration;

use super::building::BuildingArgs;
use super::settings::Folders;
use crate::checksum::Algorithm;
use crate::env::Env;
use crate::files::Modes;
use crate::source::{FetchOptions, Force, Registry};

#[derive(Debug, clap::Args)]
pub struct FetchingArgs {
    /// Never touch the network; list every missing source at once
    #[arg(long)]
    pub offline: bool,

    /// Download files even if they are in a source folder [default: sources]
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "sources")]
    pub force_download: Option<Force>,

    /// Refuse a source or patch that has no checksum
    #[arg(long)]
    pub enforce_checksums: bool,

    /// Build from sources and patches whatever their checksums
    #[arg(long, conflicts_with = "enforce_checksums")]
    pub ignore_checksums: bool,

    /// Fetch the named recipes' files and write their checksums into the recipes, keeping a backup [default: sha256]
    #[arg(long, value_name = "TYPE", num_args = 0..=1, require_equals = true, default_missing_value = "sha256",
          value_parser = |name: &str| Algorithm::named(name).map_err(|error| error.help.concat()))]
    pub inject_checksums: Option<Algorithm>,

    /// Mirrors of a source folder, tried after a recipe's own URLs
    #[arg(long, value_name = "URL[|URL...]", value_delimiter = '|')]
    pub extra_source_urls: Vec<String>,

    /// Give up on a server, of sources or of the binary cache, that is silent for this long
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    pub download_timeout: Duration,

    /// The index or mirror for pypi, crate, cran or cpan [default: the one that pip, cargo, R or CPAN uses]
    #[arg(long, value_name = "KIND=URL", value_delimiter = ',', value_parser = registry)]
    pub registry: Vec<(Registry, String)>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds above 0 and up to a million")
}

fn registry(text: &str) -> Result<(Registry, String), &'static str> {
    let known = text.split_once('=').and_then(|(kind, url)| Some((Registry::named(kind)?, url.to_owned())));
    known.filter(|(_, url)| url.contains("://")).ok_or("write pypi=URL, crate=URL, cran=URL or cpan=URL")
}

impl FetchingArgs {
    pub fn options(
        &self,
        folders: &Folders,
        robot_paths: Vec<PathBuf>,
        building: &BuildingArgs,
        umask: u32,
        env: &Env,
    ) -> FetchOptions {
        FetchOptions {
            source_paths: folders.sources.clone(),
            robot_paths,
            extra_urls: self.extra_source_urls.iter().filter(|url| !url.is_empty()).cloned().collect(),
            registries: self.registry.clone(),
            offline: self.offline,
            force: self.force_download.unwrap_or(Force::Nothing),
            enforce_checksums: self.enforce_checksums,
            ignore_checksums: self.ignore_checksums,
            timeout: self.download_timeout,
            modes: Modes { umask, set_gid: building.set_gid_bit, sticky: building.sticky_bit },
            group: building.group.clone(),
            env: env.clone(),
        }
    }
}
