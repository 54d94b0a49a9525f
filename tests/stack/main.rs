//! The shipped recipes, and the easyblocks of software that is tested on stand-ins.

mod adapting;
#[path = "../common/mod.rs"]
mod common;
mod maths;
mod mxnet;
mod options;
mod recipes;

use common::Site;

const STAND_INS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stack/stand-ins");

/// Writes a recipe for a module that stands for what Debian has installed.
fn from_the_system(site: &Site, name: &str) {
    site.recipe(name, "0", r#"easyblock = "Bundle""#);
}

/// Writes a recipe whose toolchain is the system's GCC.
fn on_gcc(site: &Site, name: &str, version: &str, body: &str) {
    let path = site.recipe(name, version, &format!("toolchain = {{ name = 'GCC', version = 'system' }}\n{body}"));
    std::fs::rename(path, site.path(format!("recipes/{name}-{version}-GCC-system.lua"))).unwrap();
}
