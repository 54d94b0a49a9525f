//! What the worker adds to a checked install before it commits: its records, its permissions and its module.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Task;
use super::product::{Made, Product};
use super::workspace::Workspace;
use crate::error::{Exit, OnPath, Result};
use crate::files::{copy_all, write_atomically, write_json};
use crate::store::{Change, ComponentRecord, Manifest, Permissions, Receipt};

/// The site's permissions, with the recipe's group if it names one.
pub fn permissions(task_options: &super::BuildOptions, recipe: &crate::recipe::Recipe) -> Permissions {
    let group = recipe.param("group").items().first().and_then(|name| name.as_str()).map(str::to_owned);
    Permissions { group: group.or(task_options.permissions.group.clone()), ..task_options.permissions.clone() }
}

/// The receipt for what the builder left in `folder`.
pub fn receipt(task: &Task, workspace: &Workspace, folder: &Path, product: &Product) -> Result<Receipt> {
    let (job, recipe) = (&task.job, &task.job.recipe);
    let record = |(index, part): (usize, &crate::recipe::Component)| ComponentRecord {
        name: part.name.clone(),
        version: part.version.clone(),
        easyblock: part.easyblock.clone(),
        extension: index > recipe.components.len(),
        files: task.files.get(index).cloned().unwrap_or_default(),
    };
    let new = Receipt {
        format: Receipt::FORMAT,
        ebb_version: env!("CARGO_PKG_VERSION").to_owned(),
        name: recipe.main.name.clone(),
        version: recipe.main.version.clone(),
        module: job.module.clone(),
        moduleclass: recipe.param("moduleclass").as_str().unwrap_or("base").to_owned(),
        installdir: workspace.installdir.clone(),
        target: job.target.name.clone(),
        recipe: recipe.origin.clone(),
        planned_with: job.planned_with.clone(),
        hash: job.inputs.digest(),
        inputs: job.inputs.clone(),
        dependencies: job.dependencies.clone(),
        environment: product.description.environment.clone(),
        module_has_footer: product.module_has_code,
        alias_of: product.description.alias_of.clone(),
        components: recipe.parts().enumerate().map(record).collect(),
        checks: product.findings.clone(),
        installed_at: humantime::format_rfc3339_millis(std::time::SystemTime::now()).to_string(),
        from_binary_cache: product.made == Made::Restored,
    };
    let cached = if new.from_binary_cache { Receipt::read(folder)? } else { None };
    let Some(Receipt { components, mut checks, installed_at, .. }) = cached else { return Ok(new) };
    checks.extend(product.findings.clone());
    Ok(Receipt { components, checks, installed_at, ..new })
}

pub fn finish(task: &Task, workspace: &Workspace, folder: &Path, receipt: &Receipt) -> Result<()> {
    let (recipe, records) = (&task.job.recipe, folder.join("easybuild"));
    // A restored install may have been read-only, and keeps the records of its own build.
    if receipt.from_binary_cache {
        [folder, &records].into_iter().try_for_each(allow_writing)?;
    } else {
        allow_writing(folder)?;
        for (name, content) in recipe.files_to_keep() {
            write_atomically(&records.join(name), &crate::source::recipe_without_credentials(&content, recipe), 0o644)?;
        }
        for patch in task.files.iter().flat_map(|files| &files.patches) {
            let name = Path::new(&patch.filename).file_name().unwrap_or_default();
            write_atomically(&records.join(name), &task.job.local_files.patch(patch)?.bytes, 0o644)?;
        }
        copy_all(&workspace.log, &records.join("ebb-build.log"), true)?;
        let sbom = crate::sbom::document(
            receipt,
            recipe.param("software_license").as_str(),
            recipe.param("homepage").as_str(),
        );
        write_atomically(&records.join("sbom.spdx.json"), sbom.as_bytes(), 0o644)?;
    }
    write_json(&Receipt::path(folder), receipt)?;
    Manifest::write(folder)?;
    permissions(&task.options, recipe).apply(folder).map_err(|error| error.exit(Exit::PermissionsStep))
}

/// For `--module-only`: what the install was made from stays, so that it still shows as stale if it is.
pub fn update_receipt(installdir: &Path, new: Receipt) -> Result<()> {
    let Some(old) = Receipt::read(installdir)? else { return Ok(()) };
    let Receipt { module, moduleclass, dependencies, environment, module_has_footer, alias_of, .. } = new;
    let receipt = Receipt { module, moduleclass, dependencies, environment, module_has_footer, alias_of, ..old };
    let (path, records) = (Receipt::path(installdir), installdir.join("easybuild"));
    let modes = [&path, &records].map(|path| path.metadata().map(|meta| (path, meta.permissions())));
    allow_writing(&records)?;
    write_json(&path, &receipt)?;
    modes.into_iter().flatten().try_for_each(|(path, mode)| fs::set_permissions(path, mode).on("set the mode of", path))
}

/// All aliases of one software share a file, so its writers must take turns.
pub fn alias_lock(task: &Task, product: &Product) -> Option<PathBuf> {
    let name = format!("{}.aliases", task.job.recipe.main.name);
    product.description.alias_of.as_ref().map(|_| task.job.tree.lock_path(&task.job.module).with_file_name(name))
}

pub fn module_changes(task: &Task, product: &Product) -> Vec<Change> {
    let (job, syntax, mode) = (&task.job, task.options.module_syntax, task.options.permissions.file_mode());
    let moduleclass = job.recipe.param("moduleclass").as_str().unwrap_or("base");
    match &product.description.alias_of {
        Some(real) => job.tree.publish_alias(&job.module, real, syntax, mode),
        None => job.tree.publish(&job.module, moduleclass, syntax, product.module.clone(), mode),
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
