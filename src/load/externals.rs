//! `--external-modules-metadata`: INI files that say which software an external module holds, and where.

use std::collections::BTreeMap;
use std::path::PathBuf;

use configparser::ini::Ini;

use crate::easyblock::Library;
use crate::error::{Error, Exit, Result};
use crate::recipe::{External, Value};

const KEYS: [&str; 3] = ["name", "version", "prefix"];

/// The keys of each section. A later file replaces those of an earlier one.
#[derive(Clone, Default)]
pub struct Externals(BTreeMap<String, BTreeMap<String, String>>);

impl Externals {
    pub fn read(files: &[PathBuf]) -> Result<Self> {
        let mut all = Self::default();
        for file in files {
            let bad = |problem: String| {
                Error::bad_option(format!("{}: {problem}", file.display())).help(
                    "write a [MODULE] or [MODULE/VERSION] section with `name =`, `version =` and `prefix =` lines",
                )
            };
            let bytes = crate::text::read_bytes(file).map_err(|error| error.exit(Exit::BadOption))?;
            let mut ini = Ini::new_cs();
            ini.set_default_section("");
            for (module, keys) in ini.read(crate::text::decode_lines(&bytes)).map_err(bad)? {
                for (key, value) in keys {
                    let value = value.filter(|_| KEYS.contains(&key.as_str()) && !module.is_empty());
                    let value = value.ok_or_else(|| bad(format!("cannot read `{key}` in [{module}]")))?;
                    all.0.entry(module.clone()).or_default().insert(key, value.replace(['"', '\''], ""));
                }
                let count = |key: &str| all.0.get(&module)?.get(key).map(|list| list.split(',').count());
                if count("name").zip(count("version")).is_some_and(|(names, versions)| names != versions) {
                    return Err(bad(format!("[{module}] must have one version for each name")));
                }
            }
        }
        Ok(all)
    }

    /// A section without a version fills in what the module's own leaves out, and ebb's table what both do.
    pub(super) fn of(&self, module: &str, library: &Library) -> Result<Option<External>> {
        let (bare, version) = module.split_once('/').unwrap_or((module, ""));
        let sections = [module, bare].map(|name| self.0.get(name));
        let usual = library.data("toolchains/externals")?;
        let usual = usual.as_dict().and_then(|modules| modules.get(bare)?.as_dict());
        let field = |key: &str| {
            let sites = sections.iter().flatten().find_map(|keys| keys.get(key)).map(String::as_str);
            sites.or(usual.and_then(|keys| keys.get(key)).and_then(Value::as_str))
        };
        let list = |key: &str| {
            Vec::from_iter(field(key).iter().flat_map(|all| all.split(',')).map(|one| one.trim().to_owned()))
        };
        let (names, mut versions) = (list("name"), list("version"));
        if versions.is_empty() && !version.is_empty() {
            versions = vec![version.trim_start_matches('.').to_owned(); names.len()];
        }
        let (prefix, is_sites) = (field("prefix").map(String::from), sections.iter().any(Option::is_some));
        Ok((is_sites || usual.is_some()).then_some(External { names, versions, prefix, is_sites }))
    }
}
