//! Settings. Every long flag can also be set by a variable or a file; this merges them into one command line.

mod easybuild;
mod file;
mod python;
mod setting;
mod unsupported;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};

pub use python::{PYTHON_FLAGS, python_files};
pub use setting::{Setting, find, is_switch};
pub use unsupported::{Unsupported, expect_harmless};

use crate::env::Env;
use crate::error::{Error, Result};
use setting::can_be_off;

pub struct Settings {
    pub matches: ArgMatches,
    /// Where each option that is not at its default was set, by its long name.
    pub origins: BTreeMap<String, String>,
    /// Less those that `--ignore-settings` names.
    pub unsupported: Vec<Unsupported>,
}

pub enum Failure {
    /// Also how `--help` and `--version` end.
    CommandLine(clap::Error),
    Setting(Error),
}

pub const COMMAND_LINE: &str = "command line";

/// `above` are settings that the command has, and that count more than the command line, as an easystack's do.
pub fn read(mut command: Command, arguments: Vec<OsString>, above: &[Setting], env: &Env) -> Result<Settings, Failure> {
    let (mut arguments, mut unsupported) =
        unsupported::take_easybuilds(&command, arguments).map_err(Failure::Setting)?;
    let (mut placed, mut origins_above) = (Vec::new(), BTreeMap::new());
    for (setting, arg) in above.iter().filter_map(|one| Some((one, find(&command, one.bare_name().0)?))) {
        let (long, words) = (arg.get_long().unwrap_or_default(), setting.arguments(arg, &command, env));
        let mut words = words.map_err(Failure::Setting)?;
        words.extend((words.is_empty() && can_be_off(arg)).then(|| format!("--disable-{long}")));
        placed.extend(words.into_iter().map(|word| (word, setting.origin.clone())));
        origins_above.insert(long.to_owned(), setting.origin.clone());
    }
    let before_names = arguments.iter().position(|word| word == "--").unwrap_or(arguments.len());
    arguments.splice(before_names..before_names, placed.iter().map(|(word, _)| word.into()));
    let (mut arguments, mut disabled) = take_negations(&command, arguments);
    // What the command line alone gets wrong, the lower layers may mend.
    let strict = command.clone().try_get_matches_from(&arguments);
    let is_complete = strict.is_ok();
    let lenient = |_| command.clone().ignore_errors(true).try_get_matches_from(&arguments);
    let given = strict.or_else(lenient).map_err(Failure::CommandLine)?;
    let mut origins: BTreeMap<String, String> = command
        .get_arguments()
        .filter(|arg| given.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine))
        .filter_map(Arg::get_long)
        .chain(disabled.iter().map(String::as_str))
        .map(|name| (name.to_owned(), COMMAND_LINE.to_owned()))
        .collect();
    origins.extend(origins_above);

    let mut added = Vec::new();
    for setting in lower_layers(&given, env).map_err(Failure::Setting)? {
        let arg = find(&command, &setting.name).or_else(|| find(&command, setting.bare_name().0));
        let Some((arg, long)) = arg.and_then(|arg| Some((arg, arg.get_long()?))) else {
            if !unsupported.iter().any(|higher| higher.name == setting.bare_name().0) {
                unsupported.push(Unsupported::lacking(&setting, &command));
            }
            continue;
        };
        if origins.contains_key(long) {
            continue;
        }
        if setting.origin.starts_with("EASYBUILD_") && !easybuild::has_option(long) {
            let ours = setting.origin.replacen("EASYBUILD_", "EBB_", 1);
            unsupported
                .push(Unsupported::new(&setting, format!("EasyBuild would stop at this variable; write {ours}")));
            continue;
        }
        let words = setting.arguments(arg, &command, env).map_err(Failure::Setting)?;
        origins.insert(long.to_owned(), setting.origin.clone());
        disabled.extend(words.is_empty().then(|| long.to_owned()));
        added.extend(words.into_iter().map(|word| (word, setting.origin.clone())));
    }

    let finish = |matches| Settings { matches, origins, unsupported }.finish(env).map_err(Failure::Setting);
    if is_complete && added.is_empty() && disabled.is_empty() {
        return finish(given);
    }
    command = command.mut_args(|arg| {
        let off = is_switch(&arg) && arg.get_long().is_some_and(|long| disabled.iter().any(|name| name == long));
        if off { arg.default_value("false") } else { arg }
    });
    let after_program = arguments.len().min(1);
    arguments.splice(after_program..after_program, added.iter().map(|(argument, _)| argument.into()));
    match command.try_get_matches_from_mut(arguments) {
        Ok(matches) => finish(matches),
        Err(error) => {
            Err(blame(&mut command, &[added, placed].concat()).map_or(Failure::CommandLine(error), Failure::Setting))
        }
    }
}

