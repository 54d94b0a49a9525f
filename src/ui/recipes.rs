//! Recipes, and what they can be written with.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use serde_json::json;

use super::{Answer, print};
use crate::easyblock::{ROOT, Schema};
use crate::error::Exit;
use crate::ops::blockers::{Census, Count};
use crate::ops::convert::Converted;
use crate::ops::inject::Injected;
use crate::recipe::{Origin, Value};
use crate::toolchain::Families;

pub struct Found {
    pub recipes: Vec<(Origin, Vec<String>)>,
    pub with_folders: bool,
}

impl Answer for Found {
    fn print(&self) {
        let line = |(origin, holds): &(Origin, Vec<String>)| {
            let name = if self.with_folders { origin.to_string() } else { origin.file_name() };
            if holds.is_empty() { format!(" * {name}") } else { format!(" * {name}  (holds {})", holds.join(", ")) }
        };
        if !self.recipes.is_empty() {
            print(Vec::from_iter(self.recipes.iter().map(line)).join("\n"));
        }
    }

    fn json(&self) -> impl Display {
        let entry =
            |(it, holds): &(Origin, _)| json!({ "file": it.file_name(), "path": it.to_string(), "holds": holds });
        serde_json::Value::from_iter(self.recipes.iter().map(entry))
    }
}

/// Recipes with their texts.
impl Answer for Vec<(Origin, String)> {
    fn print(&self) {
        for (origin, text) in self {
            // What goes to standard output can be saved as a recipe.
            super::say(format!("== {origin}"));
            print(text.trim_end_matches('\n'));
        }
    }

    fn json(&self) -> impl Display {
        serde_json::Value::from_iter(self.iter().map(|(it, text)| json!({ "path": it.to_string(), "text": text })))
    }
}

pub struct Easyblocks {
    pub blocks: Vec<Arc<Schema>>,
    pub detailed: bool,
}

impl Answer for Easyblocks {
    fn print(&self) {
        print_columns(self.blocks.iter().map(|block| {
            let name = if self.detailed { block.chain.join(" < ") } else { block.name.clone() };
            [name, block.doc.lines().next().unwrap_or_default().to_owned()]
        }));
    }

    fn json(&self) -> impl Display {
        let entry = |block: &Arc<Schema>| json!({ "name": block.name, "parent": block.chain.get(1), "doc": block.doc });
        serde_json::Value::from_iter(self.blocks.iter().map(entry))
    }
}

impl Answer for Families {
    fn print(&self) {
        print_columns(self.iter().map(|family| {
            let name =
                family.before.as_ref().map_or(family.name.clone(), |end| format!("{} (before {end})", family.name));
            let mut parts =
                [&family.compilers, &family.mpi, &family.blas, &family.lapack, &family.fft].map(Vec::as_slice).concat();
            parts.dedup();
            let below: Vec<String> = family.subtoolchains.iter().map(|choices| choices.join(" or ")).collect();
            [
                name,
                parts.join(", "),
                if below.is_empty() { String::new() } else { format!("above {}", below.join(", ")) },
            ]
        }));
    }

    fn json(&self) -> impl Display {
        json!(Vec::from_iter(self.iter()))
    }
}

/// An easyblock's parameters and settings.
impl Answer for Schema {
    fn print(&self) {
        let mut owners: Vec<&String> = self.chain.iter().collect();
        owners.dedup();
        for owner in owners {
            print(if owner == ROOT { "General parameters".into() } else { format!("Parameters of {owner}") });
            let own = self.parameters.iter().filter(|(_, parameter)| parameter.declared_by == *owner);
            print_columns(own.map(|(name, parameter)| {
                let default = match &parameter.default {
                    value if value.is_true() || matches!(value, Value::Bool(_)) => {
                        format!(" [default: {}]", json!(value))
                    }
                    _ => String::new(),
                };
                [format!("  {name}"), parameter.kind.clone(), format!("{}{default}", parameter.doc)]
            }));
        }
        if !self.settings.is_empty() {
            print("Settings of the site that it reads");
            print_columns(self.settings.iter().map(|(name, setting)| [format!("  {name}"), setting.doc.clone()]));
        }
    }

    fn json(&self) -> impl Display {
        json!(BTreeMap::from_iter(&self.parameters))
    }
}

impl Answer for Census {
    fn print(&self) {
        let Self { whole_graphs, buildable, recipes, blockers, .. } = self;
        print(format!("{whole_graphs} of {recipes} recipes can be built with all that they need"));
        print(format!("{buildable} of {recipes} recipes themselves use only what ebb implements"));
        let head = ["graphs", "alone", "recipes", "blocked by", "example"].map(String::from);
        let row = |Count { blocker, graphs, alone, recipes, example }: &Count| {
            [format!("{graphs:6}"), format!("{alone:5}"), format!("{recipes:7}"), blocker.clone(), example.clone()]
        };
        print_columns((!blockers.is_empty()).then_some(head).into_iter().chain(blockers.iter().map(row)));
    }

    fn json(&self) -> impl Display {
        json!(self)
    }

    fn failure(&self) -> Option<Exit> {
        (self.unreadable > 0).then_some(Exit::Other)
    }
}

impl Answer for Converted {
    fn print(&self) {
        print(self.to.display());
    }

    fn json(&self) -> impl Display {
        json!({ "from": self.from.to_string(), "to": self.to.to_string_lossy() })
    }
}

impl Answer for Injected {
    fn print(&self) {
        let Some(backup) = &self.backup else {
            return print(format!("{}: all checksums are right already", self.recipe));
        };
        for (name, checksum) in &self.pins {
            print(format!(" * {name}: {}", checksum.as_ref().map_or("none, as it keeps .git", |new| &new.value)));
        }
        print(format!("wrote the checksums into {}; the old file is {}", self.recipe, backup.display()));
    }

    fn json(&self) -> impl Display {
        let pins =
            self.pins.iter().map(|(name, new)| json!({ "file": name, "checksum": new.as_ref().map(|new| &new.value) }));
        let backup = self.backup.as_ref().map(|file| file.to_string_lossy());
        json!({ "recipe": self.recipe.to_string(), "checksums": Vec::from_iter(pins), "backup": backup })
    }
}

fn print_columns<const N: usize>(rows: impl Iterator<Item = [String; N]>) {
    let rows: Vec<[String; N]> = rows.collect();
    let widths: [usize; N] = std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    for row in &rows {
        let line: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        print(line.trim_end());
    }
}
