//! Which one thing the flags ask for.
//!
//! A flag is an *action* (`--verify`), a *modifier* of some actions (`--rebuild`) or a *setting* (`--prefix`). Two
//! actions never go together, wherever they were set. A modifier that was typed must have an effect; one from a
//! variable or a file is the site's habit, and applies where it can. Any action takes any setting.

use std::path::PathBuf;

use super::flags::Args;
use crate::build::{Goal, Step};
use crate::checksum::Algorithm;
use crate::config::{self, Settings, Unsupported};
use crate::error::{Error, Result};
use crate::event::Reporter;
use crate::ops::marking::Mark as Marking;
use crate::ops::prune::Garbage;
use crate::ui;

#[derive(Clone, Debug)]
pub enum Action {
    Completions(clap_complete::Shell),
    ManPage,
    ShowConfig { full: bool },
    PrintArch,
    Audit(Vec<PathBuf>),
    Search { regex: String, with_folders: bool },
    ListEasyblocks { detailed: bool },
    ListToolchains,
    ListParameters,
    ListBlockers,
    CheckSite,
    Inspect,
    Convert(Option<PathBuf>),
    InjectChecksums(Algorithm),
    DryRun,
    Rehearse,
    MissingModules,
    DepGraph(PathBuf),
    Fetch,
    Build(Goal),
    CheckReproducible,
    ListInstalled,
    Verify,
    History,
    Dependents,
    LastLog,
    Mark(Marking),
    Rollback,
    Uninstall { with_dependents: bool },
    Prune(Vec<Garbage>),
    Export(PathBuf),
    New(String),
    ShowRecipe,
    CopyRecipe,
    MakePatch,
    CheckConflicts,
    DumpEnvScript,
    GenerateKey(PathBuf),
    PushTrees,
    Containerize,
    ContainerEnvironment,
    Submit(Goal),
    JobStatus,
    JobWait,
    JobCancel,
    RunJob(PathBuf),
    AwaitJob(PathBuf),
    Steward(Vec<PathBuf>),
}

const REHEARSALS: [&str; 2] = ["dry-run", "extended-dry-run"];

