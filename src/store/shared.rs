//! Installs that are links to another target's.
//!
//! Nothing changes through such a link, or behind it. Before either install is replaced, the link becomes a folder of
//! hard links to the same files, and so each target keeps what has passed its own checks.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::Path;

use super::changes::Change;
use super::journal::Placement;
use super::lease::Claim;
use super::receipt::Receipt;
use super::recovery::settle_leftover;
use super::transaction::Transaction;
use super::tree::Tree;
use crate::error::{OnPath, Result};
use crate::event::Reporter;
use crate::files::{Modes, copy_all, is_same_folder, list, write_atomically};
use crate::recipe::InstallId;

/// The other targets' trees whose install of this name is a link to that in `tree`.
pub fn sharers(tree: &Tree, install: &InstallId) -> Vec<Tree> {
    let installdir = tree.installdir(install);
    if !installdir.is_dir() || Receipt::is_for_link(&installdir) {
        return Vec::new();
    }
    let leads_here = |link: &Path| Receipt::is_for_link(link) && is_same_folder(link, &installdir);
    tree.other_cpus().into_iter().filter(|other| leads_here(&other.installdir(install))).collect()
}

/// What `separate` needs, besides the install's own lease.
pub fn claims(sharers: &[Tree], install: &InstallId) -> Vec<Claim> {
    sharers.iter().flat_map(|tree| Claim::for_install(tree, install)).collect()
}

/// Makes an install ready to be replaced: afterwards it is no link, and none leads to it.
pub fn separate(tree: &Tree, install: &InstallId, modes: Modes, reporter: &dyn Reporter) -> Result<()> {
    for tree in sharers(tree, install).iter().chain([tree]) {
        let link = tree.installdir(install);
        if !Receipt::is_for_link(&link) {
            continue;
        }
        settle_leftover(tree, install, modes, reporter)?;
        // One that is damaged has nothing to keep.
        let Some(receipt) = Receipt::load(&link)?.whole().filter(|_| Receipt::is_for_link(&link)) else { continue };
        let mut transaction = Transaction::begin(tree, install, &receipt.module, Placement::Staged, modes)?;
        let committed = transaction.open(false, reporter).and_then(|()| {
            let own = serde_json::to_vec_pretty(&on_its_own(receipt.clone())).on("write a receipt in", &link)?;
            link_files(&link.join(""), &transaction.folder(), &Receipt::path(&link), &own)?;
            transaction.commit(vec![Change::Remove(Receipt::path_for_link(&link))], || Ok(()))
        });
        let settled = committed.and(transaction.settle(reporter));
        settled.map_err(|error| error.within(format!("cannot give {} files of its own", link.display())))?;
    }
    Ok(())
}

fn on_its_own(mut receipt: Receipt) -> Receipt {
    let reason = receipt.shared_from.take().map(|from| format!("its files were built for {}", from.target));
    receipt.checks.insert("sharing".to_owned(), serde_json::json!({ "reason": reason }));
    Receipt { size: None, ..receipt }
}

/// Makes `to` the same as `from`, but for the file `replaced`, which gets the content `by`.
fn link_files(from: &Path, to: &Path, replaced: &Path, by: &[u8]) -> Result<()> {
    let meta = from.symlink_metadata().on("read", from)?;
    if meta.is_dir() {
        fs::create_dir_all(to).on("create", to)?;
        for entry in list(from) {
            link_files(&entry, &to.join(entry.file_name().unwrap_or_default()), replaced, by)?;
        }
    } else if from == replaced {
        write_atomically(to, by, meta.mode())?;
    } else if meta.is_file() && fs::hard_link(from, to).is_ok() {
        return Ok(());
    } else {
        // The trees may lie on two file systems, or the file be a colleague's.
        copy_all(from, to, false)?;
    }
    if to.symlink_metadata().on("read", to)?.gid() != meta.gid() {
        let given = lchown(to, None, Some(meta.gid()));
        // Only where others are kept out does the group decide who may read.
        if meta.mode() & 0o004 == 0 {
            given.on("set the group of", to)?;
        }
    }
    match meta.is_dir() {
        true => fs::set_permissions(to, fs::Permissions::from_mode(meta.mode())).on("set the mode of", to),
        false => Ok(()),
    }
}
