//! What loading modules does when some of them end in code, which only a module tool can run.

use std::path::PathBuf;

use crate::env::{Env, EnvOp};
use crate::error::{Error, Result};
use crate::modulefile::Tool;

pub const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// Stands for the value that a variable had before.
const BEFORE: &str = "/ebb-value-before";
/// Stands for whoever will run the image.
const SOMEONE: &str = "/ebb-someone";

/// The effect of loading `modules` from `folders`, in this order. They must load no others.
///
/// They are loaded twice. The first time shows the variables that they give values, and the second, in which those have a
/// value already, whether they replace it or add to it.
pub fn effect(tool: &Tool, modules: &[String], folders: &[PathBuf]) -> Result<Vec<EnvOp>> {
    let mut bare = Env::default();
    bare.set("PATH", DEFAULT_PATH);
    ["HOME", "USER", "LOGNAME"].into_iter().for_each(|name| bare.set(name, SOMEONE));
    let mut first = tool.load(modules, folders, &bare)?;
    if let Some(other) = first.paths("LOADEDMODULES").find(|loaded| !modules.iter().any(|module| module == loaded)) {
        return Err(Error::new(format!("a module's footer loads {other}, whose files the image would lack"))
            .help("name that module's recipe too, or make it a dependency"));
    }
    Tool::forget(&mut first);
    first.0.retain(|name, value| bare.get(name) != Some(value));
    if let Some((name, _)) = first.0.iter().find(|(_, value)| value.contains(SOMEONE)) {
        return Err(Error::new(format!(
            "a module's footer gives {name} a value for each user, and an image has one for all"
        ))
        .help("let the footer set it only if a variable of your site's is set, which an image lacks"));
    }
    let mut filled = bare.clone();
    first.0.keys().filter(|name| !bare.0.contains_key(*name)).for_each(|name| filled.set(name, BEFORE));
    let second = tool.load(modules, folders, &filled)?;
    let operations = |(name, value): (&String, &String)| {
        let around = second.get(name).zip(filled.get(name)).and_then(|(now, before)| now.split_once(before));
        around.and_then(|(head, tail)| additions(name, head, tail)).unwrap_or_else(|| vec![EnvOp::set(name, value)])
    };
    Ok(first.0.iter().flat_map(operations).collect())
}

/// `a:b:` before the old value and `:c` after it prepend `a:b` and append `c`.
fn additions(name: &str, head: &str, tail: &str) -> Option<Vec<EnvOp>> {
    let mut operations = Vec::new();
    if let Some(separator) = head.chars().next_back() {
        let value = head.strip_suffix(separator)?.to_owned();
        operations.push(EnvOp::Prepend { name: name.to_owned(), value, separator: separator.into() });
    }
    if let Some(separator) = tail.chars().next() {
        let value = tail.strip_prefix(separator)?.to_owned();
        operations.push(EnvOp::Append { name: name.to_owned(), value, separator: separator.into() });
    }
    Some(operations).filter(|operations| !operations.is_empty())
}
