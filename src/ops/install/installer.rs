//! One job from end to end: its sources or its cached install, its build, and its push to the cache.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::build::{self, Allotment, BuildOptions, Done, Goal, Outcome, PlannedLua, Task};
use crate::cache::{Cache, Entry};
use crate::error::{Error, Exit, Result};
use crate::event::{Cancel, Reporter};
use crate::ops::Site;
use crate::ops::hooks::RunHooks;
use crate::plan::{Job, Work};
use crate::recipe::{Fetched, Recipe};
use crate::schedule::cluster::Order;
use crate::schedule::{Builder, history, without_repeats};
use crate::source::Fetcher;
use crate::store::Usage;

pub struct Installer<'a> {
    site: &'a Site,
    goal: Box<dyn Fn(&Job) -> Goal + Sync + 'a>,
    options: BuildOptions,
    sources: Sources,
    cache: Option<Cache>,
    pub(in crate::ops) hooks: RunHooks,
    /// The installs that other jobs need, which `--stop` and `--skip` must not cut short.
    needed: BTreeSet<PathBuf>,
    /// For each job, the one for an older target whose result it may share.
    leaders: Vec<Option<usize>>,
    /// The installs of the jobs that have a leader, and of those that are one.
    following: BTreeSet<PathBuf>,
    leading: BTreeSet<PathBuf>,
    common: Option<TempDir>,
}

enum Sources {
    Fetcher(Box<Fetcher>),
    /// A batch job's were fetched by its submitter, and perhaps its easyblock's own downloads too.
    Given {
        files: Vec<Fetched>,
        prefetch: bool,
    },
}

pub enum Supply {
    Files(Vec<Fetched>),
    /// Its archive is fetched only when its turn comes, so that few lie about at once.
    Cached(Box<Entry>),
}

impl<'a> Installer<'a> {
    pub fn new(site: &'a Site, work: &Work, goal: impl Fn(&Job) -> Goal + Sync + 'a) -> Result<Self> {
        let (options, mut leaders) = (site.build_options()?, work.for_oldest_targets());
        for (job, leader) in work.jobs.iter().zip(&mut leaders) {
            leader.take_if(|_| !goal(job).may_be_shared(&options) || job.recipe.handover.is_some());
        }
        let pairs = work.jobs.iter().zip(&leaders).filter_map(|(job, leader)| Some((job, &work.jobs[(*leader)?])));
        let (following, leading): (BTreeSet<_>, _) =
            pairs.map(|(job, its)| (job.installdir(), its.installdir())).unzip();
        Ok(Self {
            site,
            goal: Box::new(goal),
            options,
            common: following.first().and_then(|_| tempfile::Builder::new().prefix("ebb-").tempdir().ok()),
            leaders,
            following,
            leading,
            sources: Sources::Fetcher(Box::new(site.fetcher()?)),
            cache: site.cache()?,
            hooks: RunHooks::new(site)?,
            needed: work.waits_for.iter().flatten().map(|&job| work.jobs[job].installdir()).collect(),
        })
    }

    pub fn for_batch_job(site: &'a Site, order: &'a Order) -> Result<Self> {
        let Order { task, prefetch, cache, .. } = order;
        Ok(Self {
            site,
            goal: Box::new(|_| task.goal.clone()),
            options: task.options.clone(),
            sources: Sources::Given { files: task.files.clone(), prefetch: *prefetch },
            cache: cache.open(&site.cancel, site.reporter)?,
            hooks: RunHooks::default(),
            needed: BTreeSet::new(),
            leaders: Vec::new(),
            following: BTreeSet::new(),
            leading: BTreeSet::new(),
            common: None,
        })
    }

    pub fn cache(&self) -> Option<&Cache> {
        self.cache.as_ref()
    }

    pub fn task(&self, job: &Job, files: Vec<Fetched>, allotment: Allotment) -> Task {
        let mut options = self.options.clone();
        if self.needed.contains(&job.installdir()) {
            options.stop = None;
            options.only_missing_extensions &= job.is_installed();
        }
        Task { files, allotment, ..Task::new(job.clone(), (self.goal)(job), options) }
    }

