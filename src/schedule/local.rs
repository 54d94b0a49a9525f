//! Runs a plan's work on this machine: sources on a few threads, and each build on one of its own.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::gpus::{self, Gpus, Grant};
use super::jobserver::{self, Census, Jobserver, Loans};
use super::machine::Budget;
use super::policy::{Choice, Policy, Room};
use super::report::{self, Abort, End, Report, Trace, Watcher};
use super::sizing::Size;
use crate::build::{Allotment, Outcome};
use crate::error::{OnPath, Result, Shortage};
use crate::event::{Cancel, Event, Reporter};
use crate::plan::{Job, Work};

pub const DOWNLOADS_AT_ONCE: usize = 4;
/// How long a token must lie untouched before it counts as one that no running build wants.
const GRACE: Duration = Duration::from_millis(5);
/// How often idle tokens move between the shared FIFO and those of builds with a limit.
const LOAN_TERM: Duration = Duration::from_millis(25);
/// How often lost tokens are looked for, and a request to stop is noticed. Nothing else waits for it.
const TICK: Duration = Duration::from_millis(200);

/// The two halves of a job.
pub trait Builder: Sync {
    type Supply: Send;

    /// Gets what the job needs from the network. It may run long before the job's dependencies are there.
    fn supply(&self, job: &Job, reporter: &dyn Reporter, cancel: &Cancel) -> Result<Self::Supply>;

    /// The job whose result this one may share. This one waits until that has ended, or says that it cannot be shared.
    fn leader(&self, job: usize) -> Option<usize>;

    fn build(&self, job: &Job, supply: Self::Supply, allotment: Allotment, reporter: &dyn Reporter) -> Outcome;
}

pub struct Local<'a, B> {
    pub work: &'a Work,
    pub sizes: &'a [Size],
    pub budget: &'a Budget,
    /// Whether builds still start after a failure.
    pub keep_going: bool,
    pub builder: &'a B,
    pub watcher: &'a dyn Watcher,
    pub cancel: &'a Cancel,
}

enum Message<S> {
    Supplied(usize, Result<S>),
    Unshareable(usize),
    Built(usize, Outcome),
}

/// What the threads share with the loop.
struct Shared<S> {
    mail: mpsc::Sender<Message<S>>,
    /// Written to after each message, so that the loop can wait for messages and tokens at once.
    bell: UnixStream,
    traces: Vec<Mutex<Trace>>,
    over: Vec<AtomicBool>,
    by_urgency: Vec<usize>,
    next_to_supply: AtomicUsize,
    stop_supplying: Cancel,
    /// For each job, the tokens that its builder says it holds.
    tokens_held: Vec<AtomicUsize>,
}

impl<S> Shared<S> {
    fn send(&self, message: Message<S>) {
        // Both fail only when the loop is over, or has been rung often enough.
        let _ = self.mail.send(message);
        let _ = (&self.bell).write(&[0]);
    }

    fn trace(&self, job: usize) -> MutexGuard<'_, Trace> {
        self.traces[job].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<B: Builder> Local<'_, B> {
    /// Gives one report for each job.
    pub fn run(&self) -> Result<Vec<Report>> {
        let folder =
            tempfile::Builder::new().prefix("ebb-").tempdir().on("create a folder in", std::env::temp_dir())?;
        let budget = Room { cores: self.budget.cores, memory: self.budget.memory, gpus: self.budget.gpus.len() };
        let mut policy = Policy::new(budget, self.sizes.iter().map(|size| size.demand).collect(), &self.work.waits_for);
        let (bell, ear) = UnixStream::pair().on("create", "a socket")?;
        bell.set_nonblocking(true).and_then(|()| ear.set_nonblocking(true)).on("set up", "a socket")?;
        let (mail, inbox) = mpsc::channel();
        let jobs = || 0..self.work.jobs.len();
        jobs().filter_map(|job| Some((job, self.builder.leader(job)?))).for_each(|(job, its)| policy.follow(job, its));
        let shared = Shared {
            mail,
            bell,
            traces: jobs().map(|_| Mutex::default()).collect(),
            over: jobs().map(|_| AtomicBool::new(false)).collect(),
            by_urgency: policy.by_urgency(),
            next_to_supply: AtomicUsize::new(0),
            stop_supplying: Cancel::default(),
            tokens_held: jobs().map(|_| AtomicUsize::new(0)).collect(),
        };
        let mut state = State {
            local: self,
            shared: &shared,
            policy,
            tokens: Jobserver::create(folder.path().join("cores"), budget.cores)?,
            loans: Loans::default(),
            in_hand: 0,
            offered_at: None,
            census: Census::new(),
            gpus: Gpus::new(&self.budget.gpus, folder.path())?,
            supplies: jobs().map(|_| None).collect(),
            reports: jobs().map(|_| None).collect(),
            running: 0,
            open: jobs().len(),
            failed: false,
            began: Instant::now(),
        };
        thread::scope(|scope| {
            for at in 0..DOWNLOADS_AT_ONCE.min(jobs().len()) {
                match thread::Builder::new().spawn_scoped(scope, || self.supply_all(&shared)) {
                    Err(cause) if at == 0 => return Err(crate::threads::lacking(cause)),
                    _ => {}
                }
            }
            while state.running > 0 || (state.open > 0 && !state.is_stopping()) {
                state.count_tokens();
                let wait = state.start_jobs(scope);
                state.sleep(&ear, wait);
                inbox.try_iter().for_each(|message| state.receive(message));
            }
            shared.stop_supplying.request();
            Ok(())
        })?;
        let cancelled = || Report { end: End::Cancelled, trace: Trace::default() };
        Ok(state.reports.into_iter().map(|report| report.unwrap_or_else(cancelled)).collect())
    }

