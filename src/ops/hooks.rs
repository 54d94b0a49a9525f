//! The site's Lua hooks that are about a whole run or a download, and so are called outside any build.

use std::sync::{Mutex, PoisonError};

use mlua::{Function, Table};
use serde::Deserialize;
use serde_json::json;

use super::Site;
use crate::easyblock::{Runtime, slips};
use crate::error::{Error, Exit, Result};
use crate::lua::to_lua;
use crate::plan::Job;
use crate::process::{Cmd, exit_code};
use crate::recipe::{Recipe, Value};
use crate::schedule::{End, Report};

/// It does nothing for a site without hooks.
#[derive(Default)]
pub struct RunHooks(Option<Mutex<(Runtime, Table)>>);

impl RunHooks {
    pub fn new(site: &Site) -> Result<Self> {
        let Some((hooks, _)) = site.hooks()? else { return Ok(Self(None)) };
        let runtime = site.library.runtime()?;
        hooks.load(&runtime)?;
        let (lua, reporter, env) = (&runtime.lua, site.reporter, site.env.clone());
        let run = lua.create_table()?;
        let note = move |_: &mlua::Lua, (_, text): (Table, String)| {
            reporter.note(text);
            Ok(())
        };
        run.set("log", slips::function(lua, "log", note)?)?;
        let warn = move |_: &mlua::Lua, (_, text): (Table, String)| {
            reporter.warn(text);
            Ok(())
        };
        run.set("warn", slips::function(lua, "warn", warn)?)?;
        let fail = |_: &mlua::Lua, (_, message, help): (Table, String, Option<String>)| -> mlua::Result<()> {
            Err(Error { help: help.into_iter().collect(), ..Error::new(message).verdict() }.into())
        };
        run.set("fail", slips::function(lua, "fail", fail)?)?;
        let command = move |lua: &mlua::Lua, (_, words): (Table, Vec<String>)| {
            let ended = Cmd::args(words, &env).output()?;
            let result = lua.create_table_from([("code", exit_code(ended.status))])?;
            result.set("output", lua.create_string([ended.stdout, ended.stderr].concat())?).map(|()| result)
        };
        run.set("run", slips::function(lua, "run", command)?)?;
        Ok(Self(Some(Mutex::new((runtime, run)))))
    }

    fn call(&self, name: &str, argument: impl FnOnce() -> serde_json::Value) -> Result<()> {
        let Some(state) = &self.0 else { return Ok(()) };
        let (runtime, run) = &*state.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(hook) = runtime.lua.globals().raw_get::<Option<Function>>(name)? else { return Ok(()) };
        let argument = to_lua(&runtime.lua, &Value::deserialize(argument()).unwrap_or(Value::None))?;
        hook.call::<()>((run, argument)).map_err(|cause| Error::from(cause).within(name))
    }

    /// Calls the hooks before and after a run, and those for how it ended.
    pub fn around<T>(&self, site: &Site, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.call("start_hook", || json!(null))?;
        let in_python = |name| match &site.loading.easybuild {
            Some(easybuild) => easybuild.run_hook(name, &site.targets()?[0]),
            None => Ok(()),
        };
        in_python("start_hook")?;
        let result = work();
        match &result {
            _ if site.cancel.is_requested() => self.call("cancel_hook", || json!(null)),
            Err(error) => self.call("fail_hook", || json!({ "error": error.to_string() })),
            Ok(_) => Ok(()),
        }
        .and_then(|()| self.call("end_hook", || json!(null)).and_then(|()| in_python("end_hook")))
        .map_err(|error| result.as_ref().err().cloned().unwrap_or(error))?;
        result
    }

    pub fn before_jobs(&self, jobs: &[Job]) -> Result<()> {
        self.call("pre_build_and_install_loop_hook", || jobs.iter().map(of_job).collect())
    }

    pub fn after_jobs(&self, jobs: &[Job], reports: &[Report]) -> Result<()> {
        let ended = |(job, report): (&Job, &Report)| {
            let mut facts = of_job(job);
            (facts["state"], facts["error"]) =
                (json!(report.end.word()), json!(report.end.error().map(Error::to_string)));
            facts
        };
        for (job, report) in jobs.iter().zip(reports) {
            match report.end {
                End::Failed(_) => self.call("fail_hook", || ended((job, report)))?,
                End::Aborted(..) => self.call("crash_hook", || ended((job, report)))?,
                _ => {}
            }
        }
        self.call("post_build_and_install_loop_hook", || jobs.iter().zip(reports).map(ended).collect())
    }

    pub fn around_fetch<T>(&self, recipe: &Recipe, fetch: impl FnOnce() -> Result<T>) -> Result<T> {
        let call = |name| self.call(name, || of_recipe(recipe)).map_err(|error| error.or_exit(Exit::FetchStep));
        call("pre_fetch_hook")?;
        fetch().and_then(|fetched| call("post_fetch_hook").map(|()| fetched))
    }
}

fn of_recipe(recipe: &Recipe) -> serde_json::Value {
    let sources = recipe.parts().flat_map(|part| &part.sources).map(|source| &source.filename);
    json!({
        "name": recipe.main.name,
        "version": recipe.main.version,
        "versionsuffix": recipe.versionsuffix,
        "toolchain": recipe.toolchain,
        "sources": sources.collect::<Vec<_>>(),
    })
}

fn of_job(job: &Job) -> serde_json::Value {
    let mut facts = of_recipe(&job.recipe);
    (facts["module"], facts["target"]) = (json!(job.module.full()), json!(job.target.name));
    facts["installdir"] = json!(job.installdir());
    facts
}
