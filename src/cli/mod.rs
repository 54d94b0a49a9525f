//! The command line: turns the settings into one [`Action`], calls its operation, and has the answer printed.

mod action;
mod describe;
mod flags;
mod perform;

use std::mem::ManuallyDrop;
use std::process::ExitCode;

use clap::FromArgMatches;

use crate::config::{self, Failure, Settings};
use crate::env::Env;
use crate::error::{Error, Exit, Result};
use crate::ui;
use action::Action;
use flags::Args;
use flags::easystack::{self, Entry};
use perform::Performer;

pub fn main() -> ExitCode {
    let heap = crate::heap::start_on_huge_pages();
    // Nearly every action needs the host and the thread pool, which take as long to get as the settings.
    let _ =
        std::thread::Builder::new().spawn(|| (crate::threads::start_early(), crate::arch::host(), heap.clear_ahead()));
    let env = Env::current();
    let result = match config::read(flags::command(), std::env::args_os().collect(), &[], &env) {
        Ok(settings) => run(settings, env),
        Err(Failure::CommandLine(error)) if error.use_stderr() => error.exit(),
        Err(Failure::CommandLine(help)) => {
            ui::note_output(help.print());
            Ok(None)
        }
        Err(Failure::Setting(error)) => Err(error),
    };
    let failure = result.unwrap_or_else(perform::report).or(ui::lost_output().and_then(perform::report));
    failure.map_or(ExitCode::SUCCESS, |exit| ExitCode::from(exit as u8))
}

/// A command, or the part of one that is about some entries of its easystack.
struct Command {
    settings: Settings,
    args: Args,
    action: Action,
    entries: Vec<Entry>,
}

impl Command {
    fn new(settings: Settings, entries: Vec<Entry>) -> Result<Self> {
        let args = Args::from_arg_matches(&settings.matches).map_err(|cause| Error::bad_option(cause.to_string()))?;
        let action = Action::choose(&args, &settings)?;
        Ok(Self { settings, args, action, entries })
    }

    /// One for each group of entries. All are judged before any is carried out.
    fn split(self, env: &Env) -> Result<Vec<Self>> {
        let file = flags::paths::optional(&self.args.planning.easystack, env)?.filter(|_| self.action.plans());
        let stack = file.map(|file| easystack::read(&file, &self.args.planning)).transpose()?.unwrap_or_default();
        let (mut parts, mut lacking) = (Vec::<Self>::new(), self.settings.unsupported.clone());
        lacking.extend(self.settings.not_ignored(stack.unsupported));
        for entries in stack.groups {
            let settings = config::read(flags::command(), std::env::args_os().collect(), &entries[0].settings, env);
            let settings = settings.map_err(|failure| match failure {
                Failure::Setting(error) => error,
                Failure::CommandLine(error) => {
                    Error::bad_option(error.to_string().trim_start_matches("error: ").trim())
                }
            })?;
            lacking.extend(Vec::from_iter(settings.unsupported.iter().filter(|one| !lacking.contains(one)).cloned()));
            let mut part = Self::new(settings, entries)?;
            // The recipes on the command line go with the first.
            part.args.names.retain(|_| parts.is_empty());
            parts.push(part);
        }
        self.action.judge(&lacking)?;
        Ok(if parts.is_empty() { vec![self] } else { parts })
    }
}

/// Gives the exit code of a failure that has been reported already.
fn run(settings: Settings, env: Env) -> Result<Option<Exit>> {
    crate::threads::start();
    let commands = Command::new(settings, Vec::new())?.split(&env)?;
    let set_umask = |mask| rustix::process::umask(rustix::fs::Mode::from_raw_mode(mask)).bits();
    // The only way to read it is to set it.
    let callers_umask = set_umask(0o022) & 0o077;
    let answers = (commands.len() > 1).then(Default::default);
    let (mut failure, mut contributed) = (None, Vec::new());
    for Command { settings, args, action, entries } in &commands {
        // A batch job's output is all that shows how far it is.
        let shows_steps = args.recording.debug || matches!(action, Action::RunJob(_));
        ui::SHOWS_STEPS.store(shows_steps, std::sync::atomic::Ordering::Relaxed);
        set_umask(args.building.umask(callers_umask));
        // It lasts as long as the process, which need not wait for its Lua states to be freed.
        let mut site = ManuallyDrop::new(args.site(settings, env.clone(), callers_umask, action.reads_recipes())?);
        // A later entry may depend on a recipe that came with an earlier one.
        site.recipe_folders.extend(contributed.clone());
        contributed.extend(site.contributed.clone());
        let performer = Performer { site: &site, args, settings, action, entries, answers: answers.as_ref() };
        failure = match performer.perform() {
            Ok(_) if site.cancel.is_requested() => return Err(Error::interrupted()),
            Err(error) if site.cancel.is_requested() => return Err(error.exit(Exit::Interrupted)),
            Err(error) if answers.is_some() => failure.or(perform::report(error)),
            result => failure.or(result?),
        };
        if failure.is_some() && !site.running.keep_going {
            break;
        }
    }
    answers.into_iter().for_each(ui::MergedJson::print);
    Ok(failure)
}
