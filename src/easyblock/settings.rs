//! Which of the site's settings shape what an easyblock builds.

use std::collections::{BTreeMap, BTreeSet};

/// The name that `--cuda-compute-capabilities` has among the keys of `--easyblock-setting`.
pub const CUDA_SETTING: &str = "cuda_compute_capabilities";

/// An entry of an easyblock's `settings`.
#[derive(Clone, Debug)]
pub struct Setting {
    pub doc: String,
    /// False for one that only says how to get there, such as the folder of a cache.
    pub shapes_result: bool,
    /// It is read only in a build that loads this dependency.
    pub only_with: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct UsedSettings {
    declared: BTreeMap<String, Setting>,
    /// What a site's code reads by name.
    read: BTreeSet<String>,
    /// A site's code may read any key of `--easyblock-setting`.
    reads_all_keys: bool,
}

impl UsedSettings {
    pub(super) fn declared(declared: BTreeMap<String, Setting>) -> Self {
        Self { declared, ..Self::default() }
    }

    pub(super) fn add(&mut self, name: &str) {
        self.read.insert(name.to_owned());
    }

    pub(super) fn add_all_keys(&mut self) {
        self.reads_all_keys = true;
    }

    pub(super) fn include(&mut self, other: Self) {
        self.read.extend(other.read);
        self.reads_all_keys |= other.reads_all_keys;
    }

    /// `name` is `CUDA_SETTING` or a key of `--easyblock-setting`. `loads` says whether the build loads a dependency
    /// of some name, directly or not.
    pub fn shapes_result(&self, name: &str, loads: impl Fn(&str) -> bool) -> bool {
        let is_read = self.read.contains(name) || self.reads_all_keys && name != CUDA_SETTING;
        self.declared.get(name).map_or(is_read, |setting| {
            setting.shapes_result && (is_read || setting.only_with.as_deref().is_none_or(loads))
        })
    }
}
