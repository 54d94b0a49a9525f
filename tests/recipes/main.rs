//! Reading, checking, finding and converting recipes.

#[path = "../common/mod.rs"]
mod common;

mod checksums;
mod converting;
mod easybuild;
mod finding;
mod kept;
mod limits;
mod lua;

use common::{Run, Site};
use serde_json::Value;

/// Five lines each, so that a body starts on line 6.
const LUA_HEAD: &str = "easyblock = \"ConfigureMake\"\nname = \"demo\"\nversion = \"1.2.3\"\ntoolchain = SYSTEM\ndescription = \"A test\"\n";
const EB_HEAD: &str =
    "easyblock = 'ConfigureMake'\nname = 'demo'\nversion = '1.2.3'\ntoolchain = SYSTEM\ndescription = 'A test'\n";

fn inspect_lua(site: &Site, body: &str) -> Run {
    site.write("demo.lua", format!("{LUA_HEAD}{body}\n"));
    site.ebb(&["--inspect", "demo.lua"])
}

fn inspect_eb(site: &Site, body: &str) -> Run {
    site.write("demo.eb", format!("{EB_HEAD}{body}\n"));
    site.ebb(&["--inspect", "demo.eb"])
}

/// What `--inspect` says, less the keys that name the file.
fn meaning(run: Run) -> Value {
    let mut line = run.ok().json();
    line.as_object_mut().unwrap().retain(|key, _| key != "file" && key != "path");
    line
}
