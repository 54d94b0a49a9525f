//! The recipes that a command names.

use std::path::Path;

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
