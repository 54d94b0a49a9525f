//! What a plan would do: `-D`, `-M` and `--dep-graph`.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::Site;
use crate::cache::Lookup;
use crate::error::Result;
use crate::plan::{Node, Plan};
use crate::store::Edge;

pub struct Row<'a> {
    pub node: &'a Node,
    /// The digest of its inputs, if those were asked for and it has a recipe.
    pub hash: Option<String>,
    /// Why it is stale.
    pub stale: Vec<String>,
    /// What the binary cache has for it.
    pub cache: Option<Lookup>,
}

/// A row for each node of the plan. Hashing costs time, so it is done only `with_hashes`.
pub fn dry_run<'a>(site: &Site, plan: &'a Plan, with_hashes: bool) -> Result<Vec<Row<'a>>> {
    let mut rows = rows(site, plan, |_| true, with_hashes)?;
    let staleness = plan.staleness();
    rows.iter_mut().for_each(|row| row.stale = staleness.of(row.node).to_vec());
    if let Some(cache) = site.cache()? {
        let mut with_recipes: Vec<_> = rows.iter_mut().filter(|row| row.node.recipe.is_some()).collect();
        let jobs = with_recipes.iter().map(|row| plan.job(row.node)).collect::<Result<Vec<_>>>()?;
        with_recipes.par_iter_mut().zip(jobs).for_each(|(row, job)| {
            row.cache = Some(cache.look_up(&job, site.reporter));
        });
    }
    Ok(rows)
}

/// A row for each node that is not installed.
pub fn missing_modules<'a>(site: &Site, plan: &'a Plan, with_hashes: bool) -> Result<Vec<Row<'a>>> {
    rows(site, plan, |node| !node.installed, with_hashes)
}

fn rows<'a>(site: &Site, plan: &'a Plan, keep: fn(&Node) -> bool, with_hashes: bool) -> Result<Vec<Row<'a>>> {
    check(site, plan)?;
    let row = |node: &'a Node| {
        let hash = if with_hashes && node.recipe.is_some() { Some(plan.identity(node)?.files.digest()) } else { None };
        Ok(Row { node, hash, stale: Vec::new(), cache: None })
    };
    plan.nodes().into_iter().filter(|node| keep(node)).map(row).collect()
}

/// The graph in Graphviz's DOT language.
pub fn dep_graph(site: &Site, plan: &Plan) -> Result<String> {
    check(site, plan)?;
    let several = plan.trees().len() > 1;
    let id = |node: &Node| {
        let name = if several { format!("{}: {}", node.target.name, node.module) } else { node.module.full() };
        format!(
            "\"{}{}\"",
            name.replace('\\', r"\\").replace('"', "\\\""),
            if node.is_external() { " (EXT)" } else { "" }
        )
    };
    let mut text = String::from("digraph dependencies {\n");
    for node in plan.nodes() {
        text += &format!("    {};\n", id(node));
        for (edge, need) in plan.needs(node) {
            let style = match edge {
                Edge::Run => "",
                Edge::Build => " [style=dotted, color=blue, arrowhead=diamond]",
                Edge::Toolchain => " [style=dashed, color=gray]",
            };
            text += &format!("    {} -> {}{style};\n", id(node), id(need));
        }
    }
    text.push('}');
    Ok(text)
}

fn check(site: &Site, plan: &Plan) -> Result<()> {
    plan.check_complete()?;
    plan.lesser_problems().collect::<BTreeSet<_>>().into_iter().for_each(|text| site.reporter.warn(text.to_owned()));
    Ok(())
}
