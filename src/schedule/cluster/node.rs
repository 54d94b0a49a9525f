//! A batch job's own side: what it checks before it builds, and the note that it keeps for those who follow it.

use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rustix::fs::{FileType, Mode};

use super::kubernetes;
use super::ledger::{Edition, FORMAT, Note, Order, Record, Verdict};
use crate::env::Env;
use crate::error::{Error, Exit, OnPath, Result};
use crate::event::Event;
use crate::schedule::machine::Budget;
use crate::schedule::report::{self, End, Report, Trace, Watcher};

pub struct Node<'a> {
    folder: PathBuf,
    note: Mutex<Note>,
    /// The software is not for all to read, and so neither is what its build prints.
    is_restricted: bool,
    /// Also told of everything.
    printer: &'a dyn Watcher,
}

impl Order {
    /// Gives `None` if there is no job in `folder`.
    pub fn open(folder: &Path) -> Result<Option<Self>> {
        let order = Edition::read(folder).and_then(|edition| match edition {
            Some(edition) if edition != Edition::current() => Err(Error::new("another version of ebb queued this job")),
            _ => Self::read(folder),
        });
        order.map_err(|error| error.help("submit it again"))
    }

    fn check_inputs(&self, env: &Env) -> Result<()> {
        self.lua.check_unchanged(&self.task).map_err(|error| error.help("submit it again"))?;
        match self.variables.iter().find(|name| env.get(name).is_none()) {
            Some(name) => Err(Error::new(format!("the variable {name} of --pass-env-vars did not reach the job"))
                .help("submit it again with --job-option=--export=ALL")),
            None => Ok(()),
        }
    }

    /// What the batch system gave this job. What it was asked for counts, whatever the node looks like.
    pub fn budget(&self, env: &Env) -> Budget {
        let found = Budget::detect(env);
        let gpus = self.resources.most_gpus();
        Budget {
            cores: self.resources.cores.unwrap_or(found.cores),
            memory: self.resources.memory.unwrap_or(found.memory),
            gpus: if found.gpus.len() >= gpus {
                found.gpus
            } else {
                (0..gpus).map(|index| index.to_string()).collect()
            },
        }
    }
}

impl<'a> Node<'a> {
    pub fn new(folder: &Path, is_restricted: bool, env: &Env, printer: &'a dyn Watcher) -> Self {
        let hostname = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let host = env.get("SLURMD_NODENAME").or(env.get(kubernetes::NODE_NAME)).map_or(hostname, str::to_owned);
        let trace = Trace { started: Some(report::now()), ..Trace::default() };
        let note = Mutex::new(Note { format: FORMAT, host, trace, ..Note::default() });
        Self { folder: folder.to_owned(), note, is_restricted, printer }
    }

    /// The batch system made the job's output file, for all to read.
    pub fn close_output(&self) -> Result<()> {
        for stream in [std::io::stdout().as_fd(), std::io::stderr().as_fd()] {
            let is_file = rustix::fs::fstat(stream).is_ok_and(|file| FileType::from_raw_mode(file.st_mode).is_file());
            if self.is_restricted && is_file {
                rustix::fs::fchmod(stream, Mode::RUSR | Mode::WUSR).on("set the mode of", "the job's output")?;
            }
        }
        Ok(())
    }

    /// Refuses to build where the result would be wrong. Batch systems do not guarantee any of this.
    pub fn check(&self, order: &Order, env: &Env) -> Result<()> {
        let job = &order.task.job;
        if Verdict::read(&self.folder)?.is_some() {
            return Err(Error::new("this job was cancelled"));
        }
        if let Some(image) = order.image.as_ref().filter(|_| !is_in_container(env)) {
            return Err(Error::new(format!("the pool ignored the image {}", image.display()))
                .detail("the job started outside any Apptainer container")
                .help("ask the pool's administrator to enable the container universe, or leave out --job-image"));
        }
        job.target.runs_on(&crate::arch::host()).map_err(|error| Error {
            help: vec![format!("send its jobs to the right nodes with --job-constraint={}:EXPR", job.target.name)],
            ..error.within("the job landed on the wrong kind of node")
        })?;
        order.check_inputs(env)?;
        let missing = |what: String| {
            Error::new(what).exit(Exit::MissingDependency).help("submit again, with --robot, to build what is missing")
        };
        if let Some(need) = job.absent_dependency() {
            return Err(missing(format!("its dependency {} is not installed", need.module)));
        }
        // After a failed rebuild the old install is still there.
        for folder in order.after.iter().filter(|folder| folder.is_dir()) {
            if !Note::read(folder)?.and_then(|note| note.end).is_some_and(|end| end.is_success()) {
                return Err(missing(format!("the job that it waited for did not succeed: {}", folder.display())));
            }
        }
        Ok(())
    }

    /// Ends the job before its build.
    pub fn refuse(&self, error: Error) -> Report {
        let trace = self.note.lock().unwrap_or_else(PoisonError::into_inner).trace.clone();
        let report = Report { end: End::Failed(error), trace: Trace { ended: Some(report::now()), ..trace } };
        self.ended(0, &report);
        report
    }

    /// Tells those who follow the job that it is over. `unpushed` is why its install did not reach the cache.
    pub fn finish(&self, Report { mut end, trace }: Report, mut unpushed: Option<Error>) {
        // Anyone may read the note, and an error may quote a URL or the build's output.
        if let End::Failed(error) | End::Aborted(_, error) = &mut end {
            if self.is_restricted && trace.log.is_some() {
                error.details =
                    vec!["the software is restricted, so only the job's output and the log say more".into()];
            }
            redact(error);
        }
        unpushed.iter_mut().for_each(redact);
        self.update(|note| (note.trace, note.end, note.unpushed) = (trace, Some(end), unpushed));
    }

    fn update(&self, change: impl FnOnce(&mut Note)) {
        let mut note = self.note.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut note);
        if let Err(error) = note.write(&self.folder) {
            self.printer.event(0, Event::Warning(error.message));
        }
    }
}

fn redact(error: &mut Error) {
    let lines = error.details.iter_mut().chain(&mut error.help).chain([&mut error.message]);
    lines.for_each(|line| *line = crate::source::redact(line));
}

fn is_in_container(env: &Env) -> bool {
    ["APPTAINER_CONTAINER", "SINGULARITY_CONTAINER"].iter().any(|name| env.get(name).is_some())
}

impl Watcher for Node<'_> {
    fn started(&self, job: usize, time: f64) {
        self.update(|note| note.trace.started = Some(time));
        self.printer.started(job, time);
    }

    fn event(&self, job: usize, event: Event) {
        if matches!(event, Event::Step { .. } | Event::Log(_)) {
            self.update(|note| note.trace.record(&event));
        }
        self.printer.event(job, event);
    }

    fn ended(&self, job: usize, report: &Report) {
        self.printer.ended(job, report);
    }
}
