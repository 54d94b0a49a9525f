//! The settings that may name a site's Python files, which only EasyBuild can run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::ArgMatches;

use super::unsupported::Unsupported;
use crate::env::Env;

pub const PYTHON_FLAGS: [&str; 4] =
    ["hooks", "include-easyblocks", "include-toolchains", "include-module-naming-schemes"];
const ALWAYS_PYTHON: [&str; 2] = ["include-easyblocks-from-commit", "include-easyblocks-from-pr"];

/// The Python that a file, a pattern or a folder stands for. A folder of Lua may hold scripts, so in a folder only what
/// imports EasyBuild counts.
pub fn python_files(path: &Path) -> Vec<PathBuf> {
    let is_python = |path: &PathBuf| path.extension() == Some("py".as_ref());
    if path.is_dir() {
        let imports_easybuild = |path: &PathBuf| {
            let text = crate::text::read_bytes(path).unwrap_or_default();
            ["from easybuild.", "import easybuild."].iter().any(|line| crate::text::decode(&text).contains(line))
        };
        let entries = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().flatten();
        return entries.map(|entry| entry.into_path()).filter(is_python).filter(imports_easybuild).collect();
    }
    let matches = glob::glob(&path.to_string_lossy()).into_iter().flatten().flatten();
    let is_pattern = !path.exists() && path.to_string_lossy().contains(['*', '?', '[']);
    let files = if is_pattern { matches.collect() } else { vec![path.to_owned()] };
    files.into_iter().filter(|file| is_python(file) && !file.ends_with("__init__.py")).collect()
}

/// The settings that name Python, unless there is an EasyBuild to give it to.
pub(super) fn without_easybuild(
    matches: &ArgMatches,
    origins: &BTreeMap<String, String>,
    env: &Env,
) -> Vec<Unsupported> {
    let given = |flag: &str| matches.get_raw(&flag.replace('-', "_")).into_iter().flatten().filter(|it| !it.is_empty());
    let lacking = |flag: &&str| {
        let whole = |path: &Path| match path.strip_prefix("~").ok().zip(env.get("HOME")) {
            Some((rest, home)) => Path::new(home).join(rest),
            None => path.to_owned(),
        };
        let mut files = given(flag).flat_map(|path| match Path::new(path) {
            path if ALWAYS_PYTHON.contains(flag) || path.extension() == Some("py".as_ref()) => vec![path.to_owned()],
            path => python_files(&whole(path)),
        });
        let problem = format!("{flag} names Python ({}), and ebb needs Lua or --easybuild", files.next()?.display());
        Some(Unsupported {
            name: flag.to_string(),
            origin: origins.get(*flag)?.clone(),
            problem,
            is_harmless: false,
            passed_on: None,
        })
    };
    let is_lacking = given("easybuild").next().is_none();
    PYTHON_FLAGS.iter().chain(&ALWAYS_PYTHON).filter(|_| is_lacking).filter_map(lacking).collect()
}
