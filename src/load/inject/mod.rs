//! Writes checksums into a recipe's own text.

mod checksums;

pub use checksums::Pin;

use super::edit::{self, Editor};
use super::loader::Loader;
use super::text::Text;
use super::tweaks::Tweaks;
use crate::arch::Target;
use crate::error::{Error, Result};
use crate::recipe::{Component, Recipe, Source, Value};

/// A part's files in the order of its checksums.
pub fn files_of(part: &Component) -> impl Iterator<Item = &Source> {
    part.sources.iter().chain(part.patches.iter().map(|patch| &patch.file))
}

/// The recipe's text with new checksums. `pins` has a list for each of `recipe.parts()`; an empty one changes nothing.
pub fn with_checksums(loader: &Loader, recipe: &Recipe, target: &Target, pins: &[Vec<Pin>]) -> Result<Vec<u8>> {
    let text = editable(recipe)?;
    let is_lua = recipe.origin.is_lua();
    let tokens = edit::scan(text, is_lua);
    let mut editor =
        Editor { text, tokens: &tokens, is_lua, templates: recipe.templates(&recipe.main), edits: Vec::new() };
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

fn editable(recipe: &Recipe) -> Result<&[u8]> {
    match recipe.file.bytes.contains(&0) {
        true => Err(Error::new(format!("{} is saved as UTF-16", recipe.origin)).help("save it as UTF-8")),
        false => Ok(&recipe.file.bytes),
    }
}

/// The recipe with one more patch for the part at this place of `recipe.parts()`. The patch has no checksum yet.
pub fn with_patch(loader: &Loader, recipe: &Recipe, target: &Target, part: usize, patch: &str) -> Result<Recipe> {
    let read = |bytes: &[u8]| {
        let text = Text::decode(&recipe.origin, bytes)?;
        loader.read(&text, target, &Tweaks::default()).map(|document| (text, document))
    };
    let params = read(editable(recipe)?)?.1.params;
    let (name, entry) = match part.checked_sub(1) {
        None => ("patches", None),
        Some(at) if at < recipe.components.len() => ("components", Some(at)),
        Some(at) => ("exts_list", Some(at - recipe.components.len())),
    };
    let add = |old: Option<&Value>| Value::List([old.map_or(&[][..], Value::items), &[patch.into()]].concat());
    let mut new = params.get(name).cloned().unwrap_or(Value::None);
    match (entry, &mut new) {
        (None, _) => new = add(params.get(name)),
        (Some(at), Value::List(entries)) => {
            if let Some(Value::List(fields)) = entries.get_mut(at) {
                let mut options = fields.get(2).and_then(Value::as_dict).cloned().unwrap_or_default();
                options.insert("patches".to_owned(), add(options.get("patches")));
                fields.splice(2.min(fields.len()).., [Value::Dict(options)]);
            }
        }
        _ => {}
    }
    let edited = edit::with_value(&recipe.file.bytes, recipe.origin.is_lua(), name, params.get(name), Some(&new));
    let loaded = edited.and_then(|bytes| {
        let mut loaded = read(&bytes).and_then(|(text, document)| loader.assemble(&text, document, target)).ok()?;
        loaded.file.bytes = bytes.into();
        let has_it = loaded.parts().nth(part)?.patches.iter().any(|one| one.file.filename == patch);
        has_it.then_some(loaded)
    });
    loaded.ok_or_else(|| {
        Error::new(format!("cannot add {patch} to {}: code computes its `{name}`", recipe.origin))
            .help(format!("write `{name}` as a plain list at the start of a line, and run this again"))
    })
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
