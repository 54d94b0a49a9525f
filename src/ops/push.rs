//! `--push` with no recipes: puts every install of the trees into the binary cache.

use rayon::prelude::*;

use super::Site;
use crate::error::Result;

pub fn push_trees(site: &Site) -> Result<()> {
    let Some(cache) = site.cache()? else { return Ok(()) };
    let trees = site.trees_present()?;
    let installs: Vec<_> =
        trees.iter().flat_map(|(_, tree)| tree.receipts().into_iter().map(move |one| (tree, one))).collect();
    if installs.is_empty() {
        site.reporter
            .warn(format!("nothing to push: ebb has installed nothing in {}", site.layout.installpath.display()));
    }
    installs.into_par_iter().for_each(|(tree, receipt)| match receipt {
        Ok(receipt) => cache.offer(tree, &receipt.module, false, site.reporter),
        Err(error) => site.reporter.warn(error.to_string()),
    });
    Ok(())
}
