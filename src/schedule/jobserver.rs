//! The run's idle cores, as bytes in a FIFO: make's jobserver protocol.
//!
//! The runner takes one token for each core that a job holds, and the builds borrow the rest.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{CWD, Mode, OFlags};

use crate::error::{OnPath, Result};

/// A pipe holds at least this many bytes.
pub const MOST_CORES: usize = 4096;

pub struct Jobserver {
    path: PathBuf,
    fifo: File,
}

impl Jobserver {
    pub fn create(path: PathBuf, cores: usize) -> Result<Self> {
        rustix::fs::mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR).on("create", &path)?;
        let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let fifo = rustix::fs::open(&path, flags, Mode::empty()).on("open", &path)?.into();
        let jobserver = Self { path, fifo };
        jobserver.give(cores);
        Ok(jobserver)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn idle(&self) -> usize {
        rustix::io::ioctl_fionread(&self.fifo).unwrap_or(0) as usize
    }

    /// Takes up to `wanted` tokens without waiting.
    pub fn take(&self, wanted: usize) -> usize {
        (&self.fifo).read(&mut vec![0; wanted]).unwrap_or(0)
    }

    pub fn give(&self, tokens: usize) {
        // Only a FIFO that a build has flooded can be full, and then it lacks nothing.
        let _ = (&self.fifo).write(&vec![b'+'; tokens]);
    }

    /// Makes `unheld` tokens idle, for when no build can have borrowed any.
    pub fn reset(&self, unheld: usize) {
        self.trim(unheld);
        self.give(unheld.saturating_sub(self.idle()));
    }

    /// Takes away the idle tokens beyond `unheld`, such as those that came back after they were given up for lost.
    pub fn trim(&self, unheld: usize) {
        self.take(self.idle().saturating_sub(unheld));
    }
}

/// Finds the tokens that a process took with it when it was killed. Its build may well go on, and even succeed.
pub struct Census {
    next: Instant,
    /// How many tokens each of the last counts could not explain.
    unexplained: Vec<usize>,
}

impl Census {
    /// Counting reads all of `/proc`.
    const PAUSE: Duration = Duration::from_secs(1);
    /// A token is also unexplained between two of make's commands, so it must be missed several times in a row.
    const COUNTS: usize = 3;
    const PAUSE_IN_DOUBT: Duration = Duration::from_millis(150);

    pub fn new() -> Self {
        Self { next: Instant::now(), unexplained: Vec::new() }
    }

    /// How many of the tokens that are `out` are lost. `in_use` gives the most that the builds can be using.
    pub fn lost(&mut self, out: usize, in_use: impl FnOnce() -> usize) -> usize {
        if out == 0 {
            self.unexplained.clear();
        }
        if out == 0 || Instant::now() < self.next {
            return 0;
        }
        self.unexplained.push(out.saturating_sub(in_use()));
        let least = self.unexplained.iter().copied().min().unwrap_or(0);
        let is_settled = least == 0 || self.unexplained.len() == Self::COUNTS;
        self.next = Instant::now() + if is_settled { Self::PAUSE } else { Self::PAUSE_IN_DOUBT };
        if !is_settled {
            return 0;
        }
        self.unexplained.clear();
        least
    }
}

impl AsFd for Jobserver {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fifo.as_fd()
    }
}

/// The protocol has no limit for one client, so a build that may use only some of the cores gets a FIFO of its own,
/// which is filled from the shared one.
#[derive(Default)]
pub struct Loans(VecDeque<Loan>);

struct Loan {
    job: usize,
    fifo: Jobserver,
    lent: usize,
    most: usize,
}

impl Loans {
    pub fn open(&mut self, job: usize, most: usize, shared: &Jobserver) -> Result<PathBuf> {
        let fifo = Jobserver::create(shared.path.with_extension(job.to_string()), 0)?;
        let path = fifo.path.clone();
        self.0.push_front(Loan { job, fifo, lent: 0, most });
        Ok(path)
    }

    /// Takes back all that the job was lent, whatever became of the tokens.
    pub fn close(&mut self, job: usize, shared: &Jobserver) {
        self.0.iter().filter(|loan| loan.job == job).for_each(|loan| shared.give(loan.lent));
        self.0.retain(|loan| loan.job != job);
    }

    pub fn lent(&self) -> usize {
        self.0.iter().map(|loan| loan.lent).sum()
    }

    pub fn fifos(&self) -> impl Iterator<Item = &Jobserver> {
        self.0.iter().map(|loan| &loan.fifo)
    }

    /// Moves the tokens that lie unused back to the shared FIFO.
    pub fn recall(&mut self, shared: &Jobserver) {
        for loan in &mut self.0 {
            let unused = loan.fifo.take(loan.lent);
            loan.lent -= unused;
            shared.give(unused);
        }
    }

    /// Lends idle tokens, to each build first in its turn; or, when there are none, recalls the unused ones.
    pub fn balance(&mut self, shared: &Jobserver) {
        if self.0.is_empty() || shared.idle() == 0 {
            return self.recall(shared);
        }
        for loan in &mut self.0 {
            let more = shared.take(loan.most - loan.lent);
            loan.lent += more;
            loan.fifo.give(more);
        }
        self.0.rotate_left(1);
    }
}

/// The threads of our descendants that have no children. Each core that a build uses has one at least.
pub fn working_threads() -> usize {
    let all = crate::process::Status::descendants();
    let parents: std::collections::BTreeSet<u32> = all.iter().map(|process| process.parent).collect();
    all.iter().filter(|process| !parents.contains(&process.pid)).map(|process| process.threads).sum()
}
