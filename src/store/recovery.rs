//! Settling what runs that crashed left in a tree.

use std::path::{Path, PathBuf};

use super::changes::{beside, rename_if_present};
use super::holder::Holder;
use super::journal::Journal;
use super::lease::{Claim, Lease};
use super::leftovers::{discard, retire, set_aside};
use super::publication::find;
use super::receipt::Receipt;
use super::removal;
use super::transaction::Transaction;
use super::tree::{SYNTAXES, Tree};
use crate::error::Result;
use crate::event::Reporter;
use crate::files::{Modes, Stored, is_present, list};
use crate::recipe::InstallId;

/// Settles each install that has a journal and no live holder. One that cannot be settled holds up no other.
pub fn recover(tree: &Tree, modes: Modes, reporter: &dyn Reporter) {
    let journals = writable_states(tree).flat_map(|state| list(&Journal::folder(&state)));
    let mut installs: Vec<InstallId> = journals.filter_map(|path| install_of(&path)).collect();
    installs.sort();
    installs.dedup();
    for install in installs {
        let claims: Vec<_> = writable_states(tree).map(|state| Claim::changing(&state, install.as_str())).collect();
        let settled = Lease::try_take(&claims, modes, std::process::id()).and_then(|lease| match lease {
            Ok(_held) => settle_leftover(tree, &install, modes, reporter),
            Err(_holder) => Ok(false),
        });
        match settled {
            Ok(true) => reporter.note(format!("settled the interrupted install of {install}")),
            Ok(false) => {}
            Err(error) => reporter.warn(format!("cannot settle the interrupted install of {install}: {error}")),
        }
    }
}

/// The installs that a rebuild has moved aside, whether that is under way or was cut off.
pub fn moved_aside(tree: &Tree) -> Vec<InstallId> {
    let installs = list(&Journal::folder(&tree.state())).into_iter().filter_map(|path| install_of(&path));
    installs.filter(|install| is_present(&beside(&tree.installdir(install), "old"))).collect()
}

/// Someone who may only read a part of the tree has nothing to do there.
fn writable_states(tree: &Tree) -> impl Iterator<Item = PathBuf> {
    let is_writable = |state: &PathBuf| rustix::fs::access(state, rustix::fs::Access::WRITE_OK).is_ok();
    [tree.state(), tree.module_state()].into_iter().filter(is_writable)
}

/// It is told from the file's name, since the content may be damaged.
fn install_of(journal: &Path) -> Option<InstallId> {
    journal.extension().filter(|ending| *ending == "json" || *ending == removal::MARKER_ENDING)?;
    journal.file_stem()?.to_str()?.replacen('@', "/", 1).try_into().ok()
}

/// Settles what a crashed run left of this install, and gives whether there was any. The caller holds the lease.
pub fn settle_leftover(tree: &Tree, install: &InstallId, modes: Modes, reporter: &dyn Reporter) -> Result<bool> {
    let mut settled = false;
    for state in writable_states(tree) {
        let path = Journal::path(&state, install);
        match Journal::load(&path, tree)? {
            Stored::Absent => continue,
            Stored::Whole(journal) => Transaction::from_journal(tree, journal, path, modes).settle(reporter)?,
            Stored::Damaged(error) => {
                settle_by_appearance(tree, install, reporter)?;
                let aside = set_aside(&path, "damaged")?;
                reporter.warn(format!("{}; it is set aside as {}", error.message, aside.display()));
            }
        }
        settled = true;
    }
    Ok(removal::finish_interrupted(tree, install, modes, reporter)? || settled)
}

/// With no journal to go by, an install that was moved aside comes back unless a finished one has taken its place.
fn settle_by_appearance(tree: &Tree, install: &InstallId, reporter: &dyn Reporter) -> Result<()> {
    let installdir = tree.moved_to(install).unwrap_or_else(|| tree.installdir(install));
    let (old, new) = (beside(&installdir, "old"), beside(&installdir, "new"));
    discard(&Holder::of(&installdir).folder, reporter)?;
    if is_present(&old) && !is_present(&Receipt::path(&installdir)) {
        discard(&installdir, reporter)?;
        rename_if_present(&old, &installdir)?;
    }
    if let Some(receipt) = Receipt::load(&installdir)?.whole()
        && find(&tree.all_modules(), &receipt.module).is_none()
    {
        for file in SYNTAXES.map(|syntax| tree.module_file(&receipt.module, syntax)) {
            rename_if_present(&beside(&file, "old"), &file)?;
        }
    }
    retire(&old, &installdir, reporter)?;
    if is_present(&Receipt::path(&new)) { retire(&new, &installdir, reporter) } else { discard(&new, reporter) }
}
