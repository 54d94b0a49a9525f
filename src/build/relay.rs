//! Starting another ebb process with a request, and hearing its events and its answer.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ExitCode, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, OnPath, Result};
use crate::event::{Event, Reporter};

const TICK: Duration = Duration::from_millis(50);

#[derive(Serialize, Deserialize)]
enum Message<A> {
    Event(Event),
    Answer(A),
}

/// Reports to the process that started this one.
pub struct Parent;

impl Reporter for Parent {
    fn report(&self, event: Event) {
        send(&Message::<()>::Event(event));
    }
}

fn send<A: Serialize>(message: &Message<A>) {
    // A parent that has gone sends a signal, which is handled elsewhere.
    if let Ok(line) = serde_json::to_string(message) {
        let _ = writeln!(std::io::stdout().lock(), "{line}");
    }
}

/// The main function of a process that `call` started.
pub fn serve<R: DeserializeOwned, A: Serialize>(work: fn(R) -> A) -> ExitCode {
    // Started through /proc/self/exe, it would be listed as `exe`.
    let _ = rustix::thread::set_name(c"ebb");
    crate::process::leave_terminal();
    let Ok(request) = serde_json::from_reader(BufReader::new(std::io::stdin())) else { return ExitCode::FAILURE };
    send(&Message::Answer(work(request)));
    ExitCode::SUCCESS
}

/// Runs this binary as `role` in a process group of its own. It gets `orphaned` if the calling thread ends.
/// `watch` is called often, and may signal the process.
pub fn call<A: DeserializeOwned + Send + 'static>(
    role: &str,
    request: &impl Serialize,
    orphaned: Signal,
    reporter: &dyn Reporter,
    mut watch: impl FnMut(Pid),
) -> Result<A> {
    let mut child = start(role, request, orphaned)?;
    let (sender, messages) = mpsc::channel::<Message<A>>();
    let lines =
        child.stdout.take().map(BufReader::new).into_iter().flat_map(BufRead::lines).map_while(|line| line.ok());
    let read = move || {
        lines.filter_map(|line| serde_json::from_str(&line).ok()).try_for_each(|message| sender.send(message).ok())
    };
    if let Err(cause) = std::thread::Builder::new().spawn(read) {
        let _ = rustix::process::kill_process(Pid::from_child(&child), orphaned);
        return child.wait().on("wait for", role).and(Err(crate::threads::lacking(cause)));
    }
    let answer = loop {
        match messages.recv_timeout(TICK) {
            Ok(Message::Event(event)) => reporter.report(event),
            Ok(Message::Answer(answer)) => break Some(answer),
            Err(RecvTimeoutError::Disconnected) => break None,
            Err(RecvTimeoutError::Timeout) => {}
        }
        watch(Pid::from_child(&child));
    };
    let status = child.wait().on("wait for", role)?;
    answer.ok_or_else(|| {
        let cause = if crate::process::exit_code(status) == 128 + libc::SIGKILL {
            "it was killed, perhaps for lack of memory"
        } else {
            "it was told to stop, by a user, a batch system or a command of the build"
        };
        Error::new(format!("the build's process ended early ({status})"))
            .help(format!("{cause}; run the same command again"))
    })
}

fn start(role: &str, request: &impl Serialize, orphaned: Signal) -> Result<Child> {
    // This path holds even if the binary is replaced while we run.
    let mut command = crate::process::inheriting("/proc/self/exe".as_ref());
    let request = serde_json::to_string(request).on("write", "the job")?;
    command.arg0("ebb").arg(role).process_group(0).stdin(crate::process::input(&request)?).stdout(Stdio::piped());
    let parent = rustix::process::getpid();
    let watch_parent = move || {
        rustix::process::set_parent_process_death_signal(Some(orphaned))?;
        if rustix::process::getppid() == Some(parent) { Ok(()) } else { Err(std::io::ErrorKind::Interrupted.into()) }
    };
    // SAFETY: the closure only makes system calls.
    unsafe { command.pre_exec(watch_parent) };
    command.spawn().on("start", "another ebb process")
}
