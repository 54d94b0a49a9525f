//! The jobs of `-x`, which does not need their dependencies to be installed.

use std::collections::HashSet;

use super::{Job, Node, Plan, Select, Standing};
use crate::error::Result;
use crate::rehearsal::StandIn;
use crate::store::Edge;

impl Plan {
    /// The named recipes and, under `--robot`, what would be built for them.
    pub fn to_rehearse(&self) -> Vec<&Node> {
        self.to_build(Select::Named).into_iter().filter(|node| node.is_in_scope() && !node.is_external()).collect()
    }

    /// Refuses only what is wrong with this node itself.
    pub fn job_to_rehearse(&self, node: &Node) -> Result<Job> {
        let is_sound = node.standing != Standing::Borrowed
            && node.problem.is_none()
            && node.recipe.as_ref().is_some_and(|recipe| recipe.is_buildable());
        match (!is_sound).then(|| self.obstacles(&[node])).flatten() {
            Some(error) => Err(error),
            None => self.job(node),
        }
    }

    /// The dependencies that are not installed, and all that they would load, in the order of loading.
    pub fn stand_ins(&self, node: &Node) -> Vec<StandIn> {
        let needs = self.needs(node);
        let absent = |wanted: Edge| needs.iter().filter(move |(edge, need)| *edge == wanted && !need.installed);
        let loaded_by = |edges: &[Edge]| self.loaded_by(edges.iter().flat_map(|edge| absent(*edge)).map(|(_, it)| *it));
        let set = |edges: &[Edge]| loaded_by(edges).iter().map(|need| need.index).collect::<HashSet<_>>();
        let (toolchain, running) = (set(&[Edge::Toolchain]), set(&[Edge::Toolchain, Edge::Run]));
        let stand_in = |need: &Node| StandIn {
            name: need.name.clone(),
            version: need.version.clone(),
            module: need.module.short.clone(),
            root: need.install.as_ref().map(|install| need.tree.installdir(install)),
            has_files: need.recipe.as_ref().is_none_or(|recipe| recipe.parts().any(|part| !part.sources.is_empty())),
            direct: needs.iter().any(|(edge, direct)| *edge != Edge::Toolchain && direct.index == need.index),
            build_only: !running.contains(&need.index),
            toolchain: toolchain.contains(&need.index),
        };
        let all = loaded_by(&[Edge::Toolchain, Edge::Build, Edge::Run]);
        all.into_iter().map(stand_in).collect()
    }

    /// These modules, each after those that it loads.
    fn loaded_by<'a>(&'a self, first: impl Iterator<Item = &'a Node>) -> Vec<&'a Node> {
        let (mut seen, mut order) = (HashSet::new(), Vec::new());
        let mut pending: Vec<(&Node, bool)> = first.map(|node| (node, false)).collect();
        pending.reverse();
        while let Some((node, has_waited)) = pending.pop() {
            if has_waited {
                order.push(node);
            } else if seen.insert(node.index) {
                pending.push((node, true));
                let loads = self.needs(node).into_iter().rev().filter(|(edge, _)| *edge != Edge::Build);
                pending.extend(loads.map(|(_, need)| (need, false)));
            }
        }
        order
    }
}
