//! The layout of one target's tree, and the trees that lie below it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::arch::{Target, split_target};
use crate::recipe::{InstallId, ModuleName};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum ModuleSyntax {
    Lua,
    Tcl,
}

pub(super) const SYNTAXES: [ModuleSyntax; 2] = [ModuleSyntax::Lua, ModuleSyntax::Tcl];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree {
    pub software: PathBuf,
    /// The folder that holds `all` and one folder for each module class.
    pub modules: PathBuf,
    /// The folder in `modules` that holds the module files. It may be empty.
    #[serde(default = "usual_suffix")]
    pub suffix: String,
    /// The folder that holds one tree for each target, if `--arch` made this one.
    pub shared_root: Option<PathBuf>,
    /// The target that it is named after, if `--arch` made it.
    pub cpu: Option<String>,
    /// Where a dependency that this tree lacks is looked for, in order.
    pub layers: Vec<Layer>,
}

/// Another tree's `modules/all`, or any other folder of modules.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layer {
    pub folder: PathBuf,
    /// The target that its tree is named after. That is all that is known of a module there that is not ebb's.
    pub cpu: Option<String>,
    /// It gives only what a recipe marks as an `EXTERNAL_MODULE`.
    pub external_only: bool,
}

impl Layer {
    pub fn at(folder: PathBuf) -> Self {
        Self { cpu: target_of_tree(&folder), folder, external_only: false }
    }
}

impl Tree {
    /// Another site's tree, of which a module's record tells.
    pub fn around(software: &Path, all_modules: &Path) -> Self {
        let modules = all_modules.parent().unwrap_or(all_modules).to_owned();
        let own = all_modules.file_name().filter(|_| holds_its_state(all_modules));
        let suffix = own.map_or_else(usual_suffix, |name| name.to_string_lossy().into_owned());
        Self { software: software.to_owned(), modules, suffix, shared_root: None, cpu: None, layers: Vec::new() }
    }

    pub fn installdir(&self, install: &InstallId) -> PathBuf {
        self.software.join(install.as_str())
    }

    /// What goes on `MODULEPATH`.
    pub fn all_modules(&self) -> PathBuf {
        self.modules.join(&self.suffix).components().collect()
    }

    /// Its own modules' folder, then those of its layers.
    pub fn module_folders(&self) -> impl Iterator<Item = PathBuf> {
        std::iter::once(self.all_modules()).chain(self.layers.iter().map(|layer| layer.folder.clone()))
    }

    pub fn module_file(&self, module: &ModuleName, syntax: ModuleSyntax) -> PathBuf {
        self.all_modules().join(with_ending(module.full(), syntax))
    }

    /// Where ebb keeps what belongs to no single install: leases, journals, records of past builds.
    pub fn state(&self) -> PathBuf {
        state_of(&self.software)
    }

    /// The same for what is about modules alone, so that writing one needs no access to the software.
    pub fn module_state(&self) -> PathBuf {
        if self.suffix == USUAL_SUFFIX { state_of(&self.modules) } else { state_of(&self.all_modules()) }
    }

    /// The tree of another target below the same root, if this is a target's tree. It has no layers.
    pub fn sibling(&self, cpu: &str) -> Option<Self> {
        let own = folder_of_target(self.cpu.as_ref()?);
        let renamed = |path: &Path| {
            let tree = path.ancestors().find(|folder| folder.ends_with(&own))?;
            let root = tree.ancestors().nth(own.iter().count())?;
            Some(root.join(folder_of_target(cpu)).join(path.strip_prefix(tree).ok()?).components().collect())
        };
        Some(Self {
            software: renamed(&self.software)?,
            modules: renamed(&self.modules)?,
            suffix: self.suffix.clone(),
            shared_root: self.shared_root.clone(),
            cpu: Some(cpu.to_owned()),
            layers: Vec::new(),
        })
    }
}

