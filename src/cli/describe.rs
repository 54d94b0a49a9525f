//! Describes the command line and the settings: completions, the man page, `--show-config`, and a definition's flags.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;

use super::flags;
use crate::config::{self, Settings};
use crate::error::{OnPath, Result};
use crate::ops::Site;
use crate::ui::{Config, Setting};

/// The settings that decide what is built, and so go into a definition. Each entry is the start of flags' names.
const DECIDING_FLAGS: &str = "try- map-toolchains filter- hide- hidden minimal-toolchains add-system module-naming \
    module-syntax optarch rpath cuda- skip-test ignore-test ignore-osdeps easyblock-setting enforce-checksums \
    extra-source-urls registry ignore-settings accept-eula-for banned-linked required-linked hooks-for moduleclasses \
    module-depends-on module-extensions recursive-module-unload prefer-python skip-sanity-check ignore-checksums";
const PATH_FLAGS: [&str; 7] = [
    "include-easyblocks",
    "hooks",
    "easystack",
    "include-module-naming-schemes",
    "external-modules-metadata",
    "modules-header",
    "modules-footer",
];

pub fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut flags::command(), "ebb", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

pub fn man_page() -> Result<String> {
    let mut page = Vec::new();
    clap_mangen::Man::new(flags::command()).render(&mut page).on("write", "the man page")?;
    Ok(String::from_utf8_lossy(&page).into_owned())
}

/// The folders, and the settings that are not at their default; or all of them, if `full`.
pub fn config(site: &Site, settings: &Settings, full: bool) -> Config {
    let folders = [
        ("prefix", std::slice::from_ref(&site.layout.prefix)),
        ("installpath", std::slice::from_ref(&site.layout.installpath)),
        ("buildpath", std::slice::from_ref(&site.building.buildpath)),
        ("sourcepath", &site.fetching.source_paths),
    ];
    let mut rows = BTreeMap::new();
    for arg in flags::command().get_arguments() {
        let Some(name) = arg.get_long().filter(|name| !["show-config", "show-full-config", "json"].contains(name))
        else {
            continue;
        };
        let origin = settings.origins.get(name);
        let values: Vec<String> = match folders.iter().find(|(folder, _)| *folder == name) {
            Some((_, paths)) => paths.iter().map(|path| path.display().to_string()).collect(),
            None if origin.is_none() && !full => continue,
            None => {
                let raw = settings.matches.get_raw(arg.get_id().as_str());
                raw.into_iter().flatten().map(|value| crate::source::redact(&value.to_string_lossy())).collect()
            }
        };
        let value = values.join(&arg.get_value_delimiter().unwrap_or(',').to_string());
        rows.insert(name.to_owned(), Setting { value, origin: origin.map_or("default", String::as_str).to_owned() });
    }
    Config(rows)
}

/// The files that the settings name and that a definition has to bring along, each with its flag.
pub fn path_flags(site: &Site, settings: &Settings) -> Result<Vec<(&'static str, PathBuf)>> {
    let mut flags = Vec::new();
    for flag in PATH_FLAGS {
        for path in given(settings, &flag.replace('-', "_")).iter().filter(|path| !path.is_empty()) {
            let path = site.absolute(Path::new(path))?;
            let matches = glob::glob(&path.to_string_lossy()).into_iter().flatten().flatten();
            let paths = if path.exists() { vec![path] } else { matches.collect() };
            flags.extend(paths.into_iter().map(|path| (flag, path)));
        }
    }
    Ok(flags)
}

pub fn deciding_flags(settings: &Settings) -> Vec<String> {
    let mut flags = Vec::new();
    for arg in flags::command().get_arguments() {
        let Some(long) = arg.get_long().filter(|long| DECIDING_FLAGS.split(' ').any(|start| long.starts_with(start)))
        else {
            continue;
        };
        flags.extend(given(settings, arg.get_id().as_str()).iter().map(|value| match value.as_str() {
            "true" if config::is_switch(arg) => format!("--{long}"),
            "false" if config::is_switch(arg) => format!("--disable-{long}"),
            value => format!("--{long}={value}"),
        }));
    }
    flags
}

/// A flag's values as they were written, in whichever kind of setting.
fn given(settings: &Settings, id: &str) -> Vec<String> {
    let matches = &settings.matches;
    let values =
        matches.try_get_raw(id).ok().flatten().filter(|_| matches.value_source(id) != Some(ValueSource::DefaultValue));
    values.into_iter().flatten().map(|value| value.to_string_lossy().into_owned()).collect()
}
