//! What every operation starts from: the site's folders and settings.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::arch::{Optarch, Target};
use crate::build::{BuildOptions, Hooks};
use crate::cache::{Cache, CacheOptions};
use crate::easyblock::Library;
use crate::env::Env;
use crate::error::{Error, OnPath, Result};
use crate::event::{Cancel, Reporter};
use crate::load::{LoadOptions, Loader, SearchPath};
use crate::schedule::{Budget, MOST_CORES, Resources, Watcher, without_repeats};
use crate::source::{FetchOptions, Fetcher, Force};
use crate::store::{Inputs, Tree, is_in_target_tree};

/// Where an operation says what happens on the way to its answer.
pub trait Screen: Reporter {
    /// Reports a failure that the operation goes on after.
    fn error(&self, error: &Error);

    /// Shows a run of jobs, one for each label, until it is dropped. `quiet` leaves out steps and successes.
    fn progress(&self, labels: Vec<String>, quiet: bool) -> Box<dyn Watcher>;
}

/// The settings, with every path absolute. What costs time or can fail is read by the method that needs it.
pub struct Site {
    /// The environment that ebb was started in.
    pub env: Env,
    pub library: Arc<Library>,
    pub cancel: Cancel,
    pub reporter: &'static dyn Screen,
    pub layout: Layout,
    /// The names in `--arch`.
    pub arch: Vec<String>,
    pub optarch: Option<String>,
    /// Those of `--robot`, then those of `--robot-paths`.
    pub recipe_folders: Vec<PathBuf>,
    pub loading: LoadOptions,
    pub fetching: FetchOptions,
    /// Without the hooks, which `build_options` reads.
    pub building: BuildOptions,
    pub running: RunOptions,
    pub caching: CacheOptions,
}

/// Where the install trees are.
pub struct Layout {
    pub prefix: PathBuf,
    pub installpath: PathBuf,
    pub software_root: Option<PathBuf>,
    pub modules_root: Option<PathBuf>,
    pub subdir_software: PathBuf,
    pub subdir_modules: PathBuf,
}

/// What the builds of one run may use.
pub struct RunOptions {
    pub cores: Option<usize>,
    pub memory: Option<u64>,
    pub gpus: Vec<String>,
    /// For a build whose recipe asks for nothing.
    pub defaults: Resources,
    pub keep_going: bool,
    pub timeline: Option<PathBuf>,
}

impl Site {
    /// Makes a user's path absolute, with `~` for the home folder.
    pub fn absolute(&self, path: &Path) -> Result<PathBuf> {
        absolute(path, &self.env)
    }

