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
