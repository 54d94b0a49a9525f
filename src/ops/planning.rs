//! What every plan is made with.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use super::Site;
use crate::build::Hooks;
use crate::checksum::{concealed, sha256};
use crate::error::{Error, Result};
use crate::load::SearchPath;
use crate::migration;
use crate::plan::{Fingerprints, NamingRules, RecipeSource, Schemes, Settings};
use crate::recipe::Shapes;
use crate::store::Inputs;

pub fn recipe_source(site: &Site, folders: Vec<PathBuf>) -> Result<RecipeSource> {
    let (loader, library) = (site.loader(), &site.library);
    let toolchains = || Ok::<_, Error>((loader.families()?.clone(), NamingRules::load(library)?));
    let (families, naming) = rayon::join(toolchains, || loader.warm_up()).0?;
    let files = site.modules.schemes.iter().flat_map(|path| match path.is_dir() {
        true => crate::files::glob(path, "*.lua").unwrap_or_default(),
        false => crate::files::matching(path),
    });
    let (files, easybuild) = (Vec::from_iter(files), site.loading.easybuild.clone());
    let schemes = Schemes::load(library, &files, &site.modules.more_classes, easybuild)?;
    Ok(RecipeSource {
        search: SearchPath::new(folders),
        given: None,
        takes_kept: false,
        loader,
        families,
        naming,
        schemes,
    })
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
    files.extend(options.site.sysroot.clone().map(|folder| ("setting sysroot".to_owned(), folder)));
    let style = &options.site.module_style;
    for (name, code) in [("header", &style.header), ("footer", &style.footer)] {
        environment.extend((!code.is_empty()).then(|| (format!("setting modules-{name}"), sha256(code))));
    }
    let of_hooks = |(hooks, shapes): &(Hooks, Shapes)| {
        let mut identity = site.library.identity_of_lua(Inputs::HOOKS, hooks.text.as_bytes());
        let set = hooks.variables.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        identity.inputs.extend(set.map(|(name, value)| (format!("variable {name}"), concealed(value))));
        (identity, *shapes)
    };
    let (cuda, text) = (&options.cuda_compute_capabilities, hooks.as_ref().map(|(hooks, _)| hooks.text.as_str()));
    let shaping = hooks.as_ref().filter(|(_, shapes)| *shapes != Shapes::Nothing);
    Ok(Settings {
        files,
        environment,
        for_easyblocks: options.easyblock_settings.clone(),
        cuda_compute_capabilities: cuda.clone(),
        hooks: shaping.map(of_hooks),
        hooks_for: site.hooks_for.clone(),
        earlier: migration::earlier_settings(options.rpath, cuda, &options.filter_env_vars, text),
        group: options.permissions.group.clone(),
    })
}

pub fn without_repeats(mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    folders.retain(|folder| seen.insert(folder.clone()));
    folders
}
