//! `--push`: puts installs into the binary cache.

use super::Site;
use crate::cache::{Offer, Wanted};
use crate::error::{Error, Result};
use crate::plan::Plan;

/// With no recipes: every install of the trees.
pub fn push_trees(site: &Site) -> Result<()> {
    let Some(cache) = site.cache()? else { return Ok(()) };
    let trees = site.trees_present()?;
    let modules = trees.iter().flat_map(|(_, tree)| tree.inventory().modules.into_iter().map(move |one| (tree, one)));
    let modules: Vec<_> = modules.filter(|(_, found)| found.may_be_ours()).collect();
    if modules.is_empty() {
        let root = site.layout.installpath.display();
        return Err(Error::new(format!("nothing to push: ebb has installed nothing in {root}")).help("check --prefix"));
    }
    let offers: Vec<_> = modules
        .iter()
        .map(|(tree, found)| Offer { tree, module: &found.module, wanted: Wanted::WithItsTree })
        .collect();
    cache.push_all(&offers, site.reporter)
}

/// What batch jobs have installed and could not push, and what was installed already.
pub fn push_plan(site: &Site, plan: &Plan) -> Result<()> {
    let cache = if site.caching.push && !site.cancel.is_requested() { site.cache()? } else { None };
    cache.map_or(Ok(()), |cache| cache.push_installed(&plan.nodes(), site.reporter))
}
