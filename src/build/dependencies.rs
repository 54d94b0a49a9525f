//! Loading a job's dependencies: from their records, or through a module tool for those that have none.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;

use super::{Goal, Task};
use crate::env::{Env, EnvOp, variable_suffix};
use crate::error::{Error, Exit, Result};
use crate::modulefile::Tool;
use crate::plan::Job;
use crate::recipe::{ModuleName, Value};
use crate::store::{Edge, Found, Installed, Need, State};

/// `Dependency` in `easyblocks/types.lua`.
#[derive(Clone, Debug, Serialize)]
pub struct Loaded {
    pub root: String,
    pub version: String,
    pub module: String,
    pub direct: bool,
    pub build_only: bool,
    pub toolchain: bool,
}

pub struct Dependencies {
    pub by_name: BTreeMap<String, Loaded>,
    /// The environment with all of them loaded.
    pub for_building: Env,
    /// The environment with those that the module loads.
    pub for_running: Env,
    /// The fingerprints of those that are installed.
    pub hashes: BTreeSet<String>,
}

pub fn load(task: &Task, base: &Env, caller: &Env) -> Result<Dependencies> {
    let mut loader = Loader::new(task, base, caller);
    loader.load(Edge::Toolchain)?;
    let mut running = loader.clone();
    running.load(Edge::Run)?;
    let builds = !matches!(task.goal, Goal::Restore { .. } | Goal::ModuleOnly | Goal::SanityCheckOnly);
    if builds && task.job.dependencies.iter().any(|need| need.edge == Edge::Build) {
        // Run-time dependencies come last, so that they are first on every search path.
        loader.load(Edge::Build)?;
        loader.load(Edge::Run)?;
    } else {
        loader = running.clone();
    }
    for (name, loaded) in &mut loader.by_name {
        loaded.direct = task.job.dependencies.iter().any(|need| need.name == *name && need.edge != Edge::Toolchain);
        loaded.build_only = !running.by_name.contains_key(name);
    }
    for entry in task.job.recipe.param("allow_system_deps").items() {
        if let [Value::Str(name), Value::Str(version)] = entry.items() {
            loader.env.set(format!("EBROOT{}", variable_suffix(name)), name);
            loader.env.set(format!("EBVERSION{}", variable_suffix(name)), version);
        }
    }
    [&mut loader.env, &mut running.env].into_iter().for_each(Tool::forget);
    Ok(Dependencies {
        by_name: loader.by_name,
        for_building: loader.env,
        for_running: running.env,
        hashes: loader.hashes,
    })
}

/// The folders in which a module tool is to look for the job's dependencies, in order.
pub fn module_folders(job: &Job) -> Vec<PathBuf> {
    let mut subdirs = BTreeSet::from([String::new()]);
    let mut roots = indexmap::IndexSet::from([job.tree.all_modules()]);
    for (need, found) in super::footing::closure(job) {
        subdirs.insert(need.module.subdir);
        roots.extend(found.map(|found| found.folder));
    }
    roots.extend(job.tree.module_folders());
    let below = |subdir: String| roots.iter().map(move |root| root.join(&subdir).components().collect());
    subdirs.into_iter().rev().flat_map(below).collect()
}

#[derive(Clone)]
struct Loader<'a> {
    task: &'a Task,
    caller: &'a Env,
    env: Env,
    by_name: BTreeMap<String, Loaded>,
    seen: BTreeSet<ModuleName>,
    hashes: BTreeSet<String>,
}

impl<'a> Loader<'a> {
    fn new(task: &'a Task, base: &Env, caller: &'a Env) -> Self {
        let (by_name, seen, hashes) = Default::default();
        Self { task, caller, env: base.clone(), by_name, seen, hashes }
    }

