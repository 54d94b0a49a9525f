//! Makes a misspelt name an error where Lua would give nil: in `ctx`, its parameters and the toolchain's options.

use std::sync::Arc;

use mlua::{Function, Lua, Table, Value};

use crate::build::part::Scope;
use crate::easyblock::slips::{at_caller, called_by_easyblock, unknown};
use crate::error::Result;

/// The fields of the context that may be nil.
const OPTIONAL: [&str; 2] = ["start_dir", "memory"];

pub(super) fn add(lua: &Lua, ctx: &Table, scope: &Arc<Scope>) -> Result<()> {
    let owner = scope.clone();
    on_access(lua, &ctx.get("given")?, move |lua, _, name| expect_parameter(lua, &owner, name))?;
    on_access(lua, &ctx.get::<Table>("toolchain")?.get("options")?, |lua, _, name| {
        let declared: Table = lua.globals().get::<Function>("require")?.call("toolchains/options")?;
        expect_key(lua, &declared, name, "an option of the toolchain")
    })?;
    on_access(lua, &ctx.get("settings")?, |lua, settings, name| expect_key(lua, settings, name, "a setting"))?;
    on_access(
        lua,
        ctx,
        |lua, ctx, name| {
            if OPTIONAL.contains(&name) { Ok(()) } else { expect_key(lua, ctx, name, "a field of ctx") }
        },
    )?;

    let (params, owner) = (ctx.get::<Table>("params")?, scope.clone());
    let assign = lua.create_function(move |lua, (params, name, value): (Table, String, Value)| {
        expect_parameter(lua, &owner, &name)?;
        params.raw_set(name, value)
    })?;
    Ok(params.metatable().map_or(Ok(()), |metatable| metatable.set("__newindex", assign))?)
}

pub(super) fn expect_parameter(lua: &Lua, scope: &Scope, name: &str) -> Result<()> {
    let schema = &scope.schema;
    if schema.parameters.contains_key(name) || !called_by_easyblock(lua) {
        return Ok(());
    }
    Err(at_caller(lua, schema.unknown_parameter(name)))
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
    let index = lua.create_function(move |lua, (table, name): (Table, Value)| match name {
        Value::String(name) if called_by_easyblock(lua) => Ok(check(lua, &table, &name.to_string_lossy())?),
        _ => Ok(()),
    })?;
    Ok(table.set_metatable(Some(lua.create_table_from([("__index", index)])?))?)
}
