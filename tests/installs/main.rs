//! Building, publishing and maintaining installs, through the real binary.

#[path = "../common/mod.rs"]
mod common;

mod diagnosis;
mod layers;
mod links;
mod maintaining;
mod messages;
mod modules;
mod records;
mod resuming;
mod sandbox;
mod settings;
mod sharing;
mod sites;
mod steps;
mod support;
mod transactions;
