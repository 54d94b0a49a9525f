//! The time and memory that loading one file may take, whatever runs meanwhile.
//!
//! The allocator counts each thread's memory, and a watchdog its processor time. Interpreters call `check`, so that
//! they can fail with a line number and other files still load. Code that cannot, such as Lua's pattern matcher, is
//! stopped a little later by ending the process.

use std::cell::Cell;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::error::{Error, Result};

pub const MAX_BYTES: usize = 128 << 20;
const MAX_TIME: Duration = Duration::from_secs(2);
const FINAL_BYTES: isize = 2 * MAX_BYTES as isize;
const FINAL_TIME: Duration = Duration::from_secs(3);
const UNBOUNDED: isize = isize::MAX / 2;

thread_local! {
    /// What this thread may still allocate before the process ends.
    static BYTES_LEFT: Cell<isize> = const { Cell::new(UNBOUNDED) };
    static IS_LATE: Arc<AtomicBool> = Arc::default();
}

struct Load {
    file: String,
    /// The loading thread's processor time. Unlike the wall clock, it stands still while a busy machine runs others.
    clock: libc::clockid_t,
    /// What the clock said when the watchdog first saw this load. Most end before it does.
    start: Option<Duration>,
    is_late: Arc<AtomicBool>,
}

struct Loads {
    running: Vec<Load>,
    has_watchdog: bool,
}

fn loads() -> MutexGuard<'static, Loads> {
    static LOADS: Mutex<Loads> = Mutex::new(Loads { running: Vec::new(), has_watchdog: false });
    LOADS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work`, which must stay on this thread and not call `bounded` again. Messages call it `file`.
pub fn bounded<T>(file: String, work: impl FnOnce() -> T) -> T {
    struct End(libc::clockid_t);
    impl Drop for End {
        fn drop(&mut self) {
            BYTES_LEFT.set(UNBOUNDED);
            loads().running.retain(|load| load.clock != self.0);
            IS_LATE.with(|is_late| is_late.store(false, Ordering::Relaxed));
        }
    }
    let (end, mut loads) = (End(own_clock()), loads());
    loads.running.push(Load { file, clock: end.0, start: None, is_late: IS_LATE.with(Arc::clone) });
    loads.has_watchdog = loads.has_watchdog || std::thread::Builder::new().spawn(watch).is_ok();
    drop(loads);
    BYTES_LEFT.set(FINAL_BYTES);
    work()
}

/// Fails once the load on this thread has used up its time or its memory.
pub fn check() -> Result<()> {
    expect_room(0)
}

/// Like `check`, before making a value of this size in one piece.
pub fn expect_room(bytes: usize) -> Result<()> {
    if bytes.saturating_add(MAX_BYTES) > BYTES_LEFT.get().unsigned_abs() {
        return Err(too_large());
    }
    if IS_LATE.with(|is_late| is_late.load(Ordering::Relaxed)) { Err(too_slow()) } else { Ok(()) }
}

/// For the allocator. `bytes` is negative for what is freed.
#[inline]
pub fn count(bytes: isize) {
    let left = BYTES_LEFT.get() - bytes;
    BYTES_LEFT.set(left);
    if left < 0 {
        out_of_memory();
    }
}

#[cold]
fn out_of_memory() {
    BYTES_LEFT.set(UNBOUNDED);
    if let Some(load) = loads().running.iter().find(|load| load.clock == own_clock()) {
        end_process(load, too_large());
    }
}

pub fn too_large() -> Error {
    Error::new(format!("loading needs more than {} MB of memory", MAX_BYTES >> 20))
        .help("look for a string or a list that keeps growing, or a large one that is used many times")
}

fn too_slow() -> Error {
    Error::new(format!("loading takes more than {} seconds", MAX_TIME.as_secs()))
        .help("look for a loop that never ends, or a pattern with many `*`, `+`, `-` and `?`")
}

fn watch() {
    loop {
        std::thread::sleep(Duration::from_millis(50));
        let mut loads = loads();
        if loads.running.is_empty() {
            loads.has_watchdog = false;
            return;
        }
        for load in &mut loads.running {
            let now = read(load.clock);
            let spent = now.saturating_sub(*load.start.get_or_insert(now));
            load.is_late.store(spent > MAX_TIME, Ordering::Relaxed);
            if spent > FINAL_TIME {
                end_process(load, too_slow());
            }
        }
    }
}

fn end_process(load: &Load, error: Error) -> ! {
    let _ = writeln!(std::io::stderr(), "error: {}", error.clone().within(&load.file));
    std::process::exit(error.exit as i32)
}

fn own_clock() -> libc::clockid_t {
    let mut clock = 0;
    // SAFETY: the thread is this one, and the call only writes to `clock`.
    unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
    clock
}

fn read(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes to `time`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
