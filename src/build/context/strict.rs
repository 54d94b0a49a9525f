//! Makes a misspelt name an error where Lua would give nil: in `ctx` and the tables that it gives.

use std::sync::Arc;

use mlua::{Function, Lua, Table, Value};

use crate::build::part::Scope;
use crate::easyblock::slips::{at_caller, called_by_easyblock, called_by_site, unknown};
use crate::error::Result;

/// The fields of the context that may be nil.
const OPTIONAL: [&str; 2] = ["start_dir", "memory"];
pub(super) const RECIPE: [&str; 5] = ["name", "version", "versionsuffix", "easyblocks", "extensions"];
const SOURCE: [&str; 5] = ["filename", "path", "sha256", "generated", "dir"];
const DEPENDENCY: [&str; 6] = ["root", "version", "module", "direct", "build_only", "toolchain"];

pub(super) fn add(lua: &Lua, ctx: &Table, scope: &Arc<Scope>) -> Result<()> {
    let owner = scope.clone();
    on_access(lua, &ctx.get("given")?, move |lua, _, name| expect_parameter(lua, &owner, name))?;
    on_access(lua, &ctx.get::<Table>("toolchain")?.get("options")?, |lua, _, name| {
        let declared: Table = lua.globals().get::<Function>("require")?.call("toolchains/options")?;
        expect_key(lua, &declared, name, "an option of the toolchain")
    })?;
    on_access(lua, &ctx.get("settings")?, |lua, settings, name| expect_key(lua, settings, name, "a setting"))?;

    let target: Table = ctx.get("target")?;
    hold_back_target(lua, ctx, target.clone(), scope)?;
    on_access(lua, &target.get("features")?, |lua, _, name| {
        crate::arch::expect_feature(name).map_err(|error| at_caller(lua, error))
    })?;
    only_fields(lua, [target], "ctx.target", &["name", "family", "features"])?;
    only_fields(lua, [ctx.get::<Table>("toolchain")?], "ctx.toolchain", &["name", "version", "options"])?;
    only_fields(lua, ctx.get::<Vec<Table>>("sources")?, "a source", &SOURCE)?;
    let dependencies: Table = ctx.get("deps")?;
    only_fields(lua, dependencies.pairs::<Value, Table>().flatten().map(|(_, one)| one), "a dependency", &DEPENDENCY)?;
    guard_env(lua, &ctx.get("env")?)?;

    let (params, owner) = (ctx.get::<Table>("params")?, scope.clone());
    let assign = lua.create_function(move |lua, (params, name, value): (Table, String, Value)| {
        expect_parameter(lua, &owner, &name)?;
        expect_parameter_of_any(lua, &owner, &name)?;
        params.raw_set(name, value)
    })?;
    Ok(params.metatable().map_or(Ok(()), |metatable| metatable.set("__newindex", assign))?)
}

/// A build that reads `ctx.target` is not shared with other targets, so the field is given only when it is asked for.
fn hold_back_target(lua: &Lua, ctx: &Table, target: Table, scope: &Scope) -> Result<()> {
    let witness = scope.build.witness.clone();
    let index = lua.create_function(move |lua, (ctx, name): (Table, Value)| {
        let name = name.as_string().map(|name| name.to_string_lossy());
        match name.as_deref() {
            Some("target") => {
                witness.note_look_at_target();
                Ok(Some(target.clone()))
            }
            Some(name) if called_by_easyblock(lua) && !OPTIONAL.contains(&name) => {
                let fields = ctx.pairs::<String, Value>().flatten().map(|(field, _)| field);
                let fields = Vec::from_iter(fields.chain(["target".to_owned()]));
                Err(at_caller(lua, unknown(name, "a field of ctx", fields.iter().map(String::as_str))).into())
            }
            _ => Ok(None),
        }
    })?;
    ctx.raw_set("target", mlua::Nil)?;
    Ok(ctx.set_metatable(Some(lua.create_table_from([("__index", index)])?))?)
}

pub(super) fn expect_parameter(lua: &Lua, scope: &Scope, name: &str) -> Result<()> {
    let schema = &scope.schema;
    if schema.parameters.contains_key(name) || !called_by_easyblock(lua) {
        return Ok(());
    }
    Err(at_caller(lua, schema.unknown_parameter(name)))
}

/// A hook serves all easyblocks, but what none of them declares cannot have any effect.
fn expect_parameter_of_any(lua: &Lua, scope: &Scope, name: &str) -> Result<()> {
    let library = &scope.build.library;
    let declares = |other: &String| matches!(library.get(other), Ok(Some(one)) if one.parameters.contains_key(name));
    if scope.schema.parameters.contains_key(name) || !called_by_site(lua) || library.names().iter().any(declares) {
        return Ok(());
    }
    let error = unknown(name, "a parameter of any easyblock", scope.schema.parameters.keys().map(String::as_str));
    Err(at_caller(lua, error))
}

/// Refuses a new variable of the wrong type on the line that sets it. Any other is refused when it is next used.
pub fn guard_env(lua: &Lua, env: &Table) -> Result<()> {
    let assign = lua.create_function(|lua, (env, name, value): (Table, String, Value)| {
        super::variable_text(&name, &value).map_err(|error| at_caller(lua, error))?;
        env.raw_set(name, value)
    })?;
    Ok(env.set_metatable(Some(lua.create_table_from([("__newindex", assign)])?))?)
}

/// Lets an easyblock read only these fields of the tables. One that a table lacks gives nil.
pub(super) fn only_fields(
    lua: &Lua,
    tables: impl IntoIterator<Item = Table>,
    owner: &'static str,
    fields: &'static [&'static str],
) -> Result<()> {
    let metatable = checker(lua, move |lua, _, name| expect_field(lua, name, owner, fields))?;
    Ok(tables.into_iter().try_for_each(|table| table.set_metatable(Some(metatable.clone())))?)
}

pub(super) fn expect_field(lua: &Lua, name: &str, owner: &str, fields: &[&str]) -> Result<()> {
    if fields.contains(&name) || !called_by_easyblock(lua) {
        return Ok(());
    }
    Err(at_caller(lua, unknown(name, &format!("a field of {owner}"), fields.iter().copied())))
}

fn expect_key(lua: &Lua, known: &Table, name: &str, what: &str) -> Result<()> {
    if !known.raw_get::<Value>(name)?.is_nil() {
        return Ok(());
    }
    let names: Vec<String> = known.pairs::<String, Value>().flatten().map(|(name, _)| name).collect();
    Err(at_caller(lua, unknown(name, what, names.iter().map(String::as_str))))
}

/// Calls `check` when an easyblock reads a name that the table lacks.
fn on_access(
    lua: &Lua,
    table: &Table,
    check: impl Fn(&Lua, &Table, &str) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    Ok(table.set_metatable(Some(checker(lua, check)?))?)
}

fn checker(lua: &Lua, check: impl Fn(&Lua, &Table, &str) -> Result<()> + Send + Sync + 'static) -> Result<Table> {
    let index = lua.create_function(move |lua, (table, name): (Table, Value)| match name {
        Value::String(name) if called_by_easyblock(lua) => Ok(check(lua, &table, &name.to_string_lossy())?),
        _ => Ok(()),
    })?;
    Ok(lua.create_table_from([("__index", index)])?)
}
