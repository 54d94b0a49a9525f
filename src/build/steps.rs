//! The steps of one part, in their fixed order.

use std::fs::File;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::builder::Build;
use super::log::Log;
use super::part::{Kind, Part, Scope};
use super::relay::Parent;
use super::saved::Saved;
use super::{Step, diagnosis, edits, unpack};
use crate::env::EnvOp;
use crate::error::{Error, Exit, OnPath, Result, Shortage};
use crate::event::{Event, Reporter};
use crate::recipe::Value;
use crate::rehearsal::Shown;

impl Build {
    /// Whether `--stop` lets the build get as far as `step`.
    pub fn reaches(&self, step: Step) -> bool {
        self.task.options.stop.is_none_or(|stop| step <= stop)
    }

    /// Announces and times a step of the whole job, and names it in its errors.
    pub fn step(&self, step: Step, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.step_of(step, Kind::Main, None, &self.log, work)
    }

    fn step_of(
        &self,
        step: Step,
        kind: Kind,
        label: Option<String>,
        log: &Log,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (name, start) = (step.name(), Instant::now());
        let title = format!("{name} step{}", label.as_ref().map(|label| format!(" of {label}")).unwrap_or_default());
        log.line_with_time(format_args!("== {title}"));
        if !self.shows(|_| Shown::Step { step: name.clone(), part: label.clone() }) && kind != Kind::Extension {
            Parent.report(Event::Step { step: name, detail: label });
        }
        let result = work();
        log.line_with_time(format_args!("== {title} took {:.1} s", start.elapsed().as_secs_f64()));
        let exit = if kind == Kind::Extension && step > Step::Patch { Exit::ExtensionsStep } else { step.exit() };
        // The extension's own error names its step already.
        result.map_err(|error| if step == Step::Extensions { error } else { error.within(title) }.or_exit(exit))
    }

    /// Other builds wait for the GPUs until the result is dropped.
    pub fn wait_for_test_gpus(&self) -> Result<Vec<File>> {
        let lock = |path| File::open(path).and_then(|file| file.lock().map(|()| file)).on("lock", path);
        self.task.allotment.test_gpu_locks.iter().map(lock).collect()
    }
}

impl Part {
    pub fn reaches(&self, step: Step) -> bool {
        self.shared().reaches(step)
    }

    pub fn skips(&self, step: Step) -> Result<bool> {
        let is_this = |name: &String| <Step as clap::ValueEnum>::from_str(name, true) == Ok(step);
        Ok(!self.reaches(step) || self.texts("skipsteps")?.iter().any(is_this))
    }

    fn has_nothing_to_do(&self, step: Step) -> bool {
        let empty = match step {
            Step::Ready => !self.scope.raw("build_info_msg").is_true(),
            Step::Patch => self.scope.component().patches.is_empty(),
            Step::Configure | Step::Build | Step::Test | Step::Install => !self.has(&format!("steps.{}", step.name())),
            _ => false,
        };
        empty && self.shared().task.options.hooks.is_none()
    }

    /// Runs a step of this part between its hooks, unless the recipe skips it.
    pub fn step(&self, step: Step, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.rest_of_step(step, || self.step_hook("pre", step).and_then(|()| work()))
    }

    /// The same without the hook before it, which the run that is resumed has called.
    pub fn rest_of_step(&self, step: Step, work: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.skips(step)? || self.has_nothing_to_do(step) {
            return Ok(());
        }
        let Scope { kind, log, .. } = &*self.scope;
        self.shared()
            .step_of(step, *kind, self.scope.label(), log, || work().and_then(|()| self.step_hook("post", step)))
    }

    fn step_hook(&self, when: &str, step: Step) -> Result<()> {
        if self.scope.kind == Kind::Main { self.hook(&format!("{when}_{}_hook", step.name())) } else { Ok(()) }
    }

    /// Builds and installs the main package or a component. `installed` is what the parts before it add to the
    /// environment.
    pub fn build(&self, installed: &[EnvOp]) -> Result<()> {
        self.for_each_round(|_| {
            self.get_ready()?;
            self.unpack_and_prepare(installed)?;
            self.rehearse_prefetch()?;
            self.compile_and_install()
        })
    }

    /// Calls `round` for each of the part's builds, and tells it whether that is the first. All but the first start
    /// with no sources and with the recipe's parameters, so `round` must call the hooks that change those.
    pub fn for_each_round(&self, round: impl Fn(bool) -> Result<()>) -> Result<()> {
        round(true)?;
        while self.reaches(Step::Install) && self.next_round()? {
            unpack::discard(self)?;
            self.ctx.get::<mlua::Table>("params")?.clear()?;
            self.ctx.set("state", self.runtime.lua.create_table()?)?;
            round(false)?;
        }
        Ok(())
    }

    /// A part is built for each item of a list-valued option, and for each of those once for each item of `ctx:each`.
    fn next_round(&self) -> Result<bool> {
        if !super::context::next_variant(&self.ctx)? {
            let next = self.scope.iteration.load(Ordering::Relaxed) + 1;
            if next >= self.scope.iterations() || self.scope.kind == Kind::Main && self.shared().round().is_some() {
                return Ok(false);
            }
            self.scope.iteration.store(next, Ordering::Relaxed);
        }
        self.ctx.set("iteration", self.ctx.get::<usize>("iteration")? + 1)?;
        Ok(true)
    }

    pub fn get_ready(&self) -> Result<()> {
        if self.scope.kind != Kind::Main {
            return Ok(());
        }
        self.step(Step::Ready, || {
            if self.ctx.get::<usize>("iteration")? == 1 {
                self.texts("build_info_msg")?.into_iter().for_each(|text| Parent.note(text.trim().to_owned()));
            }
            Ok(())
        })
    }