impl Settings {
    /// The settings among these that `--ignore-settings` does not name.
    pub fn not_ignored(&self, mut settings: Vec<Unsupported>) -> Vec<Unsupported> {
        let ignored = self.ignored();
        settings.retain(|setting| !ignored.contains(&setting.name));
        settings
    }

    pub fn ignored(&self) -> Vec<String> {
        let names = self.matches.get_many::<String>("ignore_settings").into_iter().flatten();
        names.map(|name| name.trim().to_lowercase().replace('_', "-")).collect()
    }

    fn finish(mut self, env: &Env) -> Result<Self> {
        let mut unsupported = std::mem::take(&mut self.unsupported);
        unsupported.extend(python::without_easybuild(&self.matches, &self.origins, env));
        // These may be set in Lua for ebb and in Python for EasyBuild. An easystack may set any other.
        let may_be_ignored = |name: &str| {
            PYTHON_FLAGS.contains(&name)
                || self.origins.contains_key("easystack")
                || unsupported.iter().any(|setting| setting.name == name)
        };
        for name in self.ignored().iter().filter(|name| !may_be_ignored(name)) {
            if let Some(origin) = self.origins.get(name) {
                return Err(Error::bad_option(format!(
                    "--ignore-settings: ebb has the setting {name}, and applies it"
                ))
                .help(format!("remove it from the list; to do without {name}, unset it in {origin}")));
            }
        }
        self.unsupported = self.not_ignored(unsupported);
        Ok(self)
    }
}

/// Takes each `--disable-X` out of the arguments, with any `--X` before it. Gives the names that end up disabled.
fn take_negations(command: &Command, arguments: Vec<OsString>) -> (Vec<OsString>, Vec<String>) {
    let (mut kept, mut disabled) = (Vec::<OsString>::new(), Vec::<String>::new());
    for argument in arguments {
        let long = argument.to_str().and_then(|text| text.strip_prefix("--")).unwrap_or_default();
        let negated = long.strip_prefix("disable-").filter(|_| find(command, long).is_none());
        match negated.and_then(|name| find(command, name)).filter(|arg| can_be_off(arg)).and_then(Arg::get_long) {
            Some(name) => {
                kept.retain(|earlier| *earlier != *format!("--{name}"));
                disabled.push(name.to_owned());
            }
            None => {
                disabled.retain(|name| name != long);
                kept.push(argument);
            }
        }
    }
    (kept, disabled)
}

/// Everything below the command line, highest first.
fn lower_layers(given: &ArgMatches, env: &Env) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    for (prefix, is_for_easybuild) in [("EBB_", false), ("EASYBUILD_", true)] {
        settings.extend(env.0.iter().filter_map(|(variable, value)| {
            let name = variable.strip_prefix(prefix)?.to_lowercase().replace('_', "-");
            Some(Setting { name, value: value.clone(), origin: variable.clone(), is_for_easybuild })
        }));
    }
    // To EasyBuild, EASYBUILD_DISABLE_REBUILD=0 says nothing; it does not ask for a rebuild.
    settings.retain(|setting| !(setting.is_for_easybuild && setting.bare_name().1 && setting.is_on() == Some(true)));
    let named: Vec<PathBuf> = match given.get_raw("configfiles") {
        Some(paths) => paths.map(PathBuf::from).collect(),
        None => {
            let variable = settings.iter().find(|setting| setting.name == "configfiles");
            variable.iter().flat_map(|setting| setting.value.split_terminator(',')).map(PathBuf::from).collect()
        }
    };
    let files = named.into_iter().rev().map(|path| (path, false)).chain(file::standard_files(env));
    settings.extend(file::read(&files.collect::<Vec<_>>(), env)?);
    Ok(settings)
}

/// Finds the setting whose value the parser refused, so that the error can say where it was written.
fn blame(command: &mut Command, added: &[(String, String)]) -> Option<Error> {
    added.iter().find_map(|(argument, origin)| {
        let error = command.try_get_matches_from_mut(["ebb", argument]).err()?;
        let text = error.to_string();
        let cause = text.trim_start_matches("error: ").split("\n\n").next()?;
        matches!(error.kind(), ErrorKind::InvalidValue | ErrorKind::ValueValidation).then(|| {
            Error::bad_option(format!("{origin}: {cause}")).help("correct it there, or override it with the flag")
        })
    })
}
