//! Plans what a tree holds already, each recipe as its receipt says that it was loaded.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rayon::prelude::*;

use super::Site;
use super::planning::{fingerprints, shelf, without_repeats};
use crate::arch::Target;
use crate::error::Result;
use crate::plan::{Catalog, Plan, Provenance, Request, Shelf};
use crate::recipe::Origin;
use crate::store::{Receipt, Tree};

/// Why each of `receipts` is stale, in their order.
pub fn staleness(site: &Site, target: &Target, tree: &Tree, receipts: &[Receipt]) -> Result<Vec<Vec<String>>> {
    let (shelf, mut plan) = prepare(site, receipts.iter())?;
    // A recipe may ask what its target is, so each is loaded for the one that it was built for.
    let mut by_target: BTreeMap<&str, Vec<&Receipt>> = BTreeMap::new();
    receipts.iter().for_each(|receipt| by_target.entry(&receipt.target).or_default().push(receipt));
    let mut reasons = HashMap::new();
    for (name, receipts) in by_target {
        let target = Target::named(name).ok().filter(|_| name != target.name).unwrap_or_else(|| target.clone());
        let catalog = Catalog::new(&shelf, Arc::new(target), Arc::new(tree.clone()));
        let mut requests = Vec::new();
        for (receipt, reloaded) in reload_all(&shelf, &catalog, &receipts, false) {
            match reloaded {
                Ok(Some(request)) => requests.push(request),
                Ok(None) => drop(reasons.insert(&receipt.module, changed_dependencies(tree, receipt))),
                Err(error) => drop(reasons.insert(&receipt.module, vec![format!("recipe fails: {}", error.message)])),
            }
        }
        plan.add(catalog, requests)?;
    }
    let stale = plan.staleness();
    let nodes = plan.nodes();
    reasons.extend(nodes.iter().map(|node| (&node.module, stale.of(node).to_vec())));
    Ok(receipts.iter().map(|receipt| reasons.remove(&receipt.module).unwrap_or_default()).collect())
}

/// Every install of every target, for `--rebuild-stale` with no recipe.
pub fn plan_all(site: &Site) -> Result<Plan> {
    let mut trees = Vec::new();
    for (target, tree) in site.trees_present()? {
        let readable = |receipt: Result<Receipt>| receipt.map_err(|error| site.reporter.warn(error.message)).ok();
        let receipts: Vec<_> = tree.receipts().into_iter().filter_map(readable).collect();
        trees.extend((!receipts.is_empty()).then_some((target, tree, receipts)));
    }
    let (shelf, mut plan) = prepare(site, trees.iter().flat_map(|(_, _, receipts)| receipts))?;
    for (target, tree, receipts) in trees {
        let catalog = Catalog::new(&shelf, Arc::new(target), Arc::new(tree));
        let mut requests = Vec::new();
        for (receipt, reloaded) in reload_all(&shelf, &catalog, &Vec::from_iter(&receipts), true) {
            match reloaded? {
                Some(request) => requests.push(request),
                None => plan
                    .warnings
                    .push(format!("{} is left as it is: its recipe {} is gone", receipt.module, receipt.recipe)),
            }
        }
        plan.add(catalog, requests)?;
    }
    Ok(plan)
}

fn provenance(receipt: &Receipt) -> Provenance {
    serde_json::from_value(receipt.planned_with.clone()).unwrap_or_default()
}

/// Recipes are looked for where the user says, and then where they were looked for at the time.
fn prepare<'a>(site: &Site, receipts: impl Iterator<Item = &'a Receipt>) -> Result<(Shelf, Plan)> {
    let mut folders = site.recipe_folders.clone();
    folders.extend(receipts.flat_map(|receipt| provenance(receipt).folders).filter(|folder| folder.is_dir()));
    let folders = without_repeats(folders);
    Ok((shelf(site, folders.clone())?, Plan::new(folders, fingerprints(site, false)?)))
}

/// Gives no request for an install whose recipe is gone, or now makes another module.
fn reload_all<'a>(
    shelf: &Shelf,
    catalog: &Catalog,
    receipts: &[&'a Receipt],
    robot: bool,
) -> Vec<(&'a Receipt, Result<Option<Request>>)> {
    let reload = |receipt: &Receipt| {
        let origin = match &receipt.recipe {
            Origin::File(file) if file.is_file() => Some(receipt.recipe.clone()),
            moved => moved.file_name().rsplit_once('.').and_then(|(stem, _)| shelf.search.find(&receipt.name, stem)),
        };
        let Some(origin) = origin else { return Ok(None) };
        let choices = provenance(receipt).choices;
        let recipe = catalog.load_as_tried(&origin, &choices.attempt)?;
        let is_same = receipt.module.install_subdir == format!("{}/{}", recipe.main.name, recipe.full_version());
        Ok(is_same.then_some(Request { recipe, choices, robot, rebuild: false }))
    };
    receipts.par_iter().map(|receipt| (*receipt, reload(receipt))).collect()
}

/// All that can be told without the recipe.
fn changed_dependencies(tree: &Tree, receipt: &Receipt) -> Vec<String> {
    let changed = receipt.dependencies.iter().filter_map(|need| {
        let input = format!("dependency {}", need.module);
        (*receipt.inputs.0.get(&input)? != tree.receipt(&need.module).ok()??.hash).then(|| input + " changed")
    });
    changed.collect()
}