    fn reporter<'a>(&'a self, shared: &'a Shared<B::Supply>, job: usize) -> impl Reporter + 'a {
        move |event: Event| {
            shared.trace(job).record(&event);
            self.watcher.event(job, event);
        }
    }

    fn supply_all(&self, shared: &Shared<B::Supply>) {
        while let Some(&job) = shared.by_urgency.get(shared.next_to_supply.fetch_add(1, Ordering::SeqCst))
            && !shared.stop_supplying.is_requested()
        {
            if !shared.over[job].load(Ordering::SeqCst) {
                let reporter = self.reporter(shared, job);
                let supply = self.builder.supply(&self.work.jobs[job], &reporter, &shared.stop_supplying);
                shared.send(Message::Supplied(job, supply));
            }
        }
    }
}

enum Awaited {
    Message,
    Token,
    Grace,
}

struct State<'a, B: Builder> {
    local: &'a Local<'a, B>,
    shared: &'a Shared<B::Supply>,
    policy: Policy,
    tokens: Jobserver,
    loans: Loans,
    /// Tokens gathered for the next job.
    in_hand: usize,
    /// Since when idle tokens have been on offer to the running builds.
    offered_at: Option<Instant>,
    census: Census,
    gpus: Gpus,
    supplies: Vec<Option<B::Supply>>,
    reports: Vec<Option<Report>>,
    running: usize,
    open: usize,
    failed: bool,
    began: Instant,
}

impl<'a, B: Builder> State<'a, B> {
    fn is_stopping(&self) -> bool {
        self.local.cancel.is_requested() || (self.failed && !self.local.keep_going)
    }

    fn count_tokens(&mut self) {
        let unheld = self.policy.free_cores().saturating_sub(self.in_hand + self.loans.lent());
        if self.running == 0 {
            return self.tokens.reset(unheld);
        }
        self.tokens.trim(unheld);
        let in_use = || {
            let declared: usize = self.shared.tokens_held.iter().map(|held| held.load(Ordering::SeqCst)).sum();
            // Each build's first thread needs no token.
            declared + jobserver::working_threads().saturating_sub(self.running)
        };
        self.tokens.give(self.census.lost(unheld.saturating_sub(self.tokens.idle()), in_use));
    }

