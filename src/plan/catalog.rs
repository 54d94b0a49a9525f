//! Finds and loads recipes for one target, each once.

use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::{NamingRules, Schemes};
use crate::arch::Target;
use crate::error::Result;
use crate::load::{Loader, SearchPath, Tweaks};
use crate::recipe::{Origin, Recipe, Toolchain};
use crate::store::Tree;
use crate::toolchain::Families;

/// Where recipes come from and how they are read; the same for all targets.
pub struct RecipeSource {
    pub search: SearchPath,
    /// The command's own folders, if `search` has more: those in which a tree's recipes were once looked for.
    pub given: Option<SearchPath>,
    /// Where an install's recipe is gone, the copy in the install will do.
    pub takes_kept: bool,
    pub loader: Loader,
    pub families: Families,
    pub naming: NamingRules,
    pub schemes: Schemes,
}

pub struct Catalog<'a> {
    pub(super) source: &'a RecipeSource,
    pub(super) target: Arc<Target>,
    pub(super) tree: Arc<Tree>,
    /// The recipes that the user named, by stem. They win over the search path, whatever their files are called.
    named: FxHashMap<String, Arc<Recipe>>,
    loaded: Memo<Origin, Arc<OnceLock<Result<Arc<Recipe>>>>>,
    pub(super) hierarchies: Memo<Toolchain, Arc<[Toolchain]>>,
    pub(super) without_cuda: Memo<crate::recipe::InstallId, ()>,
}

impl<'a> Catalog<'a> {
    pub fn new(source: &'a RecipeSource, target: Arc<Target>, tree: Arc<Tree>) -> Self {
        Self {
            source,
            target,
            tree,
            named: FxHashMap::default(),
            loaded: Memo::new(),
            hierarchies: Memo::new(),
            without_cuda: Memo::new(),
        }
    }

    /// For a GPU's catalog, that of its CPU.
    pub fn without_gpu(&self) -> Option<Self> {
        let (target, tree) = (Arc::new(self.target.with_gpu(None)), Arc::new(self.tree.without_gpu()?));
        Some(Self { named: self.named.clone(), ..Self::new(self.source, target, tree) })
    }

    pub fn prefer(&mut self, recipes: impl Iterator<Item = Arc<Recipe>>) {
        for recipe in recipes {
            self.named.entry(format!("{}-{}", recipe.main.name, recipe.full_version())).or_insert(recipe);
        }
        self.hierarchies = Memo::new();
    }

    pub(super) fn has(&self, name: &str, full_version: &str) -> bool {
        let stem = [name, "-", full_version].concat();
        self.named.contains_key(&stem) || self.source.search.find(name, &stem).is_some()
    }

    pub(super) fn recipe(&self, name: &str, full_version: &str) -> Result<Option<Arc<Recipe>>> {
        let stem = [name, "-", full_version].concat();
        if let Some(recipe) = self.named.get(&stem) {
            return Ok(Some(recipe.clone()));
        }
        self.source.search.find(name, &stem).map(|origin| self.load(&origin)).transpose()
    }

    /// The recipe as it is written.
    pub(super) fn load(&self, origin: &Origin) -> Result<Arc<Recipe>> {
        let load = || self.source.loader.load(origin, &self.target, &Tweaks::default()).map(Arc::new);
        self.loaded.get(origin, Arc::default).get_or_init(load).clone()
    }
}

/// Results by key. No lock is held while one is worked out, so two threads may both do that.
pub(super) struct Memo<K, V>(Mutex<FxHashMap<K, V>>);

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    pub(super) fn has(&self, key: &K) -> bool {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner).contains_key(key)
    }

    pub(super) fn get(&self, key: &K, work_out: impl FnOnce() -> V) -> V {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = entries().get(key) {
            return known.clone();
        }
        let value = work_out();
        entries().entry(key.clone()).or_insert(value).clone()
    }
}
