//! What the builder hands to the worker: a checked install, as plain data.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::description::Description;

/// What was checked and how, by kind of check: `sanity`, `audit`, `emulation`, `sandbox`, `compiled_for`,
/// `dropped_flags`, `easybuild`, `eulas`, `sharing`.
pub type Findings = BTreeMap<String, serde_json::Value>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Product {
    pub description: Description,
    /// The module's text.
    pub module: String,
    /// A footer or a hook put code into the module, so only a module tool knows all that it does.
    pub module_has_code: bool,
    /// Those of this run alone.
    pub findings: Findings,
    /// The tests and checks that an option of this run skipped or forgave, a phrase for each.
    pub shortcuts: BTreeSet<String>,
    pub made: Made,
}

/// What the sandbox kept a build from doing.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Confined {
    pub writes_confined: bool,
    /// The build could reach the network.
    pub network: bool,
}

impl Confined {
    /// What holds for files that were made in two runs.
    pub fn or_weaker(self, other: Self) -> Self {
        Self { writes_confined: self.writes_confined && other.writes_confined, network: self.network || other.network }
    }
}

/// Which of the install's files this run made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Made {
    /// Every part was built, here or by the earlier run that this one resumed.
    Everything,
    /// `--skip` added the extensions at these places of the recipe's list, from 0, to an install that was there.
    Extensions(Vec<usize>),
    /// The files came from the binary cache, with the records of their own build.
    Restored,
    /// The files are another target's.
    Shared,
    /// The install was only described and checked.
    Nothing,
}
