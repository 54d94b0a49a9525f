//! Which module needs which, across trees. Where that is in doubt, it counts as needed.

use std::collections::HashMap;

use super::lookup::{Found, Installed};
use super::receipt::Edge;
use super::removal::{Surroundings, loaded_by};
use crate::files::is_same_folder;

impl Surroundings {
    /// For each of `self.modules`, the places of those that it needs directly.
    pub fn needs(&self) -> Vec<Vec<(usize, Edge)>> {
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, found) in self.modules.iter().enumerate() {
            let (short, install) = (&found.module.short, found.install().map(|install| install.flat()));
            let software = short.rsplit_once('/').map(|(software, _)| software.to_owned());
            [Some(short.clone()), software, install]
                .into_iter()
                .flatten()
                .for_each(|name| by_name.entry(name).or_default().push(at));
        }
        let named = |name: &str, is_near: &dyn Fn(&Found) -> bool| {
            let all = by_name.get(name).cloned().unwrap_or_default();
            let near: Vec<usize> = all.iter().copied().filter(|at| is_near(&self.modules[*at])).collect();
            if near.is_empty() { all } else { near }
        };
        let needs_of = |(own, user): (usize, &Found)| {
            let (mut needs, is_beside) = (Vec::new(), |other: &Found| other.folder == user.folder);
            let of_files = user.ours().into_iter().flat_map(|ours| ours.receipt.needs());
            for need in user.record().into_iter().flat_map(|record| &record.dependencies).chain(of_files) {
                let name = need.install.as_ref().map_or(need.module.short.clone(), |install| install.flat());
                let folder = need.elsewhere.as_ref().unwrap_or(&user.folder);
                needs.extend(
                    named(&name, &|other| is_same_folder(&other.folder, folder)).into_iter().map(|at| (at, need.edge)),
                );
            }
            for install in user.ours().into_iter().flat_map(|ours| ours.receipt.leans_on()) {
                let leant_on = named(&install.flat(), &is_beside).into_iter();
                needs.extend(
                    leant_on
                        .filter(|at| self.modules[*at].install().as_ref() == Some(&install))
                        .map(|at| (at, Edge::Run)),
                );
            }
            if !user.ours().is_some_and(Installed::tells_all) {
                // In a hierarchy, a module does not load the compiler and the MPI library that its folder is named after.
                let parts: Vec<&str> = user.module.subdir.split('/').collect();
                let names = parts.windows(2).map(|pair| pair.join("/")).chain(loaded_by(&user.text).map(String::from));
                needs.extend(names.flat_map(|name| named(&name, &is_beside)).map(|at| (at, Edge::Run)));
            }
            needs.retain(|(at, _)| *at != own);
            needs.sort_by_key(|(at, edge)| (*at, *edge == Edge::Build));
            needs.dedup_by_key(|(at, _)| *at);
            needs
        };
        self.modules.iter().enumerate().map(needs_of).collect()
    }

    /// The modules that need one of `needed`, directly or not, the nearest first. Each comes with the module that it
    /// needs directly, and how. What only a build needs is not followed further.
    pub fn dependents(&self, needed: impl Fn(&Found) -> bool) -> Vec<(&Found, &Found, Edge)> {
        let mut users = vec![Vec::new(); self.modules.len()];
        for (user, needs) in self.needs().into_iter().enumerate() {
            needs.into_iter().for_each(|(at, edge)| users[at].push((user, edge)));
        }
        let mut reached: indexmap::IndexSet<usize> =
            (0..self.modules.len()).filter(|at| needed(&self.modules[*at])).collect();
        let (mut found, mut next) = (Vec::new(), 0);
        while let Some(&at) = reached.get_index(next) {
            let loading = users[at].iter().filter(|(user, edge)| *edge != Edge::Build && reached.insert(*user));
            found.extend(loading.map(|(user, edge)| (&self.modules[*user], &self.modules[at], *edge)));
            next += 1;
        }
        for at in reached.clone() {
            let building = users[at].iter().filter(|(user, _)| reached.insert(*user));
            found.extend(building.map(|(user, edge)| (&self.modules[*user], &self.modules[at], *edge)));
        }
        found
    }
}
