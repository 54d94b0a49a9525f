//! A batch job's own side: what it checks before it builds, and the note that it keeps for those who follow it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::ledger::{Edition, FORMAT, Note, Order, Record, Verdict};
use crate::easyblock::Library;
use crate::env::Env;
use crate::error::{Error, Exit, Result};
use crate::event::Event;
use crate::recipe::Recipe;
use crate::schedule::machine::Budget;
use crate::schedule::report::{self, End, Report, Trace, Watcher};

pub struct Node<'a> {
    folder: PathBuf,
    note: Mutex<Note>,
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

    /// What the Lua that builds `recipe` adds to its inputs.
    pub fn lua_of(recipe: &Recipe, library: &Library) -> Result<BTreeMap<String, String>> {
        let mut lua = library.toolchain_identity()?.inputs.clone();
        for part in recipe.parts() {
            lua.extend(
                library.get(&part.easyblock)?.into_iter().flat_map(|block| library.identity_of(block).inputs.clone()),
            );
        }
        Ok(lua)
    }

    /// The install would otherwise be recorded, and pushed, as made from what the submitter had.
    fn check_inputs(&self, env: &Env) -> Result<()> {
        let now = Self::lua_of(&self.task.job.recipe, &Library::new(&self.task.options.easyblock_paths)?)?;
        let changed = now.keys().chain(self.lua.keys()).filter(|name| now.get(*name) != self.lua.get(*name));
        let changed: BTreeSet<String> = changed.cloned().collect();
        if !changed.is_empty() {
            return Err(Error::new("its easyblocks have changed since it was submitted")
                .details(changed)
                .help("submit it again"));
        }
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
    pub fn new(folder: &Path, env: &Env, printer: &'a dyn Watcher) -> Self {
        let hostname = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let host = env.get("SLURMD_NODENAME").map_or(hostname, str::to_owned);
        let trace = Trace { started: Some(report::now()), ..Trace::default() };
        Self { folder: folder.to_owned(), note: Mutex::new(Note { format: FORMAT, host, trace, end: None }), printer }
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

    fn update(&self, change: impl FnOnce(&mut Note)) {
        let mut note = self.note.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut note);
        if let Err(error) = note.write(&self.folder) {
            self.printer.event(0, Event::Warning(error.message));
        }
    }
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
        let mut end = report.end.clone();
        // Anyone may read the note, and a failed command may quote a URL.
        if let End::Failed(error) | End::Aborted(_, error) = &mut end {
            let lines = error.details.iter_mut().chain(&mut error.help).chain([&mut error.message]);
            lines.for_each(|line| *line = crate::source::redact(line));
        }
        self.update(|note| (note.trace, note.end) = (report.trace.clone(), Some(end)));
        self.printer.ended(job, report);
    }
}
