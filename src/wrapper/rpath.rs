//! The RPATH of one link.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use super::arguments::Intent;

/// Folders that the loader searches anyway. Early in an RPATH they would hide the dependencies' libraries.
const SYSTEM: [&str; 4] = ["/lib", "/lib32", "/lib64", "/usr"];

/// RPATH, unlike RUNPATH, also serves indirect dependencies and is not overridden by LD_LIBRARY_PATH.
pub const NOT_RUNPATH: &str = "--disable-new-dtags";

/// `fixed`, and then the call's own lasting library folders.
pub fn folders(fixed: &[PathBuf], intent: &Intent, vanishing: &[PathBuf]) -> Vec<PathBuf> {
    let from_env = std::env::var_os("LIBRARY_PATH").unwrap_or_default();
    let searched = intent.library_folders.iter().cloned().chain(std::env::split_paths(&from_env));
    let vanishing: Vec<PathBuf> = vanishing.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
    let lasts = |folder: &Path| {
        let is_system = SYSTEM.iter().any(|system| folder.starts_with(system)) && !folder.starts_with("/usr/local");
        let stays = |real: PathBuf| !is_stubs(&real) && !vanishing.iter().any(|gone| real.starts_with(gone));
        folder.is_absolute()
            && !is_system
            && build_folder_of(folder).is_none_or(|build| fixed.iter().any(|lasting| lasting.starts_with(build)))
            && folder.canonicalize().is_ok_and(stays)
    };
    let mut folders = fixed.to_vec();
    for folder in searched.map(|folder| as_the_site_spells(without_dots(&folder), fixed)) {
        if !folders.contains(&folder) && lasts(&folder) {
            folders.push(folder);
        }
    }
    folders.retain(|folder| !is_stubs(folder) && !folder.as_os_str().as_encoded_bytes().contains(&b':'));
    folders
}

/// The folder of some build that `path` lies in, by the names that a workspace has. A dependency's flags may name its
/// own, which another node or site chose.
pub fn build_folder_of(path: &Path) -> Option<&Path> {
    let is_id = |id: &str, length| id.len() == length && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_a_builds = |folder: &&Path| {
        let name = folder.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let holds = |part: &str| path.starts_with(folder.join(part));
        match Vec::from_iter(name.split('-'))[..] {
            ["ebb", id] => is_id(id, 12),
            ["ebb", _, id] => is_id(id, 8),
            // An install's version may end in a commit.
            [_, _, _, .., id] => {
                is_id(id, 8) && (holds("source") || holds("extensions")) && !folder.join("easybuild").exists()
            }
            _ => name.strip_prefix('.').is_some_and(|id| is_id(id, 8)),
        }
    };
    path.ancestors().find(is_a_builds)
}

/// What makes a compiler give `folder` to the linker.
pub fn compiler_flags(folder: PathBuf) -> Vec<OsString> {
    if folder.as_os_str().as_encoded_bytes().contains(&b',') {
        vec!["-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), folder.into()]
    } else if folder.is_relative() {
        // PETSc takes the other form from `gcc -v`, as a path in its build folder, and hands that to all its users.
        vec![["-Wl,-rpath=".as_ref(), folder.as_os_str()].into_iter().collect()]
    } else {
        vec![["-Wl,-rpath,".as_ref(), folder.as_os_str()].into_iter().collect()]
    }
}

/// Stubs stand in for a driver's library at link time, and must never be loaded.
fn is_stubs(folder: &Path) -> bool {
    let named = |component: Component| component.as_os_str() == "stubs";
    // Further up, `stubs` is some package's or site's name.
    folder.components().rev().take(2).any(named)
}

/// GCC finds its own folders by their real paths. The name of a prefix that is a link outlasts the storage behind it.
fn as_the_site_spells(folder: PathBuf, fixed: &[PathBuf]) -> PathBuf {
    // The first of them is SOFTWARE/NAME/VERSION/lib, and the others lie in such folders.
    let roots = fixed.iter().filter(|one| one.is_absolute()).filter_map(|one| one.ancestors().nth(3));
    let mut roots: Vec<&Path> = roots.filter(|root| root.parent().is_some()).collect();
    roots.dedup();
    let respelt = |root: &&Path| Some(root.join(folder.strip_prefix(root.canonicalize().ok()?).ok()?));
    let is_spelt = roots.iter().any(|root| folder.starts_with(root));
    roots.iter().filter(|_| !is_spelt).find_map(respelt).unwrap_or(folder.clone())
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component != Component::ParentDir || !plain.pop() {
            plain.push(component);
        }
    }
    // A prefix that is a link keeps its name, which outlasts the storage behind it.
    let real = path.canonicalize().unwrap_or_default();
    if path.is_relative() || plain.canonicalize().is_ok_and(|same| same == real) { plain } else { real }
}
