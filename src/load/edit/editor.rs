//! Finds the assignments in a recipe's tokens, and collects edits that change nothing else.

use std::ops::Range;

use super::tokens::{Kind, Token, span_of};
use crate::recipe::Templates;

pub struct Editor<'a> {
    pub text: &'a [u8],
    pub tokens: &'a [Token],
    pub is_lua: bool,
    pub templates: Templates,
    pub edits: Vec<(Range<usize>, String)>,
}

pub struct Assignment<'a> {
    pub start: usize,
    pub value: &'a [Token],
    /// `=` at the start of a line, so neither `+=` nor inside an `if`.
    pub is_plain: bool,
}

impl<'a> Editor<'a> {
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

    pub fn quote(&self, text: &str) -> String {
        let quote = if self.is_lua { "\"" } else { "'" };
        format!("{quote}{}{quote}", text.replace('\\', r"\\").replace(quote, &format!("\\{quote}")))
    }

    pub fn step(&self) -> &str {
        if self.is_lua { "  " } else { "    " }
    }

    /// `key = value`, `["key"] = value` or `'key': value`.
    pub fn pair<'t>(&self, item: &'t [Token]) -> Option<(String, &'t [Token])> {
        let split = item.iter().position(|token| token.is_sign(if self.is_lua { b"=" } else { b":" }))?;
        let key = match &item[..split] {
            [Token { kind: Kind::Group(b'[', inside), .. }] => self.string(inside),
            key => self.string(key),
        };
        let as_written = || String::from_utf8_lossy(&self.text[span_of(&item[..split])]).into_owned();
        Some((key.unwrap_or_else(as_written), &item[split + 1..]))
    }

    pub fn string(&self, tokens: &[Token]) -> Option<String> {
        let [Token { kind: Kind::Text(text), .. }] = tokens else { return None };
        Some(self.templates.expand(text).unwrap_or_else(|_| text.clone()))
    }

    pub fn assignments(&self, name: &str) -> Vec<Assignment<'a>> {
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

    pub fn is_word(&self, token: &Token, word: &str) -> bool {
        &self.text[token.span.clone()] == word.as_bytes()
    }

    pub fn line_start(&self, at: usize) -> usize {
        memchr::memrchr2(b'\n', b'\r', &self.text[..at]).map_or(0, |newline| newline + 1)
    }

    pub fn line_end(&self, at: usize) -> usize {
        memchr::memchr2(b'\n', b'\r', &self.text[at..]).map_or(self.text.len(), |newline| at + newline)
    }

    pub fn indent_at(&self, at: usize) -> String {
        self.text[self.line_start(at)..]
            .iter()
            .take_while(|byte| b" \t".contains(byte))
            .map(|&byte| char::from(byte))
            .collect()
    }
}
