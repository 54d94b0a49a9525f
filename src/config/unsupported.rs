//! Settings that ebb cannot act on. Unless one is known to be harmless, it stops a build.

use std::fmt;
use std::path::Path;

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
        Self { name: setting.bare_name().0.to_owned(), origin: setting.origin.clone(), problem, is_harmless: false }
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

/// Takes the Python files out of the value of `hooks` or `include-easyblocks`.
pub(super) fn take_python(setting: &mut Setting) -> Option<Unsupported> {
    if !["hooks", "include-easyblocks"].contains(&setting.name.as_str()) {
        return None;
    }
    let items = setting.value.split([',', '\n']).map(str::trim);
    let (python, others): (Vec<&str>, Vec<&str>) = items.partition(|item| item.ends_with(".py"));
    let problem = format!("{} names Python ({}), and ebb needs Lua", setting.name, python.first()?);
    setting.value = others.join(",");
    Some(Unsupported::new(setting, problem))
}

/// A folder of Lua easyblocks may hold scripts, but what imports EasyBuild is an easyblock that would not be used.
pub(super) fn python_in_folder(folder: &Path, origin: &str) -> Option<Unsupported> {
    let imports_easybuild = |path: &Path| {
        let text = crate::text::read_bytes(path).unwrap_or_default();
        ["from easybuild.", "import easybuild."].iter().any(|line| crate::text::decode(&text).contains(line))
    };
    let files = walkdir::WalkDir::new(folder).follow_links(true).into_iter().flatten().map(|entry| entry.into_path());
    let file = files.filter(|path| path.extension() == Some("py".as_ref())).find(|path| imports_easybuild(path))?;
    Some(Unsupported {
        name: "include-easyblocks".into(),
        origin: origin.into(),
        problem: format!("include-easyblocks holds Python ({}), and ebb needs Lua", file.display()),
        is_harmless: false,
    })
}
