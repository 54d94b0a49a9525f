//! Makes explicit what an `.eb` file leaves to EasyBuild's habits, so that it reads as a Lua recipe would.

use super::document::Document;
use super::parameters::{Easyblock, easyblock_named_after};
use super::part_list::{PartKind, PartList};
use super::text::Text;
use super::tweaks::Tweaks;
use super::vocabulary::Vocabulary;
use crate::error::Result;
use crate::recipe::{Params, Value};

pub fn make_explicit(vocabulary: &Vocabulary, text: &Text, document: &mut Document, tweaks: &Tweaks) -> Result<()> {
    let params = &mut document.params;
    let given = |name: &str| params.get(name).and_then(Value::as_str);
    let easyblock =
        given("easyblock").map_or_else(|| easyblock_named_after(given("name").unwrap_or_default()), String::from);
    let main = Easyblock::get(vocabulary, &easyblock)?;
    let mut warn = |name: &str, message: String| {
        document.warnings.push(format!("{}:{}: {message}", text.origin, document.lines.get(name).unwrap_or(&1)));
    };

    let mut helpers = Vec::new();
    for name in params.keys() {
        if main.knows(name)? || tweaks.amends(name) {
            continue;
        }
        if document.used.contains(name) {
            helpers.push(name.clone());
        } else if is_fully_known(vocabulary, &main)? && main.misspelt(name)?.is_none() {
            warn(name, format!("`{name}` is no parameter of {easyblock} and is never used, so it is ignored"));
            helpers.push(name.clone());
        }
    }
    params.retain(|name, _| !helpers.contains(name));

    loosen_types(&main, params);
    // Unlike a number with a point, a whole one loses nothing as text.
    if let Some(version @ &mut Value::Int(number)) = params.get_mut("version") {
        *version = Value::Str(number.to_string());
    }
    if let Some(Value::Str(text)) = params.get("toolchain")
        && let [name, version] = text.split(',').map(str::trim).collect::<Vec<_>>()[..]
    {
        params.insert("toolchain".to_owned(), Value::List(vec![name.into(), version.into()]));
    }
    if let Some(Value::Dict(options)) = params.get_mut("toolchainopts") {
        options.values_mut().for_each(unquote_true);
    }

    // What is malformed is left for the checks that follow.
    for group in PartList::both(params, &main).into_iter().flatten() {
        let Some(Value::List(parts)) = params.get_mut(group.list_name) else { continue };
        for part in parts {
            if let Value::List(fields) = part
                && fields.len() >= 2
                && let Some(name) = fields[0].as_str().map(String::from)
            {
                for key in make_part_explicit(vocabulary, &group, &name, fields)? {
                    warn(group.list_name, format!("`{key}` is no option of the extension {name}, so it is ignored"));
                }
            }
        }
    }
    Ok(())
}

/// Removes the options that EasyBuild would pass over, and gives their names. A misspelt one stays, to be refused.
fn make_part_explicit(
    vocabulary: &Vocabulary,
    group: &PartList,
    name: &str,
    fields: &mut Vec<Value>,
) -> Result<Vec<String>> {
    let mut options = match fields.get_mut(2) {
        Some(Value::Dict(options)) => std::mem::take(options),
        Some(other) if other.is_true() => return Ok(Vec::new()),
        _ => Params::new(),
    };
    // EasyBuild prefers the easyblock that is named after a part to the default one.
    let own = easyblock_named_after(name);
    let has_own = vocabulary.easybuild()?.has_easyblock(&own) || vocabulary.is_python(&own)?;
    if group.named_easyblock(name, &options).is_none() && has_own {
        options.insert("easyblock".into(), Value::Str(own));
    }
    let mut ignored = Vec::new();
    if group.kind == PartKind::Extension
        && let Ok(Some(easyblock)) = group.easyblock(vocabulary, name, &options)
    {
        let block = Easyblock::get(vocabulary, &easyblock)?;
        for key in options.keys() {
            if block.knows(key)? || !is_fully_known(vocabulary, &block)? {
                continue;
            }
            // Whatever a file is called and wherever it comes from, its checksum proves that it is the right one.
            let is_pinned = options.get("checksums").is_some_and(Value::is_true);
            if block.misspelt(key)?.is_none_or(|meant| is_pinned && ["source_tmpl", "source_urls"].contains(&meant)) {
                ignored.push(key.clone());
            }
        }
        options.retain(|key, _| !ignored.contains(key));
        loosen_types(&block, &mut options);
    }
    match fields.get_mut(2) {
        Some(place) if options.is_empty() => *place = Value::List(Vec::new()),
        Some(place) => *place = Value::Dict(options),
        None if options.is_empty() => {}
        None => fields.push(Value::Dict(options)),
    }
    Ok(ignored)
}

/// EasyBuild makes a list of one string that is given for these. Elsewhere it would take each letter for an item.
const LISTS_OF_ONE: [&str; 2] = ["docurls", "osdependencies"];

/// EasyBuild checks few types, so recipes have `'True'` for a boolean, `'3'` for 3 and lists, often by a stray comma,
/// for text.
fn loosen_types(block: &Easyblock, params: &mut Params) {
    for (name, value) in params {
        if block.schema.parameters.get(name).is_none_or(|parameter| parameter.accepts(value)) {
            continue;
        }
        let kind = &block.schema.parameters[name].kind;
        match &*value {
            Value::List(items) if items.len() == 1 && items[0].as_str().is_some() => *value = items[0].clone(),
            Value::List(items) if name == "homepage" => {
                *value = Value::Str(items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "));
            }
            Value::Str(text) if kind.contains("integer") && text.trim().parse::<i64>().is_ok() => {
                *value = Value::Int(text.trim().parse().unwrap_or_default());
            }
            Value::Str(_) if kind == "list" && LISTS_OF_ONE.contains(&name.as_str()) => {
                *value = Value::List(vec![value.clone()]);
            }
            Value::Int(number) if kind.contains("string") => *value = Value::Str(number.to_string()),
            _ if kind.contains("boolean") => unquote_true(value),
            _ => {}
        }
    }
}

/// `'False'` is left to be refused: Python takes it as true, which its author cannot have meant.
fn unquote_true(value: &mut Value) {
    if matches!(value.as_str(), Some("True" | "true")) {
        *value = Value::Bool(true);
    }
}

/// False for a site's own Python easyblock, whose parameters could be anything.
fn is_fully_known(vocabulary: &Vocabulary, block: &Easyblock) -> Result<bool> {
    Ok(!block.is_missing || vocabulary.easybuild()?.has_easyblock(&block.name) && !vocabulary.is_python(&block.name)?)
}
