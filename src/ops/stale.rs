//! Plans what trees hold already, each recipe as its module's record says that it was loaded.

use std::sync::Arc;

use super::Site;
use super::planning::{fingerprints, recipe_source, without_repeats};
use crate::arch::Target;
use crate::error::Result;
use crate::plan::{Catalog, Plan, Provenance, RecipeSource};
use crate::store::{Found, State, Tree};

/// Some modules of one tree.
pub struct Holding {
    pub target: Target,
    pub tree: Tree,
    pub modules: Vec<Found>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Judge,
    /// What the modules lack may be built.
    Rebuild,
    /// Any recipe that gives the install will do, and so the copy that it holds.
    Use,
}

/// Recipes are looked for where the user says, and then where they were looked for at the time.
pub fn survey(site: &Site, mut holdings: Vec<Holding>, purpose: Purpose) -> Result<Plan> {
    let (robot, takes_kept) = (purpose != Purpose::Judge, purpose == Purpose::Use);
    holdings.retain(|holding| !holding.modules.is_empty());
    // A tree may rest on one for an older CPU, whose modules must be in the plan by then.
    holdings.sort_by_key(|holding| (holding.tree.cpu.is_none(), holding.target.rank()));
    let records = holdings.iter().flat_map(|holding| &holding.modules).filter_map(Found::record);
    let mut folders = without_repeats(records.flat_map(|record| Provenance::of(record).folders).collect());
    folders.retain(|folder| folder.is_dir());
    let folders = without_repeats([site.recipe_folders.clone(), folders].concat());
    let source = RecipeSource { given: Some(site.search_path()), takes_kept, ..recipe_source(site, folders.clone())? };
    let mut plan = Plan::new(folders, fingerprints(site)?);
    for Holding { target, tree, modules } in holdings {
        plan.survey(Catalog::new(&source, Arc::new(target), Arc::new(tree)), modules, robot)?;
    }
    Ok(plan)
}

/// Every module of every target, for a command that names no recipe.
pub fn plan_all(site: &Site, purpose: Purpose) -> Result<Plan> {
    let holding = |(target, tree): (Target, Tree)| Holding { modules: tree.inventory().modules, target, tree };
    survey(site, site.trees_present()?.into_iter().map(holding).collect(), purpose)
}

/// A line for each module of ebb's that no survey can hold, because it or its records are lost or cannot be read.
pub fn beyond_judging(site: &Site) -> Result<Vec<String>> {
    let line = |found: Found| match &found.state {
        State::Damaged { why, record: None, .. } if found.may_be_ours() => Some(format!("{}: {why}", found.module)),
        State::Unreadable(error) => Some(format!("{}: {}", found.module, error.message)),
        _ => None,
    };
    let mut lines = Vec::new();
    for (_, tree) in site.trees_present()? {
        let inventory = tree.inventory();
        lines.extend(inventory.modules.into_iter().filter_map(line));
        // Someone may have withdrawn the module on purpose, so a refresh does not bring it back.
        let bare = inventory.without_module.iter().filter(|receipt| tree.has_lost_module(receipt));
        lines
            .extend(bare.map(|receipt| format!("{}: it has no module in {}", receipt.install, tree.modules.display())));
    }
    Ok(lines)
}
