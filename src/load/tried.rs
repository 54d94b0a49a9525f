//! Writes what `--try-*` changed into a recipe's text, so that the text alone gives the same recipe.
//!
//! A value that is written out is changed where it stands. Whatever still differs is assigned again at the end.

use super::document::Document;
use super::text::Text;
use super::tweaks::Tweaks;
use super::{edit, lua, python};
use crate::error::Result;
use crate::recipe::{Package, Params, Templates, Value};

/// `wanted` are the parameters with all changes made, and `evaluate` reads a text with none.
pub fn rewrite(text: &Text, tweaks: &Tweaks, wanted: &Params, evaluate: impl Fn(&Text) -> Result<Document>) -> String {
    let is_lua = text.origin.is_lua();
    let evaluate = |content: &str| evaluate(&Text { origin: text.origin.clone(), content: content.into() }).ok();
    let completed = |start: &str| {
        let content = with_differences(start, &evaluate(start)?.params, wanted, is_lua);
        (evaluate(&content)?.params == *wanted).then_some(content)
    };

    let mut edited = text.content.clone();
    let mut change = |name: &str| {
        let now = evaluate(&edited)?.params;
        let (old, new) = Some((now.get(name), wanted.get(name))).filter(|(old, new)| old != new)?;
        let trial = String::from_utf8(edit::with_value(edited.as_bytes(), is_lua, name, old, new)?).ok()?;
        (evaluate(&trial)?.params.get(name) == new).then(|| edited = trial)
    };
    // Those that others are computed from come first.
    let lists = ["dependencies", "builddependencies", "hiddendependencies", "checksums", "exts_list", "components"];
    tweaks.names().chain(lists).for_each(|name| _ = change(name));
    completed(&edited).unwrap_or_else(|| with_differences("", &Params::new(), wanted, is_lua))
}

pub fn as_python(params: &Params) -> String {
    params.iter().map(|(name, value)| assignment(name, Some(value), false)).collect()
}

fn with_differences(start: &str, actual: &Params, wanted: &Params, is_lua: bool) -> String {
    let removed = actual.keys().filter(|name| !wanted.contains_key(*name));
    let changed = wanted.keys().filter(|name| actual.get(*name) != wanted.get(*name));
    let lines: String = removed.chain(changed).map(|name| assignment(name, wanted.get(name), is_lua)).collect();
    if lines.is_empty() {
        return start.to_owned();
    }
    let comment = if is_lua { "--" } else { "#" };
    let whole = format!("{}\n\n{comment} Changed by the --try-* options of this install.\n{lines}", start.trim_end());
    whole.trim_start().to_owned()
}

fn assignment(name: &str, value: Option<&Value>, is_lua: bool) -> String {
    match (value, is_lua) {
        (Some(value), true) => format!("{name} = {}\n", lua::source::literal(value, 0)),
        (Some(value), false) => format!("{name} = {}\n", python::literal(name, value)),
        (None, true) => format!("{name} = nil\n"),
        (None, false) => format!("del {name}\n"),
    }
}

/// Makes the entries that stand for `old` stand for `new`.
pub fn replace_dependency(params: &mut Params, old: &Package, new: &Package, templates: &Templates) {
    let toolchain = new.toolchain.as_ref().filter(|_| new.toolchain != old.toolchain);
    let toolchain = toolchain.map(|one| Value::List(vec![one.name.as_str().into(), one.version.as_str().into()]));
    let fields = [&new.name, &new.version, &new.versionsuffix].map(|text| Value::from(text.as_str()));
    let count = if toolchain.is_some() || new.versionsuffix != old.versionsuffix { 3 } else { 2 };
    let fields: Vec<Value> = fields.into_iter().take(count).chain(toolchain).collect();
    let means = |field: Option<&Value>, meant: &str| match field {
        Some(Value::Str(text)) => templates.expand(text).is_ok_and(|text| text == meant),
        // A version for each CPU family.
        other => other.is_some(),
    };
    for list in [if old.build_only { "builddependencies" } else { "dependencies" }, "hiddendependencies"] {
        let Some(Value::List(entries)) = params.get_mut(list) else { continue };
        for entry in entries {
            match entry {
                Value::List(items) if means(items.first(), &old.name) && means(items.get(1), &old.version) => {
                    items.splice(..fields.len().min(items.len()), fields.clone());
                }
                Value::Dict(keys) if means(keys.get("name"), &old.name) && means(keys.get("version"), &old.version) => {
                    let names = ["name", "version", "versionsuffix", "toolchain"].map(String::from);
                    keys.extend(names.into_iter().zip(fields.iter().cloned()));
                }
                _ => {}
            }
        }
    }
}
