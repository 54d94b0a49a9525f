//! Settings that ebb cannot act on. Unless one is known to be harmless, it stops a build.

use std::ffi::OsString;
use std::fmt;

use clap::{Arg, Command};

use super::easybuild;
use super::setting::{Setting, find};
use crate::error::{Error, Result, closest};

#[derive(Clone, PartialEq)]
pub struct Unsupported {
    /// What `--ignore-settings` calls it.
    pub name: String,
    pub origin: String,
    pub problem: String,
    pub is_harmless: bool,
    /// What EasyBuild is given for it under `--easybuild`, where it can matter after all.
    pub passed_on: Option<String>,
}

impl Unsupported {
    /// A setting that `command` does not have.
    pub(super) fn lacking(setting: &Setting, command: &Command) -> Self {
        let name = setting.bare_name().0;
        let options = command.get_arguments().filter_map(Arg::get_long);
        let meant = (!easybuild::has_option(name)).then(|| closest(name, options)).flatten();
        let hint = meant.map(|meant| format!("; did you mean {meant}?"));
        let problem = format!("ebb does not support the setting {name}{}", hint.unwrap_or_default());
        Self {
            is_harmless: easybuild::is_harmless(name, &setting.value, setting.is_on()),
            passed_on: easybuild::allows_more(name).then(|| {
                match setting.is_on().filter(|_| !easybuild::takes_value(name)) {
                    Some(is_on) => format!("--{}{name}", if is_on { "" } else { "disable-" }),
                    None => format!("--{name}={}", setting.value),
                }
            }),
            ..Self::new(setting, problem)
        }
    }

    /// An option that one entry of an easystack cannot have.
    pub fn in_easystack(setting: &Setting, command: &Command) -> Self {
        match find(command, setting.bare_name().0).and_then(Arg::get_long) {
            Some(name) => Self::new(setting, format!("ebb takes {name} only for a whole command, not for one entry")),
            None => Self::lacking(setting, command),
        }
    }

    pub(super) fn new(setting: &Setting, problem: String) -> Self {
        Self {
            name: setting.bare_name().0.to_owned(),
            origin: setting.origin.clone(),
            problem,
            is_harmless: false,
            passed_on: None,
        }
    }

    pub fn warning(&self) -> String {
        match self.is_harmless {
            true => format!("{self}; it is ignored, since it changes nothing in an install"),
            false => format!("{self} (a build is refused without --ignore-settings={})", self.name),
        }
    }
}

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin, self.problem)
    }
}

/// The error that stops a build, if any of these could change its result.
pub fn expect_harmless(settings: &[Unsupported]) -> Result<()> {
    let harmful: Vec<&Unsupported> = settings.iter().filter(|setting| !setting.is_harmless).collect();
    let mut names: Vec<&str> = harmful.iter().map(|setting| setting.name.as_str()).collect();
    names.sort_unstable();
    names.dedup();
    if names.is_empty() {
        return Ok(());
    }
    Err(Error::bad_option("nothing was built, because ebb would pass over settings that can change the result")
        .details(harmful.iter().map(ToString::to_string))
        .help(format!("correct or remove them, or build without them: --ignore-settings={}", names.join(",")))
        .help("`ignore-settings` can stand in ebb/config.cfg, which EasyBuild does not read"))
}

/// Takes the flags of EasyBuild's that ebb lacks out of the arguments. Any that is not harmless is an error.
pub(super) fn take_easybuilds(
    command: &Command,
    arguments: Vec<OsString>,
) -> Result<(Vec<OsString>, Vec<Unsupported>)> {
    let (mut kept, mut harmless, mut rest) = (Vec::new(), Vec::new(), arguments.into_iter());
    while let Some(argument) = rest.next() {
        let long = argument.to_str().and_then(|text| text.strip_prefix("--")).unwrap_or_default();
        let (name, value) = long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value.to_owned())));
        let (name, origin) = (name.to_owned(), super::COMMAND_LINE.to_owned());
        let mut setting = Setting { name, value: "1".to_owned(), origin, is_for_easybuild: true };
        let bare = setting.bare_name().0.to_owned();
        if let Some((_, long)) = [("-b", "only-blocks"), ("-p", "pretend")].iter().find(|(short, _)| argument == *short)
        {
            return Err(Error::bad_option(format!("ebb lacks EasyBuild's --{long}")).help(easybuild::instead_of(long)));
        } else if argument == "--" {
            kept.extend([argument].into_iter().chain(rest.by_ref()));
        } else if !easybuild::has_option(&bare)
            || find(command, &bare).is_some()
            || ["help", "version"].contains(&&*bare)
        {
            kept.push(argument);
        } else {
            let next = || easybuild::takes_value(&setting.name).then(|| rest.next()?.into_string().ok()).flatten();
            setting.value = value.or_else(next).unwrap_or(setting.value);
            let lacking = Unsupported::lacking(&setting, command);
            if !lacking.is_harmless {
                return Err(
                    Error::bad_option(format!("ebb lacks EasyBuild's --{bare}")).help(easybuild::instead_of(&bare))
                );
            }
            harmless.push(lacking);
        }
    }
    Ok((kept, harmless))
}
