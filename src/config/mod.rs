//! Settings. Every long flag can also be set by a variable or a file; this merges them into one command line.

mod file;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};

use crate::env::Env;
use crate::error::{Error, Result, closest};

/// A setting as it was written.
struct Setting {
    name: String,
    value: String,
    /// A variable's name, or a file and line.
    origin: String,
    /// It was written for EasyBuild, which has settings that we lack and lacks some of ours.
    foreign: bool,
}

pub struct Settings {
    pub matches: ArgMatches,
    /// Where each option that is not at its default was set, by its long name.
    pub origins: BTreeMap<String, String>,
    pub warnings: Vec<String>,
}

pub enum Failure {
    /// Also how `--help` and `--version` end.
    CommandLine(clap::Error),
    Setting(Error),
}

const SHARED_OPTIONS: &str = include_str!("shared_options.txt");
pub const COMMAND_LINE: &str = "command line";

pub fn read(mut command: Command, arguments: Vec<OsString>, env: &Env) -> Result<Settings, Failure> {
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

    let (mut added, mut warnings) = (Vec::new(), Vec::new());
    for setting in lower_layers(&given, env).map_err(Failure::Setting)? {
        let (name, argument) = match as_argument(&command, &setting) {
            Ok(Meaning::Unsupported(warning)) => {
                warnings.push(warning);
                continue;
            }
            Ok(Meaning::Option { name, argument }) => (name, argument),
            Err(error) => return Err(Failure::Setting(error)),
        };
        if origins.contains_key(&name) {
            continue;
        }
        origins.insert(name.clone(), setting.origin.clone());
        match argument {
            Some(argument) => added.push((argument, setting.origin)),
            None => disabled.push(name),
        }
    }

    if is_complete && added.is_empty() && disabled.is_empty() {
        return Ok(Settings { matches: given, origins, warnings });
    }
    command = command.mut_args(|arg| {
        let off = is_switch(&arg) && arg.get_long().is_some_and(|long| disabled.iter().any(|name| name == long));
        if off { arg.default_value("false") } else { arg }
    });
    let after_program = arguments.len().min(1);
    arguments.splice(after_program..after_program, added.iter().map(|(argument, _)| argument.into()));
    match command.try_get_matches_from_mut(arguments) {
        Ok(matches) => Ok(Settings { matches, origins, warnings }),
        Err(error) => Err(blame(&mut command, &added).map_or(Failure::CommandLine(error), Failure::Setting)),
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
    for (prefix, foreign) in [("EBB_", false), ("EASYBUILD_", true)] {
        settings.extend(env.0.iter().filter_map(|(variable, value)| {
            let name = variable.strip_prefix(prefix)?.to_lowercase().replace('_', "-");
            Some(Setting { name, value: value.clone(), origin: variable.clone(), foreign })
        }));
    }
    let named: Vec<PathBuf> = match given.get_raw("configfiles") {
        Some(paths) => paths.map(PathBuf::from).collect(),
        None => {
            let variable = settings.iter().find(|setting| setting.name == "configfiles");
            variable.iter().flat_map(|setting| setting.value.split_terminator(',')).map(PathBuf::from).collect()
        }
    };
    for path in named.iter().rev() {
        settings.extend(file::read(path, env, false)?);
    }
    for (path, foreign) in file::standard_files(env) {
        settings.extend(file::read(&path, env, foreign)?);
    }
    Ok(settings)
}

enum Meaning {
    /// No argument means that the option is off.
    Option {
        name: String,
        argument: Option<String>,
    },
    Unsupported(String),
}

fn as_argument(command: &Command, setting: &Setting) -> Result<Meaning> {
    let Setting { name, value, origin, foreign } = setting;
    let (arg, negated) = match (find(command, name), name.strip_prefix("disable-")) {
        (None, Some(rest)) => (find(command, rest).filter(|arg| can_be_off(arg)), true),
        (arg, _) => (arg, false),
    };
    let Some((arg, long)) = arg.and_then(|arg| Some((arg, arg.get_long()?))) else {
        let near = closest(name, command.get_arguments().filter_map(Arg::get_long)).filter(|_| !foreign);
        let hint = near.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
        return Ok(Meaning::Unsupported(format!(
            "{origin}: ebb does not support the setting {name}, so it is ignored{hint}"
        )));
    };
    let mut shared = SHARED_OPTIONS.lines().skip(1).flat_map(str::split_whitespace);
    if origin.starts_with("EASYBUILD_") && !shared.any(|option| option == long) {
        let ours = origin.replacen("EASYBUILD_", "EBB_", 1);
        return Ok(Meaning::Unsupported(format!("{origin} is ignored, and EasyBuild would stop at it; write {ours}")));
    }
    if ["hooks", "include-easyblocks"].contains(&long) && value.ends_with(".py") {
        return Ok(Meaning::Unsupported(format!("{origin}: {name} names Python, and ebb needs Lua, so it is ignored")));
    }
    let argument = match (truth(value), can_be_off(arg)) {
        (Some(on), true) => (on != negated).then(|| format!("--{long}")),
        (None, _) if negated || is_switch(arg) => {
            return Err(Error::bad_option(format!("{origin}: {name} is on or off, not `{value}`")).help("write 1 or 0"));
        }
        _ if value.is_empty() => None,
        _ => Some(format!("--{long}={value}")),
    };
    Ok(Meaning::Option { name: long.to_owned(), argument })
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

fn find<'a>(command: &'a Command, long: &str) -> Option<&'a Arg> {
    command
        .get_arguments()
        .find(|arg| arg.get_long() == Some(long) || arg.get_all_aliases().is_some_and(|all| all.contains(&long)))
}

pub fn is_switch(arg: &Arg) -> bool {
    !arg.get_action().takes_values()
}

/// A switch, or an option such as `--robot` whose value may be left out.
fn can_be_off(arg: &Arg) -> bool {
    is_switch(arg) || arg.get_num_args().is_some_and(|range| range.min_values() == 0)
}

fn truth(value: &str) -> Option<bool> {
    match value.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Some(true),
        "" | "0" | "false" | "no" | "off" => Some(false),
        _ => None,
    }
}
