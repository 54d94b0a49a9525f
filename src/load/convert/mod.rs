//! Writes an `.eb` recipe as Lua.
//!
//! The text is translated construct by construct, guided by the types that its expressions had when it ran. The
//! result is then loaded, so a translation that is not exact is mended or refused, never written.

mod calls;
mod elsewhere;
mod expression;
mod layout;
mod statement;
mod strings;
mod translator;

use std::collections::{HashMap, HashSet};

use ruff_python_ast::token::TokenKind;
use ruff_text_size::Ranged;

use super::loader::Loader;
use super::lua::source as code;
use super::parameters::Easyblock;
use super::python;
use super::text::Text;
use super::tweaks::Tweaks;
use crate::arch::Target;
use crate::error::{Error, Result};
use crate::limits;
use crate::recipe::{Origin, Params, Recipe, Value};
use elsewhere::FAMILIES;
use translator::Translator;

pub struct Conversion {
    pub lua: String,
    /// The `.eb` file's recipe for this CPU, then for each other family where it may differ.
    pub recipes: Vec<Recipe>,
}

impl Loader {
    pub fn convert(&self, origin: &Origin, target: &Target) -> Result<Conversion> {
        if origin.is_lua() {
            return Err(Error::new(format!("{origin} is Lua already")).help("name an .eb file"));
        }
        limits::bounded(origin.to_string(), || self.convert_unbounded(origin, target))
    }

    fn convert_unbounded(&self, origin: &Origin, target: &Target) -> Result<Conversion> {
        let (text, tweaks) = (Text::read(origin)?, Tweaks::default());
        let document = self.read(&text, target, &tweaks)?;
        self.warn(&document);
        if let Some((name, _)) = document.variables.first() {
            return Err(Error::new(format!(
                "cannot convert {origin}: it reads the variable {name}, as no Lua recipe can"
            ))
            .help("keep the .eb file, or set that value in a parse_hook"));
        }
        let expected = document.params.clone();
        let recipe = self.assemble(&text, document, target)?;

        let as_lua =
            |content: &str| Text { origin: Origin::File(origin.path().with_extension("lua")), content: content.into() };
        let params_of = |text: &Text, target: &Target| self.read(text, target, &tweaks).map(|document| document.params);
        let mut lua =
            translate(&text, &target.family, &expected, &Easyblock::get(&self.vocabulary, &recipe.main.easyblock)?)?;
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
        elsewhere::expect_same(&text, &result, |text| params_of(text, target))?;

        let varies = ["ARCH", "(arch)s", "arch="].iter().any(|word| text.content.contains(word));
        let others = FAMILIES.iter().filter(|family| varies && **family != target.family).filter_map(|family| {
            let mut other = target.clone();
            other.family = family.to_string();
            self.assemble(&text, self.read(&text, &other, &tweaks).ok()?, &other).ok()
        });
        Ok(Conversion { lua, recipes: std::iter::once(recipe).chain(others).collect() })
    }
}

fn translate(text: &Text, family: &str, expected: &Params, easyblock: &Easyblock) -> Result<String> {
    let parsed = python::parse(text)?;
    let tokens = |kind| parsed.tokens().iter().filter(move |token| token.kind() == kind).map(Ranged::range);
    // Branches for other CPUs are translated too.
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
