//! How a run ended: each package's result, and how to load it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::build::Done;
use crate::error::{Error, Exit, Result};
use crate::plan::{Node, Plan, Work};
use crate::schedule::timeline::{self, Row};
use crate::schedule::{End, Report, Trace};
use crate::store::Tree;

pub struct Entry {
    pub module: String,
    pub target: String,
    pub report: Report,
    /// Why the install is out of date.
    pub stale: Vec<String>,
    /// A dependency that was installed already is only counted.
    pub is_listed: bool,
    /// Its job was EasyBuild's to build.
    pub by_easybuild: bool,
}

/// How to load what was asked for, from one target's tree.
pub struct Loadable {
    pub target: String,
    /// The lowest layer first.
    pub modulepaths: Vec<PathBuf>,
    /// The arguments of each `module load`.
    pub loads: Vec<Vec<String>>,
}

#[derive(Default)]
pub struct Summary {
    pub entries: Vec<Entry>,
    pub loadable: Vec<Loadable>,
    /// The script that picks a tree for the CPU.
    pub init_script: Option<PathBuf>,
    /// Why `--push` failed.
    pub unpushed: Option<Error>,
    /// `--rebuild-stale` did not reach its goal, which has been reported.
    pub left_stale: bool,
}

impl Summary {
    pub fn draw_timeline(&self, file: &Path) -> Result<()> {
        let rows = self.entries.iter().map(|Entry { module, target, report, .. }| Row {
            label: format!("{module} [{target}]"),
            word: report.end.word(),
            failed: !report.end.is_success(),
            trace: &report.trace,
        });
        crate::files::write_atomically(file, timeline::svg(rows.collect()).as_bytes(), 0o644)
    }
}

/// The exit code of the job that failed first, unless all succeeded.
pub fn first_failure<'a>(reports: impl IntoIterator<Item = &'a Report>) -> Option<Exit> {
    let failed: Vec<&Report> = reports.into_iter().filter(|report| !report.end.is_success()).collect();
    let errors = failed.iter().filter_map(|report| Some((report.trace.ended.unwrap_or(f64::MAX), report.end.error()?)));
    let first = errors.min_by(|a, b| a.0.total_cmp(&b.0));
    (!failed.is_empty()).then(|| first.map_or(Exit::Other, |(_, error)| error.exit))
}

/// `reports` are those of `work`'s jobs.
pub fn summary(plan: &Plan, work: &Work, reports: &[Report]) -> Result<Summary> {
    let reports: HashMap<_, _> = work.jobs.iter().map(|job| (&job.module, &job.tree.modules)).zip(reports).collect();
    let report_of = |node: &Node| reports.get(&(&node.module, &node.tree.modules)).copied();
    let nodes: Vec<&Node> =
        plan.nodes().into_iter().filter(|node| node.installed || report_of(node).is_some()).collect();
    let staleness = nodes.iter().any(|node| report_of(node).is_none()).then(|| plan.staleness());
    let mut summary = Summary::default();
    for node in &nodes {
        let report = report_of(node);
        let stale =
            staleness.as_ref().filter(|_| report.is_none()).map(|all| all.of(node).to_vec()).unwrap_or_default();
        summary.entries.push(Entry {
            module: node.module.to_string(),
            target: node.target.name.clone(),
            by_easybuild: report.is_some() && node.recipe.as_ref().is_some_and(|recipe| recipe.handover.is_some()),
            is_listed: node.requested || report.is_some() || !stale.is_empty(),
            report: report.cloned().unwrap_or(Report { end: End::Done(Done::Reused), trace: Trace::default() }),
            stale,
        });
    }
    for (target, tree) in plan.trees() {
        let succeeded = |node: &Node| report_of(node).is_none_or(|report| report.end.is_success());
        let ready = |node: &&&Node| {
            node.requested
                && node.tree.modules == tree.modules
                && succeeded(node)
                && node.look_up().is_some_and(|found| found.is_usable())
        };
        let ready: Vec<&Node> = nodes.iter().filter(ready).copied().collect();
        let Some(first) = ready.first() else { continue };
        let older = tree.layers.iter().rev().filter(|layer| !layer.external_only);
        let fallbacks =
            older.filter_map(|layer| tree.sibling(layer.cpu.as_ref()?).filter(|one| one.all_modules() == layer.folder));
        summary.loadable.push(Loadable {
            target: target.name.clone(),
            modulepaths: fallbacks.chain([tree.clone()]).map(|tree| modulepath(plan, &tree, first)).collect(),
            loads: ready.iter().map(|node| modules_to_load(plan, node)).collect::<Result<_>>()?,
        });
        summary.init_script = tree.shared_root.as_ref().map(|root| root.join("init.sh"));
    }
    Ok(summary)
}

/// What to put on `MODULEPATH` to reach `node`'s module in `tree`. Colons stand between several folders.
pub fn modulepath(plan: &Plan, tree: &Tree, node: &Node) -> PathBuf {
    let folders = plan.tops(node).into_iter().map(|top| tree.all_modules().join(top));
    std::env::join_paths(folders).ok().filter(|all| !all.is_empty()).map_or_else(|| tree.all_modules(), PathBuf::from)
}

/// In a hierarchy, first the modules that make it visible.
pub fn modules_to_load(plan: &Plan, node: &Node) -> Result<Vec<String>> {
    let mut modules = vec![node.module.short.clone()];
    let openers = plan.openers(node);
    if openers.last().is_some_and(|first| plan.tops(node).contains(&first.module.subdir.as_str())) {
        modules.splice(..0, openers.iter().rev().map(|opener| opener.module.short.clone()));
    } else if node.module.subdir.contains('/') && node.recipe.is_some() {
        // The recipes of those modules are out of reach.
        let job = plan.job(node)?;
        // `MPI/GCC/13/OpenMPI/4` is opened by `GCC/13`, then `OpenMPI/4`.
        let parts: Vec<&str> = node.module.subdir.split('/').skip(1).collect();
        let opener = |pair: &[&str]| {
            let named = job.preloaded.iter().find(|module| module.short == pair.join("/"));
            named.or(job.dependencies.first().map(|need| &need.module)).map(|module| module.short.clone())
        };
        modules.splice(..0, parts.chunks_exact(2).filter_map(opener));
        modules.dedup();
    }
    Ok(modules)
}
