//! What a recipe may name: easyblocks, toolchains and their options, and what EasyBuild has beyond ours.

use std::sync::{Arc, OnceLock};

use super::easybuild_names::EasyBuildNames;
use crate::easyblock::Library;
use crate::easybuild::EasyBuild;
use crate::error::Result;
use crate::recipe::{Params, Value};
use crate::toolchain::Families;

/// Each part is read when it is first needed.
pub struct Vocabulary {
    pub library: Arc<Library>,
    sites_easybuild: Option<Arc<EasyBuild>>,
    families: OnceLock<Result<Families>>,
    easybuild: OnceLock<Result<EasyBuildNames>>,
    toolchain_options: OnceLock<Result<Value>>,
}

impl Vocabulary {
    pub fn new(library: Arc<Library>, sites_easybuild: Option<Arc<EasyBuild>>) -> Self {
        let (families, easybuild, toolchain_options) = Default::default();
        Self { library, sites_easybuild, families, easybuild, toolchain_options }
    }

    pub fn families(&self) -> Result<&Families> {
        once(&self.families, || {
            let mut families = Families::load(&self.library)?;
            if let Some(site) = self.sites_easybuild.as_ref().map(|easybuild| easybuild.site()).transpose()? {
                families.add_easybuilds(&site.families, |name| {
                    site.toolchains.get(name).is_some_and(|own| !own.is_empty())
                });
            }
            Ok(families)
        })
    }

    /// Whether the site's Python takes the place of this easyblock or an ancestor, and its Lua does not.
    pub fn is_python(&self, easyblock: &str) -> Result<bool> {
        let Some(easybuild) = &self.sites_easybuild else { return Ok(false) };
        Ok(easybuild.site()?.easyblocks.contains_key(easyblock) && self.library.site_easyblock(easyblock, 0).is_none())
    }

    pub fn easybuild(&self) -> Result<&EasyBuildNames> {
        once(&self.easybuild, || EasyBuildNames::read(&self.library))
    }

    pub fn toolchain_options(&self) -> Result<&Params> {
        static NONE: Params = Params::new();
        Ok(once(&self.toolchain_options, || self.library.data("toolchains/options"))?.as_dict().unwrap_or(&NONE))
    }
}

pub fn once<T>(cell: &OnceLock<Result<T>>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(make).as_ref().map_err(Clone::clone)
}