    /// The targets of this run, in the order given and each once. There is always one.
    pub fn targets(&self) -> Result<Vec<Target>> {
        let optarch = self.optarch.as_deref().filter(|text| !text.trim().is_empty());
        let optarch = optarch.map(Optarch::parse).transpose()?.unwrap_or_default();
        if self.arch.is_empty() {
            return Ok(vec![optarch.target()]);
        }
        let mut targets = Vec::new();
        for name in &self.arch {
            let target = optarch.added_to(Target::named(name.trim())?)?;
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
        Ok(targets)
    }

    /// The target's own tree under `--arch`, else EasyBuild's.
    pub fn tree(&self, target: &Target) -> Tree {
        self.tree_named((!self.arch.is_empty()).then_some(&target.name))
    }

    /// The trees that `--arch` names; without it, EasyBuild's and every target's that is there.
    pub fn trees_present(&self) -> Result<Vec<(Target, Tree)>> {
        let mut trees: Vec<_> = self.targets()?.into_iter().map(|target| (self.tree(&target), target)).collect();
        if self.arch.is_empty() {
            let folders = crate::files::list(self.layout.software_root.as_ref().unwrap_or(&self.layout.installpath));
            let targets =
                folders.iter().filter_map(|folder| folder.file_name()?.to_str()).filter(|name| *name != "native");
            trees.extend(targets.filter_map(|name| Some((self.tree_named(Some(name)), Target::named(name).ok()?))));
        }
        Ok(trees.into_iter().map(|(tree, target)| (target, tree)).collect())
    }

    pub fn tree_named(&self, target: Option<&str>) -> Tree {
        let layout = &self.layout;
        let below = |root: &Path| target.map_or_else(|| root.to_owned(), |name| root.join(name));
        let folder = |root: &Option<PathBuf>, subdir: &Path| match root {
            Some(root) => below(root),
            None => below(&layout.installpath).join(subdir),
        };
        let inherited = self.env.paths("MODULEPATH").map(PathBuf::from).filter(|path| !is_in_target_tree(path));
        Tree {
            software: folder(&layout.software_root, &layout.subdir_software),
            modules: folder(&layout.modules_root, &layout.subdir_modules),
            shared_root: target.map(|_| layout.installpath.clone()),
            other_modules: inherited.collect(),
        }
    }

    pub fn search_path(&self) -> SearchPath {
        SearchPath::new(self.recipe_folders.clone())
    }

    pub fn load_options(&self) -> LoadOptions {
        LoadOptions { toolchains: Some(Arc::new(self.search_path())), ..self.loading.clone() }
    }

    pub fn loader(&self) -> Loader {
        Loader::new(self.library.clone(), self.load_options())
    }

    pub fn fetcher(&self) -> Result<Fetcher> {
        if self.fetching.offline && !matches!(self.fetching.force, Force::Nothing) {
            return Err(Error::bad_option("--force-download needs the network, which --offline forbids")
                .help("drop one of them"));
        }
        Ok(Fetcher::new(self.fetching.clone()))
    }

    pub fn cache(&self) -> Result<Option<Cache>> {
        self.caching.open(&self.env, &self.cancel, self.reporter)
    }

    pub fn budget(&self) -> Budget {
        let (given, found) = (&self.running, Budget::detect(&self.env));
        Budget {
            cores: given.cores.unwrap_or(found.cores.min(MOST_CORES)),
            memory: given.memory.unwrap_or(found.memory),
            gpus: if given.gpus.is_empty() { found.gpus } else { without_repeats(given.gpus.clone()) },
        }
    }

    pub fn build_options(&self) -> Result<BuildOptions> {
        let tree = self.tree_named(None);
        [&tree.software, &tree.modules, &self.building.buildpath]
            .into_iter()
            .try_for_each(|path| expect_no_colon(path))?;
        Ok(BuildOptions { hooks: self.hooks()?, ..self.building.clone() })
    }

    fn hooks(&self) -> Result<Option<Hooks>> {
        let Some(path) = self.loading.hooks.clone() else { return Ok(None) };
        if path.extension().is_some_and(|ending| ending == "py") {
            return Err(Error::bad_option(format!("--hooks: {} is Python", path.display()))
                .help("hooks are written in Lua; see docs/easyblocks.md"));
        }
        let text = std::fs::read(&path).on("read the hooks in", &path)?;
        let text = crate::text::decode(&text).into_owned();
        let hooks = Hooks { path, text };
        crate::limits::bounded(hooks.path.display().to_string(), || crate::build::check_hooks(&self.library, &hooks))?;
        Ok(Some(hooks))
    }

    /// The settings that change what a build makes, for the input hash. Those at their default are left out.
    pub fn inputs(&self) -> Result<Inputs> {
        let options = &self.building;
        let mut inputs = BTreeMap::new();
        if !options.rpath {
            inputs.insert("setting rpath".to_owned(), "false".to_owned());
        }
        for (name, list) in [
            ("cuda-compute-capabilities", &options.cuda_compute_capabilities),
            ("filter-env-vars", &options.filter_env_vars),
        ] {
            if !list.is_empty() {
                inputs.insert(format!("setting {name}"), list.join(","));
            }
        }
        if let Some(hooks) = self.hooks()? {
            inputs.insert("hooks".to_owned(), crate::checksum::sha256(hooks.text));
        }
        Ok(Inputs(inputs))
    }
}

/// Installs, modules and the compilers' wrappers in a build folder are all found through lists such as `PATH`.
fn expect_no_colon(folder: &Path) -> Result<()> {
    if !folder.to_string_lossy().contains(':') {
        return Ok(());
    }
    Err(Error::bad_option(format!("the folder {} has a colon in its path", folder.display()))
        .detail("PATH and MODULEPATH would take it for two folders")
        .help("choose a prefix, installpath and buildpath without one, or name the folder through a symbolic link"))
}

/// Links stay as they are, since sites install through them on purpose; only `..` needs the real folder.
pub fn absolute(path: &Path, env: &Env) -> Result<PathBuf> {
    if path.to_str().is_none() {
        return Err(Error::bad_option(format!("the path {} is not UTF-8", path.display())).help("rename the folder"));
    }
    let path = match (path.strip_prefix("~"), env.get("HOME").map(PathBuf::from).or_else(std::env::home_dir)) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    };
    let mut clean = PathBuf::new();
    for part in std::path::absolute(&path).on("find", &path)?.components() {
        if part == Component::ParentDir {
            clean = clean.canonicalize().unwrap_or(clean);
            clean.pop();
        } else {
            clean.push(part);
        }
    }
    Ok(clean)
}
