//! The install that a rebuild replaced, which is kept with its module so that the rebuild can be undone.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::changes::{Change, beside};
use super::journal::Placement;
use super::leftovers::discard;
use super::lookup::Found;
use super::manifest::Manifest;
use super::marks::{keep_by_hand, with_deprecation};
use super::module_record::ModuleRecord;
use super::publication::{find, is_alias_file};
use super::receipt::Receipt;
use super::transaction::{PREVIOUS, Transaction, known_by};
use super::tree::{ModuleSyntax, Tree};
use crate::error::{OnPath, Result};
use crate::event::Reporter;
use crate::files::{Modes, is_present, list, read_stored, remove_all};
use crate::recipe::{InstallId, ModuleName};

const FORMAT: u32 = 1;

/// Its modules. The files lie beside the install that replaced them.
#[derive(Serialize, Deserialize)]
pub struct Previous {
    format: u32,
    pub install: InstallId,
    /// See `known_by`.
    files: String,
    /// Those in this tree. It is empty if all lay in others.
    pub modules: Vec<KeptModule>,
}

#[derive(Serialize, Deserialize)]
pub struct KeptModule {
    pub name: ModuleName,
    syntax: ModuleSyntax,
    text: String,
    /// `None` for a module of EasyBuild's.
    pub record: Option<ModuleRecord>,
}

/// The modules that point at an install, of those that it was built with or is named by here, hidden or not.
fn modules_of(tree: &Tree, install: &InstallId, named: &[&ModuleName]) -> Vec<Found> {
    let first = Receipt::read(&tree.installdir(install)).ok().flatten().map(|receipt| receipt.module);
    let spellings = named.iter().copied().chain(&first).flat_map(|name| [name.visible(), name.hidden()]);
    let found = indexmap::IndexSet::<_>::from_iter(spellings).into_iter();
    let found = found.filter_map(|name| tree.look_up_own(&name, Some(install)));
    found.filter(|found| find(&found.folder, &found.module).is_some_and(|file| !is_alias_file(&file))).collect()
}

fn record_path(tree: &Tree, install: &InstallId) -> PathBuf {
    tree.state().join("previous").join(install.flat() + ".json")
}

pub fn folder(tree: &Tree, install: &InstallId) -> PathBuf {
    beside(&tree.moved_to(install).unwrap_or_else(|| tree.installdir(install)), PREVIOUS)
}

/// Removes it, if there is one.
pub fn remove(tree: &Tree, install: &InstallId, reporter: &dyn Reporter) -> Result<()> {
    remove_all(&record_path(tree, install)).and_then(|()| discard(&folder(tree, install), reporter))
}

impl Previous {
    /// What is to be kept of an install that is about to be replaced. A damaged one is not worth it.
    pub fn of(tree: &Tree, install: &InstallId, named: &[&ModuleName]) -> Option<Self> {
        let (found, installdir) = (modules_of(tree, install, named), tree.installdir(install));
        let is_made_by_a_tool = !found.is_empty() || is_present(&Receipt::path(&installdir));
        let is_whole =
            found.iter().all(Found::is_usable) && !Manifest::verify(&installdir).is_ok_and(|it| !it.missing.is_empty());
        let kept = |found: Found| {
            let (syntax, record) = (tree.syntax_of(&found.module)?, found.ours().map(|ours| ours.record.clone()));
            Some(KeptModule { name: found.module, syntax, text: found.text, record })
        };
        let files = known_by(&installdir).filter(|_| is_made_by_a_tool && is_whole)?;
        Some(Self {
            format: FORMAT,
            install: install.clone(),
            files,
            modules: found.into_iter().filter_map(kept).collect(),
        })
    }

    pub fn all(tree: &Tree) -> Vec<Self> {
        let read = |file: PathBuf| read_stored::<Self>(&file, FORMAT, |same| same).ok()?.whole();
        list(&tree.state().join("previous")).into_iter().filter_map(read).collect()
    }

    pub fn read(tree: &Tree, install: &InstallId) -> Result<Option<Self>> {
        let stored = read_stored::<Self>(&record_path(tree, install), FORMAT, |same| same)?.whole();
        Ok(stored.filter(|stored| known_by(&folder(tree, install)).as_ref() == Some(&stored.files)))
    }

    /// Has the transaction keep the files, and gives the change that keeps the module.
    pub fn keep(&self, tree: &Tree, transaction: &mut Transaction) -> Result<Change> {
        transaction.allow_rollback();
        let path = record_path(tree, &self.install);
        Ok(Change::Write { text: serde_json::to_string_pretty(self).on("write", &path)?, path })
    }

    /// Swaps it with the install that is there, whose module is `now`. The caller holds the lease.
    pub fn restore(
        self,
        tree: &Tree,
        now: &Found,
        modes: Modes,
        may_commit: impl FnOnce() -> Result<()>,
        reporter: &dyn Reporter,
    ) -> Result<()> {
        let receipt = Receipt::load(&folder(tree, &self.install))?.whole();
        let class = receipt.as_ref().or(now.ours().map(|ours| &ours.receipt)).map_or("base", |one| &one.moduleclass);
        let named = Vec::from_iter(self.modules.iter().map(|kept| &kept.name).chain([&now.module]));
        let mut changes = Vec::new();
        for found in modules_of(tree, &self.install, &named) {
            // It may have been hidden or unhidden since.
            let twin = || self.modules.iter().find(|kept| kept.name.visible() == found.module.visible());
            let Some(kept) = self.modules.iter().find(|kept| kept.name == found.module).or_else(twin) else { continue };
            let [text, written] = [Some(&kept.text), kept.record.as_ref().and_then(|record| record.text.as_ref())]
                .map(|text| text.map(|text| with_deprecation(tree, &found.module, kept.syntax, text)));
            let own = tree.publish(&found.module, class, kept.syntax, text.unwrap_or_default());
            changes.extend(keep_by_hand(&found, reporter));
            changes.extend(match kept.record.clone() {
                Some(record) => {
                    tree.with_record(own, &ModuleRecord { module: found.module, text: written, ..record })?
                }
                None => own,
            });
        }
        let mut transaction = Transaction::begin(tree, &self.install, &now.module, Placement::Staged, modes)?;
        let committed = transaction.open_previous().and_then(|()| {
            changes
                .extend(Self::of(tree, &self.install, &named).map(|now| now.keep(tree, &mut transaction)).transpose()?);
            transaction.commit(changes, may_commit)
        });
        committed.and(transaction.settle(reporter))
    }
}
