//! What the hierarchical naming schemes know of compilers.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::easyblock::Library;
use crate::error::{Error, Result};

/// `easyblocks/toolchains/naming.lua`, which explains each field.
#[derive(Deserialize)]
pub struct NamingRules {
    pub(super) core_compiler: String,
    pub(super) core_counts_as: String,
    pub(super) combined_compilers: Vec<Combination>,
    stands_for: BTreeMap<String, Vec<String>>,
    pub(super) compiler_additions: Vec<String>,
    pub(super) brings_mpi: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub(super) struct Combination {
    pub(super) modules: Vec<String>,
    name: String,
    versions: Vec<String>,
}

/// Versions by module name.
pub(super) type Versions = BTreeMap<String, String>;

impl Combination {
    /// `NAME/VERSION`
    pub(super) fn folder(&self, known: &Versions) -> Option<String> {
        let versions: Option<Vec<_>> = self.versions.iter().map(|module| known.get(module).cloned()).collect();
        Some(format!("{}/{}", self.name, versions?.join("-")))
    }
}

impl NamingRules {
    pub fn load(library: &Library) -> Result<Self> {
        serde_json::to_value(library.data("toolchains/naming")?)
            .and_then(serde_json::from_value)
            .map_err(|cause| Error::new(format!("easyblocks/toolchains/naming.lua: {cause}")))
    }

    pub(super) fn learn(&self, known: &mut Versions, module: &str, version: &str) {
        for implied in self.stands_for.get(module).into_iter().flatten() {
            known.entry(implied.clone()).or_insert_with(|| version.to_owned());
        }
        known.insert(module.to_owned(), version.to_owned());
    }
}
