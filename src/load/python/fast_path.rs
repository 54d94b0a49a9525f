//! A fast path for the recipes that only assign literals, joined by `+` and `%s`. Most do.
//!
//! It goes from text straight to values, with no syntax tree and no objects. At anything else, and at every fault, it
//! gives up with `None` and leaves the whole file to the interpreter. The fuzzer checks that the two agree.

use rustc_hash::FxHashMap;

use super::heap::Type;
use super::state::is_helper_name;
use super::values::all_of;
use crate::load::constants;
use crate::load::document::Document;
use crate::recipe::{Params, Value};

/// All are well within the interpreter's own bounds, which it alone reports.
const MAX_BYTES: usize = 512 << 10;
const MAX_DEPTH: usize = 12;
const MAX_OPERATORS: usize = 200;

/// Inside `checksums` a list differs from a tuple.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Ordinary,
    Checksums,
    OneChecksum,
}

impl Place {
    fn of(name: &str) -> Self {
        if name == "checksums" { Self::Checksums } else { Self::Ordinary }
    }
}

type Typed = (Value, Type);

struct Variable {
    typed: Typed,
    line: usize,
    is_used: bool,
}

struct Reader<'a> {
    source: &'a str,
    at: usize,
    family: &'a str,
    variables: FxHashMap<&'a str, Variable>,
    /// The number of open brackets.
    depth: usize,
    bytes_left: usize,
    operators_left: usize,
    /// A list may have two names, so that `+=` would change both.
    has_aliases: bool,
}

pub fn evaluate(source: &str, family: &str) -> Option<Document> {
    let mut reader = Reader {
        source,
        at: 0,
        family,
        variables: FxHashMap::with_capacity_and_hasher(28, Default::default()),
        depth: 0,
        bytes_left: MAX_BYTES.checked_sub(source.len())?,
        operators_left: MAX_OPERATORS,
        has_aliases: false,
    };
    let mut line = 1;
    while reader.at < source.len() {
        let start = reader.at;
        if source.as_bytes()[start].is_ascii_alphabetic() || source.as_bytes()[start] == b'_' {
            reader.assignment(line)?;
        }
        reader.expect(b'\n').or((reader.at == source.len()).then_some(()))?;
        line += memchr::memchr_iter(b'\n', &source.as_bytes()[start..reader.at]).count();
    }
    let mut document = Document::default();
    document.lines.reserve(reader.variables.len());
    for (name, variable) in reader.variables.into_iter().filter(|(name, _)| !is_helper_name(name)) {
        document.params.insert(name.to_owned(), variable.typed.0);
        document.lines.insert(name.to_owned(), variable.line);
        document.used.extend(variable.is_used.then(|| name.to_owned()));
    }
    Some(document)
}

impl<'a> Reader<'a> {
    /// The next byte that counts. A line's end counts only outside brackets.
    fn peek(&mut self) -> Option<u8> {
        let bytes = self.source.as_bytes();
        loop {
            match *bytes.get(self.at)? {
                b' ' | b'\t' => self.at += 1,
                b'\n' if self.depth > 0 => self.at += 1,
                b'#' => self.at = memchr::memchr(b'\n', &bytes[self.at..]).map_or(bytes.len(), |end| self.at + end),
                byte => return Some(byte),
            }
        }
    }

