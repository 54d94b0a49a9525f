//! Finding, fetching and verifying sources.

mod connect;
mod contribution;
mod credentials;
mod download;
mod embedded;
mod fetcher;
mod git;
pub mod http;
mod index;
mod local;
mod obtain;
mod options;
mod patch;
mod pip;
mod place;
mod record;
mod registry;
mod search;
mod verify;
mod wanted;
mod watch;

pub use contribution::{Contribution, Contributions};
pub use credentials::{code_without_credentials, recipe_without_credentials, redact, redact_bytes};
pub use fetcher::Fetcher;
pub use index::Index;
pub use local::LocalFiles;
pub use options::{FetchOptions, Force};
pub use patch::apply_patch;
pub use record::{downloads_below, remove_download};
pub use registry::{Link, Registry, normalize};
pub use verify::Verifier;
pub use watch::Watch;
