//! Runs the builder, ends it when it must not go on, and leaves no process of it behind.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process};

use super::builder::{self, Answer};
use super::relay::{self, Parent};
use super::sandbox::Isolation;
use super::task::Task;
use super::workspace::Workspace;
use crate::error::{Error, OnPath, Result, Shortage};
use crate::event::Cancel;
use crate::process::Status;
use crate::store::{Lease, Usage};

const MEMORY_POLL: Duration = Duration::from_secs(1);

pub struct Supervisor {
    pub binary: PathBuf,
    /// Of the builders so far.
    pub usage: Usage,
    cancel: Cancel,
}

impl Supervisor {
    pub fn new(binary: PathBuf, cancel: Cancel) -> Self {
        // Orphans of the build become our children, so that none escapes.
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        Self { binary, usage: Usage::default(), cancel }
    }

    /// Fails once the run has been asked to end.
    pub fn check(&self) -> Result<()> {
        if self.cancel.is_requested() { Err(Error::new("interrupted")) } else { Ok(()) }
    }

    /// When this returns, no process that the builder started is left.
    pub fn run(
        &mut self,
        task: &Task,
        workspace: &Workspace,
        isolation: Option<Isolation>,
        lease: Option<&Lease>,
    ) -> Result<Answer> {
        workspace.create(task)?;
        let (start, limit) = (Instant::now(), task.allotment.time_limit.map(Duration::from_secs));
        let in_time = || match limit.filter(|limit| start.elapsed() > *limit) {
            None => Ok(()),
            Some(limit) => Err(Error::new(format!(
                "timed out: it reached its time limit of {}",
                humantime::format_duration(limit)
            ))
            .for_lack_of(Shortage::Time)
            .detail(format!("log: {}", workspace.log.display()))
            .help("raise `time` in the recipe's `resources`, or --build-time")),
        };
        let (mut sampled, mut peak, mut stopped) = (start, 0, None);
        let watch = |_| {
            if sampled.elapsed() > MEMORY_POLL {
                sampled = Instant::now();
                peak = peak.max(Status::descendants().iter().map(|process| process.resident_bytes).sum());
            }
            let still_holds = || lease.filter(|lease| lease.is_lost()).map_or(Ok(()), Lease::prove);
            if let Err(error) = self.check().and_then(|()| still_holds()).and_then(|()| in_time()) {
                stopped = Some(error);
                kill_descendants();
            }
        };
        let input =
            builder::BuilderInput { task, workspace: workspace.clone(), isolation, binary: self.binary.clone() };
        let answer = relay::call::<Result<Answer>>(builder::ROLE, &input, Signal::KILL, &Parent, watch);
        reap_descendants();
        self.usage = usage_of_children(start, peak).on("measure", "the build")?;
        stopped.map_or(answer, Err)?
    }
}

fn kill_descendants() {
    for pid in Status::descendants().iter().filter_map(|process| Pid::from_raw(process.pid as i32)) {
        let _ = kill_process(pid, Signal::KILL);
    }
}

/// Ends whatever the build left running. Each orphan comes to us, so none is left once we have no child.
fn reap_descendants() {
    let give_up = Instant::now() + Duration::from_secs(10);
    while let Ok(reaped) = rustix::process::wait(WaitOptions::NOHANG)
        && Instant::now() < give_up
    {
        if reaped.is_none() {
            kill_descendants();
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

fn usage_of_children(start: Instant, sampled_peak: u64) -> std::io::Result<Usage> {
    // SAFETY: getrusage only fills in the structure, for which all zeros are valid.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage) == 0)
            .then_some(usage)
            .ok_or_else(std::io::Error::last_os_error)?
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Usage {
        wall_seconds: start.elapsed().as_secs_f64(),
        cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        peak_memory: sampled_peak.max(usage.ru_maxrss as u64 * 1024),
    })
}
