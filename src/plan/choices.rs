//! The options that decide which recipe a name stands for, and what it needs.

use std::cmp::Ordering;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Naming;
use crate::recipe::{Dependency, Toolchain};
use crate::store::ModuleRecord;
use crate::version;

/// How an install was planned. Its receipt keeps this, so that a later run can load the recipe in the same way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    pub choices: Choices,
    /// Where recipes were looked for.
    pub folders: Vec<PathBuf>,
    /// The path and the hash of the recipe that a search would have given, if the user named another. `None` if that is
    /// not on record.
    pub passed_over: Option<Vec<String>>,
}

impl Provenance {
    pub fn of(record: &ModuleRecord) -> Self {
        Self::deserialize(&record.planned_with).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub naming: Naming,
    pub filter_deps: Vec<Filter>,
    pub hide_deps: Vec<String>,
    pub hide_toolchains: Vec<String>,
    pub minimal_toolchains: bool,
    pub use_existing_modules: bool,
    pub add_system_to_minimal_toolchains: bool,
    /// For this recipe alone, as is `attempt`.
    pub hidden: bool,
    pub attempt: Attempt,
}

/// The `--try-*` options.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    pub toolchain_name: Option<String>,
    pub toolchain_version: Option<String>,
    pub map_toolchains: bool,
    pub name: Option<String>,
    pub version: Option<String>,
    pub amend: Vec<(String, String)>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub update_deps: bool,
}

impl Attempt {
    /// Moves a recipe, and those that it needs, to `toolchain` or the ones below it.
    pub(super) fn moving_to(toolchain: &Toolchain, update_deps: bool) -> Self {
        Self {
            update_deps,
            toolchain_name: Some(toolchain.name.clone()),
            toolchain_version: Some(toolchain.version.clone()),
            map_toolchains: true,
            ..Self::default()
        }
    }

    pub(super) fn changes_toolchain(&self) -> bool {
        self.toolchain_name.is_some() || self.toolchain_version.is_some()
    }

    /// The toolchain to try for a recipe that names `own`.
    pub(super) fn toolchain_for(&self, own: &Toolchain) -> Toolchain {
        let name = self.toolchain_name.as_ref().unwrap_or(&own.name);
        if name.eq_ignore_ascii_case("system") || name == "dummy" {
            return Toolchain::system();
        }
        Toolchain { name: name.clone(), version: self.toolchain_version.as_ref().unwrap_or(&own.version).clone() }
    }
}

impl Choices {
    pub(super) fn filters_out(&self, dependency: &Dependency) -> bool {
        self.filter_deps.iter().any(|filter| match dependency {
            Dependency::Package(package) => filter.matches(&package.name, &package.version),
            Dependency::External { module, .. } => *filter == Filter { name: module.clone(), lower: None, upper: None },
        })
    }
}

/// One entry of `--filter-deps`: `NAME`, `NAME=VERSION` or `NAME=LOW:HIGH`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Filter {
    name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lower: Option<Limit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    upper: Option<Limit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Limit {
    version: String,
    inclusive: bool,
}

impl Filter {
    fn matches(&self, name: &str, version: &str) -> bool {
        let within = |limit: &Limit, inside: Ordering| match version::compare(version, &limit.version) {
            Ordering::Equal => limit.inclusive,
            side => side == inside,
        };
        self.name == name
            && self.lower.as_ref().is_none_or(|limit| within(limit, Ordering::Greater))
            && self.upper.as_ref().is_none_or(|limit| within(limit, Ordering::Less))
    }
}

impl std::fmt::Display for Filter {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let version = |limit: &Option<Limit>| limit.as_ref().map(|limit| limit.version.clone()).unwrap_or_default();
        let is_open = |limit: &Option<Limit>| limit.as_ref().is_some_and(|limit| !limit.inclusive);
        let (left, right) =
            (if is_open(&self.lower) { ']' } else { '[' }, if is_open(&self.upper) { '[' } else { ']' });
        match (&self.lower, &self.upper) {
            (None, None) => out.write_str(&self.name),
            (lower, upper) => write!(out, "{}={left}{}:{}{right}", self.name, version(lower), version(upper)),
        }
    }
}

impl FromStr for Filter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some((name, range)) = text.trim().split_once('=') else {
            return Ok(Self { name: text.trim().to_owned(), lower: None, upper: None });
        };
        let limits = range.trim_matches(['[', ']']);
        let (low, high) = limits.split_once(':').unwrap_or((limits, limits));
        if name.is_empty() || limits.is_empty() || high.contains(':') || limits.contains(['=', '[', ']', '<', '>']) {
            return Err("write NAME, NAME=VERSION or a range such as NAME=[1.2:2.0[".into());
        }
        if !low.is_empty() && !high.is_empty() && version::compare(low, high).is_gt() {
            return Err(format!("the lower limit {low} is above the upper limit {high}"));
        }
        let limit =
            |version: &str, inclusive| (!version.is_empty()).then(|| Limit { version: version.into(), inclusive });
        // A bracket that faces away from its limit leaves that limit out.
        let (lower, upper) = (limit(low, !range.starts_with(']')), limit(high, !range.ends_with('[')));
        Ok(Self { name: name.to_owned(), lower, upper })
    }
}
