//! Turns a plan's work into batch jobs, less those that are queued already.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use super::earlier::{self, Earlier};
use super::ledger::{Edition, FORMAT, Ledger, Order, Record, Ticket};
use super::status::{self, Status};
use super::{Backend, Needs, Submission, System};
use crate::build::{PlannedLua, Task};
use crate::cache::CacheOptions;
use crate::env::Env;
use crate::error::{Error, OnPath, Result};
use crate::event::{Cancel, Reporter};
use crate::files::Modes;
use crate::plan::Work;
use crate::schedule::history;
use crate::schedule::report;
use crate::schedule::resources::Resources;
use crate::schedule::sizing::without_repeats;
use crate::schedule::units::GIB;
use crate::store::Lease;

/// EasyBuild's default for `--job-max-walltime`.
const USUAL_TIME_LIMIT: u64 = 24 * 3600;
/// In minutes, for a site that demands a limit and allows less than that.
const SHORTER_LIMITS: [u64; 12] = [1200, 720, 480, 360, 240, 120, 60, 30, 15, 10, 5, 1];
/// How long the files of a job that is over are kept.
const KEPT_SECONDS: f64 = 30.0 * 24.0 * 3600.0;

/// Where one target's jobs run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    pub constraint: Option<String>,
    pub partition: Option<String>,
}

/// A folder that pods see at the same path as the submitter.
#[derive(Clone, Debug, PartialEq)]
pub struct Volume {
    /// Without a PersistentVolumeClaim, it is the node's own folder.
    pub claim: Option<String>,
    pub path: PathBuf,
}

/// The site's settings for jobs.
#[derive(Clone, Debug, PartialEq)]
pub struct JobOptions {
    pub system: System,
    pub defaults: Resources,
    /// By the target's name.
    pub constraints: BTreeMap<String, String>,
    pub partitions: BTreeMap<String, String>,
    /// For the targets that have none of their own.
    pub partition: Option<String>,
    pub output_dir: PathBuf,
    /// A file for HTCondor, and a name in a registry for Kubernetes.
    pub image: Option<PathBuf>,
    pub volumes: Vec<Volume>,
    /// Passed to the batch system as they are.
    pub passed_on: Vec<String>,
    /// Variables of the submitter that builds may see.
    pub passed_variables: Vec<String>,
    pub cache: CacheOptions,
    pub modes: Modes,
    /// The ebb that jobs run.
    pub binary: String,
}

impl JobOptions {
    pub fn place(&self, target: &str) -> Place {
        // The most telling name counts: that of both, then the GPU's, then the CPU's.
        let (cpu, gpu) = crate::arch::split_target(target);
        let names = || [Some(target), gpu, Some(cpu)].into_iter().flatten();
        let partition = names().find_map(|name| self.partitions.get(name)).or(self.partition.as_ref()).cloned();
        let and = match self.system {
            System::Slurm => "&",
            System::Kubernetes => ",",
            _ => " && ",
        };
        let grouped = |text: &String| if text.contains('|') { format!("({text})") } else { text.clone() };
        let both = self.constraints.get(cpu).zip(gpu.and_then(|gpu| self.constraints.get(gpu)));
        let both = both.filter(|_| !self.constraints.contains_key(target)).map(|(a, b)| [a, b].map(grouped).join(and));
        Place { constraint: both.or_else(|| names().find_map(|name| self.constraints.get(name)).cloned()), partition }
    }
}

/// What the login node has made ready for one job.
pub struct Parcel {
    pub task: Task,
    /// Whether the easyblock's own downloads are left to the job.
    pub prefetch: bool,
    pub lua: PlannedLua,
    /// The installed modules that it is built on, which an earlier submission may be about to rebuild.
    pub rests_on: Vec<(Ledger, String)>,
    /// As in its ticket.
    pub modulepath: PathBuf,
    pub load: Vec<String>,
}

