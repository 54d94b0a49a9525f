//! The node that a recipe or a dependency stands for, in the tree or in a layer below it.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use petgraph::graph::NodeIndex;

use super::resolve::{Resolved, full_version};
use super::{Catalog, Choices, Node, Plan, Provenance, Standing};
use crate::arch::Target;
use crate::easybuild::Names;
use crate::error::{Error, Result};
use crate::files::is_same_folder;
use crate::recipe::{ModuleName, Package, Recipe};
use crate::store::{Found, GPU_TREES, Layer, Tree};

pub(super) enum Located {
    Known(NodeIndex),
    New(Box<Node>),
}

impl Node {
    fn bare(name: &str, version: &str, module: ModuleName, target: Arc<Target>, tree: Arc<Tree>) -> Self {
        Self {
            name: name.to_owned(),
            version: version.to_owned(),
            module,
            install: None,
            recipe: None,
            target,
            tree,
            found: None,
            requested: false,
            installed: false,
            rebuild: false,
            section: 0,
            index: NodeIndex::end(),
            standing: Standing::Described,
            from_source: false,
            robot: false,
            problem: None,
            choices: Choices::default(),
            passed_over: Vec::new(),
            opens: Vec::new(),
            tops: Vec::new(),
            identity: OnceLock::new(),
            earlier_inputs: OnceLock::new(),
        }
    }

    fn with(self, found: Option<Found>) -> Self {
        Self { installed: found.as_ref().is_some_and(Found::is_usable), found, ..self }
    }

    /// A module of `tree` as its record describes it. A recipe may ask what its target is, so it keeps the one that it
    /// was built for; `usual` is that with the command's flags, if it has the same name.
    pub(super) fn on_record(found: Found, usual: &Arc<Target>, tree: Arc<Tree>, standing: Standing) -> Option<Self> {
        let record = found.record()?;
        let other = Target::named(&record.target).ok().filter(|_| record.target != usual.name);
        let target = other.map_or_else(|| usual.clone(), Arc::new);
        let Provenance { choices, passed_over, .. } = Provenance::of(record);
        let node = Self {
            install: Some(record.install.clone()),
            standing,
            choices,
            passed_over: passed_over.unwrap_or_default(),
            ..Self::bare(&record.name, &record.version, found.module.clone(), target, tree)
        };
        Some(node.with(Some(Found { is_own: true, ..found })))
    }

    /// For a node that has no recipe.
    pub(super) fn needs_on_record(&self) -> Vec<Resolved> {
        self.judged().iter().flat_map(|installed| &installed.record.dependencies).map(Resolved::of).collect()
    }
}

