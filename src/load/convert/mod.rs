//! Writes an `.eb` recipe as Lua.
//!
//! The text is translated construct by construct, guided by the types that its expressions had when it ran. The
//! result is then loaded, so a translation that is not exact is mended or refused, never written.

mod calls;
mod expression;
mod layout;
mod statement;
mod strings;

use std::collections::{HashMap, HashSet};

use ruff_python_ast::Expr;
use ruff_python_ast::token::TokenKind;
use ruff_text_size::{Ranged, TextRange};

use super::lua::source as code;
use super::parameters::Block;
use super::python::{self, Type, Types};
use super::text::{self, Text};
use super::{Loader, Tweaks};
use crate::arch::Target;
use crate::error::{Error, Result};
use crate::recipe::{Origin, Params, Recipe, Value};

/// Branches for other CPUs are translated too.
const FAMILIES: [&str; 3] = ["x86_64", "aarch64", "ppc64le"];

pub struct Conversion {
    pub lua: String,
    pub recipe: Recipe,
    /// Some logic had to be replaced by its result, which differs on other kinds of CPU.
    pub is_tied_to_family: bool,
}

struct Translator<'a> {
    text: &'a Text,
    family: &'a str,
    types: Types,
    /// For code that never ran: the type that each variable was last given.
    variable_types: HashMap<&'a str, Type>,
    /// What each variable was last assigned.
    variable_values: HashMap<&'a str, &'a Expr>,
    /// The parameters that the Lua must give.
    expected: &'a Params,
    easyblock: &'a Block<'a>,
    /// Every word in the file's code, so that a shorter name for a helper clashes with none.
    words: HashSet<&'a str>,
    declared: HashSet<&'a str>,
    comments: Vec<TextRange>,
    /// How many of them have been written.
    comments_done: usize,
    indent: usize,
}

impl Loader {
    pub fn convert(&self, origin: &Origin, target: &Target) -> Result<Conversion> {
        if origin.is_lua() {
            return Err(Error::new(format!("{origin} is Lua already")).help("name an .eb file"));
        }
        let bytes = text::read_bytes(origin)?;
        let (text, tweaks) = (Text::decode(origin, &bytes)?, Tweaks::default());
        let document = self.read(&text, target, &tweaks)?;
        self.warn(&document);
        let expected = document.params.clone();
        let mut recipe = self.assemble(&text, document, target)?;

        let as_lua =
            |content: &str| Text { origin: Origin::File(origin.path().with_extension("lua")), content: content.into() };
        let params_of = |text: &Text, target: &Target| self.read(text, target, &tweaks).map(|document| document.params);
        let mut lua = translate(&text, &target.family, &expected, &Block::get(self, &recipe.main.easyblock)?)?;
        match params_of(&as_lua(&lua), target) {
            Ok(params) if params == expected => {}
            result => {
                lua += &corrections(&result.unwrap_or_default(), &expected);
                if params_of(&as_lua(&lua), target).as_ref() != Ok(&expected) {
                    lua = code::as_comment(&text.content, "") + &corrections(&Params::new(), &expected);
                }
            }
        }

        let result = as_lua(&lua);
        let again = self.read(&result, target, &tweaks).and_then(|document| self.assemble(&result, document, target));
        let again = again.map_err(|error| error.within(format!("cannot convert {origin}")))?;
        if (Recipe { origin: origin.clone(), ..again }) != recipe {
            return Err(Error::new(format!("cannot convert {origin}: as Lua it would mean something else"))
                .help("keep the .eb file"));
        }
        let is_tied_to_family = text.content.contains("ARCH")
            && FAMILIES[..2].iter().any(|family| {
                let mut other = target.clone();
                other.family = family.to_string();
                params_of(&text, &other).is_ok_and(|params| params_of(&result, &other) != Ok(params))
            });
        recipe.file.bytes = bytes.into();
        Ok(Conversion { lua, recipe, is_tied_to_family })
    }
}

fn translate(text: &Text, family: &str, expected: &Params, easyblock: &Block) -> Result<String> {
    let parsed = python::parse(text)?;
    let tokens = |kind| parsed.tokens().iter().filter(move |token| token.kind() == kind).map(Ranged::range);
    let families: &[&str] = if text.content.contains("ARCH") { &FAMILIES } else { &[family] };
    let mut translator = Translator {
        text,
        family,
        types: python::types(text, parsed.suite(), families),
        variable_types: HashMap::new(),
        variable_values: HashMap::new(),
        expected,
        easyblock,
        words: tokens(TokenKind::Name).map(|range| &text.content[range]).collect(),
        declared: HashSet::new(),
        comments: tokens(TokenKind::Comment).collect(),
        comments_done: 0,
        indent: 0,
    };
    translator.module(parsed.suite())
}

/// Assignments that turn `actual` into `expected`.
fn corrections(actual: &Params, expected: &Params) -> String {
    let mut lines = String::from("\n-- What EasyBuild makes of the above.\n");
    correct_entries("", actual, expected, &mut lines);
    lines
}

fn correct_entries(table: &str, actual: &Params, expected: &Params, lines: &mut String) {
    let path = |key: &str| match table {
        "" if code::is_name(key) => key.to_owned(),
        "" => code::field("_ENV", key),
        _ => code::field(table, key),
    };
    for key in actual.keys().filter(|key| !expected.contains_key(*key)) {
        *lines += &format!("{} = nil\n", path(key));
    }
    for (key, value) in expected {
        correct(&path(key), actual.get(key), value, lines);
    }
}

fn correct(path: &str, actual: Option<&Value>, expected: &Value, lines: &mut String) {
    match (actual, expected) {
        (Some(actual), _) if actual == expected => {}
        (Some(Value::Dict(actual)), Value::Dict(expected)) => correct_entries(path, actual, expected, lines),
        (Some(Value::List(actual)), Value::List(expected)) if actual.len() <= expected.len() && !actual.is_empty() => {
            for (index, item) in expected.iter().enumerate() {
                correct(&format!("{path}[{}]", index + 1), actual.get(index), item, lines);
            }
        }
        _ => *lines += &format!("{path} = {}\n", code::literal(expected, 0)),
    }
}
