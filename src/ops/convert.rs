//! `--convert`: `.eb` recipes as Lua.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Site;
use super::recipes::named_recipes;
use crate::arch;
use crate::error::{Error, OnPath, Result};
use crate::files::{is_present, write_atomically, write_json};
use crate::load::{Conversion, SIDECAR};
use crate::recipe::{Origin, Params};

pub struct Convert<'a> {
    pub names: &'a [String],
    /// Where the Lua files go, if not beside the recipes.
    pub folder: Option<PathBuf>,
    /// Replace a Lua file that differs.
    pub force: bool,
}

pub struct Converted {
    pub from: Origin,
    pub to: PathBuf,
}

/// Gives `take` each recipe's result. After one that fails, the rest go on.
pub fn convert(site: &Site, request: &Convert, mut take: impl FnMut(Result<Converted>)) -> Result<()> {
    if request.names.is_empty() {
        return Err(Error::bad_option("--convert needs recipes").help("name .eb files, or folders of them"));
    }
    let (loader, host) = (site.loader(), arch::host());
    let mut origins = named_recipes(request.names, &site.search_path());
    // In a folder, what is Lua already is passed over.
    let is_named = |origin: &Origin| {
        !request.names.iter().any(|name| {
            origin.path().starts_with(std::path::absolute(name).unwrap_or_default()) && Path::new(name).is_dir()
        })
    };
    origins.retain(|origin| origin.as_ref().map_or(true, |origin| !origin.is_lua() || is_named(origin)));

    let mut written = HashSet::new();
    for batch in origins.chunks(256) {
        let converted: Vec<_> =
            batch.par_iter().map(|origin| loader.convert(origin.as_ref().map_err(Clone::clone)?, &host)).collect();
        for conversion in converted {
            take(conversion.and_then(|conversion| write(site, request, &conversion, &mut written)));
        }
    }
    Ok(())
}

fn write(site: &Site, request: &Convert, conversion: &Conversion, written: &mut HashSet<PathBuf>) -> Result<Converted> {
    let origin = &conversion.recipe.origin;
    let name = format!("{}.lua", origin.file_name().trim_end_matches(".eb"));
    let path = request.folder.as_ref().map_or_else(|| origin.path().with_file_name(&name), |folder| folder.join(&name));
    let may_replace = written.insert(path.clone()) && request.force;
    if is_present(&path) && !may_replace && std::fs::read(&path).on("read", &path)? != conversion.lua.as_bytes() {
        return Err(Error::new(format!("{} exists, and differs from what {origin} converts to", path.display()))
            .help("give --force to replace it, or another folder with --convert=DIR"));
    }
    if path.parent() != origin.path().parent() {
        bring_files(site, conversion, &path)?;
    }
    write_atomically(&path, conversion.lua.as_bytes(), 0o644)?;
    if conversion.is_tied_to_family {
        site.reporter
            .warn(format!("{} holds values for this CPU family, where {origin} chooses by ARCH", path.display()));
    }
    Ok(Converted { from: origin.clone(), to: path })
}

/// Copies what the recipe finds beside itself, so that it means the same in its new folder.
fn bring_files(site: &Site, conversion: &Conversion, to: &Path) -> Result<()> {
    let origin = &conversion.recipe.origin;
    let parts = conversion.recipe.parts();
    for file in parts.flat_map(|part| part.sources.iter().chain(part.patches.iter().map(|patch| &patch.file))) {
        let (from, to) = (origin.beside(&file.filename), to.with_file_name(&file.filename));
        if from.exists() && !is_present(&to) {
            write_atomically(&to, &from.read()?, 0o644)?;
        } else if from.exists() && std::fs::read(&to).on("read", &to)? != *from.read()? {
            site.reporter.warn(format!("{} is kept, although it differs from {from}", to.display()));
        }
    }
    let read = |origin: Origin| -> Result<Params> {
        if !origin.exists() {
            return Ok(Params::new());
        }
        serde_json::from_slice(&origin.read()?).map_err(|cause| Error::new(format!("{origin} is damaged: {cause}")))
    };
    let (mut checksums, path) = (read(origin.beside(SIDECAR))?, to.with_file_name(SIDECAR));
    if !checksums.is_empty() {
        checksums.extend(read(Origin::File(path.clone()))?);
        write_json(&path, &checksums)?;
    }
    Ok(())
}