    /// Refuses what this machine cannot build, with all reasons of one kind at once.
    pub fn preflight(&self, work: &Work) -> Result<()> {
        let host = crate::arch::host();
        let jobs = || work.jobs.iter();
        jobs().try_for_each(|job| job.target.runs_on(&host))?;
        let mut faults = jobs().filter_map(|job| build::preflight(job, &self.options).err());
        let Some(first) = faults.next() else { return Ok(()) };
        let others =
            faults.filter(|fault| fault.message != first.message).map(|fault| format!("also: {}", fault.message));
        let others = without_repeats(others);
        Err(first.details(others))
    }

    /// With `--offline`, refuses the work if a source is missing that the cache does not make needless.
    pub fn check_offline(&self, work: &Work, reporter: &dyn Reporter) -> Result<()> {
        let Sources::Fetcher(fetcher) = &self.sources else { return Ok(()) };
        if !self.options.offline {
            return Ok(());
        }
        let building = work.jobs.iter().filter(|job| (self.goal)(job).needs_sources());
        let lacking =
            building.map(|job| (job, fetcher.missing(&job.recipe))).filter(|(_, missing)| !missing.is_empty());
        let uncached = lacking.filter(|(job, _)| !self.is_cached(job, reporter));
        refuse_missing(uncached.flat_map(|(_, missing)| missing))
    }

    pub fn is_cached(&self, job: &Job, reporter: &dyn Reporter) -> bool {
        let found = self.cache.as_ref().zip(self.entry(job, reporter));
        found.is_some_and(|(cache, entry)| cache.is_whole(&entry, job, reporter))
    }

    fn entry(&self, job: &Job, reporter: &dyn Reporter) -> Option<Entry> {
        let whole = self.options.stop.is_none() && !self.options.only_missing_extensions;
        let wanted = whole && (self.goal)(job) == Goal::Install;
        self.cache.as_ref().filter(|_| wanted && !job.must_compile())?.find(job, reporter)
    }

    pub fn fetch(&self, job: &Job, reporter: &dyn Reporter, cancel: &Cancel) -> Result<Vec<Fetched>> {
        match &self.sources {
            _ if !(self.goal)(job).needs_sources() => Ok(Vec::new()),
            Sources::Fetcher(fetcher) => self.hooks.around_fetch(&job.recipe, || {
                fetcher.fetch_planned(&job.recipe, &job.local_files, job.group.as_deref(), reporter, cancel)
            }),
            Sources::Given { files, .. } if files.is_empty() => Err(Error::new("its sources were not fetched")
                .exit(Exit::Download)
                .detail("the binary cache had the install when the job was submitted, but it could not be used")
                .help("submit it again with --rebuild")),
            Sources::Given { files, .. } => Ok(files.clone()),
        }
    }

    /// Whether an easyblock of this job has downloads of its own to make.
    pub fn must_prefetch(&self, job: &Job) -> bool {
        match self.sources {
            Sources::Given { prefetch, .. } => prefetch,
            _ => !self.options.offline && (self.goal)(job).needs_sources() && has_prefetch(self.site, &job.recipe),
        }
    }

    pub fn prefetch(&self, task: &Task, reporter: &dyn Reporter) -> Result<Done> {
        build::run(&Task { goal: Goal::Prefetch, ..task.clone() }, reporter, &self.site.cancel).result
    }

    /// `None` if the install must be built after all.
    fn restore(&self, task: &Task, entry: &Entry, reporter: &dyn Reporter) -> Option<Outcome> {
        let cancel = &self.site.cancel;
        let Some(archive) = self.cache.as_ref()?.download(entry, &task.job, reporter) else {
            return cancel.is_requested().then(|| failed(Error::interrupted()));
        };
        let goal = Goal::Restore { archive: archive.path().to_owned() };
        let outcome = build::run(&Task { goal, ..task.clone() }, reporter, cancel);
        match &outcome.result {
            Err(error) if !cancel.is_requested() => {
                reporter.warn(format!("building from source, since the cached install failed: {error}"));
                None
            }
            _ => Some(outcome),
        }
    }

