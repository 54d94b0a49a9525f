//! Loading a job's dependencies as `module load` would: from their records, or through a module tool if those do not
//! tell all.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use super::loaded::Loaded;
use super::{Goal, Task};
use crate::env::{Env, EnvOp, variable_suffix};
use crate::error::{Error, Exit, Result};
use crate::modulefile::Tool;
use crate::plan::Job;
use crate::recipe::{ModuleName, Value};
use crate::store::{Edge, Found, Installed, Need, State};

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
    let builds = task.goal.loads_build_dependencies();
    let mut running = Loader::load(task, base, caller, &[Edge::Toolchain, Edge::Run])?;
    let mut loader = match builds && task.job.dependencies.iter().any(|need| need.edge == Edge::Build) {
        // Run-time dependencies come last, so that they are first on every search path, and their versions stay.
        true => Loader::load(task, base, caller, &[Edge::Toolchain, Edge::Build, Edge::Run])?,
        false => running.clone(),
    };
    for (name, loaded) in &mut loader.by_name {
        loaded.direct = task.job.dependencies.iter().any(|need| need.name == *name && need.edge != Edge::Toolchain);
        loaded.build_only = !running.by_name.contains_key(name);
    }
    super::externals::introduce(&task.job, &[Edge::Run], &mut running.env);
    loader.by_name.extend(super::externals::introduce(&task.job, &[Edge::Build, Edge::Run], &mut loader.env));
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
    hashes: BTreeSet<String>,
}

/// A module, as the dependency of kind `edge` that first brought it in. `found` is `None` where `look_up` gives that.
struct Entry {
    need: Need,
    edge: Edge,
    found: Option<Found>,
}

impl<'a> Loader<'a> {
    /// Loads the direct dependencies of these kinds, in this order.
    fn load(task: &'a Task, base: &Env, caller: &'a Env, edges: &[Edge]) -> Result<Self> {
        let mut loader = Self { task, caller, env: base.clone(), by_name: BTreeMap::new(), hashes: BTreeSet::new() };
        let mut entries = Vec::new();
        edges.iter().try_for_each(|edge| loader.add_entries(*edge, &mut entries))?;
        let is_stand_in = |need: &Need| task.stand_ins.iter().any(|stand_in| stand_in.module == need.module.short);
        let is_absent =
            |entry: &Entry| entry.found.is_none() && (entry.need.install.is_some() || is_stand_in(&entry.need));
        let (absent, present): (Vec<_>, Vec<_>) = entries.into_iter().partition(is_absent);
        if present.iter().all(|entry| entry.found.as_ref().and_then(Found::ours).is_some_and(Installed::tells_all)) {
            for (entry, record) in present.iter().filter_map(|entry| Some((entry, entry.found.as_ref()?.record()?))) {
                if record.alias_of.is_none() {
                    loader.env.apply(&record.environment);
                    loader.note(&record.name, &record.module.short, entry.edge);
                }
            }
        } else {
            // The tool has to load them all, or it would not know which are loaded and in which order.
            for edge in edges {
                let direct = task.job.dependencies.iter().filter(|need| need.edge == *edge);
                let wanted = direct.filter(|need| absent.iter().all(|entry| entry.need.module != need.module));
                loader.ask_tool(wanted.map(|need| need.module.short.clone()).collect(), *edge, &present)?;
            }
        }
        absent
            .iter()
            .filter(|entry| entry.need.install.is_some())
            .for_each(|entry| loader.pretend(&entry.need, entry.edge));
        Ok(loader)
    }

    /// Appends the modules that are not loaded yet, each after those that it needs. Each takes the place of any other
    /// version of its software.
    fn add_entries(&mut self, edge: Edge, entries: &mut Vec<Entry>) -> Result<()> {
        let software = |module: &ModuleName| module.short.rsplit_once('/').map(|(name, _)| name.to_owned());
        let direct = self.task.job.dependencies.iter().filter(|need| need.edge == edge);
        let mut loaded: HashSet<ModuleName> = entries.iter().map(|entry| entry.need.module.clone()).collect();
        // Depth first without recursion, since chains can be thousands long. A module waits here for its own needs.
        let mut pending: Vec<(Need, Option<Option<Found>>)> = direct.rev().map(|need| (need.clone(), None)).collect();
        while let Some((need, looked_up)) = pending.pop() {
            match looked_up {
                Some(found) => {
                    let is_alias = |found: &Option<Found>| {
                        found.iter().filter_map(Found::record).any(|one| one.alias_of.is_some())
                    };
                    let own = software(&need.module).filter(|_| !is_alias(&found));
                    let is_other_version = |entry: &mut Entry| {
                        own.as_ref().is_some_and(|own| entry.need.module.short.starts_with(own))
                            && software(&entry.need.module) == own
                    };
                    for entry in entries.extract_if(.., is_other_version) {
                        loaded.remove(&entry.need.module);
                    }
                    entries.push(Entry { need, edge, found });
                }
                None if loaded.insert(need.module.clone()) => {
                    let found = self.look_up(&need, edge)?;
                    let needs: Vec<_> = found.iter().flat_map(Found::run_time_needs).collect();
                    pending.push((need, Some(found)));
                    pending.extend(needs.into_iter().rev().map(|need| (need, None)));
                }
                None => {}
            }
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
        let set = |kind: &str, value: String| EnvOp::set(format!("{kind}{}", variable_suffix(&need.name)), value);
        let root = need.install.as_ref().map(|install| self.task.job.tree.installdir(install)).unwrap_or_default();
        let root = root.display().to_string();
        self.env.apply(&[set("EBROOT", root), set("EBVERSION", need.version.clone())]);
        self.note(&need.name, &need.module.short, edge);
    }

    fn ask_tool(&mut self, mut modules: Vec<String>, edge: Edge, known: &[Entry]) -> Result<()> {
        modules.retain(|module| self.env.paths("LOADEDMODULES").all(|loaded| loaded != module));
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
        self.env = tool.load(&modules, &module_folders(&self.task.job), &self.env)?;
        for module in self.env.paths("LOADEDMODULES").map(str::to_owned).collect::<Vec<_>>() {
            // A module need not be called as its software is.
            let name = known.iter().find(|entry| entry.need.module.short == module && entry.need.install.is_some());
            self.note(
                name.map_or(module.split('/').next().unwrap_or_default(), |entry| &entry.need.name),
                &module,
                edge,
            );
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
