//! Finds the entries of an installed RPATH through which somebody else could supply libraries.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::rpath::build_folder_of;
use crate::elf::Dynamic;

/// The bytes to write at each place to make those entries harmless. Only an entry's start changes, since the linker
/// may keep another name in its end.
pub fn edits(file: &[u8], vanishing: &[PathBuf], installdir: &Path) -> Vec<(usize, Vec<u8>)> {
    let entries = Dynamic::search_folders(file);
    let entries = Vec::from_iter(entries.iter().map(|(start, name)| (*start, Path::new(OsStr::from_bytes(name)))));
    // A vendor's file may check its own bytes, so it changes only for what this build did.
    let is_built = entries.iter().any(|(_, entry)| entry.starts_with(installdir));
    let edit = |&(start, entry): &(usize, &Path)| match entry.as_os_str().as_bytes() {
        // Whoever made that folder again, as anyone can in /tmp, would choose the program's libraries.
        [b'/', ..] if !entry.starts_with(installdir) => {
            let own = vanishing.iter().find(|folder| entry.starts_with(folder));
            let gone = entry.ancestors().find(|above| own.is_some_and(|own| own == above));
            let gone = gone.or_else(|| build_folder_of(entry).filter(|_| is_built))?;
            Some((start, padded(b"/dev/null", gone.as_os_str().len())))
        }
        [b'/' | b'$', ..] => None,
        // The loader looks for the others in the folder that the program is started in.
        _ if !is_built => None,
        [] => [start.checked_sub(1)?, start].into_iter().find(|at| file[*at] == b':').map(|at| (at, vec![b'/'])),
        _ => Some((start, vec![b'/'])),
    };
    entries.iter().filter_map(edit).collect()
}

/// The path in exactly that many bytes, since nothing in a binary may move.
pub(super) fn padded(path: &[u8], length: usize) -> Vec<u8> {
    let mut padded = [&vec![b'/'; length.saturating_sub(path.len())], path].concat();
    padded.truncate(length);
    padded
}
