//! Fetching without building: for `--fetch`, and on the login node before jobs are submitted.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::Site;
use super::hooks::RunHooks;
use super::install::{Installer, execute, has_prefetch, refuse_missing};
use super::summary::first_failure;
use super::wanted::{self, Wanted};
use crate::build::Goal;
use crate::error::{Error, Exit, Result};
use crate::event::{Event, Reporter};
use crate::plan::{Job, Plan, Work};
use crate::recipe::{FetchedFile, Recipe};
use crate::schedule::{DOWNLOADS_AT_ONCE, End, Report, Trace, units};

pub struct Downloads {
    /// Each source and patch, once.
    pub files: Vec<FetchedFile>,
    /// Set if an easyblock's own downloads failed, which has been reported.
    pub failure: Option<Exit>,
}

pub fn fetch(site: &Site, wanted: &Wanted) -> Result<Downloads> {
    let plan = wanted::plan(site, wanted)?;
    site.cancel.catch_signals()?;
    let mut recipes = plan.recipes()?;
    // A recipe is there once for each target, and its sources seldom differ.
    let mut seen = HashSet::new();
    let files_of =
        |recipe: &Recipe| format!("{:?}", Vec::from_iter(recipe.parts().map(|part| (&part.sources, &part.patches))));
    recipes.retain(|(recipe, group)| seen.insert((recipe.origin.clone(), files_of(recipe), group.clone())));
    let (recipes, groups): (Vec<_>, Vec<_>) = recipes.into_iter().unzip();
    let (fetcher, hooks) = (site.fetcher()?, RunHooks::new(site)?);
    let offline = site.fetching.offline;
    if offline {
        refuse_missing(recipes.iter().flat_map(|recipe| fetcher.missing(recipe)))?;
    }
    let label = |recipe: &Arc<Recipe>| format!("{}/{}", recipe.main.name, recipe.full_version());
    let fetch = |index: usize, reporter: &dyn Reporter| {
        hooks.around_fetch(&recipes[index], || {
            fetcher.fetch(&recipes[index], groups[index].as_deref(), reporter, &site.cancel)
        })
    };
    let fetched = gather(site, recipes.iter().map(label).collect(), fetch)?;
    let mut paths = BTreeSet::new();
    let files = fetched.iter().flatten().flat_map(|part| part.sources.iter().chain(&part.patches));
    let files: Vec<FetchedFile> = files.filter(|file| paths.insert(&file.path)).cloned().collect();
    let recipes = recipes.iter().map(|recipe| &recipe.origin).collect::<HashSet<_>>().len();
    let (file_count, recipe_count) = (units::count(files.len(), "file"), units::count(recipes, "recipe"));
    site.reporter.note(format!("== fetched {file_count} for {recipe_count}"));
    Ok(Downloads { files, failure: if offline { None } else { prefetch(site, &plan)? } })
}

/// Calls `fetch` for each label, a few at a time, and reports each failure as it happens.
/// Gives all the results, or else an error that names the failures and has the first one's exit code.
pub fn gather<T: Send>(
    site: &Site,
    labels: Vec<String>,
    fetch: impl Fn(usize, &dyn Reporter) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (count, next, failed) = (labels.len(), AtomicUsize::new(0), AtomicBool::new(false));
    let progress = site.reporter.progress(labels.clone());
    let goes_on = || !site.cancel.is_requested() && (site.running.keep_going || !failed.load(Ordering::SeqCst));
    let fetch_next = || {
        let index = Some(next.fetch_add(1, Ordering::SeqCst)).filter(|&index| index < count && goes_on())?;
        let result = fetch(index, &|event: Event| progress.event(index, event));
        match &result {
            Err(error) if !site.cancel.is_requested() => {
                failed.store(true, Ordering::SeqCst);
                progress.ended(index, &Report { end: End::Failed(error.clone()), trace: Trace::default() });
            }
            _ => progress.passed(index),
        }
        Some((index, result))
    };
    let (sender, fetched) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        for sender in vec![sender; DOWNLOADS_AT_ONCE.min(count)] {
            crate::threads::spawn_or_run(scope, move || {
                std::iter::from_fn(fetch_next).for_each(|one| _ = sender.send(one))
            });
        }
    });
    let mut results: Vec<(usize, Result<T>)> = fetched.try_iter().collect();
    drop(progress);
    if site.cancel.is_requested() {
        return Err(Error::interrupted());
    }
    results.sort_by_key(|(index, _)| *index);
    let failures = results.iter().filter(|(_, result)| result.is_err()).map(|(index, _)| &*labels[*index]);
    let message = format!("the sources of {} could not be fetched", Vec::from_iter(failures).join(", "));
    results.into_iter().map(|(_, result)| result.map_err(|error| Error::new(&message).exit(error.exit))).collect()
}

/// Makes the downloads that easyblocks make themselves.
fn prefetch(site: &Site, plan: &Plan) -> Result<Option<Exit>> {
    let mut work = Work::default();
    // The downloads are the same for all targets, so one that can make them is enough.
    let (mut seen, mut obstacles) = (HashSet::new(), BTreeMap::new());
    for node in plan.nodes().into_iter().filter(|node| node.requested || node.is_wanting()) {
        if !node.recipe.as_ref().is_some_and(|recipe| has_prefetch(site, recipe)) {
            continue;
        }
        let job = plan.job(node)?;
        if let Some(obstacle) = prefetch_obstacle(&job) {
            obstacles.entry(job.module.clone()).or_insert(obstacle);
        } else if seen.insert(job.module.clone()) {
            work.jobs.push(job);
            work.waits_for.push(Vec::new());
        }
    }
    let reports = execute(site, &work, &Installer::new(site, &work, |_| Goal::Prefetch)?)?;
    obstacles.retain(|module, _| !seen.contains(module));
    for (module, obstacle) in &obstacles {
        let error = Error::new(format!("{module} has more to download, but {obstacle}"));
        site.reporter.error(&error.help("its build tool makes those downloads: mend that, and run --fetch again"));
    }
    Ok(first_failure(&reports).or((!obstacles.is_empty()).then_some(Exit::Download)))
}

/// An easyblock downloads with the job's own tools, so those must be there and must run.
pub fn prefetch_obstacle(job: &Job) -> Option<String> {
    let absent =
        job.absent_dependency().map(|need| format!("{} is not installed for {}", need.module, job.target.name));
    absent.or_else(|| job.target.runs_on(&crate::arch::host()).err().map(|error| error.message))
}
