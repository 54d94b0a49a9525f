//! Which installs are no longer what their recipes would give, and why.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;

use petgraph::graph::NodeIndex;
use petgraph::visit::Dfs;

use super::identity::Identity;
use super::{Node, Plan, Standing};
use crate::access::Group;
use crate::error::{Error, Result};
use crate::store::{Edge, Inputs, Installed, State};

#[derive(Default)]
pub struct Staleness(HashMap<NodeIndex, Vec<String>>);

impl Staleness {
    /// Why `node` is stale; nothing if it is not.
    pub fn of(&self, node: &Node) -> &[String] {
        self.0.get(&node.index).map_or(&[], Vec::as_slice)
    }

    /// Every stale node of `plan`, with why.
    pub fn all(mut self, plan: &Plan) -> Vec<(&Node, Vec<String>)> {
        plan.in_order().filter_map(|node| Some((node, self.0.remove(&node.index)?))).collect()
    }
}

impl Node {
    /// What keeps a stale install from being built again, as advice.
    pub fn why_not_rebuilt(&self) -> Option<String> {
        match self.standing {
            Standing::Borrowed => {
                Some(format!("only the builders of {} can refresh that", self.tree.software.display()))
            }
            _ if self.recipe.is_some() => None,
            _ => Some(self.recipe_is_gone()).map(|error| format!("{}; {}", error.message, error.help.join("; "))),
        }
    }

    /// Its install, if ebb made it in this node's tree. Any other is never stale.
    pub(super) fn judged(&self) -> Option<&Installed> {
        self.found.as_ref().filter(|found| found.is_own)?.ours()
    }

    /// Whether the record of its install says that it loads `needed`.
    pub(super) fn is_known_to_load(&self, needed: &Node) -> bool {
        let Some(Installed { receipt, record, .. }) = self.judged() else { return false };
        // An old receipt does not say whether the dependency was in another tree.
        let would_be_found = needed.install.is_some() && (receipt.has_todays_inputs() || needed.found.is_some());
        would_be_found && record.dependencies.iter().any(|need| need.edge != Edge::Build && needed.is(need))
    }
}

impl Plan {
    /// The reasons, for each stale install. What needs a stale install is stale too.
    pub fn staleness(&self) -> Staleness {
        let mut stale = Staleness::default();
        for node in self.in_order() {
            let mut reasons = self.changes(node).unwrap_or_else(|error| vec![error.message]);
            for (edge, needed) in self.needs(node).into_iter().filter(|_| node.judged().is_some()) {
                let state = match needed.damage() {
                    _ if !stale.of(needed).is_empty() => "stale",
                    _ if needed.installed || !node.is_known_to_load(needed) => continue,
                    Some(_) => "damaged",
                    None => "missing",
                };
                let name = self.need(node, edge, needed).map(|need| need.input_name()).unwrap_or_default();
                if state != "stale" || !reasons.contains(&format!("{name} changed")) {
                    reasons.push(format!("{name} is {state}"));
                }
            }
            if !reasons.is_empty() {
                stale.0.insert(node.index, reasons);
            }
        }
        stale
    }

    /// How an install's own inputs differ from what its records say.
    fn changes(&self, node: &Node) -> Result<Vec<String>> {
        if let Some(State::Unreadable(error)) =
            node.found.as_ref().filter(|found| found.is_own).map(|found| &found.state)
        {
            return Err(error.clone());
        }
        let Some(installed) = node.judged() else { return Ok(Vec::new()) };
        if let Some(problem) = &node.problem {
            return Err(problem.clone());
        }
        let mut changes = match node.recipe {
            Some(_) => self.changed_inputs(node, installed)?,
            None => self.changed_dependencies(node, installed)?,
        };
        changes.extend(self.lacks_group(node, installed));
        changes.extend(
            installed.receipt.changed_host_files().map(|file| format!("the system's {} changed", file.display())),
        );
        if installed.record.install_hash != installed.receipt.hash {
            changes.push("its module was written for an earlier build".to_owned());
        }
        Ok(changes)
    }

    fn both_identities(&self, node: &Node, installed: &Installed) -> Result<(Identity, Identity)> {
        let then = self.as_built(node, &installed.receipt, Some(&installed.record).filter(|_| installed.has_record))?;
        Ok((self.identity(node)?.clone(), then))
    }

    fn changed_inputs(&self, node: &Node, installed: &Installed) -> Result<Vec<String>> {
        let (mut now, mut then) = self.both_identities(node, installed)?;
        for (name, then) in then.files.0.iter().filter(|(name, _)| name.starts_with(Inputs::INDIRECT)) {
            let value = if self.still_loads(node, name, then) { then.clone() } else { String::new() };
            now.files.0.insert(name.clone(), value);
        }
        if node.standing != Standing::Described {
            now.files.0.remove(Inputs::TARGET);
            for (now, then) in [(&now.files, &mut then.files), (&now.environment, &mut then.environment)] {
                then.0.retain(|name, _| !Inputs::is_setting(name) || now.0.contains_key(name));
            }
        }
        Ok([now.files.changes_since(&then.files), now.environment.changes_since(&then.environment)].concat())
    }

