//! What a user wants built, and the plan for it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::planning::{fingerprints, recipe_source, without_repeats};
use super::recipes::tree_holding;
use super::{Site, stale};
use crate::error::{Error, Result};
use crate::load::SearchPath;
use crate::plan::{Catalog, Choices, NamedRecipe, Node, Plan};
use crate::recipe::Origin;

pub struct Wanted {
    /// Recipes by path or name, and after `-r` perhaps folders to search.
    pub names: Vec<String>,
    pub options: RecipeOptions,
    pub easystack: Option<Easystack>,
    /// With no recipes, this is about the whole tree.
    pub rebuild_stale: bool,
    /// So is this.
    pub only_checks: bool,
}

/// How a named recipe is planned.
pub struct RecipeOptions {
    pub choices: Choices,
    /// What it needs is planned too.
    pub robot: bool,
    pub rebuild: bool,
    /// Folders to search before the site's.
    pub folders: Vec<PathBuf>,
}

pub struct Easystack {
    pub file: PathBuf,
    pub entries: Vec<(String, RecipeOptions)>,
}

/// The graph of the named recipes and the easystack's, for all targets.
pub fn plan(site: &Site, wanted: &Wanted) -> Result<Plan> {
    let mut plan = as_it_stands(site, wanted)?;
    if wanted.rebuild_stale {
        plan.rebuild_stale();
    }
    let mut said = HashSet::new();
    plan.warnings.iter().filter(|text| said.insert(*text)).for_each(|text| site.reporter.warn(text.clone()));
    Ok(plan)
}

/// After `--rebuild-stale`, fails if something is still stale.
pub fn check_fresh(site: &Site, wanted: &Wanted) -> Result<()> {
    let plan = as_it_stands(site, wanted)?;
    refuse_stale(site, wanted, plan.staleness().all(&plan))
}

/// Takes each install that `--rebuild-stale` leaves stale, with its reasons.
pub fn refuse_stale(site: &Site, wanted: &Wanted, stale: Vec<(&Node, Vec<String>)>) -> Result<()> {
    let is_whole_tree = wanted.names.is_empty() && wanted.easystack.is_none();
    let unknown = if is_whole_tree { stale::beyond_judging(site)? } else { Vec::new() };
    if stale.is_empty() && unknown.is_empty() {
        return Ok(());
    }
    let mut error = Error::new("--rebuild-stale has left installs stale");
    if !unknown.is_empty() {
        error = error
            .details(unknown)
            .help("where a module or its record is lost, name the recipe to mend it, or use --uninstall");
    }
    for (node, reasons) in stale {
        error = error.detail(format!("{} for {}: {}", node.module, node.target.name, reasons.join(", ")));
        error.help.extend(node.why_not_rebuilt().filter(|help| !error.help.contains(help)));
    }
    Err(error)
}

fn as_it_stands(site: &Site, wanted: &Wanted) -> Result<Plan> {
    if !wanted.names.is_empty() || wanted.easystack.is_some() {
        plan_named(site, wanted)
    } else if wanted.rebuild_stale {
        stale::plan_all(site, stale::Purpose::Rebuild)
    } else if wanted.only_checks {
        let mut plan = stale::plan_all(site, stale::Purpose::Use)?;
        let lacking = plan.pass_over(|node| node.recipe.is_none().then(|| node.module.full()));
        if !lacking.is_empty() {
            site.reporter.warn(format!("not checked, since their recipes do not load: {}", lacking.join(", ")));
        }
        Ok(plan)
    } else {
        Err(Error::bad_option("no recipe was named").help("`ebb -S TEXT` finds recipes; `ebb -h` says more"))
    }
}

