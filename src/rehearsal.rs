//! What `-x` shows of a build, as plain data.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::env::{Env, EnvOp};

/// One thing that the build would do. They come in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shown {
    /// The environment with the dependencies loaded.
    Start(Env),
    /// `part` names a component or an extension, as in `six 1.16.0 (3/12)`.
    Step {
        step: String,
        part: Option<String>,
    },
    /// The environment that the main package's commands get.
    Prepared(Env),
    Command(ShownCommand),
    /// Anything else, as a phrase.
    Action(String),
    /// The sanity check needs one path of each entry.
    Paths {
        files: Vec<Vec<String>>,
        dirs: Vec<Vec<String>>,
    },
    /// A command of the sanity check.
    Check(ShownCommand),
    Module {
        path: PathBuf,
        text: String,
        environment: Vec<EnvOp>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShownCommand {
    /// As shell text.
    pub command: String,
    /// Only for a command that no shell reads.
    pub arguments: Option<Vec<String>>,
    pub input: Option<String>,
    pub folder: PathBuf,
    /// How its environment differs from the last command's, or from the start's. `None` unsets a variable.
    pub changes: BTreeMap<String, Option<String>>,
}

/// A dependency, direct or not, that a rehearsal takes for installed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StandIn {
    pub name: String,
    pub version: String,
    pub module: String,
    /// `None` for an external module, of which nothing is known.
    pub root: Option<PathBuf>,
    /// Otherwise it only loads other modules.
    pub has_files: bool,
    pub direct: bool,
    pub build_only: bool,
    pub toolchain: bool,
}
