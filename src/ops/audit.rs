//! `--audit`: the instructions in some files that a CPU lacks.

use std::path::{Path, PathBuf};

use super::Site;
use crate::audit::{self, Recorded, Report};
use crate::error::{Error, Result};
use crate::store::Receipt;

/// Gives a report for each target.
pub fn audit(site: &Site, paths: &[PathBuf]) -> Result<Vec<Report>> {
    if paths.is_empty() {
        return Err(Error::bad_option("--audit needs a file or folder").help("ebb --audit PATH... --arch=nehalem"));
    }
    site.targets()?.iter().map(|target| audit::examine(paths, target, |folder| recorded(site, folder))).collect()
}

/// An install of ours keeps its recipe's declarations and its module's variables in the receipt.
fn recorded(site: &Site, folder: &Path) -> Recorded {
    let mut known = Recorded { dispatch: Vec::new(), env: site.env.clone() };
    if let Ok(Some(receipt)) = Receipt::read(folder) {
        known.env.apply(&receipt.environment);
        let declared = receipt.checks.get("audit").and_then(|audit| audit["declared"].as_array());
        known.dispatch =
            declared.into_iter().flatten().filter_map(|pattern| pattern.as_str().map(String::from)).collect();
    }
    known
}
