//! The producer that takes an install from the binary cache.

use std::path::Path;

use super::builder::Build;
use super::relay::Parent;
use crate::description::Description;
use crate::error::{Error, Result};
use crate::event::{Event, Reporter};
use crate::files::remove_all;
use crate::store::{Manifest, Receipt};

/// Unpacks a cached install, and gives the description that came with it.
pub fn unpack(build: &Build, archive: &Path) -> Result<Description> {
    Parent.report(Event::Step { step: "restore".to_owned(), detail: None });
    let installdir = &build.workspace.installdir;
    crate::archive::unpack_install(archive, installdir)?;
    let receipt = Receipt::read(installdir)?.filter(|receipt| build.task.job.gives(receipt));
    let receipt = receipt.ok_or_else(|| Error::new("the cached install was not made from these inputs"))?;
    build.task.expect_eulas_of(&receipt)?;
    if !receipt.has_todays_inputs() {
        remove_unlisted(installdir)?;
    }
    Ok(receipt.description())
}

/// An earlier ebb also packed what had been added by hand, such as a licence. That must not become part of the install.
fn remove_unlisted(installdir: &Path) -> Result<()> {
    let listed = Manifest::verified_paths(installdir)?;
    let entries = walkdir::WalkDir::new(installdir).min_depth(1).contents_first(true).into_iter().flatten();
    entries.filter(|entry| !listed.contains(entry.relative_path())).try_for_each(|entry| remove_all(entry.path()))
}
