//! The environment that every command of a build starts from.

use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use super::workspace::Workspace;
use super::{Goal, Task};
use crate::env::Env;

/// Who builds, licence servers, and what the version managers on `PATH` need without the builder's home folder.
const PASSED: [&str; 8] = [
    "USER",
    "LOGNAME",
    "CUDA_VISIBLE_DEVICES",
    "LM_LICENSE_FILE",
    "INTEL_LICENSE_FILE",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "RUSTUP_HOME",
];
const PASSED_WITH_NETWORK: [&str; 10] = [
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];
/// 2 January 1980, the earliest day that a zip file can hold in every time zone.
const SOURCE_DATE_EPOCH: &str = "315619200";

pub fn base(task: &Task, workspace: &Workspace, caller: &Env, network: bool) -> Env {
    // Downloads go through the user's own clients, with the user's own settings.
    let mut env = if task.goal == Goal::Prefetch { caller.clone() } else { Env::default() };
    for (name, value) in [
        ("LANG", "C.UTF-8"),
        ("TZ", "UTC"),
        ("TERM", "dumb"),
        ("SHELL", "/bin/bash"),
        ("SOURCE_DATE_EPOCH", SOURCE_DATE_EPOCH),
    ] {
        env.set(name, value);
    }
    env.set_path("HOME", &workspace.home());
    env.set_path("TMPDIR", &if task.goal == Goal::Rehearse { workspace.tmp.clone() } else { tmpdir(workspace) });
    env.set("PATH", search_path(task, caller));
    // A repository around these folders is not the package's, but builds would take its version and its ignored files.
    for own in [&workspace.root, &workspace.tmp, &workspace.installdir] {
        env.prepend("GIT_CEILING_DIRECTORIES", &own.join(".."));
    }
    if let Some(home) = caller.get("HOME").map(|home| Path::new(home).join(".rustup")).filter(|home| home.is_dir()) {
        env.set_path("RUSTUP_HOME", &home);
    }
    let passed = PASSED.into_iter().chain(PASSED_WITH_NETWORK.into_iter().filter(|_| network));
    for name in passed.chain(task.options.pass_env_vars.iter().map(String::as_str)) {
        if let Some(value) = caller.get(name) {
            env.set(name, value);
        }
    }
    if let Some(sysroot) = &task.options.site.sysroot {
        let folders = ["usr/lib/pkgconfig", "usr/lib64/pkgconfig"].map(|folder| Path::new(sysroot).join(folder));
        folders.iter().filter(|folder| folder.is_dir()).for_each(|folder| env.prepend("PKG_CONFIG_PATH", folder));
    }
    if let Some(gpus) = &task.allotment.gpus {
        env.set("CUDA_VISIBLE_DEVICES", gpus);
    }
    env
}

/// The sandbox has mounted the folder at its short path. Without one, that is a link, unless someone else has the name.
fn tmpdir(workspace: &Workspace) -> PathBuf {
    let short = workspace.short_tmp();
    let _ = symlink(&workspace.tmp, &short);
    let identity = |path: &Path| path.metadata().ok().map(|meta| (meta.dev(), meta.ino()));
    let is_ours = short.symlink_metadata().is_ok_and(|meta| meta.uid() == rustix::process::geteuid().as_raw());
    if is_ours && identity(&short) == identity(&workspace.tmp) { short } else { workspace.tmp.clone() }
}

/// The caller's `PATH`, less relative entries, this very install, and other targets' installs.
fn search_path(task: &Task, caller: &Env) -> String {
    let tree = &task.job.tree;
    let installdir = task.job.installdir();
    let is_usable = |entry: &&str| {
        let path = PathBuf::from(entry);
        let of_another_target = crate::store::is_in_target_tree(&path) && !path.starts_with(&tree.software);
        path.is_absolute() && !of_another_target && !path.starts_with(&installdir)
    };
    let entries: Vec<&str> = caller.paths("PATH").filter(is_usable).collect();
    if entries.is_empty() { "/usr/bin:/bin".to_owned() } else { entries.join(":") }
}
