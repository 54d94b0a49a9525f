//! The built-in functions.

use std::cmp::Ordering;
use std::collections::VecDeque;

use ruff_python_ast::{Operator, UnaryOp};

use super::heap::{Heap, Object, expect_room_for_items};
use super::state::unsupported;
use crate::error::{Error, Result};

pub const NAMES: &str = "abs all any bool chr dict enumerate filter float format globals int isinstance len list locals \
    map max min ord range repr reversed round set sorted str sum tuple vars xrange zip";
pub const WITHHELD: &str =
    "__import__ __builtins__ __file__ compile eval exec execfile getattr input open print setattr sys type";

/// A call's arguments, which the function takes in the order of its parameters.
#[derive(Default)]
pub struct Arguments {
    pub positional: VecDeque<Object>,
    pub named: Vec<(Object, Object)>,
}

impl Arguments {
    pub fn new(positional: Vec<Object>) -> Self {
        Self { positional: positional.into(), named: Vec::new() }
    }

    pub fn by_name(&mut self, name: &str) -> Option<Object> {
        let at = self.named.iter().position(|(key, _)| key.text() == Ok(name))?;
        Some(self.named.remove(at).1)
    }

    pub fn optional(&mut self, name: &str) -> Option<Object> {
        self.positional.pop_front().or_else(|| self.by_name(name))
    }

    pub fn required(&mut self, name: &str) -> Result<Object> {
        self.optional(name).ok_or_else(|| Error::new(format!("the argument `{name}` is missing")))
    }

    fn unless_none(&mut self, name: &str) -> Option<Object> {
        self.optional(name).filter(|object| !matches!(object, Object::None))
    }

    pub fn optional_text(&mut self, name: &str) -> Result<Option<String>> {
        self.unless_none(name).map(|object| object.text().map(String::from)).transpose()
    }

    pub fn optional_int(&mut self, name: &str) -> Result<Option<i64>> {
        self.unless_none(name).map(|object| object.int()).transpose()
    }

    /// A count, where a negative one or none means no limit.
    pub fn limit(&mut self, name: &str) -> Result<usize> {
        Ok(usize::try_from(self.optional_int(name)?.unwrap_or(-1)).unwrap_or(usize::MAX))
    }

    pub fn finish(&self, function: &str) -> Result<()> {
        if self.positional.is_empty() && self.named.is_empty() {
            return Ok(());
        }
        Err(Error::new(format!("{function}() is given an argument that it does not take")))
    }
}

impl Heap {
    pub fn call_builtin(&mut self, name: &str, mut arguments: Arguments) -> Result<Object> {
        let result = self.builtin(name, &mut arguments).map_err(|error| error.within(format!("{name}()")))?;
        arguments.finish(name).map(|()| result)
    }

    fn builtin(&mut self, name: &str, arguments: &mut Arguments) -> Result<Object> {
        match name {
            "dict" => {
                let dict = Object::Dict(self.dict([])?);
                return self.call_method(&dict, "update", std::mem::take(arguments)).map(|_| dict);
            }
            "range" | "xrange" => return self.range(arguments),
            "zip" => return self.zip(arguments),
            "min" | "max" => return self.extreme(name, arguments),
            _ => {}
        }
        let first = match arguments.positional.pop_front() {
            Some(first) => first,
            None if matches!(name, "str" | "list" | "tuple" | "set" | "bool") => self.string("")?,
            None => return Err(Error::new("an argument is missing")),
        };
        match name {
            "str" => self.show(&first).and_then(|text| self.string(&text)),
            "repr" => self.repr(&first).and_then(|text| self.string(&text)),
            "format" => {
                let text =
                    self.format_field(first, None, &arguments.optional_text("format_spec")?.unwrap_or_default())?;
                self.string(&text)
            }
            "bool" => Ok(Object::Bool(self.is_true(&first))),
            "len" => self
                .length(&first)
                .map(|length| Object::Int(length as i64))
                .ok_or_else(|| first.expected("a list or a string")),
            "abs" if first.as_float().is_some_and(|number| number < 0.0) => self.unary(UnaryOp::USub, &first),
            "abs" => self.unary(UnaryOp::UAdd, &first),
            "int" | "float" | "round" | "ord" => number(name, &first, arguments),
            "chr" => {
                let c = u32::try_from(first.int()?).ok().and_then(char::from_u32);
                self.string(&c.ok_or_else(|| Error::new("no character has that number"))?.to_string())
            }
            "isinstance" => {
                let types = arguments.required("type")?;
                let types = if let Object::Tuple(_) = types { self.items(&types)? } else { vec![types] };
                let is = |name: &str| name == first.type_name() || (name == "int" && first.as_int().is_some());
                Ok(Object::Bool(types.iter().any(|named| matches!(named, Object::Builtin(name) if is(name)))))
            }
            "sorted" => self.sorted(&first, arguments).and_then(|items| self.list(items)),
            "map" | "filter" => self.map_or_filter(name, &first, &arguments.required("iterable")?),
            _ => self.over_items(name, &first, arguments),
        }
    }

    fn over_items(&mut self, name: &str, iterable: &Object, arguments: &mut Arguments) -> Result<Object> {
        let items = self.items(iterable)?;
        match name {
            "list" => self.list(items),
            "tuple" => self.tuple(items),
            "set" => self.set(items),
            "reversed" => self.list(items.into_iter().rev().collect()),
            "all" => Ok(Object::Bool(items.iter().all(|item| self.is_true(item)))),
            "any" => Ok(Object::Bool(items.iter().any(|item| self.is_true(item)))),
            "sum" => {
                let start = arguments.optional("start").unwrap_or(Object::Int(0));
                items.iter().try_fold(start, |sum, item| self.binary(Operator::Add, &sum, item))
            }
            "enumerate" => {
                let start = arguments.optional_int("start")?.unwrap_or(0);
                let pairs = (start..=i64::MAX).zip(items).map(|(at, item)| self.tuple(vec![Object::Int(at), item]));
                let pairs = pairs.collect::<Result<_>>()?;
                self.list(pairs)
            }
            _ => Err(unsupported("this use")),
        }
    }

