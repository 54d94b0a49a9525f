//! The module's text, and the environment that loading it gives.

use std::path::PathBuf;

use super::builders_own::BuildersOwn;
use crate::build::builder::Build;
use crate::build::rounds::Round;
use crate::build::{Goal, dependencies};
use crate::description::Description;
use crate::env::Env;
use crate::error::{Exit, Result};
use crate::modulefile::{Module, Tool};
use crate::recipe::Value;
use crate::store::{ModuleSyntax, Need, Receipt};

/// Whether the recipe or the site has put code into the module.
pub fn has_code(build: &Build, description: &Description) -> bool {
    let style = &build.task.options.site.module_style;
    let footer = match build.task.options.module_syntax {
        ModuleSyntax::Lua => &description.module.lua_footer,
        ModuleSyntax::Tcl => &description.module.tcl_footer,
    };
    [footer, &style.header, &style.footer].iter().any(|code| !code.is_empty())
}

/// With `rounds`, the module works with the `multi_deps` of any, and otherwise with those of this build.
pub fn text(build: &Build, description: &Description, rounds: Option<&Round>) -> String {
    let job = &build.task.job;
    let is_loaded = |need: &&Need| {
        need.is_loaded_at_run_time()
            && !job.preloaded.contains(&need.module)
            && !description.module.not_loaded.contains(&need.module.short)
            && (rounds.is_none() || !job.recipe.is_multi_dependency(&need.name))
    };
    let loaded = job.dependencies.iter().filter(is_loaded);
    let mut style = build.task.options.site.module_style.clone();
    if let Value::Bool(is_recursive) = job.recipe.param("recursive_module_unload") {
        style.recursive_unload = *is_recursive;
    }
    let mut details = description.module.clone();
    // Under --module-only the files stay what they were built as.
    let built =
        Receipt::read(&build.workspace.installdir).ok().flatten().filter(|_| build.task.goal == Goal::ModuleOnly);
    let cpu =
        built.map(|receipt| receipt.target).or((build.task.goal != Goal::ModuleOnly).then(|| job.target.name.clone()));
    details
        .help
        .extend(cpu.map(|cpu| ("Built for".to_owned(), format!("{cpu}, and any CPU that has all its instructions"))));
    let module = Module {
        style: &style,
        alternatives: &rounds.map(Round::alternatives).unwrap_or_default(),
        tops: &job.tops,
        details: &details,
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
    let needs_tool = has_code(build, description) && !build.is_rehearsal();
    let Some(tool) = Tool::find(options.modules_tool.as_deref(), &build.caller).filter(|_| needs_tool) else {
        env.apply(&description.environment);
        return Ok(env);
    };
    let folder = build.workspace.root.join("module");
    let ending = if options.module_syntax == ModuleSyntax::Lua { ".lua" } else { "" };
    let file = folder.join(format!("{}{ending}", job.module.short));
    crate::files::write_atomically(&file, text(build, description, None).as_bytes(), 0o644)?;
    let folders: Vec<PathBuf> = std::iter::once(folder).chain(dependencies::module_folders(job)).collect();
    env = tool
        .load(std::slice::from_ref(&job.module.short), &folders, &env)
        .map_err(|error| error.exit(Exit::ModuleStep))?;
    Tool::forget(&mut env);
    Ok(env)
}
