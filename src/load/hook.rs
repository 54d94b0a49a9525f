//! A site's `parse_hook(recipe)`, which may change any parameter before it is checked.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::document::table;
use super::parameters::Easyblock;
use super::text::Text;
use super::vocabulary::Vocabulary;
use crate::easyblock::{Library, ROOT, Runtime};
use crate::error::{Error, Result};
use crate::lua::{from_lua, to_lua};
use crate::recipe::{Origin, Params, Value};

pub struct ParseHook {
    runtime: Mutex<Runtime>,
    function: mlua::Function,
}

impl ParseHook {
    pub fn read(library: &Library, path: Option<&Path>) -> Result<Option<Self>> {
        let Some(path) = path else { return Ok(None) };
        let (runtime, text) = (library.runtime()?, Text::read(&Origin::File(path.to_owned()))?);
        runtime.offer_variables(Runtime::variables_named(&text.content, &crate::env::Env::current()))?;
        let lua = &runtime.lua;
        let environment = lua.create_table()?;
        environment.set_metatable(Some(lua.create_table_from([("__index", lua.globals())])?))?;
        let chunk = lua.load(&text.content).set_name(format!("@{}", path.display()));
        let returned: mlua::Value = chunk.set_environment(environment.clone()).call(())?;
        expect_global_hooks(&text, &environment, &returned)?;
        let function: Option<mlua::Function> = environment.raw_get("parse_hook")?;
        Ok(function.map(|function| Self { runtime: Mutex::new(runtime), function }))
    }

    pub fn run(&self, vocabulary: &Vocabulary, params: &mut Params) -> Result<()> {
        let root = Easyblock::get(vocabulary, ROOT)?;
        // The hook sees usual names and the general defaults, so that it can append without asking first.
        let defaults = root.defaults();
        let mut recipe = defaults.clone();
        for (name, value) in params.iter() {
            recipe.insert(root.usual_name(name)?.to_owned(), value.clone());
        }
        let runtime = self.runtime.lock().unwrap_or_else(PoisonError::into_inner);
        let recipe = to_lua(&runtime.lua, &Value::Dict(recipe))?;
        self.function.call::<()>(&recipe)?;
        let mut changed = table("the recipe", from_lua(&recipe).map_err(Error::new)?)?;
        changed.retain(|name, value| params.contains_key(name) || defaults.get(name) != Some(value));
        *params = changed;
        Ok(())
    }
}

/// Only globals are called, so a hook that is `local`, or only in a table that the file returns, would never run.
fn expect_global_hooks(text: &Text, globals: &mlua::Table, returned: &mlua::Value) -> Result<()> {
    let locals = text.content.lines().filter_map(|line| line.strip_prefix("local function ")?.split('(').next());
    // One that the file mentions again is a helper of another hook.
    let unused = locals.map(str::trim).filter(|name| text.content.matches(name).count() == 1).map(String::from);
    let fields = returned.as_table().into_iter().flat_map(|table| table.pairs::<String, mlua::Value>().flatten());
    let is_lost = |name: &String| name.ends_with("_hook") && !globals.contains_key(name.as_str()).unwrap_or(false);
    match unused.chain(fields.map(|(name, _)| name)).filter(is_lost).min() {
        Some(name) => Err(Error::bad_option(format!("{}: {name} would never be called", text.origin))
            .help(format!("a hook is a global function: write `function {name}(...)`"))),
        None => Ok(()),
    }
}
