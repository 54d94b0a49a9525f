//! The files outside an install that its links and scripts lead to.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub struct Reference {
    /// Relative to the install.
    file: PathBuf,
    is_link: bool,
    /// As it is written, with any links in it.
    pub target: PathBuf,
}

/// What is not there is left out: it is a leftover from someone else's machine, and the same for every user and CPU.
pub fn leading_out_of(install: &Path) -> Vec<Reference> {
    let is_outside = |target: &PathBuf| target.canonicalize().is_ok_and(|real| !real.starts_with(install));
    let mut references = Vec::new();
    let entries = walkdir::WalkDir::new(install).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.path() != install.join("easybuild")).flatten() {
        let (path, is_link) = (entry.path(), entry.file_type().is_symlink());
        let targets = match is_link {
            true => path.read_link().map(|target| path.with_file_name("").join(target)).into_iter().collect(),
            false if crate::env::is_executable(path) => interpreters(path),
            false => continue,
        };
        let file = path.strip_prefix(install).unwrap_or(path);
        let reference = |target| Reference { file: file.to_owned(), is_link, target };
        references.extend(targets.into_iter().filter(is_outside).map(reference));
    }
    references
}

/// The paths in a script's first line. Where a path is too long for that line, pip has a shell start it in the second.
fn interpreters(script: &Path) -> Vec<PathBuf> {
    let mut head = Vec::new();
    let _ = std::fs::File::open(script).and_then(|file| file.take(4096).read_to_end(&mut head));
    let Some(text) = head.strip_prefix(b"#!").map(String::from_utf8_lossy) else { return Vec::new() };
    let mut lines = text.lines();
    let first = lines.next().unwrap_or_default().split_whitespace().map(String::from);
    let second = lines.next().and_then(|line| shlex::split(line.strip_prefix("'''exec' ")?));
    first.chain(second.into_iter().flatten()).map(PathBuf::from).filter(|path| path.is_absolute()).collect()
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.is_link { "links to" } else { "is run by" };
        write!(f, "{} {verb} {}", self.file.display(), self.target.display())
    }
}
