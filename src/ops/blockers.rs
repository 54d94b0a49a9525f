//! `--list-blockers`: how many recipes ebb can build, and what the others need.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use super::Site;
use super::recipes::named_recipes;
use crate::arch;
use crate::error::Result;
use crate::load::Tweaks;

#[derive(Default, Serialize)]
pub struct Census {
    pub recipes: usize,
    pub buildable: usize,
    /// These have been reported.
    pub unreadable: usize,
    /// The most common first.
    pub blockers: Vec<Count>,
}

#[derive(Serialize)]
pub struct Count {
    pub blocker: String,
    pub recipes: usize,
    /// The recipes that nothing else blocks.
    pub alone: usize,
    pub example: String,
}

/// With no names, counts all the recipes on the search path.
pub fn count(site: &Site, names: &[String]) -> Result<Census> {
    let (search, loader, host) = (site.search_path(), site.loader(), arch::host());
    let origins = match names {
        [] => search.all().to_vec(),
        _ => named_recipes(names, &search).into_iter().collect::<Result<_>>()?,
    };
    let blockers_of =
        |origin| Ok(loader.load(origin, &host, &Tweaks::default())?.blockers.iter().map(ToString::to_string).collect());
    let results: Vec<Result<BTreeSet<String>>> = origins.par_iter().map(blockers_of).collect();

    let (mut census, mut counts) = (Census { recipes: origins.len(), ..Census::default() }, BTreeMap::new());
    for (origin, result) in origins.iter().zip(&results) {
        let Ok(blockers) = result.as_ref().inspect_err(|error| site.reporter.error(error)) else {
            census.unreadable += 1;
            continue;
        };
        census.buildable += usize::from(blockers.is_empty());
        for blocker in blockers {
            let first = || Count { blocker: blocker.clone(), recipes: 0, alone: 0, example: origin.file_name() };
            let count = counts.entry(blocker).or_insert_with(first);
            count.recipes += 1;
            count.alone += usize::from(blockers.len() == 1);
        }
    }
    census.blockers = counts.into_values().collect();
    census.blockers.sort_by_key(|count| std::cmp::Reverse(count.recipes));
    Ok(census)
}
