//! The record that lies with each module: which install it points at, and what loading it does.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::inputs::Inputs;
use super::receipt::{Need, Receipt};
use crate::env::EnvOp;
use crate::error::Result;
use crate::files::{Stored, read_stored};
use crate::recipe::{InstallId, ModuleName, Origin};

/// The fields that a [`Receipt`] also has mean the same here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModuleRecord {
    pub format: u32,
    pub module: ModuleName,
    pub name: String,
    pub version: String,
    pub install: InstallId,
    pub installdir: PathBuf,
    /// The hash that the install had when this module was written.
    pub install_hash: String,
    pub target: String,
    pub group: Option<String>,
    pub umask: Option<u32>,
    pub recipe: Origin,
    pub planned_with: serde_json::Value,
    /// What shapes the environment that the module gives, and not the files.
    pub inputs: Inputs,
    /// The target and the settings that the install was built with, so that it can be made again if it is lost.
    pub settings: Inputs,
    pub known_as: Vec<String>,
    pub dependencies: Vec<Need>,
    pub environment: Vec<EnvOp>,
    pub has_footer: bool,
    pub alias_of: Option<String>,
    /// The module as it was written. `None` for an alias, and in a record that was worked out from a receipt.
    pub text: Option<String>,
}

impl ModuleRecord {
    const FORMAT: u32 = 1;

    /// The folder of the records of the modules in `folder`. Module tools pass over it.
    pub(super) fn folder_beside(folder: &Path) -> PathBuf {
        super::tree::module_state_of(folder).join("records")
    }

    pub(super) fn path(folder: &Path, module: &ModuleName) -> PathBuf {
        Self::folder_beside(folder).join(module.full() + ".json")
    }

    pub(super) fn load(folder: &Path, module: &ModuleName) -> Result<Stored<Self>> {
        read_stored(&Self::path(folder, module), Self::FORMAT, |same| same)
    }

    /// Its dependencies alone, or none if it cannot be read.
    pub fn needs(folder: &Path, module: &ModuleName) -> Vec<Need> {
        #[derive(Deserialize)]
        struct Needs {
            dependencies: Vec<Need>,
        }
        let text = std::fs::read_to_string(Self::path(folder, module)).unwrap_or_default();
        serde_json::from_str(&text).map_or(Vec::new(), |Needs { dependencies }| dependencies)
    }

    /// The record of the module that `receipt` was published with.
    pub fn of(receipt: &Receipt) -> Self {
        let settings =
            receipt.inputs.0.iter().chain(&receipt.module_inputs.0).filter(|(name, _)| Inputs::is_setting(name));
        Self {
            format: Self::FORMAT,
            module: receipt.module.clone(),
            name: receipt.name.clone(),
            version: receipt.version.clone(),
            install: receipt.install.clone(),
            installdir: receipt.installdir.clone(),
            install_hash: receipt.hash.clone(),
            target: receipt.target.clone(),
            group: receipt.group.clone(),
            umask: receipt.umask,
            recipe: receipt.recipe.clone(),
            planned_with: receipt.planned_with.clone(),
            inputs: receipt.module_inputs.clone(),
            settings: Inputs(settings.map(|(name, value)| (name.clone(), value.clone())).collect()),
            known_as: receipt.known_as.clone(),
            dependencies: receipt.dependencies.clone(),
            environment: receipt.environment.clone(),
            has_footer: receipt.module_has_footer,
            alias_of: receipt.alias_of.clone(),
            text: None,
        }
    }

    /// The `software` folder that its install lies in.
    pub fn software(&self) -> &Path {
        self.installdir.ancestors().nth(self.install.as_str().split('/').count()).unwrap_or(&self.installdir)
    }
}
