//! Two versions of one package that a build or a module would load together.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use super::{Node, Plan};
use crate::store::Edge;

#[derive(Serialize)]
pub struct Conflict {
    /// The first module whose graph has it.
    pub module: String,
    pub name: String,
    /// Each version's module, with the modules that need it.
    pub versions: BTreeMap<String, BTreeSet<String>>,
}

impl Plan {
    /// Each once, at the lowest module that has it.
    pub fn conflicts(&self) -> Vec<Conflict> {
        let mut seen = HashSet::new();
        let mut all: Vec<Conflict> = self.in_order().flat_map(|node| self.conflicts_of(node)).collect();
        // As in EasyBuild, the recipes of one command are meant to be loaded together.
        for (_, tree) in self.trees() {
            let named = Vec::from_iter(self.in_order().filter(|node| node.requested && *node.tree == *tree));
            all.extend(self.among("the command", named.into_iter().map(|node| (None, node)).collect()));
        }
        all.retain(|conflict| seen.insert(Vec::from_iter(conflict.versions.keys().cloned())));
        all
    }

    fn conflicts_of(&self, node: &Node) -> Vec<Conflict> {
        let recipe = node.recipe.as_ref();
        // The dependencies of different rounds are never loaded together.
        let in_rounds = |need: &Node| {
            recipe.iter().flat_map(|it| &it.rounds).skip(1).flatten().any(|one| {
                let is_it = |one: &crate::recipe::Dependency| {
                    one.package().is_some_and(|it| (&it.name, &it.version) == (&need.name, &need.version))
                };
                is_it(one) && !recipe.iter().flat_map(|it| &it.rounds[0]).any(is_it)
            })
        };
        let direct = self.needs(node).into_iter().filter(|(_, need)| !in_rounds(need));
        self.among(&node.module.full(), direct.map(|(_, need)| (Some(node), need)).collect())
    }

    /// `pending` has the modules that `top` loads, each after the module that needs it.
    fn among<'a>(&'a self, top: &str, mut pending: Vec<(Option<&'a Node>, &'a Node)>) -> Vec<Conflict> {
        let (mut loaded, mut seen) = (BTreeMap::<&str, BTreeMap<String, BTreeSet<String>>>::new(), HashSet::new());
        while let Some((user, need)) = pending.pop() {
            let is_alias = need.recipe.as_ref().is_some_and(|recipe| recipe.main.easyblock == "ModuleRC");
            if !is_alias && !need.is_external() {
                loaded
                    .entry(&need.name)
                    .or_default()
                    .entry(need.module.full())
                    .or_default()
                    .insert(user.map_or(top.to_owned(), |user| user.module.full()));
            }
            if seen.insert(need.index) {
                let loads = self.needs(need).into_iter().filter(|(edge, _)| *edge != Edge::Build);
                pending.extend(loads.map(|(_, below)| (Some(need), below)));
            }
        }
        let several = loaded.into_iter().filter(|(_, versions)| versions.len() > 1);
        several.map(|(name, versions)| Conflict { module: top.to_owned(), name: name.to_owned(), versions }).collect()
    }
}
