//! Evaluates the part of Python that `.eb` files use, with Python's semantics and within bounds.

mod builtins;
mod containers;
mod expression;
mod format;
mod heap;
mod operators;
mod os;
mod state;
mod statement;
mod strings;
mod syntax;
mod values;

use ruff_python_ast::Stmt;

pub use heap::Type;
pub use state::Types;
pub use syntax::parse;
pub use values::{item_literal, literal};

use super::document::{At, Document};
use super::text::Text;
use super::tweaks::Tweaks;
use crate::arch::Target;
use crate::error::Result;
use crate::recipe::Value;
use state::{Interpreter, is_helper_name};

static NO_TWEAKS: Tweaks =
    Tweaks { toolchain: None, name: None, version: None, amend: Vec::new(), updates_dependencies: false };

pub fn evaluate(text: &Text, target: &Target, tweaks: &Tweaks) -> Result<Document> {
    let parsed = parse(text)?;
    Interpreter::new(&target.family, tweaks).run(text, parsed.suite())
}

/// The types of a file's expressions, as far as it runs for any of these CPU families.
pub fn types(text: &Text, body: &[Stmt], families: &[&str]) -> Types {
    let mut types = Some(Types::default());
    for family in families {
        let mut interpreter = Interpreter { types, ..Interpreter::new(family, &NO_TWEAKS) };
        // A recipe need not work for every family.
        let _ = interpreter.run(text, body);
        types = interpreter.types;
    }
    types.unwrap_or_default()
}

/// Every variable, helpers too, after `body` has run, in the order of their assignments.
pub fn variables<'a>(text: &Text, body: &'a [Stmt], family: &'a str) -> Result<Vec<(&'a str, Value)>> {
    let mut interpreter = Interpreter::new(family, &NO_TWEAKS);
    interpreter.run(text, body)?;
    let mut globals = Vec::from_iter(interpreter.globals);
    globals.sort_by_key(|(_, (_, offset))| *offset);
    let export = |(name, (object, _))| Some((name, interpreter.heap.export(name, &object, 0).ok()?));
    Ok(globals.into_iter().filter_map(export).collect())
}

impl<'a> Interpreter<'a> {
    fn new(family: &'a str, tweaks: &'a Tweaks) -> Self {
        let (heap, globals, locals, imports, environment, used) = Default::default();
        let (has_new_version, failed_at, types) = (false, None, None);
        Self { heap, family, tweaks, globals, locals, imports, environment, used, has_new_version, failed_at, types }
    }

    fn run(&mut self, text: &Text, body: &'a [Stmt]) -> Result<Document> {
        self.module(body).map_err(|error| text.on_line(text.line_of(self.failed_at.unwrap_or(0)), error))?;
        let (has_new_version, variables) = (self.has_new_version, self.environment.clone());
        let mut document = Document { has_new_version, variables, ..Document::default() };
        let mut globals: Vec<_> = self.globals.iter().filter(|(name, _)| !is_helper_name(name)).collect();
        globals.sort_by_key(|(name, (_, offset))| (*offset, **name));
        let (mut line, mut counted) = (1, 0);
        for (name, (object, offset)) in globals {
            line += memchr::memchr_iter(b'\n', &text.content.as_bytes()[counted..*offset]).count();
            counted = *offset;
            document.lines.insert(name.to_string(), line);
            let value = self.heap.export(name, object, 0).map_err(|error| error.within(name)).at(name);
            document.params.insert(name.to_string(), value.map_err(|fault| text.place(fault, &document.lines))?);
            if self.used.contains(name) {
                document.used.insert(name.to_string());
            }
        }
        Ok(document)
    }
}
