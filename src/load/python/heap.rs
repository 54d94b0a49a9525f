//! Python's objects. Containers live in an arena, so that neither a cycle nor a long chain is a problem to free.

use std::cmp::Ordering;
use std::rc::Rc;

use indexmap::IndexMap;

use crate::error::{Error, Result};
use crate::limits::{self, expect_room};
use crate::load::document::MAX_DEPTH;

#[derive(Clone, Debug)]
pub enum Object {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Rc<str>),
    List(usize),
    Tuple(usize),
    /// Kept as a dict's keys.
    Set(usize),
    Dict(usize),
    Builtin(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    None,
    Bool,
    Int,
    Float,
    Str,
    List,
    Tuple,
    Set,
    Dict,
    Function,
}

impl Object {
    pub fn type_of(&self) -> Type {
        match self {
            Self::None => Type::None,
            Self::Bool(_) => Type::Bool,
            Self::Int(_) => Type::Int,
            Self::Float(_) => Type::Float,
            Self::Str(_) => Type::Str,
            Self::List(_) => Type::List,
            Self::Tuple(_) => Type::Tuple,
            Self::Set(_) => Type::Set,
            Self::Dict(_) => Type::Dict,
            Self::Builtin(_) => Type::Function,
        }
    }

    pub fn type_name(&self) -> String {
        format!("{:?}", self.type_of()).to_lowercase()
    }

    pub fn expected(&self, what: &str) -> Error {
        Error::new(format!("expected {what}, not {}", self.type_name()))
    }

    pub fn int(&self) -> Result<i64> {
        self.as_int().ok_or_else(|| self.expected("an integer"))
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Bool(value) => Some(i64::from(*value)),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        if let Self::Float(number) = self { Some(*number) } else { self.as_int().map(|number| number as f64) }
    }

    pub fn text(&self) -> Result<&str> {
        if let Self::Str(text) = self { Ok(text) } else { Err(self.expected("a string")) }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Text(Rc<str>),
    Number(i64),
    Other(String),
}

/// Each key as it was given, and its value.
pub type Dict = IndexMap<Key, (Object, Object)>;

#[derive(Default)]
pub struct Heap {
    pub sequences: Vec<Vec<Object>>,
    pub dicts: Vec<Dict>,
}

pub fn expect_room_for_items(count: usize) -> Result<()> {
    expect_room(count.saturating_mul(size_of::<Object>()))
}

impl Heap {
    pub fn string(&mut self, text: &str) -> Result<Object> {
        expect_room(text.len())?;
        Ok(Object::Str(text.into()))
    }

    pub fn strings<'t>(&mut self, texts: impl IntoIterator<Item = &'t str>) -> Result<Vec<Object>> {
        texts.into_iter().map(|text| self.string(text)).collect()
    }

    pub fn list(&mut self, items: Vec<Object>) -> Result<Object> {
        self.sequence(items).map(Object::List)
    }

    pub fn tuple(&mut self, items: Vec<Object>) -> Result<Object> {
        self.sequence(items).map(Object::Tuple)
    }

    /// A tuple if `model` is one, else a list.
    pub fn like(&mut self, model: &Object, items: Vec<Object>) -> Result<Object> {
        if let Object::Tuple(_) = model { self.tuple(items) } else { self.list(items) }
    }

    fn sequence(&mut self, items: Vec<Object>) -> Result<usize> {
        limits::check()?;
        self.sequences.push(items);
        Ok(self.sequences.len() - 1)
    }

    pub fn dict(&mut self, entries: impl IntoIterator<Item = (Object, Object)>) -> Result<usize> {
        self.dicts.push(Dict::new());
        let id = self.dicts.len() - 1;
        entries.into_iter().try_for_each(|(key, value)| self.insert(id, key, value))?;
        Ok(id)
    }

    pub fn set(&mut self, items: Vec<Object>) -> Result<Object> {
        self.dict(items.into_iter().map(|item| (item, Object::None))).map(Object::Set)
    }

    pub fn insert(&mut self, dict: usize, key: Object, value: Object) -> Result<()> {
        let hashed = self.key(&key)?;
        self.dicts[dict].entry(hashed).or_insert((key, Object::None)).1 = value;
        Ok(())
    }

    pub fn lookup(&mut self, dict: usize, key: &Object) -> Result<Option<Object>> {
        let key = self.key(key)?;
        Ok(self.dicts[dict].get(&key).map(|(_, value)| value.clone()))
    }

    pub fn key(&mut self, object: &Object) -> Result<Key> {
        Ok(match object {
            Object::Str(text) => Key::Text(text.clone()),
            Object::Bool(_) | Object::Int(_) => Key::Number(object.int()?),
            Object::Float(number) if number.fract() == 0.0 => Key::Number(*number as i64),
            Object::List(_) | Object::Set(_) | Object::Dict(_) => {
                return Err(object.expected("a key, such as a string"));
            }
            _ => Key::Other(self.repr(object)?),
        })
    }

    pub fn entries(&mut self, dict: usize) -> Result<Vec<(Object, Object)>> {
        limits::check()?;
        Ok(self.dicts[dict].values().cloned().collect())
    }

    /// What a loop over `object` goes through.
    pub fn items(&mut self, object: &Object) -> Result<Vec<Object>> {
        let items = match object {
            Object::List(id) | Object::Tuple(id) => self.sequences[*id].clone(),
            Object::Dict(id) | Object::Set(id) => self.dicts[*id].values().map(|(key, _)| key.clone()).collect(),
            Object::Str(text) => self.strings(text.split_inclusive(|_| true))?,
            other => return Err(other.expected("a list or something else with items")),
        };
        limits::check()?;
        Ok(items)
    }

