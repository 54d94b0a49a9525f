//! Walks from the named recipes to all that they need. Nothing here recurses, so a chain may have any length.
//!
//! A dependency may lie in a layer below the tree. The walk then goes on in that layer, as its records describe it.

use std::path::PathBuf;
use std::sync::Arc;

use petgraph::graph::NodeIndex;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ahead::{Known, load_ahead};
use super::nodes::Located;
use super::resolve::Resolved;
use super::{Catalog, NamedRecipe, Node, Plan, Standing};
use crate::arch::Target;
use crate::error::{Error, Result};
use crate::recipe::Recipe;
use crate::store::{Edge, Found, Tree};

/// Most recipes are loaded by the time of the walk, so waking a thread pays only for this many modules.
const WORTH_A_THREAD: usize = 32;

impl Plan {
    /// Adds the graph for one target, whose catalog prefers the named recipes. It is walked to its end even without `--robot`, because a change far down makes
    /// an install stale; a fault found on the way stays with its node until that node has to be built.
    pub fn add(&mut self, catalog: Catalog, named: Vec<NamedRecipe>) -> Result<()> {
        let known = load_ahead(&catalog, &named);
        self.graph.reserve_nodes(known.len());
        let mut walk = Walk::new(self, catalog, known, false);
        let roots = walk.add_named(named)?;
        walk.finish(roots)
    }

    /// Adds modules of the catalog's tree, each as its record says that it was planned. With `robot`, what they lack
    /// may be built.
    pub fn survey(&mut self, catalog: Catalog, modules: Vec<Found>, robot: bool) -> Result<()> {
        let (target, tree) = (catalog.target.clone(), catalog.tree.clone());
        let mut walk = Walk::new(self, catalog, Known::default(), true);
        let mut roots = Vec::new();
        for node in
            modules.into_iter().filter_map(|found| Node::on_record(found, &target, tree.clone(), Standing::Surveyed))
        {
            let index = walk.insert(node);
            (walk.plan.graph[index].requested, walk.plan.graph[index].robot) = (true, robot);
            roots.push(index);
        }
        walk.finish(roots)
    }
}

struct Walk<'a, 'b> {
    plan: &'a mut Plan,
    /// The first is the one that the walk began with.
    catalogs: Vec<Catalog<'b>>,
    known: Known,
    /// The nodes that have no edges yet.
    frontier: Vec<NodeIndex>,
    /// What each dependency that has been met stands for.
    located: FxHashMap<Sought, NodeIndex>,
    is_survey: bool,
}

/// A module's name as one catalog sees it, and the layer that a record says that it lies in.
type Sought = (usize, String, Option<PathBuf>);

impl<'a, 'b> Walk<'a, 'b> {
    fn new(plan: &'a mut Plan, catalog: Catalog<'b>, known: Known, is_survey: bool) -> Self {
        if !is_survey {
            // An earlier target may have surveyed some of this tree. The command describes it, so it is planned anew.
            plan.by_module.remove(&catalog.tree.all_modules());
        }
        let of_cpu = catalog.without_gpu();
        Self {
            plan,
            catalogs: [catalog].into_iter().chain(of_cpu).collect(),
            known,
            frontier: Vec::new(),
            located: FxHashMap::default(),
            is_survey,
        }
    }

    fn finish(mut self, roots: Vec<NodeIndex>) -> Result<()> {
        while !self.frontier.is_empty() {
            self.expand();
        }
        self.plan.break_cycles()?;
        self.plan.put_in_order(&roots);
        self.plan.trees.push((self.catalogs[0].target.clone(), self.catalogs[0].tree.clone()));
        Ok(())
    }

    fn add_named(&mut self, named: Vec<NamedRecipe>) -> Result<Vec<NodeIndex>> {
        let (mut roots, mut made) = (Vec::new(), Vec::new());
        for NamedRecipe { recipe, choices, robot, rebuild } in named {
            let node =
                self.catalogs[0].named_node(recipe.clone(), choices).map_err(|error| error.within(&recipe.origin))?;
            let index = self.insert(node);
            let node = &mut self.plan.graph[index];
            node.requested = true;
            node.robot |= robot;
            node.rebuild |= rebuild && node.installed;
            node.from_source |= rebuild;
            roots.push(index);
            made.push((recipe, node.module.full()));
        }
        refuse_rivals(self.plan, &made).map(|()| roots)
    }

    /// Gives the index of the node of that tree and module, which is this one unless there is one already.
    fn insert(&mut self, node: Node) -> NodeIndex {
        let (folder, name) = (node.tree.all_modules(), node.module.full());
        if let Some(index) = self.plan.index_of(&folder, &name) {
            return index;
        }
        // What a GPU's tree leaves to its CPU's is listed with that.
        let is_cpus =
            |(_, tree): &(_, Arc<Tree>)| self.catalogs[0].target.gpu().is_some() && tree.modules == node.tree.modules;
        let section = self.plan.trees.iter().position(is_cpus).unwrap_or(self.plan.trees.len());
        let index = self.plan.graph.add_node(Node { section, ..node });
        self.plan.graph[index].index = index;
        self.plan.by_module.entry(folder).or_default().insert(name, index);
        self.frontier.push(index);
        index
    }

    /// The place of the catalog for this target and tree, which is made on first use.
    fn catalog_for(&mut self, target: &Arc<Target>, tree: &Arc<Tree>) -> usize {
        let fits = |catalog: &Catalog| catalog.target.name == target.name && catalog.tree.modules == tree.modules;
        self.catalogs.iter().position(fits).unwrap_or_else(|| {
            self.catalogs.push(Catalog::new(self.catalogs[0].source, target.clone(), tree.clone()));
            self.catalogs.len() - 1
        })
    }

