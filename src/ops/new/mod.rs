//! `--new`: a recipe from what packages say of themselves.

mod cran;
mod draft;
mod provided;
mod pypi;
mod release;
mod source;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::Site;
use super::copy::expect_free;
use super::deeds::{Deed, Deeds, WRITE};
use super::planning::recipe_source;
use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::plan::{Attempt, Catalog};
use crate::recipe::{Recipe, Toolchain};
use crate::source::Index;
use draft::Draft;
use provided::Shelf;

/// `easyblocks/lib/new.lua`, which explains each field.
#[derive(Deserialize)]
struct Lore {
    toolchains: Vec<(String, String)>,
    python_bundles: Vec<String>,
    r_bundles: Vec<String>,
    programs: BTreeMap<String, String>,
    backends: BTreeMap<String, Vec<String>>,
    r_base: Vec<String>,
    build_systems: Vec<source::BuildSystem>,
}

pub fn write(site: &Site, what: &str, attempt: &Attempt, force: bool, dry_run: bool) -> Result<Deeds> {
    let lore: Lore = serde_json::to_value(site.library.data("lib/new")?)
        .and_then(serde_json::from_value)
        .map_err(|cause| Error::new(format!("easyblocks/lib/new.lua: {cause}")))?;
    let toolchains: Vec<_> = match (&attempt.toolchain_name, &attempt.toolchain_version) {
        (None, None) => lore.toolchains.iter().map(|(name, version)| Toolchain::new(name, version)).collect(),
        (Some(name), Some(version)) => vec![Toolchain::new(name, version)],
        _ => return Err(Error::bad_option("--new needs a whole toolchain").help("give --try-toolchain=NAME,VERSION")),
    };
    let (source, target) = (recipe_source(site, site.recipe_folders.clone())?, site.targets()?.swap_remove(0));
    let catalog = Catalog::new(&source, Arc::new(target.clone()), Arc::new(site.tree(&target)?));
    let toolchain = &toolchains[toolchains.len() - 1];
    if !toolchain.is_system()
        && source.search.find(&toolchain.name, &format!("{}-{}", toolchain.name, toolchain.version)).is_none()
    {
        return Err(Error::bad_option(format!(
            "there is no recipe for the toolchain {},{}",
            toolchain.name, toolchain.version
        ))
        .help("give its folder with --robot-paths"));
    }
    let shelf = Shelf { site, catalog: &catalog, search: &source.search, toolchain, lore: &lore };
    let is_list = ["pypi:", "cran:"].iter().any(|kind| what.starts_with(kind));
    let draft = if is_list { bundle(&shelf, what)? } else { source::draft(&shelf, what)? };

    let has_all = |it: &&Toolchain| {
        let has = |need: &Arc<Recipe>| catalog.newest(&need.main.name, it).is_some_and(|own| own.origin == need.origin);
        draft.needs().all(|need| need.toolchain.is_system() || has(need))
    };
    let toolchain = toolchains.iter().find(has_all).unwrap_or(toolchain);
    let text = draft.lua(toolchain);
    let path = site.absolute(Path::new(&format!("{}-{}{}.lua", draft.name, draft.version, toolchain.label())))?;
    expect_free(&path, text.as_bytes(), force)?;
    (!dry_run).then(|| write_atomically(&path, text.as_bytes(), 0o644)).transpose()?;
    Ok(Deeds { rows: vec![Deed { text: dry_run.then_some(text), ..WRITE.of(path.display()) }], dry_run })
}

/// For `pypi:NAME==VERSION,cran:NAME`. A comma also parts a package's extras and bounds.
fn bundle(shelf: &Shelf, list: &str) -> Result<Draft> {
    let (mut python, mut r, mut is_python) = (Vec::<String>::new(), Vec::<String>::new(), true);
    for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
        let (kind, name) = item.split_once(':').unwrap_or((if is_python { "pypi" } else { "cran" }, item));
        is_python = kind == "pypi";
        let all = match kind {
            "pypi" => &mut python,
            "cran" => &mut r,
            _ => {
                return Err(
                    Error::bad_option(format!("--new does not know {kind}:")).help("write pypi:NAME or cran:NAME")
                );
            }
        };
        let goes_on = |last: &&mut String| {
            name.starts_with(['<', '>', '!', '=', '~']) || last.matches('[').count() > last.matches(']').count()
        };
        match all.last_mut().filter(goes_on) {
            Some(last) => *last += &format!(",{name}"),
            None => all.push(name.trim().to_owned()),
        }
    }
    let (index, mut draft) = (Index::new(&shelf.site.fetching, &shelf.site.cancel)?, Draft::default());
    let python = python.iter().map(|text| pypi::requirement(text)).collect::<Result<Vec<_>>>()?;
    let first_python = (!python.is_empty()).then(|| pypi::add(shelf, &index, &python, None, &mut draft)).transpose()?;
    let first_r = (!r.is_empty()).then(|| cran::add(shelf, &index, &r, &mut draft)).transpose()?;
    let easyblock = if python.is_empty() { "Bundle" } else { "PythonBundle" };
    let about = if list.starts_with("pypi:") { first_python.flatten() } else { first_r };
    draft.describe(about.unwrap_or_default(), easyblock);
    Ok(draft)
}
