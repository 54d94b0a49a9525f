//! The names of a module and of an install within a tree.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ModuleName {
    /// What a user loads: `zlib/1.3.1-GCC-13.2.0`, or `zlib/.1.3.1` when hidden.
    pub short: String,
    /// The folder below `modules/all` in a hierarchy, such as `Compiler/GCC/13.2.0`; otherwise empty.
    pub subdir: String,
}

impl ModuleName {
    /// The reverse of [`Self::full`].
    pub fn from_full(full: &str) -> Self {
        let (subdir, short) = match full.rmatch_indices('/').nth(1) {
            Some((at, _)) => (&full[..at], &full[at + 1..]),
            None => ("", full),
        };
        Self { short: short.to_owned(), subdir: subdir.to_owned() }
    }

    /// The path below `modules/all`, without an ending.
    /// Without the dot that hides it.
    pub fn visible(&self) -> Self {
        Self { short: self.short.replace("/.", "/"), ..self.clone() }
    }

    pub fn hidden(&self) -> Self {
        let short = self.visible().short;
        let short = short.rsplit_once('/').map_or(short.clone(), |(name, version)| format!("{name}/.{version}"));
        Self { short, ..self.clone() }
    }

    pub fn full(&self) -> String {
        if self.subdir.is_empty() { self.short.clone() } else { format!("{}/{}", self.subdir, self.short) }
    }
}

impl fmt::Display for ModuleName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.full())
    }
}

/// An install's folder below `software`, such as `zlib/1.3.1-GCC-13.2.0`, whatever its modules are called.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct InstallId(String);

impl InstallId {
    pub fn new(name: &str, full_version: &str) -> Self {
        Self([name, "/", full_version].concat())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn full_version(&self) -> &str {
        self.0.split_once('/').map_or("", |(_, version)| version)
    }

    /// As one file name: `zlib@1.3.1`.
    pub fn flat(&self) -> String {
        self.0.replace('/', "@")
    }
}

/// Stored files hold these, and a damaged one must not name a folder outside the tree.
impl TryFrom<String> for InstallId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.contains('/') && text.split('/').all(|part| !["", ".", ".."].contains(&part)) {
            true => Ok(Self(text)),
            false => Err(format!("`{text}` is not the NAME/VERSION of an install")),
        }
    }
}

impl fmt::Display for InstallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
