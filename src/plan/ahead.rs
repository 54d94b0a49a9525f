//! Loads a graph's recipes on all cores, each as soon as it is named.
//!
//! The walk that makes the graph goes level by level, so that its result does not depend on timing. Loading at that
//! pace would leave cores idle behind each large recipe.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::Scope;
use rustc_hash::{FxHashMap, FxHashSet};

use super::resolve::{Resolved, full_version};
use super::{Catalog, Choices, NamedRecipe};
use crate::recipe::{InstallId, Recipe};

/// What each recipe needs, by the recipe's address, which holding it keeps unique.
#[derive(Default)]
pub(super) struct Known(FxHashMap<usize, (Arc<Recipe>, Choices, Vec<Resolved>)>);

impl Known {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn take(&mut self, recipe: &Arc<Recipe>, choices: &Choices) -> Option<Vec<Resolved>> {
        let (_, made_with, needs) = self.0.remove(&Arc::as_ptr(recipe).addr())?;
        (made_with == *choices).then_some(needs)
    }
}

struct Ahead<'a> {
    catalog: &'a Catalog<'a>,
    started: Mutex<FxHashSet<InstallId>>,
    known: Mutex<Known>,
}

/// Faults are left for the walk to report.
pub(super) fn load_ahead(catalog: &Catalog, named: &[NamedRecipe]) -> Known {
    let ahead = Ahead { catalog, started: Mutex::default(), known: Mutex::default() };
    rayon::scope(|scope| {
        // Moved recipes are not kept by the catalog.
        for named in named.iter().filter(|named| !named.choices.attempt.changes_toolchain()) {
            scope.spawn(|scope| ahead.load_needs(named.recipe.clone(), &named.choices, scope));
        }
    });
    ahead.known.into_inner().unwrap_or_else(PoisonError::into_inner)
}

impl Ahead<'_> {
    fn load_needs<'s>(&'s self, recipe: Arc<Recipe>, choices: &'s Choices, scope: &Scope<'s>) {
        let Ok(needs) = self.catalog.resolve(&recipe, choices) else { return };
        let mut started = self.started.lock().unwrap_or_else(PoisonError::into_inner);
        for Resolved { install, package, toolchain, .. } in &needs {
            if let (Some(install), Some(package)) = (install, package)
                && started.insert(install.clone())
            {
                let (name, version) = (package.name.clone(), full_version(package, toolchain));
                scope.spawn(move |scope| {
                    if let Ok(Some(recipe)) = self.catalog.recipe(&name, &version) {
                        self.load_needs(recipe, choices, scope);
                    }
                });
            }
        }
        drop(started);
        let (address, entry) = (Arc::as_ptr(&recipe).addr(), (recipe, choices.clone(), needs));
        self.known.lock().unwrap_or_else(PoisonError::into_inner).0.insert(address, entry);
    }
}
