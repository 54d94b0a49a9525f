//! One file for each thing that a user asks for.
//!
//! An operation takes the [`Site`] and a typed request, and gives a typed answer. It knows no flags and prints nothing:
//! progress and warnings go to the site's reporter.

// What the operations share.
mod planning;
mod recipes;
mod site;
pub mod summary;
pub mod wanted;

// The operations.
pub mod audit;
pub mod blockers;
pub mod containerize;
pub mod convert;
pub mod fetch;
pub mod inject;
pub mod inspect;
pub mod install;
pub mod jobs;
pub mod maintaining;
pub mod preview;
pub mod push;
pub mod rehearse;
pub mod reproducible;
pub mod search;
mod stale;

pub use site::{Layout, RunOptions, Screen, Site, absolute};
