//! What every plan is made with.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use super::Site;
use crate::error::{Error, Result};
use crate::load::SearchPath;
use crate::migration;
use crate::plan::{Fingerprints, NamingRules, RecipeSource, Settings, concealed};
use crate::recipe::Shapes;
use crate::store::Inputs;

pub fn recipe_source(site: &Site, folders: Vec<PathBuf>) -> Result<RecipeSource> {
    let (loader, library) = (site.loader(), &site.library);
    let toolchains = || Ok::<_, Error>((loader.families()?.clone(), NamingRules::load(library)?));
    let (families, naming) = rayon::join(toolchains, || loader.warm_up()).0?;
    Ok(RecipeSource { search: SearchPath::new(folders), given: None, loader, families, naming })
}

pub fn fingerprints(site: &Site) -> Result<Fingerprints> {
    let (library, fetcher) = (site.library.clone(), site.fetcher()?);
    Ok(Fingerprints { library, fetcher, settings: settings(site)?, earlier: Default::default() })
}

fn settings(site: &Site) -> Result<Settings> {
    let (options, hooks) = (&site.building, site.hooks()?);
    let (mut files, mut environment) = (BTreeMap::new(), BTreeMap::new());
    if !options.rpath {
        files.insert("setting rpath".to_owned(), "false".to_owned());
    }
    // Any command of a build may read these. A proxy only says how to get somewhere.
    for name in options.pass_env_vars.iter().filter(|name| !name.to_lowercase().ends_with("_proxy")) {
        files.extend(site.env.get(name).map(|value| (format!("setting pass-env-vars {name}"), concealed(value))));
    }
    if !options.filter_env_vars.is_empty() {
        environment.insert("setting filter-env-vars".to_owned(), options.filter_env_vars.join(","));
    }
    let (cuda, text) = (&options.cuda_compute_capabilities, hooks.as_ref().map(|(hooks, _)| hooks.text.as_str()));
    let shaping = hooks.as_ref().filter(|(_, shapes)| *shapes != Shapes::Nothing);
    Ok(Settings {
        files,
        environment,
        for_easyblocks: options.easyblock_settings.clone(),
        cuda_compute_capabilities: cuda.clone(),
        hooks: shaping
            .map(|(hooks, shapes)| (site.library.identity_of_lua(Inputs::HOOKS, hooks.text.as_bytes()), *shapes)),
        earlier: migration::earlier_settings(options.rpath, cuda, &options.filter_env_vars, text),
        group: options.permissions.group.clone(),
    })
}

pub fn without_repeats(mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    folders.retain(|folder| seen.insert(folder.clone()));
    folders
}