    /// Whether a build of `node` would load the indirect dependency of this name as it was `then`.
    fn still_loads(&self, node: &Node, name: &str, then: &str) -> bool {
        let mut search = Dfs::new(&self.graph, node.index);
        let mut below = std::iter::from_fn(|| search.next(&self.graph)).map(|index| &self.graph[index]);
        let Some(needed) = below.find(|one| one.install.as_ref().is_some_and(|id| Inputs::of_indirect(id) == name))
        else {
            return false;
        };
        // The node's own tree comes first, whichever layer the dependency between them takes it from.
        let in_own_tree =
            self.index_of(&node.tree.all_modules(), &needed.module.full()).map(|index| &self.graph[index]);
        match in_own_tree.filter(|own| own.installed || own.is_in_scope()) {
            Some(own) => self.is_unchanged(node, own, then).unwrap_or(false),
            None => match node.tree.look_up_own(&needed.module, needed.install.as_ref()) {
                Some(found) => found.is_known_as(then, &node.tree),
                None => self.is_unchanged(node, needed, then).unwrap_or(false),
            },
        }
    }

    /// Whether `--group` names a group that the install is not closed to.
    fn lacks_group(&self, node: &Node, installed: &Installed) -> Option<String> {
        let name = self.fingerprints.settings.group.as_ref().filter(|name| !name.is_empty())?;
        node.recipe
            .as_ref()
            .filter(|recipe| !recipe.param("group").is_true() && installed.receipt.group.as_ref() != Some(name))?;
        let (group, meta) = (Group::named(name).ok()?, installed.record.installdir.metadata().ok()?);
        (meta.gid() != group.id || meta.mode() & 0o007 != 0).then(|| format!("it is not closed to the group {name}"))
    }

    /// All that can be told without the recipe.
    fn changed_dependencies(&self, node: &Node, installed: &Installed) -> Result<Vec<String>> {
        let mut changes = Vec::new();
        for (_, needed) in self.needs(node) {
            let need = installed.receipt.dependencies.iter().find(|need| needed.is(need));
            if let Some((need, recorded)) = need.and_then(|need| Some((need, need.fingerprint.as_ref()?)))
                && !self.is_unchanged(node, needed, recorded)?
            {
                changes.push(need.input_name() + " changed");
            }
        }
        Ok(changes)
    }

    /// Marks for rebuilding each install whose inputs differ once those below it have been rebuilt. One that has no
    /// recipe, or is another site's, stays stale.
    pub fn rebuild_stale(&mut self) {
        for index in self.order.clone() {
            let node = &self.graph[index];
            let can_judge = node.judged().is_some() && (node.recipe.is_some() || node.problem.is_some());
            let is_stale = can_judge && !self.changes(node).is_ok_and(|changes| changes.is_empty());
            if (is_stale || node.damage().is_some()) && node.standing == Standing::Surveyed && node.problem.is_none() {
                self.graph[index].problem = self.forgotten_settings(node);
            }
            self.graph[index].rebuild |= is_stale;
        }
    }

    /// Refreshing a tree must not quietly build for another CPU, or without a setting.
    fn forgotten_settings(&self, node: &Node) -> Option<Error> {
        let now = self.identity(node).ok()?;
        let then = match node.judged() {
            Some(installed) => {
                let then = self.both_identities(node, installed).ok()?.1;
                then.files.0.into_iter().chain(then.environment.0).collect()
            }
            None => node.found.as_ref()?.record()?.settings.0.clone(),
        };
        let is_forgotten =
            |(name, value): &(String, String)| match now.files.0.get(name).or(now.environment.0.get(name)) {
                Some(now) => name == Inputs::TARGET && now != value,
                None => Inputs::is_setting(name),
            };
        let describe = |(name, value): (String, String)| match name.starts_with(Inputs::HOOKS) {
            true => "--hooks".to_owned(),
            false => format!("{name}: {value}"),
        };
        let mut forgotten: Vec<_> =
            std::collections::BTreeMap::into_iter(then).filter(is_forgotten).map(describe).collect();
        forgotten.dedup();
        (!forgotten.is_empty()).then(|| {
            Error::new(format!(
                "{} is to be built again, and was built with what this command does not give",
                node.module
            ))
            .details(forgotten)
            .help("repeat those options, or name the recipe to rebuild it with this command's")
        })
    }
}
