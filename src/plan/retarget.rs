//! `--try-*`: loading a recipe with changes, and moving it and its dependencies to another toolchain.

use std::sync::Arc;

use super::resolve::full_version;
use super::{Attempt, Catalog};
use crate::error::{Error, Result};
use crate::load::Tweaks;
use crate::recipe::{Origin, Package, Recipe, Toolchain};
use crate::toolchain::Family;

/// A move from one hierarchy of toolchains to another.
pub(super) struct Shift {
    goal: Toolchain,
    update_deps: bool,
    /// Each old toolchain with the smallest new one that offers as much, the recipe's own first.
    pairs: Vec<(Toolchain, Toolchain)>,
}

fn capabilities(family: &Family) -> Vec<&'static str> {
    let parts = [("MPI", &family.mpi), ("BLAS", &family.blas), ("LAPACK", &family.lapack)];
    let present = parts.into_iter().filter(|(_, modules)| !modules.is_empty()).map(|(part, _)| part);
    present.chain(family.cuda.then_some("CUDA")).collect()
}

impl Catalog<'_> {
    pub fn load_as_tried(&self, origin: &Origin, attempt: &Attempt) -> Result<Arc<Recipe>> {
        let shift = self.shift(origin, attempt)?;
        let toolchain = match &shift {
            Some(shift) => Some(shift.pairs[0].1.clone()),
            None if attempt.changes_toolchain() => Some(attempt.toolchain_for(&self.load(origin)?.toolchain)),
            None => None,
        };
        let Attempt { name, version, amend, update_deps, .. } = attempt.clone();
        let own = || toolchain.clone().map_or_else(|| self.load(origin).map(|recipe| recipe.toolchain.clone()), Ok);
        let updated_for = update_deps.then(own).transpose()?;
        let tweaks = Tweaks { toolchain, name, version, amend, updates_dependencies: update_deps };
        let follow = |dependency: &mut Package| {
            let is_toolchains = shift.as_ref().is_some_and(|shift| self.move_dependency(dependency, shift));
            if let Some(parent) = updated_for.as_ref().filter(|_| !is_toolchains) {
                self.update(dependency, parent);
            }
        };
        self.source.loader.load_and_move(origin, &self.target, &tweaks, follow).map(Arc::new)
    }

    pub(super) fn shift(&self, origin: &Origin, attempt: &Attempt) -> Result<Option<Shift>> {
        if !attempt.changes_toolchain() || !attempt.map_toolchains {
            return Ok(None);
        }
        let own = self.load(origin)?.toolchain.clone();
        let goal = attempt.toolchain_for(&own);
        let levels = self.hierarchy(&goal);
        let pair = |old: &Toolchain| match levels.iter().rev().find(|new| self.lack(old, new).is_none()) {
            Some(new) => Ok((old.clone(), new.clone())),
            None => Err(Error::new(format!("{origin} cannot be moved from {} to {}", old.name, goal.name))
                .detail(format!("{} {}", goal.name, self.lack(old, &goal).unwrap_or_default()))
                .help("--disable-map-toolchains changes the toolchain of this recipe alone, without that check")),
        };
        let pairs = self.hierarchy(&own).iter().map(pair).collect::<Result<_>>()?;
        Ok(Some(Shift { goal, pairs, update_deps: attempt.update_deps }))
    }

    /// What keeps `new` from standing in for `old`.
    fn lack(&self, old: &Toolchain, new: &Toolchain) -> Option<String> {
        let core = &self.source.naming.core_compiler;
        if new.name == *core && old.name != *core {
            return Some("is only the base that compilers are built on".into());
        }
        let offers = |toolchain: &Toolchain| {
            self.source.families.get(&toolchain.name, &toolchain.version).map(capabilities).unwrap_or_default()
        };
        let lacking: Vec<_> = offers(old).into_iter().filter(|offer| !offers(new).contains(offer)).collect();
        (!lacking.is_empty()).then(|| format!("has no {}", lacking.join(" and no ")))
    }

    /// The versions that `name` has recipes for with this suffix, at `toolchain` or below it; the newest first.
    pub fn versions(&self, name: &str, suffix: &str, toolchain: &Toolchain) -> Vec<(String, Toolchain)> {
        let levels = self.hierarchy(toolchain);
        let at_level = |full: &String| {
            let rest = full.strip_suffix(suffix)?;
            let (version, level) = levels.iter().find_map(|level| Some((rest.strip_suffix(&level.label())?, level)))?;
            // What follows a dash is a suffix or a toolchain, unless it is a number.
            let is_bare = version.split('-').skip(1).all(|part| part.starts_with(|c: char| c.is_ascii_digit()));
            (is_bare && version != "system").then(|| (version.to_owned(), level.clone()))
        };
        let mut versions: Vec<_> = self.source.search.versions_of(name).iter().filter_map(at_level).collect();
        versions.sort_by(|(a, _), (b, _)| crate::version::compare(b, a));
        versions
    }

    /// The recipe of the first of [`Self::versions`].
    pub fn newest(&self, name: &str, toolchain: &Toolchain) -> Option<Arc<Recipe>> {
        let (version, level) = self.versions(name, "", toolchain).into_iter().next()?;
        self.recipe(name, &(version + &level.label())).ok()?
    }

    fn update(&self, dependency: &mut Package, parent: &Toolchain) {
        let toolchain = dependency.toolchain.as_ref().unwrap_or(parent);
        let all = self.versions(&dependency.name, &dependency.versionsuffix, toolchain);
        // A version such as Java's 11 is another name for the newest of its line, and should stay such a name.
        let is_short = |version: &str| !version.contains('.');
        let alike = all.iter().find(|(version, _)| is_short(version) && is_short(&dependency.version));
        if let Some((newest, _)) = alike.or(all.first()) {
            dependency.version.clone_from(newest);
        }
    }

    /// Gives whether it is a part of the new toolchain, and so has that one's version.
    fn move_dependency(&self, dependency: &mut Package, shift: &Shift) -> bool {
        if let Some(named) = dependency.toolchain.as_ref().filter(|named| !named.is_system()) {
            let Some((_, new)) = shift.pairs.iter().find(|(old, _)| old.name == named.name) else { return false };
            dependency.toolchain = Some(new.clone());
        }
        if dependency.toolchain.as_ref().is_some_and(Toolchain::is_system) {
            return false;
        }
        // Two versions of one package cannot be loaded at once, so the new toolchain's own wins.
        for recipe in self.hierarchy(&shift.pairs[0].1).iter().filter_map(|level| self.toolchain_recipe(level)) {
            let same = |member: &&Package| member.name == dependency.name && !member.build_only;
            if let Some(member) = recipe.packages().find(same) {
                dependency.version.clone_from(&member.version);
                dependency.versionsuffix.clone_from(&member.versionsuffix);
                dependency.toolchain = Some(member.toolchain.as_ref().unwrap_or(&recipe.toolchain).clone());
                return true;
            }
        }
        false
    }

    /// A recipe of `dependency` for an old toolchain that becomes `toolchain`, and how to load it.
    pub(super) fn borrow(
        &self,
        dependency: &Package,
        toolchain: &Toolchain,
        shift: &Shift,
    ) -> Option<(Origin, Attempt)> {
        let origin = shift.pairs.iter().filter(|(_, new)| new == toolchain).find_map(|(old, _)| {
            self.source.search.find(&dependency.name, &format!("{}-{}", dependency.name, full_version(dependency, old)))
        })?;
        Some((origin, Attempt::moving_to(&shift.goal, shift.update_deps)))
    }
}
