//! The one log of a build.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::{OnPath, Result};
use crate::source::redact_bytes;

/// A section that grows beyond this is written out, to keep memory small and a long build's log alive.
const SECTION_BYTES: usize = 1 << 20;

pub struct Log {
    file: Arc<File>,
    /// What a section holds back.
    held: Option<Mutex<Vec<u8>>>,
}

impl Log {
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        let file = File::options().create(true).append(true).open(path).on("write", path)?;
        Ok(Arc::new(Self { file: Arc::new(file), held: None }))
    }

    /// The same log, for work that runs beside other work: its lines stay together until it is flushed or dropped.
    pub fn section(&self) -> Arc<Self> {
        Arc::new(Self { file: self.file.clone(), held: Some(Mutex::default()) })
    }

    pub fn line(&self, text: impl std::fmt::Display) {
        self.write(format!("{text}\n").as_bytes());
    }

    pub fn write(&self, bytes: &[u8]) {
        let Some(held) = &self.held else { return self.append(bytes) };
        let mut held = held.lock().unwrap_or_else(PoisonError::into_inner);
        held.extend_from_slice(bytes);
        if held.len() > SECTION_BYTES {
            self.append(&std::mem::take(&mut *held));
        }
    }

    pub fn flush(&self) {
        if let Some(held) = &self.held {
            self.append(&std::mem::take(&mut *held.lock().unwrap_or_else(PoisonError::into_inner)));
        }
    }

    /// A full disk also fails the build itself, whose error is the one worth showing.
    fn append(&self, bytes: &[u8]) {
        let _ = (&*self.file).write_all(&redact_bytes(bytes));
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.flush();
    }
}
