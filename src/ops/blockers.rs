//! `--list-blockers`: how many recipes ebb can build with all that they need, and what holds the others up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::Site;
use super::planning::recipe_source;
use super::recipes::{folders_around, named_recipes};
use crate::arch;
use crate::error::{Error, Result};
use crate::plan::{Catalog, Choices};
use crate::recipe::Origin;

#[derive(Default, Serialize)]
pub struct Census {
    pub recipes: usize,
    /// Those that use only what ebb implements.
    pub buildable: usize,
    /// Those whose toolchain and dependencies, direct or not, do so too.
    pub whole_graphs: usize,
    pub unreadable: usize,
    /// Why each of those is.
    #[serde(skip)]
    pub failures: Vec<Error>,
    /// The one that holds up the most graphs comes first.
    pub blockers: Vec<Count>,
}

#[derive(Default, Serialize)]
pub struct Count {
    pub blocker: String,
    /// The counted recipes that have it themselves or in something that they need.
    pub graphs: usize,
    /// The graphs that nothing else blocks.
    pub alone: usize,
    /// The recipes that have it themselves.
    pub recipes: usize,
    pub example: String,
}

/// What blocks a recipe itself, and the recipes that it needs directly.
#[derive(Default)]
struct Node {
    blockers: BTreeSet<String>,
    needs: Vec<Origin>,
}

/// With no names, counts all the recipes on the search path.
pub fn count(site: &Site, names: &[String], choices: &Choices) -> Result<Census> {
    let search = site.search_path();
    let origins = match names {
        [] => search.all().to_vec(),
        _ => named_recipes(names, &search).into_iter().collect::<Result<_>>()?,
    };
    let source = recipe_source(site, folders_around(site, names, &origins)?)?;
    let target = arch::host();
    let tree = Arc::new(site.tree(&target)?);
    let nodes = read_graph(&Catalog::new(&source, Arc::new(target), tree), &origins, choices);

    let mut census = Census { recipes: origins.len(), ..Census::default() };
    let (mut counts, mut known) = (BTreeMap::<&str, Count>::new(), FxHashMap::default());
    for origin in &origins {
        let Ok(node) = nodes[origin].as_ref().inspect_err(|error| census.failures.push(Error::clone(error))) else {
            census.unreadable += 1;
            continue;
        };
        let all = blockers_below(origin, &nodes, &mut known);
        census.buildable += usize::from(node.blockers.iter().all(|blocker| blocker.starts_with(NO_RECIPE)));
        census.whole_graphs += usize::from(all.is_empty());
        for blocker in &all {
            let count = counts.entry(blocker).or_default();
            let is_own = node.blockers.contains(*blocker);
            if count.graphs == 0 || is_own && count.recipes == 0 {
                count.example = origin.file_name();
            }
            count.graphs += 1;
            count.alone += usize::from(all.len() == 1);
            count.recipes += usize::from(is_own);
        }
    }
    census.blockers = counts.into_iter().map(|(blocker, count)| Count { blocker: blocker.into(), ..count }).collect();
    census.blockers.sort_by_key(|count| std::cmp::Reverse(count.graphs));
    Ok(census)
}

pub const NO_RECIPE: &str = "no recipe for ";
pub const UNREADABLE: &str = "a recipe that does not load";

type Nodes = FxHashMap<Origin, Result<Node>>;

fn read_graph(catalog: &Catalog, origins: &[Origin], choices: &Choices) -> Nodes {
    let (mut nodes, mut next) = (Nodes::default(), origins.to_vec());
    while !next.is_empty() {
        let read: Vec<_> = next.par_iter().map(|origin| read_node(catalog, origin, choices)).collect();
        let needed: FxHashSet<Origin> = read.iter().flatten().flat_map(|node| node.needs.clone()).collect();
        nodes.extend(next.into_iter().zip(read));
        next = needed.into_iter().filter(|origin| !nodes.contains_key(origin)).collect();
    }
    nodes
}

fn read_node(catalog: &Catalog, origin: &Origin, choices: &Choices) -> Result<Node> {
    let recipe = catalog.load_as_tried(origin, &choices.attempt)?;
    let mut node = Node { blockers: recipe.blockers.iter().map(ToString::to_string).collect(), needs: Vec::new() };
    for need in catalog.resolve(&recipe, choices).map_err(|error| error.within(origin))? {
        // An external module is the site's to provide.
        let Some(install) = &need.install else { continue };
        match catalog.origin_of(&need) {
            Some(origin) => node.needs.push(origin),
            None => drop(node.blockers.insert(format!("{NO_RECIPE}{install}"))),
        }
    }
    Ok(node)
}

/// The blockers in a recipe's whole graph.
fn blockers_below<'a>(
    origin: &'a Origin,
    nodes: &'a Nodes,
    known: &mut FxHashMap<&'a Origin, BTreeSet<&'a str>>,
) -> BTreeSet<&'a str> {
    let mut pending = vec![(origin, false)];
    while let Some((origin, needs_are_known)) = pending.pop() {
        match &nodes[origin] {
            Ok(node) if needs_are_known => {
                let below = node.needs.iter().flat_map(|need| &known[need]).copied();
                let all = node.blockers.iter().map(String::as_str).chain(below).collect();
                known.insert(origin, all);
            }
            _ if known.contains_key(origin) => {}
            Ok(node) => {
                // This stays only for those that reach it again while it is worked out.
                known.insert(origin, BTreeSet::from(["a circle of dependencies"]));
                pending.push((origin, true));
                pending.extend(node.needs.iter().map(|need| (need, false)));
            }
            Err(_) => drop(known.insert(origin, BTreeSet::from([UNREADABLE]))),
        }
    }
    known[origin].clone()
}
