//! `--export`: all that another site needs to build the same software offline.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::deeds::{Deed, Deeds, WRITE};
use super::install::has_prefetch;
use super::wanted::{self, Wanted};
use super::{Site, stale};
use crate::build::{Goal, Task, Workspace};
use crate::error::{Error, Result};
use crate::files::{copy_all, list, write_atomically, write_json};
use crate::load::Tweaks;
use crate::plan::{Choices, Node};
use crate::recipe::{CHECKSUMS_FILE, Origin, Params};
use crate::source::{code_without_credentials, recipe_without_credentials};
use crate::store::{Found, marks};
use std::sync::Arc;

/// Holds the site's own Lua. A search for recipes passes over hidden folders.
const SITE: &str = ".site";

pub fn export(site: &Site, wanted: &Wanted, folder: &Path, force: bool, dry_run: bool) -> Result<Deeds> {
    if !force && !list(folder).is_empty() {
        return Err(Error::new(format!("{} is not empty", folder.display())).help("name a new folder, or give --force"));
    }
    let is_whole_tree = wanted.names.is_empty() && wanted.easystack.is_none();
    let plan = if is_whole_tree { stale::plan_all(site, stale::Purpose::Use)? } else { wanted::plan(site, wanted)? };
    plan.check_complete()?;
    // An install in another prefix is planned by its records alone.
    let (loader, mut lost, mut nodes) = (site.loader(), Vec::new(), Vec::new());
    for node in plan.nodes().into_iter().filter(|node| !node.is_external()) {
        let kept = node.found.as_ref().and_then(Found::kept_recipe).filter(|_| node.recipe.is_none());
        let kept = kept.map(|file| loader.load(&Origin::File(file), &node.target, &Tweaks::default())).transpose()?;
        match node.recipe.clone().or(kept.map(Arc::new)) {
            Some(recipe) => nodes.push((node, recipe)),
            None => lost.push(node),
        }
    }
    if !lost.is_empty() || nodes.is_empty() {
        return Err(Error::new(if lost.is_empty() { "nothing is installed" } else { "these have no recipe:" })
            .details(lost.iter().map(|node| node.module.full()))
            .help("name the recipes to export, or give their folders with --robot-paths"));
    }
    for (node, reasons) in plan.staleness().all(&plan) {
        site.reporter.warn(format!("{} is exported as it would be built now: {}", node.module, reasons.join(", ")));
    }
    let (fetcher, options) = (site.fetcher()?, site.build_options()?);
    let (mut rows, mut entries, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for (node, recipe) in &nodes {
        let (name, text) = recipe.files_to_keep().swap_remove(0);
        // Under this name a dependent finds it, whatever the file was called.
        let ending = Path::new(&name).extension().unwrap_or_default().to_string_lossy();
        let name = format!("{}-{}.{ending}", recipe.main.name, recipe.full_version());
        let letter: String = recipe.main.name.to_lowercase().chars().take(1).collect();
        let path = folder.join(letter).join(&recipe.main.name).join(&name);
        if !dry_run {
            // Targets of different families may have different sources.
            let job = node.recipe.as_ref().map(|_| plan.job(node)).transpose()?;
            let group =
                job.as_ref().map_or_else(|| node.found.as_ref()?.record()?.group.clone(), |job| job.group.clone());
            fetcher.fetch(recipe, group.as_deref(), site.reporter, &site.cancel)?;
            fetcher.export(recipe, folder)?;
            let mode = if group.is_some() { 0o600 } else { 0o644 };
            write_atomically(&path, &recipe_without_credentials(&text, recipe), mode)?;
            add_checksums(&path.with_file_name(CHECKSUMS_FILE), &recipe.file.listed_checksums)?;
            if let Some(job) = job.filter(|_| has_prefetch(site, recipe)) {
                copy_downloads(site, node, &Task::new(job, Goal::Install, options.clone()), &path)?;
            }
        }
        if !seen.insert(name.clone()) {
            continue;
        }
        let receipt = node.found.as_ref().and_then(|found| found.ours()).map(|ours| &ours.receipt);
        if node.requested && (!is_whole_tree || receipt.is_none_or(|it| marks::is_asked_for(&node.tree, it))) {
            entries.push(format!("  - {}:\n      options: {}\n", json!(name), entry_options(plan.choices(node))));
        }
        rows.push(WRITE.of(path.display()));
    }

    let stack = folder.join("easystack.yml");
    let mut command = "ebb --easystack=easystack.yml --robot-paths=. --sourcepath=. --offline".to_owned();
    let easyblocks = options.easyblock_paths.iter().flat_map(|pattern| crate::files::matching(pattern));
    let lua = easyblocks.enumerate().map(|(at, path)| (format!("easyblocks-{at}"), path));
    let mut included = Vec::new();
    for (subfolder, path) in lua.filter(|_| !dry_run) {
        let place = Path::new(SITE).join(subfolder).join(path.file_name().unwrap_or_default());
        copy_all(&path, &folder.join(&place), true)?;
        included.push(place.display().to_string());
    }
    command.extend((!included.is_empty()).then(|| format!(" --include-easyblocks={}", included.join(","))));
    if let Some(hooks) = options.hooks.as_ref().filter(|_| !dry_run) {
        write_atomically(
            &folder.join(SITE).join("hooks.lua"),
            &code_without_credentials(hooks.text.as_bytes()),
            0o644,
        )?;
        command += &format!(" --hooks={SITE}/hooks.lua");
    }
    if nodes.iter().any(|(_, recipe)| recipe.handover.is_some()) {
        site.reporter.warn("some recipes go through EasyBuild; hand over its Python files and settings too".to_owned());
    }
    if !dry_run {
        let text = format!("# In this folder, run:\n#   {command}\neasyconfigs:\n{}", entries.concat());
        write_atomically(&stack, text.as_bytes(), 0o644)?;
    }
    rows.push(Deed { text: Some(format!("in its folder, run: {command}")), ..WRITE.of(stack.display()) });
    Ok(Deeds { rows, dry_run })
}

/// All versions of a package share the file.
fn add_checksums(file: &Path, more: &Params) -> Result<()> {
    let read = std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice::<Params>(&bytes).ok());
    let mut all = read.unwrap_or_default();
    all.extend(more.clone());
    if all.is_empty() { Ok(()) } else { write_json(file, &all) }
}

/// What an easyblock downloads by itself.
fn copy_downloads(site: &Site, node: &Node, task: &Task, recipe: &Path) -> Result<()> {
    let downloads: PathBuf = Workspace::of(task).download_cache;
    if downloads.is_dir() {
        return copy_all(&downloads, &recipe.with_file_name(downloads.file_name().unwrap_or_default()), false);
    }
    site.reporter.warn(format!("{} may make downloads of its own; run --fetch first to export them", node.module));
    Ok(())
}

/// What `--try-*` changed is written into the recipes. These are the other choices.
fn entry_options(choices: &Choices) -> Value {
    let filters: Vec<_> = choices.filter_deps.iter().map(ToString::to_string).collect();
    let all = [
        ("robot", json!(true)),
        ("hidden", json!(choices.hidden)),
        ("filter-deps", json!(filters)),
        ("hide-deps", json!(choices.hide_deps)),
        ("hide-toolchains", json!(choices.hide_toolchains)),
        ("minimal-toolchains", json!(choices.minimal_toolchains)),
        ("add-system-to-minimal-toolchains", json!(choices.add_system_to_minimal_toolchains)),
    ];
    let set = all.into_iter().filter(|(_, value)| *value != json!(false) && *value != json!([]));
    Map::from_iter(set.map(|(name, value)| (name.to_owned(), value))).into()
}
