//! `--push`: puts installs into the binary cache.

use super::Site;
use crate::cache::Offer;
use crate::error::{Error, Result};
use crate::plan::Plan;

/// With no recipes: every install of the trees.
pub fn push_trees(site: &Site) -> Result<()> {
    let Some(cache) = site.cache()? else { return Ok(()) };
    let trees = site.trees_present()?;
    let receipts: Vec<_> =
        trees.iter().flat_map(|(_, tree)| tree.receipts().into_iter().map(move |one| (tree, one))).collect();
    if receipts.is_empty() {
        let root = site.layout.installpath.display();
        return Err(Error::new(format!("nothing to push: ebb has installed nothing in {root}")).help("check --prefix"));
    }
    let sound = receipts.iter().filter_map(|(tree, receipt)| Some((*tree, receipt.as_ref().ok()?)));
    let offers: Vec<_> =
        sound.map(|(tree, receipt)| Offer { tree, module: &receipt.module, is_named: false }).collect();
    let failure = cache.push_all(&offers, site.reporter).err();
    let mut failures = receipts.iter().filter_map(|(_, receipt)| receipt.as_ref().err().cloned()).chain(failure);
    let last = failures.next_back();
    failures.for_each(|error| site.reporter.error(&error));
    last.map_or(Ok(()), Err)
}

/// What batch jobs have installed and could not push, and what was installed already.
pub fn push_plan(site: &Site, plan: &Plan) -> Result<()> {
    let cache = if site.caching.push && !site.cancel.is_requested() { site.cache()? } else { None };
    cache.map_or(Ok(()), |cache| cache.push_installed(plan, site.reporter))
}
