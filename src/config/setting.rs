//! One setting from a variable or a file, and the arguments that it stands for.

use clap::{Arg, Command};

use crate::env::Env;
use crate::error::{Error, Result};

/// A setting as it was written.
#[derive(Clone)]
pub struct Setting {
    pub name: String,
    pub value: String,
    /// A variable's name, or a file and line.
    pub origin: String,
    /// It was written for EasyBuild, which has settings that we lack and lacks some of ours.
    pub is_for_easybuild: bool,
}

impl Setting {
    /// The name less `enable-` or `disable-`, and whether it was the latter.
    pub fn bare_name(&self) -> (&str, bool) {
        match self.name.strip_prefix("disable-") {
            Some(name) => (name, true),
            None => (self.name.strip_prefix("enable-").unwrap_or(&self.name), false),
        }
    }

    /// Whether the setting is turned on; `None` if its value is neither on nor off.
    pub fn is_on(&self) -> Option<bool> {
        let is_negated = self.bare_name().1;
        match self.value.to_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Some(!is_negated),
            "" | "0" | "false" | "no" | "off" => Some(is_negated),
            _ => None,
        }
    }

    /// What one would type for the option `arg`. Nothing means that the option is off.
    pub fn arguments(&self, arg: &Arg, command: &Command, env: &Env) -> Result<Vec<String>> {
        let long = arg.get_long().unwrap_or_default();
        match self.is_on() {
            Some(is_on) if can_be_off(arg) => return Ok(is_on.then(|| format!("--{long}")).into_iter().collect()),
            _ if self.bare_name().1 || is_switch(arg) => {
                return Err(self
                    .error(format!("{} is on or off, not `{}`", self.name, self.value))
                    .help("write 1 or 0"));
            }
            _ => {}
        }
        let mut lines = self.lines(arg, command)?;
        // Any other empty value stands for the default.
        lines.extend((lines.is_empty() && long == "suffix-modules-path").then(String::new));
        if ["DIR", "FILE", "PATH"].iter().any(|word| value_name(arg).starts_with(word)) {
            lines.iter().try_for_each(|line| self.expect_bare_path(line))?;
            lines = lines.iter().map(|line| self.with_variables(line, env)).collect::<Result<_>>()?;
        }
        if let Some(separator) = separator(arg).filter(|_| !lines.is_empty()) {
            let items = lines.iter().flat_map(|line| line.split(separator)).map(str::trim);
            let list = items.filter(|item| !item.is_empty()).collect::<Vec<_>>().join(&separator.to_string());
            lines = Vec::from_iter(Some(list).filter(|list| !list.is_empty()));
        }
        Ok(lines.iter().map(|line| format!("--{long}={line}")).collect())
    }

    /// In a file, a list goes on over the indented lines below it.
    fn lines(&self, arg: &Arg, command: &Command) -> Result<Vec<String>> {
        let lines: Vec<String> = self.value.lines().filter(|line| !line.is_empty()).map(String::from).collect();
        let is_list = separator(arg).is_some() || matches!(arg.get_action(), clap::ArgAction::Append);
        let is_setting =
            |line: &str| line.split_once('=').is_some_and(|(name, _)| find(command, name.trim()).is_some());
        let could_be_setting = |line: &&String| !is_list || (separator(arg).is_some() && is_setting(line));
        match lines.iter().skip(1).find(could_be_setting) {
            Some(line) => Err(self
                .error(format!("the indented line `{line}` would be part of the value of {}", self.name))
                .help("if it is a setting of its own, remove the indentation; otherwise write the value on one line")),
            None => Ok(lines),
        }
    }

    /// Any text is a valid path, so a stray quote or a comment would become part of a new folder's name.
    fn expect_bare_path(&self, path: &str) -> Result<()> {
        let (stray, help) = match path {
            _ if path.starts_with(['"', '\'', '‘', '“', '[']) => {
                ("a quote or a bracket", "write the path without it")
            }
            _ if path.contains(" ;") || path.contains("\t;") => ("a semicolon", "start a comment with #"),
            _ => return Ok(()),
        };
        Err(self.error(format!("{} has {stray} in its path: {path}", self.name)).help(help))
    }

    /// Replaces `$NAME` and `${NAME}`, as a shell would have.
    fn with_variables(&self, path: &str, env: &Env) -> Result<String> {
        let mut pieces = path.split('$');
        let mut result = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let word_end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
            let in_braces = piece.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            let (name, rest) = in_braces.unwrap_or(piece.split_at(word_end));
            if name.is_empty() && rest.starts_with(['(', '{']) {
                return Err(self
                    .error(format!("{} holds `${rest}`, which only a shell could work out", self.name))
                    .help("write the path out, or use a variable such as $USER"));
            }
            let value = if name.is_empty() { Some("$") } else { env.get(name).filter(|value| !value.is_empty()) };
            let value = value.ok_or_else(|| {
                self.error(format!("{} uses the variable ${name}, which has no value", self.name))
                    .help("set it, or write the path out; a path that really holds a $ goes on the command line")
            })?;
            result.extend([value, rest]);
        }
        Ok(result)
    }

    fn error(&self, message: String) -> Error {
        Error::bad_option(message).within(&self.origin)
    }
}

pub fn find<'a>(command: &'a Command, long: &str) -> Option<&'a Arg> {
    command
        .get_arguments()
        .find(|arg| arg.get_long() == Some(long) || arg.get_all_aliases().is_some_and(|all| all.contains(&long)))
}

pub fn is_switch(arg: &Arg) -> bool {
    !arg.get_action().takes_values()
}

/// A switch, or an option such as `--robot` whose value may be left out.
pub fn can_be_off(arg: &Arg) -> bool {
    is_switch(arg) || arg.get_num_args().is_some_and(|range| range.min_values() == 0)
}

fn value_name(arg: &Arg) -> &str {
    arg.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str())
}

/// What stands between the items of a list.
fn separator(arg: &Arg) -> Option<char> {
    arg.get_value_delimiter().or(value_name(arg).contains("[:").then_some(':'))
}
