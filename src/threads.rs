//! The pool of threads, which must also start where a login node allows a user only a few.

use std::sync::Once;
use std::sync::mpsc::{Sender, channel};

use rayon::{ThreadBuilder, ThreadPoolBuilder};

static START: Once = Once::new();

/// Call this before any parallel work. With no thread to be had, that work runs on the caller's.
pub fn start() {
    start_with(true);
}

/// The same from a thread that ends soon, and so can do none of the work itself.
pub fn start_early() {
    start_with(false);
}

fn start_with(may_work: bool) {
    START.call_once(|| {
        let wanted = std::thread::available_parallelism().map_or(1, usize::from);
        let mut waiting: Vec<_> = (0..wanted).map_while(|_| waiting_thread()).collect();
        if waiting.len() < wanted {
            // The limit is reached, and the commands that we run count against it too.
            waiting.truncate(waiting.len() / 4);
        }
        if !waiting.is_empty() {
            let pool = ThreadPoolBuilder::new().num_threads(waiting.len());
            let hand_over = |work: ThreadBuilder| {
                waiting[work.index()].send(work).map_err(|_| std::io::ErrorKind::BrokenPipe.into())
            };
            let _ = pool.spawn_handler(hand_over).build_global();
        }
    });
    if may_work {
        // This fails, as it should, if there is a pool by now.
        let _ = ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
    }
}

/// rayon cannot go on with fewer threads than it has asked for, so they are started before it asks.
fn waiting_thread() -> Option<Sender<ThreadBuilder>> {
    let (sender, receiver) = channel::<ThreadBuilder>();
    std::thread::Builder::new().spawn(move || receiver.recv().map(ThreadBuilder::run)).ok().map(|_| sender)
}

/// Does `work` on a thread of its own, or at once on this one if no other can be had.
pub fn spawn_or_run<'scope>(scope: &'scope std::thread::Scope<'scope, '_>, work: impl FnOnce() + Send + 'scope) {
    let shared = std::sync::Arc::new(std::sync::Mutex::new(Some(work)));
    let run = move || shared.lock().ok().and_then(|mut work| work.take()).into_iter().for_each(|work| work());
    if std::thread::Builder::new().spawn_scoped(scope, run.clone()).is_err() {
        run();
    }
}

/// For work that cannot do without a thread.
pub fn lacking(cause: std::io::Error) -> crate::error::Error {
    crate::error::Error::new(format!("cannot start a thread: {cause}"))
        .help("this machine allows you too few processes (`ulimit -u`); end some, or build with --job")
}
