//! Asks the recipe and its easyblocks about an install, and gives their answers as plain data.

mod checks;
mod details;
mod environment;
mod python;

pub use checks::{declared, import_check};
pub use environment::Exports;
pub use python::choose_python_search_path;

use serde_json::json;

use super::builder::Build;
use super::part::Part;
use super::tail;
use crate::checksum::sha256;
use crate::description::Description;
use crate::env::EnvOp;
use crate::error::{Exit, OnPath, Result};

/// Describes the install as it is now.
pub fn install(main: &Part) -> Result<Description> {
    let exported = || {
        let current = Exports::new(main).and_then(|exports| exports.current());
        let (mut environment, alias_of) = current.map_err(|error| error.or_exit(Exit::ModuleStep))?;
        choose_python_search_path(main.shared(), &mut environment);
        Result::<_>::Ok((environment, alias_of))
    };
    let (environment, alias_of) = exported()?;
    let mut description = with_environment(main, environment, alias_of)?;
    if let Some((rehearsal, sanity)) = main.shared().rehearsal.as_ref().zip(description.checks.sanity.as_ref()) {
        rehearsal.assume_checked(sanity);
        description.environment = exported()?.0;
    }
    Ok(description)
}

/// Describes an install whose environment is known already.
pub fn with_environment(main: &Part, environment: Vec<EnvOp>, alias_of: Option<String>) -> Result<Description> {
    let build = main.shared();
    let module = details::of(main).map_err(|error| error.or_exit(Exit::ModuleStep))?;
    let mut description = Description { environment, alias_of, module, ..Description::default() };
    if let Some(files) = main.call("module")?.as_dict().and_then(|answer| answer.get("host_files")) {
        description.host_files = files.items().iter().filter_map(|file| Some(file.as_str()?.into())).collect();
    }
    let checks = checks::of(main, &tail::loaded_environment(build, &description)?);
    description.checks = checks.map_err(|error| error.within("sanitycheck step").or_exit(Exit::SanityCheck))?;
    description.basis = Some(basis(build, &description)?);
    Ok(description)
}

/// What `Description::basis` must be for this description to hold for this job.
pub fn basis(build: &Build, description: &Description) -> Result<String> {
    let (job, options, workspace) = (&build.task.job, &build.task.options, &build.workspace);
    let parts: Vec<_> = job.recipe.parts().map(|part| (&part.name, &part.version, &part.params)).collect();
    let running = build.dependencies.by_name.values().filter(|loaded| !loaded.build_only);
    let roots: Vec<_> = running.map(|loaded| &loaded.root).collect();
    let settings = (&options.filter_env_vars, &options.easyblock_settings);
    // A check that names the build folder is of no use where that lies elsewhere.
    let checks = json!(description.checks).to_string();
    let named = [&workspace.root, &workspace.tmp].map(|folder| checks.contains(&*folder.to_string_lossy()));
    let inputs = (&job.inputs, &job.module_inputs);
    let all = (env!("CARGO_PKG_VERSION"), parts, inputs, &workspace.installdir, roots, settings, named);
    Ok(sha256(serde_json::to_string(&all).on("record", "the install's description")?))
}
