//! `--repositorypath`: a copy of the recipe and patches of each build, in a folder or a git repository.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::build::{Repository, Task};
use crate::env::Env;
use crate::error::{OnPath, Result};
use crate::files::write_atomically;
use crate::process::Cmd;
use crate::source::recipe_without_credentials;

pub fn add(task: &Task, env: &Env) -> Result<()> {
    let Some(Repository { place, subdir, is_git }) = &task.options.site.repository else { return Ok(()) };
    if !is_git {
        return write_files(task, &Path::new(place).join(subdir));
    }
    // Builds that end together would each find the other's push in its way.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let copy = tempfile::tempdir().on("create a folder in", std::env::temp_dir())?;
    let git = |words: &[&str]| Cmd::args(["git"].iter().chain(words).copied(), env).cwd(copy.path()).text();
    git(&["clone", "--quiet", "--", place, "."])?;
    write_files(task, &copy.path().join(subdir))?;
    git(&["add", "--all"])?;
    if git(&["status", "--porcelain"])?.is_empty() {
        return Ok(());
    }
    git(&["commit", "--quiet", "--message", &format!("Built {}", task.job.module)])?;
    let push = || git(&["push", "--quiet", "origin", "HEAD"]);
    push().or_else(|_| git(&["pull", "--quiet", "--rebase"]).and_then(|_| push())).map(drop)
}

fn write_files(task: &Task, top: &Path) -> Result<()> {
    let (recipe, modes) = (&task.job.recipe, task.options.permissions.modes());
    let folder = top.join(&recipe.main.name);
    modes.make_folders(&folder)?;
    let ending = if recipe.origin.is_lua() { "lua" } else { "eb" };
    let file = folder.join(format!("{}-{}.{ending}", recipe.main.name, recipe.full_version()));
    // A recipe that is closed to a group may hold a licence key.
    let mode = if task.job.group.is_some() { 0o600 } else { modes.file() };
    write_atomically(&file, &recipe_without_credentials(&recipe.files_to_keep()[0].1, recipe), mode)?;
    for patch in task.files.iter().flat_map(|files| &files.patches) {
        let name = Path::new(&patch.filename).file_name().unwrap_or_default();
        write_atomically(&folder.join(name), &task.job.local_files.patch(patch)?.bytes, mode)?;
    }
    Ok(())
}
