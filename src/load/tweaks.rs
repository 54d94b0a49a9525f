//! The changes that `--try-*` asks for.

use super::document::{Document, into_items, take};
use crate::recipe::{Params, Toolchain, Value};

/// These are lists even when the new value has no comma.
const LISTS: [&str; 9] = [
    "checksums",
    "cuda_compute_capabilities",
    "osdependencies",
    "patches",
    "postinstallcmds",
    "sanity_check_commands",
    "skipsteps",
    "source_urls",
    "sources",
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tweaks {
    pub toolchain: Option<Toolchain>,
    pub name: Option<String>,
    pub version: Option<String>,
    /// Parameters and their new values. Commas make a list; a leading comma appends to it, a trailing one prepends.
    pub amend: Vec<(String, String)>,
    /// The versions of dependencies may change, and with them all that is written in terms of those.
    pub updates_dependencies: bool,
}

enum Change {
    Replace(Value),
    Append(Vec<Value>),
    Prepend(Vec<Value>),
}

impl Tweaks {
    /// The value that takes the place of any that a recipe assigns to `name`, so that later uses of it follow.
    pub(super) fn replacement(&self, name: &str) -> Option<Value> {
        let given = match name {
            "name" => self.name.as_deref().map(Value::from),
            "version" => self.version.as_deref().map(Value::from),
            "toolchain" => self.toolchain.as_ref().map(|toolchain| {
                let fields = [("name", &toolchain.name), ("version", &toolchain.version)];
                Value::Dict(fields.map(|(key, text)| (key.to_owned(), text.as_str().into())).into())
            }),
            _ => None,
        };
        given.or_else(|| {
            self.amend.iter().rev().filter(|(key, _)| key == name).find_map(|(key, text)| match change(key, text) {
                Change::Replace(value) => Some(value),
                _ => None,
            })
        })
    }

    /// The parameters that may have a replacement.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        ["name", "version", "toolchain"].into_iter().chain(self.amend.iter().map(|(key, _)| key.as_str()))
    }

    pub(super) fn amends(&self, name: &str) -> bool {
        self.amend.iter().any(|(key, _)| key == name)
    }

    pub(super) fn finish(&self, document: &mut Document) {
        let params = &mut document.params;
        if document.has_new_version {
            params.remove("checksums");
            forget_checksums_of_parts(params);
        }
        for name in self.names() {
            if let Some(value) = self.replacement(name) {
                params.insert(name.to_owned(), value);
                // A fault in this value is not the file's.
                document.lines.remove(name);
            }
        }
        for (name, text) in &self.amend {
            let items = match change(name, text) {
                Change::Replace(_) => continue,
                Change::Append(items) => [into_items(take(params, name)), items],
                Change::Prepend(items) => [items, into_items(take(params, name))],
            };
            params.insert(name.clone(), Value::List(items.concat()));
        }
    }
}

/// An extension or component whose version is the recipe's has a new source too.
fn forget_checksums_of_parts(params: &mut Params) {
    let version = params.get("version").cloned().unwrap_or(Value::None);
    for (_, parts) in params.iter_mut().filter(|(name, _)| matches!(name.as_str(), "exts_list" | "components")) {
        let Value::List(parts) = parts else { continue };
        for part in parts {
            if let Value::List(fields) = part
                && let [_, own, Value::Dict(options)] = fields.as_mut_slice()
                && (*own == version || own.as_str() == Some("%(version)s"))
            {
                // Explicitly none, so that shared options do not fill in.
                options.insert("checksums".into(), Value::None);
            }
        }
    }
}

fn change(name: &str, text: &str) -> Change {
    let is_text = name.ends_with("opts") || name.starts_with("version") || name == "description";
    let items = || text.split(',').filter(|item| !item.is_empty()).map(Value::from).collect();
    match text {
        // `-Wl,-z` in an option is no list.
        _ if is_text => Change::Replace(text.into()),
        _ if text.starts_with(',') => Change::Append(items()),
        _ if text.ends_with(',') => Change::Prepend(items()),
        _ if text.contains(',') || LISTS.contains(&name) => Change::Replace(Value::List(items())),
        "True" | "true" => Change::Replace(Value::Bool(true)),
        "False" | "false" => Change::Replace(Value::Bool(false)),
        "None" => Change::Replace(Value::None),
        _ => Change::Replace(text.parse().map_or_else(|_| text.into(), Value::Int)),
    }
}
