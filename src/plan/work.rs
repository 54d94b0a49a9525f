//! Which nodes a run has to build, and the job for each.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use petgraph::graph::NodeIndex;

use super::{Job, Node, Plan, Previous, Provenance, Standing, Work};
use crate::error::{Error, Exit, Result};
use crate::recipe::{ModuleName, Recipe};
use crate::store::{Edge, Found, Inputs, Need, Receipt};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Select {
    /// What is not installed, or is to be rebuilt.
    Needed,
    /// That, and the named recipes even if they are installed.
    Named,
}

impl Plan {
    /// Refuses, before anything starts, what is missing or cannot be built.
    pub fn work(&self, select: Select) -> Result<Work> {
        let nodes = self.to_build(select);
        let can_build = |node: &Node| {
            node.is_in_scope()
                && node.standing != Standing::Borrowed
                && node.problem.is_none()
                && node.recipe.as_ref().is_some_and(|recipe| recipe.is_buildable())
        };
        let stuck: Vec<_> = nodes.iter().copied().filter(|node| !can_build(node)).collect();
        if let Some(error) = self.obstacles(&stuck) {
            return Err(error);
        }

        let numbers: HashMap<_, _> = nodes.iter().enumerate().map(|(number, node)| (node.index, number)).collect();
        let mut work = Work::default();
        // The nearest jobs at or below each node: a job also waits for a rebuild below a module that stays.
        let mut nearest: HashMap<NodeIndex, BTreeSet<usize>> = HashMap::new();
        for node in self.in_order() {
            let needed = self.graph.neighbors(node.index).filter_map(|needed| nearest.get(&needed));
            let mut jobs: BTreeSet<usize> = needed.flatten().copied().collect();
            if let Some(number) = numbers.get(&node.index) {
                work.jobs.push(self.job(node)?);
                work.waits_for.push(jobs.into_iter().collect());
                jobs = BTreeSet::from([*number]);
            }
            nearest.insert(node.index, jobs);
        }
        Ok(work)
    }

    /// Fails on a dependency that the plan cannot show: one with no recipe, or with a broken one.
    pub fn check_complete(&self) -> Result<()> {
        let broken = |node: &&Node| node.is_in_scope() && !node.is_external() && node.problem.is_some();
        let nodes: Vec<_> = self.to_build(Select::Needed).into_iter().filter(broken).collect();
        self.obstacles(&nodes).map_or(Ok(()), Err)
    }

    /// The faults that stand in no build's way, or only in a real one's.
    pub fn lesser_problems(&self) -> impl Iterator<Item = &str> {
        let nodes = self.in_order().filter(|node| node.is_in_scope() && !node.installed);
        nodes.filter_map(|node| Some(node.problem.as_ref()?.message.as_str()))
    }

    /// The recipes whose sources this run is about: the named ones, and those that it would build. Each comes
    /// with the group that it is closed to.
    pub fn recipes(&self) -> Result<Vec<(Arc<Recipe>, Option<String>)>> {
        self.check_complete()?;
        let nodes = self.to_build(Select::Named).into_iter().filter(|node| node.is_in_scope());
        Ok(nodes
            .filter_map(|node| node.recipe.as_ref().map(|one| (one.clone(), self.restrictions(node, one, None).0)))
            .collect())
    }

    /// In the plan's order. It holds the direct dependencies that are absent even where they may not be built.
    pub(super) fn to_build(&self, select: Select) -> Vec<&Node> {
        let mut needed = HashSet::new();
        let mut nodes = Vec::new();
        for node in self.in_order().rev() {
            let chosen = match (node.requested, select) {
                (true, Select::Named) => true,
                (true, Select::Needed) => node.is_wanting(),
                (false, _) => node.rebuild || !node.installed && needed.contains(&node.index),
            };
            if chosen {
                nodes.push(node);
            }
            if chosen && node.is_in_scope() {
                needed.extend(self.graph.neighbors(node.index));
            } else if node.requested || needed.contains(&node.index) {
                // A module cannot be loaded without these.
                let loaded =
                    self.graph.neighbors(node.index).filter(|index| node.is_known_to_load(&self.graph[*index]));
                needed.extend(loaded);
            }
        }
        nodes.reverse();
        nodes
    }

