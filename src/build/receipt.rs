//! The receipt and the module record of a job. They say what was applied, which may be less than the job's recipe.

use std::collections::BTreeSet;

use super::product::{Made, Product};
use super::task::{Goal, Task};
use crate::checksum::sha256_file;
use crate::plan::Job;
use crate::platform::{Platform, user_and_host};
use crate::recipe::Component;
use crate::source::redact;
use crate::store::{BuiltBy, ComponentRecord, Inputs, ModuleRecord, Receipt};

/// An input that no recipe has, so that an install of unknown making is stale and has a cache key of its own.
const UNKNOWN_FILES: &str = "files that ebb did not build";

/// `old` is the receipt that lay among the files: that of a cached or shared install, or of the one that the job added to.
pub fn of_files(task: &Task, product: &Product, started_from_old: bool, old: Option<Receipt>) -> Receipt {
    let job = &task.job;
    let mut new = of_whole_build(task, product);
    match (&product.made, old) {
        (Made::Restored | Made::Shared, Some(mut cached)) => {
            cached.checks.append(&mut new.checks);
            let Receipt { components, checks, installed_at, built_by, platform, shortcuts, .. } = cached;
            // The entry's key holds the system, so an old one that does not name it was built on one like this.
            new = Receipt { components, checks, installed_at, built_by, platform: platform.or(new.platform), ..new };
            new.shortcuts.extend(shortcuts);
        }
        (Made::Extensions(added), old) => add_extensions(&mut new, job, added, old),
        (Made::Nothing, _) if !builds_nothing(job) => new.inputs = with_unknown_files(job.inputs.clone()),
        _ if started_from_old => drop(new.shortcuts.insert("it began as a copy of the install before it".to_owned())),
        _ => {}
    }
    if new.inputs.0.contains_key(UNKNOWN_FILES) {
        new.shortcuts.insert(format!("it holds {UNKNOWN_FILES}"));
    }
    new.hash = new.inputs.digest();
    new.earlier_hash = job.earlier_inputs.as_ref().filter(|_| new.inputs == job.inputs).map(Inputs::digest);
    new.known_as = known_as(job, &new.inputs)
        .into_iter()
        .chain(new.earlier_hash.clone())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    new
}

/// The record of a module that is written for an install which stays as it is.
pub fn of_module(task: &Task, product: &Product, install: &Receipt) -> ModuleRecord {
    let job = &task.job;
    let files = job.previous.as_ref().map_or(&install.inputs, |previous| &previous.inputs);
    let mut settings = ModuleRecord::of(install).settings;
    settings.0.extend(
        job.module_inputs.0.iter().filter(|(name, _)| Inputs::is_setting(name)).map(|(a, b)| (a.clone(), b.clone())),
    );
    ModuleRecord {
        install_hash: install.hash.clone(),
        target: install.target.clone(),
        group: install.group.clone(),
        umask: install.umask,
        settings,
        known_as: known_as(job, files),
        ..with_text(&of_whole_build(task, product), product)
    }
}

pub fn with_text(receipt: &Receipt, product: &Product) -> ModuleRecord {
    ModuleRecord { text: receipt.alias_of.is_none().then(|| product.module.clone()), ..ModuleRecord::of(receipt) }
}

/// Dependents of the install before stay fresh if this one, made from `inputs`, is the same in all that counts.
fn known_as(job: &Job, inputs: &Inputs) -> Vec<String> {
    let same = job.previous.iter().filter(|old| old.inputs == *inputs && old.module_inputs == job.module_inputs);
    same.flat_map(|old| old.known_as.clone()).collect()
}

