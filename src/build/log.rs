//! The one log of a build.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use super::relay::Parent;
use super::secrets::Secrets;
use crate::error::{OnPath, Result};
use crate::event::{Event, Reporter};
use crate::source::redact_bytes;

/// What grows beyond this is written out, to keep memory small and a long build's log alive.
const MOST_HELD: usize = 1 << 20;
/// The parent hears of the latest line no more often than this in a second.
const MOST_TOLD: u32 = 50;

pub struct Log {
    file: Arc<File>,
    secrets: Arc<Secrets>,
    is_section: bool,
    /// How many lines the parent was told of, and since when. `None` if it is told of all.
    told: Option<Arc<Mutex<(u32, Instant)>>>,
    /// What is not yet written. Even outside a section a line waits for its end, since a secret may come in pieces.
    held: Mutex<Vec<u8>>,
}

impl Log {
    pub fn open(path: &Path, secrets: Secrets, streams: bool) -> Result<Arc<Self>> {
        let file = File::options().create(true).append(true).open(path).on("write", path)?;
        let told = (!streams).then(|| Arc::new(Mutex::new((0, Instant::now()))));
        Ok(Arc::new(Self {
            file: file.into(),
            secrets: secrets.into(),
            told,
            is_section: false,
            held: Mutex::default(),
        }))
    }

    /// The same log, for work that runs beside other work: its lines stay together until it is flushed or dropped.
    pub fn section(&self) -> Arc<Self> {
        let (file, secrets) = (self.file.clone(), self.secrets.clone());
        Arc::new(Self { file, secrets, told: self.told.clone(), is_section: true, held: Mutex::default() })
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub fn line(&self, text: impl std::fmt::Display) {
        self.write(format!("{text}\n").as_bytes());
    }

    /// For the start or the end of something.
    pub fn line_with_time(&self, text: impl std::fmt::Display) {
        self.line(format_args!("{} {text}", humantime::format_rfc3339_seconds(SystemTime::now())));
    }

    pub fn write(&self, bytes: &[u8]) {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        held.extend_from_slice(bytes);
        if self.is_section && held.len() <= MOST_HELD {
            return;
        }
        let mut end = memchr::memrchr2(b'\n', b'\r', &held).map_or(0, |at| at + 1);
        if held.len() - end > MOST_HELD {
            // Of an endless line, only what may be the start of a secret stays behind.
            *held = self.secrets.hide_in_bytes(&held).into_owned();
            end = held.len().saturating_sub(self.secrets.longest());
        }
        self.append(held.drain(..end).as_slice());
    }

    pub fn flush(&self) {
        self.append(&std::mem::take(&mut *self.held.lock().unwrap_or_else(PoisonError::into_inner)));
    }

    /// A full disk also fails the build itself, whose error is the one worth showing.
    fn append(&self, bytes: &[u8]) {
        let hidden = self.secrets.hide_in_bytes(bytes);
        let shown = redact_bytes(&hidden);
        let _ = (&*self.file).write_all(&shown);
        self.tell(shown.trim_ascii_end());
    }

    fn tell(&self, lines: &[u8]) {
        let text = |bytes: &[u8]| console::strip_ansi_codes(&String::from_utf8_lossy(bytes)).into_owned();
        match &self.told {
            _ if lines.is_empty() => {}
            None => Parent.report(Event::Output(text(lines))),
            Some(told) => {
                let mut told = told.lock().unwrap_or_else(PoisonError::into_inner);
                if told.1.elapsed() > Duration::from_secs(1) {
                    *told = (0, Instant::now());
                }
                if told.0 < MOST_TOLD {
                    let last = &lines[memchr::memrchr2(b'\n', b'\r', lines).map_or(0, |at| at + 1)..];
                    Parent.report(Event::Latest(text(&last[..last.len().min(400)])));
                    told.0 += 1;
                }
            }
        }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.flush();
    }
}
