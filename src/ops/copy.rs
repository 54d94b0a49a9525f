//! `--show-ec` and `--copy-ec`: a recipe's text, as it is or as `--try-*` changes it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Site;
use super::convert::{bring_files, mode_of_copy};
use super::deeds::{Deed, Deeds, WRITE};
use super::wanted::{self, Wanted};
use crate::error::{Error, OnPath, Result};
use crate::files::{is_present, write_atomically};
use crate::recipe::Origin;

pub fn show(site: &Site, names: &[String]) -> Result<Vec<(Origin, String)>> {
    if names.is_empty() {
        return Err(Error::bad_option("--show-ec needs a recipe").help("`ebb -S TEXT` finds recipes"));
    }
    let search = site.search_path();
    let read = |origin: Origin| origin.read().map(|bytes| (origin, crate::text::decode(&bytes).into_owned()));
    names.iter().map(|name| search.resolve_argument(name).and_then(read)).collect()
}

/// As with `cp`, the last of several names is where the copies go. With `-r`, those that had to be made up go there too.
pub fn copy(site: &Site, mut wanted: Wanted, force: bool, dry_run: bool) -> Result<Deeds> {
    let has_place = wanted.names.len() > usize::from(wanted.easystack.is_none());
    let place = site.absolute(Path::new(&wanted.names.pop_if(|_| has_place).unwrap_or(".".to_owned())))?;
    let is_file = !place.is_dir() && place.extension().is_some_and(|ending| ending == "eb" || ending == "lua");
    if wanted.options.robot && place.is_dir() {
        // What an earlier port has written is not missing.
        wanted.names.push(place.display().to_string());
    }
    let (plan, fetcher) = (wanted::plan(site, &wanted)?, site.fetcher()?);
    let mut seen = HashSet::new();
    let mut copies = Vec::new();
    for (node, recipe) in plan.nodes().into_iter().filter_map(|node| Some((node, node.recipe.as_ref()?))) {
        let (name, text) = recipe.files_to_keep().swap_remove(0);
        if (node.requested || wanted.options.robot && recipe.file.as_tried.is_some()) && seen.insert(name.clone()) {
            copies.push((recipe, if is_file { place.clone() } else { place.join(name) }, text));
        }
    }
    if is_file && (copies.len() > 1 || copies.iter().any(|(it, ..)| it.origin.path().extension() != place.extension()))
    {
        return Err(Error::bad_option(format!("{} can only take one recipe, in its own language", place.display()))
            .help("name a folder last; --convert writes a recipe as Lua"));
    }
    copies.iter().try_for_each(|(_, path, text)| expect_free(path, text, force))?;
    let mut rows = Vec::new();
    for (recipe, path, text) in copies {
        if !dry_run {
            bring_files(&fetcher, recipe, &path)?;
            write_atomically(&path, &text, mode_of_copy(&recipe.origin)? & 0o644)?;
        }
        let diff =
            |new: &String| diff(&recipe.origin.to_string(), &crate::text::decode(&recipe.file.bytes), &path, new);
        rows.push(Deed { text: recipe.file.as_tried.as_ref().map(diff), ..WRITE.of(path.display()) });
    }
    if let Some(error) = plan.check_complete().err().filter(|_| wanted.options.robot) {
        site.reporter.warn(format!("the graph is not whole yet: {error}"));
    }
    Ok(Deeds { rows, dry_run })
}

pub(super) fn expect_free(path: &PathBuf, text: &[u8], force: bool) -> Result<()> {
    if force || !is_present(path) || std::fs::read(path).on("read", path)? == text {
        return Ok(());
    }
    Err(Error::new(format!("{} exists, with other content", path.display())).help("give --force to replace it"))
}

pub(super) fn diff(old_name: &str, old: &str, new_name: &Path, new: &str) -> String {
    let mut options = diffy::DiffOptions::new();
    options.set_original_filename(old_name.to_owned()).set_modified_filename(new_name.display().to_string());
    options.create_patch(old, new).to_string()
}