fn of_whole_build(task: &Task, product: &Product) -> Receipt {
    let (job, recipe, (user, host)) = (&task.job, &task.job.recipe, user_and_host());
    let record = |(index, part): (usize, &Component)| ComponentRecord {
        name: part.name.clone(),
        version: part.version.clone(),
        easyblock: part.easyblock.clone(),
        extension: index > recipe.components.len(),
        hash: job.part_hashes.get(index).cloned(),
        files: task.files.get(index).cloned().unwrap_or_default(),
    };
    let now = humantime::format_rfc3339_millis(std::time::SystemTime::now()).to_string();
    let mut description = product.description.clone();
    let words = serde_json::json!((&description.module, &description.checks)).to_string();
    if redact(&words) != words {
        // No job has this basis, so a restore asks the easyblocks again.
        (description.module, description.checks, description.basis) =
            (Default::default(), Default::default(), Some(String::new()));
    }
    Receipt {
        format: Receipt::FORMAT,
        ebb_version: env!("CARGO_PKG_VERSION").to_owned(),
        name: recipe.main.name.clone(),
        version: recipe.main.version.clone(),
        install: job.install.clone(),
        installdir: job.installdir(),
        target: job.target.name.clone(),
        requires: job.target.required_features().map(str::to_owned).collect(),
        recipe: recipe.origin.clone(),
        planned_with: redacted(&job.planned_with),
        requested: job.requested,
        group: job.group.clone(),
        umask: Some(task.options.permissions.umask),
        hash: job.inputs.digest(),
        inputs: job.inputs.clone(),
        inputs_format: Receipt::FORMAT,
        earlier_hash: None,
        dependencies: job.dependencies.clone(),
        components: recipe.parts().enumerate().map(record).collect(),
        module: job.module.clone(),
        moduleclass: recipe.param("moduleclass").as_str().unwrap_or("base").to_owned(),
        module_inputs: job.module_inputs.clone(),
        known_as: Vec::new(),
        environment: description.environment,
        module_has_footer: product.module_has_code,
        alias_of: description.alias_of,
        module_details: description.module,
        wanted_checks: description.checks,
        basis: description.basis,
        host_files: description
            .host_files
            .into_iter()
            .map(|file| (file.clone(), sha256_file(&file).unwrap_or_default()))
            .collect(),
        size: None,
        checks: product.findings.clone(),
        shortcuts: product.shortcuts.clone(),
        manifest_size: None,
        installed_at: now.clone(),
        published_at: Some(now),
        built_by: Some(BuiltBy { user, host, command: task.options.command.clone() }),
        platform: Some(Platform::here().clone()),
        from_binary_cache: product.made == Made::Restored,
        shared_from: if let Goal::Share(from) = &task.goal { Some(from.clone()) } else { None },
    }
}

/// `--try-amend` may hold a URL with a password.
fn redacted(value: &serde_json::Value) -> serde_json::Value {
    use serde_json::Value::{Array, Object, String};
    match value {
        String(text) => String(redact(text)),
        Array(items) => items.iter().map(redacted).collect(),
        Object(fields) => fields.iter().map(|(name, field)| (name.clone(), redacted(field))).collect(),
        other => other.clone(),
    }
}

/// Under `--skip`, only the extensions at the places `added` are this recipe's. All else is as `old` has it.
fn add_extensions(new: &mut Receipt, job: &Job, added: &[usize], old: Option<Receipt>) {
    let known = job.previous.as_ref().map(|previous| previous.inputs.clone());
    new.inputs = known.unwrap_or_else(|| with_unknown_files(Inputs::default()));
    for name in added.iter().map(|at| Inputs::of_extension(&job.recipe.extensions[*at].name)) {
        new.inputs.0.extend(job.inputs.0.get_key_value(&name).map(|(name, value)| (name.clone(), value.clone())));
    }
    // An easyblock that only the new extensions use was applied too.
    let is_code = |name: &str| ["easyblock ", "site "].iter().any(|start| name.starts_with(start));
    for (name, value) in job.inputs.0.iter().filter(|(name, _)| !added.is_empty() && is_code(name)) {
        new.inputs.0.entry(name.clone()).or_insert_with(|| value.clone());
    }
    let is_only_outline = job.inputs.differences(&new.inputs).all(|(name, _)| name == Inputs::OUTLINE);
    if is_only_outline && !added.is_empty() {
        new.inputs = job.inputs.clone();
    }
    let Some(old) = old else { return };
    let first = 1 + job.recipe.components.len();
    let built: Vec<_> = added.iter().map(|at| new.components[first + at].clone()).collect();
    let is_replaced = |part: &ComponentRecord| part.extension && built.iter().any(|other| other.name == part.name);
    new.components =
        old.components.into_iter().filter(|part| !is_replaced(part)).chain(built.iter().cloned()).collect();
    for need in old.dependencies {
        match new.dependencies.iter_mut().find(|now| now.input_name() == need.input_name()) {
            Some(now) => now.fingerprint = need.fingerprint,
            // The old files may still load it.
            None => new.dependencies.push(need),
        }
    }
    // The old files are no more fit for another CPU or system than they were.
    if old.target != new.target {
        (new.target, new.requires) = (old.target, old.requires);
    }
    if old.platform != new.platform && old.platform.is_some() {
        new.shortcuts.insert("its extensions were added on another system than it was built on".to_owned());
    }
    new.shortcuts.extend(old.shortcuts);
}

fn with_unknown_files(mut inputs: Inputs) -> Inputs {
    inputs.0.insert(UNKNOWN_FILES.to_owned(), "yes".to_owned());
    inputs
}

/// Such as a bundle of dependencies, of which `--module-only` makes all there is.
fn builds_nothing(job: &Job) -> bool {
    let recipe = &job.recipe;
    recipe.parts().nth(1).is_none() && recipe.main.sources.is_empty() && !recipe.param("postinstallcmds").is_true()
}