    /// The built-in ones cannot change during a run, and a batch job has checked its own.
    fn check_easyblocks(&self, task: &Task) -> Result<()> {
        if matches!(self.sources, Sources::Given { .. }) || task.options.easyblock_paths.is_empty() {
            return Ok(());
        }
        let planned = PlannedLua::of(task, &self.site.library)?;
        planned.check_unchanged(task).map_err(|error| error.help("run the command again"))
    }

    fn build_from(&self, task: &Task, reporter: &dyn Reporter) -> Outcome {
        if self.must_prefetch(&task.job)
            && task.goal != Goal::Prefetch
            && let Err(error) = self.prefetch(task, reporter)
        {
            return failed(error);
        }
        if let Err(error) = self.check_easyblocks(task) {
            return failed(error);
        }
        let outcome = build::run(task, reporter, &self.site.cancel);
        if task.goal == Goal::Install && outcome.result == Ok(Done::Built) {
            if !task.options.only_missing_extensions
                && let Err(error) =
                    history::write(&task.job, task.allotment.cores, outcome.usage, task.options.permissions.modes())
            {
                reporter.warn(error.message);
            }
            super::archive::add(task, &self.site.env)
                .unwrap_or_else(|error| reporter.warn(format!("its recipe was not archived: {error}")));
            self.cache.iter().for_each(|cache| cache.push(&task.job, reporter));
        }
        outcome
    }
}

impl Builder for Installer<'_> {
    type Supply = Supply;

    fn supply(&self, job: &Job, reporter: &dyn Reporter, cancel: &Cancel) -> Result<Supply> {
        match self.entry(job, reporter) {
            Some(entry) => Ok(Supply::Cached(Box::new(entry))),
            None => self.fetch(job, reporter, cancel).map(Supply::Files),
        }
    }

    fn leader(&self, job: usize) -> Option<usize> {
        self.leaders.get(job).copied().flatten()
    }

    fn build(&self, job: &Job, supply: Supply, allotment: Allotment, reporter: &dyn Reporter) -> Outcome {
        let mut task = self.task(job, Vec::new(), allotment);
        task.sharing.follows = self.following.contains(&job.installdir());
        let has_peers = task.sharing.follows || self.leading.contains(&job.installdir());
        task.sharing.common = self.common.as_ref().filter(|_| has_peers).map(|folder| folder.path().to_owned());
        let files = match supply {
            Supply::Files(files) => Ok(files),
            Supply::Cached(entry) => match self.restore(&task, &entry, reporter) {
                Some(outcome) => return outcome,
                None => self.fetch(job, reporter, &self.site.cancel),
            },
        };
        files.map_or_else(failed, |files| self.build_from(&Task { files, ..task }, reporter))
    }
}

fn failed(error: Error) -> Outcome {
    Outcome { result: Err(error), usage: Usage::default() }
}

pub fn has_prefetch(site: &Site, recipe: &Recipe) -> bool {
    // An easyblock that does not load is reported by the build.
    let downloads = |easyblock| matches!(site.library.get(easyblock), Ok(Some(schema)) if schema.has_prefetch);
    recipe.handover.is_none() && recipe.parts().any(|part| downloads(&part.easyblock))
}

pub fn refuse_missing(missing: impl Iterator<Item = String>) -> Result<()> {
    let missing = without_repeats(missing);
    let what = match missing.len() {
        0 => return Ok(()),
        1 => "1 source file is".to_owned(),
        count => format!("{count} source files are"),
    };
    Err(Error::new(format!("{what} missing, and --offline forbids downloads"))
        .exit(Exit::Download)
        .details(missing)
        .help("run the same command with --fetch where there is a network, or put the files in --sourcepath"))
}
