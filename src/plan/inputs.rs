//! The inputs of a plan's nodes: what each would be built from now, and what its install was built from.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::identity::Identity;
use super::{Node, Plan};
use crate::checksum::sha256;
use crate::error::{Error, Result};
use crate::migration::{self, EarlierInputs};
use crate::recipe::Recipe;
use crate::store::{Edge, Found, Inputs, ModuleRecord, Need, Receipt};

impl Node {
    /// Its dependents will see what the plan makes of it, rather than what is there.
    fn is_planned(&self) -> bool {
        self.is_wanting() && self.recipe.is_some()
    }
}

impl Plan {
    /// Worked out on first use, so that a query which needs no hash pays for none.
    pub fn identity<'a>(&'a self, node: &'a Node) -> Result<&'a Identity> {
        self.bottom_up(node, |node| &node.identity, Self::gather_identity)
    }

    /// The inputs that the last receipt format would give it, if that would have built the same.
    pub fn earlier_inputs<'a>(&'a self, node: &'a Node) -> Result<Option<&'a Inputs>> {
        self.bottom_up(node, |node| &node.earlier_inputs, Self::gather_earlier_inputs).map(Option::as_ref)
    }

    /// Fills a cell of `node` after those of the planned nodes below it, without recursion.
    fn bottom_up<'a, T>(
        &'a self,
        node: &'a Node,
        cell: fn(&Node) -> &OnceLock<Result<T>>,
        gather: fn(&Self, &Node) -> Result<T>,
    ) -> Result<&'a T> {
        let mut pending = vec![node];
        while let Some(&next) = pending.last() {
            let needs = self.graph.neighbors(next.index).map(|index| &self.graph[index]);
            let before = pending.len();
            pending.extend(needs.filter(|need| need.is_planned() && cell(need).get().is_none()));
            if pending.len() == before {
                cell(next).get_or_init(|| gather(self, next));
                pending.pop();
            }
        }
        cell(node).get_or_init(|| gather(self, node)).as_ref().map_err(Error::clone)
    }

    fn gather_identity(&self, node: &Node) -> Result<Identity> {
        let of_recipe = |recipe: &Recipe| self.fingerprints.of_recipe(recipe, &|name| self.loads(node, name));
        let mut identity = node.recipe.as_deref().map(of_recipe).transpose()?.unwrap_or_default();
        identity.files.0.insert(Inputs::TARGET.into(), node.target.fingerprint());
        if node.target.gpu().is_some() {
            identity.files.0.remove(Inputs::CAPABILITIES);
        }
        for (edge, needed) in self.needs(node) {
            let need = self.need(node, edge, needed)?;
            identity.files.0.insert(need.input_name(), need.fingerprint.unwrap_or_default());
        }
        Ok(identity)
    }

    /// `needed` as `user` will record it. It has no fingerprint if it is neither installed nor to be built.
    pub(super) fn need(&self, user: &Node, edge: Edge, needed: &Node) -> Result<Need> {
        let in_own_tree = (needed.tree.modules != user.tree.modules).then(|| needed.tree.all_modules());
        let (fingerprint, elsewhere) = match &needed.found {
            _ if needed.is_planned() => {
                let planned = needed.identity.get().map_or_else(|| self.identity(needed), unshared)?;
                (Some(user.tree.placed(planned.fingerprint(), &needed.tree.software)), in_own_tree)
            }
            _ if !needed.installed => (None, None),
            Some(found) => {
                let elsewhere = Some(found.folder.clone()).filter(|folder| *folder != user.tree.all_modules());
                (Some(found.fingerprint(&user.tree)), elsewhere)
            }
            // An external module that is named without its version.
            None => (Some(sha256("")), None),
        };
        let (name, version) = (needed.name.clone(), needed.version.clone());
        let (module, install) = (needed.module.clone(), needed.install.clone());
        Ok(Need { edge, name, version, module, install, fingerprint, elsewhere })
    }

    /// Whether `node` is built with a dependency of this name loaded.
    fn loads(&self, node: &Node, name: &str) -> bool {
        let (mut pending, mut seen) = (self.needs(node), HashSet::new());
        while let Some((_, next)) = pending.pop() {
            // An external module's name holds its version, and a site spells it as it likes.
            if next.name.split('/').next().is_some_and(|own| own.eq_ignore_ascii_case(name)) {
                return true;
            }
            pending.extend(
                self.needs(next).into_iter().filter(|(edge, need)| *edge != Edge::Build && seen.insert(need.index)),
            );
        }
        false
    }

    fn earlier_of_recipe(&self, node: &Node, recipe: &Recipe) -> Result<Inputs> {
        let sources = &self.fingerprints;
        let mut inputs = sources.earlier.of(recipe, &sources.library, &sources.fetcher)?;
        inputs.extend(sources.settings.earlier.clone());
        inputs.insert(Inputs::TARGET.into(), node.target.fingerprint());
        Ok(Inputs(inputs))
    }

    fn gather_earlier_inputs(&self, node: &Node) -> Result<Option<Inputs>> {
        let Some(recipe) = node.recipe.as_ref().filter(|recipe| recipe.blockers.is_empty()) else { return Ok(None) };
        if !migration::had_same_rules(&self.identity(node)?.files.0)
            || migration::was_built_wrongly(recipe, &self.fingerprints.library)
        {
            return Ok(None);
        }
        let mut inputs = self.earlier_of_recipe(node, recipe)?;
        for (_, needed) in self.needs(node) {
            let hash = match (&needed.found, needed.found.as_ref().and_then(Found::ours)) {
                _ if needed.tree.modules != node.tree.modules => None,
                _ if needed.is_planned() => match needed.earlier_inputs.get() {
                    Some(inputs) => unshared(inputs)?.as_ref().map(Inputs::digest),
                    None => None,
                },
                (Some(found), Some(ours)) if found.is_own => {
                    let earlier = ours.receipt.earlier_hash.clone();
                    earlier.filter(|hash| found.is_known_as(hash, &node.tree))
                }
                (found, _) => Some(sha256(found.as_ref().map_or("", |found| &found.text))),
            };
            let Some(hash) = hash else { return Ok(None) };
            inputs.0.insert(migration::dependency_input(&needed.module), hash);
        }
        Ok(Some(inputs))
    }

    /// What an install of `node`'s recipe was made from, in terms that can be compared with [`Self::identity`].
    /// `record` is its module's, if that is on file.
    pub(super) fn as_built(&self, node: &Node, receipt: &Receipt, record: Option<&ModuleRecord>) -> Result<Identity> {
        let mut then = Identity { files: receipt.inputs.clone(), ..Identity::default() };
        then.environment = receipt.module_inputs.clone();
        if let Some(recipe) = node.recipe.as_ref().filter(|_| !receipt.has_todays_inputs()) {
            then = self.identity(node)?.clone();
            let uses_cuda = self.fingerprints.uses_cuda(recipe, &|name| self.loads(node, name))?;
            let both = (&receipt.inputs.0, &self.earlier_of_recipe(node, recipe)?.0);
            EarlierInputs::restate(both, recipe, uses_cuda, &mut then.files.0, &mut then.environment.0);
            if migration::was_built_wrongly(recipe, &self.fingerprints.library) {
                then.files.0.insert("an earlier ebb's fault in repeated builds".to_owned(), String::new());
            }
            for (edge, needed) in self.needs(node) {
                if !receipt.dependencies.iter().any(|need| needed.is(need)) {
                    then.files.0.remove(&self.need(node, edge, needed)?.input_name());
                }
            }
            let recorded =
                receipt.dependencies.iter().filter_map(|need| Some((need.input_name(), need.fingerprint.clone()?)));
            then.files.0.extend(recorded);
        }
        if let Some(record) = record {
            then.environment = record.inputs.clone();
        }
        for (edge, needed) in self.needs(node) {
            let now = self.need(node, edge, needed)?;
            if let Some(recorded) = then.files.0.get_mut(&now.input_name())
                && self.is_unchanged(node, needed, recorded)?
            {
                *recorded = now.fingerprint.unwrap_or_default();
            }
        }
        Ok(then)
    }

    /// Whether `needed` is, or is about to be, what `user` recorded under another fingerprint.
    pub(super) fn is_unchanged(&self, user: &Node, needed: &Node, recorded: &str) -> Result<bool> {
        if needed.is_planned() {
            let earlier = self.earlier_inputs(needed)?.map(Inputs::digest);
            let planned = [Some(self.identity(needed)?.fingerprint()), earlier].into_iter().flatten();
            let mut known = planned.map(|hash| user.tree.placed(hash, &needed.tree.software));
            // Of one that is absent and will not be built, such as an old build tool, nothing is known.
            return Ok(!needed.installed && !needed.is_in_scope() || known.any(|hash| hash == recorded));
        }
        Ok(needed.found.as_ref().filter(|_| needed.installed).is_none_or(|found| {
            matches!(found.state, crate::store::State::Unreadable(_)) || found.is_known_as(recorded, &user.tree)
        }))
    }
}

fn unshared<T>(result: &Result<T>) -> Result<&T> {
    result.as_ref().map_err(Error::clone)
}