    fn apply(&mut self, function: &Object, item: &Object) -> Result<Object> {
        match function {
            Object::None => Ok(item.clone()),
            Object::Builtin(name) => self.call_builtin(name, Arguments::new(vec![item.clone()])),
            other => Err(other.expected("a built-in function")),
        }
    }

    fn map_or_filter(&mut self, name: &str, function: &Object, iterable: &Object) -> Result<Object> {
        let mut results = Vec::new();
        for item in self.items(iterable)? {
            let result = self.apply(function, &item)?;
            results.extend(if name == "map" { Some(result) } else { self.is_true(&result).then_some(item) });
        }
        self.list(results)
    }

    fn range(&mut self, arguments: &mut Arguments) -> Result<Object> {
        let (first, second) = (arguments.required("stop")?.int()?, arguments.optional_int("stop")?);
        let (start, stop) = second.map_or((0, first), |stop| (first, stop));
        let (start, stop, step) =
            (i128::from(start), i128::from(stop), i128::from(arguments.optional_int("step")?.unwrap_or(1)));
        let count =
            (stop - start + step - step.signum()).checked_div(step).ok_or_else(|| Error::new("the step is zero"))?;
        expect_room_for_items(usize::try_from(count.max(0)).unwrap_or(usize::MAX))?;
        self.list((0..count).map(|at| Object::Int((start + at * step) as i64)).collect())
    }

    fn zip(&mut self, arguments: &mut Arguments) -> Result<Object> {
        let columns: Vec<Vec<Object>> =
            arguments.positional.drain(..).map(|column| self.items(&column)).collect::<Result<_>>()?;
        let count = columns.iter().map(Vec::len).min().unwrap_or(0);
        let rows = (0..count).map(|at| self.tuple(columns.iter().map(|column| column[at].clone()).collect()));
        let rows = rows.collect::<Result<_>>()?;
        self.list(rows)
    }

    fn extreme(&mut self, name: &str, arguments: &mut Arguments) -> Result<Object> {
        let given: Vec<Object> = arguments.positional.drain(..).collect();
        let iterable = if given.len() == 1 { given[0].clone() } else { self.list(given)? };
        let sorted = self.sort(&iterable, &arguments.by_name("key").unwrap_or(Object::None), name == "max")?;
        sorted.into_iter().next().or(arguments.by_name("default")).ok_or_else(|| Error::new("the list is empty"))
    }

    pub fn sorted(&mut self, iterable: &Object, arguments: &mut Arguments) -> Result<Vec<Object>> {
        let is_reversed = arguments.by_name("reverse").is_some_and(|reverse| self.is_true(&reverse));
        self.sort(iterable, &arguments.by_name("key").unwrap_or(Object::None), is_reversed)
    }

    /// By insertion, since comparing can fail and the standard sort panics on an order that is not total.
    fn sort(&mut self, iterable: &Object, key: &Object, is_reversed: bool) -> Result<Vec<Object>> {
        let goes_before = if is_reversed { Ordering::Greater } else { Ordering::Less };
        let mut sorted: Vec<(Object, Object)> = Vec::new();
        for item in self.items(iterable)? {
            let (key, mut low, mut high) = (self.apply(key, &item)?, 0, sorted.len());
            while low < high {
                let middle = low.midpoint(high);
                if self.compare(&key, &sorted[middle].0)? == goes_before { high = middle } else { low = middle + 1 }
            }
            sorted.insert(low, (key, item));
        }
        Ok(sorted.into_iter().map(|(_, item)| item).collect())
    }
}

fn number(name: &str, object: &Object, arguments: &mut Arguments) -> Result<Object> {
    let whole = |number: f64| (number.abs() < 9e18).then_some(Object::Int(number as i64));
    let result = match (name, object) {
        ("ord", Object::Str(text)) => text.parse::<char>().ok().map(|c| Object::Int(c as i64)),
        ("int", Object::Str(text)) => {
            let base = arguments.optional_int("base")?.unwrap_or(10);
            let digits = text.trim().replace('_', "");
            let digits = digits.strip_prefix("0x").filter(|_| base == 16).unwrap_or(&digits);
            (2..=36).contains(&base).then(|| i64::from_str_radix(digits, base as u32).ok().map(Object::Int)).flatten()
        }
        ("float", Object::Str(text)) => text.trim().parse().ok().map(Object::Float),
        ("float", _) => object.as_float().map(Object::Float),
        ("int", Object::Float(number)) => whole(*number),
        ("int", _) => object.as_int().map(Object::Int),
        ("round", Object::Float(number)) => match arguments.optional_int("ndigits")? {
            Some(digits @ 0..100) => format!("{number:.*}", digits as usize).parse().ok().map(Object::Float),
            Some(_) => None,
            None => whole(number.round_ties_even()),
        },
        ("round", _) => object.as_int().map(Object::Int),
        _ => None,
    };
    result.ok_or_else(|| match object {
        Object::Str(text) => Error::new(format!("cannot convert '{text:.200}'")),
        _ => Error::new(format!("cannot convert this {}", object.type_name())),
    })
}