    pub fn job(&self, node: &Node) -> Result<Job> {
        let Some(recipe) = node.recipe.clone() else {
            return Err(Error::new(format!("{} has no recipe", node.module)).exit(Exit::RecipeNotFound));
        };
        let mut needs = self.needs(node);
        let mut preloaded = Vec::new();
        if let Some(&(Edge::Toolchain, toolchain)) = needs.first().filter(|_| !node.module.subdir.is_empty()) {
            // In a hierarchy a module loads its toolchain's members, and not the toolchain.
            let members = self.needs(toolchain).into_iter().filter(|(edge, _)| *edge != Edge::Build);
            let is_listed =
                |member: &Node| needs.iter().any(|(edge, need)| need.index == member.index && *edge != Edge::Build);
            let members: Vec<_> =
                members.filter(|(_, member)| !is_listed(member)).map(|(_, member)| (Edge::Toolchain, member)).collect();
            needs.splice(1..1, members);
            preloaded = self.preloaded(node, toolchain);
        }
        let need = |(edge, needed): (Edge, &Node)| {
            let need = self.need(node, edge, needed)?;
            let counts = self.graph.contains_edge(node.index, needed.index);
            Ok(Need { fingerprint: need.fingerprint.filter(|_| counts), ..need })
        };
        let (identity, install) = (self.identity(node)?.clone(), recipe.install_id());
        let passed_over = Some(node.passed_over.clone());
        let provenance = Provenance { choices: node.choices.clone(), folders: self.folders.clone(), passed_over };
        // The install may be there under another module's name. One that cannot be read is replaced like any folder.
        let receipt =
            Receipt::read(&node.tree.installdir(&install)).ok().flatten().filter(|old| old.install == install);
        let (group, closed_before) = self.restrictions(node, &recipe, receipt.as_ref());
        let was_requested = receipt.as_ref().map_or(node.requested, |old| old.requested);
        Ok(Job {
            group,
            closed_before,
            is_refresh: node.standing == Standing::Surveyed,
            local_files: self.fingerprints.fetcher.local_files(&recipe)?,
            previous: receipt.as_ref().map(|receipt| self.previous(node, receipt)).transpose()?,
            recipe,
            target: node.target.clone(),
            tree: node.tree.clone(),
            install,
            module: node.module.clone(),
            dependencies: needs.into_iter().map(need).collect::<Result<_>>()?,
            opens: node.opens.clone(),
            tops: node.tops.clone(),
            preloaded,
            inputs: identity.files,
            module_inputs: identity.environment,
            part_hashes: identity.parts,
            earlier_inputs: self.earlier_inputs(node)?.cloned(),
            // Only a folder whose name is not UTF-8 fails here, and then the receipt does without.
            planned_with: serde_json::to_value(provenance).unwrap_or_default(),
            requested: was_requested || node.requested && node.standing == Standing::Described,
            rebuild: node.rebuild,
            from_source: node.from_source,
        })
    }

    fn previous(&self, node: &Node, receipt: &Receipt) -> Result<Previous> {
        let on_file = node.judged().filter(|ours| ours.has_record && ours.record.install_hash == receipt.hash);
        let record = on_file.map(|ours| &ours.record);
        let (environment, known_as) =
            record.map_or((&receipt.module_inputs, &receipt.known_as), |record| (&record.inputs, &record.known_as));
        let known_as = known_as.iter().cloned().chain([Inputs::fingerprint(&receipt.hash, environment)]).collect();
        let then = self.as_built(node, receipt, record)?;
        Ok(Previous { hash: receipt.hash.clone(), inputs: then.files, module_inputs: then.environment, known_as })
    }

    /// The group that the job's install is closed to, and the permissions that the one before it lacked. Its records
    /// tell those, and so does its folder, which EasyBuild or a person may have closed.
    fn restrictions(&self, node: &Node, recipe: &Recipe, old: Option<&Receipt>) -> (Option<String>, u32) {
        let own = recipe.param("group").items().first().and_then(|name| name.as_str()).map(str::to_owned);
        let record = node.found.as_ref().filter(|found| found.is_own).and_then(Found::record);
        let (group, umask) =
            old.map(|old| (&old.group, old.umask)).or(record.map(|one| (&one.group, one.umask))).unzip();
        let (group, umask) = (group.cloned().flatten(), umask.flatten().unwrap_or(0));
        let installdir = node.tree.installdir(&recipe.install_id());
        let folder = installdir.metadata().ok().filter(|_| installdir.join("easybuild").try_exists().unwrap_or(true));
        let lacking = folder.as_ref().map_or(0, |meta| !meta.mode() & 0o055);
        let by_folder = folder.filter(|_| lacking == 0o005 && umask & 0o004 == 0).map(|meta| meta.gid().to_string());
        // A recipe that no longer names its group opens the install on purpose.
        let was_the_recipes = old.is_some_and(|old| old.inputs.0.contains_key("recipe parameter group"));
        let inherited = group.or(by_folder).filter(|_| !was_the_recipes);
        let group = own.or_else(|| self.fingerprints.settings.group.clone()).or(inherited);
        (group.filter(|name| !name.is_empty()), umask & 0o055 | if lacking & 0o040 == 0 { 0 } else { lacking })
    }

    /// The modules that open the way to `node`'s folder, the innermost first.
    pub fn openers<'a>(&'a self, node: &'a Node) -> Vec<&'a Node> {
        let direct = self.needs(node);
        let mut near: Vec<&Node> = direct.iter().map(|(_, need)| *need).collect();
        if let Some((Edge::Toolchain, toolchain)) = direct.first() {
            let members = self.needs(toolchain).into_iter().filter(|(edge, _)| *edge != Edge::Build);
            near.splice(1..1, members.map(|(_, member)| member));
        }
        let (mut openers, mut folder) = (Vec::<&Node>::new(), &node.module.subdir);
        while let Some(opener) = near
            .iter()
            .find(|need| need.opens.contains(folder) && openers.iter().all(|known| known.index != need.index))
        {
            openers.push(opener);
            folder = &opener.module.subdir;
        }
        openers
    }

    /// The toolchain, the modules that open the way to `node`'s folder, and all that those load.
    fn preloaded(&self, node: &Node, toolchain: &Node) -> Vec<ModuleName> {
        let mut pending = self.openers(node);
        let mut modules = BTreeSet::new();
        while let Some(loaded) = pending.pop() {
            if modules.insert(loaded.module.clone()) {
                pending.extend(
                    self.needs(loaded).into_iter().filter(|(edge, _)| *edge != Edge::Build).map(|(_, need)| need),
                );
            }
        }
        modules.insert(toolchain.module.clone());
        modules.into_iter().collect()
    }
}
