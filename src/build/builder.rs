//! The builder: enters the sandbox, sets up what all steps share, and takes the job from a producer to the tail.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::cores::Cores;
use super::dependencies::{self, Dependencies};
use super::log::Log;
use super::part::Part;
use super::product::{Confined, Made, Product};
use super::rehearsal::Rehearsal;
use super::relay::Parent;
use super::resume::{Progress, Work};
use super::rounds::Round;
use super::sandbox::Isolation;
use super::secrets::Secrets;
use super::sharing::{self, Witness};
use super::workspace::{FIXED_ROOT, FIXED_TMP, Workspace, empty};
use super::{Goal, Step, Task, describe, environment, handover, install, restore, tail};
use crate::description::Description;
use crate::easyblock::Library;
use crate::env::Env;
use crate::error::{Error, Result, Shortage};
use crate::event::{Event, Reporter};
use crate::recipe::Value;
use crate::rehearsal::Shown;
use crate::store::PROGRESS;
use crate::wrapper::{WrapperOptions, Wrappers};

pub const ROLE: &str = "--internal-builder";

#[derive(Serialize, Deserialize)]
pub struct BuilderInput<T> {
    pub task: T,
    pub workspace: Workspace,
    pub isolation: Option<Isolation>,
    pub binary: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    /// The kernel refused, for this reason. Nothing was done.
    NoSandbox(String),
    /// There is nothing to publish.
    Finished,
    Built(Box<Product>),
    /// The audit refused the install, whose build gave its compilers these flags by itself.
    BeyondTarget(Error, BTreeSet<String>),
}

/// What all steps of one job share.
pub struct Build {
    pub task: Task,
    pub workspace: Workspace,
    /// The environment that the user started ebb in.
    pub caller: Env,
    pub library: Library,
    pub log: Arc<Log>,
    pub dependencies: Dependencies,
    pub wrappers: Wrappers,
    pub cores: Cores,
    /// The most cores for one command. It drops when memory runs out.
    pub parallel: AtomicUsize,
    /// What programs have answered to `ctx:probe`.
    pub answers: Mutex<HashMap<String, Option<String>>>,
    pub verifier: crate::source::Verifier,
    /// The top folder of each source that a component has unpacked, by the file and how it was unpacked.
    pub unpacked: Mutex<HashMap<String, PathBuf>>,
    pub progress: Progress,
    pub rehearsal: Option<Rehearsal>,
    /// Of this run, and of the one that it resumes.
    pub sandbox: Confined,
    /// If the job has several, `task` is narrowed to this one.
    pub round: Option<Round>,
    shortcuts: Arc<Mutex<BTreeSet<String>>>,
    /// The licence agreements that were accepted for it, each with its address.
    pub eulas: Arc<Mutex<std::collections::BTreeMap<String, String>>>,
    pub witness: Arc<Witness>,
}

pub fn work(input: BuilderInput<Task>) -> Result<Answer> {
    let BuilderInput { task, workspace, isolation, binary } = input;
    crate::process::set_own_binary(&binary);
    let network_refusal = match isolation.as_ref().map(Isolation::enter).transpose() {
        Ok(refusal) => refusal.flatten(),
        Err(reason) => return Ok(Answer::NoSandbox(reason)),
    };
    let network = isolation.and_then(|isolation| isolation.confinement).map(|confinement| confinement.network);
    let network = network.map(|is_allowed| is_allowed || network_refusal.is_some());
    let sandbox = Confined { writes_confined: network.is_some(), network: network.unwrap_or(true) };
    // A rehearsal's log is removed with its folder.
    let log = Some(workspace.log.clone()).filter(|_| task.goal != Goal::Rehearse);
    let answer = Build::new(task, workspace, sandbox).and_then(|build| {
        if let Some(cause) = network_refusal {
            build.warn(format!(
                "building with the network, since this machine gives no network namespace ({cause}). \
                 The rest of the sandbox holds; accept this with --sandbox-network"
            ));
        }
        build.reach_goal().or_else(|error| {
            build.log.line(format_args!("error: {error}"));
            build.blame_flags(error)
        })
    });
    answer.map_err(|error| error.details(log.filter(|log| log.is_file()).map(|log| format!("log: {}", log.display()))))
}

