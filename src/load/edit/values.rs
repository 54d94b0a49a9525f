//! Gives a parameter another value, by changing as little of what is written as will do.

use super::editor::Editor;
use super::tokens::{Kind, Token, scan, span_of};
use crate::load::{lua, python};
use crate::recipe::{Templates, Value};

/// A new parameter goes after the last of these that the file sets, or else at its end.
const BEFORE_PATCHES: [&str; 3] = ["source_urls", "sources", "crates"];

/// `old` is the parameter's value now, and `None` stands for no value. Gives `None` if code computes it.
pub fn with_value(text: &[u8], is_lua: bool, name: &str, old: Option<&Value>, new: Option<&Value>) -> Option<Vec<u8>> {
    let tokens = scan(text, is_lua);
    let mut editor = Editor { text, tokens: &tokens, is_lua, templates: Templates::default(), edits: Vec::new() };
    match (&editor.assignments(name)[..], old, new) {
        ([only], Some(old), Some(new)) if only.is_plain => editor.change(only.value, old, new, Some(name)),
        ([only], _, None) if only.is_plain => {
            let end = editor.line_end(span_of(only.value).end);
            let newline = if text[end..].starts_with(b"\r\n") { 2 } else { 1 };
            editor.edits.push((only.start..text.len().min(end + newline), String::new()));
        }
        ([], None, Some(new)) if name == "patches" => {
            let earlier = BEFORE_PATCHES.iter().flat_map(|name| editor.assignments(name));
            let last = earlier.max_by_key(|assignment| assignment.start).filter(|last| last.is_plain);
            let end = last.map_or(text.trim_ascii_end().len(), |last| editor.line_end(span_of(last.value).end));
            editor.edits.push((end..end, format!("\n{name} = {}", editor.literal(new, Some(name)))));
        }
        _ => return None,
    }
    Some(editor.finish())
}

impl Editor<'_> {
    /// `key` is that of the parameter or the table's entry whose whole value this is.
    fn change(&mut self, written: &[Token], old: &Value, new: &Value, key: Option<&str>) {
        if old != new && self.change_inside(written, old, new).is_none() {
            self.edits.push((span_of(written), self.literal(new, key)));
        }
    }

    fn change_inside(&mut self, written: &[Token], old: &Value, new: &Value) -> Option<()> {
        let [group] = written else { return None };
        let items =
            group.items().filter(|all| all.iter().copied().flatten().all(|token| !self.is_word(token, "for")))?;
        match (old, new) {
            (Value::List(old), Value::List(new)) if items.len() == old.len() && new.len() >= old.len() => {
                items.iter().zip(old.iter().zip(new)).for_each(|(item, (old, new))| self.change(item, old, new, None));
                self.append(group, new[old.len()..].iter().map(|item| self.literal(item, None)).collect())
            }
            (Value::Dict(old), Value::Dict(new)) if old.keys().all(|key| new.contains_key(key)) => {
                let pairs: Vec<_> = items.iter().map(|item| self.pair(item)).collect::<Option<_>>()?;
                if pairs.len() != old.len() || pairs.iter().any(|(key, _)| !old.contains_key(key)) {
                    return None;
                }
                pairs.iter().for_each(|(key, value)| self.change(value, &old[key], &new[key], Some(key)));
                let entry = |(key, value): (&String, &Value)| match self.literal(value, Some(key)) {
                    value if !self.is_lua => format!("{}: {value}", self.quote(key)),
                    value if key.chars().all(|c| c.is_ascii_lowercase() || c == '_') => format!("{key} = {value}"),
                    value => format!("[{}] = {value}", self.quote(key)),
                };
                self.append(group, new.iter().filter(|(key, _)| !old.contains_key(*key)).map(entry).collect())
            }
            _ => None,
        }
    }

    /// Each new item gets a line of its own, if the last one has that.
    fn append(&mut self, group: &Token, new: Vec<String>) -> Option<()> {
        let Kind::Group(_, inside) = &group.kind else { return None };
        let last = inside.last().map_or(group.span.start + 1, |last| last.span.end);
        let comma = if inside.last().is_none_or(|last| last.is_sign(b",;")) { "" } else { "," };
        match group.items()?.last().filter(|_| self.line_end(last) < group.span.end) {
            _ if new.is_empty() => {}
            Some(item) => {
                let (indent, end) = (self.indent_at(item[0].span.start), self.line_end(last));
                self.edits.push((last..last, comma.to_owned()));
                self.edits.push((end..end, new.iter().map(|item| format!("\n{indent}{item},")).collect()));
            }
            None if inside.is_empty() => self.edits.push((last..last, new.join(", "))),
            None => self.edits.push((last..last, format!("{comma} {}", new.join(", ")))),
        }
        Some(())
    }

    fn literal(&self, value: &Value, key: Option<&str>) -> String {
        match key {
            _ if self.is_lua => lua::source::literal(value, 0),
            Some(key) => python::literal(key, value),
            None => python::item_literal(value),
        }
    }
}
