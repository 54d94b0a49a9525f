//! Waiting for a peer no longer than the timeout, and no longer than the user wants.

use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::event::Cancel;

const POLL: Duration = Duration::from_millis(50);

/// Blocking calls run on a thread of their own, which is left behind if the wait ends first.
#[derive(Clone)]
pub struct Watch {
    timeout: Duration,
    cancel: Cancel,
    /// Shared with its clones.
    timed_out: Arc<AtomicBool>,
}

impl Watch {
    pub fn new(timeout: Duration, cancel: &Cancel) -> Self {
        Self { timeout, cancel: cancel.clone(), timed_out: Arc::default() }
    }

    /// The same, but it has not timed out yet.
    pub fn anew(&self) -> Self {
        Self::new(self.timeout, &self.cancel)
    }

    /// With more patience. It counts as a clone.
    pub fn longer_by(&self, time: Duration) -> Self {
        Self { timeout: self.timeout + time, ..self.clone() }
    }

    /// For a caller that gets our errors back as mere text.
    pub fn has_timed_out(&self) -> bool {
        self.timed_out.load(Ordering::SeqCst)
    }

    pub fn check(&self) -> Result<()> {
        if self.cancel.is_requested() { Err(Error::new("interrupted")) } else { Ok(()) }
    }

    pub fn call<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
        self.call_with_progress(work, &AtomicU64::new(0))
    }

    /// The timeout starts again whenever `progress` changes.
    pub fn call_with_progress<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        progress: &AtomicU64,
    ) -> io::Result<T> {
        let (sender, receiver) = sync_channel(1);
        thread::Builder::new().spawn(move || drop(sender.send(work())))?;
        self.receive(&receiver, progress)?.ok_or_else(|| io::Error::other("the transfer ended unexpectedly"))
    }

    pub fn reader(&self, mut data: impl Read + Send + 'static) -> io::Result<Watched> {
        let (sender, chunks) = sync_channel(8);
        thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; 1 << 17];
            loop {
                let chunk = match data.read(&mut buffer) {
                    Ok(0) => return,
                    Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
                    read => read.map(|length| buffer[..length].to_vec()),
                };
                let failed = chunk.is_err();
                if sender.send(chunk).is_err() || failed {
                    return;
                }
            }
        })?;
        Ok(Watched { watch: self.clone(), chunks, current: Cursor::default() })
    }

    pub fn sleep(&self, time: Duration) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < time && !self.cancel.is_requested() {
            thread::sleep(POLL);
        }
        self.check()
    }

    /// For the sockets themselves. It is longer than ours, so that a stall is always reported by us.
    pub fn socket_timeout(&self) -> Duration {
        self.timeout + Duration::from_secs(5)
    }

    fn receive<T>(&self, receiver: &Receiver<T>, progress: &AtomicU64) -> io::Result<Option<T>> {
        let (mut start, mut seen) = (Instant::now(), 0);
        loop {
            if progress.load(Ordering::Relaxed) != seen {
                (start, seen) = (Instant::now(), progress.load(Ordering::Relaxed));
            }
            self.check().map_err(io::Error::other)?;
            match receiver.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout) if start.elapsed() < self.timeout => {}
                Err(RecvTimeoutError::Timeout) => {
                    self.timed_out.store(true, Ordering::SeqCst);
                    let text = format!("timed out: nothing came for {} s", self.timeout.as_secs_f64());
                    return Err(io::Error::new(ErrorKind::TimedOut, text));
                }
                received => return Ok(received.ok()),
            }
        }
    }
}

pub struct Watched {
    watch: Watch,
    chunks: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64
            && let Some(chunk) = self.watch.receive(&self.chunks, &AtomicU64::new(0))?
        {
            self.current = Cursor::new(chunk?);
        }
        self.current.read(buffer)
    }
}