fn plan_named(site: &Site, wanted: &Wanted) -> Result<Plan> {
    let stack = wanted.easystack.iter().flat_map(|stack| &stack.entries);
    let (given_folders, names): (Vec<_>, Vec<_>) =
        wanted.names.iter().partition(|name| wanted.options.robot && is_robot_path(site, name));
    let named = names.into_iter().map(|name| (name, &wanted.options));
    let entries: Vec<_> = named.chain(stack.clone().map(|(name, options)| (name, options))).collect();
    if entries.is_empty() && !given_folders.is_empty() {
        return Err(Error::bad_option(format!("{} is a folder, and no recipe was named", given_folders[0])));
    }
    let given_folders = given_folders.iter().flat_map(|list| list.split_terminator(':'));
    let mut folders = given_folders.map(|folder| site.absolute(Path::new(folder))).collect::<Result<Vec<_>>>()?;
    folders.extend(stack.flat_map(|(_, options)| &options.folders).chain(&site.recipe_folders).cloned());
    // An easystack may lie beside its recipes.
    folders.extend(wanted.easystack.as_ref().and_then(|stack| stack.file.parent()).map(Path::to_owned));

    let search = SearchPath::new(folders.clone());
    let origins = entries.iter().map(|(name, _)| search.resolve_argument(name)).collect::<Result<Vec<_>>>()?;
    for origin in &origins {
        let Origin::File(file) = origin else { continue };
        let is_searched = tree_holding(file).is_some_and(|root| folders.iter().any(|folder| folder == root));
        folders.extend(file.parent().filter(|_| !is_searched).map(Path::to_owned));
    }
    let folders = without_repeats(folders);

    let source = recipe_source(site, folders.clone())?;
    let mut plan = Plan::new(folders, fingerprints(site)?);
    let (mut targets, fallbacks) = (site.targets()?, site.fallbacks()?);
    // A tree is planned before those that rest on it.
    targets.sort_by_key(|target| {
        (std::cmp::Reverse(fallbacks.iter().position(|older| older.name == target.cpu())), target.gpu().is_some())
    });
    let mut cpus = HashSet::new();
    for target in targets {
        let is_new_cpu = cpus.insert(target.cpu().to_owned());
        let tree = Arc::new(site.tree(&target)?);
        let mut catalog = Catalog::new(&source, Arc::new(target), tree);
        let request = |(origin, (_, options)): (&Origin, &(&String, &RecipeOptions))| {
            let recipe = catalog.load_as_tried(origin, &options.choices.attempt)?;
            Ok(NamedRecipe { recipe, choices: options.choices.clone(), robot: options.robot, rebuild: options.rebuild })
        };
        let requests: Vec<Result<_>> = origins.par_iter().zip(&entries).map(request).collect();
        let mut requests: Vec<_> = requests.into_iter().collect::<Result<_>>()?;
        catalog.prefer(requests.iter().map(|named| named.recipe.clone()));
        if let Some(of_cpu) = catalog.without_gpu() {
            let shared =
                requests.extract_if(.., |named| !catalog.depends_on_cuda(&named.recipe, &named.choices)).collect();
            if is_new_cpu {
                plan.add(of_cpu, shared)?;
            }
        }
        plan.add(catalog, requests)?;
    }
    rayon::spawn(|| drop(source));
    Ok(plan)
}

/// EasyBuild takes `-r DIR` as well as `-r=DIR`. An unpacked source is often called like its recipe, which then wins.
fn is_robot_path(site: &Site, word: &str) -> bool {
    let is_folders = !word.is_empty() && word.split_terminator(':').all(|folder| Path::new(folder).is_dir());
    is_folders && site.search_path().resolve_argument(word).is_err()
}

/// What came as a dependency and is named now must outlast `--gc`.
pub fn note_asked_for(site: &Site, wanted: &Wanted, plan: &Plan) {
    let named = plan.nodes().into_iter().filter(|node| node.requested);
    for node in named.filter(|_| !wanted.names.is_empty() || wanted.easystack.is_some()) {
        node.found
            .iter()
            .for_each(|found| crate::store::marks::ask_for(&node.tree, found, site.building.permissions.modes()));
    }
}
