//! Downloading one URL to one file, with retries that go on where the last try broke off.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::connect::{Network, Refusal, Resume, Retry};
use super::credentials::redact;
use super::watch::Watch;
use crate::access::open_private;
use crate::archive::{self, Compression};
use crate::error::{OnPath, Result};
use crate::event::{Event, Reporter};
use crate::files;

/// Tries in a row that bring the file no further.
const MAX_FAILURES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const REPORT_EVERY: Duration = Duration::from_millis(100);

pub struct Download<'a> {
    pub network: &'a Network,
    pub watch: &'a Watch,
    pub reporter: &'a dyn Reporter,
    pub name: &'a str,
    pub url: &'a str,
    /// Holds what has arrived, also between runs.
    pub part: &'a Path,
    /// Whether a checksum will catch a file that changed between two tries.
    pub pinned: bool,
}

#[derive(Default)]
pub struct Arrived {
    pub resumed: bool,
    pub gzip_encoded: bool,
}

/// Lies beside a partial download.
#[derive(Serialize, Deserialize)]
struct Progress {
    format: u32,
    validator: Option<String>,
}

impl Download<'_> {
    /// The outer error is ours, such as a full disk; the inner one is the server's.
    pub fn run(&self) -> Result<Result<Arrived, String>> {
        let (mut patience, mut furthest, mut arrived) = (Patience::default(), self.length(), Arrived::default());
        while let Err(refusal) = self.try_once(&mut arrived)? {
            if self.length() > furthest {
                (patience, furthest) = (Patience::default(), self.length());
            }
            if !patience.wait_to_retry(&refusal, self.watch) {
                if self.resume().offset == 0 {
                    self.discard()?;
                }
                self.watch.check()?;
                return Ok(Err(refusal.answer));
            }
        }
        files::remove_all(&self.progress_file())?;
        Ok(Ok(arrived))
    }

    pub fn discard(&self) -> Result<()> {
        files::remove_all(self.part).and(files::remove_all(&self.progress_file()))
    }

    /// Undoes compression that the server added on the way. Many only label a `.tar.gz` so, and that stays as it is.
    pub fn undo_transfer_encoding(&self) -> Result<()> {
        let mut inner = Vec::new();
        let is_gzip = Compression::of_file(self.part)? == Compression::Gzip
            && archive::open_decompressed(self.part)?.take(8).read_to_end(&mut inner).is_ok();
        let added = Compression::of_name(self.name) != Compression::Gzip
            || Compression::of_content(&inner) == Compression::Gzip;
        if is_gzip && added {
            let mut data = archive::open_decompressed(self.part)?;
            fs::remove_file(self.part).on("remove", self.part)?;
            open_private(self.part).and_then(|mut file| io::copy(&mut data, &mut file)).on("decode", self.part)?;
        }
        Ok(())
    }

    fn try_once(&self, arrived: &mut Arrived) -> Result<Result<(), Refusal>> {
        let mut stream = match self.network.open(self.url, self.resume(), self.watch) {
            Ok(stream) => stream,
            Err(refusal) => return Ok(Err(refusal)),
        };
        *arrived = Arrived { resumed: stream.offset > 0, gzip_encoded: stream.gzip_encoded };
        let mut file = open_private(self.part).on("write", self.part)?;
        file.set_len(stream.offset).and_then(|()| file.seek(SeekFrom::End(0))).on("write", self.part)?;
        if stream.offset == 0 {
            files::write_json(&self.progress_file(), &Progress { format: 1, validator: stream.validator.take() })?;
        }
        self.reporter.report(Event::DownloadStarted { file: self.name.to_owned(), size: stream.size });
        let outcome = self.copy(&mut stream.data, &mut file, stream.offset, stream.size);
        self.reporter.report(Event::DownloadEnded { file: self.name.to_owned(), ok: matches!(outcome, Ok(Ok(()))) });
        outcome
    }

    fn copy(
        &self,
        data: &mut dyn Read,
        file: &mut File,
        mut bytes: u64,
        size: Option<u64>,
    ) -> Result<Result<(), Refusal>> {
        let (mut buffer, mut reported) = (vec![0; 1 << 17], Instant::now());
        loop {
            self.watch.check()?;
            let length = match data.read(&mut buffer) {
                Ok(0) => break,
                Ok(length) => length,
                Err(cause) => return Ok(Err(cause.into())),
            };
            file.write_all(&buffer[..length]).on("write", self.part)?;
            bytes += length as u64;
            if reported.elapsed() >= REPORT_EVERY {
                self.reporter.report(Event::DownloadProgress { file: self.name.to_owned(), bytes });
                reported = Instant::now();
            }
        }
        Ok(match size {
            Some(size) if bytes < size => {
                Err(io::Error::other(format!("it broke off after {bytes} of {size} bytes")).into())
            }
            _ => Ok(()),
        })
    }

    fn resume(&self) -> Resume {
        match files::read_versioned::<Progress>(&self.progress_file(), 1) {
            Ok(Some(Progress { validator, .. })) if validator.is_some() || self.pinned => {
                Resume { offset: self.length(), validator }
            }
            _ => Resume::default(),
        }
    }

    fn length(&self) -> u64 {
        self.part.metadata().map_or(0, |meta| meta.len())
    }

    fn progress_file(&self) -> PathBuf {
        self.part.with_added_extension("json")
    }
}

/// Repeats a request while its failure may pass.
pub fn retrying<T>(watch: &Watch, mut request: impl FnMut() -> Result<T, Refusal>) -> Result<T, Refusal> {
    let mut patience = Patience::default();
    loop {
        match request() {
            Err(refusal) if patience.wait_to_retry(&refusal, watch) => {}
            outcome => return outcome,
        }
    }
}

#[derive(Default)]
struct Patience {
    failures: u32,
}

impl Patience {
    /// False if it is time to give up.
    fn wait_to_retry(&mut self, refusal: &Refusal, watch: &Watch) -> bool {
        let backoff = FIRST_PAUSE * (1 << self.failures);
        let (cost, pause) = match refusal.retry {
            Retry::Never | Retry::Absent => return false,
            Retry::Stalled => (MAX_FAILURES / 2, backoff),
            Retry::Soon => (1, backoff),
            Retry::After(pause) => (1, pause.min(LONGEST_PAUSE)),
        };
        self.failures += cost;
        self.failures < MAX_FAILURES && watch.sleep(pause).is_ok()
    }
}

/// The first `most` bytes at `url`, and the URL after redirects. A refusal names the URL.
pub(super) fn read_whole(url: &str, most: u64, network: &Network, watch: &Watch) -> Result<(Vec<u8>, String), Refusal> {
    let read = || {
        let (stream, mut bytes) = (network.open(url, Resume::default(), watch)?, Vec::new());
        stream.data.take(most).read_to_end(&mut bytes)?;
        Ok((bytes, stream.url))
    };
    retrying(watch, read).map_err(|it| Refusal { answer: format!("{}: {}", redact(url), it.answer), ..it })
}
