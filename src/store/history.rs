//! Who has built an install, and what changed each time. It outlasts the install.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::changes::Change;
use super::receipt::{BuiltBy, Receipt};
use super::tree::Tree;
use crate::error::{OnPath, Result};
use crate::files::{Modes, read_stored};
use crate::recipe::InstallId;

const FORMAT: u32 = 1;

/// What an install is made from, by the names of its inputs, in words that people can read.
pub type Values = BTreeMap<String, String>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Event {
    /// In RFC 3339.
    pub at: String,
    pub what: String,
    pub by: Option<BuiltBy>,
    pub target: String,
    /// Against the install before it.
    pub changes: Vec<Difference>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Difference {
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct History {
    format: u32,
    events: Vec<Event>,
    /// Of the install now and of the one before it, by when each was published.
    values: BTreeMap<String, Values>,
}

fn path(tree: &Tree, install: &InstallId) -> PathBuf {
    tree.state().join("installs").join(install.flat() + ".json")
}

fn read(tree: &Tree, install: &InstallId) -> Result<History> {
    Ok(read_stored(&path(tree, install), FORMAT, |same| same)?.whole().unwrap_or_default())
}

fn published(receipt: &Receipt) -> &String {
    receipt.published_at.as_ref().unwrap_or(&receipt.installed_at)
}

/// The oldest first. Of an install that an earlier ebb made, the receipt tells.
pub fn events(tree: &Tree, receipt: &Receipt) -> Result<Vec<Event>> {
    let mut history = read(tree, &receipt.install)?;
    history.events.extend((!history.values.contains_key(published(receipt))).then(|| from_receipt(receipt)));
    Ok(history.events)
}

fn from_receipt(receipt: &Receipt) -> Event {
    let what = if receipt.from_binary_cache { "restored from the binary cache; built" } else { "built" };
    let (at, by, target) = (receipt.installed_at.clone(), receipt.built_by.clone(), receipt.target.clone());
    Event { at, what: what.to_owned(), by, target, changes: Vec::new() }
}

/// Adds that `new` has taken the place of `old`. `values` are those of `new`, unless they are on record already. The
/// caller holds the install's lease.
pub fn add(
    tree: &Tree,
    old: Option<&Receipt>,
    new: &Receipt,
    values: Option<Values>,
    mut event: Event,
    modes: Modes,
) -> Result<()> {
    let mut history = read(tree, &new.install)?;
    history.events.extend(old.filter(|old| !history.values.contains_key(published(old))).map(from_receipt));
    history.values.extend(values.map(|values| (published(new).clone(), values)));
    history.values.retain(|time, _| old.into_iter().chain([new]).any(|receipt| published(receipt) == time));
    if let Some(old) = old {
        let [then, now] =
            [old, new].map(|receipt| history.values.entry(published(receipt).clone()).or_default().clone());
        event.changes = differences((old, &then), (new, &now));
    }
    history.events.push(event);
    // All users of the tree can read the history, and a closed recipe may hold a licence key.
    if new.is_restricted() {
        history.values.values_mut().flat_map(Values::values_mut).for_each(String::clear);
        for Event { by, changes, .. } in &mut history.events {
            by.iter_mut().for_each(|by| by.command.clear());
            changes.iter_mut().flat_map(|it| it.old.iter_mut().chain(&mut it.new)).for_each(String::clear);
        }
    }
    let path = path(tree, &new.install);
    let text = serde_json::to_string_pretty(&History { format: FORMAT, ..history }).on("write", &path)?;
    Change::Write { path, text }.make(Modes { sticky: false, ..modes })
}

fn differences(old: (&Receipt, &Values), new: (&Receipt, &Values)) -> Vec<Difference> {
    if old.0.inputs_format != new.0.inputs_format {
        return Vec::new();
    }
    let readable = |(receipt, values): (&Receipt, &Values), name: &str| {
        let input = receipt.inputs.0.get(name).or(receipt.module_inputs.0.get(name))?;
        let is_hash = input.split(' ').any(|word| word.len() >= 8 && word.chars().all(|c| c.is_ascii_hexdigit()));
        Some(values.get(name).cloned().unwrap_or_else(|| if is_hash { String::new() } else { input.clone() }))
    };
    let names =
        new.0.inputs.telling_differences(&old.0.inputs).chain(new.0.module_inputs.differences(&old.0.module_inputs));
    names
        .map(|(name, _)| Difference { name: name.to_owned(), old: readable(old, name), new: readable(new, name) })
        .collect()
}
