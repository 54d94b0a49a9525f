//! From a recipe's Lua values to ours.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::limits;
use crate::load::document::MAX_DEPTH;
use crate::recipe::{Params, Value};

pub fn value(value: &mlua::Value, depth: usize) -> Result<Value> {
    // A few shared tables can stand for a vast tree.
    limits::check()?;
    Ok(match value {
        mlua::Value::Nil | mlua::Value::LightUserData(_) => Value::None,
        mlua::Value::Boolean(value) => Value::Bool(*value),
        mlua::Value::Integer(number) => Value::Int(*number),
        mlua::Value::Number(number) if number.is_finite() => Value::Float(*number),
        mlua::Value::Number(_) => {
            return Err(Error::new("a number must be finite").help("look for a division by zero"));
        }
        mlua::Value::String(text) => Value::Str(utf8(text)?),
        mlua::Value::Table(table) if table.metatable().is_some() => {
            return Err(Error::new("`target` itself cannot be a value").help("use target.name or target.family"));
        }
        mlua::Value::Table(table) if depth < MAX_DEPTH => list_or_dict(table, depth + 1)?,
        mlua::Value::Table(_) => {
            return Err(Error::new("a table is nested too deeply, or in itself").help("give plain lists and tables"));
        }
        other => {
            return Err(Error::new(format!("a {} cannot be a parameter's value", other.type_name()))
                .help("a helper must be `local`"));
        }
    })
}

fn utf8(text: &mlua::LuaString) -> Result<String> {
    String::from_utf8(text.as_bytes().to_vec()).map_err(|_| {
        Error::new("a string is not valid UTF-8").help("write a character as \\u{e9}, and do not cut one in two")
    })
}

fn list_or_dict(table: &mlua::Table, depth: usize) -> Result<Value> {
    let (mut items, mut entries) = (BTreeMap::new(), Params::new());
    for pair in table.pairs::<mlua::Value, mlua::Value>() {
        match pair? {
            (mlua::Value::Integer(index), item) => items.insert(index, value(&item, depth)?),
            (mlua::Value::String(key), item) => entries.insert(utf8(&key)?, value(&item, depth)?),
            (key, _) => {
                return Err(Error::new(format!("a {} cannot be a key", key.type_name())).help("use a string"));
            }
        };
    }
    if !items.keys().copied().eq(1..=items.len() as i64) {
        return Err(Error::new("a list has a nil in it")
            .help("write NONE for an empty place, or add an optional item with table.insert"));
    }
    match entries.keys().next() {
        None => Ok(Value::List(items.into_values().collect())),
        Some(_) if items.is_empty() => Ok(Value::Dict(entries)),
        Some(key) => Err(Error::new(format!("a table has both list items and the key `{key}`"))
            .help("put the keys in a table of their own")),
    }
}
