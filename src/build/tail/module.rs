//! The module's text, and the environment that loading it gives.

use std::path::PathBuf;

use super::builders_own::BuildersOwn;
use crate::build::builder::Build;
use crate::build::dependencies;
use crate::description::Description;
use crate::env::Env;
use crate::error::{Exit, Result};
use crate::modulefile::{Module, Tool};
use crate::store::{Edge, ModuleSyntax};

pub fn footer<'a>(build: &Build, description: &'a Description) -> &'a str {
    match build.task.options.module_syntax {
        ModuleSyntax::Lua => &description.module.lua_footer,
        ModuleSyntax::Tcl => &description.module.tcl_footer,
    }
}

pub fn text(build: &Build, description: &Description) -> String {
    let job = &build.task.job;
    let loaded =
        job.dependencies.iter().filter(|need| need.edge != Edge::Build && !job.preloaded.contains(&need.module));
    let module = Module {
        details: &description.module,
        environment: &description.environment,
        of_dependencies: &build.dependencies.for_running,
        root: build.workspace.installdir.display().to_string(),
        conflict: job
            .module
            .short
            .rsplit_once('/')
            .filter(|_| !job.recipe.param("moduleloadnoconflict").is_true())
            .map(|(name, _)| name.to_owned()),
        depends_on: loaded.map(|need| need.module.short.clone()).collect(),
        tree: job.tree.all_modules(),
        opens: &job.opens,
    };
    match build.task.options.module_syntax {
        ModuleSyntax::Lua => module.to_lua(),
        ModuleSyntax::Tcl => module.to_tcl(),
    }
}

/// The environment that the module will give. Only a module tool can tell what a footer does.
pub fn loaded_environment(build: &Build, description: &Description) -> Result<Env> {
    let (job, options, mut env) = (&build.task.job, &build.task.options, build.dependencies.for_running.clone());
    BuildersOwn::of(build).leave_out(&mut env);
    let needs_tool = !footer(build, description).is_empty() && !build.is_rehearsal();
    let Some(tool) = Tool::find(options.modules_tool.as_deref(), &build.caller).filter(|_| needs_tool) else {
        env.apply(&description.environment);
        return Ok(env);
    };
    let folder = build.workspace.root.join("module");
    let ending = if options.module_syntax == ModuleSyntax::Lua { ".lua" } else { "" };
    let file = folder.join(format!("{}{ending}", job.module.short));
    crate::files::write_atomically(&file, text(build, description).as_bytes(), 0o644)?;
    let folders: Vec<PathBuf> = std::iter::once(folder).chain(dependencies::module_folders(job)).collect();
    env = tool
        .load(std::slice::from_ref(&job.module.short), &folders, &env)
        .map_err(|error| error.exit(Exit::ModuleStep))?;
    Tool::forget(&mut env);
    Ok(env)
}
