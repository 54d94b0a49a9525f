//! Uninstalling: which modules point at an install, what still needs it, and removing it without using disk space.
//!
//! An empty marker stands in for a journal. While it is there, whoever finds it goes on with the removal.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use petgraph::graph::{DiGraph, NodeIndex};

use super::changes::{Change, beside, remove_empty_parent, rename_if_present};
use super::inventory::{Inventory, modules_in};
use super::journal::Journal;
use super::leftovers::{discard, keeping_place, retire};
use super::lookup::{Found, Installed, State};
use super::marks;
use super::module_record::ModuleRecord;
use super::publication::withdraw;
use super::receipt::{Need, Receipt};
use super::tree::{Tree, state_of};
use crate::checksum::sha256;
use crate::error::{Error, Result};
use crate::event::Reporter;
use crate::files::{Modes, Stored, is_present, is_same_folder, list, remove_all};
use crate::recipe::InstallId;

pub(super) const MARKER_ENDING: &str = "uninstall";

/// Tells whoever uninstalls from `software` to look at this tree's modules. A tree that is closed to us goes without.
pub fn register_user(tree: &Tree, software: &Path, modes: Modes) {
    let folder = tree.all_modules().display().to_string();
    let path = state_of(software).join("users").join(&sha256(&folder)[..16]);
    if !path.is_symlink() && software.is_dir() {
        let _ = Change::Link { path, target: folder.into() }.make(modes);
    }
}

/// Every module that may point at, or need, an install of some trees.
pub struct Surroundings {
    pub modules: Vec<Found>,
    pub without_module: Vec<Receipt>,
}

/// An install that is to go, with all modules that point at it.
pub struct Leaving<'a> {
    pub tree: &'a Tree,
    pub install: InstallId,
    pub modules: Vec<&'a Found>,
}

/// A folder by its real path, so that two spellings of it are equal.
fn real(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap_or_else(|_| folder.to_owned())
}

impl Surroundings {
    /// The trees' own modules, those of their layers, and those of the trees that were built on them.
    pub fn of(trees: &[Tree]) -> Self {
        let mut all = Self { modules: Vec::new(), without_module: Vec::new() };
        let mut seen = BTreeSet::new();
        for tree in trees.iter().filter(|tree| seen.insert(real(&tree.all_modules()))) {
            let Inventory { modules, without_module, .. } = tree.inventory();
            all.modules.extend(modules);
            all.without_module.extend(without_module);
        }
        for tree in trees {
            for folder in
                tree.other_module_trees().chain(tree.module_folders()).filter(|folder| seen.insert(real(folder)))
            {
                all.modules.extend(modules_in(&folder, BTreeMap::new()));
            }
        }
        // An install may be closed to this user, while its module's record still tells what it needs.
        for found in all.modules.iter_mut().filter(|found| matches!(found.state, State::Unreadable(_))) {
            if let Some(record) = ModuleRecord::load(&found.folder, &found.module).ok().and_then(Stored::whole) {
                let (why, installdir) = ("it cannot be read".to_owned(), record.installdir.clone());
                found.state = State::Damaged { why, installdir, record: Some(Box::new(record)) };
            }
        }
        all
    }

    /// Fails if a tree that was built on one of `trees` is closed to this user, so that its needs cannot be known.
    pub fn check_in_sight(trees: &[Tree]) -> Result<()> {
        let is_closed =
            |folder: &Path| folder.read_dir().is_err_and(|cause| cause.kind() == ErrorKind::PermissionDenied);
        let links = trees.iter().flat_map(|tree| list(&tree.state().join("users")));
        match links.filter_map(|link| Some((link.read_link().ok()?, link))).find(|(folder, _)| is_closed(folder)) {
            None => Ok(()),
            Some((folder, link)) => {
                Err(Error::new(format!("cannot tell what the modules in {} need", folder.display()))
                    .detail("they were built on this tree, and you may not read them")
                    .help(format!("ask their owner, or remove the link {} to go on without knowing", link.display())))
            }
        }
    }

