//! Indexing, and the methods of lists, dicts and sets.

use ruff_python_ast::Operator;

use super::builtins::Arguments;
use super::heap::{Heap, Object, expect_room_for_items};
use super::state::unsupported;
use crate::error::{Error, Result};

pub enum Index {
    One(Object),
    Slice { start: Option<i64>, stop: Option<i64>, step: i64 },
}

/// Where a slice's bound falls, with negative ones counted from the end.
pub fn clamp(bound: i64, length: usize) -> usize {
    (if bound < 0 { bound.saturating_add(length as i64) } else { bound }).clamp(0, length as i64) as usize
}

fn place(index: &Object, length: usize) -> Result<usize> {
    let index = index.int().map_err(|error| error.help("a comma may be missing before the bracket"))?;
    if index >= length as i64 || index < -(length as i64) {
        return Err(Error::new(format!("the index {index} is out of range for {length} items")));
    }
    Ok(clamp(index, length))
}

fn places(start: Option<i64>, stop: Option<i64>, step: i64, length: usize) -> Result<Vec<usize>> {
    let at = |bound: Option<i64>, default| bound.map_or(default, |bound| clamp(bound, length));
    let after = |bound: Option<i64>, default| match bound {
        Some(-1) => length,
        _ => at(bound.map(|bound| bound.saturating_add(1)), default),
    };
    match step {
        0 => Err(Error::new("a slice's step cannot be zero")),
        1.. => Ok((at(start, 0)..at(stop, length)).step_by(step as usize).collect()),
        _ => Ok((after(stop, 0)..after(start, length)).rev().step_by(step.unsigned_abs() as usize).collect()),
    }
}

impl Heap {
    pub fn item(&mut self, container: &Object, index: &Index) -> Result<Object> {
        match (container, index) {
            (Object::Dict(dict), Index::One(key)) => self.lookup(*dict, key)?.ok_or_else(|| self.no_key(key)),
            (Object::List(id) | Object::Tuple(id), Index::One(index)) => {
                Ok(self.sequences[*id][place(index, self.sequences[*id].len())?].clone())
            }
            (Object::List(id) | Object::Tuple(id), &Index::Slice { start, stop, step }) => {
                let items = &self.sequences[*id];
                self.like(
                    container,
                    places(start, stop, step, items.len())?.iter().map(|at| items[*at].clone()).collect(),
                )
            }
            (Object::Str(text), _) => {
                let chars: Vec<char> = text.chars().collect();
                let places = match *index {
                    Index::One(ref index) => vec![place(index, chars.len())?],
                    Index::Slice { start, stop, step } => places(start, stop, step, chars.len())?,
                };
                self.string(&places.iter().map(|at| chars[*at]).collect::<String>())
            }
            _ => Err(container.expected("a string, a list or a dict to index")),
        }
    }

    /// Without a `value`, deletes.
    pub fn set_item(&mut self, container: &Object, index: Index, value: Option<Object>) -> Result<()> {
        match (container, index, value) {
            (Object::Dict(dict), Index::One(key), Some(value)) => self.insert(*dict, key, value),
            (Object::Dict(dict), Index::One(key), None) => {
                self.remove(*dict, &key)?.map(drop).ok_or_else(|| self.no_key(&key))
            }
            (Object::List(list), Index::One(index), value) => {
                let at = place(&index, self.sequences[*list].len())?;
                self.splice(*list, at..at + 1, value.into_iter().collect())
            }
            (Object::List(list), Index::Slice { start, stop, step: 1 }, value) => {
                let length = self.sequences[*list].len();
                let (start, stop) = (clamp(start.unwrap_or(0), length), clamp(stop.unwrap_or(i64::MAX), length));
                let items = value.map_or(Ok(Vec::new()), |value| self.items(&value))?;
                self.splice(*list, start..stop.max(start), items)
            }
            (Object::List(_), ..) => Err(unsupported("changing a slice that has a step")),
            _ => Err(container.expected("a list or a dict to change")),
        }
    }

    fn splice(&mut self, list: usize, range: std::ops::Range<usize>, items: Vec<Object>) -> Result<()> {
        expect_room_for_items(items.len())?;
        self.sequences[list].splice(range, items);
        Ok(())
    }

    fn remove(&mut self, dict: usize, key: &Object) -> Result<Option<Object>> {
        let key = self.key(key)?;
        Ok(self.dicts[dict].shift_remove(&key).map(|(_, value)| value))
    }

    pub fn no_key(&mut self, key: &Object) -> Error {
        self.repr(key).map_or_else(|error| error, |key| Error::new(format!("the dict has no key {key:.200}")))
    }

    pub fn contains(&mut self, container: &Object, item: &Object) -> Result<bool> {
        match container {
            Object::Str(text) => Ok(text.contains(item.text()?)),
            Object::Dict(id) | Object::Set(id) => Ok(self.lookup(*id, item)?.is_some()),
            _ => Ok(!self.places_of(container, item)?.is_empty()),
        }
    }

    fn places_of(&mut self, container: &Object, wanted: &Object) -> Result<Vec<usize>> {
        let items = self.items(container)?.into_iter().enumerate();
        items.filter_map(|(at, item)| self.equal(&item, wanted).map(|is_it| is_it.then_some(at)).transpose()).collect()
    }

    pub fn extend(&mut self, list: usize, more: &Object) -> Result<()> {
        let (items, end) = (self.items(more)?, self.sequences[list].len());
        self.splice(list, end..end, items)
    }

