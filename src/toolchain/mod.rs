//! Toolchain families, from `easyblocks/toolchains/families.lua`.

use serde::Serialize;

use crate::easyblock::Library;
use crate::error::{Error, Result};
use crate::recipe::{Params, Value};
use crate::version;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Family {
    pub name: String,
    /// The families one step down, SYSTEM aside. An inner list holds alternatives.
    pub subtoolchains: Vec<Vec<String>>,
    /// A family above this one may have no version of it.
    pub optional: bool,
    /// A set of packages with a version of its own, such as `2024a`.
    pub composite: bool,
    /// The names of the modules that hold each part.
    pub compilers: Vec<String>,
    pub mpi: Vec<String>,
    pub blas: Vec<String>,
    pub lapack: Vec<String>,
    pub fft: Vec<String>,
    pub cuda: bool,
    /// This entry counts only for versions before this one.
    pub before: Option<String>,
    /// Only EasyBuild can build with it.
    pub needs_easybuild: bool,
}

#[derive(Clone)]
pub struct Families(Vec<Family>);

impl Families {
    pub fn load(library: &Library) -> Result<Self> {
        let mut families = vec![Family { name: "system".into(), ..Family::default() }];
        for file in ["toolchains/site_families", "toolchains/families"] {
            for entry in library.data(file)?.items() {
                let family = entry.as_dict().and_then(Family::read);
                families.push(family.ok_or_else(|| Error::new(format!("an entry of {file}.lua has no name")))?);
            }
        }
        Ok(Self(families))
    }

    /// Adds those of EasyBuild's that ebb lacks, and in place of ebb's own those that the site's Python defines.
    pub fn add_easybuilds(&mut self, entries: &[Value], is_sites: impl Fn(&str) -> bool) {
        for family in entries.iter().filter_map(Value::as_dict).filter_map(Family::read) {
            self.0.retain(|own| own.name != family.name || !is_sites(&own.name));
            if self.0.iter().all(|own| own.name != family.name) {
                self.0.push(Family { needs_easybuild: true, ..family });
            }
        }
    }

    pub fn get(&self, name: &str, version: &str) -> Option<&Family> {
        self.0.iter().find(|family| {
            family.name == name && family.before.as_ref().is_none_or(|end| version::compare(version, end).is_lt())
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Family> {
        self.0.iter()
    }
}

impl Family {
    fn read(entry: &Params) -> Option<Self> {
        let field = |key: &str| entry.get(key).unwrap_or(&Value::None);
        let names = |value: &Value| value.items().iter().filter_map(Value::as_str).map(String::from).collect();
        let compilers: Vec<String> = names(field("compilers"));
        Some(Self {
            name: field("name").as_str()?.into(),
            subtoolchains: field("below").items().iter().map(names).collect(),
            optional: field("optional").is_true(),
            composite: !field("single").is_true(),
            cuda: compilers.iter().any(|name| name == "CUDA"),
            compilers,
            mpi: names(field("mpi")),
            blas: names(field("blas")),
            lapack: names(entry.get("lapack").unwrap_or(field("blas"))),
            fft: names(field("fft")),
            before: field("before").as_str().map(String::from),
            needs_easybuild: false,
        })
    }
}
