//! Puts checksums into a recipe's text, and changes nothing else.

use crate::checksum::{Algorithm, Checksum};
use crate::load::edit::{Editor, Kind, Token, span_of};

/// A file's name and its new checksum; `None` for a file that has no stable one.
pub type Pin = (String, Option<Checksum>);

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
}
