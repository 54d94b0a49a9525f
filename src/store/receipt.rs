//! The record that lies in each install: what it is, what it was made from and what was checked.
//!
//! It is written once, with the files. What a module says is in that module's own record.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::inputs::Inputs;
use crate::access::Readers;
use crate::arch::Target;
use crate::checksum::sha256_file;
use crate::description::{Checks, Description, ModuleDetails};
use crate::env::EnvOp;
use crate::error::{Error, OnPath, Result};
use crate::files::{Stored, is_present, read_stored};
use crate::migration;
use crate::platform::Platform;
use crate::recipe::{Fetched, InstallId, ModuleName, Origin};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub format: u32,
    pub ebb_version: String,
    pub name: String,
    pub version: String,
    pub install: InstallId,
    pub installdir: PathBuf,
    pub target: String,
    /// The CPU features that its code may use. If it is empty, the target's name tells.
    pub requires: Vec<String>,
    pub recipe: Origin,
    /// The options that changed the recipe as it was loaded, such as `--try-toolchain`.
    pub planned_with: serde_json::Value,
    /// Someone asked for it. Otherwise it was only needed.
    pub requested: bool,
    /// The only group that may use it.
    pub group: Option<String>,
    /// The permissions that its files did not get.
    pub umask: Option<u32>,

    /// The digest of `inputs`.
    pub hash: String,
    /// What shaped the files.
    pub inputs: Inputs,
    /// The format whose rules named and hashed `inputs`.
    pub inputs_format: u32,
    /// The hash that the format before would give the same inputs. Its cache entries are found by it.
    pub earlier_hash: Option<String>,
    /// Direct dependencies, the toolchain first.
    pub dependencies: Vec<Need>,
    /// The main package, then bundle components, then extensions.
    pub components: Vec<ComponentRecord>,

    /// The module that was published with the files. The fields down to `basis` are about that one.
    pub module: ModuleName,
    pub moduleclass: String,
    pub module_inputs: Inputs,
    /// Other fingerprints under which dependents may have recorded this same result.
    pub known_as: Vec<String>,
    /// What loading the module does, after loading its run-time dependencies.
    pub environment: Vec<EnvOp>,
    /// The module ends in code of the recipe's, so only a module tool knows all that it does.
    pub module_has_footer: bool,
    /// The module is only another name of this one.
    pub alias_of: Option<String>,
    /// These three complete its [`Description`].
    #[serde(default)]
    pub module_details: ModuleDetails,
    #[serde(default)]
    pub wanted_checks: Checks,
    pub basis: Option<String>,
    /// The files of the operating system that the module stands for, with the hashes that they had.
    #[serde(default)]
    pub host_files: BTreeMap<PathBuf, String>,

    /// What was checked and how, by kind of check: `sanity`, `audit`, `emulation`, `sandbox`.
    pub checks: BTreeMap<String, serde_json::Value>,
    /// Why it is less than a whole, checked build of its inputs, a phrase for each reason.
    pub shortcuts: BTreeSet<String>,
    /// In bytes. It shows a manifest that was cut short, at no cost.
    pub manifest_size: Option<u64>,
    /// Of all its files, in bytes.
    #[serde(default)]
    pub size: Option<u64>,

    /// When it was built, in RFC 3339. A restore keeps this and the next two.
    pub installed_at: String,
    pub built_by: Option<BuiltBy>,
    pub platform: Option<Platform>,
    pub from_binary_cache: bool,
    /// When it was put here. So no two receipts are the same, and a transaction can tell the new install by it.
    pub published_at: Option<String>,
    /// The files were built for another target. The install is a link to that one's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared_from: Option<Box<SharedFrom>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SharedFrom {
    pub target: String,
    pub installdir: PathBuf,
    /// Its module, which must outlast this install.
    pub module: Need,
    /// The hash of its receipt's file.
    pub receipt: String,
}

