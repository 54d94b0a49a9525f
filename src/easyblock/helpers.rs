//! The global `ebb` of easyblocks: functions that need no build. `easyblocks/types.lua` describes them.

use mlua::{Lua, LuaString, Table, Variadic};

use super::slips::function;
use crate::lua::{from_lua, to_lua};

const SORTED_PAIRS: &str = "
    local map, keys, index = ..., {}, 0
    for key in pairs(map) do keys[#keys + 1] = key end
    table.sort(keys)
    return function() index = index + 1; return keys[index], map[keys[index]] end";

pub fn table(lua: &Lua) -> mlua::Result<Table> {
    let ebb = lua.create_table()?;
    ebb.set("quote", function(lua, "ebb.quote", |_, text: String| Ok(crate::process::quote(&text).into_owned()))?)?;
    let words = |_: &Lua, text: String| {
        shlex::split(&text).ok_or_else(|| mlua::Error::runtime(format!("unbalanced quotes in: {text}")))
    };
    ebb.set("words", function(lua, "ebb.words", words)?)?;
    let sorted = lua.load(SORTED_PAIRS).set_name("=ebb.sorted_pairs").into_function()?;
    ebb.set(
        "sorted_pairs",
        function(lua, "ebb.sorted_pairs", move |_, map: Table| sorted.call::<mlua::Function>(map))?,
    )?;
    let compare = |_: &Lua, (a, b): (String, String)| Ok(crate::version::compare(&a, &b) as i32);
    ebb.set("compare_versions", function(lua, "ebb.compare_versions", compare)?)?;
    ebb.set("match", function(lua, "ebb.match", first_match)?)?;
    let to_json = |_: &Lua, value: mlua::Value| {
        serde_json::to_string(&from_lua(&value).map_err(mlua::Error::runtime)?).map_err(mlua::Error::runtime)
    };
    ebb.set("to_json", function(lua, "ebb.to_json", to_json)?)?;
    let from_json = |lua: &Lua, text: String| to_lua(lua, &serde_json::from_str(&text).map_err(mlua::Error::runtime)?);
    ebb.set("from_json", function(lua, "ebb.from_json", from_json)?)?;
    Ok(ebb)
}

/// A regular expression over bytes, since sources and build output need not be UTF-8.
pub fn regex(pattern: &str) -> mlua::Result<regex::bytes::Regex> {
    regex::bytes::RegexBuilder::new(pattern).multi_line(true).unicode(false).build().map_err(mlua::Error::runtime)
}

fn first_match(lua: &Lua, (text, pattern): (LuaString, String)) -> mlua::Result<Variadic<Option<LuaString>>> {
    match regex(&pattern)?.captures(&text.as_bytes()) {
        Some(groups) => {
            groups.iter().map(|group| group.map(|group| lua.create_string(group.as_bytes())).transpose()).collect()
        }
        None => Ok(Variadic::from_iter([None])),
    }
}
