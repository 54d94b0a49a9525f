//! What to say about a dependency that is neither installed nor to be built.

use std::collections::HashSet;

use super::resolve::{Resolved, full_version};
use super::{Catalog, Node, Plan};
use crate::error::{Error, Exit};
use crate::recipe::{Package, Toolchain};
use crate::store::Edge;
use crate::version;

const MOST_LISTED: usize = 5;

impl Catalog<'_> {
    /// `damage` is what is wrong with its install, if it has a module.
    pub(super) fn absent_recipe(
        &self,
        user: &Node,
        need: &Resolved,
        dependency: &Package,
        damage: Option<&str>,
    ) -> Error {
        let name = &dependency.name;
        let parent = user.recipe.as_ref().map_or(&need.toolchain, |recipe| &recipe.toolchain);
        let candidates =
            dependency.toolchain.clone().map_or_else(|| self.levels(parent, &user.choices), |own| [own].into());
        let stems: Vec<_> =
            candidates.iter().map(|level| format!("{name}-{}", full_version(dependency, level))).collect();
        let nearest = nearest(self.source.search.versions_of(name), &dependency.version, &candidates);
        let lack = if damage.is_some() { "it is damaged, and has no recipe" } else { "no recipe and no module" };
        let error = Error::new(format!("missing dependency {}: {lack}", need.module))
            .exit(Exit::MissingDependency)
            .details(damage.map(str::to_owned))
            .detail(format!("looked for {} (.lua or .eb)", stems.join(", ")))
            .detail(format!("in {}", self.source.search.describe()))
            .detail(match nearest.is_empty() {
                true => format!("no version of {name} has a recipe there"),
                false => format!("nearest versions: {}", nearest.join(", ")),
            });
        if dependency.toolchain.is_none() && !parent.is_system() && !self.has(&parent.name, &parent.version) {
            let Toolchain { name, version } = parent;
            return error.help(format!("only the recipe of {name}/{version} tells which toolchains lie below it; name its folder with --robot-paths"));
        }
        if dependency.toolchain.is_none() && self.has(name, &full_version(dependency, &Toolchain::system())) {
            let (version, suffix) = (&dependency.version, &dependency.versionsuffix);
            return error.help(format!(
                "to use the recipe for SYSTEM, write {{ \"{name}\", \"{version}\", \"{suffix}\", SYSTEM }} \
                 or pass --add-system-to-minimal-toolchains"
            ));
        }
        error.help(match need.edge {
            Edge::Toolchain => "name the folder of its recipe with --robot-paths, or pass --try-toolchain",
            _ => "name the folder of its recipe with --robot-paths, or use the system's own with --filter-deps",
        })
    }

    pub(super) fn absent_external(&self, name: &str) -> Error {
        let folders = self.tree.module_folders();
        Error::new(format!("missing dependency {name}: no such external module"))
            .exit(Exit::MissingDependency)
            .details(folders.map(|folder| format!("looked in {}", folder.display())))
            .help("ebb does not build an EXTERNAL_MODULE: put its folder on MODULEPATH with `module use`")
    }
}

/// The full versions closest to `wanted`: those for a usable toolchain first, then by distance in version order.
fn nearest(mut versions: Vec<String>, wanted: &str, usable: &[Toolchain]) -> Vec<String> {
    versions.sort_by(|a, b| version::compare(a, b));
    versions.dedup();
    let place = versions.partition_point(|known| version::compare(known, wanted).is_lt());
    let fits = |known: &str| {
        usable.iter().any(|level| match level.is_system() {
            true => !known.contains('-'),
            false => known.contains(&format!("-{}-{}", level.name, level.version)),
        })
    };
    let mut ranked: Vec<_> = versions.into_iter().enumerate().collect();
    ranked.sort_by_key(|(at, known)| (!fits(known), (2 * at + 1).abs_diff(2 * place)));
    ranked.truncate(MOST_LISTED);
    ranked.sort();
    ranked.into_iter().map(|(_, known)| known).collect()
}

impl Plan {
    /// One error for all of `nodes`, each of which has to be built and either cannot or may not be.
    pub(super) fn obstacles(&self, nodes: &[&Node]) -> Option<Error> {
        // Targets share most of their faults.
        let mut said = HashSet::new();
        let mut errors: Vec<_> =
            nodes.iter().map(|node| self.obstacle(node)).filter(|error| said.insert(error.message.clone())).collect();
        if errors.len() <= 1 {
            return errors.pop();
        }
        let all_missing = errors.iter().all(|error| error.exit == Exit::MissingDependency);
        let mut all = match all_missing {
            true => Error::new(format!("{} dependencies are missing", errors.len())).exit(Exit::MissingDependency),
            false => Error::new(format!("{} modules cannot be built", errors.len())),
        };
        for error in errors {
            all = all.detail(error.message).details(error.details.iter().map(|detail| format!("  {detail}")));
            for help in error.help {
                if !all.help.contains(&help) {
                    all.help.push(help);
                }
            }
        }
        Some(all)
    }

    fn obstacle(&self, node: &Node) -> Error {
        let mut error = match (&node.problem, &node.recipe) {
            (Some(problem), _) => problem.clone(),
            (None, Some(recipe)) if node.is_in_scope() => Error::new(format!("cannot build {}", node.module))
                .detail(format!("from {}", recipe.origin))
                .details(recipe.blockers.iter().map(|blocker| format!("ebb lacks {blocker}")))
                .help("--easybuild=PATH has your EasyBuild's `eb` build what ebb cannot")
                .help("--include-easyblocks adds an easyblock, or extends one with a parameter; nothing was started"),
            (None, Some(recipe)) => Error::new(format!("missing dependency {}: it is not installed", node.module))
                .exit(Exit::MissingDependency)
                .details(node.damage().map(str::to_owned))
                .detail(format!("its recipe is {}", recipe.origin))
                .help("-r (--robot) builds the dependencies too"),
            (None, None) => node.recipe_is_gone(),
        };
        let mut users: Vec<_> = self.graph.neighbors_directed(node.index, petgraph::Incoming).collect();
        users.sort();
        let describe = |user: &Node| Some(format!("needed by {} ({})", user.module, user.origin()?));
        let mut lines: Vec<_> =
            users.iter().take(MOST_LISTED).filter_map(|user| describe(&self.graph[*user])).collect();
        if users.len() > MOST_LISTED {
            lines.push(format!("and by {} more", users.len() - MOST_LISTED));
        }
        error.details.extend(lines);
        error
    }
}
