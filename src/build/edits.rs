//! What people have changed in the sources of a build that has ended, told apart from what the build did itself.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::part::Part;
use super::workspace::Workspace;
use crate::error::{OnPath, Result};
use crate::files::{copy_all, list, write_atomically};

/// Holds a file for each part whose sources are ready, and copies of the files that the build changed after that.
const FOLDER: &str = ".as-built";
const LARGEST_COPY: u64 = 1 << 20;
const MOST_COPIED: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct Unpacked {
    /// The folder that the part's patches are applied in.
    top: PathBuf,
    /// The files below that when the build ended.
    #[serde(default)]
    files: BTreeSet<PathBuf>,
}

/// The edits in one part's sources. Paths start at `top`.
pub struct Edits {
    pub top: PathBuf,
    /// Each with the file as the build left it, if the build had changed or made it and there is a copy.
    pub changed: BTreeMap<PathBuf, Option<PathBuf>>,
    pub added: BTreeSet<PathBuf>,
    pub removed: BTreeSet<PathBuf>,
}

pub(super) fn note_patched(part: &Part, top: &Path) -> Result<()> {
    let (build, note) = (part.shared(), Unpacked { top: top.to_owned(), files: BTreeSet::new() });
    if build.is_rehearsal() || part.scope.component().sources.is_empty() || !top.starts_with(&build.workspace.root) {
        return Ok(());
    }
    let file = build.workspace.root.join(FOLDER).join(format!("{}.json", part.scope.index));
    write_atomically(&file, &serde_json::to_vec(&note).on("write", &file)?, 0o644)
}

fn notes(workspace: &Workspace) -> impl Iterator<Item = (usize, PathBuf, Unpacked)> {
    list(&workspace.root.join(FOLDER)).into_iter().filter_map(|file| {
        let note: Unpacked = serde_json::from_slice(&std::fs::read(&file).ok()?).ok()?;
        // The build could write this too.
        crate::files::lies_within(&note.top, &workspace.root).then_some(())?;
        Some((file.file_stem()?.to_str()?.parse().ok()?, file, note))
    })
}

fn files_below(top: &Path) -> impl Iterator<Item = PathBuf> {
    let files = walkdir::WalkDir::new(top).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(move |file| Some(file.path().strip_prefix(top).ok()?.to_owned()))
}

/// To be called when a build has ended. Without these records there is only no patch, so failures are passed over.
pub(super) fn note_end(workspace: &Workspace) {
    let changed_at = |path: &Path| path.metadata().ok().map(|meta| (meta.ctime(), meta.ctime_nsec()));
    let is_text = |path: &Path| std::fs::read(path).is_ok_and(|bytes| !bytes.contains(&0));
    let mut room = MOST_COPIED;
    for (_, file, Unpacked { top, .. }) in notes(workspace) {
        let (ready, files) = (changed_at(&file), BTreeSet::from_iter(files_below(&top)));
        for (name, path) in files.iter().map(|name| (name, top.join(name))) {
            let size = path.metadata().map_or(u64::MAX, |meta| meta.len());
            if changed_at(&path) >= ready && size <= LARGEST_COPY.min(room) && is_text(&path) {
                room -= size;
                let _ = copy_all(&path, &file.with_extension("").join(name), false);
            }
        }
        let _ = serde_json::to_vec(&Unpacked { top, files }).map(|text| write_atomically(&file, &text, 0o644));
    }
}

/// By the place of their part among the recipe's.
pub fn of(workspace: &Workspace) -> BTreeMap<usize, Edits> {
    let (mut edited, mut all) = (workspace.edited_files(), BTreeMap::new());
    let mut notes: Vec<_> = notes(workspace).collect();
    // One part's sources may lie inside another's.
    notes.sort_by_key(|(_, _, note)| std::cmp::Reverse(note.top.clone()));
    for (part, file, Unpacked { top, files }) in notes {
        let own = edited.extract_if(.., |name| workspace.root.join(name).starts_with(&top));
        let own = own.filter_map(|name| Some(workspace.root.join(name).strip_prefix(&top).ok()?.to_owned()));
        let (changed, added): (BTreeSet<_>, _) = own.partition(|name| files.contains(name));
        let as_built =
            |name: PathBuf| (name.clone(), Some(file.with_extension("").join(name)).filter(|copy| copy.is_file()));
        let removed: BTreeSet<_> = files.iter().filter(|name| !top.join(name).exists()).cloned().collect();
        if !(changed.is_empty() && added.is_empty() && removed.is_empty()) {
            all.insert(part, Edits { changed: changed.into_iter().map(as_built).collect(), added, removed, top });
        }
    }
    all
}
