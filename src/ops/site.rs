//! What every operation starts from: the site's folders and settings.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::arch::{Optarch, Target};
use crate::build::{BuildOptions, Hooks};
use crate::cache::{Cache, CacheOptions};
use crate::easyblock::{Library, Runtime};
use crate::env::Env;
use crate::error::{Error, OnPath, Result};
use crate::event::{Cancel, Reporter};
use crate::files::is_same_folder;
use crate::load::{LoadOptions, Loader, SearchPath};
use crate::modulefile::Tool;
use crate::recipe::Shapes;
use crate::schedule::{Budget, MOST_CORES, Resources, Watcher, without_repeats};
use crate::source::{FetchOptions, Fetcher, Force};
use crate::store::{Layer, Tree, folder_of_target, targets_below};

/// Where an operation says what happens on the way to its answer.
pub trait Screen: Reporter {
    /// Reports a failure that the operation goes on after.
    fn error(&self, error: &Error);

    /// Shows a run of jobs, one for each label, until it is dropped.
    fn progress(&self, labels: Vec<String>) -> Box<dyn Watcher>;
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
    pub fallback_arch: Vec<String>,
    pub optarch: Option<String>,
    /// Those of `--robot`, then those of `--robot-paths`.
    pub recipe_folders: Vec<PathBuf>,
    /// Those of them that hold the recipes of a commit or a pull request.
    pub contributed: Vec<PathBuf>,
    /// If any are named, the hooks of a build touch only this software.
    pub hooks_for: Vec<String>,
    pub modules: ModuleOptions,
    pub loading: LoadOptions,
    pub fetching: FetchOptions,
    /// Without the hooks, which `build_options` reads.
    pub building: BuildOptions,
    pub running: RunOptions,
    pub caching: CacheOptions,
}

/// Where the install trees are.
#[derive(Clone)]
pub struct Layout {
    pub prefix: PathBuf,
    pub installpath: PathBuf,
    pub software_root: Option<PathBuf>,
    pub modules_root: Option<PathBuf>,
    pub subdir_software: PathBuf,
    pub subdir_modules: PathBuf,
    /// The folder in that which holds the module files.
    pub suffix: String,
}

impl Layout {
    fn folder(&self, root: &Option<PathBuf>, subdir: &Path, target: Option<&str>) -> PathBuf {
        let below = |root: &Path| target.map_or_else(|| root.to_owned(), |name| root.join(folder_of_target(name)));
        root.as_ref().map_or_else(|| below(&self.installpath).join(subdir), |root| below(root))
    }

    fn software(&self, target: Option<&str>) -> PathBuf {
        self.folder(&self.software_root, &self.subdir_software, target)
    }

    fn modules(&self, target: Option<&str>) -> PathBuf {
        self.folder(&self.modules_root, &self.subdir_modules, target)
    }
}

pub struct ModuleOptions {
    /// The site's naming schemes in Lua: files, patterns or folders.
    pub schemes: Vec<PathBuf>,
    pub more_classes: Vec<String>,
    pub updates_cache: bool,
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

    /// The target's own tree under `--arch`, else EasyBuild's; with `--fallback-arch` and `MODULEPATH` below it.
    pub fn tree(&self, target: &Target) -> Result<Tree> {
        let mut tree = self.tree_named((!self.arch.is_empty()).then_some(&target.name));
        let older = self.fallbacks()?.into_iter().filter(|older| older.runs_on(target).is_ok());
        let cpus = target.gpu().map(|_| target.clone()).into_iter().chain(older);
        let below = cpus.flat_map(|cpu| [cpu.with_gpu(target.gpu()).name, cpu.with_gpu(None).name]);
        let below = without_repeats(below).into_iter().filter(|name| Some(name) != tree.cpu.as_ref());
        let below = below.map(|name| Layer {
            folder: self.tree_named(Some(&name)).all_modules(),
            cpu: Some(name),
            external_only: false,
        });
        tree.layers.splice(..0, below.collect::<Vec<_>>());
        Ok(tree)
    }

    /// The targets of `--fallback-arch`, the best first.
    pub fn fallbacks(&self) -> Result<Vec<Target>> {
        let mut all = self.fallback_arch.iter().map(|name| Target::named(name.trim())).collect::<Result<Vec<_>>>()?;
        all.sort_by_key(|target| std::cmp::Reverse(target.rank()));
        if let Some(older) = all.iter().find(|older| older.gpu().is_some()) {
            return Err(Error::bad_option(format!("--fallback-arch: {} names a GPU", older.name))
                .help("name only the CPU; its tree for the same GPU counts too"));
        }
        let targets = if all.is_empty() { Vec::new() } else { self.targets()? };
        match all.iter().find(|older| targets.iter().all(|target| older.runs_on(target).is_err())) {
            None => Ok(all),
            Some(older) => Err(Error::bad_option(format!(
                "--fallback-arch: {} cannot run code for {}",
                targets[0].name, older.name
            ))
            .help("name an older CPU, whose tree has what this one lacks")),
        }
    }