pub struct Submitter<'a> {
    work: &'a Work,
    options: &'a JobOptions,
    env: &'a Env,
    backend: Box<dyn Backend>,
    needs_by_job: Vec<Needs<'a>>,
}

/// What is in the queue, while nobody else can add to it.
pub struct Queue {
    /// One for each job of the work.
    pub earlier: Vec<Earlier>,
    statuses: Vec<Status>,
    _lease: Lease,
}

impl<'a> Submitter<'a> {
    /// Refuses the work if the cluster could never run some of it.
    pub fn new(work: &'a Work, options: &'a JobOptions, env: &'a Env, reporter: &dyn Reporter) -> Result<Self> {
        let backend = options.system.backend(env);
        let mut answers: BTreeMap<(Resources, &str), Option<String>> = BTreeMap::new();
        let (mut needs_by_job, mut refusals, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for (job, past) in work.jobs.iter().zip(history::recall(&work.jobs)) {
            let needs =
                |resources| Needs { resources, target: &job.target, place: options.place(&job.target.name), options };
            let mut refusal = |resources: Resources| -> Result<Option<String>> {
                let key = (resources, job.target.name.as_str());
                if let std::collections::btree_map::Entry::Vacant(entry) = answers.entry(key) {
                    entry.insert(backend.refusal(&needs(resources))?);
                }
                Ok(answers[&key].clone())
            };
            let mut resources = options.defaults.for_recipe(&job.recipe)?;
            // What nobody asked for is added only where the cluster allows it. Some sites insist on a time limit.
            let [may_time, may_size] = backend.leaves_open(options);
            let timed =
                |seconds| Resources { seconds: resources.seconds.or(Some(seconds).filter(|_| may_time)), ..resources };
            let mut tries = vec![timed(USUAL_TIME_LIMIT), resources];
            if refusal(tries[0])?.is_some() && refusal(resources)?.is_some_and(|why| why.contains("Time limit")) {
                tries.extend(SHORTER_LIMITS.map(|minutes| timed(minutes * 60)));
            }
            let mut first_accepted = |tries: Vec<Resources>| {
                tries
                    .into_iter()
                    .find_map(|one| refusal(one).map(|why| why.is_none().then_some(one)).transpose())
                    .transpose()
            };
            let Some(accepted) = first_accepted(tries)? else {
                let why = refusal(resources)?.unwrap_or_default();
                refusals.push(format!("{} for {} ({resources}): {why}", job.module, job.target.name));
                continue;
            };
            let (learnt, usual) = (
                past.map(|past| memory_after(past, resources.cores)),
                backend.usual_memory(resources.cores.unwrap_or(1)),
            );
            // Where a job that names no memory gets next to none, less than the guess is better than that.
            let guess = learnt.or(usual).filter(|_| may_size && resources.memory.is_none());
            let halves = std::iter::successors(guess, |memory| {
                Some(memory / 2).filter(|half| usual.is_some() && *half >= 256 << 20)
            });
            let sized = halves.map(|memory| Resources { memory: Some(memory), ..accepted }).collect();
            resources = first_accepted(sized)?.unwrap_or(accepted);
            warnings.extend(waste(&resources).map(|why| format!("{} {why}", job.module)));
            needs_by_job.push(needs(resources));
        }
        if !refusals.is_empty() {
            return Err(Error::new("no node of the cluster can run these jobs, so nothing was submitted")
                .details(refusals)
                .help("check the recipe's `resources`, and --job-cores, --job-max-walltime, --job-constraint and their kin"));
        }
        without_repeats(warnings).into_iter().for_each(|warning| reporter.warn(warning));
        Ok(Self { work, options, env, backend, needs_by_job })
    }

    /// Finds the earlier job for each parcel, and refuses the work if an outdated one cannot be replaced.
    pub fn queue(&self, parcels: &[Parcel], reporter: &dyn Reporter, cancel: &Cancel) -> Result<Queue> {
        let ledgers: BTreeSet<Ledger> = self.work.jobs.iter().map(|job| Ledger::of(&job.tree)).collect();
        let claims: Vec<_> = self.work.jobs.iter().map(|job| Ledger::claim(&job.tree)).collect();
        let lease = Lease::wait(&claims, self.options.modes, reporter, cancel)?;
        ledgers.iter().try_for_each(|ledger| self.options.modes.make_folders(&ledger.0))?;
        let statuses = status::survey(&Ledger::tickets(&ledgers, reporter)?, self.env)?;
        for status in statuses.iter().filter(|status| status.end().is_some()) {
            if report::now() - status.trace.ended.unwrap_or(status.ticket.submitted) > KEPT_SECONDS {
                // What another user's job left may not be ours to remove.
                let _ = crate::files::remove_all(&status.ticket.folder);
            }
        }
        let tasks: Vec<&Task> = parcels.iter().map(|parcel| &parcel.task).collect();
        let earlier = earlier::match_up(&tasks, self.options.cache.push, &statuses)?;
        let queue = Queue { earlier, statuses, _lease: lease };
        let ours = (self.options.system, self.backend.cluster(self.options));
        let new = parcels.iter().enumerate().filter(|(index, _)| queue.earlier[*index].serving().is_none());
        let mut awaited = new.flat_map(|(index, parcel)| self.awaited(&queue, index, parcel));
        if let Some(Ticket { id, module, .. }) = awaited.find(|ticket| (ticket.system, ticket.cluster.clone()) != ours)
        {
            return Err(Error::new(format!(
                "a job cannot wait for job {id} ({module}), which is in another cluster or namespace"
            ))
            .detail("nothing was submitted")
            .help("wait for it with --job-wait, or end it with --job-cancel"));
        }
        Ok(queue)
    }

    /// The queued jobs that a new one must wait for: those that serve for its dependencies, or rebuild what it rests on.
    fn awaited(&self, queue: &Queue, index: usize, parcel: &Parcel) -> Vec<Ticket> {
        let serving = self.work.waits_for[index].iter().filter_map(|&job| queue.earlier[job].serving());
        let is_below = |ticket: &&Ticket| {
            parcel.rests_on.iter().any(|(ledger, module)| ticket.install() == (Some(&*ledger.0), &**module))
        };
        let stays = |ticket: &&Ticket| {
            !queue.earlier.iter().filter_map(Earlier::outdated).any(|old| old.folder == ticket.folder)
        };
        let alive = queue.statuses.iter().filter(|status| status.is_alive()).map(|status| &status.ticket);
        serving.chain(alive.filter(is_below).filter(stays)).cloned().collect()
    }

    /// Submits each job that no earlier one serves for. Takes a parcel, and gives a ticket, for every job of the work.
    pub fn submit(&self, queue: Queue, parcels: Vec<Parcel>) -> Result<Vec<Ticket>> {
        let output_dir = &self.options.output_dir;
        fs::create_dir_all(output_dir).on("create", output_dir)?;
        tempfile::tempfile_in(output_dir).on("write the jobs' output to", output_dir)?;
        let outdated: BTreeSet<_> = queue.earlier.iter().filter_map(Earlier::outdated).map(|old| &old.folder).collect();
        let why = "a later submission took its place";
        status::cancel(&queue.statuses, |ticket| outdated.contains(&ticket.folder), why, self.env)?;
        let serving = |index: usize| queue.earlier[index].serving().cloned();
        let submitted = report::now();
        let mut submissions: Vec<Submission> = Vec::new();
        let mut positions: BTreeMap<usize, usize> = BTreeMap::new();
        for (index, parcel) in parcels.into_iter().enumerate().filter(|(index, _)| serving(*index).is_none()) {
            let waits_for = self.work.waits_for[index].iter();
            let after_new: Vec<usize> = waits_for.filter_map(|job| positions.get(job).copied()).collect();
            let after_queued = self.awaited(&queue, index, &parcel);
            let before = after_new.iter().map(|&position| &submissions[position].ticket).chain(&after_queued);
            let after: Vec<PathBuf> = before.map(|ticket| ticket.folder.clone()).collect();
            let ticket = self.ticket(&parcel, submitted, submissions.len(), after.clone());
            let needs = self.needs_by_job[index].clone();
            let Parcel { mut task, prefetch, lua, .. } = parcel;
            // The outdated job may yet have installed the module.
            task.job.rebuild |= queue.earlier[index].outdated().is_some();
            // A pool may ignore an image, which the job must then notice. A pod always has its own.
            let image = self.options.image.clone().filter(|_| self.options.system == System::HtCondor);
            let (cache, variables) = (self.options.cache.clone(), self.variables());
            let resources = needs.resources;
            Order { edition: Edition::current(), task, resources, prefetch, after, image, cache, lua, variables }
                .write(&ticket.folder)?;
            let command = vec![self.options.binary.clone(), format!("--job-run={}", ticket.folder.display())];
            positions.insert(index, submissions.len());
            submissions.push(Submission { ticket, needs, after_new, after_queued, command });
        }
        let mut accepted: Vec<Ticket> = Vec::new();
        let result = self.backend.submit(&submissions, &mut |position, id, output| {
            let ticket = Ticket { id, output, ..submissions[position].ticket.clone() };
            ticket.write(&ticket.folder)?;
            accepted.push(ticket);
            Ok(())
        });
        if let Err(error) = result {
            for left in &submissions[accepted.len()..] {
                crate::files::remove_all(&left.ticket.folder)?;
            }
            let progress = format!("{} of {} jobs were submitted", accepted.len(), submissions.len());
            return Err(error.detail(progress).help("the same command again submits only the rest"));
        }
        let mut accepted = accepted.into_iter();
        Ok((0..queue.earlier.len()).filter_map(|index| serving(index).or_else(|| accepted.next())).collect())
    }

    /// The variables of `--pass-env-vars` that are set here, less those that the batch system sets for each job.
    fn variables(&self) -> Vec<String> {
        let is_the_jobs = |name: &str| name == "CUDA_VISIBLE_DEVICES" || name.starts_with("SLURM_");
        let passed = self.options.passed_variables.iter();
        passed.filter(|name| self.env.get(name).is_some() && !is_the_jobs(name)).cloned().collect()
    }

    fn ticket(&self, parcel: &Parcel, submitted: f64, position: usize, after: Vec<PathBuf>) -> Ticket {
        let job = &parcel.task.job;
        let name = format!("{}-{}-{}", job.recipe.main.name, job.recipe.full_version(), job.target.name);
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"+-._".contains(c), "_");
        Ticket {
            format: FORMAT,
            system: self.options.system,
            id: String::new(),
            cluster: self.backend.cluster(self.options),
            module: job.module.to_string(),
            target: job.target.name.clone(),
            hash: earlier::outcome_digest(&parcel.task, self.options.cache.push),
            submitted,
            position,
            after,
            output: PathBuf::new(),
            modulepath: parcel.modulepath.clone(),
            by_easybuild: parcel.task.job.recipe.handover.is_some(),
            load: parcel.load.clone(),
            folder: Ledger::of(&job.tree).0.join(format!("{name}-{:.0}-{position}", submitted * 1000.0)),
            name,
        }
    }
}

/// Twice the last peak, and more for more cores, since a job that passes its request is killed. Whole powers of two
/// keep the number of different needs_by_job small.
fn memory_after(past: history::Record, cores: Option<usize>) -> u64 {
    let growth = cores.unwrap_or(1).div_ceil(past.cores.max(1)) as u64;
    past.usage.peak_memory.saturating_mul(2 * growth).clamp(GIB, 1 << 50).next_power_of_two()
}

fn waste(resources: &Resources) -> impl Iterator<Item = String> + use<> {
    let gpus = "needs a GPU only for its tests, but a batch job holds it, idle, while it compiles";
    resources.unusable_cores().into_iter().chain((resources.test_gpus > resources.gpus).then(|| gpus.to_owned()))
}
