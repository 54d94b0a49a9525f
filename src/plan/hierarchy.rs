//! Which toolchains lie below another. The family gives their names; the toolchain's recipe gives their versions.

use std::sync::Arc;

use rayon::prelude::*;

use super::Catalog;
use super::resolve::full_version;
use crate::recipe::{Dependency, Package, Recipe, Toolchain};

impl Catalog<'_> {
    /// `toolchain`, then those below it, breadth first. SYSTEM is below none.
    pub(super) fn hierarchy(&self, toolchain: &Toolchain) -> Arc<[Toolchain]> {
        self.hierarchies.get(toolchain, || {
            let mut levels = vec![toolchain.clone()];
            let mut next = 0;
            while let Some(current) = levels.get(next) {
                for below in self.subtoolchains(current) {
                    if levels.iter().all(|level| level.name != below.name) {
                        levels.push(below);
                    }
                }
                next += 1;
            }
            levels.into()
        })
    }

    /// A toolchain whose recipe is absent or broken is reported where it is needed as a dependency.
    pub(super) fn toolchain_recipe(&self, toolchain: &Toolchain) -> Option<Arc<Recipe>> {
        if toolchain.is_system() { None } else { self.recipe(&toolchain.name, &toolchain.version).ok()? }
    }

    fn subtoolchains(&self, toolchain: &Toolchain) -> Vec<Toolchain> {
        let Some(family) = self.source.families.get(&toolchain.name, &toolchain.version) else { return Vec::new() };
        let Some(recipe) = self.toolchain_recipe(toolchain) else { return Vec::new() };
        let find = |name: &String| {
            let version = version_named_in(&recipe, name)
                .or_else(|| self.same_release(name, toolchain))
                .or_else(|| self.version_named_below(&recipe, name))?;
            Some(Toolchain { name: name.clone(), version })
        };
        family.subtoolchains.iter().filter_map(|alternatives| alternatives.iter().find_map(find)).collect()
    }

    /// Composite toolchains of one release share its version without depending on each other.
    fn same_release(&self, name: &str, parent: &Toolchain) -> Option<String> {
        let family = self.source.families.get(name, &parent.version)?;
        (family.composite && self.has(name, &parent.version)).then(|| parent.version.clone())
    }

    fn version_named_below(&self, recipe: &Recipe, name: &str) -> Option<String> {
        recipe.dependencies.par_iter().filter_map(Dependency::package).find_map_first(|member| {
            let toolchain = member.toolchain.as_ref().unwrap_or(&recipe.toolchain);
            version_named_in(&*self.recipe(&member.name, &full_version(member, toolchain)).ok()??, name)
        })
    }
}

/// The version of the toolchain `name` that `recipe` depends on, or that one of its dependencies is built with.
fn version_named_in(recipe: &Recipe, name: &str) -> Option<String> {
    let version_in = |member: &Package| {
        let toolchain = member.toolchain.as_ref().unwrap_or(&recipe.toolchain);
        if member.name == name {
            Some(format!("{}{}", member.version, member.versionsuffix))
        } else {
            (toolchain.name == name).then(|| toolchain.version.clone())
        }
    };
    recipe.packages().find_map(version_in)
}
