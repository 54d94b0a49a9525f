//! Paths as users write them.

use std::path::{Path, PathBuf};

use crate::env::Env;
use crate::error::Result;
use crate::ops::absolute;

/// An empty path is as good as none.
pub fn optional(path: &Option<PathBuf>, env: &Env) -> Result<Option<PathBuf>> {
    Ok(all(path, env)?.pop())
}

pub fn all(paths: impl IntoIterator<Item = impl AsRef<Path>>, env: &Env) -> Result<Vec<PathBuf>> {
    let given = paths.into_iter().filter(|path| !path.as_ref().as_os_str().is_empty());
    given.map(|path| absolute(path.as_ref(), env)).collect()
}

/// With the matches of each pattern. One that matches nothing stays, to be reported by whoever reads it.
pub fn expanded(patterns: &[PathBuf], env: &Env) -> Result<Vec<PathBuf>> {
    Ok(all(patterns, env)?.iter().flat_map(|pattern| crate::files::matching(pattern)).collect())
}