impl Tree {
    /// The trees of the other CPUs below the same root, whether this one was reached by `--arch` or by its path.
    pub fn other_cpus(&self) -> Vec<Self> {
        let Some(cpu) = self.cpu.clone().or_else(|| target_of_tree(&self.software)) else { return Vec::new() };
        let root = self.software.ancestors().find(|folder| folder.ends_with(&cpu)).and_then(Path::parent);
        let others = root.into_iter().flat_map(targets_below);
        let named = Self { cpu: Some(cpu.clone()), ..self.clone() };
        others
            .filter(|other| *other != cpu && split_target(other).1.is_none())
            .filter_map(|it| named.sibling(&it))
            .collect()
    }

    /// For a GPU's tree: that of its CPU, which holds all that does not depend on CUDA.
    pub fn without_gpu(&self) -> Option<Self> {
        let has_gpu = |name: &Option<String>| name.as_ref().is_some_and(|name| split_target(name).1.is_some());
        let base = self.sibling(split_target(self.cpu.as_ref().filter(|_| has_gpu(&self.cpu))?).0)?;
        let layers = self.layers.iter().filter(|layer| layer.folder != base.all_modules() && !has_gpu(&layer.cpu));
        Some(Self { layers: layers.cloned().collect(), ..base })
    }
}

/// Where the trees for GPUs lie in their CPU's, as in EESSI.
pub const GPU_TREES: &str = "accel/nvidia";

pub fn folder_of_target(name: &str) -> PathBuf {
    match split_target(name) {
        (cpu, Some(gpu)) => [cpu, GPU_TREES, gpu].iter().collect(),
        (cpu, None) => cpu.into(),
    }
}

/// The targets that have a folder in `root`.
pub fn targets_below(root: &Path) -> Vec<String> {
    let names = |folder: &Path| {
        crate::files::list(folder).into_iter().filter_map(|it| Some(it.file_name()?.to_str()?.to_owned()))
    };
    let with_gpus = |cpu: String| {
        let gpus = Vec::from_iter(names(&root.join(&cpu).join(GPU_TREES)).map(|gpu| format!("{cpu}+{gpu}")));
        [cpu].into_iter().chain(gpus)
    };
    let is_target = |name: &String| name != "native" && Target::named(name).is_ok();
    names(root).filter(is_target).flat_map(with_gpus).filter(is_target).collect()
}

pub const USUAL_SUFFIX: &str = "all";

pub(super) fn usual_suffix() -> String {
    USUAL_SUFFIX.to_owned()
}

/// Whether a folder of modules is one that `--suffix-modules-path` named. The folder above it may be anyone's.
pub(super) fn holds_its_state(folder: &Path) -> bool {
    !folder.ends_with(USUAL_SUFFIX) && state_of(folder).is_dir()
}

/// [`Tree::module_state`] of the tree whose modules lie in `folder`.
pub(super) fn module_state_of(folder: &Path) -> PathBuf {
    if holds_its_state(folder) { state_of(folder) } else { folder.with_file_name(".ebb") }
}

pub(super) fn state_of(folder: &Path) -> PathBuf {
    folder.join(".ebb")
}

/// The `TARGET` of a path below `ROOT/TARGET`, where `--arch` made `ROOT`.
pub fn target_of_tree(path: &Path) -> Option<String> {
    path.ancestors().find_map(|folder| {
        let is_marked = folder.with_file_name("init.sh").is_file() || folder.join("software/.ebb").is_dir();
        let cpu = folder.file_name()?.to_str().filter(|name| is_marked && Target::named(name).is_ok())?;
        let gpu = path.strip_prefix(folder.join(GPU_TREES)).ok().and_then(|rest| rest.iter().next()?.to_str());
        Some(gpu.map_or(cpu.to_owned(), |gpu| format!("{cpu}+{gpu}")))
    })
}

pub fn is_in_target_tree(path: &Path) -> bool {
    target_of_tree(path).is_some()
}

pub(super) fn with_ending(name: String, syntax: ModuleSyntax) -> String {
    match syntax {
        ModuleSyntax::Lua => name + ".lua",
        ModuleSyntax::Tcl => name,
    }
}
