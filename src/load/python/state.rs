//! What the interpreter knows while a file runs. `statement` and `expression` add its methods.

use ruff_text_size::TextRange;
use rustc_hash::{FxHashMap, FxHashSet};

use super::heap::{Heap, Object, Type};
use crate::error::Error;
use crate::load::tweaks::Tweaks;

/// The type that each expression had when it ran; `None` if that varied.
pub type Types = FxHashMap<TextRange, Option<Type>>;

pub struct Interpreter<'a> {
    pub heap: Heap,
    pub family: &'a str,
    pub tweaks: &'a Tweaks,
    /// Each with the offset of its last assignment.
    pub globals: FxHashMap<&'a str, (Object, usize)>,
    /// The variables of comprehensions, innermost last.
    pub locals: Vec<(&'a str, Object)>,
    /// What `import` has bound, each with its name in `os::NAMES`.
    pub imports: FxHashMap<&'a str, &'static str>,
    /// The variables of the environment that were read.
    pub environment: Vec<(String, Option<String>)>,
    pub used: FxHashSet<&'a str>,
    pub has_new_version: bool,
    /// The offset of the innermost construct that failed.
    pub failed_at: Option<usize>,
    pub types: Option<Types>,
}

/// What kind of statement gives a name its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    Assignment,
    /// A loop or an unpacking, whose names are never meant as parameters.
    Helper,
    Comprehension,
}

/// EasyBuild takes no notice of these.
pub fn is_helper_name(name: &str) -> bool {
    name.starts_with("local_") || name.starts_with('_') || name.len() == 1
}

pub fn unsupported(what: &str) -> Error {
    Error::new(format!("{what} is not supported in a recipe"))
        .help("ebb reads the part of Python that docs/from-easybuild.md lists; write the value out instead")
}