    /// The installs with their modules, each before those that it needs; or an error that names what would be left
    /// without a dependency.
    pub fn order<'a>(&'a self, installs: &[(&'a Tree, InstallId)]) -> Result<Vec<Leaving<'a>>> {
        let mut graph = DiGraph::<Leaving, ()>::new();
        let mut by_id: HashMap<&InstallId, Vec<NodeIndex>> = HashMap::new();
        for (tree, install) in installs {
            let node = graph.add_node(Leaving { tree, install: install.clone(), modules: Vec::new() });
            by_id.entry(install).or_default().push(node);
        }
        let with_id = |install: Option<&InstallId>| install.and_then(|id| by_id.get(id)).into_iter().flatten().copied();
        let mut users = Vec::new();
        for found in &self.modules {
            let software = found.installdir().and_then(|folder| folder.ancestors().nth(2));
            let points_at = |node: &NodeIndex| {
                let tree = graph[*node].tree;
                found.folder == tree.all_modules() || software.is_some_and(|one| is_same_folder(one, &tree.software))
            };
            let own = with_id(found.install().as_ref()).find(points_at);
            own.into_iter().for_each(|node| graph[node].modules.push(found));
            let of_files = found.ours().into_iter().flat_map(|ours| ours.receipt.needs());
            let leant_on = found.ours().map(|ours| ours.receipt.leans_on()).unwrap_or_default();
            let needs = found.record().into_iter().flat_map(|one| &one.dependencies).chain(of_files);
            let is_linked = |need: &Need| need.install.as_ref().is_some_and(|install| leant_on.contains(install));
            let needs: Vec<&Need> = needs.filter(|need| need.is_loaded_at_run_time() || is_linked(need)).collect();
            users.push((found.module.full(), own, software, Some(&*found.folder), needs));
        }
        for receipt in &self.without_module {
            let software = receipt.installdir.ancestors().nth(2);
            let is_it = |node: &NodeIndex| software.is_some_and(|one| is_same_folder(one, &graph[*node].tree.software));
            let own = with_id(Some(&receipt.install)).find(is_it);
            users.push((
                receipt.install.to_string(),
                own,
                software,
                None,
                receipt.needs().filter(|need| need.is_loaded_at_run_time()).collect(),
            ));
        }

        let mut left_behind: BTreeMap<NodeIndex, BTreeSet<String>> = BTreeMap::new();
        for (name, own, software, folder, needs) in users {
            for need in needs {
                let is_meant = |leaving: &Leaving| match &need.elsewhere {
                    Some(other) => leaving.has_module_in(other),
                    None => {
                        software.is_some_and(|one| is_same_folder(one, &leaving.tree.software))
                            || folder.is_some_and(|folder| leaving.has_module_in(folder))
                    }
                };
                match (with_id(need.install.as_ref()).find(|node| is_meant(&graph[*node])), own) {
                    (Some(needed), Some(user)) => drop(graph.add_edge(user, needed, ())),
                    (Some(needed), None) => {
                        let place = folder.filter(|folder| *folder != graph[needed].tree.all_modules());
                        let place = place.map(|folder| format!(" in {}", folder.display())).unwrap_or_default();
                        left_behind.entry(needed).or_default().insert(name.clone() + &place);
                    }
                    (None, _) => {}
                }
            }
        }
        self.add_users_by_text(&graph, &mut left_behind);
        if let Some((needed, users)) = left_behind.pop_first() {
            return Err(Error::new(format!("cannot uninstall {}, because these depend on it:", graph[needed].label()))
                .details(users)
                .help("uninstall them first, or name them in the same command"));
        }
        let order: Vec<_> = petgraph::algo::kosaraju_scc(&graph).into_iter().rev().flatten().collect();
        let mut nodes: Vec<_> = graph.into_nodes_edges().0.into_iter().map(|node| Some(node.weight)).collect();
        Ok(order.into_iter().filter_map(|node| nodes[node.index()].take()).collect())
    }

    /// What a module loads that has no record, or has been edited, only its text can tell.
    fn add_users_by_text(&self, graph: &DiGraph<Leaving, ()>, users: &mut BTreeMap<NodeIndex, BTreeSet<String>>) {
        let mut by_name: HashMap<&str, Vec<(&Path, NodeIndex)>> = HashMap::new();
        for node in graph.node_indices() {
            for found in &graph[node].modules {
                by_name.entry(&found.module.short).or_default().push((&found.folder, node));
            }
        }
        let present: HashSet<_> = self.modules.iter().map(|found| (&*found.folder, &*found.module.short)).collect();
        let leaving = |name: &str| by_name.get(name).into_iter().flatten();
        let is_leaving = |found: &Found| leaving(&found.module.short).any(|(folder, _)| *folder == found.folder);
        for found in
            self.modules.iter().filter(|found| !found.ours().is_some_and(Installed::tells_all) && !is_leaving(found))
        {
            for name in loaded_by(&found.text) {
                // A folder that has no module of that name takes it from a layer.
                let has_its_own = present.contains(&(&*found.folder, name));
                for (folder, node) in leaving(name).filter(|(folder, _)| *folder == found.folder || !has_its_own) {
                    let place =
                        if *folder == found.folder { String::new() } else { format!(" in {}", found.folder.display()) };
                    users.entry(*node).or_default().insert(found.module.full() + &place);
                }
            }
        }
    }
}

/// The words of the lines that load a module.
pub(super) fn loaded_by(text: &str) -> impl Iterator<Item = &str> {
    const COMMANDS: [&str; 6] = ["load", "depends_on", "depends-on", "prereq", "always_load", "always-load"];
    fn words(line: &str) -> impl Iterator<Item = &str> {
        line.split(|c: char| c.is_whitespace() || "(),\"'".contains(c))
    }
    text.lines().filter(|line| words(line).any(|word| COMMANDS.contains(&word))).flat_map(words)
}

impl Leaving<'_> {
    fn has_module_in(&self, folder: &Path) -> bool {
        // A class's folder holds links into `all`.
        let folder = Tree::around(&self.tree.software, folder).all_modules();
        is_same_folder(&folder, &self.tree.all_modules())
            || self.modules.iter().any(|found| is_same_folder(&found.folder, &folder))
    }

    fn label(&self) -> String {
        self.tree.cpu.as_ref().map_or_else(|| self.install.to_string(), |cpu| format!("{} ({cpu})", self.install))
    }

    /// The caller holds the lease. Modules go first, so that none is ever left pointing at nothing.
    pub fn remove(&self, modes: Modes, reporter: &dyn Reporter) -> Result<()> {
        let marker = marker(self.tree, &self.install);
        // Even an empty file may not fit.
        let _ = Modes { sticky: false, ..modes }.make_folders(&Journal::folder(&self.tree.state()));
        let _ = std::fs::write(&marker, "");
        self.take_apart(modes, reporter).and(remove_all(&marker))
    }

    fn take_apart(&self, modes: Modes, reporter: &dyn Reporter) -> Result<()> {
        let link = self.tree.installdir(&self.install);
        let installdir = self.tree.moved_to(&self.install).unwrap_or_else(|| link.clone());
        let old = beside(&installdir, "old");
        if is_present(&installdir) {
            // Whoever cannot remove the files must not take the modules away.
            let folder = installdir.parent().unwrap_or(&installdir);
            let access = rustix::fs::access(folder, rustix::fs::Access::WRITE_OK);
            access.map_err(|cause| Error::io("remove", &installdir, &cause.into()))?;
        }
        let mut rewrites = Vec::new();
        for found in &self.modules {
            for (file, _) in found.files_by_hand() {
                let place = keeping_place(&found.folder, &file, reporter);
                let kept = modes.make_folders(place.parent().unwrap_or(&place));
                kept.and_then(|()| rename_if_present(&file, &place))
                    .unwrap_or_else(|error| reporter.warn(error.message));
            }
            let mut changes = withdraw(&found.folder, &found.module);
            // Taking an alias out of its file needs space, which the install's files are about to free.
            let needs_space = changes.iter().position(|change| change.drafted().is_some());
            rewrites.extend(changes.split_off(needs_space.unwrap_or(changes.len())));
            match changes.iter().try_for_each(|change| change.make(modes)) {
                Err(error) if !found.is_own => reporter.warn(format!("{}; it will point at nothing", error.message)),
                made => made?,
            }
        }
        super::previous::remove(self.tree, &self.install, reporter)?;
        rename_if_present(&installdir, &old)?;
        retire(&old, &installdir, reporter)?;
        [Receipt::path_for_link(&link), link, beside(&installdir, "unfinished")]
            .iter()
            .try_for_each(|path| discard(path, reporter))?;
        remove_empty_parent(&self.tree.installdir(&self.install));
        rewrites.iter().try_for_each(|change| change.make(modes))?;
        let mut own = self.modules.iter().filter(|found| found.is_own);
        own.try_for_each(|found| marks::apply(&marks::forget(self.tree, &self.install, found), modes))
    }
}

fn marker(tree: &Tree, install: &InstallId) -> PathBuf {
    Journal::path(&tree.state(), install).with_extension(MARKER_ENDING)
}

/// Goes on with a removal that was cut off, and gives whether there was one. The caller holds the lease.
pub(super) fn finish_interrupted(
    tree: &Tree,
    install: &InstallId,
    modes: Modes,
    reporter: &dyn Reporter,
) -> Result<bool> {
    if !is_present(&marker(tree, install)) {
        return Ok(false);
    }
    let (around, installdir) = (Surroundings::of(std::slice::from_ref(tree)), tree.installdir(install));
    let modules = around.modules.iter().filter(|found| {
        found.install().as_ref() == Some(install)
            && (found.is_own || found.installdir().is_some_and(|folder| is_same_folder(folder, &installdir)))
    });
    Leaving { tree, install: install.clone(), modules: modules.collect() }.remove(modes, reporter).map(|()| true)
}
