//! Puts checksums into a recipe's text, and changes nothing else.

use std::ops::Range;

use super::tokens::{Kind, Token, span_of};
use crate::checksum::{Algorithm, Checksum};
use crate::recipe::Templates;

/// A file's name and its new checksum; `None` for a file that has no stable one.
pub type Pin = (String, Option<Checksum>);

pub struct Editor<'a> {
    pub text: &'a [u8],
    pub tokens: &'a [Token],
    pub is_lua: bool,
    pub templates: Templates,
    pub edits: Vec<(Range<usize>, String)>,
}

struct Assignment<'a> {
    start: usize,
    value: &'a [Token],
    /// `=` at the start of a line, so neither `+=` nor inside an `if`.
    is_plain: bool,
}

impl<'a> Editor<'a> {
    pub fn set_main(&mut self, pins: &[Pin]) {
        match self.assignments("checksums").as_slice() {
            [old] if old.is_plain => self.edits.push((span_of(old.value), self.list(pins, old.value, Some("")))),
            olds => {
                let named = ["sources", "patches", "postinstallpatches", "crates"].map(|name| self.assignments(name));
                let last = named.iter().flatten().max_by_key(|assignment| assignment.start);
                // If code computes the old checksums, the new assignment goes at the end of the file, so that it wins.
                let after = last.filter(|last| last.is_plain && olds.is_empty()).map_or(self.tokens, |last| last.value);
                let end = self.line_end(span_of(after).end);
                self.edits.push((end..end, format!("\nchecksums = {}", self.list(pins, &[], Some("")))));
            }
        }
    }

