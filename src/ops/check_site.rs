//! `--check-site`: what a switch from EasyBuild would meet. It changes nothing.

use rustix::thread::UnshareFlags;
use serde::Serialize;

use super::Site;
use super::blockers::{self, Census, NO_RECIPE, UNREADABLE};
use crate::error::Result;
use crate::modulefile::Tool;
use crate::plan::Choices;
use crate::process::can_unshare;
use crate::store::State;

#[derive(Default, Serialize)]
pub struct Findings {
    pub recipes: usize,
    /// Those that ebb builds itself, and those of them for which it also builds all that they need.
    pub own: usize,
    pub whole_graphs: usize,
    /// Why the others go through EasyBuild, each reason with its count of recipes, the most common first.
    pub through_easybuild: Vec<(String, usize)>,
    pub unreadable: Vec<String>,
    /// The dependencies that have no recipe.
    pub without_recipe: Vec<String>,
    /// `None` without `--easybuild`.
    pub easybuild: Option<Python>,
    /// The settings that stop a build, and those that cannot matter.
    pub lacking_settings: Vec<String>,
    pub harmless_settings: Vec<String>,
    pub modules: Modules,
    /// What this machine lacks, each with what that costs.
    pub host_lacks: Vec<&'static str>,
}

#[derive(Serialize)]
pub struct Python {
    pub version: String,
    pub has_parse_hook: bool,
    pub step_hooks: Vec<String>,
    pub hooks_for: Vec<String>,
    pub easyblocks: usize,
    pub toolchains: usize,
}

/// Those that the trees hold already.
#[derive(Default, Serialize)]
pub struct Modules {
    pub ebbs: usize,
    pub others: usize,
    pub damaged: Vec<String>,
}

/// `settings` are those that ebb lacks, each with whether it is harmless.
pub fn check(site: &Site, names: &[String], choices: &Choices, settings: Vec<(String, bool)>) -> Result<Findings> {
    let folders =
        Vec::from_iter(site.recipe_folders.iter().filter(|it| it.is_dir()).map(|it| it.display().to_string()));
    let Census { recipes, buildable, whole_graphs, failures, blockers, .. } =
        blockers::count(site, if names.is_empty() { &folders } else { names }, choices)?;
    let (absent, lacking): (Vec<_>, Vec<_>) =
        blockers.into_iter().partition(|count| count.blocker.starts_with(NO_RECIPE));
    let lacking = lacking.into_iter().filter(|count| count.recipes > 0 && count.blocker != UNREADABLE);
    let mut through_easybuild = Vec::from_iter(lacking.map(|count| (count.blocker, count.recipes)));
    through_easybuild.sort_by_key(|(_, recipes)| std::cmp::Reverse(*recipes));
    let of_kind = |kind| Vec::from_iter(settings.iter().filter(|(_, it)| *it == kind).map(|(text, _)| text.clone()));
    Ok(Findings {
        recipes,
        own: buildable,
        whole_graphs,
        through_easybuild,
        unreadable: failures.into_iter().map(|error| error.message).collect(),
        without_recipe: absent.into_iter().map(|count| count.blocker.replacen(NO_RECIPE, "", 1)).collect(),
        easybuild: python(site)?,
        lacking_settings: of_kind(false),
        harmless_settings: of_kind(true),
        modules: modules(site)?,
        host_lacks: host_lacks(site),
    })
}

fn python(site: &Site) -> Result<Option<Python>> {
    let code = site.loading.easybuild.as_ref().map(|easybuild| easybuild.site()).transpose()?;
    Ok(code.map(|code| Python {
        version: code.version.clone(),
        has_parse_hook: code.has_hook("parse_hook"),
        step_hooks: code.step_hooks().cloned().collect(),
        hooks_for: site.hooks_for.clone(),
        easyblocks: code.easyblocks.len(),
        toolchains: code.toolchains.values().filter(|files| !files.is_empty()).count(),
    }))
}

fn modules(site: &Site) -> Result<Modules> {
    let mut modules = Modules::default();
    for found in site.trees_present()?.iter().flat_map(|(_, tree)| tree.inventory().modules) {
        match found.state {
            State::Ours(_) => modules.ebbs += 1,
            State::Foreign | State::Unreadable(_) => modules.others += 1,
            State::Damaged { why, .. } => modules.damaged.push(format!("{}: {why}", found.module)),
        }
    }
    Ok(modules)
}

fn host_lacks(site: &Site) -> Vec<&'static str> {
    let has = |program: &str| site.env.which(program).is_some();
    let qemu = format!("qemu-{}", crate::arch::host().family);
    let needs = [
        (
            can_unshare(UnshareFlags::NEWNS),
            "user namespaces: builds have no sandbox, and a rebuild moves the install aside",
        ),
        (can_unshare(UnshareFlags::NEWNET), "network namespaces: builds can reach the network"),
        (has(&qemu) || has(&format!("{qemu}-static")), "qemu-user: checks are not run on the emulated target"),
        (
            Tool::find(site.building.modules_tool.as_deref(), &site.env).is_some(),
            "Lmod or Environment Modules: nothing can be built on EasyBuild's modules",
        ),
        (has("gcc") && has("g++") && has("make"), "gcc, g++ or make: no toolchain can be built"),
        (has("git"), "git: --from-commit and --from-pr do not work"),
    ];
    needs.into_iter().filter(|(is_there, _)| !is_there).map(|(_, cost)| cost).collect()
}
