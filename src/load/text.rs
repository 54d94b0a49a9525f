//! A recipe's text, however it was saved, and errors that point into it.

use rustc_hash::FxHashMap;

use super::document::Fault;
use crate::error::{Error, Result};
use crate::recipe::Origin;

pub struct Text {
    pub origin: Origin,
    /// With `\n` for every kind of line ending.
    pub content: String,
}

pub fn read_bytes(origin: &Origin) -> Result<Vec<u8>> {
    match origin {
        Origin::File(path) => crate::text::read_bytes(path),
        Origin::Embedded(_) => Ok(origin.read()?.into_owned()),
    }
}

impl Text {
    pub fn read(origin: &Origin) -> Result<Self> {
        Self::decode(origin, &read_bytes(origin)?)
    }

    pub fn decode(origin: &Origin, bytes: &[u8]) -> Result<Self> {
        let text = Self { origin: origin.clone(), content: crate::text::decode_lines(bytes) };
        match memchr::memchr(0, text.content.as_bytes()) {
            Some(at) => Err(Error::new(format!("{origin}:{}: the file has a NUL byte in it", text.line_of(at)))
                .help("check that this file is a recipe, and save it as UTF-8 text")),
            None => Ok(text),
        }
    }

    /// From 1.
    pub fn line_of(&self, offset: usize) -> usize {
        let bytes = self.content.as_bytes();
        1 + memchr::memchr_iter(b'\n', &bytes[..offset.min(bytes.len())]).count()
    }

    pub fn line(&self, number: usize) -> &str {
        self.content.lines().nth(number.saturating_sub(1)).unwrap_or_default()
    }

    /// Puts the file, the line's number and its text into `error`.
    pub fn on_line(&self, number: usize, error: Error) -> Error {
        let number = number.clamp(1, self.content.lines().count().max(1));
        let mut error = error.within(format!("{}:{number}", self.origin));
        let shown = self.line(number).chars().take(160).map(|c| if c.is_control() { ' ' } else { c });
        error.details.insert(0, format!("{number} | {}", shown.collect::<String>().trim_end()));
        error
    }

    /// Like `on_line`, and names a character that a word processor or a web page may have put there.
    pub fn syntax_error(&self, number: usize, error: Error) -> Error {
        let error = crate::text::lookalike(self.line(number))
            .into_iter()
            .fold(error, |error, what| error.help(format!("this line has {what}")));
        self.on_line(number, error)
    }

    /// The error for the first line that makes the text up to it too deep.
    pub fn too_deep(&self, mut is_too_deep: impl FnMut(&str) -> bool) -> Error {
        let ends: Vec<usize> = self.content.match_indices('\n').map(|(at, _)| at).collect();
        let line = 1 + ends.partition_point(|end| !is_too_deep(&self.content[..*end]));
        let error = Error::new("an expression is nested too deeply, or is too long");
        self.on_line(line, error.help("build the value in several statements"))
    }

    /// Follows a fault's trail through the text. Values carry no positions, which keeps good files quick to load.
    pub fn place(&self, fault: Fault, assigned: &FxHashMap<String, usize>) -> Error {
        let Some((name, last)) = fault.trail.first().and_then(|name| assigned.get_key_value(name)) else {
            return fault.error.within(&self.origin);
        };
        let lines: Vec<&str> = self.content.lines().collect();
        let is_code = |index: &usize| !["#", "--"].iter().any(|mark| lines[*index].trim_start().starts_with(mark));
        let assigns = |index: &usize| {
            let rest = lines[*index].trim_start().strip_prefix(name.as_str());
            rest.is_some_and(|rest| rest.trim_start().starts_with('='))
        };
        // Lua reports the line on which an assignment ends.
        let mut upwards = (0..lines.len().min(*last)).rev().filter(is_code);
        let is_named_here = |index: &usize| has_word(lines[*index], name) && lines[*index].contains('=');
        let start = upwards.find(|index| assigns(index) || (index + 1 == *last && is_named_here(index)));
        let mut best = start.unwrap_or(last.saturating_sub(1)).min(lines.len());
        for word in &fault.trail[1..] {
            // A value may have been put together further up.
            let mut order = (best..lines.len()).chain((0..best).rev()).filter(is_code);
            best = order.find(|index| has_word(lines[*index], word)).unwrap_or(best);
        }
        self.on_line(best + 1, fault.error)
    }
}

fn has_word(line: &str, word: &str) -> bool {
    let joins = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    let stands_alone = |(at, _)| !line[..at].ends_with(joins) && !line[at + word.len()..].starts_with(joins);
    !word.is_empty() && line.match_indices(word).any(stands_alone)
}
