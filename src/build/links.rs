//! Links from an install into its build folder, which is removed once the install is published.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::workspace::Workspace;
use crate::error::{OnPath, Result};
use crate::files::{copy_all, list};

/// Replaces each such link with what it leads to. Gives the links that it replaced.
pub fn replace_those_into_build_folder(workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let mut replacer = Replacer::new(workspace);
    // A link that leads nowhere now loses nothing. Those to compiler wrappers are given the compiler later.
    let links: Vec<PathBuf> = replacer.links().filter(|link| link.exists() && !replacer.is_to_wrapper(link)).collect();
    for link in &links {
        let (real, folder) = (link.canonicalize().on("read", link)?, link.parent().unwrap_or(link));
        let modes = folder.metadata().on("read", folder)?.permissions();
        fs::set_permissions(folder, fs::Permissions::from_mode(modes.mode() | 0o200)).on("write", folder)?;
        fs::remove_file(link).on("replace", link)?;
        replacer.place(&real, link)?;
        fs::set_permissions(folder, modes).on("write", folder)?;
    }
    Ok(links)
}

pub fn any_into_build_folder(workspace: &Workspace) -> bool {
    Replacer::new(workspace).links().next().is_some()
}

struct Replacer<'a> {
    workspace: &'a Workspace,
    /// The folders that go with the build, with and without links in their paths.
    passing: Vec<PathBuf>,
    /// Each file or folder that has been copied, and its copy.
    copies: Vec<(PathBuf, PathBuf)>,
}

impl<'a> Replacer<'a> {
    fn new(workspace: &'a Workspace) -> Self {
        let folders = [workspace.root.clone(), workspace.tmp.clone(), workspace.short_tmp()];
        let passing = folders.iter().flat_map(|folder| folder.canonicalize()).chain(folders.clone()).collect();
        Self { workspace, passing, copies: Vec::new() }
    }

    fn is_passing(&self, path: &Path) -> bool {
        self.passing.iter().any(|folder| path.starts_with(folder))
    }

    /// Those that lead there directly. One that leads to another link of the install is mended with that one.
    fn links(&self) -> impl Iterator<Item = PathBuf> {
        let entries = walkdir::WalkDir::new(&self.workspace.installdir).min_depth(1).sort_by_file_name().into_iter();
        let links = entries.flatten().filter(|entry| entry.path_is_symlink()).map(walkdir::DirEntry::into_path);
        links.filter(|link| first_stop(link).is_some_and(|spellings| spellings.iter().any(|to| self.is_passing(to))))
    }

    fn is_to_wrapper(&self, link: &Path) -> bool {
        let wrappers = self.workspace.wrappers();
        let real = wrappers.canonicalize().unwrap_or(wrappers);
        first_stop(link).is_some_and(|spellings| spellings.iter().any(|to| to.starts_with(&real)))
    }

    /// Makes `to` stand for `real`, which is no link. What is reached twice is copied once, so circles end.
    fn place(&mut self, real: &Path, to: &Path) -> Result<()> {
        let copy = self.copies.iter().rev().find_map(|(from, copy)| Some(copy.join(real.strip_prefix(from).ok()?)));
        match copy {
            _ if !self.is_passing(real) => symlink(real, to).on("create", to),
            Some(copy) => symlink(relative(&copy, to), to).on("create", to),
            None => {
                self.copies.push((real.to_owned(), to.to_owned()));
                self.copy(real, to)
            }
        }
    }

    fn copy(&mut self, from: &Path, to: &Path) -> Result<()> {
        if from.is_symlink() && from.exists() && !self.is_to_wrapper(from) {
            self.place(&from.canonicalize().on("read", from)?, to)
        } else if from.is_symlink() || !from.is_dir() {
            copy_all(from, to, false)
        } else {
            fs::create_dir(to).on("create", to)?;
            list(from).iter().try_for_each(|entry| self.copy(entry, &to.join(entry.file_name().unwrap_or_default())))
        }
    }
}

/// Where a link points, as it is written and with the links among its folders resolved.
fn first_stop(link: &Path) -> Option<[PathBuf; 2]> {
    let written = link.parent()?.join(link.read_link().ok()?);
    let resolved = written.file_name().and_then(|name| Some(written.parent()?.canonicalize().ok()?.join(name)));
    let resolved = resolved.or_else(|| written.canonicalize().ok()).unwrap_or_else(|| written.clone());
    Some([written, resolved])
}

/// What a link at `link` must hold to reach `target`. Neither path has a link in it below their common folder.
fn relative(target: &Path, link: &Path) -> PathBuf {
    let folder = link.parent().unwrap_or(link);
    let common = folder.components().zip(target.components()).take_while(|(one, other)| one == other).count();
    let up = folder.components().skip(common).map(|_| std::path::Component::ParentDir);
    let path: PathBuf = up.chain(target.components().skip(common)).collect();
    if path == Path::new("") { ".".into() } else { path }
}
