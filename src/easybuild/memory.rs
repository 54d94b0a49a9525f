//! EasyBuild's answers, kept in the user's cache folder for as long as all that they were worked out from stays.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::checksum::{sha256, sha256_file};
use crate::env::Env;

/// The number is the format's.
const FOLDER: &str = "ebb/easybuild-1";

/// What the site's code read.
#[derive(Deserialize)]
pub struct Read {
    variables: Vec<String>,
    files: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    answer: serde_json::Value,
    /// The hash of each that was there.
    variables: BTreeMap<String, Option<String>>,
    files: BTreeMap<PathBuf, Option<String>>,
}

pub struct Memory {
    folder: Option<PathBuf>,
    env: Env,
    is_writable: bool,
}

impl Memory {
    pub fn new(env: &Env, is_writable: bool) -> Self {
        let cache = env.paths("XDG_CACHE_HOME").next().map(PathBuf::from);
        let cache = cache.or_else(|| Some(Path::new(env.get("HOME")?).join(".cache")));
        Self { folder: cache.map(|cache| cache.join(FOLDER)), env: env.clone(), is_writable }
    }

    pub fn recall(&self, key: &str) -> Option<serde_json::Value> {
        let entry: Entry = serde_json::from_slice(&std::fs::read(self.folder.as_ref()?.join(key)).ok()?).ok()?;
        let holds = entry.variables.iter().all(|(name, hash)| self.env.get(name).map(sha256) == *hash)
            && entry.files.iter().all(|(file, hash)| sha256_file(file).ok() == *hash);
        holds.then_some(entry.answer)
    }

    /// An answer that cannot be kept is asked for again.
    pub fn keep(&self, key: &str, answer: &serde_json::Value, read: &Read) {
        let Some(folder) = self.folder.as_ref().filter(|_| self.is_writable) else { return };
        // A recipe that was written out for the question is part of the key.
        let lasting = read.files.iter().filter(|file| !file.to_string_lossy().contains("/ebb-easybuild-"));
        let entry = Entry {
            answer: answer.clone(),
            variables: read.variables.iter().map(|name| (name.clone(), self.env.get(name).map(sha256))).collect(),
            files: lasting.map(|file| (file.clone(), sha256_file(file).ok())).collect(),
        };
        let _ =
            crate::files::write_atomically(&folder.join(key), serde_json::json!(entry).to_string().as_bytes(), 0o600);
    }
}
