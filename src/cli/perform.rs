//! Calls each action's operation.

use std::mem::ManuallyDrop;
use std::path::Path;

use super::action::Action;
use super::describe;
use super::flags::easystack::Entry;
use super::flags::{Args, paths};
use crate::config::Settings;
use crate::easyblock::ROOT;
use crate::error::{Error, Exit, OnPath, Result};
use crate::image::Format;
use crate::ops::containerize::{self, Containerize, DefinitionOptions, Form, ImageOptions};
use crate::ops::convert::{self, Convert};
use crate::ops::jobs::submit::{self, Submit, Submitted};
use crate::ops::jobs::{node, queue};
use crate::ops::summary::{Summary, first_failure};
use crate::ops::wanted::{self, Wanted};
use crate::ops::{
    Site, audit, blockers, check_site, copy, env_script, export, fetch, inject, inspect, install, maintaining,
    make_patch, marking, new, preview, prune, push, rehearse, reproducible, search, uninstall,
};
use crate::plan::Plan;
use crate::ui::{self, Answer};
use crate::{arch, cache};

pub struct Performer<'a> {
    pub site: &'a Site,
    pub args: &'a Args,
    pub settings: &'a Settings,
    pub action: &'a Action,
    pub entries: &'a [Entry],
    /// Where JSON goes if the command has several parts.
    pub answers: Option<&'a ui::MergedJson>,
}

