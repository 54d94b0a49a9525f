//! One file for each thing that a user asks for.
//!
//! An operation takes the [`Site`] and a typed request, and gives a typed answer. It knows no flags and prints nothing:
//! progress and warnings go to the site's reporter.

// What the operations share.
pub mod deeds;
mod hooks;
mod planning;
mod recipes;
mod selection;
mod site;
pub mod summary;
pub mod wanted;

// The operations.
pub mod audit;
pub mod blockers;
pub mod check_site;
pub mod containerize;
pub mod convert;
pub mod copy;
pub mod env_script;
pub mod export;
pub mod fetch;
pub mod inject;
pub mod inspect;
pub mod install;
pub mod jobs;
pub mod maintaining;
pub mod make_patch;
pub mod marking;
pub mod new;
pub mod preview;
pub mod prune;
pub mod push;
pub mod rehearse;
pub mod reproducible;
pub mod search;
mod stale;
pub mod uninstall;

pub use site::{Layout, ModuleOptions, RunOptions, Screen, Site, absolute};