    /// The trees that `--arch` names; without it, EasyBuild's and every target's that is there.
    pub fn trees_present(&self) -> Result<Vec<(Target, Tree)>> {
        let with_tree = |target: Target| self.tree(&target).map(|tree| (target, tree));
        let mut trees = self.targets()?.into_iter().map(with_tree).collect::<Result<Vec<_>>>()?;
        let named = Vec::from_iter(trees.iter().map(|(target, _)| target.clone()));
        for tree in self.trees_below_prefix() {
            let Some(found) = tree.cpu.as_ref().and_then(|name| Target::named(name).ok()) else { continue };
            // A CPU's tree and those of its GPUs hold one stack.
            let beside = named.iter().find(|it| it.cpu() == found.cpu() && it.gpu().is_some() != found.gpu().is_some());
            match beside {
                _ if self.arch.is_empty() => trees.push((found, tree)),
                Some(other) if named.iter().all(|it| it.name != found.name) => {
                    trees.push(with_tree(other.with_gpu(found.gpu()))?)
                }
                _ => {}
            }
        }
        Ok(trees)
    }

    /// EasyBuild's tree and every target's that is there, whatever `--arch` says.
    pub fn trees_below_prefix(&self) -> Vec<Tree> {
        let targets = targets_below(self.layout.software_root.as_ref().unwrap_or(&self.layout.installpath));
        std::iter::once(None)
            .chain(targets.iter().map(|name| Some(&**name)))
            .map(|name| self.tree_named(name))
            .collect()
    }

    /// Its layers are those of `MODULEPATH`.
    pub fn tree_named(&self, target: Option<&str>) -> Tree {
        let layout = &self.layout;
        let modules = |target: Option<&str>| layout.modules(target);
        let given: Vec<_> =
            self.env.paths("MODULEPATH").filter_map(|entry| self.absolute(Path::new(entry)).ok()).collect();
        // In a hierarchy, MODULEPATH has `all/Core` and the like, while modules are named from `all`.
        let own = modules(target).join(&layout.suffix);
        let is_top = |folder: &&Path| {
            folder.ends_with("all") || folder.file_name() == own.file_name() && folder.join(".ebb").is_dir()
        };
        let entries = given
            .iter()
            .map(PathBuf::as_path)
            .flat_map(|entry| entry.ancestors().skip(1).find(is_top).into_iter().chain([entry]));
        let mut layers: Vec<Layer> = Vec::new();
        for mut layer in entries.map(|folder| Layer::at(folder.to_owned())) {
            let is_in = |tree: PathBuf| layer.folder.ancestors().any(|folder| is_same_folder(folder, &tree));
            // Having sourced init.sh must not make one of the site's trees rest on another. --fallback-arch does that.
            let is_sites = layer.cpu.is_some() && is_in(modules(layer.cpu.as_deref()));
            layer.external_only = is_sites || target.is_some() && is_in(modules(None));
            if !layers.contains(&layer) && !is_same_folder(&layer.folder, &own) {
                layers.push(layer);
            }
        }
        Tree {
            software: layout.software(target),
            modules: modules(target),
            suffix: layout.suffix.clone(),
            shared_root: target.map(|_| layout.installpath.clone()),
            cpu: target.map(str::to_owned),
            layers,
        }
    }

    /// Lets the site's Python see the real folders while ebb plans.
    pub fn introduced_to_easybuild(self) -> Result<Self> {
        let Some(easybuild) = &self.loading.easybuild else { return Ok(self) };
        let (layout, sources) = (self.layout.clone(), self.fetching.source_paths.clone());
        let plain = self.arch.is_empty().then(|| self.targets()).transpose()?.unwrap_or_default();
        let folders = move |target: &Target| {
            let name = (!plain.contains(target)).then_some(&*target.name);
            let (software, modules) = (layout.software(name), layout.modules(name));
            serde_json::json!({
                "installpath": software.parent(), "installpath_software": software, "installpath_modules": modules,
                "sourcepath": sources,
            })
        };
        let _ = easybuild.folders.set(Box::new(folders));
        Ok(self)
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
        self.caching.open(&self.cancel, self.reporter)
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
        Ok(BuildOptions { hooks: self.hooks()?.map(|(hooks, _)| hooks), ..self.building.clone() })
    }

    /// The site's hooks, with what they can shape.
    pub fn hooks(&self) -> Result<Option<(Hooks, Shapes)>> {
        let Some(path) = self.loading.hooks.clone() else { return Ok(None) };
        let text = std::fs::read(&path).on("read the hooks in", &path)?;
        let text = crate::text::decode(&text).into_owned();
        let (variables, only_for) = (Runtime::variables_named(&text, &self.env), self.hooks_for.clone());
        let hooks = Hooks { path, text, variables, only_for, leave_builds_alone: false };
        let check = || crate::build::check_hooks(&self.library, &hooks);
        let shapes = crate::limits::bounded(hooks.path.display().to_string(), check)?;
        Ok(Some((Hooks { leave_builds_alone: shapes == Shapes::Nothing, ..hooks }, shapes)))
    }

    /// Under `--update-modules-tool-cache`. A cache that stays old is no reason to fail what has been done.
    pub fn update_module_cache(&self) {
        let Some(tool) =
            Tool::find(self.building.modules_tool.as_deref(), &self.env).filter(|_| self.modules.updates_cache)
        else {
            return;
        };
        let (own, is_in_use) = (self.tree_named(None).all_modules(), self.env.paths("MODULEPATH").next().is_some());
        if let Err(error) = tool.update_cache(&Vec::from_iter((!is_in_use).then_some(own)), &self.env) {
            self.reporter.warn(format!("the cache of modules was not updated: {error}"));
        }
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