impl Build {
    fn new(mut task: Task, workspace: Workspace, sandbox: Confined) -> Result<Arc<Self>> {
        task.options.hooks.take_if(|hooks| !hooks.touch(&task.job.recipe.main.name));
        let round = Round::first(&task);
        let task = round.as_ref().map_or(task, Round::task);
        let (caller, library) = (Env::current(), Library::new(&task.options.easyblock_paths)?);
        let base = environment::base(&task, &workspace, &caller, sandbox.network);
        let mut dependencies = dependencies::load(&task, &base, &caller)?;
        let rehearsal = Rehearsal::of(&task, &workspace, &mut dependencies);
        let mut progress = Progress::new(&task, &workspace, &library, &dependencies)?;
        if task.goal == Goal::Install
            && workspace.installdir.join(PROGRESS).exists()
            && let Err(reason) = progress.take_up(&task, &workspace, sandbox)
        {
            Parent.note(reason.message);
            empty(&workspace.installdir)?;
        }
        if !progress.is_resumed() {
            workspace.clear()?;
        }
        workspace.furnish()?;
        let log = Log::open(&workspace.log, Secrets::of(&task, &caller), task.options.site.streams_output)?;
        log.line_with_time(format_args!(
            "== ebb {}: {} for {}",
            env!("CARGO_PKG_VERSION"),
            task.job.module,
            task.job.target.name
        ));
        Parent.report(Event::Log(workspace.log.clone()));
        let options = wrapper_options(&task, &workspace, &dependencies)?;
        let wrappers = Wrappers::install(&workspace.wrappers(), &options, &dependencies.for_building)?;
        if progress.is_resumed() {
            wrappers.renew()?;
        }
        let (cores, parallel) = (Cores::new(&task.allotment), task.allotment.cores.max(1).into());
        let (shortcuts, sandbox) = progress.inherited().unwrap_or((BTreeSet::new(), sandbox));
        let (answers, shortcuts) = (Mutex::default(), Arc::new(shortcuts.into()));
        Ok(Arc::new(Self {
            task,
            workspace,
            caller,
            library,
            log,
            dependencies,
            wrappers,
            cores,
            parallel,
            answers,
            verifier: Default::default(),
            unpacked: Mutex::default(),
            progress,
            rehearsal,
            sandbox,
            round,
            shortcuts,
            eulas: Arc::default(),
            witness: Arc::default(),
        }))
    }

    pub fn round(&self) -> Option<usize> {
        self.round.as_ref().map(|round| round.number)
    }

    /// Each takes the compiler wrappers over when it is reached.
    pub fn later_rounds(&self) -> impl Iterator<Item = Result<Arc<Self>>> {
        self.round.iter().flat_map(Round::later).map(|round| {
            let (task, workspace) = (round.task(), self.workspace.clone());
            self.log.line(format_args!("== round {} of {}", round.number + 1, task.job.recipe.rounds.len()));
            let base = environment::base(&task, &workspace, &self.caller, self.sandbox.network);
            let mut dependencies = dependencies::load(&task, &base, &self.caller)?;
            let rehearsal = Rehearsal::of(&task, &workspace, &mut dependencies);
            let options = wrapper_options(&task, &workspace, &dependencies)?;
            Ok(Arc::new(Self {
                wrappers: Wrappers::install(&workspace.wrappers(), &options, &dependencies.for_building)?,
                library: Library::new(&task.options.easyblock_paths)?,
                cores: Cores::new(&task.allotment),
                parallel: task.allotment.cores.max(1).into(),
                caller: self.caller.clone(),
                log: self.log.clone(),
                answers: Mutex::default(),
                verifier: Default::default(),
                unpacked: Mutex::default(),
                progress: Progress::default(),
                sandbox: self.sandbox,
                round: Some(round),
                shortcuts: self.shortcuts.clone(),
                eulas: self.eulas.clone(),
                witness: self.witness.clone(),
                task,
                workspace,
                dependencies,
                rehearsal,
            }))
        })
    }

    pub fn warn(&self, text: String) {
        self.log.line(format_args!("warning: {text}"));
        Parent.warn(text);
    }

    /// Records that an option skipped or forgave a test or a check.
    pub fn note_shortcut(&self, text: String) {
        self.shortcuts.lock().unwrap_or_else(PoisonError::into_inner).insert(text);
    }

