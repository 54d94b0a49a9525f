//! The Lua state that easyblocks and hooks run in.

use std::sync::Arc;

use mlua::chunk::ChunkMode;
use mlua::{Function, Lua, LuaOptions, StdLib, Table};

use super::ROOT;
use super::files::{File, Files};
use crate::error::{Error, Result};

pub struct Runtime {
    pub lua: Lua,
    loader: Loader,
}

#[derive(Clone)]
struct Loader {
    files: Arc<Files>,
    /// Built-in files have globals of their own, whose `require` passes over a site's files.
    built_in_globals: Table,
    /// What each file returned, by its label.
    loaded: Table,
    purpose: Purpose,
}

#[derive(Clone, Copy)]
pub enum Purpose {
    /// Reading what easyblocks declare.
    Planning,
    Building,
}

/// One easyblock's table, without what it inherits.
pub struct Block {
    pub name: String,
    pub depth: usize,
    pub label: String,
    pub is_site: bool,
    pub table: Table,
}

impl Block {
    /// `path` is a field such as `sanity`, or a step such as `steps.build`.
    pub fn function(&self, path: &str) -> Option<Function> {
        match path.split_once('.') {
            Some((group, name)) => self.table.get::<Table>(group).ok()?.get(name).ok(),
            None => self.table.get(path).ok(),
        }
    }
}

impl Runtime {
    pub(super) fn new(files: Arc<Files>, purpose: Purpose) -> Result<Self> {
        let lua = Lua::new_with(StdLib::STRING | StdLib::TABLE | StdLib::MATH | StdLib::UTF8, LuaOptions::new())?;
        let globals = lua.globals();
        // Files are reached through the context, and standard output carries a worker's events.
        for name in ["dofile", "loadfile", "load", "print"] {
            globals.raw_remove(name)?;
        }
        globals.set("NONE", crate::lua::NONE)?;
        let loaded = lua.create_table()?;
        let loader = Loader { files, loaded, built_in_globals: lua.create_table()?, purpose };
        globals.for_each(|name: mlua::Value, value: mlua::Value| loader.built_in_globals.raw_set(name, value))?;
        loader.add_functions(&lua, &globals, Files::resource)?;
        loader.add_functions(&lua, &loader.built_in_globals, Files::built_in_resource)?;
        Ok(Self { lua, loader })
    }

    pub fn require(&self, name: &str) -> Result<mlua::Value> {
        Ok(self.lua.globals().get::<Function>("require")?.call(name)?)
    }

    /// The easyblock, then its parent, and so on to the root.
    pub fn chain(&self, name: &str) -> Result<Vec<Block>> {
        let mut chain: Vec<Block> = Vec::new();
        let mut next = Some((name.to_owned(), 0));
        while let Some((name, depth)) = next {
            let in_child = |error: Error| match chain.last() {
                Some(child) => error.within(&child.label),
                None => error,
            };
            if chain.iter().any(|block| block.name == name && block.depth == depth) {
                return Err(in_child(Error::new(format!("{name} is its own ancestor"))));
            }
            let files = &self.loader.files;
            let file = files.easyblock(&name, depth).ok_or_else(|| in_child(files.unknown(&name)))?;
            let mlua::Value::Table(table) = self.loader.evaluate_once(&self.lua, file)? else {
                return Err(Error::new(format!("{}: an easyblock must return a table", file.label)));
            };
            let parent =
                table.get::<Option<String>>("parent").map_err(|cause| Error::from(cause).within(&file.label))?;
            next = match parent {
                Some(parent) if parent == name => Some((parent, depth + 1)),
                Some(parent) => Some((parent, 0)),
                None => (name != ROOT).then(|| (ROOT.to_owned(), 0)),
            };
            chain.push(Block { name, depth, label: file.label.clone(), is_site: file.is_site, table });
        }
        Ok(chain)
    }

    /// Calls the first function at `path` in the chain with `context` and a `super` that calls the next.
    pub fn call(&self, chain: &[Block], path: &str, context: &Table) -> Result<mlua::Value> {
        let mut call = self.lua.create_function(|_, ()| Ok(mlua::Nil))?;
        for function in chain.iter().rev().filter_map(|block| block.function(path)) {
            let (context, parent) = (context.clone(), call);
            call = self.lua.create_function(move |_, ()| function.call::<mlua::Value>((&context, &parent)))?;
        }
        Ok(call.call(())?)
    }
}

impl Loader {
    /// Sets `ebb` and `require`, which reach the files that `find` gives.
    fn add_functions(
        &self,
        lua: &Lua,
        globals: &Table,
        find: for<'a> fn(&'a Files, &str) -> Option<&'a File>,
    ) -> mlua::Result<()> {
        let (ebb, files, loader) = (super::helpers::table(lua)?, self.files.clone(), self.clone());
        let resource = move |lua: &Lua, path: String| match find(&files, &path) {
            Some(file) => lua.create_string(&*file.text),
            None => Err(mlua::Error::runtime(format!("there is no file {path}"))),
        };
        ebb.set("resource", lua.create_function(resource)?)?;
        globals.set("ebb", ebb)?;
        let require = move |lua: &Lua, name: String| match find(&loader.files, &(name.replace('.', "/") + ".lua")) {
            Some(file) => loader.evaluate_once(lua, file),
            None => Err(mlua::Error::runtime(format!("there is no library {name}"))),
        };
        globals.set("require", lua.create_function(require)?)
    }

    fn evaluate_once(&self, lua: &Lua, file: &File) -> mlua::Result<mlua::Value> {
        if !self.loaded.contains_key(&*file.label)? {
            let compiled =
                |code| lua.load(code).set_mode(ChunkMode::Binary).set_environment(self.built_in_globals.clone());
            let chunk = match (&file.byte_code, self.purpose) {
                (Some(code), Purpose::Planning) => compiled(code.stripped),
                (Some(code), Purpose::Building) => compiled(code.whole),
                (None, _) => lua.load(&*file.text).set_name(format!("@{}", file.label)).set_mode(ChunkMode::Text),
            };
            self.loaded.set(&*file.label, chunk.call::<mlua::Value>(())?)?;
        }
        self.loaded.get(&*file.label)
    }
}
