//! An easyblock's `adapt`, which fits a recipe to the CPU family and to this machine while the recipe loads.

use std::path::Path;

use mlua::{Lua, Table};

use super::Library;
use super::slips::{expect_keys, strictly};
use crate::error::{Error, Result};
use crate::lua::from_lua;
use crate::recipe::{Component, Params, Value};

impl Library {
    /// Applies to the main package's parameters what its easyblock's `adapt` answers.
    pub fn adapt(&self, main: &mut Component, family: &str, filter_env_vars: &[String]) -> Result<()> {
        let schema = self.require(&main.easyblock)?.clone();
        let wrong = |cause: String| Error::new(format!("`adapt` of {}: {cause}", schema.name));
        let answer = self.with_runtime(|runtime| {
            let Some(function) = runtime.chain(&schema.name)?.iter().find_map(|block| block.function("adapt")) else {
                return Ok(Value::None);
            };
            let lua = &runtime.lua;
            let arguments = (super::params_table(lua, main, schema.clone())?, host(lua, family, filter_env_vars)?);
            let answer: Table = strictly(lua, || function.call(arguments))?;
            expect_keys(&answer, "a field of what it returns", &["params", "templates"])
                .map_err(|slip| slip.error.within(format!("`adapt` of {}", schema.name)))?;
            from_lua(&mlua::Value::Table(answer)).map_err(|cause| wrong(cause.to_string()))
        })?;
        let field = |name: &str| answer.as_dict().and_then(|fields| fields.get(name)?.as_dict()).into_iter().flatten();
        for (name, value) in field("params") {
            if !schema.parameters.contains_key(name) {
                return Err(schema.unknown_parameter(name).within(format!("`adapt` of {}", schema.name)));
            }
            main.params.insert(name.clone(), value.clone());
        }
        for (name, value) in field("templates") {
            let text = value.as_str().ok_or_else(|| wrong(format!("the template {name} must be text")))?;
            main.params = fill_all(&main.params, &format!("%({name})s"), text);
        }
        Ok(())
    }
}

fn host(lua: &Lua, family: &str, filter_env_vars: &[String]) -> Result<Table> {
    let host = lua.create_table_from([("family", family)])?;
    host.set("filter_env_vars", filter_env_vars)?;
    host.set("has", lua.create_function(|_, path: String| Ok(Path::new(&path).exists()))?)?;
    host.set("read", lua.create_function(|_, path: String| Ok(std::fs::read_to_string(path).ok()))?)?;
    Ok(host)
}

fn fill_all(params: &Params, template: &str, text: &str) -> Params {
    params.iter().map(|(key, value)| (key.replace(template, text), fill(value, template, text))).collect()
}

fn fill(value: &Value, template: &str, text: &str) -> Value {
    match value {
        Value::Str(old) => Value::Str(old.replace(template, text)),
        Value::List(items) => Value::List(items.iter().map(|item| fill(item, template, text)).collect()),
        Value::Dict(entries) => Value::Dict(fill_all(entries, template, text)),
        other => other.clone(),
    }
}
