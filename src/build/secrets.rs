//! Keeps the values of `--pass-env-vars` out of logs, messages and scripts. `${NAME}` stands in for each.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use super::Task;
use crate::env::Env;
use crate::error::Error;
use crate::event::Event;
use crate::process::quote;

/// Shorter values, such as `1` or `yes`, are all over a log by chance.
const SHORTEST: usize = 4;

pub struct Secrets {
    /// Each text to hide, and its variable's name.
    texts: Vec<(String, String)>,
}

impl Secrets {
    pub fn of(task: &Task, caller: &Env) -> Self {
        let mut texts = Vec::new();
        let handed_over = task.job.recipe.handover.iter().flat_map(|handover| &handover.variables);
        let keys = handed_over.filter(|name| name.starts_with("EB_") && name.ends_with("_KEY"));
        for (name, value) in
            task.options.pass_env_vars.iter().chain(keys).filter_map(|name| Some((name, caller.get(name)?)))
        {
            // Logs are written by the line, and `set -x` breaks a value up at its quotes.
            let pieces = value.split(['\n', '\r', '\'']).filter(|piece| *piece != value);
            let long = pieces.chain([value]).filter(|text| text.len() >= SHORTEST);
            texts.extend(long.map(|text| (text.to_owned(), name.clone())));
        }
        Self { texts }
    }

    /// The length of the longest text to hide.
    pub fn longest(&self) -> usize {
        self.texts.iter().map(|(text, _)| text.len()).max().unwrap_or(0)
    }

    /// Where the secrets are in `text`, in order and without overlap.
    fn find(&self, text: &[u8]) -> Vec<(Range<usize>, &str)> {
        let mut found = Vec::new();
        for (secret, name) in &self.texts {
            found.extend(memchr::memmem::find_iter(text, secret).map(|at| (at..at + secret.len(), name.as_str())));
        }
        found.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
        found.dedup_by(|(next, _), (last, _)| {
            let overlaps = next.start < last.end;
            last.end = if overlaps { last.end.max(next.end) } else { last.end };
            overlaps
        });
        found
    }

    pub fn hide_in_bytes<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let (mut hidden, mut done) = (Vec::new(), 0);
        for (range, name) in self.find(text) {
            hidden.extend([&text[done..range.start], b"${", name.as_bytes(), b"}"].concat());
            done = range.end;
        }
        if done == 0 { text.into() } else { [&hidden, &text[done..]].concat().into() }
    }

    pub fn hide(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.hide_in_bytes(text.as_bytes())).into_owned()
    }

    pub fn hide_in_error(&self, mut error: Error) -> Error {
        for text in [&mut error.message].into_iter().chain(&mut error.details).chain(&mut error.help) {
            *text = self.hide(text);
        }
        error
    }

    pub fn hide_in_event(&self, mut event: Event) -> Event {
        if let Event::Note(text) | Event::Warning(text) = &mut event {
            *text = self.hide(text);
        }
        event
    }

    /// `text` as one word of shell text, which takes each secret from the environment of the shell.
    pub fn shell_word(&self, text: &str) -> String {
        let (mut word, mut done) = (String::new(), 0);
        for (range, name) in self.find(text.as_bytes()) {
            word += &format!("{}\"${{{name}}}\"", quote(&text[done..range.start]));
            done = range.end;
        }
        word + &quote(&text[done..])
    }
}
