//! The script of a job that starts with none of its submitter's environment.

use std::path::{Path, PathBuf};

use super::Submission;
use crate::env::Env;
use crate::error::Result;
use crate::files::write_atomically;
use crate::process::{CommandLine, quote};

pub const FILE: &str = "job.sh";
pub const PASSED: [&str; 4] = ["HOME", "USER", "LOGNAME", "LANG"];

/// Only its owner can read it, since the values of `variables` may be secret.
pub fn write(
    file: &Path,
    variables: impl IntoIterator<Item = String>,
    command: &[String],
    output: Option<&Path>,
    env: &Env,
) -> Result<()> {
    let export = |name: String| Some(format!("export {name}={}\n", quote(env.get(&name)?)));
    let exports: String = variables.into_iter().filter_map(export).collect();
    let redirect = output.map(|file| format!(" >{} 2>&1", quote(&file.to_string_lossy()))).unwrap_or_default();
    let text = format!("#!/bin/sh\n{exports}exec {}{redirect}\n", CommandLine::Args(command.to_vec()));
    write_atomically(file, text.as_bytes(), 0o700)
}

pub fn output_file(job: &Submission) -> PathBuf {
    let name = job.ticket.folder.file_name().unwrap_or_default().to_string_lossy();
    job.needs.options.output_dir.join(format!("{name}.out"))
}
