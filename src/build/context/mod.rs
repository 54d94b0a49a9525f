//! The `ctx` that easyblocks get. `easyblocks/types.lua` describes every field and function.

mod commands;
mod files;
mod questions;
mod strict;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub use commands::{probe, run};
use mlua::{FromLuaMulti, IntoLuaMulti, Lua, Table};
pub use questions::{next_variant, once};
use serde_json::json;
pub use strict::guard_env;

use super::part::{Kind, Scope};
use super::{Task, templates, unpack};
use crate::easyblock::{Runtime, slips};
use crate::env::Env;
use crate::error::{Error, Result};
use crate::lua::{from_lua, to_lua};
use crate::recipe::Value;

/// Adds functions to a context. Each gets the part's scope, the context and its own arguments.
struct Methods<'a> {
    lua: &'a Lua,
    ctx: &'a Table,
    scope: &'a Arc<Scope>,
}

impl Methods<'_> {
    fn add<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &'static str,
        method: impl Fn(&Scope, &Table, A) -> Result<R> + Send + Sync + 'static,
    ) -> Result<()> {
        let scope = self.scope.clone();
        let function = slips::function(self.lua, name, move |lua, (ctx, given): (mlua::Value, mlua::MultiValue)| {
            let no_colon = || mlua::Error::runtime(format!("`{name}` is called with a colon, as in ctx:{name}(...)"));
            Ok(method(&scope, ctx.as_table().ok_or_else(no_colon)?, slips::arguments(lua, name, given)?)?)
        })?;
        Ok(self.ctx.set(name, function)?)
    }
}

pub fn create(runtime: &Runtime, scope: &Arc<Scope>) -> Result<Table> {
    let lua = &runtime.lua;
    let ctx = table(lua, fields(scope))?;
    ctx.set("settings", settings(lua, &scope.build.task)?)?;
    ctx.set("params", params(lua, &ctx, scope)?)?;
    // A recipe may have a thousand extensions, each with a context, so their list is only made on demand.
    let (recipe, owner) = (ctx.get::<Table>("recipe")?, scope.clone());
    on_missing(lua, &recipe, move |lua, name| {
        let extensions = owner.build.task.job.recipe.extensions.iter();
        let list = || extensions.map(|part| json!({ "name": part.name, "version": part.version })).collect();
        match name {
            "extensions" => Ok(mlua::Value::Table(table(lua, list())?)),
            _ => strict::expect_field(lua, name, "ctx.recipe", &strict::RECIPE).map(|()| mlua::Nil),
        }
    })?;

    let methods = Methods { lua, ctx: &ctx, scope };
    methods.add("expand", |scope, ctx, text: String| templates::expand(scope, ctx, &text))?;
    methods.add("unpack_sources", |scope, ctx, (chosen, into)| unpack::sources(scope, ctx, chosen, into))?;
    methods.add("log", |scope, _, text: mlua::LuaString| {
        scope.log.line(text.display());
        Ok(())
    })?;
    methods.add("warn", |scope, _, text: mlua::LuaString| {
        scope.build.warn(text.to_string_lossy());
        Ok(())
    })?;
    methods.add("fail", |_, _, (message, help): (mlua::LuaString, Option<String>)| -> Result<()> {
        Err(failure(&message, help))
    })?;
    methods.add("expect", |scope, _, (value, message, help): (mlua::Value, mlua::LuaString, Option<String>)| {
        if matches!(value, mlua::Nil | mlua::Value::Boolean(false)) && !scope.build.is_rehearsal() {
            return Err(failure(&message, help));
        }
        Ok(value)
    })?;
    methods.add("expect_eula", |scope, _, (name, address): (String, String)| {
        scope.build.task.expect_eula(&name, &address)?;
        scope.build.eulas.lock().unwrap_or_else(std::sync::PoisonError::into_inner).insert(name, address);
        Ok(())
    })?;
    commands::add(&methods)?;
    files::add(&methods)?;
    questions::add(&methods, runtime)?;
    strict::add(lua, &ctx, scope)?;
    Ok(ctx)
}

fn failure(message: &mlua::LuaString, help: Option<String>) -> Error {
    Error { help: help.into_iter().collect(), ..Error::new(message.to_string_lossy()).verdict() }
}

/// An error that is the easyblock's or hook's own mistake, and so names its file and line.
fn slip(ctx: &Table, error: Error) -> Error {
    slips::at_caller(&ctx.weak_lua().upgrade(), error)
}

