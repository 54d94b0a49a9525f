//! A run as it goes: a live display on a terminal, plain lines anywhere else.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use console::{Term, style, truncate_str};
use indicatif::{HumanBytes, ProgressBar, ProgressState, ProgressStyle};

use super::{Plain, say};
use crate::error::Error;
use crate::event::{Event, Reporter};
use crate::schedule::{End, Report, Watcher, now, units};

const BAR: usize = 20;

/// Off a terminal, a build gets a line when it starts and one when it ends. With this, also one for each step.
pub static SHOWS_STEPS: AtomicBool = AtomicBool::new(false);

pub struct Progress {
    board: Arc<Mutex<Board>>,
    /// Hidden unless standard error is a terminal.
    display: ProgressBar,
}

#[derive(Default)]
struct Board {
    labels: Vec<String>,
    /// When each running job began, and what it is doing.
    running: BTreeMap<usize, (f64, String)>,
    /// The last line of each one's output.
    latest: BTreeMap<usize, String>,
    /// The first job that had each error.
    errors: BTreeMap<String, String>,
    /// The bytes so far, and in all.
    downloads: BTreeMap<String, (u64, Option<u64>)>,
    over: BTreeSet<usize>,
    failures: usize,
    /// Each target's job would repeat what is said of its recipe.
    warned: BTreeSet<String>,
}

fn lock(board: &Mutex<Board>) -> MutexGuard<'_, Board> {
    board.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Progress {
    /// Takes a name for each job.
    pub fn new(labels: Vec<String>) -> Self {
        let display = if labels.is_empty() { ProgressBar::hidden() } else { ProgressBar::no_length() };
        let board = Arc::new(Mutex::new(Board { labels, ..Board::default() }));
        if let Ok(template) = ProgressStyle::with_template("{board}")
            && !display.is_hidden()
        {
            let board = board.clone();
            display.set_style(template.with_key("board", move |state: &ProgressState, out: &mut dyn Write| {
                let _ = out.write_str(&lock(&board).draw(state.elapsed()));
            }));
            display.enable_steady_tick(Duration::from_millis(100));
        }
        Self { board, display }
    }

    /// The display locks the board to draw it, so the board must not be held here.
    fn above(&self, print: impl FnOnce()) {
        self.display.suspend(print);
    }

    /// A line that the live display makes needless.
    fn plain(&self, line: String) {
        if self.display.is_hidden() {
            say(line);
        }
    }

    fn label(&self, job: usize) -> String {
        lock(&self.board).labels[job].clone()
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.display.finish_and_clear();
    }
}

impl Watcher for Progress {
    fn started(&self, job: usize, time: f64) {
        lock(&self.board).running.insert(job, (time, "starting".to_owned()));
    }

    fn passed(&self, job: usize) {
        lock(&self.board).over.insert(job);
    }

    fn event(&self, job: usize, event: Event) {
        let label = self.label(job);
        let doing = |what: String, is_shown: bool| {
            if is_shown {
                self.plain(format!("== {label}: {what}"));
            }
            lock(&self.board).running.entry(job).and_modify(|(_, doing)| *doing = what);
        };
        match event {
            Event::Note(text) => self.above(|| say(format!("== {label}: {text}"))),
            Event::Warning(text) => {
                let module = label.split(' ').next().unwrap_or_default();
                if lock(&self.board).warned.insert(format!("{module} {text}")) {
                    self.above(|| Plain.warn(format!("{label}: {text}")));
                }
            }
            Event::Rehearsed(_) => {}
            Event::DownloadStarted { file, size } => {
                let amount = size.map(|size| format!(" ({})", HumanBytes(size))).unwrap_or_default();
                self.plain(format!("== downloading {file}{amount}"));
                lock(&self.board).downloads.insert(file, (0, size));
            }
            Event::DownloadProgress { file, bytes } => {
                lock(&self.board).downloads.entry(file).and_modify(|(so_far, _)| *so_far = bytes);
            }
            Event::DownloadEnded { file, .. } => drop(lock(&self.board).downloads.remove(&file)),
            Event::TokensHeld(_) | Event::Unshareable => {}
            Event::Waiting { holder } => doing(format!("waiting for {holder}"), true),
            Event::Log(path) => self.plain(format!("== {label}: started; log in {}", path.display())),
            Event::Step { step, detail } => {
                let what = detail.map_or(step.clone(), |detail| format!("{step} {detail}"));
                doing(what, SHOWS_STEPS.load(Ordering::Relaxed));
            }
            Event::Output(text) => {
                self.above(|| say(Vec::from_iter(text.lines().map(|line| format!("{label} | {line}"))).join("\n")));
            }
            Event::Latest(line) => drop(lock(&self.board).latest.insert(job, line.replace(char::is_control, " "))),
        }
    }

