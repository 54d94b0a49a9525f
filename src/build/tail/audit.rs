//! The audit of an install's binaries: their instructions, and the libraries that they need.

use super::builders_own::BuildersOwn;
use crate::audit::{Install, check_install};
use crate::build::builder::Build;
use crate::description::Checks;
use crate::env::Env;
use crate::error::{OnPath, Result};

/// `env` is the environment with the module loaded. Gives what the receipt is to say.
pub fn run(build: &Build, checks: &Checks, env: &Env) -> Result<serde_json::Value> {
    let job = &build.task.job;
    let report = check_install(&Install {
        folder: &build.workspace.installdir,
        target: &job.target,
        dispatch: &checks.cpu_dispatch,
        optional_libraries: &checks.optional_libraries,
        env,
        linked: &build.wrappers.linked(),
        builddir: Some(&build.workspace.root),
    })?;
    build.log.line(&report);
    BuildersOwn::of(build).check_files(&report)?;
    report.warnings().into_iter().for_each(|warning| build.warn(warning));
    serde_json::to_value(report).on("record", "the audit")
}
