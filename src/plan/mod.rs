//! From the recipes that were asked for to a graph of jobs. Changes nothing on disk.

mod ahead;
mod catalog;
mod choices;
mod graph;
mod hierarchy;
mod inputs;
mod missing;
mod naming;
mod resolve;
mod retarget;
mod work;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use serde::{Deserialize, Serialize};

pub use catalog::{Catalog, Shelf};
pub use choices::{Attempt, Choices, Filter, Provenance};
pub use graph::Request;
pub use inputs::Fingerprints;
pub use naming::{Naming, NamingRules};
pub use work::Select;

use crate::arch::Target;
use crate::error::{Error, Result};
use crate::recipe::{ModuleName, Recipe};
use crate::store::{Edge, Inputs, Need, Tree};

/// One recipe for one target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub recipe: Arc<Recipe>,
    pub target: Arc<Target>,
    pub tree: Arc<Tree>,
    pub module: ModuleName,
    /// Direct dependencies, the toolchain first, less those that `--filter-deps` names.
    pub dependencies: Vec<Need>,
    /// In a hierarchy, the folders below `modules/all` that this module puts on `MODULEPATH`.
    pub opens: Vec<String>,
    /// In a hierarchy, the modules that are loaded before this one can be seen, so that it does not load them.
    pub preloaded: Vec<ModuleName>,
    pub inputs: Inputs,
    /// A [`Provenance`], for the receipt.
    pub planned_with: serde_json::Value,
    /// The group that the install, its sources and its build folder are closed to.
    pub group: Option<String>,
    /// The patches and the sources without a checksum, as they were when `inputs` was worked out.
    pub local_files: crate::source::LocalFiles,
    /// Build it even if it is installed.
    pub rebuild: bool,
    /// The user asked for a build, so a binary cache will not do.
    pub from_source: bool,
}

/// The jobs that a run has to do, each after those that it waits for.
#[derive(Clone, Debug, Default)]
pub struct Work {
    pub jobs: Vec<Job>,
    /// For each job, the indices of the jobs that must be done first.
    pub waits_for: Vec<Vec<usize>>,
}

/// One module for one target.
pub struct Node {
    pub name: String,
    pub version: String,
    pub module: ModuleName,
    /// `None` for an external module, and where no recipe was found.
    pub recipe: Option<Arc<Recipe>>,
    pub target: Arc<Target>,
    pub tree: Arc<Tree>,
    pub external: bool,
    /// It was named by the user.
    pub requested: bool,
    /// Its module was there when the plan was made.
    pub installed: bool,
    /// It is to be built although it is installed.
    pub rebuild: bool,
    index: NodeIndex,
    from_source: bool,
    /// What it needs may be built too.
    robot: bool,
    /// Why it cannot be built. That matters only if it has to be.
    problem: Option<Error>,
    choices: Choices,
    opens: Vec<String>,
    inputs: OnceLock<Result<Inputs>>,
    record: OnceLock<Result<Option<inputs::Record>>>,
}

impl Node {
    /// The user lets this run build it.
    pub fn is_in_scope(&self) -> bool {
        self.requested || self.robot || self.rebuild
    }

    pub fn is_wanting(&self) -> bool {
        !self.installed || self.rebuild
    }
}

/// The recipes that were asked for and all that they need, for every target. Edges point at what is needed.
pub struct Plan {
    graph: DiGraph<Node, Edge>,
    /// Dependencies first, target by target.
    order: Vec<NodeIndex>,
    trees: Vec<(Arc<Target>, Arc<Tree>)>,
    folders: Vec<PathBuf>,
    fingerprints: Fingerprints,
    pub warnings: Vec<String>,
}

impl Plan {
    /// An empty plan, for recipes from these folders.
    pub fn new(folders: Vec<PathBuf>, fingerprints: Fingerprints) -> Self {
        let graph = DiGraph::new();
        Self { graph, order: Vec::new(), trees: Vec::new(), folders, fingerprints, warnings: Vec::new() }
    }

    /// The named recipes and, under `--robot`, all that they need; dependencies first, target by target.
    pub fn nodes(&self) -> Vec<&Node> {
        self.in_order().filter(|node| node.is_in_scope() && !node.external).collect()
    }

    /// Direct dependencies in the recipe's order, the toolchain first.
    pub fn needs(&self, node: &Node) -> Vec<(Edge, &Node)> {
        let edges = self.graph.edges(node.index);
        let mut needs: Vec<_> = edges.map(|edge| (*edge.weight(), &self.graph[edge.target()])).collect();
        // petgraph lists the newest edge first.
        needs.reverse();
        needs
    }

    pub fn trees(&self) -> Vec<(&Target, &Tree)> {
        self.trees.iter().map(|(target, tree)| (&**target, &**tree)).collect()
    }

    fn in_order(&self) -> impl DoubleEndedIterator<Item = &Node> {
        self.order.iter().map(|index| &self.graph[*index])
    }
}
