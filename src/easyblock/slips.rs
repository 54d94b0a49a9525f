//! Mistakes in an easyblock, reported with their file and line.

use mlua::{FromLuaMulti, Function, IntoLuaMulti, Lua, MultiValue, Table};

use crate::error::{Error, Result, closest};

/// Set in Lua's registry while a function of an easyblock runs, as opposed to a hook.
const IN_EASYBLOCK: &str = "ebb.in_easyblock";

/// Runs `work` with the checks that hooks are spared, since one hook serves easyblocks with different parameters.
pub fn strictly<T>(lua: &Lua, work: impl FnOnce() -> mlua::Result<T>) -> mlua::Result<T> {
    let before: bool = lua.named_registry_value(IN_EASYBLOCK)?;
    lua.set_named_registry_value(IN_EASYBLOCK, true)?;
    let result = work();
    lua.set_named_registry_value(IN_EASYBLOCK, before)?;
    result
}

/// Whether the running Rust function was reached from an easyblock's code, and not from a hook or from Rust.
pub fn called_by_easyblock(lua: &Lua) -> bool {
    lua.named_registry_value(IN_EASYBLOCK).unwrap_or(false)
        && lua.inspect_stack(1, |frame| frame.source().what != "C").unwrap_or(false)
}

/// Whether the line that led here is a site's, in an easyblock or a hook.
pub fn called_by_site(lua: &Lua) -> bool {
    caller(lua).is_some_and(|place| !place.starts_with("easyblocks/"))
}

/// Puts the Lua line that led here in front of an error.
pub fn at_caller(lua: &Lua, error: Error) -> Error {
    match caller(lua) {
        Some(place) => error.within(place),
        None => error,
    }
}

/// Our libraries only pass on what an easyblock gave them, so their lines come last.
fn caller(lua: &Lua) -> Option<String> {
    let place = |frame: &mlua::debug::Debug| {
        Some(format!("{}:{}", frame.source().source?.strip_prefix('@')?, frame.current_line()?))
    };
    let places: Vec<String> = (1..).map_while(|level| lua.inspect_stack(level, place)).flatten().collect();
    places.iter().find(|place| !place.starts_with("easyblocks/lib/")).or(places.first()).cloned()
}

/// Makes one of ebb's functions for Lua, whose errors name the line that called it.
pub fn function<A: FromLuaMulti, R: IntoLuaMulti>(
    lua: &Lua,
    name: &'static str,
    work: impl Fn(&Lua, A) -> mlua::Result<R> + Send + 'static,
) -> mlua::Result<Function> {
    lua.create_function(move |lua, given: MultiValue| {
        arguments(lua, name, given).and_then(|given| work(lua, given)).map_err(|cause| {
            // Where a built-in easyblock meets a missing file, its line is of no use to anyone.
            let is_wanted = cause.downcast_ref::<Error>().is_none() || called_by_site(lua);
            let error = Error::from(cause);
            let has_place = error.message.contains(".lua:");
            mlua::Error::from(if is_wanted && !has_place && !error.is_verdict { at_caller(lua, error) } else { error })
        })
    })
}

pub fn arguments<A: FromLuaMulti>(lua: &Lua, function: &str, given: MultiValue) -> mlua::Result<A> {
    A::from_lua_args(given, 1, Some(function), lua)
}

/// "`comands` is not a field of `sanity`", with the name that was probably meant.
pub fn unknown<'a>(word: &str, what: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let mut known: Vec<&str> = known.into_iter().collect();
    known.sort_unstable();
    let error = Error::new(format!("`{word}` is not {what}"));
    match closest(word, known.iter().copied()) {
        Some(near) => error.help(format!("did you mean `{near}`?")),
        None if known.len() <= 24 => error.help(format!("use one of: {}", known.join(", "))),
        None => error,
    }
}

/// A mistake, and the word in the easyblock's text whose line is to be named.
pub struct Slip {
    pub word: String,
    pub error: Error,
}

impl Slip {
    pub fn new(word: &str, message: String) -> Self {
        Self { word: word.to_owned(), error: Error::new(message) }
    }

    /// `lines` are where to look for the word, from 1. The first of them is named if it is not there.
    pub(super) fn located(self, label: &str, text: &[u8], lines: std::ops::RangeInclusive<usize>) -> Error {
        let word = regex::bytes::Regex::new(&format!(r"(?-u)^(?:[^-]|-[^-])*?\b{}\b", regex::escape(&self.word))).ok();
        let has_word = |line: &[u8]| word.as_ref().is_some_and(|word| word.is_match(line));
        let numbered = (1..).zip(text.split(|byte| *byte == b'\n'));
        let mut found = numbered.filter(|(number, line)| lines.contains(number) && has_word(line));
        self.error.within(format!("{label}:{}", found.next().map_or(*lines.start(), |(number, _)| number)))
    }
}

impl From<mlua::Error> for Slip {
    fn from(cause: mlua::Error) -> Self {
        Self { word: "return".to_owned(), error: cause.into() }
    }
}

pub fn expect_one_of(word: &str, what: &str, known: &[&str]) -> Result<(), Slip> {
    if known.contains(&word) {
        return Ok(());
    }
    Err(Slip { word: word.to_owned(), error: unknown(word, what, known.iter().copied()) })
}

pub fn expect_keys(table: &Table, what: &str, known: &[&str]) -> Result<(), Slip> {
    table.pairs::<mlua::Value, mlua::Value>().try_for_each(|pair| expect_one_of(&pair?.0.to_string()?, what, known))
}
