//! What something was made from, in a form that can be hashed and compared.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::checksum::sha256;
use crate::recipe::InstallId;

/// Each input by a name that users can read, such as `patch fix-fma.patch`. A value is short text, or a hash.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inputs(pub BTreeMap<String, String>);

impl Inputs {
    /// Which parts, files and dependencies the recipe lists, and in which order.
    pub const OUTLINE: &str = "recipe";

    pub const TARGET: &str = "target";
    pub const CAPABILITIES: &str = "setting cuda-compute-capabilities";
    pub const INDIRECT: &str = "indirect dependency ";
    pub const HOOKS: &str = "hooks";
    /// The version of the EasyBuild that made the files.
    pub const EASYBUILD: &str = "setting easybuild";

    /// Whether the command line gives this input, rather than a file that the receipt leads to.
    pub fn is_setting(name: &str) -> bool {
        name == Self::TARGET || name.starts_with(Self::HOOKS) || name.starts_with("setting ")
    }

    /// Whether a site's easyblock or hook takes part.
    pub fn has_sites_code(&self) -> bool {
        self.0.keys().any(|name| name.starts_with("site ") || name.starts_with(Self::HOOKS))
    }

    pub fn digest(&self) -> String {
        sha256(self.0.iter().flat_map(|(name, value)| [name, "\0", value, "\0"]).collect::<String>())
    }

    /// The names of the inputs that differ from `old`, each with `added`, `changed` or `removed`.
    pub fn differences<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = (&'a str, &'static str)> {
        let changed = self.0.iter().filter_map(|(name, value)| match old.0.get(name) {
            None => Some((name.as_str(), "added")),
            Some(before) => (before != value).then_some((name.as_str(), "changed")),
        });
        changed.chain(old.0.keys().filter(|name| !self.0.contains_key(*name)).map(|name| (name.as_str(), "removed")))
    }

    /// How these differ from `old`, a phrase for each input. What is added or removed explains a change of outline.
    pub fn changes_since(&self, old: &Self) -> Vec<String> {
        self.telling_differences(old).map(|(name, how)| format!("{name} {how}")).collect()
    }

    /// The differences, less the outline's where an input that was added or removed explains that.
    pub fn telling_differences<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = (&'a str, &'static str)> {
        let is_explained = self.differences(old).any(|(_, how)| how != "changed");
        self.differences(old).filter(move |(name, _)| !is_explained || *name != Self::OUTLINE)
    }

    /// What dependents know an install by: the hash of its files' inputs, with those of its module if it has any.
    pub fn fingerprint(hash: &str, of_module: &Self) -> String {
        if of_module.0.is_empty() { hash.to_owned() } else { sha256([hash, &of_module.digest()].concat()) }
    }

    /// The name under which an install counts that a dependency loaded in place of the one that it was built with.
    pub fn of_indirect(install: &InstallId) -> String {
        format!("{}{install}", Self::INDIRECT)
    }

    /// The name under which an extension of this name counts.
    pub fn of_extension(name: &str) -> String {
        format!("recipe extension {name}")
    }
}