    pub fn length(&self, object: &Object) -> Option<usize> {
        match object {
            Object::List(id) | Object::Tuple(id) => Some(self.sequences[*id].len()),
            Object::Dict(id) | Object::Set(id) => Some(self.dicts[*id].len()),
            Object::Str(text) => Some(text.chars().count()),
            _ => None,
        }
    }

    pub fn is_true(&self, object: &Object) -> bool {
        match object {
            Object::None => false,
            Object::Str(text) => !text.is_empty(),
            _ => object.as_float() != Some(0.0) && self.length(object) != Some(0),
        }
    }

    pub fn descend(&mut self, depth: usize) -> Result<usize> {
        limits::check()?;
        if depth >= MAX_DEPTH {
            return Err(Error::new("a value is nested too deeply, or in itself").help("give plain lists and dicts"));
        }
        Ok(depth + 1)
    }

    pub fn equal(&mut self, a: &Object, b: &Object) -> Result<bool> {
        Ok(self.order(a, b, 0)? == Some(Ordering::Equal))
    }

    pub fn compare(&mut self, a: &Object, b: &Object) -> Result<Ordering> {
        let unordered = || Error::new(format!("cannot order {} and {}", a.type_name(), b.type_name()));
        self.order(a, b, 0)?.ok_or_else(unordered)
    }

    /// `None` for objects that differ and have no order.
    fn order(&mut self, a: &Object, b: &Object, depth: usize) -> Result<Option<Ordering>> {
        let depth = self.descend(depth)?;
        Ok(match (a, b) {
            (Object::None, Object::None) => Some(Ordering::Equal),
            (Object::Builtin(a), Object::Builtin(b)) => (a == b).then_some(Ordering::Equal),
            (Object::Int(a), Object::Int(b)) => Some(a.cmp(b)),
            (Object::Str(a), Object::Str(b)) => Some(a.cmp(b)),
            (Object::List(_), Object::List(_)) | (Object::Tuple(_), Object::Tuple(_)) => {
                let (a, b) = (self.items(a)?, self.items(b)?);
                for (a, b) in a.iter().zip(&b) {
                    match self.order(a, b, depth)? {
                        Some(Ordering::Equal) => {}
                        other => return Ok(other),
                    }
                }
                Some(a.len().cmp(&b.len()))
            }
            (Object::Dict(a), Object::Dict(b)) | (Object::Set(a), Object::Set(b)) => {
                for (key, value) in self.entries(*a)? {
                    let Some(other) = self.lookup(*b, &key)? else { return Ok(None) };
                    if self.order(&value, &other, depth)? != Some(Ordering::Equal) {
                        return Ok(None);
                    }
                }
                (self.dicts[*a].len() == self.dicts[*b].len()).then_some(Ordering::Equal)
            }
            _ => a.as_float().zip(b.as_float()).and_then(|(a, b)| a.partial_cmp(&b)),
        })
    }

    /// Python's `str`.
    pub fn show(&mut self, object: &Object) -> Result<String> {
        match object {
            Object::Str(text) => expect_room(text.len()).map(|()| text.to_string()),
            other => self.repr(other),
        }
    }

    pub fn repr(&mut self, object: &Object) -> Result<String> {
        self.repr_at(object, 0)
    }

    fn repr_at(&mut self, object: &Object, depth: usize) -> Result<String> {
        let depth = self.descend(depth)?;
        let mut inside = |object| -> Result<Vec<String>> {
            self.items(object)?.iter().map(|item| self.repr_at(item, depth)).collect()
        };
        let text = match object {
            Object::None => "None".into(),
            Object::Bool(value) => if *value { "True" } else { "False" }.into(),
            Object::Int(number) => number.to_string(),
            Object::Float(number) => float_text(*number),
            Object::Str(text) => quoted(text),
            Object::Builtin(name) => format!("<built-in function {name}>"),
            Object::List(_) => format!("[{}]", inside(object)?.join(", ")),
            Object::Tuple(_) => match inside(object)?.as_slice() {
                [only] => format!("({only},)"),
                items => format!("({})", items.join(", ")),
            },
            Object::Set(_) => match inside(object)?.as_slice() {
                [] => "set()".into(),
                items => format!("{{{}}}", items.join(", ")),
            },
            Object::Dict(id) => {
                let entries = self.entries(*id)?.into_iter();
                let entries =
                    entries.map(|(k, v)| Ok(format!("{}: {}", self.repr_at(&k, depth)?, self.repr_at(&v, depth)?)));
                format!("{{{}}}", entries.collect::<Result<Vec<_>>>()?.join(", "))
            }
        };
        expect_room(text.len()).map(|()| text)
    }
}

pub fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut result = String::from(quote);
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' | '\\' => result.extend(c.escape_default()),
            _ if c == quote => result.extend(['\\', c]),
            _ if c.is_control() => result += &format!("\\x{:02x}", c as u32),
            _ => result.push(c),
        }
    }
    result.push(quote);
    result
}

/// Python's `repr`.
pub fn float_text(number: f64) -> String {
    with_long_exponent(&format!("{number:?}").to_lowercase())
}

/// `1e5` as `1e+05`.
pub fn with_long_exponent(text: &str) -> String {
    match text.split_once('e').and_then(|(mantissa, power)| Some((mantissa, power.parse::<i32>().ok()?))) {
        Some((mantissa, power)) => format!("{mantissa}e{power:+03}"),
        None => text.to_owned(),
    }
}