    fn expect(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.at += 1)
    }

    fn word(&mut self) -> &'a str {
        let rest = &self.source[self.at..];
        let length = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        self.at += length;
        &rest[..length]
    }

    fn assignment(&mut self, line: usize) -> Option<()> {
        let name = Some(self.word()).filter(|name| !is_keyword(name) && constants::get(name, self.family).is_none())?;
        let is_update = self.expect(b'+').is_some();
        (!is_update || self.source[self.at..].starts_with('=')).then_some(())?;
        self.expect(b'=')?;
        let mut typed = self.sum(Place::of(name))?;
        let old = self.variables.remove(name);
        let is_used = old.as_ref().is_some_and(|old| old.is_used);
        if is_update {
            typed = add(old?.typed, typed).filter(|(_, kind)| *kind == Type::Str || !self.has_aliases)?;
        }
        self.variables.insert(name, Variable { typed, line, is_used });
        Some(())
    }

    fn sum(&mut self, place: Place) -> Option<Typed> {
        let mut sum = self.term(place)?;
        while self.expect(b'+').is_some() {
            self.operators_left = self.operators_left.checked_sub(1)?;
            sum = add(sum, self.term(place)?).filter(|(_, kind)| *kind == Type::Str || place != Place::OneChecksum)?;
        }
        Some(sum)
    }

    fn term(&mut self, place: Place) -> Option<Typed> {
        let term = self.atom(place)?;
        if self.expect(b'%').is_none() {
            return Some(term);
        }
        self.operators_left = self.operators_left.checked_sub(1)?;
        let (operand, Type::Str | Type::Tuple) = self.atom(Place::Ordinary)? else { return None };
        Some((Value::Str(format(term.0.as_str()?, operand.items())?), Type::Str))
    }

    fn atom(&mut self, place: Place) -> Option<Typed> {
        Some(match self.peek()? {
            _ if self.is_at_string() => (Value::Str(self.strings()?), Type::Str),
            b'[' => {
                let inner = if place == Place::Checksums { Place::OneChecksum } else { Place::Ordinary };
                let list = Value::List(self.items(b']', inner)?.0);
                (if place == Place::OneChecksum { all_of(list) } else { list }, Type::List)
            }
            b'(' => match self.items(b')', Place::Ordinary)? {
                (mut items, false) if items.len() == 1 => {
                    (items.pop().filter(|item| item.as_str().is_some())?, Type::Str)
                }
                (items, _) => (place != Place::Checksums).then_some((Value::List(items), Type::Tuple))?,
            },
            b'{' => (self.dict(place)?, Type::Dict),
            _ => match self.word() {
                "True" => (Value::Bool(true), Type::Bool),
                "False" => (Value::Bool(false), Type::Bool),
                "None" => (Value::None, Type::None),
                "0" => (Value::Int(0), Type::Int),
                word if word.starts_with(|c| ('1'..='9').contains(&c)) => (Value::Int(word.parse().ok()?), Type::Int),
                name => self.variable(name).filter(|(_, kind)| *kind == Type::Str || place == Place::Ordinary)?,
            },
        })
    }

    fn variable(&mut self, name: &str) -> Option<Typed> {
        let typed = match self.variables.get_mut(name).filter(|_| Place::of(name) == Place::Ordinary) {
            Some(variable) => {
                variable.is_used = true;
                self.has_aliases |= variable.typed.1 != Type::Str;
                variable.typed.clone()
            }
            None => match constants::get(name, self.family)? {
                text @ Value::Str(_) => (text, Type::Str),
                tuple @ Value::List(_) => (tuple, Type::Tuple),
                dict => (dict, Type::Dict),
            },
        };
        self.bytes_left = self.bytes_left.checked_sub(size(&typed.0, self.depth)?)?;
        Some(typed)
    }

    /// Reads what lies between a bracket and `closer`. Says whether that ends in a comma.
    fn enclosed(&mut self, closer: u8, mut read_one: impl FnMut(&mut Self) -> Option<()>) -> Option<bool> {
        (self.at, self.depth) = (self.at + 1, Some(self.depth + 1).filter(|depth| *depth < MAX_DEPTH)?);
        let mut has_comma = true;
        while has_comma && self.peek()? != closer {
            read_one(self)?;
            has_comma = self.expect(b',').is_some();
        }
        self.expect(closer)?;
        self.depth -= 1;
        Some(has_comma)
    }

    fn items(&mut self, closer: u8, place: Place) -> Option<(Vec<Value>, bool)> {
        let mut items = Vec::new();
        let has_comma = self.enclosed(closer, |reader| reader.sum(place).map(|(item, _)| items.push(item)))?;
        Some((items, has_comma))
    }

    fn dict(&mut self, place: Place) -> Option<Value> {
        let mut entries = Params::new();
        self.enclosed(b'}', |reader| {
            let (Value::Str(key), _) = reader.sum(Place::Ordinary)? else { return None };
            reader.expect(b':')?;
            let (value, _) = reader.sum(if place == Place::OneChecksum { place } else { Place::of(&key) })?;
            entries.insert(key, value);
            Some(())
        })?;
        Some(if entries.is_empty() { Value::List(Vec::new()) } else { Value::Dict(entries) })
    }

    fn is_at_string(&self) -> bool {
        matches!(self.source.as_bytes()[self.at..], [b'\'' | b'"', ..] | [b'r', b'\'' | b'"', ..])
    }

    /// Neighbouring literals are one string.
    fn strings(&mut self) -> Option<String> {
        let mut text = self.string()?;
        while self.peek().is_some() && self.is_at_string() {
            text += &self.string()?;
        }
        Some(text)
    }

    fn string(&mut self) -> Option<String> {
        let is_raw = self.expect(b'r').is_some();
        let rest = &self.source.as_bytes()[self.at..];
        let quotes = &rest[..if rest.starts_with(&[rest[0]; 3]) { 3 } else { 1 }];
        self.at += quotes.len();
        let mut text = String::new();
        loop {
            let rest = &self.source[self.at..];
            let (plain, special) = rest.split_at(memchr::memchr3(quotes[0], b'\\', b'\n', rest.as_bytes())?);
            self.at += plain.len();
            if special.as_bytes().starts_with(quotes) {
                self.at += quotes.len();
                return Some(if text.is_empty() { plain.to_owned() } else { text + plain });
            }
            let (meaning, length) = match special.as_bytes() {
                [b'\\', next, ..] if is_raw && next.is_ascii() => (&special[..2], 2),
                [b'\\', b'\n', ..] => ("", 2),
                [b'\\', b'n', ..] => ("\n", 2),
                [b'\\', b'\\' | b'\'' | b'"', ..] => (&special[1..2], 2),
                [b'\\', next, ..] if next.is_ascii_punctuation() => (&special[..2], 2),
                [byte, ..] if *byte != b'\\' && quotes.len() == 3 => (&special[..1], 1),
                _ => return None,
            };
            text.extend([plain, meaning]);
            self.at += length;
        }
    }
}

