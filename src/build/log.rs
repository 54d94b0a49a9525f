//! The one log of a build.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use super::secrets::Secrets;
use crate::error::{OnPath, Result};
use crate::source::redact_bytes;

/// What grows beyond this is written out, to keep memory small and a long build's log alive.
const MOST_HELD: usize = 1 << 20;

pub struct Log {
    file: Arc<File>,
    secrets: Arc<Secrets>,
    is_section: bool,
    /// What is not yet written. Even outside a section a line waits for its end, since a secret may come in pieces.
    held: Mutex<Vec<u8>>,
}

impl Log {
    pub fn open(path: &Path, secrets: Secrets) -> Result<Arc<Self>> {
        let file = File::options().create(true).append(true).open(path).on("write", path)?;
        Ok(Arc::new(Self { file: file.into(), secrets: secrets.into(), is_section: false, held: Mutex::default() }))
    }

    /// The same log, for work that runs beside other work: its lines stay together until it is flushed or dropped.
    pub fn section(&self) -> Arc<Self> {
        let (file, secrets) = (self.file.clone(), self.secrets.clone());
        Arc::new(Self { file, secrets, is_section: true, held: Mutex::default() })
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub fn line(&self, text: impl std::fmt::Display) {
        self.write(format!("{text}\n").as_bytes());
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
        let _ = (&*self.file).write_all(&redact_bytes(&self.secrets.hide_in_bytes(bytes)));
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.flush();
    }
}
