//! What a command has changed, or under `-D` would change.

use serde::Serialize;

#[derive(Default)]
pub struct Deeds {
    pub rows: Vec<Deed>,
    pub dry_run: bool,
}

/// As in "would write", and as in "wrote".
#[derive(Clone, Copy, Default)]
pub struct Verb(pub &'static str, pub &'static str);

pub const WRITE: Verb = Verb("write", "wrote");
pub const REMOVE: Verb = Verb("remove", "removed");

#[derive(Default, Serialize)]
pub struct Deed {
    #[serde(skip)]
    pub verb: Verb,
    /// A module or a path.
    pub what: String,
    pub target: Option<String>,
    pub remark: Option<String>,
    /// The bytes that it frees.
    pub size: Option<u64>,
    /// A diff, or a text that is worth reading.
    pub text: Option<String>,
}

impl Verb {
    pub fn of(self, what: impl std::fmt::Display) -> Deed {
        Deed { verb: self, what: what.to_string(), ..Deed::default() }
    }
}
