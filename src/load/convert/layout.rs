//! Keeps the file's comments, line breaks and empty lines.

use ruff_text_size::{TextRange, TextSize};

use super::translator::Translator;
use crate::load::lua::source::{self as code, Binds, Code};

impl<'a> Translator<'a> {
    pub fn margin(&self) -> String {
        "  ".repeat(self.indent)
    }

    pub fn source(&self, from: TextSize, to: TextSize) -> &'a str {
        self.text.content.get(from.into()..to.into()).unwrap_or_default()
    }

    pub fn breaks(&self, from: TextSize, to: TextSize) -> bool {
        self.source(from, to).contains('\n')
    }

    pub fn has_comment_before(&self, place: TextSize) -> bool {
        self.comments.get(self.comments_done).is_some_and(|comment| comment.start() < place)
    }

    /// Ends the line that `out` is on, writes the comments that come before `next`, and starts a line for it.
    pub fn new_line(&mut self, out: &mut String, next: TextSize) {
        let mut is_first = true;
        while self.has_comment_before(next) {
            let comment = self.comments[self.comments_done];
            self.comments_done += 1;
            let follows_code = !self.text_before(comment.start()).0.trim().is_empty();
            if is_first && follows_code && !out.is_empty() {
                *out += "  ";
            } else {
                self.start_line(out, comment.start());
            }
            *out += &code::comment(&self.text.content[comment]);
            is_first = false;
        }
        self.start_line(out, next);
    }

    fn start_line(&self, out: &mut String, at: TextSize) {
        let (line, previous) = self.text_before(at);
        if !out.is_empty() {
            *out += if line.trim().is_empty() && previous.trim().is_empty() { "\n\n" } else { "\n" };
        }
        *out += &self.margin();
    }

    /// What precedes `at` on its line, and the line before.
    fn text_before(&self, at: TextSize) -> (&'a str, &'a str) {
        let mut lines = self.source(0.into(), at).rsplit('\n');
        (lines.next().unwrap_or_default(), lines.next().unwrap_or_default())
    }

    /// Like `new_line`, for the bracket or `end` that closes a level.
    pub fn close_level(&mut self, out: &mut String, at: TextSize) {
        self.new_line(out, at);
        self.indent -= 1;
        out.truncate(out.trim_end().len());
        *out += &format!("\n{}", self.margin());
    }

    /// A table constructor that is broken into lines where the original is. `extra` items come first.
    pub fn table(
        &mut self,
        whole: TextRange,
        extra: &[String],
        items: &[(usize, TextRange)],
        mut write: impl FnMut(&mut Self, usize) -> Option<String>,
    ) -> Option<Code> {
        let ends = std::iter::once(whole.start()).chain(items.iter().map(|(_, item)| item.end()));
        let starts = items.iter().map(|(_, item)| item.start()).chain([whole.end()]);
        let breaks: Vec<bool> = ends.zip(starts).map(|(end, start)| self.breaks(end, start)).collect();
        if !breaks.contains(&true) {
            let written: Option<Vec<String>> = items.iter().map(|(index, _)| write(self, *index)).collect();
            let line = [extra, &written?].concat().join(", ");
            return Some(Code::new(
                if line.is_empty() { "{}".into() } else { format!("{{ {line} }}") },
                Binds::Literal,
            ));
        }
        self.indent += 1;
        let mut out = String::from("{");
        extra.iter().for_each(|item| out += &format!("\n{}{item},", self.margin()));
        for (place, (index, item)) in items.iter().enumerate() {
            if place == 0 || breaks[place] {
                self.new_line(&mut out, item.start());
            } else {
                out.push(' ');
            }
            out += &write(self, *index)?;
            out.push(',');
        }
        self.close_level(&mut out, whole.end());
        Some(Code::new(out + "}", Binds::Literal))
    }
}
