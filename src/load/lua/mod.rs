//! Runs a Lua recipe. It can do no I/O, always ends, and gives the same result each time.

mod export;
pub mod source;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use mlua::chunk::ChunkMode;
use mlua::{Function, HookTriggers, Lua, LuaOptions, StdLib, Table, VmState};

use super::constants;
use super::document::{At, Document};
use super::text::Text;
use super::tweaks::Tweaks;
use crate::arch::{self, Target};
use crate::easyblock::Schema;
use crate::error::{Error, Result, closest};
use crate::limits;
use crate::lua::{NONE, to_lua};

const CHUNK: &str = "recipe";

/// What Lua has and recipes do not.
const WITHHELD: &str = "_G collectgarbage coroutine debug dofile getmetatable io load loadfile loadstring os package \
    pcall print rawequal rawget rawlen rawset require setmetatable warn xpcall";

struct Progress {
    document: Document,
    /// The line that is running.
    line: usize,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Progress>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Progress> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A general parameter that has no value yet reads as nil; any other unknown global is an error.
pub fn evaluate(text: &Text, target: &Target, tweaks: &Tweaks, general: Arc<Schema>) -> Result<Document> {
    let progress = Shared(Arc::new(Mutex::new(Progress { document: Document::default(), line: 1 })));
    let lua = Lua::new_with(StdLib::STRING | StdLib::TABLE | StdLib::MATH | StdLib::UTF8, LuaOptions::new())?;
    let (values, builtins) = (lua.create_table()?, builtins(&lua, target)?);
    let environment = lua.create_table()?;
    environment.set_metatable(Some(lua.create_table_from([
        ("__index", reader(&lua, values.clone(), builtins, target.family.clone(), general, progress.clone())?),
        ("__newindex", writer(&lua, values.clone(), tweaks.clone(), progress.clone())?),
    ])?))?;

    // With this, Lua fails on the line that asks for too much at once.
    lua.set_memory_limit(limits::MAX_BYTES)?;
    let running = progress.clone();
    lua.set_hook(HookTriggers::EVERY_LINE, move |_, debug| {
        debug.current_line().into_iter().for_each(|line| running.lock().line = line);
        Ok(limits::check().map(|()| VmState::Continue)?)
    })?;
    let result = compile(&lua, text, &environment)?.call::<mlua::Value>(());
    let line = progress.lock().line;
    if !result.map_err(|error| explain(text, error, line))?.is_nil() {
        let error = Error::new("a recipe returns nothing").help("assign each parameter, as in `name = \"zlib\"`");
        return Err(text.on_line(line, error));
    }
    lua.set_memory_limit(0)?;

    let mut document = std::mem::take(&mut progress.lock().document);
    let mut names: Vec<&String> = document.lines.keys().collect();
    names.sort();
    for name in names {
        let value: mlua::Value = values.raw_get(name.as_str())?;
        if !value.is_nil() {
            let value = export::value(&value, 0).map_err(|error| error.within(name)).at(name);
            document.params.insert(name.clone(), value.map_err(|fault| text.place(fault, &document.lines))?);
        }
    }
    Ok(document)
}

fn compile(lua: &Lua, text: &Text, environment: &Table) -> Result<Function> {
    let compile = |source: &str| {
        let chunk = lua.load(source).set_name(format!("={CHUNK}")).set_mode(ChunkMode::Text);
        chunk.set_environment(environment.clone()).into_function()
    };
    let is_too_deep = |error: &mlua::Error| error.to_string().contains("C stack overflow");
    compile(&text.content).map_err(|error| {
        if !is_too_deep(&error) {
            return explain(text, error, 1);
        }
        // This alone of Lua's complaints comes without a line.
        text.too_deep(|start| compile(start).is_err_and(|error| is_too_deep(&error)))
    })
}

fn builtins(lua: &Lua, target: &Target) -> mlua::Result<Table> {
    // Compiled once, and without line numbers, so that errors point into the recipe.
    static PRELUDE: OnceLock<mlua::Result<Vec<u8>>> = OnceLock::new();
    let prelude = PRELUDE.get_or_init(|| Ok(lua.load(include_str!("prelude.lua")).into_function()?.dump(true)));
    let make: Function = lua.load(&prelude.as_ref().map_err(Clone::clone)?[..]).set_mode(ChunkMode::Binary).call(())?;
    let description = lua.create_table_from([("name", target.cpu()), ("family", target.family.as_str())])?;
    description
        .raw_set("features", lua.create_table_from(target.features.iter().map(|name| (name.as_str(), true)))?)?;
    let builtins: Table = make.call((description, lua.create_function(lacking_feature)?))?;
    builtins.raw_set("NONE", NONE)?;
    Ok(builtins)
}

/// A feature that the target lacks reads as nil.
fn lacking_feature(_: &Lua, (_, name): (mlua::Value, String)) -> mlua::Result<()> {
    Ok(arch::expect_feature(&name)?)
}

fn reader(
    lua: &Lua,
    values: Table,
    builtins: Table,
    family: String,
    general: Arc<Schema>,
    progress: Shared,
) -> mlua::Result<Function> {
    lua.create_function(move |lua, (_, name): (mlua::Value, String)| {
        if progress.lock().document.lines.contains_key(&name) {
            return values.raw_get(name);
        }
        let builtin: mlua::Value = builtins.raw_get(name.as_str())?;
        if !builtin.is_nil() || general.parameters.contains_key(&name) {
            return Ok(builtin);
        }
        match constants::get(&name, &family) {
            Some(value) => to_lua(lua, &value),
            None => Err(undefined(&name, &progress.lock().document).into()),
        }
    })
}

fn writer(lua: &Lua, values: Table, tweaks: Tweaks, progress: Shared) -> mlua::Result<Function> {
    lua.create_function(move |lua, (_, name, mut value): (mlua::Value, String, mlua::Value)| {
        if name == "target" {
            return Err(Error::new("`target` is read-only").help("choose the target with --arch").into());
        }
        let Progress { document, line } = &mut *progress.lock();
        if let Some(replacement) = tweaks.replacement(&name) {
            let replacement = to_lua(lua, &replacement)?;
            document.has_new_version |= name == "version" && value != replacement;
            value = replacement;
        }
        values.raw_set(name.as_str(), value)?;
        document.lines.insert(name, *line);
        Ok(())
    })
}

fn undefined(name: &str, document: &Document) -> Error {
    if WITHHELD.split(' ').any(|withheld| withheld == name) {
        return Error::new(format!("`{name}` is not available in a recipe"))
            .help("loading does no I/O; commands go in parameters such as preconfigopts, or in an easyblock");
    }
    let known = document.lines.keys().map(String::as_str).chain(constants::names().map(|name| -> &str { name }));
    let help = match closest(name, known.chain(["true", "false", "NONE", "target"])) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "give it a value first, or put it in quotes if it is text".into(),
    };
    Error::new(format!("`{name}` is not defined")).help(help)
}

/// Lua's messages start with `recipe:LINE:`. Others arose on the line that ran last.
fn explain(text: &Text, error: mlua::Error, last_line: usize) -> Error {
    let is_syntax = matches!(error, mlua::Error::SyntaxError { .. });
    let mut error = match error {
        mlua::Error::MemoryError(_) => limits::too_large(),
        other => Error::from(other),
    };
    let placed = error.message.strip_prefix(CHUNK).or(error.message.strip_prefix('?')).and_then(|rest| {
        let (line, message) = rest.strip_prefix(':')?.split_once(": ")?;
        Some((line.parse().unwrap_or(last_line), message.to_owned()))
    });
    let line;
    (line, error.message) = placed.unwrap_or((last_line, error.message));
    error.message = error.message.chars().take(400).collect();
    if is_syntax {
        let looks_like_python = text.line(line).trim_start().starts_with('#')
            || ["= [", "': ", "+=", "\"\"\""].iter().any(|mark| text.line(line).contains(mark));
        let help = if looks_like_python {
            "this is Lua: lists and tables go in { }, and comments start with --"
        } else {
            "look for a missing comma, quote or bracket, here or on the line before"
        };
        return text.syntax_error(line, error.help(help));
    }
    text.on_line(line, error)
}
