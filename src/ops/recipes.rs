//! The recipes that a command names.

use std::path::{Path, PathBuf};

use super::Site;
use super::planning::without_repeats;
use crate::error::Result;
use crate::load::{SearchPath, recipes_below};
use crate::recipe::Origin;

/// A folder stands for all the recipes below it.
pub fn named_recipes(names: &[String], search: &SearchPath) -> Vec<Result<Origin>> {
    let of_one = |name: &String| match Path::new(name) {
        folder if folder.is_dir() => recipes_below(folder),
        _ => search.resolve_argument(name).map(|origin| vec![origin]),
    };
    let spread = |found: Result<Vec<Origin>>| {
        found.map_or_else(|error| vec![Err(error)], |all| all.into_iter().map(Ok).collect())
    };
    names.iter().map(of_one).flat_map(spread).collect()
}

/// `ROOT`, for a file in `ROOT/letter/Name/`.
pub fn tree_holding(file: &Path) -> Option<&Path> {
    let (software, letter) = (file.parent()?, file.parent()?.parent()?);
    let fits =
        file.file_name()?.to_str()?.starts_with(software.file_name()?.to_str()?) && letter.file_name()?.len() == 1;
    letter.parent().filter(|_| fits)
}

/// The search path, then the folders that were named and those that hold the recipes. Which toolchain a dependency has
/// depends on which recipes exist beside the one that names it.
pub fn folders_around<'a>(
    site: &Site,
    names: &[String],
    origins: impl IntoIterator<Item = &'a Origin>,
) -> Result<Vec<PathBuf>> {
    let mut folders = site.recipe_folders.clone();
    for folder in names.iter().map(Path::new).filter(|name| name.is_dir()) {
        folders.push(site.absolute(folder)?);
    }
    for origin in origins {
        if let Origin::File(file) = origin {
            folders.extend(tree_holding(file).or(file.parent()).map(Path::to_owned));
        }
    }
    Ok(without_repeats(folders))
}
