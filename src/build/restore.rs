//! The producer that takes an install from the binary cache.

use std::path::Path;

use super::builder::Build;
use super::relay::Parent;
use crate::description::Description;
use crate::error::{Error, Result};
use crate::event::{Event, Reporter};
use crate::store::Receipt;

/// Unpacks a cached install, and gives the description that came with it.
pub fn unpack(build: &Build, archive: &Path) -> Result<Description> {
    Parent.report(Event::Step { step: "restore".to_owned(), detail: None });
    let installdir = &build.workspace.installdir;
    crate::archive::unpack_install(archive, installdir)?;
    let receipt = Receipt::read(installdir)?.filter(|receipt| build.task.job.gives(receipt));
    let receipt = receipt.ok_or_else(|| Error::new("the cached install was not made from these inputs"))?;
    Ok(receipt.description())
}