    /// The entries of `exts_list` or `components` that are written out.
    pub fn entries(&self, list: &str) -> Vec<&'a [Token]> {
        let groups =
            self.assignments(list).into_iter().flat_map(|assignment| assignment.value).filter_map(Token::items);
        let is_comprehension = |item: &[Token]| item.iter().any(|token| self.is_word(token, "for"));
        groups.flatten().filter(|item| !is_comprehension(item)).collect()
    }

    pub fn name_of(&self, entry: &[Token]) -> Option<String> {
        match entry.first()?.items()?.first()? {
            [word] if self.is_word(word, "name") => self.templates.get("name").map(str::to_owned),
            name => self.string(name),
        }
    }

    /// `None` if the entry or its options are computed.
    pub fn set_in_entry(&mut self, entry: &[Token], pins: &[Pin]) -> Option<()> {
        let [entry] = entry else { return None };
        let key = if self.is_lua { "checksums = " } else { "'checksums': " };
        let indent = self.indent_at(entry.span.start);
        let edit = match entry.items()?.as_slice() {
            [_, version] => {
                let (end, inner) = (span_of(version).end, format!("{indent}{}", self.step()));
                (end..end, format!(", {{\n{inner}{key}{},\n{indent}}}", self.list(pins, &[], Some(&inner))))
            }
            [_, _, [options @ Token { kind: Kind::Group(b'{', inside), .. }]] => {
                let items = options.items()?;
                let old = items.iter().filter_map(|item| self.pair(item)).find(|(key, _)| key == "checksums");
                let last = inside.last().map_or(options.span.start + 1, |last| last.span.end);
                let own_lines = self.line_end(last) < options.span.end;
                let inner = match items.last() {
                    Some(item) if own_lines => Some(self.indent_at(item[0].span.start)),
                    _ => None,
                };
                let comma = if inside.last().is_none_or(|last| last.is_sign(b",;")) { "" } else { "," };
                match (old, inner) {
                    (Some((_, value)), inner) => (span_of(value), self.list(pins, value, inner.as_deref())),
                    (None, None) => (last..last, format!("{comma} {key}{}", self.list(pins, &[], None))),
                    (None, Some(inner)) => {
                        self.edits.push((last..last, comma.to_owned()));
                        let end = self.line_end(last);
                        (end..end, format!("\n{inner}{key}{},", self.list(pins, &[], Some(&inner))))
                    }
                }
            }
            _ => return None,
        };
        self.edits.push(edit);
        Some(())
    }

    pub fn finish(mut self) -> Vec<u8> {
        let newline = if memchr::memmem::find(self.text, b"\r\n").is_some() { "\r\n" } else { "\n" };
        self.edits.sort_by_key(|(range, _)| range.start);
        let (mut edited, mut done) = (Vec::new(), 0);
        for (range, new) in &self.edits {
            edited.extend(&self.text[done..range.start.max(done)]);
            edited.extend(new.replace("\r\n", "\n").replace('\n', newline).bytes());
            done = range.end.max(done);
        }
        edited.extend(&self.text[done..]);
        edited
    }

    /// The new value. With an `indent`, several entries get a line each.
    fn list(&self, pins: &[Pin], old: &[Token], indent: Option<&str>) -> String {
        let old = old.first().and_then(Token::items).unwrap_or_default();
        let entry = |(index, (name, checksum)): (usize, &Pin)| {
            let value = self.value(checksum.as_ref());
            let others = old.get(index).map(|old| self.for_other_cpus(old, name)).unwrap_or_default();
            if pins.len() == 1 && others.is_empty() {
                return value;
            }
            let name = self.quote(name);
            let pair = if self.is_lua { format!("[{name}] = {value}") } else { format!("{name}: {value}") };
            let pairs = [vec![pair], others].concat().join(", ");
            if self.is_lua { format!("{{ {pairs} }}") } else { format!("{{{pairs}}}") }
        };
        let entries: Vec<String> = pins.iter().enumerate().map(entry).collect();
        let (open, close, pad) = if self.is_lua { ('{', '}', " ") } else { ('[', ']', "") };
        match indent {
            Some(indent) if entries.len() > 1 => {
                let lines: String = entries.iter().map(|entry| format!("{indent}{}{entry},\n", self.step())).collect();
                format!("{open}\n{lines}{indent}{close}")
            }
            _ => format!("{open}{pad}{}{pad}{close}", entries.join(", ")),
        }
    }

    /// An entry with several names serves a source whose name depends on the CPU, so its other pairs stay.
    fn for_other_cpus(&self, entry: &[Token], name: &str) -> Vec<String> {
        let items = entry.first().and_then(Token::items).filter(|items| items.len() > 1).unwrap_or_default();
        let others = items.into_iter().filter(|item| self.pair(item).is_some_and(|(key, _)| key != name));
        others.map(|item| String::from_utf8_lossy(&self.text[span_of(item)]).into_owned()).collect()
    }

    fn value(&self, checksum: Option<&Checksum>) -> String {
        let Some(Checksum { algorithm, value }) = checksum else {
            return if self.is_lua { "NONE" } else { "None" }.to_owned();
        };
        let value = if *algorithm == Algorithm::Size { value.clone() } else { self.quote(value) };
        match (algorithm, self.quote(algorithm.name())) {
            (Algorithm::Sha256, _) => value,
            (_, name) if self.is_lua => format!("{{ {name}, {value} }}"),
            (_, name) => format!("({name}, {value})"),
        }
    }

    fn quote(&self, text: &str) -> String {
        let quote = if self.is_lua { "\"" } else { "'" };
        format!("{quote}{}{quote}", text.replace('\\', r"\\").replace(quote, &format!("\\{quote}")))
    }

    fn step(&self) -> &str {
        if self.is_lua { "  " } else { "    " }
    }

    /// `key = value`, `["key"] = value` or `'key': value`.
    fn pair<'t>(&self, item: &'t [Token]) -> Option<(String, &'t [Token])> {
        let split = item.iter().position(|token| token.is_sign(if self.is_lua { b"=" } else { b":" }))?;
        let key = match &item[..split] {
            [Token { kind: Kind::Group(b'[', inside), .. }] => self.string(inside),
            key => self.string(key),
        };
        let as_written = || String::from_utf8_lossy(&self.text[span_of(&item[..split])]).into_owned();
        Some((key.unwrap_or_else(as_written), &item[split + 1..]))
    }

    fn string(&self, tokens: &[Token]) -> Option<String> {
        let [Token { kind: Kind::Text(text), .. }] = tokens else { return None };
        Some(self.templates.expand(text).unwrap_or_else(|_| text.clone()))
    }

    fn assignments(&self, name: &str) -> Vec<Assignment<'a>> {
        let starts = self.tokens.iter().enumerate().filter(|(_, token)| self.is_word(token, name));
        let read = |(index, word): (usize, &Token)| {
            let signs = self.tokens[index + 1..].iter().take_while(|token| token.is_sign(b"+=.")).count();
            let rest = &self.tokens[index + 1 + signs..];
            let is_operator = |token: &Token| {
                matches!(token.kind, Kind::Sign(_)) || self.is_word(token, "and") || self.is_word(token, "or")
            };
            let goes_on = |pair: &[Token]| {
                let on_one_line = pair[1].span.start < self.line_end(pair[0].span.end);
                let is_next_statement =
                    pair[1].is_sign(b";") || pair[1..].iter().any(|token| self.is_word(token, "end"));
                !is_next_statement && (on_one_line || pair.iter().any(is_operator))
            };
            let value =
                rest.get(..1 + rest.windows(2).take_while(|pair| goes_on(pair)).count()).filter(|_| signs > 0)?;
            let starts_line =
                matches!(&self.text[self.line_start(word.span.start)..word.span.start], b"" | b"\xef\xbb\xbf");
            Some(Assignment {
                start: word.span.start,
                value,
                is_plain: starts_line && signs == 1 && self.tokens[index + 1].is_sign(b"="),
            })
        };
        starts.filter_map(read).collect()
    }

    fn is_word(&self, token: &Token, word: &str) -> bool {
        &self.text[token.span.clone()] == word.as_bytes()
    }

    fn line_start(&self, at: usize) -> usize {
        memchr::memrchr2(b'\n', b'\r', &self.text[..at]).map_or(0, |newline| newline + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        memchr::memchr2(b'\n', b'\r', &self.text[at..]).map_or(self.text.len(), |newline| at + newline)
    }

    fn indent_at(&self, at: usize) -> String {
        self.text[self.line_start(at)..]
            .iter()
            .take_while(|byte| b" \t".contains(byte))
            .map(|&byte| char::from(byte))
            .collect()
    }
}
