//! The audit of an install's binaries: their instructions, and the libraries that they need.

use super::builders_own::BuildersOwn;
use crate::arch::Gpu;
use crate::audit::{Install, check_install};
use crate::build::builder::Build;
use crate::build::templates::cuda_compute_capabilities;
use crate::description::{Checks, Sanity};
use crate::env::Env;
use crate::error::{OnPath, Result};

/// `env` is the environment with the module loaded. Gives what the receipt is to say.
pub fn run(build: &Build, checks: &Checks, env: &Env) -> Result<serde_json::Value> {
    let job = &build.task.job;
    // CUDA itself holds code for all the GPUs that it knows, and what does not load it is not built for any.
    let loads_cuda = [env, &build.dependencies.for_building].iter().any(|env| env.get("EBROOTCUDA").is_some());
    let is_for_gpus =
        job.target.gpu().is_some() || loads_cuda && !["CUDA", "CUDAcore"].contains(&&*job.recipe.main.name);
    let capabilities = if is_for_gpus { cuda_compute_capabilities(&build.task) } else { Vec::new() };
    let of_check = |sanity: &Sanity| {
        let lines = Vec::from_iter(sanity.commands.iter().map(|check| check.line.to_string()));
        let programs = lines
            .iter()
            .flat_map(|line| line.split(|c| ";|&(\n".contains(c)))
            .filter_map(|it| it.split_whitespace().next());
        // Of several files, one will do.
        let files = sanity.files.iter().filter(|files| files.len() == 1).flatten().cloned();
        Vec::from_iter(files.chain(programs.map(|program| program.trim_matches(['\'', '"']).to_owned())))
    };
    let report = check_install(&Install {
        folder: &build.workspace.installdir,
        target: &job.target,
        gpus: &Vec::from_iter(capabilities.iter().filter_map(|text| Gpu::of_capability(text))),
        checked: &checks.sanity.as_ref().map(of_check).unwrap_or_default(),
        dispatch: &checks.cpu_dispatch,
        optional_libraries: &[&checks.optional_libraries[..], &build.task.options.site.optional_libraries].concat(),
        env,
        linked: &build.wrappers.linked(),
        builddir: Some(&build.workspace.root),
    })?;
    build.log.line(&report);
    BuildersOwn::of(build).check_files(&report)?;
    report.warnings().into_iter().for_each(|warning| build.warn(warning));
    serde_json::to_value(report).on("record", "the audit")
}
