//! What the engine tells whoever is watching, and how it is told to stop.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::error::{Error, Result};
use crate::rehearsal::Shown;

/// Something that happened. A reporter is handed out for one job, so events do not name theirs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Note(String),
    Warning(String),
    /// Under `-x`, the next thing that the build would do.
    Rehearsed(Shown),
    DownloadStarted {
        file: String,
        size: Option<u64>,
    },
    DownloadProgress {
        file: String,
        bytes: u64,
    },
    DownloadEnded {
        file: String,
        ok: bool,
    },
    /// Another run holds the install's lock.
    Waiting {
        holder: String,
    },
    /// How many of the jobserver's tokens the builder itself now holds, for tools that cannot take their own.
    TokensHeld(usize),
    /// The build has turned out to be for its own target alone, so no other need wait to share it.
    Unshareable,
    /// Under `--trace`, lines of the build's log.
    Output(String),
    /// The last line of the log so far. It comes a few times a second at most.
    Latest(String),
    /// The build's log has been opened.
    Log(PathBuf),
    /// A step began; `detail` names the component, as in `six 1.16.0 (3/12)`.
    Step {
        step: String,
        detail: Option<String>,
    },
}

pub trait Reporter: Send + Sync {
    fn report(&self, event: Event);

    fn note(&self, text: String) {
        self.report(Event::Note(text));
    }

    fn warn(&self, text: String) {
        self.report(Event::Warning(text));
    }
}

impl<F: Fn(Event) + Send + Sync> Reporter for F {
    fn report(&self, event: Event) {
        self(event);
    }
}

/// A request to stop, shared between a signal handler and the work that polls it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(pub Arc<AtomicBool>);

impl Cancel {
    pub fn request(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// From here on the first Ctrl-C, TERM or HUP only makes this request; a second one ends the process.
    pub fn catch_signals(&self) -> Result<()> {
        // Under nohup, HUP is ignored and must stay so.
        for signal in [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|signal| *signal != SIGHUP || !is_ignored(*signal)) {
            signal_hook::flag::register_conditional_default(signal, self.0.clone())
                .and_then(|_| signal_hook::flag::register(signal, self.0.clone()))
                .map_err(|cause| Error::new(format!("cannot catch signal {signal}: {cause}")))?;
        }
        Ok(())
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: with no new action, sigaction only fills in `old`.
    unsafe {
        let mut old: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut old) == 0 && old.sa_sigaction == libc::SIG_IGN
    }
}