impl Performer<'_> {
    /// Gives the exit code of a failure that has been reported already.
    pub fn perform(&self) -> Result<Option<Exit>> {
        let Self { site, args, settings, action, .. } = *self;
        let (names, pause) = (&args.names, args.jobs.job_polling_interval);
        let (force, dry_run) = (args.planning.force, args.planning.dry_run || args.building.extended_dry_run);
        Ok(match action.clone() {
            Action::Completions(shell) => print(&describe::completions(shell)),
            Action::ManPage => print(&describe::man_page()?),
            Action::ShowConfig { full } => self.show(&describe::config(site, settings, full)),
            Action::PrintArch => self.show(&ui::Host(arch::host())),
            Action::Audit(paths) => audit::audit(site, &paths)?.iter().fold(None, |exit, one| exit.or(self.show(one))),

            Action::Search { regex, with_folders } => {
                self.show(&ui::Found { recipes: search::search(site, &regex, with_folders)?, with_folders })
            }
            Action::ListEasyblocks { detailed } => {
                let blocks = site
                    .library
                    .names()
                    .iter()
                    .map(|name| site.library.require(name).cloned())
                    .collect::<Result<_>>()?;
                self.show(&ui::Easyblocks { blocks, detailed })
            }
            Action::ListToolchains => self.show(site.loader().families()?),
            Action::ListParameters => {
                let schema = site.library.require(args.recipes.easyblock.as_deref().unwrap_or(ROOT));
                self.show(&**schema.map_err(|error| error.exit(Exit::BadOption))?)
            }
            Action::ListBlockers => {
                let census = blockers::count(site, names, &args.planning.choices())?;
                census.failures.iter().for_each(ui::error);
                self.show(&census)
            }
            Action::CheckSite => {
                let lacking = settings.unsupported.iter().map(|one| (one.to_string(), one.is_harmless)).collect();
                self.show(&check_site::check(site, names, &args.planning.choices(), lacking)?)
            }
            Action::Inspect => self.inspect()?,
            Action::Convert(folder) => {
                let request =
                    Convert { names, folder: paths::optional(&folder, &site.env)?, force: args.planning.force };
                let mut failure = None;
                convert::convert(site, &request, |one| {
                    failure = failure.or(one.map_or_else(report, |one| self.show(&one)))
                })?;
                failure
            }
            Action::InjectChecksums(algorithm) => {
                inject::inject(site, names, algorithm, args.planning.force, |one| _ = self.show(&one)).map(|()| None)?
            }

            Action::DryRun => {
                let plan = &self.plan()?;
                let rows = preview::dry_run(site, plan, args.json)?;
                self.show(&ui::DryRun { plan, rows, forced: args.planning.force })
            }
            Action::MissingModules => {
                let plan = &self.plan()?;
                self.show(&ui::MissingModules { plan, rows: preview::missing_modules(site, plan, args.json)? })
            }
            Action::DepGraph(file) => self.dep_graph(&file)?,
            Action::Rehearse => {
                let mut failure = None;
                rehearse::rehearse(site, &self.wanted()?, |one| failure = failure.or(self.show(one)))?;
                failure
            }
            Action::Fetch => self.show(&fetch::fetch(site, &self.wanted()?)?),
            Action::Build(goal) => self.conclude(&install::install(site, &self.wanted()?, &goal)?)?,
            Action::CheckReproducible => self.show(&reproducible::check(site, &self.wanted()?)?),

            Action::ListInstalled => self.show(&maintaining::list(site, names)?),
            Action::Verify => self.show(&maintaining::verify(site, names)?),
            Action::History => self.show(&maintaining::history(site, names)?),
            Action::Dependents => self.show(&maintaining::dependents(site, names)?),
            Action::LastLog => self.show(&ui::LastLog(maintaining::last_log(site)?)),
            Action::Mark(mark) => self.show(&marking::mark(site, names, &mark, dry_run)?),
            Action::Rollback => self.show(&marking::roll_back(site, names, dry_run)?),
            Action::Uninstall { with_dependents } => {
                self.show(&uninstall::uninstall(site, names, with_dependents, dry_run)?)
            }
            Action::Prune(kinds) => self.show(&prune::prune(site, &kinds, dry_run)?),
            Action::Export(folder) => {
                self.show(&export::export(site, &self.wanted()?, &site.absolute(&folder)?, force, dry_run)?)
            }

            Action::New(what) => self.show(&new::write(site, &what, &args.planning.choices().attempt, force, dry_run)?),
            Action::ShowRecipe => self.show(&copy::show(site, names)?),
            Action::CopyRecipe => self.show(&copy::copy(site, self.wanted()?, force, dry_run)?),
            Action::MakePatch => self.show(&make_patch::make_patch(site, &self.wanted()?, dry_run)?),
            Action::CheckConflicts => self.show(&preview::conflicts(site, &*self.plan()?)?),
            Action::DumpEnvScript => self.show(&env_script::dump(site, &self.wanted()?, force, dry_run)?),

            Action::GenerateKey(path) => self.show(&ui::KeyPair(cache::generate_key(&site.absolute(&path)?)?)),
            Action::PushTrees => push::push_trees(site).map(|()| None)?,
            Action::Containerize => self.show(&containerize::containerize(site, &self.container()?)?),
            Action::ContainerEnvironment => print(&containerize::environment(site, &self.wanted()?)?),

            Action::Submit(goal) => {
                let (options, wait) = (args.jobs.options(site)?, args.jobs.job_wait.then_some(pause));
                match submit::submit(site, &Submit { wanted: self.wanted()?, goal, options, wait })? {
                    Submitted::Queued { tickets, undone } => {
                        self.show(&ui::Jobs::submitted(tickets));
                        undone.into_iter().map(report).fold(None, Option::or)
                    }
                    Submitted::Over(summary) => self.conclude(&summary)?,
                }
            }
            Action::JobStatus => self.show(&ui::Jobs::with_status(queue::status(site, names)?)),
            Action::JobWait => self.conclude(&queue::wait(site, pause)?)?,
            Action::JobCancel => self.show(&ui::Jobs::cancelled(queue::cancel(site, names)?)),
            Action::RunJob(folder) => first_failure([&node::run(site, &folder)?]),
            Action::Steward(folders) => node::steward(site, &folders).map(|()| None)?,
            Action::AwaitJob(folder) => match node::has_succeeded(site, &folder)? {
                Some(succeeded) => (!succeeded).then_some(Exit::Other),
                None => Some(Exit::NotYet),
            },
        })
    }

    fn show(&self, answer: &impl Answer) -> Option<Exit> {
        match self.answers {
            _ if !self.args.json => answer.print(),
            Some(answers) => answers.add(answer),
            None => ui::print(answer.json()),
        }
        answer.failure()
    }

    fn conclude(&self, summary: &Summary) -> Result<Option<Exit>> {
        let failure = self.show(summary);
        self.site.running.timeline.iter().try_for_each(|file| summary.draw_timeline(file))?;
        Ok(failure.or(summary.unpushed.clone().and_then(report)))
    }

    fn wanted(&self) -> Result<Wanted> {
        self.args.wanted(self.site, self.entries)
    }

    /// The process is about to end, and freeing a large plan takes time.
    fn plan(&self) -> Result<ManuallyDrop<Plan>> {
        wanted::plan(self.site, &self.wanted()?).map(ManuallyDrop::new)
    }

    fn inspect(&self) -> Result<Option<Exit>> {
        let mut failure = None;
        inspect::inspect(self.site, &self.args.names, &self.args.planning.choices(), |batch| {
            let lines = batch.into_iter().filter_map(|line| line.map_err(|error| failure = report(error)).ok());
            let lines: Vec<String> = lines.collect();
            if !lines.is_empty() {
                ui::print(lines.join("\n"));
            }
        })?;
        Ok(failure)
    }

    fn dep_graph(&self, file: &Path) -> Result<Option<Exit>> {
        let ending = file.extension().and_then(|ending| ending.to_str());
        if let Some(ending) = ending.filter(|ending| !["dot", "gv", "svg"].contains(ending)) {
            return Err(Error::bad_option(format!("--dep-graph writes DOT or SVG, not {ending}"))
                .help(format!("write graph.dot, then run `dot -T{ending} graph.dot -o {}`", file.display())));
        }
        let plan = self.plan()?;
        let draw = if ending == Some("svg") { preview::dep_graph_svg } else { preview::dep_graph };
        let graph = draw(self.site, &plan)?;
        if file == Path::new("-") {
            return Ok(print(&graph));
        }
        std::fs::write(self.site.absolute(file)?, graph + "\n").on("write", file)?;
        self.site.reporter.note(format!("wrote the graph of {} modules to {}", plan.nodes().len(), file.display()));
        Ok(None)
    }

    fn container(&self) -> Result<Containerize> {
        let (site, args) = (self.site, &self.args.images);
        let form = match args.definition()? {
            Some(kind) => Form::Definition(DefinitionOptions {
                kind,
                flags: describe::deciding_flags(self.settings),
                path_flags: describe::path_flags(site, self.settings)?,
            }),
            None => Form::Image(ImageOptions {
                format: args.container_image_format.unwrap_or(Format::Oci),
                max_layers: args.container_max_layers,
                check_base: args.container_check,
                force: self.args.planning.force,
            }),
        };
        let folder = paths::optional(&args.containerpath, &site.env)?;
        Ok(Containerize {
            base: args.base()?.to_owned(),
            wanted: self.wanted()?,
            folder: folder.unwrap_or_else(|| site.layout.prefix.join("containers")),
            name: args.container_image_name.clone(),
            form,
        })
    }
}

fn print(text: &str) -> Option<Exit> {
    ui::print(text.trim_end());
    None
}

pub fn report(error: Error) -> Option<Exit> {
    ui::error(&error);
    Some(error.exit)
}
