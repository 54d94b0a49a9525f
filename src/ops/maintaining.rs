//! Listing, verifying and removing installs.

use std::path::PathBuf;

use super::{Site, stale};
use crate::arch::Target;
use crate::error::{Error, Result, closest};
use crate::store::{Lock, Manifest, Placement, Receipt, Transaction, Tree, dependents};

/// An operation's answer for each install that it was about.
pub struct Installs<T> {
    pub rows: Vec<T>,
    /// Whether every record could be read. Those that could not have been reported.
    pub readable: bool,
}

pub struct Listed {
    pub receipt: Receipt,
    pub installdir: PathBuf,
    /// Why it is stale.
    pub reasons: Vec<String>,
}

pub struct Verified {
    pub receipt: Receipt,
    pub changed: Vec<String>,
    pub missing: Vec<String>,
    pub added: Vec<String>,
}

impl Verified {
    pub fn is_whole(&self) -> bool {
        self.changed.is_empty() && self.missing.is_empty()
    }
}

pub struct Removed {
    pub receipt: Receipt,
    /// It is only shown, and still there.
    pub dry_run: bool,
}

/// The installs of one tree that an action is about.
struct Selection {
    target: Target,
    tree: Tree,
    receipts: Vec<Receipt>,
}

/// Puts in order what a crashed run left. Someone who may only read the tree has nothing to do here.
pub fn recover(site: &Site) -> Result<()> {
    for (_, tree) in site.trees_present()? {
        if rustix::fs::access(tree.state(), rustix::fs::Access::WRITE_OK).is_ok() {
            for module in Transaction::recover(&tree, site.building.locking)? {
                site.reporter.note(format!("settled the interrupted install of {module}"));
            }
        }
    }
    Ok(())
}

/// Also gives whether every receipt could be read.
fn select(site: &Site, names: &[String], all_versions: bool) -> Result<(Vec<Selection>, bool)> {
    let is_named = |receipt: &Receipt, name: &str| {
        let (module, name) = (&receipt.module, name.trim_end_matches('/'));
        module.short == name
            || module.full() == name
            || module.install_subdir == name
            || (receipt.name == name && all_versions)
    };
    let (mut selections, mut known, mut readable) = (Vec::new(), Vec::new(), true);
    for (target, tree) in site.trees_present()? {
        let mut receipts = Vec::new();
        for receipt in tree.receipts() {
            match receipt {
                Ok(receipt) => receipts.push(receipt),
                Err(error)
                    if names.is_empty() || names.iter().any(|name| error.message.contains(&format!("/{name}/"))) =>
                {
                    site.reporter.error(&error);
                    readable = false;
                }
                Err(_) => {}
            }
        }
        known.extend(receipts.iter().map(|receipt| receipt.module.full()));
        receipts.retain(|receipt| names.is_empty() || names.iter().any(|name| is_named(receipt, name)));
        selections.push(Selection { target, tree, receipts });
    }
    let found = |name: &&String| {
        selections.iter().flat_map(|selection| &selection.receipts).any(|receipt| is_named(receipt, name))
    };
    let Some(name) = names.iter().find(|name| !found(name)).filter(|_| readable) else {
        return Ok((selections, readable));
    };
    let other_version =
        known.iter().map(String::as_str).find(|module| module.split('/').next() == name.split('/').next());
    Err(Error::new(format!("ebb has not installed {name} in {}", site.layout.installpath.display())).help(
        match closest(name, known.iter().map(String::as_str)).or(other_version) {
            Some(near) => format!("did you mean {near}?"),
            None => "--list-installed shows what it has; it leaves EasyBuild's installs alone".to_owned(),
        },
    ))
}

pub fn list(site: &Site, names: &[String]) -> Result<Installs<Listed>> {
    let ((selections, readable), mut rows) = (select(site, names, true)?, Vec::new());
    for Selection { target, tree, receipts } in selections {
        let reasons = stale::staleness(site, &target, &tree, &receipts)?;
        for (receipt, reasons) in receipts.into_iter().zip(reasons) {
            rows.push(Listed { installdir: tree.installdir(&receipt.module), receipt, reasons });
        }
    }
    if rows.is_empty() {
        site.reporter.note(format!("ebb has installed nothing in {}", site.layout.installpath.display()));
    }
    Ok(Installs { rows, readable })
}

pub fn verify(site: &Site, names: &[String]) -> Result<Installs<Verified>> {
    let ((selections, mut readable), mut rows) = (select(site, names, true)?, Vec::new());
    let mut report = |error: Error| {
        site.reporter.error(&error);
        readable = false;
    };
    for Selection { tree, receipts, .. } in selections {
        for receipt in receipts {
            match Manifest::verify(&tree.installdir(&receipt.module)) {
                Ok(found) => {
                    rows.push(Verified { receipt, changed: found.changed, missing: found.missing, added: found.added })
                }
                Err(error) => report(error),
            }
        }
        // A module whose whole install is gone has no receipt to be found by.
        if names.is_empty() {
            for module in tree.modules_without_install() {
                report(Error::new(format!("the install of {module} is missing")).help("--rebuild makes it anew"));
            }
        }
    }
    Ok(Installs { rows, readable })
}

/// A dry run writes nothing, not even a lock.
pub fn uninstall(site: &Site, names: &[String], dry_run: bool) -> Result<Installs<Removed>> {
    if names.is_empty() {
        return Err(Error::bad_option("--uninstall needs the names of modules").help("--list-installed shows them"));
    }
    if !dry_run {
        recover(site)?;
    }
    let (selections, readable) = select(site, names, false)?;
    // Nothing is removed until all of it can be. The locks keep a new dependent from appearing in between.
    let (mut locks, mut removals) = (Vec::new(), Vec::new());
    for Selection { tree, receipts, .. } in &selections {
        for receipt in receipts.iter().filter(|_| !dry_run) {
            locks.push(Lock::wait(&tree.lock_path(&receipt.module), site.building.locking, site.reporter)?);
        }
        removals.extend(dependents::removal_order(tree, receipts)?.into_iter().map(|receipt| (tree, receipt)));
    }
    let mut rows: Vec<Removed> = Vec::new();
    for (tree, receipt) in removals {
        if !dry_run {
            let so_far = rows.iter().map(|row| format!("{} was removed", row.receipt.module));
            remove(site, tree, receipt).map_err(|error| error.details(so_far))?;
        }
        rows.push(Removed { receipt: receipt.clone(), dry_run });
    }
    Ok(Installs { rows, readable })
}

fn remove(site: &Site, tree: &Tree, receipt: &Receipt) -> Result<()> {
    let mut transaction = Transaction::begin(tree, &receipt.module, Placement::Existing)?;
    let committed =
        transaction.commit_removal(tree.withdraw(&receipt.module, 0o666 & !site.building.permissions.umask));
    transaction.settle().and(committed)
}
