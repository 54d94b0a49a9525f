//! Copies of what steps change in a part's context, so that a step can be run again from the same start.

use std::collections::HashMap;

use mlua::{Lua, Table, Value};

use super::part::Part;
use crate::error::Result;

pub struct Saved<'a> {
    part: &'a Part,
    fields: Vec<(&'static str, Value)>,
}

impl<'a> Saved<'a> {
    pub fn of(part: &'a Part, fields: &[&'static str]) -> Result<Self> {
        let mut seen = HashMap::new();
        let save = |name: &&'static str| Ok((*name, copy(&part.runtime.lua, part.ctx.raw_get(*name)?, &mut seen)?));
        Ok(Self { part, fields: fields.iter().map(save).collect::<Result<_>>()? })
    }

    pub fn restore(self) -> Result<()> {
        Ok(self.fields.into_iter().try_for_each(|(name, value)| self.part.ctx.raw_set(name, value))?)
    }
}

/// `seen` has the copy of each table so far, since a table may hold itself.
fn copy(lua: &Lua, value: Value, seen: &mut HashMap<usize, Table>) -> Result<Value> {
    let Value::Table(table) = value else { return Ok(value) };
    if let Some(known) = seen.get(&table.to_pointer().addr()) {
        return Ok(Value::Table(known.clone()));
    }
    let new = lua.create_table()?;
    seen.insert(table.to_pointer().addr(), new.clone());
    for pair in table.pairs::<Value, Value>() {
        let (key, item) = pair?;
        new.raw_set(key, copy(lua, item, seen)?)?;
    }
    new.set_metatable(table.metatable())?;
    Ok(Value::Table(new))
}
