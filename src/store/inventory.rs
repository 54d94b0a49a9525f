//! All that a tree holds: its modules, and the installs that have none.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::lookup::{Found, State, examine};
use super::module_record::ModuleRecord;
use super::receipt::Receipt;
use super::tree::Tree;
use crate::error::Error;
use crate::files::{Stored, is_present, is_same_folder, list};
use crate::recipe::{InstallId, ModuleName};

pub struct Inventory {
    /// In any state, by name.
    pub modules: Vec<Found>,
    /// The installs of ebb's that no module of this tree points at.
    pub without_module: Vec<Receipt>,
    /// The installs whose receipts cannot be read, and that no module of this tree points at.
    pub unreadable: Vec<(InstallId, Error)>,
}

impl Tree {
    pub fn inventory(&self) -> Inventory {
        let (mut receipts, mut unreadable) = (Vec::new(), Vec::new());
        let loaded: Vec<_> =
            self.installs().into_par_iter().map(|id| (Receipt::load(&self.installdir(&id)), id)).collect();
        for (receipt, id) in loaded {
            match receipt {
                // One that names another folder lies in a copy.
                Ok(Stored::Whole(receipt)) => receipts.extend((receipt.install == id).then_some(receipt)),
                Ok(Stored::Absent) => {}
                Ok(Stored::Damaged(error)) | Err(error) => unreadable.push((id, error)),
            }
        }
        let by_receipt = receipts.iter().map(|receipt| (receipt.module.full(), self.installdir(&receipt.install)));
        let by_folder = unreadable.iter().map(|(id, _)| (id.to_string(), self.installdir(id)));
        let mut modules = modules_in(&self.all_modules(), by_receipt.chain(by_folder).collect());
        modules.iter_mut().for_each(|found| found.is_own = true);

        let mut served: HashSet<String> = modules.iter().filter_map(Found::install).map(|id| id.to_string()).collect();
        let closed = modules.iter().filter(|found| matches!(found.state, State::Unreadable(_)));
        served.extend(closed.map(|found| found.module.full()));
        receipts.retain(|receipt| !served.contains(receipt.install.as_str()));
        unreadable.retain(|(id, _)| !served.contains(id.as_str()));
        Inventory { modules, without_module: receipts, unreadable }
    }

    /// Whether this tree once had a module of an install that now has none here.
    pub fn has_lost_module(&self, receipt: &Receipt) -> bool {
        let record = ModuleRecord::path(&self.all_modules(), &receipt.module);
        let is_the_only = self.modules.parent() == self.software.parent() && self.other_module_trees().next().is_none();
        is_present(&record) || is_the_only
    }

    /// The `modules/all` of the other trees that have modules for this software, or that were built on it.
    pub(super) fn other_module_trees(&self) -> impl Iterator<Item = PathBuf> {
        let (links, own) = (list(&self.state().join("users")), self.all_modules());
        links.into_iter().filter_map(|link| link.read_link().ok()).filter(move |folder| !is_same_folder(folder, &own))
    }

    /// Every folder that may be an install.
    fn installs(&self) -> Vec<InstallId> {
        let visible = |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        let walk = walkdir::WalkDir::new(&self.software).min_depth(1).max_depth(2).follow_links(true);
        let folders = walk.sort_by_file_name().into_iter().filter_entry(visible).flatten();
        let id = |entry: walkdir::DirEntry| entry.path().strip_prefix(&self.software).ok()?.to_str().map(str::to_owned);
        folders.filter_map(id).filter_map(|id| id.try_into().ok()).collect()
    }
}

impl Found {
    /// The install that it points at, if that is known.
    pub fn install(&self) -> Option<InstallId> {
        let installdir = self.installdir()?;
        Some(InstallId::new(installdir.parent()?.file_name()?.to_str()?, installdir.file_name()?.to_str()?))
    }
}

/// The modules in `folder`. `expected` gives the install folders of those that receipts tell of.
pub(super) fn modules_in(folder: &Path, expected: BTreeMap<String, PathBuf>) -> Vec<Found> {
    let mut names: BTreeMap<String, Option<PathBuf>> = BTreeMap::new();
    let is_module =
        |name: &String| !name.ends_with('~') && !name.contains("/.modulerc") && !name.ends_with("/.version");
    for name in files_below(folder).filter(is_module) {
        names.insert(name.strip_suffix(".lua").map_or_else(|| name.clone(), str::to_owned), None);
    }
    // An alias has no file of its own.
    let records = ModuleRecord::folder_beside(folder);
    names.extend(files_below(&records).filter_map(|name| Some((name.strip_suffix(".json")?.to_owned(), None))));
    names.extend(expected.into_iter().map(|(name, installdir)| (name, Some(installdir))));
    let found = |(name, expected): (String, Option<PathBuf>)| {
        let found = examine(folder, &ModuleName::from_full(&name), expected)?;
        // Module tools pass over copies such as `1.0.lua.bak`, and EasyBuild's `1.0.bak_DATE` of a Lua module.
        (!name.contains(".lua.") && !name.contains(".bak_")).then_some(found)
    };
    names.into_par_iter().filter_map(found).collect()
}

/// The paths of the files below `folder`, from there. Links, such as `default`, are other names of those.
fn files_below(folder: &Path) -> impl Iterator<Item = String> {
    let entries = walkdir::WalkDir::new(folder).into_iter().filter_entry(|entry| entry.file_name() != ".ebb");
    let entries = entries.flatten().filter(|entry| entry.file_type().is_file());
    entries.filter_map(move |entry| Some(entry.path().strip_prefix(folder).ok()?.to_str()?.to_owned()))
}
