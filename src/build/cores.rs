//! The cores of one build: one of its own, and more from the run's jobserver while they are idle.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::Allotment;
use super::relay::Parent;
use crate::event::{Event, Reporter};

pub struct Cores {
    jobserver: Option<(PathBuf, File)>,
    /// Whether the build's own core is free, and how many more it may still take.
    free: Mutex<(bool, usize)>,
    /// The most that it may take beside its own.
    most: usize,
}

/// Gives its core back when it is dropped.
pub struct Core<'a> {
    pool: &'a Cores,
    own: bool,
}

impl Cores {
    pub fn new(allotment: &Allotment) -> Self {
        let open = |path: &PathBuf| {
            Some((path.clone(), File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?))
        };
        let most = allotment.cores.saturating_sub(1);
        Self { jobserver: allotment.jobserver.as_ref().and_then(open), free: Mutex::new((true, most)), most }
    }

    pub fn jobserver(&self) -> Option<&Path> {
        self.jobserver.as_ref().map(|(path, _)| path.as_path())
    }

    /// A core for one more thread of work, the build's own first.
    pub fn take(&self) -> Option<Core<'_>> {
        let own = std::mem::take(&mut self.free.lock().unwrap_or_else(PoisonError::into_inner).0);
        if own { Some(Core { pool: self, own }) } else { self.take_another() }
    }

    /// A core for work that already runs on one.
    pub fn take_another(&self) -> Option<Core<'_>> {
        let mut free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        let has_token = || self.jobserver.as_ref().is_none_or(|(_, fifo)| (&*fifo).read_exact(&mut [0]).is_ok());
        (free.1 > 0 && has_token()).then(|| {
            free.1 -= 1;
            self.declare(free.1);
            Core { pool: self, own: false }
        })
    }

    /// The scheduler would otherwise take a token for lost while no process works on it.
    fn declare(&self, untaken: usize) {
        if self.jobserver.is_some() {
            Parent.report(Event::TokensHeld(self.most - untaken));
        }
    }

    /// Does `work` for each item, on as many cores as are idle, and keeps the order.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let (queue, results) = (Mutex::new(items.iter().enumerate()), Mutex::new(std::collections::BTreeMap::new()));
        let do_next = || {
            let next = queue.lock().unwrap_or_else(PoisonError::into_inner).next();
            next.map(|(index, item)| (index, work(item)))
                .map(|(index, result)| results.lock().unwrap_or_else(PoisonError::into_inner).insert(index, result))
                .is_some()
        };
        std::thread::scope(|scope| {
            for core in std::iter::from_fn(|| self.take_another()).take(items.len().saturating_sub(1)) {
                crate::threads::spawn_or_run(scope, || {
                    while do_next() {}
                    drop(core);
                });
            }
            while do_next() {}
        });
        results.into_inner().unwrap_or_else(PoisonError::into_inner).into_values().collect()
    }
}

impl Drop for Core<'_> {
    fn drop(&mut self) {
        let mut free = self.pool.free.lock().unwrap_or_else(PoisonError::into_inner);
        if self.own {
            free.0 = true;
        } else {
            free.1 += 1;
            // The scheduler makes up for a token that is lost.
            let _ = self.pool.jobserver.as_ref().map(|(_, fifo)| (&*fifo).write_all(b"+"));
            self.pool.declare(free.1);
        }
    }
}
