//! Printing. The answer goes to standard output; progress, warnings and errors go to standard error.

mod check_site;
mod deeds;
mod files;
mod installs;
mod jobs;
mod plans;
mod progress;
mod recipes;
mod rehearsal;
mod site;
mod summary;

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::OnceLock;

use console::{Alignment, measure_text_width, pad_str, style};

use crate::error::{Error, Exit};
use crate::event::{Event, Reporter};
use crate::ops::Screen;
use crate::schedule::Watcher;
pub use deeds::LastLog;
pub use files::KeyPair;
pub use jobs::Jobs;
pub use plans::{DryRun, MissingModules};
use progress::Progress;
pub use progress::SHOWS_STEPS;
pub use recipes::{Easyblocks, Found};
pub use site::{Config, Host, Setting};

/// What an operation gave, for people or as JSON.
pub trait Answer {
    fn print(&self);

    fn json(&self) -> impl Display;

    /// The exit code, if the answer is bad news.
    fn failure(&self) -> Option<Exit> {
        None
    }
}

/// The answers of several parts of a command, as the one that a single part would give.
#[derive(Default)]
pub struct MergedJson(std::cell::RefCell<serde_json::Value>);

impl MergedJson {
    pub fn add(&self, answer: &impl Answer) {
        fn merge(all: &mut serde_json::Value, more: serde_json::Value) {
            use serde_json::Value::{Array, Null, Object};
            match (all, more) {
                (Array(all), Array(more)) => all.extend(more),
                (Object(all), Object(more)) => {
                    more.into_iter().for_each(|(key, it)| merge(all.entry(key).or_insert(Null), it))
                }
                (all @ Null, more) => *all = more,
                // Answers of another kind follow one another.
                (all, more) => print(std::mem::replace(all, more)),
            }
        }
        merge(&mut self.0.borrow_mut(), serde_json::from_str(&answer.json().to_string()).unwrap_or_default());
    }

    pub fn print(self) {
        Some(self.0.into_inner()).filter(|all| !all.is_null()).into_iter().for_each(print);
    }
}

static LOST_OUTPUT: OnceLock<Error> = OnceLock::new();

/// Prints a line of the answer.
pub fn print(text: impl Display) {
    note_output(writeln!(std::io::stdout().lock(), "{text}"));
}

/// Remembers a failed write to standard output, so that work under way is finished first. A reader that has gone away,
/// as `head` does, is not our failure.
pub fn note_output(result: std::io::Result<()>) {
    if let Some(cause) = result.err().filter(|cause| cause.kind() != ErrorKind::BrokenPipe) {
        LOST_OUTPUT.get_or_init(|| Error::io("write the answer to", Path::new("standard output"), &cause));
    }
}

/// Why the answer is not whole, if it is not.
pub fn lost_output() -> Option<Error> {
    LOST_OUTPUT.get().cloned()
}

pub fn error(error: &Error) {
    say(format!("{} {error}", style("error:").for_stderr().red().bold()));
}

/// One write, so that lines of different threads and processes never mix.
fn say(line: String) {
    let _ = std::io::stderr().write_all((line + "\n").as_bytes());
}

/// Prints rows in aligned columns, the first as their heading.
pub fn table(rows: &[Vec<String>]) {
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| measure_text_width(cell)).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    for (index, row) in rows.iter().enumerate() {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| pad_str(cell, width, Alignment::Left, None));
        let line = cells.collect::<Vec<_>>().join("  ");
        if index == 0 { print(style(line.trim_end()).bold()) } else { print(line.trim_end()) }
    }
}

/// Prints notes and warnings as plain lines.
pub struct Plain;

impl Reporter for Plain {
    fn report(&self, event: Event) {
        match event {
            Event::Note(text) => say(text),
            Event::Warning(text) => say(format!("{} {text}", style("warning:").for_stderr().yellow().bold())),
            _ => {}
        }
    }
}

impl Screen for Plain {
    fn error(&self, failure: &Error) {
        error(failure);
    }

    fn progress(&self, labels: Vec<String>) -> Box<dyn Watcher> {
        Box::new(Progress::new(labels))
    }
}