    fn load(&mut self, edge: Edge) -> Result<()> {
        let (mut ours, mut foreign) = (Vec::new(), Vec::new());
        let direct = self.task.job.dependencies.iter().filter(|need| need.edge == edge);
        // Depth first without recursion, since chains can be thousands long. A module waits here for its own needs.
        let mut pending: Vec<(Need, Option<Found>)> = direct.rev().map(|need| (need.clone(), None)).collect();
        while let Some((need, found)) = pending.pop() {
            if let Some(found) = found {
                ours.push(found);
            } else if self.seen.insert(need.module.clone()) {
                match self.look_up(&need, edge)? {
                    Some(found) if found.ours().is_some_and(tells_all) => {
                        let needs = found.run_time_needs();
                        pending.push((need, Some(found)));
                        pending.extend(needs.into_iter().rev().map(|need| (need, None)));
                    }
                    None if need.install.is_some() => self.pretend(&need, edge),
                    None if self.task.stand_ins.iter().any(|stand_in| stand_in.module == need.module.short) => {}
                    _ => foreign.push(need.module.short),
                }
            }
        }
        self.ask_tool(&foreign, edge)?;
        for record in ours.iter().filter_map(Found::record).filter(|record| record.alias_of.is_none()) {
            self.env.apply(&record.environment);
            self.note(&record.name, &record.module.short, edge);
        }
        Ok(())
    }

    /// Gives `None` for an external module that only a module tool can find, and under `-x` for one that is absent.
    fn look_up(&mut self, need: &Need, edge: Edge) -> Result<Option<Found>> {
        let job = &self.task.job;
        let found = job.tree.look_up_need(need, &job.target);
        if let Some(Found { state: State::Unreadable(error), .. }) = &found {
            return Err(error.clone().within(format!("its dependency {}", need.module)));
        }
        if !found.as_ref().is_some_and(Found::is_usable) && need.install.is_some() && self.task.goal != Goal::Rehearse {
            return Err(super::footing::not_installed(job, need, edge, found.as_ref()));
        }
        let found = found.filter(Found::is_usable);
        self.hashes.extend(found.as_ref().map(|found| found.fingerprint(&job.tree)));
        Ok(found)
    }

    /// Under `-x`, a dependency need not be installed yet.
    fn pretend(&mut self, need: &Need, edge: Edge) {
        let set =
            |kind: &str, value: String| EnvOp::Set { name: format!("{kind}{}", variable_suffix(&need.name)), value };
        let root = need.install.as_ref().map(|install| self.task.job.tree.installdir(install)).unwrap_or_default();
        let root = root.display().to_string();
        self.env.apply(&[set("EBROOT", root), set("EBVERSION", need.version.clone())]);
        self.note(&need.name, &need.module.short, edge);
    }

    fn ask_tool(&mut self, modules: &[String], edge: Edge) -> Result<()> {
        if modules.is_empty() {
            return Ok(());
        }
        let tool = Tool::find(self.task.options.modules_tool.as_deref(), self.caller).ok_or_else(|| {
            Error::new(format!(
                "loading {} needs Lmod or Environment Modules, and neither was found",
                modules.join(", ")
            ))
            .exit(Exit::MissingDependency)
            .help("run ebb in a shell where `module` works")
        })?;
        self.env = tool.load(modules, &module_folders(&self.task.job), &self.env)?;
        for module in self.env.paths("LOADEDMODULES").map(str::to_owned).collect::<Vec<_>>() {
            self.note(module.split('/').next().unwrap_or_default(), &module, edge);
        }
        Ok(())
    }

    fn note(&mut self, name: &str, module: &str, edge: Edge) {
        let variable = |kind: &str| self.env.get(&format!("{kind}{}", variable_suffix(name))).map(str::to_owned);
        let Some(root) = variable("EBROOT") else { return };
        let toolchain = edge == Edge::Toolchain || self.by_name.get(name).is_some_and(|loaded| loaded.toolchain);
        let version = variable("EBVERSION").unwrap_or_default();
        let loaded = Loaded { root, version, module: module.to_owned(), direct: false, build_only: false, toolchain };
        self.by_name.insert(name.to_owned(), loaded);
    }
}

/// Whether the record tells all that the module does.
fn tells_all(installed: &Installed) -> bool {
    !installed.record.has_footer && installed.flaw.is_none()
}