fn add(left: Typed, right: Typed) -> Option<Typed> {
    match (left, right) {
        ((Value::Str(left), _), (Value::Str(right), _)) => Some((Value::Str(left + &right), Type::Str)),
        ((Value::List(mut left), Type::List), (Value::List(right), Type::List)) => {
            left.extend(right);
            Some((Value::List(left), Type::List))
        }
        _ => None,
    }
}

/// `%`, for `%s` and strings alone.
fn format(mut pattern: &str, values: &[Value]) -> Option<String> {
    let (mut text, mut values) = (String::new(), values.iter());
    while let Some((before, after)) = pattern.split_once('%') {
        let field = match after.as_bytes().first()? {
            b'%' => "%",
            b's' => values.next()?.as_str()?,
            _ => return None,
        };
        text.extend([before, field]);
        pattern = &after[1..];
    }
    values.next().is_none().then(|| text + pattern)
}

/// Roughly the length of `value` written out; `None` if it would lie too deep.
fn size(value: &Value, depth: usize) -> Option<usize> {
    let inner = |item| size(item, depth + 1);
    let content = match value {
        _ if depth == MAX_DEPTH => None,
        Value::Str(text) => Some(text.len()),
        Value::List(items) => items.iter().map(inner).sum(),
        Value::Dict(entries) => entries.iter().map(|(key, item)| Some(key.len() + inner(item)?)).sum(),
        _ => Some(0),
    };
    Some(content? + 4)
}

fn is_keyword(word: &str) -> bool {
    const KEYWORDS: [&str; 35] = [
        "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue", "def", "del",
        "elif", "else", "except", "finally", "for", "from", "global", "if", "import", "in", "is", "lambda", "nonlocal",
        "not", "or", "pass", "raise", "return", "try", "while", "with", "yield",
    ];
    KEYWORDS.contains(&word)
}
