//! From the recipes that were asked for to a graph of jobs. Changes nothing on disk.

mod accel;
mod ahead;
mod catalog;
mod choices;
mod conflicts;
mod graph;
mod hierarchy;
mod identity;
mod inputs;
mod job;
mod missing;
mod naming;
mod naming_rules;
mod nodes;
mod order;
mod rehearsal;
mod reload;
mod resolve;
mod retarget;
mod schemes;
mod staleness;
mod work;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;

pub use catalog::{Catalog, RecipeSource};
pub use choices::{Attempt, Choices, Filter, Provenance};
pub use conflicts::Conflict;
pub use identity::{Fingerprints, Settings};
pub use job::{Job, Previous, Work};
pub use naming_rules::NamingRules;
pub use schemes::{Naming, Schemes};
pub use work::Select;

use crate::arch::Target;
use crate::error::{Error, Result};
use crate::recipe::{InstallId, ModuleName, Origin, Recipe};
use crate::store::{Edge, Found, Inputs, Need, Tree};

/// A recipe that the user named, with the options that apply to it.
#[derive(Clone)]
pub struct NamedRecipe {
    pub recipe: Arc<Recipe>,
    pub choices: Choices,
    pub robot: bool,
    pub rebuild: bool,
}

/// What a command knows of how a node's install should be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Standing {
    /// The command describes its build: the recipe, the target and all settings.
    Described,
    /// Its record leads to its recipe. A target or setting that the command does not repeat has not changed.
    Surveyed,
    /// It is another site's, whose easyblocks and hooks are not known here. Only its records count, and it is not built.
    Borrowed,
}

/// One module for one target.
pub struct Node {
    pub name: String,
    pub version: String,
    pub module: ModuleName,
    /// `None` for an external module.
    pub install: Option<InstallId>,
    /// `None` for an external module, and where no recipe was found.
    pub recipe: Option<Arc<Recipe>>,
    pub target: Arc<Target>,
    pub tree: Arc<Tree>,
    /// Its module, if that was there when the plan was made.
    pub found: Option<Found>,
    /// It was named by the user, or the command is about its whole tree.
    pub requested: bool,
    /// Its module and its install were there and whole.
    pub installed: bool,
    /// It is to be built although it is installed.
    pub rebuild: bool,
    /// The place, among the plan's trees, of the first that needed it.
    pub section: usize,
    index: NodeIndex,
    standing: Standing,
    from_source: bool,
    /// What it needs may be built too.
    robot: bool,
    /// Why it cannot be built. That matters only if it has to be.
    problem: Option<Error>,
    choices: Choices,
    /// See [`Provenance`].
    passed_over: Vec<String>,
    opens: Vec<String>,
    /// The folders of its tree that users start from, unless that is the top.
    tops: Vec<String>,
    identity: OnceLock<Result<identity::Identity>>,
    earlier_inputs: OnceLock<Result<Option<Inputs>>>,
}

impl Node {
    /// The user lets this run build it.
    pub fn is_in_scope(&self) -> bool {
        self.requested || self.robot || self.rebuild
    }

    pub fn is_wanting(&self) -> bool {
        !self.installed || self.rebuild
    }

    pub fn is_external(&self) -> bool {
        self.install.is_none()
    }

    /// Why it does not count as installed, although it has a module.
    pub fn damage(&self) -> Option<&str> {
        self.found.as_ref()?.damage()
    }

    /// Its recipe's file, or else the one that it was built from.
    pub fn origin(&self) -> Option<&Origin> {
        let borrowed = self.found.as_ref().filter(|_| self.standing == Standing::Borrowed);
        self.recipe.as_ref().map(|recipe| &recipe.origin).or(borrowed.and_then(Found::record).map(|one| &one.recipe))
    }

    /// Its module as that is now, which after a run is not what the plan found.
    pub fn look_up(&self) -> Option<Found> {
        self.tree.look_up(&self.module, self.install.as_ref(), &self.target)
    }

    /// Whether it is what a record means by `need`, under whichever name.
    fn is(&self, need: &Need) -> bool {
        self.install == need.install && (self.install.is_some() || self.module == need.module)
    }
}

/// The recipes that were asked for and all that they need, for every target. Edges point at what is needed.
pub struct Plan {
    graph: DiGraph<Node, Edge>,
    /// Dependencies first, target by target.
    order: Vec<NodeIndex>,
    /// By the folder of their tree's modules, then by module.
    by_module: FxHashMap<PathBuf, FxHashMap<String, NodeIndex>>,
    trees: Vec<(Arc<Target>, Arc<Tree>)>,
    folders: Vec<PathBuf>,
    fingerprints: Fingerprints,
    pub warnings: Vec<String>,
}

impl Plan {
    /// An empty plan, for recipes from these folders.
    pub fn new(folders: Vec<PathBuf>, fingerprints: Fingerprints) -> Self {
        let (graph, order, by_module, trees, warnings) = Default::default();
        Self { graph, order, by_module, trees, folders, fingerprints, warnings }
    }

    /// The named recipes and, under `--robot`, all that they need; dependencies first, target by target.
    pub fn nodes(&self) -> Vec<&Node> {
        self.in_order().filter(|node| node.is_in_scope() && !node.is_external()).collect()
    }

    /// Direct dependencies in the recipe's order, the toolchain first.
    pub fn needs(&self, node: &Node) -> Vec<(Edge, &Node)> {
        let edges = self.graph.edges(node.index);
        let mut needs: Vec<_> = edges.map(|edge| (*edge.weight(), &self.graph[edge.target()])).collect();
        // petgraph lists the newest edge first.
        needs.reverse();
        needs
    }

    /// The folders of its tree that users need on `MODULEPATH` to reach `node`, unless that is the top.
    pub fn tops<'a>(&'a self, node: &'a Node) -> Vec<&'a str> {
        let is_used = |top: &&String| node.tops.len() == 1 || self.in_order().any(|other| other.module.subdir == **top);
        let tops: Vec<&str> = node.tops.iter().filter(is_used).map(String::as_str).collect();
        if tops.is_empty() && !node.module.subdir.is_empty() { vec!["Core"] } else { tops }
    }

    /// All that the naming scheme starts from.
    pub fn all_tops(&self) -> &[String] {
        self.in_order().rev().find(|node| node.requested).map_or(&[], |node| &node.tops)
    }

    /// Takes back the request for each node that `why_not` has an answer for, and gives those answers.
    pub fn pass_over(&mut self, why_not: impl Fn(&Node) -> Option<String>) -> Vec<String> {
        let named = self.graph.node_weights_mut().filter(|node| node.requested);
        named.filter_map(|node| why_not(node).inspect(|_| (node.requested, node.robot) = (false, false))).collect()
    }

    /// The options that it was planned with.
    pub fn choices<'a>(&self, node: &'a Node) -> &'a Choices {
        &node.choices
    }

    pub fn trees(&self) -> Vec<(&Target, &Tree)> {
        self.trees.iter().map(|(target, tree)| (&**target, &**tree)).collect()
    }

    fn in_order(&self) -> impl DoubleEndedIterator<Item = &Node> {
        self.order.iter().map(|index| &self.graph[*index])
    }

    fn index_of(&self, folder: &std::path::Path, module: &str) -> Option<NodeIndex> {
        self.by_module.get(folder)?.get(module).copied()
    }
}