fn fields(scope: &Scope) -> serde_json::Value {
    let (build, part) = (&scope.build, scope.component());
    let (task, workspace, recipe) = (&build.task, &build.workspace, &build.task.job.recipe);
    let (kind, builddir) = match scope.kind {
        Kind::Main => ("main", workspace.builddir.clone()),
        Kind::Component => ("component", workspace.builddir.clone()),
        Kind::Extension => ("extension", workspace.extension_folder(scope.index - recipe.components.len(), &part.name)),
    };
    let source = |(index, source): (usize, &crate::recipe::Source)| {
        let file = task.files.get(scope.index).and_then(|files| files.sources.get(index));
        let path =
            file.map_or_else(|| workspace.download_cache.with_file_name(&source.filename), |file| file.path.clone());
        let sha256 = file.map_or("", |file| &file.sha256);
        json!({ "filename": source.filename, "path": path, "sha256": sha256, "generated": source.generated })
    };
    let set = |names: &mut dyn Iterator<Item = &String>| {
        names.map(|name| (name.clone(), json!(true))).collect::<serde_json::Map<_, _>>()
    };
    let (target, parallel) = (&task.job.target, build.parallel.load(Ordering::Relaxed));
    let mut fields = json!({
        "kind": kind,
        "name": part.name,
        "version": part.version,
        "given": set(&mut scope.schema.parameters.keys().filter(|name| scope.given(name).is_some())),
        "recipe": {
            "name": recipe.main.name,
            "version": recipe.main.version,
            "versionsuffix": recipe.versionsuffix,
            "easyblocks": set(&mut scope.main_schema.chain.iter()),
        },
        "iteration": 1,
        "installdir": workspace.installdir,
        "builddir": builddir,
        "srcdir": builddir,
        "tmpdir": workspace.tmp,
        "download_cache": workspace.download_cache,
        "sources": part.sources.iter().enumerate().map(source).collect::<Vec<_>>(),
        "target": { "name": target.cpu(), "gpu": target.gpu().map(|gpu| gpu.to_string()).map_or(json!(false), |it| json!(it)), "family": target.family, "features": set(&mut target.features.iter()) },
        "toolchain": {
            "name": recipe.toolchain.name,
            "version": recipe.toolchain.version,
            "options": recipe.param("toolchainopts").as_dict().cloned().unwrap_or_default(),
        },
        "deps": build.dependencies.by_name,
        "env": build.dependencies.for_building,
        "parallel": parallel,
        "rehearsal": build.is_rehearsal(),
        "state": {},
    });
    let own_limit = ["maxparallel", "parallel"].iter().filter_map(|name| match scope.raw(name) {
        Value::Bool(false) => Some(1),
        limit => usize::try_from(limit.as_int()?).ok().filter(|limit| *limit > 0),
    });
    let own = own_limit.fold(parallel, usize::min);
    fields["parallel"] = own.into();
    fields["jobserver"] = (own > 1 && own == task.allotment.cores && build.cores.jobserver().is_some()).into();
    task.allotment.memory.inspect(|bytes| fields["memory"] = (*bytes).into());
    fields
}

pub fn settings(lua: &Lua, task: &Task) -> Result<Table> {
    let is_filtered = |name: &&str| task.job.dependencies.iter().all(|need| need.name != *name);
    let settings = json!({
        "cuda_compute_capabilities": templates::cuda_compute_capabilities(task),
        "filter_env_vars": task.options.filter_env_vars,
        "filtered_deps": Vec::from_iter(task.job.recipe.packages().map(|package| &*package.name).filter(is_filtered)),
        "loads_build_deps": task.goal.loads_build_dependencies(),
        "offline": task.options.offline,
        "rpath": super::builder::uses_rpath(task),
        "site": task.options.easyblock_settings,
        "sysroot": task.options.site.sysroot.as_deref().unwrap_or_default(),
    });
    table(lua, settings)
}

fn table(lua: &Lua, data: serde_json::Value) -> Result<Table> {
    let value: Value = serde_json::from_value(data).map_err(mlua::Error::runtime)?;
    Ok(lua.unpack(to_lua(lua, &value)?)?)
}

/// Templates are expanded on reading, since `%(start_dir)s` and its kin change as the build goes.
fn params(lua: &Lua, ctx: &Table, scope: &Arc<Scope>) -> Result<Table> {
    let (params, ctx, scope) = (lua.create_table()?, ctx.clone(), scope.clone());
    on_missing(lua, &params, move |lua, name| {
        strict::expect_parameter(lua, &scope, name)?;
        let value = templates::expand_value(&scope, &ctx, scope.raw(name)).map_err(|error| error.within(name))?;
        Ok(to_lua(lua, &value)?)
    })?;
    Ok(params)
}

/// Tables that `find` gives are kept, so that changes to them last.
fn on_missing(
    lua: &Lua,
    table: &Table,
    find: impl Fn(&Lua, &str) -> Result<mlua::Value> + Send + Sync + 'static,
) -> Result<()> {
    let index = lua.create_function(move |lua, (table, name): (Table, String)| {
        let value = find(lua, &name)?;
        if value.is_table() {
            table.raw_set(name, &value)?;
        }
        Ok(value)
    })?;
    Ok(table.set_metatable(Some(lua.create_table_from([("__index", index)])?))?)
}

pub fn param(ctx: &Table, name: &str) -> Result<Value> {
    from_lua(&ctx.get::<Table>("params")?.get(name)?).map_err(|cause| Error::new(format!("{name}: {cause}")))
}

pub fn env(ctx: &Table) -> mlua::Result<Env> {
    let mut env = Env::default();
    change_env(&mut env, &ctx.get("env")?)?;
    Ok(env)
}

fn change_env(env: &mut Env, changes: &Table) -> mlua::Result<()> {
    changes.for_each(|name: String, value: mlua::Value| {
        match variable_text(&name, &value)? {
            Some(text) => env.set(name, text),
            None => env.remove(&name),
        }
        Ok(())
    })
}

/// `None` unsets the variable.
fn variable_text(name: &str, value: &mlua::Value) -> Result<Option<String>> {
    match value {
        mlua::Value::String(_) | mlua::Value::Integer(_) => Ok(Some(value.to_string()?)),
        // As in Lua, 1.0 keeps its point.
        mlua::Value::Number(number) => Ok(Some(format!("{number:?}"))),
        mlua::Value::Nil | mlua::Value::Boolean(false) | mlua::Value::LightUserData(_) => Ok(None),
        other => Err(Error::new(format!("the variable {name} is given a {}, where text is needed", other.type_name()))
            .help("give text such as \"1\", or false to unset it")),
    }
}

/// A path as easyblocks give it: absolute, or from `ctx.srcdir`.
fn resolve(ctx: &Table, path: impl AsRef<std::path::Path>) -> Result<PathBuf> {
    Ok(ctx.get::<PathBuf>("srcdir")?.join(path).components().collect())
}
