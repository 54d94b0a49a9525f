//! Runs a Lua recipe. It can do no I/O, always ends, and gives the same result each time.

mod export;
mod pattern;
pub mod source;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use mlua::chunk::ChunkMode;
use mlua::{Function, HookTriggers, Lua, LuaOptions, StdLib, Table, VmState};

use super::document::{At, Document, MAX_BYTES};
use super::text::Text;
use super::{Tweaks, constants};
use crate::arch::Target;
use crate::easyblock::Schema;
use crate::error::{Error, Result, closest};
use crate::lua::{NONE, to_lua};
use export::Export;

const CHUNK: &str = "recipe";
/// A tick is one line, or this many instructions.
const INSTRUCTIONS_PER_TICK: u32 = 50;
const MAX_TICKS: u32 = 3_000_000;
const MAX_PATTERN_STEPS: usize = 20_000_000;
const MAX_ITEMS: usize = 1_000_000;
/// One instruction can copy megabytes, so ticks alone do not bound the time.
const MAX_TIME: Duration = Duration::from_secs(5);

/// What Lua has and recipes do not.
const WITHHELD: &str = "_G collectgarbage coroutine debug dofile getmetatable io load loadfile loadstring os package \
    pcall print rawequal rawget rawlen rawset require setmetatable warn xpcall";

struct Progress {
    document: Document,
    line: usize,
    ticks: u32,
    /// The names that are assigned to lie outside of Lua's memory.
    name_bytes: usize,
    pattern_steps_left: usize,
    time: Duration,
    last_tick: Instant,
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
    let progress = Shared(Arc::new(Mutex::new(Progress {
        document: Document::default(),
        line: 1,
        ticks: 0,
        name_bytes: 0,
        pattern_steps_left: MAX_PATTERN_STEPS,
        time: Duration::ZERO,
        last_tick: Instant::now(),
    })));
    let lua = Lua::new_with(StdLib::STRING | StdLib::TABLE | StdLib::MATH | StdLib::UTF8, LuaOptions::new())?;
    let (values, builtins) = (lua.create_table()?, builtins(&lua, target, &progress)?);
    let environment = lua.create_table()?;
    environment.set_metatable(Some(lua.create_table_from([
        ("__index", reader(&lua, values.clone(), builtins, target.family.clone(), general, progress.clone())?),
        ("__newindex", writer(&lua, values.clone(), tweaks.clone(), progress.clone())?),
    ])?))?;

    lua.set_memory_limit(MAX_BYTES)?;
    let (triggers, ticking) =
        (HookTriggers::new().every_line().every_nth_instruction(INSTRUCTIONS_PER_TICK), progress.clone());
    lua.set_hook(triggers, move |_, debug| ticking.lock().tick(debug.current_line()))?;
    let result = compile(&lua, text, &environment)?.call::<mlua::Value>(());
    let line = progress.lock().line;
    if !result.map_err(|error| explain(text, error, line))?.is_nil() {
        let error = Error::new("a recipe returns nothing").help("assign each parameter, as in `name = \"zlib\"`");
        return Err(text.on_line(line, error));
    }
    lua.set_memory_limit(0)?;

    let (mut document, mut export) = (std::mem::take(&mut progress.lock().document), Export::default());
    let mut names: Vec<&String> = document.lines.keys().collect();
    names.sort();
    for name in names {
        let value: mlua::Value = values.raw_get(name.as_str())?;
        if !value.is_nil() {
            let value = export.value(&value, 0).map_err(|error| error.within(name)).at(name);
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

impl Progress {
    fn tick(&mut self, line: Option<usize>) -> mlua::Result<VmState> {
        let now = Instant::now();
        // A long gap is a process that was stopped or starved, and no fault of the recipe.
        self.time += (now - self.last_tick).min(MAX_TIME / 5);
        (self.line, self.ticks, self.last_tick) = (line.unwrap_or(self.line), self.ticks + 1, now);
        if self.ticks > MAX_TICKS || self.time > MAX_TIME {
            return Err(Error::new("the recipe takes too long to load").help("look for a loop that never ends").into());
        }
        Ok(VmState::Continue)
    }
}

fn builtins(lua: &Lua, target: &Target, progress: &Shared) -> mlua::Result<Table> {
    // Compiled once, and without line numbers, so that errors and ticks point into the recipe.
    static PRELUDE: OnceLock<mlua::Result<Vec<u8>>> = OnceLock::new();
    let prelude = PRELUDE.get_or_init(|| Ok(lua.load(include_str!("prelude.lua")).into_function()?.dump(true)));
    let progress = progress.clone();
    type Arguments = (mlua::Value, mlua::Value, mlua::Value, bool, bool, bool);
    let charge =
        lua.create_function(move |lua, (text, pattern, start, repeats, can_anchor, is_plain): Arguments| {
            // Lua's own function reports arguments of the wrong type.
            let (Some(text), Some(pattern)) = (lua.coerce_string(text)?, lua.coerce_string(pattern)?) else {
                return Ok(());
            };
            let (text, pattern) = (&*text.as_bytes(), &*pattern.as_bytes());
            let start = match lua.coerce_integer(start)?.unwrap_or(1) {
                from_end @ ..0 => text.len().saturating_sub(from_end.unsigned_abs() as usize),
                place => (place as usize).saturating_sub(1),
            };
            let left = &mut progress.lock().pattern_steps_left;
            *left = pattern::Search { text, pattern, start, repeats, can_anchor, is_plain }.spend(*left).ok_or_else(
                || Error::new("a pattern takes too long to match").help("use fewer `*`, `+`, `-` and `?` in it"),
            )?;
            Ok(())
        })?;
    let make: Function =
        lua.load(&prelude.as_ref().map_err(Clone::clone)?[..]).set_mode(ChunkMode::Binary).call((charge, MAX_ITEMS))?;
    let description = lua.create_table_from([("name", target.name.as_str()), ("family", target.family.as_str())])?;
    description
        .raw_set("features", lua.create_table_from(target.features.iter().map(|name| (name.as_str(), true)))?)?;
    let builtins: Table = make.call(description)?;
    builtins.raw_set("NONE", NONE)?;
    Ok(builtins)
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
        let Progress { document, line, name_bytes, .. } = &mut *progress.lock();
        *name_bytes += if document.lines.contains_key(&name) { 0 } else { name.len() };
        if *name_bytes > MAX_BYTES / 64 {
            return Err(Error::new("too many parameters").help("a helper must be `local`").into());
        }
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
        mlua::Error::MemoryError(_) => {
            Error::new(format!("the recipe needs more than {} MB of memory", MAX_BYTES >> 20))
                .help("look for a string or a list that keeps growing")
        }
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
