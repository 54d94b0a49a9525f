//! What a module that something else installed stands for.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct External {
    /// The software that it holds.
    pub names: Vec<String>,
    /// One for each name, or none.
    pub versions: Vec<String>,
    /// A path, or the name of a variable that the module sets, which `/SUBFOLDER` may follow.
    pub prefix: Option<String>,
    /// The site's own files say so, and not ebb's table of Cray's modules.
    pub is_sites: bool,
}
