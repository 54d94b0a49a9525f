//! What every plan is made with.

use std::collections::HashSet;
use std::path::PathBuf;

use super::Site;
use crate::error::{Error, Result};
use crate::load::SearchPath;
use crate::plan::{Fingerprints, NamingRules, Shelf};

pub fn shelf(site: &Site, folders: Vec<PathBuf>) -> Result<Shelf> {
    let (loader, library) = (site.loader(), &site.library);
    let toolchains = || Ok::<_, Error>((loader.families()?.clone(), NamingRules::load(library)?));
    let (families, naming) = rayon::join(toolchains, || loader.warm_up()).0?;
    Ok(Shelf { search: SearchPath::new(folders), loader, families, naming })
}

pub fn fingerprints(site: &Site, describes_a_build: bool) -> Result<Fingerprints> {
    Ok(Fingerprints {
        library: site.library.clone(),
        fetcher: site.fetcher()?,
        settings: site.inputs()?.0,
        describes_a_build,
    })
}

pub fn without_repeats(mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    folders.retain(|folder| seen.insert(folder.clone()));
    folders
}
