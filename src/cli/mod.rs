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
use perform::Performer;

pub fn main() -> ExitCode {
    crate::heap::start_on_huge_pages();
    // Nearly every action needs the host and the thread pool, which take as long to get as the settings.
    let _ = std::thread::Builder::new().spawn(|| (crate::threads::start_early(), crate::arch::host()));
    let env = Env::current();
    let result = match config::read(flags::command(), std::env::args_os().collect(), &env) {
        Ok(settings) => run(settings, env),
        Err(Failure::CommandLine(error)) if error.use_stderr() => error.exit(),
        Err(Failure::CommandLine(help)) => {
            ui::note_output(help.print());
            Ok(None)
        }
        Err(Failure::Setting(error)) => Err(error),
    };
    let report = |error: Error| {
        ui::error(&error);
        Some(error.exit)
    };
    let failure = result.unwrap_or_else(report).or(ui::lost_output().and_then(report));
    failure.map_or(ExitCode::SUCCESS, |exit| ExitCode::from(exit as u8))
}

/// Gives the exit code of a failure that has been reported already.
fn run(settings: Settings, env: Env) -> Result<Option<Exit>> {
    crate::threads::start();
    let args = Args::from_arg_matches(&settings.matches).map_err(|cause| Error::bad_option(cause.to_string()))?;
    let action = Action::choose(&args, &settings)?;
    action.judge(&settings.unsupported)?;
    let set_umask = |mask| rustix::process::umask(rustix::fs::Mode::from_raw_mode(mask)).bits();
    // The only way to read it is to set it.
    let callers_umask = set_umask(0o022) & 0o077;
    set_umask(args.building.umask(callers_umask));
    // It lasts as long as the process, which need not wait for its Lua states to be freed.
    let site = ManuallyDrop::new(args.site(env, callers_umask)?);
    match (Performer { site: &site, args: &args, settings: &settings, action: &action }).perform() {
        Ok(_) if site.cancel.is_requested() => Err(Error::interrupted()),
        Err(error) if site.cancel.is_requested() => Err(error.exit(Exit::Interrupted)),
        result => result,
    }
}
