//! Finding and reading recipes.
//!
//! `lua` and `python` each turn a file into a `Document`. `habits` brings an `.eb` file's document into the form
//! that a Lua recipe would give, and `assemble` checks either and makes the `Recipe`. `loader` calls them in turn.

mod assemble;
mod checksums;
mod constants;
mod convert;
mod dependencies;
mod document;
mod easybuild_names;
mod edit;
mod externals;
#[cfg(test)]
mod fuzz;
mod habits;
mod hook;
pub mod inject;
mod loader;
mod lua;
mod options;
mod parameters;
mod part_list;
mod parts;
mod python;
mod search;
mod sources;
mod text;
mod tried;
mod tweaks;
mod vocabulary;

pub use convert::Conversion;
pub use externals::Externals;
pub use loader::Loader;
pub use lua::source::literal as lua_literal;
pub use options::LoadOptions;
pub use search::{SearchPath, recipes_below};
pub use tweaks::Tweaks;
