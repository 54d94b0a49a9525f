//! The install that a rebuild replaced, which is kept with its module so that the rebuild can be undone.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::changes::{Change, beside};
use super::journal::Placement;
use super::leftovers::discard;
use super::lookup::Found;
use super::module_record::ModuleRecord;
use super::publication::{find, is_alias_file};
use super::receipt::Receipt;
use super::transaction::{PREVIOUS, Transaction, known_by};
use super::tree::{ModuleSyntax, Tree};
use crate::error::{OnPath, Result};
use crate::event::Reporter;
use crate::files::{Modes, read_stored, remove_all};
use crate::recipe::{InstallId, ModuleName};

const FORMAT: u32 = 1;

/// Its module. The files lie beside the install that replaced them.
#[derive(Serialize, Deserialize)]
pub struct Previous {
    format: u32,
    install: InstallId,
    /// See `known_by`.
    files: String,
    pub module: ModuleName,
    syntax: ModuleSyntax,
    text: String,
    /// `None` for a module of EasyBuild's.
    pub record: Option<ModuleRecord>,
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
    /// What is to be kept of an install and its module that are about to be replaced. A damaged one is not worth it.
    pub fn of(tree: &Tree, install: &InstallId, found: &Found) -> Option<Self> {
        find(&found.folder, &found.module).filter(|file| found.is_usable() && !is_alias_file(file))?;
        Some(Self {
            format: FORMAT,
            install: install.clone(),
            files: known_by(&tree.installdir(install))?,
            module: found.module.clone(),
            syntax: tree.syntax_of(&found.module)?,
            text: found.text.clone(),
            record: found.ours().map(|ours| ours.record.clone()),
        })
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
        // It may have been hidden or unhidden since.
        let mut changes = tree.publish(&now.module, class, self.syntax, self.text);
        if let Some(record) = self.record {
            changes = tree.with_record(changes, &ModuleRecord { module: now.module.clone(), ..record })?;
        }
        let mut transaction = Transaction::begin(tree, &self.install, &now.module, Placement::Staged, modes)?;
        let committed = transaction.open_previous().and_then(|()| {
            changes.extend(Self::of(tree, &self.install, now).map(|now| now.keep(tree, &mut transaction)).transpose()?);
            transaction.commit(changes, may_commit)
        });
        committed.and(transaction.settle(reporter))
    }
}
