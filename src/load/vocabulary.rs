//! What a recipe may name: easyblocks, toolchains and their options, and what EasyBuild has beyond ours.

use std::sync::{Arc, OnceLock};

use super::easybuild_names::EasyBuildNames;
use crate::easyblock::Library;
use crate::error::Result;
use crate::recipe::{Params, Value};
use crate::toolchain::Families;

/// Each part is read when it is first needed.
pub struct Vocabulary {
    pub library: Arc<Library>,
    families: OnceLock<Result<Families>>,
    easybuild: OnceLock<Result<EasyBuildNames>>,
    toolchain_options: OnceLock<Result<Value>>,
}

impl Vocabulary {
    pub fn new(library: Arc<Library>) -> Self {
        Self { library, families: OnceLock::new(), easybuild: OnceLock::new(), toolchain_options: OnceLock::new() }
    }

    pub fn families(&self) -> Result<&Families> {
        once(&self.families, || Families::load(&self.library))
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
