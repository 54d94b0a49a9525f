//! What is known of an install besides its files: what loading it does, what its module says and how it is checked.
//!
//! Whatever made the files hands this over as plain data. The receipt keeps it, so that a restore needs no easyblock.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::env::{Env, EnvOp};
use crate::process::{Cmd, CommandLine};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    /// What loading the module does, after loading its run-time dependencies.
    pub environment: Vec<EnvOp>,
    /// The module is only another name of this one.
    pub alias_of: Option<String>,
    pub module: ModuleDetails,
    pub checks: Checks,
    /// The files of the operating system that the module stands for.
    pub host_files: Vec<PathBuf>,
    /// A hash of the recipe, the settings and the dependencies' folders that all this was worked out from. A restore
    /// whose own hash differs asks the easyblocks again. With `None`, only `environment` and `alias_of` are known.
    pub basis: Option<String>,
}

/// What a module says besides its environment and its dependencies. All but the footers is text, never code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModuleDetails {
    /// Each section's title and text.
    pub help: Vec<(String, String)>,
    pub whatis: Vec<String>,
    /// Name and version.
    pub extensions: Vec<(String, String)>,
    /// Each shell alias's name and text.
    pub aliases: Vec<(String, String)>,
    pub load_message: Option<String>,
    pub unload_message: Option<String>,
    pub lua_footer: String,
    pub tcl_footer: String,
    /// The modules of dependencies that it does not load, or that its footer loads.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_loaded: Vec<String>,
}

/// What must hold before a module is written. Commands run with the module loaded, in an empty folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checks {
    /// `None` if the recipe skips the sanity check. The audit is made all the same.
    pub sanity: Option<Sanity>,
    /// Patterns of the files that choose their instructions at run time.
    pub cpu_dispatch: Vec<String>,
    /// Patterns of needed libraries that may be absent.
    pub optional_libraries: Vec<String>,
    /// The recipe's `tests`.
    pub test_scripts: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub linking: Option<Linking>,
}

/// The shared libraries that programs and libraries must not load, and those that each must.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Linking {
    pub banned: Vec<String>,
    pub required: Vec<String>,
    /// The folders of the install whose files are meant, if not the usual ones.
    pub folders: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sanity {
    /// Each entry needs one of its paths, which start at the install.
    pub files: Vec<Vec<String>>,
    pub dirs: Vec<Vec<String>>,
    /// Run side by side.
    pub imports: Vec<Import>,
    /// Run in order, so that each can use what the last one made.
    pub commands: Vec<CheckCommand>,
}

/// A command that shows that a package or an extension can be used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Import {
    pub name: String,
    #[serde(flatten)]
    pub command: CheckCommand,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CheckCommand {
    pub line: CommandLine,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    /// It only reads the install's files, so emulating it would show nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_reads: bool,
    /// An argument list that does the same. Those that differ only in their last word can be run as one, with all
    /// these words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub batch: Vec<String>,
}

impl CheckCommand {
    pub fn new(line: CommandLine, stdin: Option<String>) -> Self {
        Self { line, stdin, only_reads: false, batch: Vec::new() }
    }

    pub fn with_env(&self, env: &Env) -> Cmd {
        Cmd { stdin: self.stdin.clone(), ..Cmd::new(self.line.clone(), env) }
    }
}
