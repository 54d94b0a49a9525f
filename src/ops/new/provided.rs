//! What a toolchain's recipes have already.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Lore;
use super::draft::Draft;
use crate::error::{Error, Result};
use crate::load::SearchPath;
use crate::ops::Site;
use crate::plan::Catalog;
use crate::recipe::{Component, Recipe, Toolchain};
use crate::source::normalize;

pub struct Shelf<'a> {
    pub site: &'a Site,
    pub catalog: &'a Catalog<'a>,
    pub search: &'a SearchPath,
    pub toolchain: &'a Toolchain,
    pub(super) lore: &'a Lore,
}

/// A package in a recipe.
#[derive(Clone)]
pub struct Provided {
    pub version: String,
    pub recipe: Arc<Recipe>,
}

impl Shelf<'_> {
    pub fn language(&self, name: &str) -> Result<Arc<Recipe>> {
        self.catalog.newest(name, self.toolchain).ok_or_else(|| {
            Error::new(format!(
                "{name} has no recipe for the toolchain {},{}",
                self.toolchain.name, self.toolchain.version
            ))
            .help("choose another with --try-toolchain, or give more recipes with --robot-paths")
        })
    }

    fn is_python(&self, part: &Component) -> bool {
        let chain = self.site.library.get(&part.easyblock).ok().flatten().map(|schema| &schema.chain);
        chain.is_some_and(|chain| chain.iter().any(|name| name == "PythonPackage"))
    }

    /// The extensions of these recipes by name, each from the first that has it.
    pub fn contents(&self, bundles: &[String], key: fn(&str) -> String) -> BTreeMap<String, Provided> {
        let mut all = BTreeMap::new();
        for recipe in bundles.iter().filter_map(|name| self.catalog.newest(name, self.toolchain)) {
            for part in &recipe.extensions {
                all.entry(key(&part.name))
                    .or_insert(Provided { version: part.version.clone(), recipe: recipe.clone() });
            }
        }
        all
    }

    /// The Python project in a recipe that is named after it, however that is spelled.
    pub fn namesake(&self, project: &str) -> Option<Provided> {
        let spelled = |origin: &crate::recipe::Origin| {
            let file = origin.file_name();
            let (name, rest) = file.split_at_checked(project.len())?;
            (rest.starts_with('-') && normalize(name) == project).then(|| name.to_owned())
        };
        let names: indexmap::IndexSet<_> = self.search.all().iter().filter_map(spelled).collect();
        names.iter().filter_map(|name| self.catalog.newest(name, self.toolchain)).find_map(|recipe| {
            let part = recipe.parts().find(|part| normalize(&part.name) == project && self.is_python(part))?;
            Some(Provided { version: part.version.clone(), recipe: recipe.clone() })
        })
    }

    /// Adds a program that the build runs.
    pub fn add_tool(&self, name: &str, draft: &mut Draft) {
        let anywhere = || self.catalog.newest(name, &Toolchain::system());
        match self.catalog.newest(name, self.toolchain).or_else(anywhere) {
            Some(recipe) => draft.depend_on(&recipe, false),
            None => {
                self.site.reporter.warn(format!("{name} has no recipe for this toolchain, so the system's is used"))
            }
        }
    }
}
