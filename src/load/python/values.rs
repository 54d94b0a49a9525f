//! Between Python's objects and the values of parameters.

use super::heap::{Heap, Object, quoted};
use crate::error::Result;
use crate::load::checksums::{ALL, is_algorithm};
use crate::recipe::{Params, Value};

impl Heap {
    /// With `is_tuple`, lists become tuples, as they are in EasyBuild's constants.
    pub fn import(&mut self, value: &Value, is_tuple: bool) -> Result<Object> {
        Ok(match value {
            Value::None => Object::None,
            Value::Bool(value) => Object::Bool(*value),
            Value::Int(number) => Object::Int(*number),
            Value::Float(number) => Object::Float(*number),
            Value::Str(text) => self.string(text)?,
            Value::List(items) => {
                let items = items.iter().map(|item| self.import(item, is_tuple)).collect::<Result<_>>()?;
                if is_tuple { self.tuple(items)? } else { self.list(items)? }
            }
            Value::Dict(entries) => {
                let entries = entries.iter().map(|(key, value)| Ok((self.string(key)?, self.import(value, is_tuple)?)));
                let entries: Vec<_> = entries.collect::<Result<_>>()?;
                Object::Dict(self.dict(entries)?)
            }
        })
    }

    /// The value of the parameter or option `name`.
    pub fn export(&mut self, name: &str, object: &Object, depth: usize) -> Result<Value> {
        match object {
            Object::List(_) | Object::Tuple(_) if name == "checksums" => {
                let entries = self.items(object)?.into_iter().map(|entry| self.export_checksum(&entry, depth + 1));
                Ok(Value::List(entries.collect::<Result<_>>()?))
            }
            _ => self.export_with(object, depth, Self::export),
        }
    }

    /// In EasyBuild, `[a, b]` needs both checksums to match and `(a, b)` either. Elsewhere the two mean the same.
    fn export_checksum(&mut self, object: &Object, depth: usize) -> Result<Value> {
        if let Object::Dict(_) = object {
            return self.export_with(object, depth, |heap, _, entry, depth| heap.export_checksum(entry, depth));
        }
        let value = self.export("", object, depth)?;
        Ok(if let Object::List(_) = object { all_of(value) } else { value })
    }

    fn export_with(
        &mut self,
        object: &Object,
        depth: usize,
        inner: fn(&mut Self, &str, &Object, usize) -> Result<Value>,
    ) -> Result<Value> {
        let depth = self.descend(depth)?;
        Ok(match object {
            Object::None => Value::None,
            Object::Bool(value) => Value::Bool(*value),
            Object::Int(number) => Value::Int(*number),
            Object::Float(number) if number.is_finite() => Value::Float(*number),
            Object::Float(_) | Object::Builtin(_) => {
                return Err(object.expected("a finite number, text, a list or a dict"));
            }
            Object::Str(_) => Value::Str(self.show(object)?),
            // As in Lua, an empty dict is an empty list.
            Object::Dict(id) if !self.dicts[*id].is_empty() => {
                let mut entries = Params::new();
                for (key, value) in self.entries(*id)? {
                    let key = self.show(&key)?;
                    let value = inner(self, &key, &value, depth)?;
                    entries.insert(key, value);
                }
                Value::Dict(entries)
            }
            _ => {
                Value::List(self.items(object)?.iter().map(|item| inner(self, "", item, depth)).collect::<Result<_>>()?)
            }
        })
    }
}

/// What a list means where one file's checksum stands.
pub fn all_of(list: Value) -> Value {
    let is_several = list.items().len() > 1 && !list.items()[0].as_str().is_some_and(is_algorithm);
    if is_several { Value::Dict([(ALL.into(), list)].into()) } else { list }
}

/// Python text for the value of the parameter or option `name`: the reverse of `Heap::export`.
pub fn literal(name: &str, value: &Value) -> String {
    match value {
        Value::List(items) if name == "checksums" => bracketed(items.iter().map(checksum_literal), false),
        Value::List(items) => bracketed(items.iter().map(item_literal), false),
        Value::Dict(entries) => dict_literal(entries, literal),
        Value::None => "None".into(),
        Value::Bool(value) => if *value { "True" } else { "False" }.into(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) => format!("{number:?}"),
        Value::Str(text) => quoted(text),
    }
}

/// EasyBuild wants tuples for dependencies, extensions and the like.
pub fn item_literal(item: &Value) -> String {
    match item {
        Value::List(fields) => bracketed(fields.iter().map(item_literal), true),
        other => literal("", other),
    }
}

fn checksum_literal(entry: &Value) -> String {
    match entry {
        Value::Dict(entries) if entries.contains_key(ALL) => literal("", &entries[ALL]),
        Value::Dict(entries) => dict_literal(entries, |_, entry| checksum_literal(entry)),
        other => item_literal(other),
    }
}

fn dict_literal(entries: &Params, write: fn(&str, &Value) -> String) -> String {
    let entries: Vec<_> =
        entries.iter().map(|(key, value)| format!("{}: {}", quoted(key), write(key, value))).collect();
    format!("{{{}}}", entries.join(", "))
}

fn bracketed(items: impl Iterator<Item = String>, is_tuple: bool) -> String {
    let items: Vec<String> = items.collect();
    match (is_tuple, items.join(", ")) {
        (true, line) if items.len() == 1 => format!("({line},)"),
        (true, line) => format!("({line})"),
        (false, line) if line.len() < 100 => format!("[{line}]"),
        (false, _) => format!("[\n    {},\n]", items.join(",\n    ")),
    }
}
