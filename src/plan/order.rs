//! Putting a graph's nodes in an order in which they can be built.

use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::NodeIndex;
use petgraph::visit::DfsPostOrder;
use rustc_hash::FxHashSet;

use super::Plan;
use crate::error::{Error, Result};

impl Plan {
    /// A cycle through an installed module is how compilers are bootstrapped, so the walk ends at that module.
    pub(super) fn break_cycles(&mut self) -> Result<()> {
        while let Some(cycle) = self.find_cycle() {
            let nodes = || cycle.iter().map(|index| &self.graph[*index]);
            let path = nodes().map(|node| node.module.full()).collect::<Vec<_>>().join(" -> ");
            let files = nodes().skip(1).filter_map(|node| Some(node.recipe.as_ref()?.origin.to_string()));
            let error = Error::new(format!("dependency cycle: {path}"))
                .details(files.take(20))
                .help("take one of these dependencies out of its recipe, or out of this run with --filter-deps");
            let Some(end) = nodes().filter(|node| !node.is_wanting()).min_by_key(|node| node.requested) else {
                return Err(error);
            };
            self.warnings.push(format!("{}; {} is installed, so the graph ends there", error.message, end.module));
            let end = end.index;
            self.graph[end].problem = Some(error);
            while let Some(edge) = self.graph.first_edge(end, petgraph::Outgoing) {
                self.graph.remove_edge(edge);
            }
        }
        Ok(())
    }

    /// A path that ends where it starts.
    fn find_cycle(&self) -> Option<Vec<NodeIndex>> {
        let is_cycle = |group: &Vec<NodeIndex>| group.len() > 1 || self.graph.contains_edge(group[0], group[0]);
        let group: FxHashSet<_> = kosaraju_scc(&self.graph).into_iter().find(is_cycle)?.into_iter().collect();
        let start = *group.iter().min()?;
        let (_, mut path) = astar(&self.graph, start, |node| self.graph.contains_edge(node, start), |_| 1, |_| 0)?;
        path.push(start);
        Some(path)
    }

    /// Appends the nodes below `roots` that are not in the order yet.
    pub(super) fn put_in_order(&mut self, roots: &[NodeIndex]) {
        let mut search = DfsPostOrder::empty(&self.graph);
        for index in &self.order {
            search.discovered.insert(index.index());
            search.finished.insert(index.index());
        }
        for root in roots {
            search.move_to(*root);
            self.order.extend(std::iter::from_fn(|| search.next(&self.graph)));
        }
        for index in self.order.iter().rev() {
            if self.graph[*index].robot {
                let needed: Vec<_> = self.graph.neighbors(*index).collect();
                needed.into_iter().for_each(|needed| self.graph[needed].robot = true);
            }
        }
    }
}
