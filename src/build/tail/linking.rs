//! `banned_linked_shared_libs` and `required_linked_shared_libs`, of the recipe and of the site.

use std::collections::BTreeSet;

use crate::build::builder::Build;
use crate::description::Linking;
use crate::env::Env;
use crate::error::{Error, Result};
use crate::process::Cmd;

const USUAL_FOLDERS: [&str; 3] = ["bin", "lib", "lib64"];

/// `env` is the environment with the module loaded.
pub fn check(build: &Build, own: Option<&Linking>, env: &Env) -> Result<()> {
    let both = || own.into_iter().chain([&build.task.options.site.linking]);
    if both().all(|rules| rules.banned.is_empty() && rules.required.is_empty()) {
        return Ok(());
    }
    let named: Vec<&str> = both().flat_map(|rules| &rules.folders).map(String::as_str).collect();
    let folders = if named.is_empty() { &USUAL_FOLDERS[..] } else { &named };
    let files = folders.iter().flat_map(|folder| crate::files::list(&build.workspace.installdir.join(folder)));
    let files: BTreeSet<_> = files.filter_map(|file| file.canonicalize().ok()).collect();
    let mut faults = Vec::new();
    for file in files.iter().filter(|file| crate::elf::open(file).is_ok_and(|map| map.is_some())) {
        let listed = Cmd::args(["ldd", &*file.to_string_lossy()], env).output()?;
        // It fails on what is not linked dynamically.
        let Some(listed) = listed.status.success().then(|| String::from_utf8_lossy(&listed.stdout)) else { continue };
        let loads = |library: &&String| listed.split_whitespace().any(|word| is_named(word, library));
        let banned = both().flat_map(|rules| &rules.banned).filter(loads);
        faults.extend(banned.map(|library| format!("{} loads {library}, which is banned", file.display())));
        let lacking = both().flat_map(|rules| &rules.required).filter(|library| !loads(library));
        faults.extend(lacking.map(|library| format!("{} does not load {library}, which is required", file.display())));
    }
    if faults.is_empty() {
        return Ok(());
    }
    Err(Error::new("the install is not linked as banned_linked_shared_libs and required_linked_shared_libs ask")
        .details(faults)
        .help("make the build link the right libraries, or change those lists in the recipe or the settings"))
}

/// `library` is a path, the start of a file's name, or a name such as `z` for `libz.so`.
fn is_named(path: &str, library: &str) -> bool {
    let file = path.rsplit('/').next().unwrap_or_default();
    match library {
        _ if library.starts_with('/') => path.contains(library),
        _ if library.starts_with("lib") => file.starts_with(library),
        _ => file.starts_with(&format!("lib{library}.so")),
    }
}
