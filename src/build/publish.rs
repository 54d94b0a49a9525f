//! What the worker adds to a checked install before it commits: its records, its permissions and its module.
//!
//! This runs outside the sandbox, so it writes through no link that the build made.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::product::{Made, Product};
use super::receipt;
use super::relay::Parent;
use super::task::Task;
use super::workspace::Workspace;
use crate::archive::{Compression, Encoder};
use crate::error::{Error, Exit, OnPath, Result};
use crate::files::{copy_all, is_present, remove_all, write_atomically, write_json};
use crate::source::recipe_without_credentials;
use crate::store::{Change, Manifest, ModuleRecord, Permissions, Receipt, SharedFrom, keeping_place, timestamp};

/// The name of an install's log, before the ending of a compressed one.
pub const LOG: &str = "ebb-build.log";
const LARGE_LOG: u64 = 4 << 20;

/// Unless `--umask` says otherwise, a rebuild is no more open than the install that it replaces. A refresh also keeps
/// its module's language, and a read-only install stays so.
pub fn keep_as_it_was(Task { job, options, .. }: &mut Task) {
    if !options.permissions.umask_is_given {
        options.permissions.umask |= job.closed_before;
    }
    if job.is_refresh {
        options.permissions.read_only |= job.installdir().metadata().is_ok_and(|meta| meta.permissions().readonly());
        let syntax = job.tree.syntax_of(&job.module).filter(|_| !options.module_syntax_is_given);
        options.module_syntax = syntax.unwrap_or(options.module_syntax);
    }
}

/// `--module-only` must not hide that an install of ebb's has lost its records.
pub fn check_describable(task: &Task) -> Result<()> {
    let installdir = task.job.installdir();
    if Receipt::read(&installdir)?.is_none() && is_present(&Manifest::path(&installdir)) {
        return Err(Error::new(format!("{} is missing", Receipt::path(&installdir).display()))
            .help("a module cannot mend that: build it again, without --module-only"));
    }
    Ok(())
}

/// The record of a module for an install that stays as it is. Of one that ebb did not make, nothing is on record.
pub fn record_alone(task: &Task, product: &Product) -> Result<Option<ModuleRecord>> {
    Ok(Receipt::read(&task.job.installdir())?.map(|install| receipt::of_module(task, product, &install)))
}

pub fn link_to(from: &SharedFrom, link: &Path) -> Result<()> {
    remove_all(link).and_then(|()| std::os::unix::fs::symlink(&from.installdir, link).on("create", link))
}

/// What `finish` gives, for a link to another target's install, with the change that writes its receipt.
pub fn finish_link(task: &Task, from: &SharedFrom, link: &Path, product: &Product) -> Result<(ModuleRecord, Change)> {
    link_to(from, link)?;
    let theirs = Receipt::read(link)?;
    let manifest_size = theirs.as_ref().and_then(|theirs| theirs.manifest_size);
    let receipt = Receipt { manifest_size, size: Some(0), ..receipt::of_files(task, product, false, theirs) };
    let path = Receipt::path_for_link(&task.job.installdir());
    let text = serde_json::to_string_pretty(&receipt).on("write", &path)? + "\n";
    Ok((receipt::with_text(&receipt, product), Change::Write { path, text }))
}

/// Completes the new install in `folder`, which began as a copy of `started_from` if there is that.
pub fn finish(
    task: &Task,
    workspace: &Workspace,
    folder: &Path,
    started_from: Option<&Path>,
    product: &Product,
) -> Result<ModuleRecord> {
    let records = folder.join("easybuild");
    if !folder.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
        return Err(Error::new(format!("the build left no folder at {}", workspace.installdir.display()))
            .exit(Exit::InstallStep)
            .help("an install cannot be a link; put links inside it"));
    }
    allow_writing(folder)?;
    // A build that links or copies all of a dependency brings that one's records along.
    if records.is_symlink() || !records.is_dir() {
        remove_all(&records)?;
        fs::create_dir(&records).on("create", &records)?;
    }
    allow_writing(&records)?;

    let old = match product.made {
        Made::Restored => Receipt::read(folder)?,
        _ => started_from.and_then(|old| Receipt::read(old).ok().flatten()),
    };
    let mut receipt = receipt::of_files(task, product, started_from.is_some(), old);
    // A restored install keeps the records of its own build.
    if product.made != Made::Restored {
        keep_inputs(task, workspace, &records, &receipt)?;
    }
    // First, since a file or folder that its owner cannot read could not be listed.
    let permissions = task.permissions();
    let in_step = |error: Error| error.exit(Exit::PermissionsStep);
    Permissions { read_only: false, ..permissions.clone() }.apply(folder).map_err(in_step)?;
    Manifest::write(folder, started_from)?;
    let own = [Manifest::path(folder), Receipt::path(folder)];
    receipt.manifest_size = Some(own[0].metadata().on("read", &own[0])?.len());
    receipt.size = Some(crate::files::size_of(folder));
    write_json(&own[1], &receipt)?;
    match permissions.read_only {
        true => permissions.apply(folder).map_err(in_step)?,
        false => own.iter().try_for_each(|file| permissions.apply(file)).map_err(in_step)?,
    }
    Ok(receipt::with_text(&receipt, product))
}

