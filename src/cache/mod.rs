//! The binary cache: finished installs, signed, in a folder or on an HTTP server.
//!
//! An entry is a manifest, named by its key, and an archive and a signature, both named by the archive's hash. The
//! manifest is written last and in one step, so readers see one whole entry however many pushes race.

mod entry;
mod keys;
mod options;
mod pull;
mod push;
mod scratch;
mod shared;
mod store;

pub use keys::generate_key;
pub use options::CacheOptions;
pub use pull::{Entry, Lookup};
pub use push::{Offer, Wanted};
pub use shared::Cache;
