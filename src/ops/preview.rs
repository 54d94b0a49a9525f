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
            row.cache = (!job.must_compile()).then(|| cache.look_up(&job, site.reporter));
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

/// The graph as a picture.
pub fn dep_graph_svg(site: &Site, plan: &Plan) -> Result<String> {
    use layout::core::{base::Orientation, color::Color, geometry::Point, style::LineStyleKind, style::StyleAttr};
    use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};

    check(site, plan)?;
    let (nodes, several) = (plan.nodes(), plan.trees().len() > 1);
    let mut graph = layout::topo::layout::VisualGraph::new(Orientation::TopToBottom);
    let mut boxes = std::collections::HashMap::new();
    for node in &nodes {
        let name = if several { format!("{}: {}", node.target.name, node.module) } else { node.module.full() };
        let fill = Color::fast(if node.installed { "lightgray" } else { "white" });
        let (look, size) = (StyleAttr::new(Color::fast("black"), 1, Some(fill), 0, 14), 8.5 * name.len() as f64 + 20.0);
        let shape = Element::create(ShapeKind::new_box(&name), look, Orientation::LeftToRight, Point::new(size, 30.0));
        boxes.insert(std::ptr::from_ref(*node), graph.add_node(shape));
    }
    for node in &nodes {
        let needs = plan.needs(node);
        // Nearly all has the toolchain, so that arrow is drawn only where no other leads to it.
        let is_implied =
            |need: &Node| needs.iter().any(|(_, it)| plan.needs(it).iter().any(|(_, it)| std::ptr::eq(*it, need)));
        for (edge, need) in needs.iter().filter(|(edge, need)| *edge != Edge::Toolchain || !is_implied(need)) {
            let line_style = match edge {
                Edge::Run => LineStyleKind::Normal,
                Edge::Build => LineStyleKind::Dotted,
                Edge::Toolchain => LineStyleKind::Dashed,
            };
            if let Some(to) = boxes.get(&std::ptr::from_ref(*need)) {
                graph.add_edge(Arrow { line_style, ..Arrow::simple("") }, boxes[&std::ptr::from_ref(*node)], *to);
            }
        }
    }
    let mut picture = layout::backends::svg::SVGWriter::new();
    if !nodes.is_empty() {
        graph.do_it(false, false, false, &mut picture);
    }
    Ok(picture.finalize())
}

pub fn conflicts(site: &Site, plan: &Plan) -> Result<Vec<crate::plan::Conflict>> {
    check(site, plan).map(|()| plan.conflicts())
}

fn check(site: &Site, plan: &Plan) -> Result<()> {
    plan.check_complete()?;
    plan.lesser_problems().collect::<BTreeSet<_>>().into_iter().for_each(|text| site.reporter.warn(text.to_owned()));
    Ok(())
}