    fn start_jobs<'scope>(&mut self, scope: &'scope Scope<'scope, 'a>) -> Awaited {
        while let Some(Choice { job, yields }) = self.policy.choose(self.began.elapsed().as_secs_f64())
            && !self.is_stopping()
        {
            self.loans.recall(&self.tokens);
            if yields && self.in_hand == 0 {
                if self.tokens.idle() == 0 {
                    self.offered_at = None;
                    return Awaited::Token;
                } else if self.offered_at.get_or_insert_with(Instant::now).elapsed() < GRACE {
                    return Awaited::Grace;
                }
            }
            let cores = self.policy.holds(job).cores;
            self.in_hand += self.tokens.take(cores.saturating_sub(self.in_hand));
            if self.in_hand < cores {
                return Awaited::Token;
            }
            self.in_hand -= cores;
            self.start(job, scope);
        }
        self.tokens.give(std::mem::take(&mut self.in_hand));
        self.loans.balance(&self.tokens);
        Awaited::Message
    }

    fn start<'scope>(&mut self, job: usize, scope: &'scope Scope<'scope, 'a>) {
        let (local, shared) = (self.local, self.shared);
        let Some(supply) = self.supplies[job].take() else { unreachable!("the policy chooses only supplied jobs") };
        let (allotment, gpu_locks) = self.allot(job);
        self.policy.start(job, self.began.elapsed().as_secs_f64());
        self.running += 1;
        shared.trace(job).started = Some(report::now());
        local.watcher.started(job, report::now());
        crate::threads::spawn_or_run(scope, move || {
            let _gpus = gpus::hold(&gpu_locks);
            let reporter = |event: Event| match event {
                Event::TokensHeld(count) => shared.tokens_held[job].store(count, Ordering::SeqCst),
                Event::Unshareable => shared.send(Message::Unshareable(job)),
                other => local.reporter(shared, job).report(other),
            };
            let outcome = local.builder.build(&local.work.jobs[job], supply, allotment, &reporter);
            shared.tokens_held[job].store(0, Ordering::SeqCst);
            shared.send(Message::Built(job, outcome));
        });
    }

    /// Also gives the locks of the GPUs that the job has alone.
    fn allot(&mut self, job: usize) -> (Allotment, Vec<PathBuf>) {
        let Size { request, demand, cores } = self.local.sizes[job];
        let Grant { names, locks } = self.gpus.grant(job, &request);
        let (owned, test_gpu_locks) = if request.owned_gpus() > 0 { (locks, Vec::new()) } else { (Vec::new(), locks) };
        let jobserver = match demand.borrows {
            // If its FIFO cannot be made, it works on the one core that it holds.
            true if cores < self.local.budget.cores => self.loans.open(job, cores - 1, &self.tokens).ok(),
            borrows => borrows.then(|| self.tokens.path().to_owned()),
        };
        let cores = if jobserver.is_some() { cores } else { cores.min(demand.holds.cores) };
        let allotment = Allotment {
            memory: request.memory.or(Some(self.local.budget.memory)),
            jobserver,
            test_gpu_locks,
            ..request.allot(cores, &names)
        };
        (allotment, owned)
    }

    fn sleep(&self, mut ear: &UnixStream, wait: Awaited) {
        let mut sources = vec![PollFd::new(ear, PollFlags::IN)];
        if matches!(wait, Awaited::Token) {
            sources.extend(self.loans.fifos().chain([&self.tokens]).map(|fifo| PollFd::new(fifo, PollFlags::IN)));
        }
        let longest = match wait {
            Awaited::Grace => GRACE,
            Awaited::Message if self.loans.fifos().next().is_some() => LOAN_TERM,
            _ => TICK,
        };
        // A signal or an empty socket only brings the next round sooner.
        let _ = poll(&mut sources, Timespec::try_from(longest).ok().as_ref());
        let _ = ear.read(&mut [0; 4096]);
        if self.is_stopping() {
            self.shared.stop_supplying.request();
        }
    }

    fn receive(&mut self, message: Message<B::Supply>) {
        match message {
            Message::Supplied(job, _) if self.reports[job].is_some() || self.is_stopping() => {}
            Message::Supplied(job, Ok(supply)) => {
                self.supplies[job] = Some(supply);
                self.policy.supplied(job);
            }
            Message::Supplied(job, Err(error)) => self.end(job, End::Failed(error)),
            Message::Unshareable(job) => self.policy.release_followers(job),
            Message::Built(job, Outcome { result, usage }) => {
                self.running -= 1;
                // Kept in hand, so that a waiting job need not race the running builds for these cores.
                self.in_hand += self.policy.holds(job).cores;
                self.gpus.release(job);
                self.loans.close(job, &self.tokens);
                self.shared.trace(job).usage = usage;
                let end = match result {
                    Ok(done) => End::Done(done),
                    Err(_) if self.local.cancel.is_requested() => End::Cancelled,
                    Err(error) if error.ran_out_of == Some(Shortage::Time) => End::Aborted(Abort::TimedOut, error),
                    Err(error) => End::Failed(error),
                };
                self.end(job, end);
                if self.policy.choose(self.began.elapsed().as_secs_f64()).is_some_and(|choice| choice.yields) {
                    self.tokens.give(std::mem::take(&mut self.in_hand));
                    self.offered_at = None;
                }
            }
        }
    }

    fn end(&mut self, job: usize, end: End) {
        let (success, cancelled) = (end.is_success(), matches!(end, End::Cancelled));
        self.close(job, end);
        if success {
            return self.policy.succeeded(job);
        }
        self.failed = true;
        for lost in self.policy.failed(job) {
            let cause = self.local.work.jobs[job].module.to_string();
            self.close(lost, if cancelled { End::Cancelled } else { End::Skipped(cause) });
        }
    }

    fn close(&mut self, job: usize, end: End) {
        self.shared.over[job].store(true, Ordering::SeqCst);
        self.supplies[job] = None;
        self.open -= 1;
        let trace = Trace { ended: Some(report::now()), ..self.shared.trace(job).clone() };
        let report = Report { end, trace };
        self.local.watcher.ended(job, &report);
        self.reports[job] = Some(report);
    }
}
