//! Environments as values, and the operations that an install applies to one.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Env(pub BTreeMap<String, String>);

/// One change to an environment. An install's list of these gives its module, its dependents' builds and its image.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum EnvOp {
    Set {
        name: String,
        value: String,
        /// `value` is read by [`pieces`], and the variables that it names are looked up at each load.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        resolves: bool,
        /// Unloading gives back the value from before.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pushes: bool,
    },
    Prepend {
        name: String,
        value: String,
        separator: String,
    },
    Append {
        name: String,
        value: String,
        separator: String,
    },
}

/// Search paths that stand for these folders while they are unset, so that setting them would hide the folders.
const IMPLIED: [(&str, &[&str]); 2] =
    [("XDG_CONFIG_DIRS", &["/etc/xdg"]), ("XDG_DATA_DIRS", &["/usr/local/share", "/usr/share"])];

impl EnvOp {
    pub fn set(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self::Set { name: name.into(), value: value.into(), resolves: false, pushes: false }
    }

    /// `operations`, and then those that keep the system's folders on the search paths that they add to.
    pub fn keeping_system_folders(operations: &[Self]) -> impl Iterator<Item = Self> {
        let adds_to = |variable: &str| {
            operations
                .iter()
                .any(|one| matches!(one, Self::Prepend { name, .. } | Self::Append { name, .. } if name == variable))
        };
        let appended = IMPLIED.into_iter().filter(move |(name, _)| adds_to(name)).flat_map(|(name, folders)| {
            folders.iter().map(move |folder| Self::Append {
                name: name.to_owned(),
                value: (*folder).to_owned(),
                separator: ":".to_owned(),
            })
        });
        operations.iter().cloned().chain(appended)
    }
}

#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    Text(&'a str),
    Variable(&'a str),
}

/// If the value `resolves`, `$NAME` and `${NAME}` are variables and `$$` is a dollar sign. All else is text.
pub fn pieces(value: &str, resolves: bool) -> Vec<Piece<'_>> {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})").expect("the pattern is valid"));
    if !resolves {
        return vec![Piece::Text(value)];
    }
    let (mut pieces, mut done) = (Vec::new(), 0);
    for found in REFERENCE.captures_iter(value) {
        let whole = found.get_match();
        pieces.extend((whole.start() > done).then(|| Piece::Text(&value[done..whole.start()])));
        pieces.push(found.get(1).or(found.get(2)).map_or(Piece::Text("$"), |name| Piece::Variable(name.as_str())));
        done = whole.end();
    }
    pieces.extend((done < value.len() || done == 0).then(|| Piece::Text(&value[done..])));
    pieces
}

/// A value as one word for a POSIX shell.
pub fn shell_word(pieces: &[Piece]) -> String {
    let spell = |piece: &Piece| match piece {
        Piece::Text(text) => format!("'{}'", text.replace('\'', r"'\''")),
        Piece::Variable(name) => format!("\"${{{name}-}}\""),
    };
    pieces.iter().map(spell).collect()
}

impl Env {
    /// This process's environment, less what is not UTF-8.
    pub fn current() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self(std::env::vars_os().filter_map(text).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn set_path(&mut self, name: impl Into<String>, value: &Path) {
        self.set(name, value.to_string_lossy());
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// The non-empty entries of a colon-separated variable.
    pub fn paths(&self, name: &str) -> impl Iterator<Item = &str> {
        self.get(name).unwrap_or_default().split(':').filter(|entry| !entry.is_empty())
    }

    /// Makes `path` the first entry of a colon-separated variable.
    pub fn prepend(&mut self, name: &str, path: &Path) {
        self.insert_entry(name, &path.to_string_lossy(), ":", true);
    }

    pub fn apply(&mut self, operations: &[EnvOp]) {
        for operation in EnvOp::keeping_system_folders(operations) {
            match &operation {
                EnvOp::Set { name, value, resolves, .. } => {
                    let text = |piece| match piece {
                        Piece::Text(text) => text,
                        Piece::Variable(name) => self.get(name).unwrap_or_default(),
                    };
                    self.set(name, pieces(value, *resolves).into_iter().map(text).collect::<String>());
                }
                EnvOp::Prepend { name, value, separator } => self.insert_entry(name, value, separator, true),
                EnvOp::Append { name, value, separator } => self.insert_entry(name, value, separator, false),
            }
        }
    }

    fn insert_entry(&mut self, name: &str, entry: &str, separator: &str, first: bool) {
        let old = self.get(name).unwrap_or_default();
        let mut entries: Vec<&str> = old.split(separator).filter(|old| !old.is_empty() && *old != entry).collect();
        entries.insert(if first { 0 } else { entries.len() }, entry);
        let joined = entries.join(separator);
        self.set(name, joined);
    }

    /// The first executable called `program` on this environment's `PATH`.
    pub fn which(&self, program: &str) -> Option<PathBuf> {
        self.paths("PATH").map(|folder| Path::new(folder).join(program)).find(|file| is_executable(file))
    }
}

pub fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0)
}

/// The `<NAME>` of `EBROOT<NAME>`.
pub fn variable_suffix(software: &str) -> String {
    software.replace('+', "plus").replace('-', "min").replace('.', "").to_uppercase()
}