    pub fn shortcuts(&self) -> BTreeSet<String> {
        self.shortcuts.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Lets the goal's producer make the files, and hands them to the tail.
    fn reach_goal(self: &Arc<Self>) -> Result<Answer> {
        if self.task.goal == Goal::Install && !self.task.job.recipe.toolchain.is_system() {
            // The prepare step will want the usual compiler's flags, and it is slow to tell its version.
            let build = self.clone();
            let _ = std::thread::Builder::new()
                .spawn(move || build.wrappers.flags("gcc", &build.dependencies.for_building));
        }
        self.shows(|_| Shown::Start(self.dependencies.for_building.clone()));
        let product = match &self.task.goal {
            Goal::Prefetch => return install::prefetch(self).map(|()| Answer::Finished),
            Goal::Restore { archive } => self.finish_restored(restore::unpack(self, archive)?)?,
            _ if self.task.job.recipe.handover.is_some() => self.finish_easybuilds(handover::run(self)?)?,
            Goal::Share(from) => {
                let product = self.finish(&self.main_part()?, Made::Shared)?;
                product.iter().try_for_each(|product| sharing::expect_alike(&self.task, from, &product.description))?;
                product
            }
            Goal::ModuleOnly | Goal::SanityCheckOnly => self.finish(&self.main_part()?, Made::Nothing)?,
            Goal::Install | Goal::Trial { .. } | Goal::Rehearse => {
                let main = self.main_part()?;
                let made = install::run(&main)?;
                // What the checks compile is no part of the install.
                let verdict = sharing::judge(self, &made);
                let is_shareable = verdict.as_ref().is_some_and(|verdict| verdict.is_shareable());
                self.progress.begin(Work::Checks, None)?;
                let mut product = self.finish(&main, made)?;
                product.iter_mut().zip(verdict).for_each(|(product, verdict)| verdict.record(product));
                // `--stop` leaves no install, but must not cost an earlier run its progress.
                if product.is_some() || !self.progress.is_resumed() {
                    self.progress.finish(&self.task, is_shareable)?;
                }
                product
            }
        };
        let Some(mut product) = product.filter(|_| !self.is_rehearsal()) else { return Ok(self.stopped()) };
        let is_built = matches!(product.made, Made::Everything | Made::Extensions(_));
        if is_built {
            product.findings.insert("sandbox".to_owned(), serde_json::json!(self.sandbox));
        }
        if let Some(handover) = self.task.job.recipe.handover.as_ref().filter(|_| is_built) {
            let reasons = Vec::from_iter(self.task.job.recipe.blockers.iter().map(ToString::to_string));
            let finding = serde_json::json!({ "version": handover.version, "for": reasons });
            product.findings.insert("easybuild".to_owned(), finding);
        }
        if is_built
            && self.wrappers.have_compiled()
            && let Some(nearest) = self.wrappers.nearest_instead("gcc", &self.dependencies.for_building)
        {
            self.log.line(format_args!("gcc is too old for {}, and built for {nearest}", self.task.job.target.name));
            product.findings.insert("compiled_for".to_owned(), nearest.into());
        }
        let eulas = self.eulas.lock().unwrap_or_else(PoisonError::into_inner).clone();
        product.findings.extend((!eulas.is_empty()).then(|| ("eulas".to_owned(), serde_json::json!(eulas))));
        if self.task.drops_cpu_flags {
            product.findings.insert("dropped_flags".to_owned(), serde_json::json!(self.wrappers.flags_beyond_target()));
        }
        Ok(Answer::Built(Box::new(product)))
    }

    /// A flag that the recipe itself gives is meant, so a build without it would not be the recipe's.
    fn blame_flags(&self, error: Error) -> Result<Answer> {
        let may_repeat = matches!(self.task.goal, Goal::Install | Goal::Trial { .. }) && !self.task.drops_cpu_flags;
        if !may_repeat || error.ran_out_of != Some(Shortage::Instructions) {
            return Err(error);
        }
        let flags = self.wrappers.flags_beyond_target();
        let recipe = serde_json::json!(self.task.job.recipe.parts().map(|part| &part.params).collect::<Vec<_>>());
        let is_recipes = flags.iter().any(|flag| recipe.to_string().contains(&flag[1..]));
        if flags.is_empty() || is_recipes { Err(error) } else { Ok(Answer::BeyondTarget(error, flags)) }
    }

    pub fn main_part(self: &Arc<Self>) -> Result<Part> {
        Part::new(self, 0, self.log.clone())
    }

    fn finish(&self, main: &Part, made: Made) -> Result<Option<Product>> {
        if !self.reaches(Step::Sanitycheck) {
            return Ok(None);
        }
        for round in self.later_rounds().filter(|_| self.task.job.recipe.param("multi_deps").is_true()) {
            let main = round?.main_part()?;
            tail::check(main.shared(), &describe::install(&main)?, Some(&main))?;
        }
        tail::run(self, describe::install(main)?, made, Some(main))
    }

    fn finish_easybuilds(&self, outcome: Option<(Description, Made)>) -> Result<Option<Product>> {
        outcome.map_or(Ok(None), |(description, made)| tail::run(self, description, made, None))
    }

    /// A cached install brings its description. The easyblocks are asked only if that does not hold for this job, or
    /// if the site's hooks may change it.
    fn finish_restored(self: &Arc<Self>, stored: Description) -> Result<Option<Product>> {
        // What the module says of this machine's own programs is asked for again.
        let still_holds = stored.basis == Some(describe::basis(self, &stored)?) && stored.host_files.is_empty();
        if still_holds && self.task.options.hooks.is_none() {
            return tail::run(self, stored, Made::Restored, None);
        }
        if self.task.job.recipe.handover.is_some() {
            return self.finish_easybuilds(handover::run(self)?.map(|(description, _)| (description, Made::Restored)));
        }
        let main = self.main_part()?;
        // The build's steps may have added to the environment in ways that cannot be asked for again.
        let description = if still_holds || stored.basis.is_none() {
            describe::with_environment(&main, stored.environment, stored.alias_of)?
        } else {
            describe::install(&main)?
        };
        tail::run(self, description, Made::Restored, Some(&main))
    }

    fn stopped(&self) -> Answer {
        if let Some(step) = self.task.options.stop.filter(|_| !self.is_rehearsal()) {
            Parent.note(format!(
                "stopped after the {} step; the build is in {}",
                step.name(),
                self.workspace.root.display()
            ));
        }
        Answer::Finished
    }
}

pub fn uses_rpath(task: &Task) -> bool {
    task.options.rpath && toolchain_option(task, "rpath") != Some(&Value::Bool(false))
}

fn toolchain_option<'a>(task: &'a Task, name: &str) -> Option<&'a Value> {
    task.job.recipe.param("toolchainopts").as_dict()?.get(name)
}