    fn ended(&self, job: usize, report: &Report) {
        let (label, word) = (self.label(job), report.end.word());
        let count = {
            let mut board = lock(&self.board);
            board.running.remove(&job);
            board.over.insert(job);
            board.failures += usize::from(report.end.error().is_some());
            format!("[{}/{}]", board.over.len(), board.labels.len())
        };
        match &report.end {
            End::Done(_) => {
                let took = report.trace.seconds().map(|seconds| format!(" ({})", units::time(seconds)));
                let word = style(word).for_stderr().green();
                self.above(|| say(format!("== {count} {label}: {word}{}", took.unwrap_or_default())));
            }
            End::Failed(error) | End::Aborted(_, error) => {
                let module = label.split(' ').next().unwrap_or_default();
                let gist = format!("{module} {}", gist(error, &label));
                let first = lock(&self.board).errors.entry(gist).or_insert(label.clone()).clone();
                if first != label {
                    return self.above(|| say(format!("== {count} {label}: {word}, with the same error as {first}")));
                }
                let mut error = error.clone();
                error.message = match error.message.strip_prefix(module) {
                    Some(rest) if rest.starts_with([':', ' ']) => format!("{label}{rest}"),
                    _ => format!("{label}: {}", error.message),
                };
                self.above(|| super::error(&error));
            }
            End::Skipped(cause) => self.plain(format!("== {count} {label}: {word}, since it needs {cause}")),
            End::Cancelled => {}
        }
    }
}

/// An error less what differs between targets: their names, flags and folders.
fn gist(error: &Error, label: &str) -> String {
    let target = label.rsplit_once(" [").map_or("\n", |(_, target)| target.trim_end_matches(']'));
    let text = error.to_string().replace(target, "");
    let varying = regex::Regex::new(r"[-.][0-9a-f]{8,}\b|-m(arch|tune|cpu)=\S*|/cc\w{6}\.|/(tmp|pip-[a-z-]+-)\w{8}");
    varying.map_or(text.clone(), |varying| varying.replace_all(&text, "").into_owned())
}

impl Board {
    /// The running builds and downloads, then a line for the whole run, cut to fit the terminal.
    fn draw(&self, elapsed: Duration) -> String {
        let (rows, columns) = Term::stderr().size();
        let labels = self.running.keys().map(|&job| &self.labels[job]).chain(self.downloads.keys());
        let width = labels.map(|label| label.chars().count()).max().unwrap_or(0).min(usize::from(columns) / 2);
        let row = |label: &str, rest: String| format!("  {:width$}  {rest}", truncate_str(label, width, "…"));
        let builds = self.running.iter().map(|(&job, (began, doing))| {
            let took = units::time((now() - began).max(0.0));
            let latest = style(self.latest.get(&job).map_or("", |line| line.trim())).for_stderr().dim();
            row(&self.labels[job], format!("{took:>6}  {}  {latest}", style(doing).for_stderr().cyan()))
        });
        let downloads = self.downloads.iter().map(|(file, &(bytes, size))| match size {
            Some(size) => row(file, format!("{} {} of {}", bar(bytes, size), HumanBytes(bytes), HumanBytes(size))),
            None => row(file, format!("downloading, {}", HumanBytes(bytes))),
        });
        let mut lines: Vec<String> = builds.chain(downloads).collect();
        let room = usize::from(rows).saturating_sub(4).max(1);
        if lines.len() > room {
            let more = lines.split_off(room - 1).len();
            lines.push(format!("  and {more} more"));
        }
        let (over, all) = (self.over.len(), self.labels.len());
        let failed = if self.failures > 0 { format!(" ({} failed)", self.failures) } else { String::new() };
        lines.push(format!(
            "{} {over}/{all} done{}, {} running, {} waiting; {}",
            bar(over as u64, all as u64),
            style(failed).for_stderr().red(),
            self.running.len(),
            all - over - self.running.len(),
            units::time(elapsed.as_secs_f64())
        ));
        let fitted = lines.iter().map(|line| truncate_str(line, usize::from(columns).saturating_sub(1).max(1), "…"));
        fitted.collect::<Vec<_>>().join("\n")
    }
}

fn bar(done: u64, all: u64) -> String {
    let filled = ((BAR as f64 * done as f64 / all.max(1) as f64) as usize).min(BAR);
    format!("[{}{}]", "#".repeat(filled), "-".repeat(BAR - filled))
}
