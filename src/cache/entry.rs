//! The key of an entry, and the files that make one up.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::platform::Platform;
use crate::recipe::InstallId;
use crate::store::{Inputs, Tree};

const FORMAT: u32 = 1;
const GROUP: &str = "group";
const SHORTCUTS: &str = "shortcuts";

/// Everything that must be the same for an install from elsewhere to be the one that a build here would make.
pub struct Key {
    pub inputs: Inputs,
    pub digest: String,
    /// `NAME-FULLVERSION`. All files lie in one folder, since many servers make none on a PUT.
    stem: String,
}

impl Key {
    pub fn new(inputs: &Inputs, platform: &Platform, tree: &Tree, install: &InstallId) -> Self {
        let mut inputs = inputs.clone();
        inputs.0.extend(platform.inputs());
        inputs.0.insert("prefix".into(), tree.software.display().to_string());
        inputs.0.insert("install folder".into(), install.to_string());
        Self { digest: inputs.digest()[..32].to_owned(), inputs, stem: install.as_str().replace('/', "-") }
    }

    /// The key of the same install if it is closed to a group, or was built with shortcuts. Such an entry lies beside
    /// the open and sound one, and only a run that asks for the same finds it.
    pub fn with(&self, group: Option<&str>, shortcuts: &BTreeSet<String>) -> Self {
        let mut inputs = self.inputs.clone();
        inputs.0.extend(group.map(|name| (GROUP.to_owned(), name.to_owned())));
        inputs.0.extend(
            (!shortcuts.is_empty()).then(|| (SHORTCUTS.to_owned(), Vec::from_iter(shortcuts.clone()).join(" and "))),
        );
        Self { digest: inputs.digest()[..32].to_owned(), inputs, stem: self.stem.clone() }
    }

    pub fn index_name(&self) -> String {
        format!("{}.index", self.stem)
    }

    pub fn manifest_name(&self, digest: &str) -> String {
        format!("{}-{digest}.json", self.stem)
    }

    pub fn archive_name(&self, manifest: &Manifest) -> String {
        format!("{}-{}-{}.tar.zst", self.stem, self.digest, &manifest.sha256[..16])
    }

    pub fn signature_name(&self, manifest: &Manifest) -> String {
        format!("{}-{}-{}.minisig", self.stem, self.digest, &manifest.sha256[..16])
    }

    /// A distance, and a phrase for each input that differs.
    pub fn differences_from(&self, other: &Inputs) -> (usize, Vec<String>) {
        let (mut distance, mut phrases) = (0, Vec::new());
        for (name, how) in self.inputs.telling_differences(other) {
            let theirs = other.0.get(name).filter(|value| !is_hex(value, 64));
            let (is_readable, phrase) = match (theirs, self.inputs.0.contains_key(name)) {
                (Some(value), true) => (true, format!("{name} changed from {value}")),
                (Some(group), false) if name == GROUP => (false, format!("its entry is closed to the group {group}")),
                (Some(all), false) if name == SHORTCUTS => (false, format!("when its entry was built, {all}")),
                _ => (false, format!("{name} {how}")),
            };
            // Another machine's or target's entry is further off than one with an edited recipe.
            distance += if is_readable && !name.starts_with("recipe") { 10 } else { 1 };
            phrases.push((!is_readable, phrase.replace(char::is_control, " ")));
        }
        phrases.sort();
        (distance, phrases.into_iter().map(|(_, phrase)| phrase).collect())
    }
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// What is signed. It holds the key's inputs and the archive's hash, so the signature binds the two.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    pub inputs: Inputs,
    pub sha256: String,
    pub size: u64,
}

impl Manifest {
    pub fn new(key: &Key, sha256: String, size: u64) -> Self {
        Self { format: FORMAT, inputs: key.inputs.clone(), sha256, size }
    }

    /// An error completes the sentence "the entry ...", here and below.
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let damaged = |cause: serde_json::Error| format!("is truncated or altered ({cause})");
        let value: serde_json::Value = serde_json::from_slice(text).map_err(damaged)?;
        if let Some(format) = value["format"].as_u64().filter(|format| *format > FORMAT.into()) {
            return Err(format!("has format {format}, and this ebb reads up to {FORMAT}"));
        }
        let manifest: Self = serde_json::from_value(value).map_err(damaged)?;
        if is_hex(&manifest.sha256, 64) { Ok(manifest) } else { Err("was altered: it names no checksum".into()) }
    }

    pub fn check_size(&self, size: u64) -> Result<(), String> {
        match size.cmp(&self.size) {
            std::cmp::Ordering::Equal => Ok(()),
            std::cmp::Ordering::Less => Err(format!("is truncated: its archive has {size} of {} bytes", self.size)),
            std::cmp::Ordering::Greater => Err("was altered: its archive is longer than the signed one".into()),
        }
    }
}

/// One module's keys, oldest first: a server need not list its files. It serves only to explain a miss.
#[derive(Serialize, Deserialize)]
pub struct Index {
    format: u32,
    pub keys: Vec<String>,
}

impl Default for Index {
    fn default() -> Self {
        Self { format: FORMAT, keys: Vec::new() }
    }
}

impl Index {
    pub fn newest_first(&self) -> impl Iterator<Item = &String> {
        self.keys.iter().rev().filter(|key| is_hex(key, 32))
    }
}
