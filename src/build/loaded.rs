//! A dependency as easyblocks see it.

use serde::Serialize;

/// `Dependency` in `easyblocks/types.lua`.
#[derive(Clone, Debug, Serialize)]
pub struct Loaded {
    pub root: String,
    pub version: String,
    pub module: String,
    pub direct: bool,
    pub build_only: bool,
    pub toolchain: bool,
}