/// An action, with the long flag that asked for it.
type Asked = (&'static str, Action);

impl Action {
    pub fn choose(args: &Args, settings: &Settings) -> Result<Self> {
        // A batch job inherits its submitter's settings, `--job` among them, and does only what its order says.
        let (run, wait) = (args.jobs.job_run.clone(), args.jobs.job_await.clone());
        let steward = Some(args.jobs.job_steward.clone()).filter(|folders| !folders.is_empty()).map(Self::Steward);
        if let Some(action) = run.map(Self::RunJob).or(wait.map(Self::AwaitJob)).or(steward) {
            let rehearsal =
                REHEARSALS.into_iter().find(|flag| is_typed(settings, flag) && !is_turned_off(settings, flag));
            return rehearsal.map_or(Ok(action), |flag| Err(conflict(settings, flag, "job-run")));
        }
        let mut asked = named_actions(args, settings);
        // `--show-config` is how a user finds out where an action was set.
        if asked.iter().any(|(_, action)| matches!(action, Self::ShowConfig { .. })) {
            asked.retain(|(flag, action)| matches!(action, Self::ShowConfig { .. }) || is_typed(settings, flag));
        }
        let chosen = match &asked[..] {
            [] => default_action(args),
            [only] => only.clone(),
            [(first, _), (second, _), ..] => return Err(conflict(settings, first, second)),
        };
        let (flag, action) = as_rehearsal(args, settings, chosen)?;
        let action = match action {
            Self::Build(Goal::Install) if args.building.stop == Some(Step::Fetch) => Self::Fetch,
            Self::Build(goal) if args.jobs.job || args.jobs.job_wait => Self::Submit(goal),
            other => other,
        };
        action.refuse_unused(flag, args, settings)?;
        Ok(action)
    }

    /// Settings that ebb would pass over stop what makes an install or an image. Anything else goes on with a warning.
    pub fn judge(&self, settings: &[Unsupported]) -> Result<()> {
        use Action::*;
        match self {
            Build(_) | Submit(_) | CheckReproducible | Containerize => return config::expect_harmless(settings),
            // They were judged when the job was submitted.
            RunJob(_) | AwaitJob(_) | Steward(_) => return Ok(()),
            // They are part of its answer.
            CheckSite => return Ok(()),
            _ => {}
        }
        let shown = settings.iter().filter(|setting| !setting.is_harmless || matches!(self, ShowConfig { .. }));
        shown.for_each(|setting| ui::Plain.warn(setting.warning()));
        Ok(())
    }

    fn refuse_unused(&self, flag: &str, args: &Args, settings: &Settings) -> Result<()> {
        if matches!(self, Self::ShowConfig { .. }) {
            return Ok(());
        }
        if let Some(name) = args.names.first().filter(|_| !self.takes_names()) {
            return Err(Error::bad_option(format!("--{flag} takes no recipe or module, but {name} was named"))
                .help("leave it out, or make it a command of its own"));
        }
        if matches!(self, Self::Submit(_)) && !args.running.keep_going && is_typed(settings, "keep-going") {
            return Err(Error::bad_option("--disable-keep-going has no effect on batch jobs")
                .detail("a job that fails stops only the jobs that depend on it")
                .help("leave it out; --job-cancel stops the others"));
        }
        let mut typed = settings.origins.keys().filter(|name| is_typed(settings, name) && *name != flag);
        let Some(unused) = typed.find(|name| !self.takes(name, args) && !is_turned_off(settings, name)) else {
            return Ok(());
        };
        Err(match unused.as_str() {
            "easyblock" => Error::bad_option("-e only goes with -a")
                .help("to build with another easyblock, use --try-amend=easyblock=NAME"),
            _ if unused.starts_with("container") => {
                Error::bad_option(format!("--{unused} only goes with --containerize"))
            }
            _ => Error::bad_option(format!("--{unused} has no effect on {}", describe(flag))).help("leave it out"),
        })
    }

    fn takes_names(&self) -> bool {
        use Action::*;
        let describes_ebb =
            matches!(self, Completions(_) | ManPage | ListEasyblocks { .. } | ListToolchains | ListParameters);
        !describes_ebb && !matches!(self, PrintArch | Search { .. } | GenerateKey(_) | LastLog | Prune(_) | New(_))
    }

    /// Whether it makes a plan of the recipes that are wanted.
    pub fn plans(&self) -> bool {
        use Action::*;
        matches!(self, DryRun | Rehearse | MissingModules | DepGraph(_) | Build(_) | Submit(_) | Fetch)
            || matches!(self, CheckReproducible | Containerize | ContainerEnvironment)
            || matches!(self, Export(_) | CopyRecipe | MakePatch | CheckConflicts | DumpEnvScript)
    }

    pub fn reads_recipes(&self) -> bool {
        self.plans()
            || matches!(
                self,
                Self::Inspect | Self::Search { .. } | Self::ListBlockers | Self::ShowRecipe | Self::New(_)
            )
    }

    /// Whether this long flag has an effect on the action. The modifiers are listed; any other flag is a setting.
    fn takes(&self, flag: &str, args: &Args) -> bool {
        use Action::*;
        let previews = matches!(self, DryRun | Rehearse | MissingModules | DepGraph(_));
        let runs = matches!(self, Build(_) | Submit(_));
        let installs = matches!(self, Build(Goal::Install) | Submit(Goal::Install));
        let builds = previews || runs || matches!(self, Fetch | CheckReproducible);
        let plans = self.plans();
        match flag {
            "json" => !matches!(self, Completions(_) | ManPage | DepGraph(_) | ContainerEnvironment),
            "easyblock" => matches!(self, ListParameters),
            "easystack" => plans,
            "from-commit" | "from-pr" => self.reads_recipes(),
            "rebuild" | "rebuild-stale" => builds,
            "force" => plans || matches!(self, Convert(_) | InjectChecksums(_) | New(_)),
            "deprecate-message" => matches!(self, Mark(Marking::Deprecate(_))),
            "set-default-module" => previews || runs,
            _ if flag.starts_with("try-toolchain") && matches!(self, New(_)) => true,
            "force-download" => builds || matches!(self, InjectChecksums(_) | Containerize),
            "stop" => previews || installs || matches!(self, Fetch) && args.building.stop == Some(Step::Fetch),
            "skip" => previews || installs,
            "timeline" => previews || runs || matches!(self, JobWait),
            "job" | "job-wait" => previews || matches!(self, Submit(_) | JobWait),
            "push" => previews || installs || matches!(self, Build(Goal::ModuleOnly) | CheckReproducible | PushTrees),
            _ if flag == "hidden" || flag.starts_with("try-") => plans || matches!(self, Inspect),
            _ if flag.starts_with("container") => matches!(self, Containerize),
            _ => true,
        }
    }

    /// Whether it says under `-D` what it would change.
    fn previews_itself(&self) -> bool {
        use Action::*;
        matches!(self, Mark(_) | Rollback | Uninstall { .. } | Prune(_) | Export(_) | New(_) | CopyRecipe | MakePatch)
            || matches!(self, DumpEnvScript)
    }

    /// Whether it only reads and answers.
    fn is_query(&self) -> bool {
        use Action::*;
        matches!(self, Completions(_) | ManPage | ShowConfig { .. } | PrintArch | Audit(_) | Search { .. })
            || matches!(self, ListEasyblocks { .. } | ListToolchains | ListParameters | ListBlockers | Inspect)
            || matches!(self, CheckSite | History | Dependents | LastLog | ShowRecipe | CheckConflicts)
            || matches!(self, MissingModules | ListInstalled | Verify | ContainerEnvironment | JobStatus)
    }
}

/// The actions that have a flag of their own, less `-D` and `-x`.
fn named_actions(args: &Args, given: &Settings) -> Vec<Asked> {
    use Action::*;
    let is_module = |name: &String| name.contains('/') && !name.ends_with(".eb") && !name.ends_with(".lua");
    let is_recipe =
        |name: &String| ["", ".eb", ".lua"].iter().any(|it| std::path::Path::new(&format!("{name}{it}")).exists());
    let names_modules = !args.names.is_empty() && args.names.iter().all(|name| is_module(name) && !is_recipe(name));
    // Many sites set `robot` for every command, which must not widen a removal.
    let with_dependents = args.planning.robot.is_some() && is_typed(given, "robot");
    let Args { settings, cpu, recipes, planning, building, maintaining, caching, images, jobs, .. } = args;
    let search = |with_folders| move |regex| Search { regex, with_folders };
    let audit = |paths: &Vec<PathBuf>| paths.iter().cloned().chain(args.names.iter().map(PathBuf::from)).collect();
    let all = [
        ("completions", settings.completions.map(Completions)),
        ("man", settings.man.then_some(ManPage)),
        ("show-config", (settings.show_config && !settings.show_full_config).then_some(ShowConfig { full: false })),
        ("show-full-config", settings.show_full_config.then_some(ShowConfig { full: true })),
        ("print-arch", cpu.print_arch.then_some(PrintArch)),
        ("audit", cpu.audit.as_ref().map(audit).map(Audit)),
        ("search", recipes.search.clone().map(search(true))),
        ("search-filename", recipes.search_filename.clone().map(search(false))),
        (
            "list-easyblocks",
            recipes.list_easyblocks.as_ref().map(|form| ListEasyblocks { detailed: form == "detailed" }),
        ),
        ("list-toolchains", recipes.list_toolchains.then_some(ListToolchains)),
        ("avail-easyconfig-params", recipes.avail_easyconfig_params.then_some(ListParameters)),
        ("list-blockers", recipes.list_blockers.then_some(ListBlockers)),
        ("check-site", args.easybuild.check_site.then_some(CheckSite)),
        ("inspect", planning.inspect.then_some(Inspect)),
        ("convert", recipes.convert.clone().map(Convert)),
        ("inject-checksums", args.fetching.inject_checksums.map(InjectChecksums)),
        ("missing-modules", planning.missing_modules.then_some(MissingModules)),
        ("dep-graph", planning.dep_graph.clone().map(DepGraph)),
        ("fetch", args.running.fetch.then_some(Fetch)),
        ("module-only", building.module_only.then_some(Build(Goal::ModuleOnly))),
        ("sanity-check-only", building.sanity_check_only.then_some(Build(Goal::SanityCheckOnly))),
        ("check-reproducible", caching.check_reproducible.then_some(CheckReproducible)),
        ("list-installed", maintaining.list_installed.then_some(ListInstalled)),
        ("verify", maintaining.verify.then_some(Verify)),
        ("history", maintaining.history.then_some(History)),
        ("dependents", maintaining.dependents.then_some(Dependents)),
        ("last-log", args.recording.last_log.then_some(LastLog)),
        ("hide", maintaining.hide.then_some(Mark(Marking::Hide))),
        ("unhide", maintaining.unhide.then_some(Mark(Marking::Unhide))),
        ("deprecate", maintaining.deprecate.then(|| Mark(Marking::Deprecate(maintaining.deprecate_message.clone())))),
        ("undeprecate", maintaining.undeprecate.then_some(Mark(Marking::Undeprecate))),
        (
            "set-default-module",
            (maintaining.set_default_module && is_typed(given, "set-default-module") && names_modules)
                .then_some(Mark(Marking::Default)),
        ),
        ("rollback", maintaining.rollback.then_some(Rollback)),
        ("uninstall", maintaining.uninstall.then_some(Uninstall { with_dependents })),
        ("gc", maintaining.gc.clone().map(Prune)),
        ("export", maintaining.export.clone().map(Export)),
        ("new", args.writing.new.clone().map(New)),
        ("show-ec", args.writing.show_ec.then_some(ShowRecipe)),
        ("copy-ec", args.writing.copy_ec.then_some(CopyRecipe)),
        ("make-patch", args.writing.make_patch.then_some(MakePatch)),
        ("check-conflicts", planning.check_conflicts.then_some(CheckConflicts)),
        ("dump-env-script", args.recording.dump_env_script.then_some(DumpEnvScript)),
        ("generate-key", caching.generate_key.clone().map(GenerateKey)),
        ("containerize", images.containerize.then_some(Containerize)),
        ("container-environment", images.container_environment.then_some(ContainerEnvironment)),
        ("job-status", jobs.job_status.then_some(JobStatus)),
        ("job-cancel", jobs.job_cancel.then_some(JobCancel)),
    ];
    all.into_iter().filter_map(|(flag, action)| Some((flag, action?))).collect()
}

/// With no recipes, `--job-wait` and `--push` are actions themselves.
fn default_action(args: &Args) -> Asked {
    match args {
        _ if !args.wants_recipes() && args.jobs.job_wait => ("job-wait", Action::JobWait),
        _ if !args.wants_recipes() && args.caching.push => ("push", Action::PushTrees),
        _ if args.building.stop == Some(Step::Fetch) => ("stop=fetch", Action::Build(Goal::Install)),
        _ => ("", Action::Build(Goal::Install)),
    }
}

/// `-D` and `-x` never change anything, wherever they were set. An action that cannot be rehearsed is refused.
fn as_rehearsal(args: &Args, settings: &Settings, (flag, action): Asked) -> Result<Asked> {
    let rehearsals = REHEARSALS.into_iter().zip([args.planning.dry_run, args.building.extended_dry_run]);
    let counts = |name: &str| is_typed(settings, name) || !action.is_query();
    let given: Vec<_> = rehearsals.filter(|(name, on)| *on && counts(name)).map(|(name, _)| name).collect();
    match (&given[..], action) {
        ([], action) | (_, action @ Action::ShowConfig { .. }) => Ok((flag, action)),
        ([first, second, ..], _) => Err(conflict(settings, first, second)),
        (_, action) if action.previews_itself() => Ok((flag, action)),
        (["dry-run"], Action::Build(_)) => Ok((given[0], Action::DryRun)),
        (_, Action::Build(Goal::Install)) if args.building.stop != Some(Step::Fetch) => {
            Ok((given[0], Action::Rehearse))
        }
        ([rehearsal], _) => Err(conflict(settings, rehearsal, flag).detail("nothing was changed")),
    }
}

fn is_typed(settings: &Settings, flag: &str) -> bool {
    settings.origins.get(flag).is_some_and(|origin| origin == crate::config::COMMAND_LINE)
}

/// Whether the flag was given as `--disable-NAME`, which asks for nothing.
fn is_turned_off(settings: &Settings, flag: &str) -> bool {
    settings.matches.value_source(&flag.replace('-', "_")) != Some(clap::parser::ValueSource::CommandLine)
}

fn describe(flag: &str) -> String {
    if flag.is_empty() { "a build".to_owned() } else { format!("--{flag}") }
}

fn conflict(settings: &Settings, first: &str, second: &str) -> Error {
    let set_elsewhere = [first, second].into_iter().filter(|flag| !is_typed(settings, flag));
    let places = set_elsewhere.filter_map(|flag| Some(format!("{flag} is set by {}", settings.origins.get(flag)?)));
    Error::bad_option(format!("--{first} cannot be used with --{second}"))
        .details(places)
        .help("ebb does one thing at a time: leave one of them out")
}