    /// Adds the edges of the frontier. The nodes that are new make the next one.
    fn expand(&mut self) {
        let mut frontier = Vec::new();
        for index in std::mem::take(&mut self.frontier) {
            let (target, tree) = (self.plan.graph[index].target.clone(), self.plan.graph[index].tree.clone());
            frontier.push((index, self.catalog_for(&target, &tree)));
        }
        self.reload(&frontier);

        let (catalogs, plan) = (&self.catalogs, &*self.plan);
        let mut resolve = |node: &Node, catalog: &Catalog| match &node.recipe {
            Some(recipe) => {
                self.known.take(recipe, &node.choices).map_or_else(|| catalog.resolve(recipe, &node.choices), Ok)
            }
            None => Ok(node.needs_on_record()),
        };
        let resolved: Vec<_> =
            frontier.iter().map(|&(index, at)| (index, at, resolve(&plan.graph[index], &catalogs[at]))).collect();

        let mut seen = FxHashSet::default();
        let unknown: Vec<_> = resolved
            .iter()
            .flat_map(|(index, at, needs)| needs.iter().flatten().map(|need| (&plan.graph[*index], *at, need)))
            .map(|(user, at, need)| (user, need, sought(user, at, need)))
            .filter(|(_, _, sought)| !self.located.contains_key(sought) && seen.insert(sought.clone()))
            .collect();
        let located: Vec<_> = unknown
            .into_par_iter()
            .with_min_len(WORTH_A_THREAD)
            .map(|(user, need, sought)| {
                let own = &catalogs[sought.0];
                let of_cpu = own.tree.without_gpu().filter(|_| own.leaves_to_cpu(user, need));
                let catalog =
                    of_cpu.and_then(|tree| catalogs.iter().find(|it| it.tree.modules == tree.modules)).unwrap_or(own);
                let recorded = sought.2.as_deref().filter(|folder| *folder != catalog.tree.all_modules());
                (catalog.locate(plan, user, need, recorded), sought)
            })
            .collect();
        for (located, sought) in located {
            let index = match located {
                Located::Known(index) => index,
                Located::New(node) => self.insert(*node),
            };
            self.located.insert(sought, index);
        }
        for (index, at, needs) in resolved {
            match needs {
                Ok(needs) => self.connect(index, at, &needs),
                Err(error) => self.plan.graph[index].problem = Some(error),
            }
        }
    }

    /// Gives surveyed nodes their recipes.
    fn reload(&mut self, frontier: &[(NodeIndex, usize)]) {
        let (graph, catalogs, is_survey) = (&self.plan.graph, &self.catalogs, self.is_survey);
        let reload = |&(index, at): &(NodeIndex, usize)| {
            let node = &graph[index];
            // Otherwise its toolchain's recipe may be out of reach as well, and its dependencies would be misread.
            let may_reload = is_survey || catalogs[at].has(&node.name, node.install.as_ref()?.full_version());
            let is_bare = node.standing == Standing::Surveyed && node.recipe.is_none() && node.problem.is_none();
            (is_bare && may_reload).then(|| (index, catalogs[at].reload(node)))
        };
        let surveyed = frontier.iter().filter(|(index, _)| graph[*index].standing == Standing::Surveyed);
        let reloaded: Vec<_> = surveyed.collect::<Vec<_>>().into_par_iter().filter_map(reload).collect();
        for (index, reloaded) in reloaded {
            self.plan.graph[index].take_up(reloaded);
        }
    }

    fn connect(&mut self, user: NodeIndex, catalog: usize, needs: &[Resolved]) {
        let mut edges = FxHashMap::default();
        for need in needs {
            let needed = self.located[&sought(&self.plan.graph[user], catalog, need)];
            let edge = *edges.entry(needed).or_insert_with(|| self.plan.graph.add_edge(user, needed, need.edge));
            if self.plan.graph[edge] == Edge::Build {
                self.plan.graph[edge] = need.edge;
            }
        }
    }
}

fn sought(user: &Node, catalog: usize, need: &Resolved) -> Sought {
    let on_record = user.found.iter().filter(|_| !user.from_source).filter_map(Found::record);
    let same = on_record.flat_map(|record| &record.dependencies).find(|known| known.module == need.module);
    (catalog, need.module.full(), same.and_then(|known| known.elsewhere.clone()))
}

/// Two recipes that differ cannot both have their way with one install or one module.
fn refuse_rivals(plan: &Plan, made: &[(Arc<Recipe>, String)]) -> Result<()> {
    let mut by_name: FxHashMap<String, &Arc<Recipe>> = FxHashMap::default();
    for (recipe, module) in made {
        for name in [format!("the module {module}"), format!("the install {}", recipe.install_id())] {
            let first = *by_name.entry(name.clone()).or_insert(recipe);
            let identity = |recipe: &Recipe| plan.fingerprints.of_recipe(recipe, &|_| true);
            let is_same =
                || Ok::<_, Error>(first.dependencies == recipe.dependencies && identity(first)? == identity(recipe)?);
            if !Arc::ptr_eq(first, recipe) && !is_same()? {
                return Err(Error::new(format!("{} and {} differ, and both make {name}", first.origin, recipe.origin))
                    .help("name only one of them, or give one a versionsuffix"));
            }
        }
    }
    Ok(())
}
