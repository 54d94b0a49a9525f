//! What is shown of a build, and what is kept of it.

use crate::build::Repository;
use crate::env::Env;
use crate::error::{Error, Result};
use crate::ops::absolute;

#[derive(Debug, clap::Args)]
pub struct RecordingArgs {
    /// Show each build's commands and output as they come
    #[arg(short = 'T', long)]
    pub trace: bool,

    /// The same as --trace
    #[arg(short = 'l', long)]
    pub logtostdout: bool,

    /// Show each step, and write each command's whole environment into the log
    #[arg(short = 'd', long)]
    pub debug: bool,

    /// Print the path of the log of your latest build
    #[arg(long)]
    pub last_log: bool,

    /// Write RECIPE.env here: a script that loads the dependencies and sets the variables of the build
    #[arg(long)]
    pub dump_env_script: bool,

    /// Compress the log that an install keeps, however small it is [default: gzip]
    #[arg(long, value_name = "PROGRAM", num_args = 0..=1, require_equals = true, default_missing_value = "gzip",
          value_parser = parse_compressor)]
    pub zip_logs: Option<String>,

    /// Copy the recipe and patches of each build into this folder or git repository, or into a subfolder of that
    #[arg(long, value_name = "PLACE[,SUBDIR]")]
    pub repositorypath: Option<String>,

    /// Which of the two that is
    #[arg(long, value_name = "KIND", default_value = "FileRepository",
          value_parser = ["FileRepository", "GitRepository"])]
    pub repository: String,
}

/// Gives the ending of the program's files.
fn parse_compressor(text: &str) -> Result<String, &'static str> {
    match text.split_whitespace().next().and_then(|program| program.rsplit('/').next()) {
        Some("gzip" | "pigz") => Ok("gz".into()),
        Some("bzip2" | "pbzip2") => Ok("bz2".into()),
        Some("xz") => Ok("xz".into()),
        Some("zstd") => Ok("zst".into()),
        _ => Err("expected gzip, bzip2, xz or zstd"),
    }
}

impl RecordingArgs {
    pub fn repository(&self, env: &Env) -> Result<Option<Repository>> {
        let is_git = self.repository == "GitRepository";
        let Some(given) = self.repositorypath.as_deref().filter(|given| !given.trim().is_empty()) else {
            return if is_git {
                Err(Error::bad_option("--repository=GitRepository needs --repositorypath"))
            } else {
                Ok(None)
            };
        };
        let (place, subdir) = given.split_once(',').map_or((given, ""), |(place, subdir)| (place, subdir.trim()));
        let is_remote = is_git && place.contains(':');
        let place = if is_remote { place.to_owned() } else { absolute(place.as_ref(), env)?.display().to_string() };
        Ok(Some(Repository { place, subdir: subdir.to_owned(), is_git }))
    }
}