impl Catalog<'_> {
    fn node_for(&self, recipe: Arc<Recipe>, choices: Choices) -> Result<Node> {
        let names = self.names(&recipe, &choices.naming)?;
        let (module, Names { opens, tops, .. }) = (names.module(recipe.hidden || choices.hidden), names);
        let bare = Node::bare(&recipe.main.name, &recipe.main.version, module, self.target.clone(), self.tree.clone());
        Ok(Node { install: Some(recipe.install_id()), recipe: Some(recipe), opens, tops, choices, ..bare })
    }

    /// As under EasyBuild, a module on `MODULEPATH` will do. But who names a recipe for a target, or on top of a
    /// target's tree, wants a build of their own.
    pub(super) fn named_node(&self, recipe: Arc<Recipe>, choices: Choices) -> Result<Node> {
        let passed_over = self.passed_over(&recipe);
        let node = Node { passed_over, ..self.node_for(recipe, choices)? };
        let is_for_a_target = |found: &Found| {
            self.tree.cpu.is_some()
                || self.tree.layers.iter().any(|one| one.folder == found.folder && one.cpu.is_some())
        };
        let found = node.look_up().filter(|found| found.is_own || !is_for_a_target(found));
        Ok(node.with(found))
    }

    /// `recorded` is the layer in which the record of `user` says that this dependency lies.
    pub(super) fn locate(&self, plan: &Plan, user: &Node, need: &Resolved, recorded: Option<&Path>) -> Located {
        let own_folder = self.tree.all_modules();
        let known = plan.index_of(&own_folder, &need.module.full());
        if let Some(index) = known.filter(|index| recorded.is_none() || plan.graph[*index].found.is_some()) {
            return Located::Known(index);
        }
        let mut node = self.node_needed_by(user, need);
        let install = node.install.as_ref();
        let mut found = self.tree.look_up_own(&node.module, install);
        let recorded = recorded.map(|folder| Layer { folder: folder.to_owned(), cpu: None, external_only: false });
        // What depends on CUDA and lies in a CPU's tree may have been built for any GPU.
        let is_gpus = self.tree.without_gpu().is_some();
        let suits = |layer: &&Layer| !is_gpus || layer.folder.ancestors().any(|folder| folder.ends_with(GPU_TREES));
        for layer in recorded.iter().chain(&self.tree.layers).filter(suits) {
            if found.is_some() {
                break;
            }
            // An earlier target of this run may be about to build it.
            let planned = plan.index_of(&layer.folder, &node.module.full()).map(|index| &plan.graph[index]);
            if let Some(below) =
                planned.filter(|below| !layer.external_only && below.is_in_scope() && below.is_wanting())
            {
                return Located::Known(below.index);
            }
            let is_recorded = Some(layer) == recorded.as_ref();
            found = self.tree.look_up_in(layer, &node.module, install, (!is_recorded).then_some(&*self.target));
        }
        if let Some(on_record) =
            found.as_ref().filter(|_| install.is_some()).and_then(|found| self.place(user, &node, found))
        {
            return Located::New(Box::new(on_record));
        }
        node = node.with(found);
        match &need.package {
            None => {
                node.installed |= self.has_default_version(&node.name);
                node.problem = (!node.installed).then(|| self.absent_external(&node.name));
            }
            Some(package) if !node.installed && node.recipe.is_none() && node.problem.is_none() => {
                node.problem = Some(self.absent_recipe(user, need, package, node.damage()));
            }
            Some(_) => {}
        }
        Located::New(Box::new(node))
    }

    /// The node for a module of ebb's that the command does not describe: one in a layer, or one below such a one.
    fn place(&self, user: &Node, node: &Node, found: &Found) -> Option<Node> {
        let record = found.record().filter(|_| found.is_usable())?;
        if found.is_own {
            let is_described = user.standing == Standing::Described || node.problem.is_some();
            return Node::on_record(found.clone(), &self.target, self.tree.clone(), user.standing)
                .filter(|_| !is_described);
        }
        let below = self.tree.layers.iter().skip_while(|layer| layer.folder != found.folder).skip(1).cloned().collect();
        let sibling =
            self.tree.sibling(&record.target).filter(|tree| is_same_folder(&tree.all_modules(), &found.folder));
        let (tree, standing) = match sibling.filter(|_| user.standing != Standing::Borrowed) {
            Some(tree) => (tree, Standing::Surveyed),
            None => (Tree::around(record.software(), &found.folder), Standing::Borrowed),
        };
        Node::on_record(found.clone(), &self.target, Arc::new(Tree { layers: below, ..tree }), standing)
    }

    /// It has not been looked up yet, since its recipe may hide or rename its module.
    fn node_needed_by(&self, user: &Node, need: &Resolved) -> Node {
        let package = need.package.as_ref();
        let attempt = need.borrowed.as_ref().map(|(_, attempt)| attempt.clone()).unwrap_or_default();
        let choices =
            Choices { hidden: package.is_some_and(|package| package.hidden), attempt, ..user.choices.clone() };
        let loaded = match package.filter(|_| user.standing != Standing::Borrowed) {
            Some(package) => self.recipe_needed(need, package),
            None => Ok(None),
        };
        let node = loaded.and_then(|found| found.map(|recipe| self.node_for(recipe, choices.clone())).transpose());
        let problem = match node {
            // A record gives the very name that was used.
            Ok(Some(node)) if user.recipe.is_none() => {
                return Node { standing: user.standing, module: need.module.clone(), ..node };
            }
            Ok(Some(node)) => return Node { standing: user.standing, ..node },
            other => other.err(),
        };
        let (target, tree) = (self.target.clone(), self.tree.clone());
        let (name, version) = package.map_or((&need.module.short, ""), |package| (&package.name, &package.version));
        let bare = Node::bare(name, version, need.module.clone(), target, tree);
        Node { install: need.install.clone(), standing: user.standing, choices, problem, ..bare }
    }

    pub(super) fn recipe_needed(&self, need: &Resolved, package: &Package) -> Result<Option<Arc<Recipe>>> {
        let (name, version) = (&package.name, full_version(package, &need.toolchain));
        let found = match &need.borrowed {
            Some((origin, attempt)) => Some(self.load_as_tried(origin, attempt)?),
            None => self.recipe(name, &version)?,
        };
        match found {
            Some(recipe) if recipe.main.name != *name || recipe.full_version() != version => {
                let real = format!("{}-{}", recipe.main.name, recipe.full_version());
                Err(Error::new(format!("{} is named for {name}-{version}, but it makes {real}", recipe.origin))
                    .help("rename the file, or correct its name, version, toolchain or versionsuffix"))
            }
            found => Ok(found),
        }
    }

    /// An external module may be named without its version.
    fn has_default_version(&self, name: &str) -> bool {
        let has_versions = |folder: &Path| folder.join(name).read_dir().is_ok_and(|mut all| all.next().is_some());
        self.tree.module_folders().any(|folder| has_versions(&folder))
    }
}