impl SharedFrom {
    /// The `software` folder that its install lies in.
    pub fn software(&self) -> &Path {
        self.installdir.ancestors().nth(2).unwrap_or(&self.installdir)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuiltBy {
    pub user: String,
    pub host: String,
    /// Without passwords.
    pub command: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ComponentRecord {
    pub name: String,
    pub version: String,
    pub easyblock: String,
    pub extension: bool,
    /// Of this part's own parameters, files and easyblock.
    pub hash: Option<String>,
    #[serde(flatten)]
    pub files: Fetched,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Edge {
    Toolchain,
    Run,
    Build,
}

/// A resolved dependency.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Need {
    pub edge: Edge,
    pub name: String,
    pub version: String,
    pub module: ModuleName,
    /// `None` for an external module.
    pub install: Option<InstallId>,
    /// Its fingerprint at the time. `None` for one that counts only through the toolchain that holds it.
    pub fingerprint: Option<String>,
    /// The folder that its module was found in, unless that is the dependent's own.
    pub elsewhere: Option<PathBuf>,
}

impl Need {
    /// Its name among the dependent's inputs. It is the install's, since a module's name shapes nothing.
    pub fn input_name(&self) -> String {
        let kind = if self.edge == Edge::Build { "build dependency" } else { "dependency" };
        format!("{kind} {}", self.install.as_ref().map_or(self.module.short.as_str(), InstallId::as_str))
    }

    pub fn is_loaded_at_run_time(&self) -> bool {
        self.edge != Edge::Build
    }
}

/// What a build took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    /// The most that all of the build's processes held at once, in bytes.
    pub peak_memory: u64,
}

impl Receipt {
    pub const FORMAT: u32 = 2;

    pub fn path(installdir: &Path) -> PathBuf {
        installdir.join("easybuild/ebb-receipt.json")
    }

    /// Where the receipt of a link to another target's install lies, since the one behind the link is that target's.
    pub fn path_for_link(installdir: &Path) -> PathBuf {
        let name = |folder: Option<&Path>| folder.and_then(Path::file_name).unwrap_or_default().to_owned();
        let mut file = name(installdir.parent());
        file.extend(["@".into(), name(Some(installdir)), ".json".into()]);
        installdir.ancestors().nth(2).unwrap_or(installdir).join(".ebb/shared").join(file)
    }

    pub fn is_for_link(installdir: &Path) -> bool {
        installdir.is_symlink() && is_present(&Self::path_for_link(installdir))
    }

    pub(super) fn load(installdir: &Path) -> Result<Stored<Self>> {
        if !Self::is_for_link(installdir) {
            return read_stored(&Self::path(installdir), Self::FORMAT, migration::receipt);
        }
        let stored: Stored<Self> = read_stored(&Self::path_for_link(installdir), Self::FORMAT, migration::receipt)?;
        let Stored::Whole(Self { shared_from: Some(from), .. }) = &stored else { return Ok(stored) };
        let behind = Self::path(installdir);
        if behind.try_exists().on("read", &behind)? && sha256_file(&behind)? == from.receipt {
            return Ok(stored);
        }
        let place = from.installdir.display();
        Ok(Stored::Damaged(Error::new(format!("the install that it shares, {place}, is gone or was replaced"))))
    }

    /// Its dependencies, and the install that it shares.
    pub fn needs(&self) -> impl Iterator<Item = &Need> {
        self.dependencies.iter().chain(self.shared_from.iter().map(|from| &from.module))
    }

    pub fn read(installdir: &Path) -> Result<Option<Self>> {
        Self::load(installdir)?.unless_damaged().map_err(|error| error.help("--rebuild writes a new receipt"))
    }

    /// Who may read a copy of the install.
    pub fn readers(&self) -> Result<Readers> {
        Ok(Readers::of(&self.installdir)?.and(self.group.as_deref().map_or(Readers::All, Readers::of_group)))
    }

    /// Whether its inputs have today's names and hashes.
    pub fn has_todays_inputs(&self) -> bool {
        self.inputs_format == Self::FORMAT
    }

    pub fn description(&self) -> Description {
        Description {
            environment: self.environment.clone(),
            alias_of: self.alias_of.clone(),
            module: self.module_details.clone(),
            checks: self.wanted_checks.clone(),
            basis: self.basis.clone(),
            host_files: self.host_files.keys().cloned().collect(),
        }
    }

    pub fn changed_host_files(&self) -> impl Iterator<Item = &PathBuf> {
        let changed = self.host_files.iter().filter(|(file, hash)| sha256_file(file).unwrap_or_default() != **hash);
        changed.map(|(file, _)| file)
    }

    /// Whether a CPU that runs code for `cpu` also runs this install's.
    pub fn suits(&self, cpu: &Target) -> bool {
        let by_name = || Target::named(&self.target).is_ok_and(|own| own.runs_on(cpu).is_ok());
        match self.requires.is_empty() {
            _ if !cpu.has_gpu_for(&self.target) => false,
            true => self.target == cpu.name || by_name(),
            false => self.requires.iter().all(|feature| cpu.has(feature)),
        }
    }

    /// All that could name an install which its files load or link to, be that only a build dependency.
    pub fn leans_on(&self) -> Vec<InstallId> {
        let folders = self.checks.get("audit").and_then(|audit| audit["libraries"]["other_folders"].as_array());
        let parts =
            folders.into_iter().flatten().filter_map(|folder| Some(Vec::from_iter(folder.as_str()?.split('/'))));
        parts.flat_map(|parts| Vec::from_iter(parts.windows(2).map(|pair| InstallId::new(pair[0], pair[1])))).collect()
    }

    /// Whether it is closed to some users.
    pub fn is_restricted(&self) -> bool {
        self.group.is_some() || self.umask.is_some_and(|umask| umask & 0o004 != 0)
    }

    /// Whether its audit met any machine code.
    pub fn may_hold_code(&self) -> bool {
        self.checks.get("audit").is_none_or(Self::audit_met_code)
    }

    pub fn audit_met_code(audit: &serde_json::Value) -> bool {
        audit["scanned"] != 0 || audit["unscanned"].as_object().is_some_and(|files| !files.is_empty())
    }
}
