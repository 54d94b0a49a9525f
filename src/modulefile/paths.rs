//! Which folders of an install go on which search path.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::env::EnvOp;
use crate::error::Result;
use crate::files;

/// What a match must be to count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// A file, or a folder with a file somewhere below it.
    Filled,
    /// A folder with a file directly in it.
    WithOwnFiles,
    /// Filled, and not reached through a link.
    FilledUnlinked,
    Any,
}

pub struct SearchPath {
    /// Patterns below the install, each with what its matches must be. Absolute paths are taken as they are.
    pub patterns: Vec<(String, Keep)>,
    pub separator: String,
    pub prepend: bool,
}

impl Default for SearchPath {
    fn default() -> Self {
        Self { patterns: Vec::new(), separator: ":".to_owned(), prepend: true }
    }
}

const STANDARD: [(&str, &[&str], Keep); 12] = [
    ("ACLOCAL_PATH", &["share/aclocal"], Keep::Filled),
    ("CLASSPATH", &["*.jar"], Keep::Filled),
    ("CMAKE_LIBRARY_PATH", &["lib64"], Keep::FilledUnlinked),
    ("CMAKE_PREFIX_PATH", &[""], Keep::Filled),
    ("CPATH", &["include"], Keep::Filled),
    ("GI_TYPELIB_PATH", &["lib/girepository-*", "lib64/girepository-*"], Keep::Filled),
    ("LD_LIBRARY_PATH", &["lib", "lib64"], Keep::WithOwnFiles),
    ("LIBRARY_PATH", &["lib", "lib64"], Keep::Filled),
    ("MANPATH", &["man", "share/man"], Keep::Filled),
    ("PATH", &["bin", "sbin"], Keep::WithOwnFiles),
    ("PKG_CONFIG_PATH", &["lib/pkgconfig", "lib64/pkgconfig", "share/pkgconfig"], Keep::Filled),
    ("XDG_DATA_DIRS", &["share"], Keep::Filled),
];

pub fn standard_paths(installdir: &Path) -> BTreeMap<String, SearchPath> {
    let entry = |(name, patterns, keep): &(&str, &[&str], Keep)| {
        let patterns = patterns.iter().map(|pattern| (pattern.to_string(), *keep)).collect();
        (name.to_string(), SearchPath { patterns, ..SearchPath::default() })
    };
    let mut paths: BTreeMap<_, _> = STANDARD.iter().map(entry).collect();
    // An interpreter finds its own packages; and a `lib` that only holds packages is of no use to the linker.
    let packages = "lib/python[0-9]*.*/site-packages";
    if !installdir.join("bin/python").exists() && files::glob(installdir, packages).is_ok_and(|found| !found.is_empty())
    {
        paths.extend(
            [("PYTHONPATH", &[packages][..], Keep::Any), ("LIBRARY_PATH", &["lib", "lib64"], Keep::WithOwnFiles)]
                .iter()
                .map(entry),
        );
    }
    paths
}

impl SearchPath {
    /// One operation for each match. A folder that is reached in two ways counts once.
    pub fn operations(&self, name: &str, installdir: &Path) -> Result<Vec<EnvOp>> {
        let real_root = installdir.canonicalize().unwrap_or_else(|_| installdir.to_owned());
        let mut found: Vec<PathBuf> = Vec::new();
        for (pattern, keep) in &self.patterns {
            if pattern.starts_with('/') && !pattern.contains('*') {
                found.push(pattern.into());
                continue;
            }
            for path in files::glob(&real_root, pattern)? {
                let Ok(real) = path.canonicalize() else { continue };
                if counts(&real, real == path, *keep, &real_root) {
                    let inside = real.strip_prefix(&real_root).or_else(|_| path.strip_prefix(&real_root));
                    found.push(inside.map_or(path.clone(), |inside| installdir.join(inside).components().collect()));
                }
            }
        }
        // Lmod would hand the newline to the shell unquoted.
        found.retain(|path| !path.to_string_lossy().contains('\n'));
        let first_times = found.iter().enumerate().filter(|(index, path)| !found[..*index].contains(path));
        let operation = |(_, path): (usize, &PathBuf)| {
            let (name, value, separator) = (name.to_owned(), path.display().to_string(), self.separator.clone());
            if self.prepend {
                EnvOp::Prepend { name, value, separator }
            } else {
                EnvOp::Append { name, value, separator }
            }
        };
        Ok(first_times.map(operation).collect())
    }
}

fn counts(path: &Path, unlinked: bool, keep: Keep, root: &Path) -> bool {
    // Our own records do not make an empty install worth a search path.
    let has_file = |depth: usize| {
        let walk = walkdir::WalkDir::new(path).max_depth(depth).into_iter();
        walk.filter_entry(|entry| entry.path() != root.join("easybuild")).flatten().any(|entry| !entry.path().is_dir())
    };
    match keep {
        Keep::Any => true,
        Keep::WithOwnFiles => has_file(1),
        Keep::Filled => has_file(usize::MAX),
        Keep::FilledUnlinked => unlinked && has_file(usize::MAX),
    }
}
