//! All that is known of the formats of earlier releases. The rest of ebb knows today's only.
//!
//! Stored files are translated as they are read and never rewritten, so a tree needs no upgrade and no write access.
//! `tests/formats` opens what each release wrote.

mod easyblocks;
mod inputs;
mod records;

pub use inputs::{EarlierInputs, dependency_input, earlier_settings, had_same_rules, was_built_wrongly};
pub use records::{journal, receipt};
