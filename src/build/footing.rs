//! What a job stands on. Days may pass between a plan and its job, so the worker looks again under its lease.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use super::task::{Goal, Task};
use crate::error::{Error, Exit, Result};
use crate::files::Modes;
use crate::plan::{Job, Previous};
use crate::recipe::InstallId;
use crate::store::{Edge, Found, Inputs, ModuleRecord, Need, Receipt, Tree, removal};

pub type Closure = Vec<(Need, Option<Found>)>;

/// Every module that the job loads, as far as records tell. What a build dependency loads is a build dependency.
pub fn closure(job: &Job) -> Closure {
    let (mut all, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = job.dependencies.clone();
    // Those for run time are met first, and so keep their edge.
    pending.sort_by_key(Need::is_loaded_at_run_time);
    while let Some(need) = pending.pop() {
        if seen.insert(need.module.clone()) {
            let found = job.tree.look_up_need(&need, &job.target);
            let below = found.iter().flat_map(Found::run_time_needs);
            pending.extend(below.map(|below| Need { edge: need.edge, ..below }));
            all.push((need, found));
        }
    }
    all
}

/// The installs of the closure, each with the `software` folder that it lies in.
pub fn installs_of(job: &Job, closure: &Closure) -> BTreeSet<(PathBuf, InstallId)> {
    let place = |(need, found): &(Need, Option<Found>)| match found.as_ref().and_then(Found::record) {
        Some(record) => Some((record.software().to_owned(), record.install.clone())),
        None => Some((job.tree.software.clone(), need.install.clone()?)),
    };
    closure.iter().filter_map(place).collect()
}

/// A quick guess at the same, from the records of the modules in the job's own tree.
pub fn installs_on_record(job: &Job) -> BTreeSet<(PathBuf, InstallId)> {
    let (mut all, mut pending, folder) = (BTreeSet::new(), job.dependencies.clone(), job.tree.all_modules());
    while let Some(need) = pending.pop() {
        let install = need.install.filter(|_| need.elsewhere.is_none());
        if install.is_some_and(|install| all.insert((job.tree.software.clone(), install))) {
            pending.extend(ModuleRecord::needs(&folder, &need.module).into_iter().filter(Need::is_loaded_at_run_time));
        }
    }
    all
}

pub fn not_installed(job: &Job, need: &Need, edge: Edge, found: Option<&Found>) -> Error {
    let kind = if edge == Edge::Toolchain { "toolchain" } else { "dependency" };
    let why = found.and_then(Found::damage).map(str::to_owned);
    Error::new(format!("its {kind} {} is not installed", need.module))
        .exit(Exit::MissingDependency)
        .detail(why.unwrap_or_else(|| format!("looked in {}", job.tree.all_modules().display())))
        .help("build it first, or let --robot do so")
}

/// Makes the job say what is really there: the dependencies that it will be built on, and the install that it replaces.
pub fn settle_on(task: &mut Task, closure: &Closure) -> Result<()> {
    if task.goal != Goal::ModuleOnly {
        refuse_newer_cpus(&task.job, closure)?;
    }
    let job = &mut task.job;
    for need in &mut job.dependencies {
        let Some(found) = job.tree.look_up_need(need, &job.target).filter(Found::is_usable) else { continue };
        need.elsewhere = found.elsewhere();
        let (name, now) = (need.input_name(), found.fingerprint(&job.tree));
        let Some(planned) = need.fingerprint.as_mut().filter(|planned| **planned != now) else { continue };
        if !found.is_known_as(planned, &job.tree) {
            job.earlier_inputs = None;
        }
        let before = job.previous.as_mut().and_then(|previous| previous.inputs.0.get_mut(&name));
        before.into_iter().filter(|then| found.is_known_as(then, &job.tree)).for_each(|then| then.clone_from(&now));
        job.inputs.0.insert(name, now.clone());
        *planned = now;
    }
    let unexpected = unexpected_dependencies(job, closure);
    job.earlier_inputs.take_if(|_| !unexpected.is_empty());
    job.inputs.0.extend(unexpected);
    let receipt = Receipt::read(&job.installdir()).ok().flatten().filter(|receipt| receipt.install == job.install);
    if job.previous.as_ref().map(|previous| &previous.hash) != receipt.as_ref().map(|receipt| &receipt.hash) {
        job.previous = receipt.filter(Receipt::has_todays_inputs).map(|mut receipt| {
            receipt.known_as.push(Inputs::fingerprint(&receipt.hash, &receipt.module_inputs));
            let Receipt { hash, inputs, module_inputs, known_as, .. } = receipt;
            Previous { hash, inputs, module_inputs, known_as }
        });
    }
    Ok(())
}

/// A dependency's fingerprint stands for all that it was built with. Where it now loads something else, as when it is
/// stale, that is an input of its own.
fn unexpected_dependencies(job: &Job, closure: &Closure) -> BTreeMap<String, String> {
    let loaded: HashMap<_, _> =
        closure.iter().filter_map(|(need, found)| Some((&need.module, found.as_ref()?))).collect();
    let mut unexpected = BTreeMap::new();
    for (user, installed) in loaded.values().filter_map(|found| Some((found, found.ours()?))) {
        let its_tree = Tree::around(installed.record.software(), &user.folder);
        for need in user.run_time_needs() {
            let (Some(found), Some(install)) = (loaded.get(&need.module), &need.install) else { continue };
            let built_with = installed.receipt.dependencies.iter().find(|then| then.install == need.install);
            let is_expected = match built_with {
                Some(then) => then.fingerprint.as_ref().is_none_or(|then| found.is_known_as(then, &its_tree)),
                // In a hierarchy, a module names the members of its toolchain.
                None => need.fingerprint.is_none(),
            };
            if !is_expected && job.dependencies.iter().all(|direct| direct.install != need.install) {
                unexpected.insert(Inputs::of_indirect(install), found.fingerprint(&job.tree));
            }
        }
    }
    unexpected
}

/// A program dies of its library's instructions as surely as of its own.
fn refuse_newer_cpus(job: &Job, closure: &Closure) -> Result<()> {
    let loaded = closure.iter().filter(|(need, _)| need.is_loaded_at_run_time()).flat_map(|(_, found)| found);
    let too_new = |found: &Found| {
        let receipt = &found.ours()?.receipt;
        let is_too_new = !receipt.suits(&job.target) && receipt.may_hold_code();
        is_too_new.then(|| format!("{} was built for {}", found.module, receipt.target))
    };
    let too_new: Vec<String> = loaded.filter_map(too_new).collect();
    if too_new.is_empty() {
        return Ok(());
    }
    Err(Error::new(format!("it would load code that {} may not be able to run", job.target.name))
        .exit(Exit::MissingDependency)
        .details(too_new)
        .help("give each CPU a tree of its own with --arch, or rebuild these for this one with -r --rebuild-stale"))
}

/// A lease holds the dependencies still, but not those in a tree that this user cannot write to.
pub fn check_unchanged(job: &Job, loads_from_afar: bool) -> Result<()> {
    for need in job.dependencies.iter().filter(|need| need.install.is_some()) {
        let found = job.tree.look_up_need(need, &job.target);
        let Some(usable) = found.as_ref().filter(|found| found.is_usable()) else {
            return Err(not_installed(job, need, need.edge, found.as_ref()));
        };
        if need.fingerprint.as_ref().is_some_and(|then| !usable.is_known_as(then, &job.tree)) {
            return Err(Error::new(format!("its dependency {} changed during the build", need.module))
                .exit(Exit::MissingDependency)
                .help("run the command again"));
        }
    }
    let unheld = if loads_from_afar { closure(job) } else { Vec::new() };
    match unexpected_dependencies(job, &unheld).into_iter().find(|(name, now)| job.inputs.0.get(name) != Some(now)) {
        Some((name, _)) => Err(Error::new(format!("its {name} changed during the build"))
            .exit(Exit::MissingDependency)
            .help("run the command again")),
        None => Ok(()),
    }
}

/// Lets an uninstall find this module, in the install's own tree and in those that it rests on.
pub fn register(task: &Task, modes: Modes) {
    let job = &task.job;
    let below = job.dependencies.iter().filter(|need| need.elsewhere.is_some() && need.is_loaded_at_run_time());
    let found = below.filter_map(|need| job.tree.look_up_need(need, &job.target));
    let shared = if let Goal::Share(from) = &task.goal { Some(from.software()) } else { None };
    let others = found.filter_map(|found| Some(found.record()?.software().to_owned())).chain(shared.map(PathBuf::from));
    // `--gc=sources` must know of each tree that shares the source folder.
    for software in others.chain([job.tree.software.clone(), task.options.sourcepath.clone()]).collect::<BTreeSet<_>>()
    {
        removal::register_user(&job.tree, &software, modes);
    }
}