/// The recipe and patches that give the install again, its log and its bill of materials.
fn keep_inputs(task: &Task, workspace: &Workspace, records: &Path, receipt: &Receipt) -> Result<()> {
    let recipe = &task.job.recipe;
    // After `--skip`, this recipe may not be what the files were made from. The one that was stays.
    let is_whole = receipt.inputs == task.job.inputs;
    let beside = if is_whole { records.to_owned() } else { records.join(format!("partly-applied-{}", timestamp())) };
    for (name, content) in recipe.files_to_keep() {
        write_atomically(&beside.join(name), &recipe_without_credentials(&content, recipe), 0o644)?;
    }
    for patch in task.files.iter().flat_map(|files| &files.patches) {
        let name = Path::new(&patch.filename).file_name().unwrap_or_default();
        write_atomically(&beside.join(name), &task.job.local_files.patch(patch)?.bytes, 0o644)?;
    }
    if workspace.log.is_symlink() {
        return Err(Error::new(format!("the build replaced its log {} with a link", workspace.log.display())));
    }
    keep_log(task, &workspace.log, records)?;
    let (licence, homepage) = (recipe.param("software_license").as_str(), recipe.param("homepage").as_str());
    write_atomically(
        &records.join("sbom.spdx.json"),
        crate::sbom::document(receipt, licence, homepage).as_bytes(),
        0o644,
    )
}

fn keep_log(task: &Task, log: &Path, records: &Path) -> Result<()> {
    crate::files::glob(records, &format!("{LOG}*"))?.iter().try_for_each(|old| remove_all(old))?;
    let is_large = log.metadata().on("read", log)?.len() > LARGE_LOG;
    let Some(ending) = task.options.site.zip_logs.as_deref().or(is_large.then_some("gz")) else {
        return copy_all(log, &records.join(LOG), false);
    };
    let name = format!("{LOG}.{ending}");
    let compress = || {
        let mut out = Encoder::new(Compression::of_name(&name), fs::File::create_new(records.join(&name))?)?;
        std::io::copy(&mut fs::File::open(log)?, &mut out).and_then(|_| out.finish())
    };
    compress().map(drop).on("write", records.join(&name))
}

/// `by_hand` holds the texts of the modules that are replaced and that no tool could write again.
pub fn module_changes(
    task: &Task,
    product: &Product,
    record: Option<&ModuleRecord>,
    by_hand: &[(PathBuf, String)],
) -> Result<Vec<Change>> {
    let (job, syntax) = (&task.job, task.options.module_syntax);
    let moduleclass = job.recipe.param("moduleclass").as_str().unwrap_or("base");
    let mut changes = match &product.description.alias_of {
        Some(real) => job.tree.publish_alias(&job.module, real, syntax),
        None => job.tree.publish(&job.module, moduleclass, syntax, product.module.clone()),
    };
    for (file, text) in by_hand.iter().filter(|(_, text)| *text != product.module) {
        changes.push(Change::Write { path: keeping_place(&job.tree.all_modules(), file, &Parent), text: text.clone() });
    }
    match record {
        Some(record) => job.tree.with_record(changes, record),
        None => Ok(changes),
    }
}

/// Undoes `--read-only-installdir` in a copy that a build is to add to.
pub fn make_writable(folder: &Path) -> Result<()> {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter(|entry| !entry.path_is_symlink()).try_for_each(|entry| allow_writing(entry.path()))
}

fn allow_writing(path: &Path) -> Result<()> {
    let mode = path.metadata().on("read", path)?.permissions().mode();
    fs::set_permissions(path, fs::Permissions::from_mode(mode | 0o200)).on("set the mode of", path)
}
