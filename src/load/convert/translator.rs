//! What the translation of one file knows. `statement`, `expression` and their neighbours add its methods.

use std::collections::{HashMap, HashSet};

use ruff_python_ast::Expr;
use ruff_text_size::TextRange;

use crate::load::parameters::Easyblock;
use crate::load::python::{Type, Types};
use crate::load::text::Text;
use crate::recipe::Params;

pub struct Translator<'a> {
    pub text: &'a Text,
    pub family: &'a str,
    pub types: Types,
    /// For code that never ran: the type that each variable was last given.
    pub variable_types: HashMap<&'a str, Type>,
    /// What each variable was last assigned.
    pub variable_values: HashMap<&'a str, &'a Expr>,
    /// The parameters that the Lua must give.
    pub expected: &'a Params,
    pub easyblock: &'a Easyblock<'a>,
    /// Every word in the file's code, so that a shorter name for a helper clashes with none.
    pub words: HashSet<&'a str>,
    pub declared: HashSet<&'a str>,
    pub comments: Vec<TextRange>,
    /// How many of them have been written.
    pub comments_done: usize,
    pub indent: usize,
}