    /// Adds a dict's entries, or a list's pairs.
    pub fn merge(&mut self, dict: usize, more: &Object) -> Result<()> {
        if let Object::Dict(other) = more {
            return self.entries(*other)?.into_iter().try_for_each(|(key, value)| self.insert(dict, key, value));
        }
        self.items(more)?.iter().try_for_each(|pair| match <[Object; 2]>::try_from(self.items(pair)?) {
            Ok([key, value]) => self.insert(dict, key, value),
            Err(_) => Err(Error::new("expected pairs of a key and a value")),
        })
    }

    pub fn call_method(&mut self, object: &Object, name: &str, mut arguments: Arguments) -> Result<Object> {
        let result = match object {
            Object::Str(text) => self.string_method(text, name, &mut arguments),
            Object::List(_) | Object::Tuple(_) => self.sequence_method(object, name, &mut arguments),
            Object::Dict(dict) => self.dict_method(*dict, name, &mut arguments),
            Object::Set(set) => self.set_method(*set, name, &mut arguments),
            _ => Ok(None),
        };
        let result = result.map_err(|error| error.within(format!("{name}()")))?;
        let result = result.ok_or_else(|| unsupported(&format!("the method `{name}` of a {}", object.type_name())))?;
        arguments.finish(name).map(|()| result)
    }

    /// `None` if there is no such method.
    fn sequence_method(&mut self, object: &Object, name: &str, arguments: &mut Arguments) -> Result<Option<Object>> {
        let mut first_place = |arguments: &mut Arguments| {
            self.places_of(object, &arguments.required("value")?)?
                .first()
                .copied()
                .ok_or_else(|| Error::new("the item is not in the list"))
        };
        match (name, object) {
            ("index", _) => return Ok(Some(Object::Int(first_place(arguments)? as i64))),
            ("count", _) => {
                return Ok(Some(Object::Int(self.places_of(object, &arguments.required("value")?)?.len() as i64)));
            }
            ("remove", Object::List(list)) => {
                first_place(arguments).and_then(|at| self.splice(*list, at..at + 1, Vec::new()))?
            }
            ("copy", Object::List(_)) => return self.items(object).and_then(|items| self.list(items)).map(Some),
            ("extend", Object::List(list)) => self.extend(*list, &arguments.required("iterable")?)?,
            ("append" | "insert", Object::List(list)) => {
                let index = if name == "insert" { arguments.required("index")?.int()? } else { i64::MAX };
                let at = clamp(index, self.sequences[*list].len());
                self.splice(*list, at..at, vec![arguments.required("object")?])?;
            }
            ("pop", Object::List(list)) => {
                let at = place(&arguments.optional("index").unwrap_or(Object::Int(-1)), self.sequences[*list].len())?;
                let item = self.sequences[*list][at].clone();
                return self.splice(*list, at..at + 1, Vec::new()).map(|()| Some(item));
            }
            ("clear", Object::List(list)) => self.sequences[*list].clear(),
            ("reverse", Object::List(list)) => self.sequences[*list] = self.items(object)?.into_iter().rev().collect(),
            ("sort", Object::List(list)) => self.sequences[*list] = self.sorted(object, arguments)?,
            _ => return Ok(None),
        }
        Ok(Some(Object::None))
    }

    fn dict_method(&mut self, dict: usize, name: &str, arguments: &mut Arguments) -> Result<Option<Object>> {
        Ok(Some(match name {
            "keys" | "values" | "items" | "iteritems" => {
                let items = self.entries(dict)?.into_iter().map(|(key, value)| match name {
                    "keys" => Ok(key),
                    "values" => Ok(value),
                    _ => self.tuple(vec![key, value]),
                });
                let items = items.collect::<Result<_>>()?;
                self.list(items)?
            }
            "has_key" => Object::Bool(self.lookup(dict, &arguments.required("key")?)?.is_some()),
            "get" | "setdefault" => {
                let (key, default) =
                    (arguments.required("key")?, arguments.optional("default").unwrap_or(Object::None));
                let value = self.lookup(dict, &key)?.unwrap_or(default);
                if name == "setdefault" {
                    self.insert(dict, key, value.clone())?;
                }
                value
            }
            "pop" => {
                let key = arguments.required("key")?;
                self.remove(dict, &key)?.or(arguments.optional("default")).ok_or_else(|| self.no_key(&key))?
            }
            "update" => {
                arguments.positional.drain(..).try_for_each(|more| self.merge(dict, &more))?;
                arguments.named.drain(..).try_for_each(|(key, value)| self.insert(dict, key, value))?;
                Object::None
            }
            "copy" => self.entries(dict).and_then(|entries| self.dict(entries)).map(Object::Dict)?,
            "clear" => {
                self.dicts[dict] = Default::default();
                Object::None
            }
            _ => return Ok(None),
        }))
    }

    fn set_method(&mut self, set: usize, name: &str, arguments: &mut Arguments) -> Result<Option<Object>> {
        let operator = match name {
            "add" => {
                return self.insert(set, arguments.required("element")?, Object::None).map(|()| Some(Object::None));
            }
            "discard" => return self.remove(set, &arguments.required("element")?).map(|_| Some(Object::None)),
            "union" => Operator::BitOr,
            "intersection" => Operator::BitAnd,
            "difference" => Operator::Sub,
            _ => return Ok(None),
        };
        let other = self.items(&arguments.required("other")?).and_then(|items| self.set(items))?;
        self.binary(operator, &Object::Set(set), &other).map(Some)
    }
}