    pub fn compile_and_install(&self) -> Result<()> {
        self.step(Step::Configure, || self.call_with_retry(Step::Configure))?;
        self.step(Step::Build, || self.call_with_retry(Step::Build))?;
        if !self.shared().task.options.skip_tests {
            self.step(Step::Test, || self.test())?;
        } else if self.has("steps.test") && !self.skips(Step::Test)? && self.param("runtest")? != Value::Bool(false) {
            self.shared().note_shortcut(crate::store::shortcut::TESTS_SKIPPED.to_owned());
        }
        self.step(Step::Install, || self.call_with_retry(Step::Install))
    }

    pub fn unpack_and_prepare(&self, installed: &[EnvOp]) -> Result<()> {
        self.unpack()?;
        self.prepare(installed)
    }

    pub fn unpack(&self) -> Result<()> {
        self.set_env(&self.shared().dependencies.for_building)?;
        self.reset_folders()?;
        unpack::make_builddir(self)?;
        self.step(Step::Extract, || self.call("steps.extract").and_then(|_| unpack::components(self)))?;
        let enter = || {
            unpack::enter_start_dir(self).map_err(|error| error.or_exit(Exit::PrepareStep))?;
            self.set_start_dir(Some(&self.srcdir()?))
        };
        let patch = || {
            let top = self.srcdir()?;
            self.step(Step::Patch, || unpack::apply_patches(self, false, &top))?;
            edits::note_patched(self, &top)
        };
        match self.scope.kind {
            // A component's patches are written for the folder that its build starts in.
            Kind::Component if self.reaches(Step::Patch) => enter().and_then(|()| patch()),
            _ if self.reaches(Step::Prepare) => patch().and_then(|()| enter()),
            _ => patch(),
        }
    }

    pub fn prepare(&self, installed: &[EnvOp]) -> Result<()> {
        let build = self.shared();
        let mut env = build.dependencies.for_building.clone();
        let unwanted = self.texts("unwanted_env_vars")?;
        // Only what came from the user goes: a dependency's module or the toolchain may set it all the same.
        env.0.retain(|name, value| !unwanted.contains(name) || build.caller.get(name) != Some(value));
        env.apply(installed);
        build.wrappers.put_first(&mut env)?;
        self.set_env(&env)?;
        self.step(Step::Prepare, || {
            let toolchain = self.runtime.require("toolchains/environment")?;
            let toolchain = toolchain
                .as_function()
                .ok_or_else(|| Error::new("toolchains/environment.lua must return a function"))?;
            toolchain.call::<()>(&self.ctx)?;
            self.apply_environment()?;
            self.call("steps.prepare").map(drop)
        })?;
        if self.scope.kind == Kind::Main && build.is_rehearsal() {
            let env = self.env()?;
            build.shows(|_| Shown::Prepared(env));
        }
        Ok(())
    }

    pub fn prefetch(&self) -> Result<()> {
        let (step, label) = ("prefetch".to_owned(), self.scope.label());
        if !self.shared().shows(|_| Shown::Step { step: step.clone(), part: label.clone() }) {
            Parent.report(Event::Step { step, detail: label });
        }
        self.call("steps.prefetch").map(drop).map_err(|error| error.within("prefetch step").or_exit(Exit::Download))
    }

    /// A real prefetch is a run of its own, so the build sees nothing of what it changes in the context.
    pub fn rehearse_prefetch(&self) -> Result<()> {
        let is_due = self.shared().is_rehearsal() && self.scope.schema.has_prefetch && self.reaches(Step::Prepare);
        if !is_due || self.ctx.get::<usize>("iteration")? > 1 {
            return Ok(());
        }
        let before = Saved::of(self, &["params", "state", "env", "srcdir"])?;
        self.prefetch()?;
        before.restore()
    }

    fn call_with_retry(&self, step: Step) -> Result<()> {
        let (build, function) = (self.shared(), format!("steps.{}", step.name()));
        let jobs: usize = self.ctx.get("parallel")?;
        let before = Saved::of(self, &["params", "state", "env", "srcdir"])?;
        match self.call(&function) {
            Err(error) if jobs > 1 && error.ran_out_of == Some(Shortage::Memory) => {
                let fewer = (jobs / 4).max(1);
                build.warn(format!("{}; trying once more with {fewer} of {jobs} jobs", diagnosis::OUT_OF_MEMORY));
                build.parallel.fetch_min(fewer, Ordering::Relaxed);
                before.restore()?;
                self.ctx.set("parallel", fewer)?;
                self.ctx.set("jobserver", false)?;
                self.call(&function)
            }
            result => result,
        }
        .map(drop)
    }

    fn test(&self) -> Result<()> {
        let build = self.shared();
        let (_turn, variables) = (build.wait_for_test_gpus()?, self.ctx.get::<mlua::Table>("env")?);
        let usual: Option<String> = variables.get(GPUS)?;
        variables.set(GPUS, build.task.allotment.test_gpus.as_deref().or(usual.as_deref()))?;
        let result = self.call("steps.test");
        variables.set(GPUS, usual)?;
        match result {
            Err(error) if error.is_verdict && build.task.options.ignore_test_failure => {
                let name = &self.scope.component().name;
                build.note_shortcut(crate::store::shortcut::TESTS_FORGIVEN.to_owned());
                build.warn(format!("going on although the tests of {name} failed: {}", error.message));
                Ok(())
            }
            result => result.map(drop),
        }
    }
}

pub const GPUS: &str = "CUDA_VISIBLE_DEVICES";
