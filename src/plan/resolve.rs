//! Which module each of a recipe's dependencies stands for.

use std::sync::Arc;

use super::{Attempt, Catalog, Choices};
use crate::error::Result;
use crate::recipe::{InstallId, ModuleName, Origin, Package, Recipe, Toolchain};
use crate::store::{Edge, Need};

/// A dependency whose toolchain has been chosen.
#[derive(Clone, Debug)]
pub struct Resolved {
    pub edge: Edge,
    pub module: ModuleName,
    /// `None` for an external module.
    pub install: Option<InstallId>,
    /// `None` for an external module.
    pub(super) package: Option<Package>,
    pub(super) toolchain: Toolchain,
    /// Under `--try-toolchain`, another toolchain's recipe that stands in for the one that is absent.
    pub(super) borrowed: Option<(Origin, Attempt)>,
}

impl Resolved {
    /// A dependency as a record has it.
    pub(super) fn of(need: &Need) -> Self {
        let package = need.install.as_ref().map(|install| Package {
            name: need.name.clone(),
            version: install.full_version().to_owned(),
            toolchain: Some(Toolchain::system()),
            ..Package::default()
        });
        let (module, install) = (need.module.clone(), need.install.clone());
        Self { edge: need.edge, module, install, package, toolchain: Toolchain::system(), borrowed: None }
    }
}

fn install_of(dependency: &Package, toolchain: &Toolchain) -> InstallId {
    InstallId::new(&dependency.name, &full_version(dependency, toolchain))
}

/// `VERSION[-TOOLCHAIN-TCVERSION][SUFFIX]`
pub(super) fn full_version(dependency: &Package, toolchain: &Toolchain) -> String {
    let Package { version, versionsuffix, .. } = dependency;
    if toolchain.is_system() {
        [&**version, versionsuffix].concat()
    } else {
        [version, "-", &toolchain.name, "-", &toolchain.version, versionsuffix].concat()
    }
}

impl Catalog<'_> {
    /// The toolchain, then the dependencies that are not filtered out.
    pub fn resolve(&self, recipe: &Recipe, choices: &Choices) -> Result<Vec<Resolved>> {
        let mut resolved = Vec::with_capacity(recipe.dependencies.len() + 1);
        if !recipe.toolchain.is_system() {
            resolved.push(self.resolve_toolchain(recipe, choices)?);
        }
        let levels = self.levels(&recipe.toolchain, choices);
        let shift = self.shift(&recipe.origin, &choices.attempt)?;
        for dependency in recipe.dependencies.iter().filter(|dependency| !choices.filters_out(dependency)) {
            let edge = if dependency.is_build_only() { Edge::Build } else { Edge::Run };
            let Some(mut dependency) = dependency.package().cloned() else {
                let module = ModuleName { short: dependency.name().to_owned(), subdir: String::new() };
                let toolchain = Toolchain::system();
                resolved.push(Resolved { edge, module, install: None, package: None, toolchain, borrowed: None });
                continue;
            };
            dependency.hidden |= choices.hide_deps.contains(&dependency.name);
            let borrow = |toolchain: &Toolchain| self.borrow(&dependency, toolchain, shift.as_ref()?);
            let has_own = |toolchain: &Toolchain| self.has(&dependency.name, &full_version(&dependency, toolchain));
            let has_recipe = |toolchain: &Toolchain| has_own(toolchain) || borrow(toolchain).is_some();
            let toolchain = self.choose_toolchain(&dependency, &levels, choices, has_recipe);
            let borrowed = borrow(&toolchain).filter(|_| !has_own(&toolchain));
            let module = self.dependency_module(&dependency, &toolchain, &choices.naming)?;
            let install = Some(install_of(&dependency, &toolchain));
            resolved.push(Resolved { edge, module, install, package: Some(dependency), toolchain, borrowed });
        }
        Ok(resolved)
    }

    /// The recipe that would build a dependency.
    pub fn origin_of(&self, need: &Resolved) -> Option<Origin> {
        let package = need.package.as_ref()?;
        let stem = [&package.name, "-", &full_version(package, &need.toolchain)].concat();
        self.source.search.find(&package.name, &stem).or_else(|| Some(need.borrowed.as_ref()?.0.clone()))
    }

    fn resolve_toolchain(&self, recipe: &Recipe, choices: &Choices) -> Result<Resolved> {
        let toolchain = &recipe.toolchain;
        let dependency = Package {
            name: toolchain.name.clone(),
            version: toolchain.version.clone(),
            versionsuffix: String::new(),
            toolchain: Some(Toolchain::system()),
            build_only: false,
            hidden: recipe.hidden_toolchain || choices.hide_toolchains.contains(&toolchain.name),
        };
        let toolchain = Toolchain::system();
        let module = self.dependency_module(&dependency, &toolchain, &choices.naming)?;
        let install = Some(install_of(&dependency, &toolchain));
        Ok(Resolved { edge: Edge::Toolchain, module, install, package: Some(dependency), toolchain, borrowed: None })
    }

    /// The toolchains for a dependency that names none, from `parent` down.
    pub(super) fn levels(&self, parent: &Toolchain, choices: &Choices) -> Arc<[Toolchain]> {
        let levels = self.hierarchy(parent);
        if choices.add_system_to_minimal_toolchains && !parent.is_system() {
            return levels.iter().cloned().chain([Toolchain::system()]).collect();
        }
        levels
    }

    /// The first level with a recipe wins, and an installed module is the fallback.
    fn choose_toolchain(
        &self,
        dependency: &Package,
        levels: &[Toolchain],
        choices: &Choices,
        has_recipe: impl Fn(&Toolchain) -> bool,
    ) -> Toolchain {
        if let (Some(only), _) | (None, [only]) = (&dependency.toolchain, levels) {
            return only.clone();
        }
        let with_recipe = || {
            let mut usable = levels.iter().filter(|toolchain| has_recipe(toolchain));
            if choices.minimal_toolchains { usable.next_back() } else { usable.next() }
        };
        let with_module = || {
            levels.iter().find(|toolchain| {
                let module = self.dependency_module(dependency, toolchain, &choices.naming);
                let install = install_of(dependency, toolchain);
                module.is_ok_and(|module| self.tree.look_up(&module, Some(&install), &self.target).is_some())
            })
        };
        let chosen = if choices.use_existing_modules {
            with_module().or_else(with_recipe)
        } else {
            with_recipe().or_else(with_module)
        };
        chosen.unwrap_or(&levels[0]).clone()
    }
}
