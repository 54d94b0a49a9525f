//! `--convert`: `.eb` recipes as Lua.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Site;
use super::recipes::named_recipes;
use crate::arch;
use crate::error::{Error, OnPath, Result};
use crate::files::{is_present, write_atomically, write_json};
use crate::load::Conversion;
use crate::recipe::{CHECKSUMS_FILE, Origin, Params, Recipe, Source};
use crate::source::Fetcher;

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
    let (loader, fetcher, host) = (site.loader(), site.fetcher()?, arch::host());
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
            take(conversion.and_then(|conversion| write(&fetcher, request, &conversion, &mut written)));
        }
    }
    Ok(())
}

fn write(
    fetcher: &Fetcher,
    request: &Convert,
    conversion: &Conversion,
    written: &mut HashSet<PathBuf>,
) -> Result<Converted> {
    let origin = &conversion.recipes[0].origin;
    let name = format!("{}.lua", origin.file_name().trim_end_matches(".eb"));
    let path = request.folder.as_ref().map_or_else(|| origin.path().with_file_name(&name), |folder| folder.join(&name));
    let may_replace = written.insert(path.clone()) && request.force;
    if is_present(&path) && !may_replace && std::fs::read(&path).on("read", &path)? != conversion.lua.as_bytes() {
        return Err(Error::new(format!("{} exists, and differs from what {origin} converts to", path.display()))
            .help("give --force to replace it, or another folder with --convert=DIR"));
    }
    if path.parent() != origin.path().parent() {
        let bring = |recipe| bring_files(fetcher, recipe, &path);
        conversion
            .recipes
            .iter()
            .try_for_each(bring)
            .map_err(|error| error.within(format!("cannot convert {origin}")))?;
    }
    write_atomically(&path, conversion.lua.as_bytes(), mode_of_copy(origin)? & 0o644)?;
    Ok(Converted { from: origin.clone(), to: path })
}

/// Copies what the recipe finds beside itself, so that it means the same as the file `to`.
pub(super) fn bring_files(fetcher: &Fetcher, recipe: &Recipe, to: &Path) -> Result<()> {
    let other_folder = |error: Error| error.help("choose another folder, or convert the recipe where it is");
    let sources = || recipe.parts().flat_map(|part| &part.sources);
    let patches = || recipe.parts().flat_map(|part| &part.patches).map(|patch| &patch.file);

    let (path, own) = (to.with_file_name(CHECKSUMS_FILE), &recipe.file.listed_checksums);
    let mut listed: Params = match is_present(&path) {
        true => serde_json::from_str(&crate::text::decode(&crate::text::read_bytes(&path)?))
            .map_err(|cause| Error::new(format!("{} is damaged: {cause}", path.display())))?,
        false => Params::new(),
    };
    let asks_list = |file: &&Source| file.checksums.is_empty() || own.contains_key(&file.filename);
    let differs = |name: &&String| listed.get(*name).is_some_and(|theirs| own.get(*name) != Some(theirs));
    if let Some(name) = sources().chain(patches()).filter(asks_list).map(|file| &file.filename).find(differs) {
        return Err(other_folder(Error::new(format!("{} has another checksum for {name}", path.display()))));
    }

    let mut copies = Vec::new();
    // An easyblock may apply the patch in one of its parameters only under other settings.
    let texts = recipe.parts().flat_map(|part| part.params.values()).filter_map(|value| value.as_str());
    let in_reserve = texts.filter(|text| text.ends_with(".patch") && !text.contains('/'));
    for name in sources().chain(patches()).map(|file| file.filename.as_str()).chain(in_reserve) {
        let (from, to) = (recipe.origin.beside(name), to.with_file_name(name));
        if from.exists() && !is_present(&to) {
            copies.push((from, to));
        } else if from.exists() && std::fs::read(&to).on("read", &to)? != *from.read()? {
            return Err(other_folder(Error::new(format!("{} exists, and differs from {from}", to.display()))));
        }
    }
    copies.iter().try_for_each(|(from, to)| write_atomically(to, &from.read()?, mode_of_copy(from)?))?;

    // Files are also found in folders below a recipe's, and elsewhere.
    let moved = Recipe { origin: Origin::File(to.to_owned()), ..recipe.clone() };
    for file in sources().filter(|source| source.checksums.is_empty()).chain(patches()) {
        if fetcher.local_sha256(recipe, file)? != fetcher.local_sha256(&moved, file)? {
            return Err(other_folder(Error::new(format!(
                "{} would not find the same {}",
                to.display(),
                file.filename
            ))));
        }
    }
    if !own.is_empty() {
        listed.extend(own.clone());
        write_json(&path, &listed)?;
    }
    Ok(())
}

/// A script stays executable. What not everyone may read stays closed, to the group too, since that may be another.
pub(super) fn mode_of_copy(original: &Origin) -> Result<u32> {
    let Origin::File(path) = original else { return Ok(0o644) };
    let mode = path.metadata().on("read", path)?.permissions().mode() | 0o600;
    Ok(mode & if mode & 0o004 == 0 { 0o700 } else { 0o755 })
}