fn wrapper_options(task: &Task, workspace: &Workspace, dependencies: &Dependencies) -> Result<WrapperOptions> {
    let target = match toolchain_option(task, "optarch") {
        Some(Value::Bool(false)) => task.job.target.with_flags("")?,
        Some(Value::Str(flags)) => task.job.target.with_flags(flags)?,
        // This is how a toolchain starts, so the system's compiler must do, however old it is.
        _ if task.job.recipe.toolchain.is_system() => task.job.target.or_nearest(),
        _ => (*task.job.target).clone(),
    };
    let own = ["lib", "lib64"].map(|folder| workspace.installdir.join(folder));
    let beside = ["$ORIGIN", "$ORIGIN/../lib", "$ORIGIN/../lib64"].map(PathBuf::from);
    let others = dependencies.for_building.paths("LIBRARY_PATH").map(PathBuf::from);
    Ok(WrapperOptions {
        target,
        rpath: uses_rpath(task).then(|| own.into_iter().chain(beside).chain(others).collect()),
        ccache: task.options.ccache.clone(),
        log: workspace.log.clone(),
        prefix_maps: vec![
            (workspace.root.clone(), FIXED_ROOT.to_owned()),
            (workspace.tmp.clone(), FIXED_TMP.to_owned()),
            (workspace.short_tmp(), FIXED_TMP.to_owned()),
        ],
        mapped_names_exist: crate::files::is_same_folder(FIXED_ROOT.as_ref(), &workspace.root),
        drops_cpu_flags: task.drops_cpu_flags,
        are_needed: matches!(task.goal, Goal::Install | Goal::Trial { .. }),
    })
}
