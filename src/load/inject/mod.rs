//! Writes checksums into a recipe's own text.

mod edit;
mod tokens;

use edit::Editor;
pub use edit::Pin;

use super::loader::Loader;
use super::text::Text;
use super::tweaks::Tweaks;
use crate::arch::Target;
use crate::error::{Error, Result};
use crate::recipe::{Component, Recipe, Source};

/// A part's files in the order of its checksums.
pub fn files_of(part: &Component) -> impl Iterator<Item = &Source> {
    part.sources.iter().chain(part.patches.iter().map(|patch| &patch.file))
}

/// The recipe's text with new checksums. `pins` has a list for each of `recipe.parts()`; an empty one changes nothing.
pub fn with_checksums(loader: &Loader, recipe: &Recipe, target: &Target, pins: &[Vec<Pin>]) -> Result<Vec<u8>> {
    let text = recipe.origin.read()?;
    if text.contains(&0) {
        return Err(Error::new(format!("{} is saved as UTF-16", recipe.origin)).help("save it as UTF-8"));
    }
    let is_lua = recipe.origin.is_lua();
    let tokens = tokens::scan(&text, is_lua);
    let mut editor =
        Editor { text: &text, tokens: &tokens, is_lua, templates: recipe.templates(&recipe.main), edits: Vec::new() };
    let mut lists = pins.iter();
    if let Some(main) = lists.next().filter(|main| !main.is_empty()) {
        editor.set_main(main);
    }
    for (list, parts) in [("components", &recipe.components), ("exts_list", &recipe.extensions)] {
        let mut entries = editor.entries(list);
        let by_position = entries.len() == parts.len();
        for (part, pins) in parts.iter().zip(&mut lists) {
            let index =
                entries.iter().position(|entry| by_position || editor.name_of(entry).as_ref() == Some(&part.name));
            let entry = index.map(|index| entries.remove(index));
            if !pins.is_empty() && entry.and_then(|entry| editor.set_in_entry(entry, pins)).is_none() {
                return Err(by_hand(recipe, &format!("the entry for {} in {list} is computed", part.name), pins));
            }
        }
    }
    let edited = editor.finish();
    confirm(loader, recipe, target, &edited, pins)?;
    Ok(edited)
}

/// The edited text must load, and bind each checksum to its file.
fn confirm(loader: &Loader, recipe: &Recipe, target: &Target, edited: &[u8], pins: &[Vec<Pin>]) -> Result<()> {
    let text = Text::decode(&recipe.origin, edited)?;
    let loaded =
        loader.read(&text, target, &Tweaks::default()).and_then(|document| loader.assemble(&text, document, target));
    let holds = |(part, pins): (&Component, &Vec<Pin>)| {
        files_of(part)
            .zip(pins)
            .all(|(file, (_, checksum))| checksum.iter().all(|checksum| file.checksums == [[checksum.clone()]]))
    };
    match loaded {
        Ok(loaded) if loaded.parts().zip(pins).all(holds) => Ok(()),
        _ => Err(by_hand(recipe, "it computes its checksums in a way that ebb cannot edit", &pins.concat())),
    }
}

fn by_hand(recipe: &Recipe, reason: &str, pins: &[Pin]) -> Error {
    Error::new(format!("cannot write checksums into {}: {reason}", recipe.origin))
        .details(pins.iter().filter_map(|(name, checksum)| Some(format!("{name}: {}", checksum.as_ref()?))))
        .help("the file is unchanged; add these by hand")
}
