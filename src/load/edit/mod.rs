//! Editing a recipe's text, in either language, so that its comments and layout stay.

mod editor;
mod tokens;
mod values;

pub use editor::Editor;
pub use tokens::{Kind, Token, scan, span_of};
pub use values::with_value;
