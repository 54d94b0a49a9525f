//! `--inspect`: what each recipe comes to, as a line of JSON.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::Site;
use super::planning::recipe_source;
use super::recipes::{folders_around, named_recipes};
use crate::error::{Error, Result};
use crate::plan::{Catalog, Choices};
use crate::recipe::{Origin, Source, Toolchain};
use crate::store::Edge;

/// Lines come out in order and as they are ready, this many at a time.
const BATCH: usize = 2048;

#[derive(Serialize)]
struct Line<'a> {
    file: String,
    module: String,
    dependencies: BTreeSet<String>,
    build_dependencies: BTreeSet<String>,
    sources: Vec<&'a str>,
    patches: Vec<&'a str>,
    extensions: Vec<&'a str>,
    path: String,
    name: &'a str,
    version: &'a str,
    toolchain: &'a Toolchain,
    easyblock: &'a str,
    target: &'a str,
    blockers: Vec<String>,
}

/// Gives `take` the lines, a batch at a time. A recipe that fails to load gives its error, and the rest go on.
pub fn inspect(
    site: &Site,
    names: &[String],
    choices: &Choices,
    mut take: impl FnMut(Vec<Result<String>>),
) -> Result<()> {
    if names.is_empty() {
        return Err(Error::bad_option("--inspect needs recipes, or folders of them"));
    }
    let origins = named_recipes(names, &site.search_path());
    let source = recipe_source(site, folders_around(site, names, origins.iter().flatten())?)?;
    for target in site.targets()? {
        let (name, tree) = (target.name.clone(), Arc::new(site.tree(&target)?));
        let catalog = Catalog::new(&source, Arc::new(target), tree);
        let line = |origin: &Result<Origin>| describe(&catalog, &origin.clone()?, choices, &name);
        origins.chunks(BATCH).for_each(|batch| take(batch.par_iter().with_max_len(4).map(line).collect()));
    }
    Ok(())
}

fn describe(catalog: &Catalog, origin: &Origin, choices: &Choices, target: &str) -> Result<String> {
    let recipe = catalog.load_as_tried(origin, &choices.attempt)?;
    let needs = catalog.resolve(&recipe, choices).map_err(|error| error.within(origin))?;
    let modules = |edge| needs.iter().filter(|need| need.edge == edge).map(|need| need.module.full()).collect();
    let main = &recipe.main;
    let line = Line {
        file: origin.file_name(),
        module: catalog.module(&recipe, choices).map_err(|error| error.within(origin))?.full(),
        dependencies: modules(Edge::Run),
        build_dependencies: modules(Edge::Build),
        sources: main.sources.iter().filter(|source| !source.generated).map(Source::listed_name).collect(),
        patches: main
            .patches
            .iter()
            .filter(|patch| !patch.post_install)
            .map(|patch| patch.file.listed_name())
            .collect(),
        extensions: recipe.extensions.iter().map(|extension| &*extension.name).collect(),
        path: origin.to_string(),
        name: &main.name,
        version: &main.version,
        toolchain: &recipe.toolchain,
        easyblock: &main.easyblock,
        target,
        blockers: recipe.blockers.iter().map(ToString::to_string).collect(),
    };
    serde_json::to_string(&line).map_err(|cause| Error::new(format!("{origin}: {cause}")))
}
