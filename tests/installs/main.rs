//! Building, publishing and maintaining installs, through the real binary.

#[path = "../common/mod.rs"]
mod common;

mod diagnosis;
mod maintaining;
mod modules;
mod resuming;
mod sandbox;
mod settings;
mod sites;
mod steps;
mod support;
mod transactions;
