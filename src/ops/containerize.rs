//! `--containerize`: an image of installs, or a definition that builds them from source.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::Site;
use super::wanted::{self, Wanted};
use crate::error::{Error, Exit, Result};
use crate::image::definition::{Definition, Kind};
use crate::image::{self, Format, Stack};
use crate::modulefile::Tool;
use crate::plan::{Node, Plan};
use crate::recipe::Recipe;

pub struct Containerize {
    pub wanted: Wanted,
    /// An OCI archive or a root folder; for a definition, an image's name.
    pub base: String,
    pub folder: PathBuf,
    /// By default, that of the last recipe to load.
    pub name: Option<String>,
    pub form: Form,
}

pub enum Form {
    Image(ImageOptions),
    Definition(DefinitionOptions),
}

pub struct ImageOptions {
    pub format: Format,
    pub max_layers: usize,
    pub check_base: bool,
    /// Also pack a stale install, and a root folder that cannot be read whole.
    pub force: bool,
}

pub struct DefinitionOptions {
    pub kind: Kind,
    /// The settings that decide what is built, as flags for the ebb inside the container.
    pub flags: Vec<String>,
    /// Those that name files, which are copied in.
    pub path_flags: Vec<(&'static str, PathBuf)>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Written {
    Image { file: PathBuf, target: String, digest: String, layers: usize, modules: Vec<String> },
    Definition { file: PathBuf, target: String, command: String },
}

/// Writes one for each target.
pub fn containerize(site: &Site, request: &Containerize) -> Result<Vec<Written>> {
    let plan = wanted::plan(site, &request.wanted)?;
    let write = |named: &Vec<&Node>| {
        let stem = request.folder.join(name(request, named)?);
        match &request.form {
            Form::Image(options) => write_image(site, &plan, named, &request.base, options, &stem),
            Form::Definition(options) => write_definition(site, &plan, named, request, options, &stem),
        }
    };
    by_target(&plan).iter().map(write).collect()
}

/// The environment of the recipes' modules, as shell text.
pub fn environment(site: &Site, wanted: &Wanted) -> Result<String> {
    match by_target(&wanted::plan(site, wanted)?).as_slice() {
        [named] => Ok(stack(site, named)?.environment_script()),
        _ => Err(Error::bad_option("--container-environment needs one target")),
    }
}

/// The recipes that were named, once for each target. No list is empty.
fn by_target(plan: &Plan) -> Vec<Vec<&Node>> {
    let named: Vec<&Node> = plan.nodes().into_iter().filter(|node| node.requested).collect();
    let groups: Vec<_> = named.chunk_by(|a, b| a.target.name == b.target.name).collect();
    // What does not depend on CUDA goes into each GPU's image.
    let is_below =
        |cpus: &[&Node], gpus: &[&Node]| gpus[0].target.gpu().is_some() && cpus[0].target.name == gpus[0].target.cpu();
    let own = groups.iter().filter(|group| !groups.iter().any(|other| is_below(group, other)));
    own.map(|group| {
        group.iter().chain(groups.iter().filter(|it| is_below(it, group)).copied().flatten()).copied().collect()
    })
    .collect()
}

fn name(request: &Containerize, named: &[&Node]) -> Result<String> {
    let last = named[named.len() - 1];
    let name = request
        .name
        .clone()
        .unwrap_or_else(|| last.install.iter().map(|install| install.as_str().replace('/', "-")).collect());
    if name.contains('/') || name.trim_matches('.').is_empty() {
        return Err(
            Error::bad_option(format!("'{name}' cannot be an image's name")).help("--containerpath chooses the folder")
        );
    }
    Ok(if last.tree.shared_root.is_some() { format!("{name}-{}", named[0].target.name) } else { name })
}

fn stack(site: &Site, named: &[&Node]) -> Result<Stack> {
    let modules = named.iter().map(|node| node.module.clone()).collect();
    let tool = Tool::find(site.building.modules_tool.as_deref(), &site.env);
    Stack::collect(named[0].target.clone(), &named[0].tree, modules, tool.as_ref())
}

fn write_image(
    site: &Site,
    plan: &Plan,
    named: &[&Node],
    base: &str,
    options: &ImageOptions,
    stem: &Path,
) -> Result<Written> {
    let stack = stack(site, named)?;
    let staleness = plan.staleness();
    if let Some(node) = named.iter().find(|node| !staleness.of(node).is_empty() && !options.force) {
        return Err(Error::new(format!("{} is stale, so the image would not be what its recipe says", node.module))
            .details(staleness.of(node).iter().cloned())
            .help("run with --rebuild-stale first, or pass --force to pack it as it is installed"));
    }
    let options = image::Options {
        base: &site.absolute(Path::new(base.strip_prefix("oci-archive:").unwrap_or(base)))?,
        format: options.format,
        max_layers: options.max_layers,
        check_base: options.check_base,
        force: options.force,
        env: &site.env,
    };
    let file = stem.with_added_extension(if options.format == Format::Sif { "sif" } else { "tar" });
    let name = stem.file_name().unwrap_or_default().to_string_lossy();
    let image::Written { digest, layers } = image::write(&stack, &name, &file, &options)?;
    let modules = stack.installs.iter().map(|install| install.module.to_string()).collect();
    Ok(Written::Image { file, target: stack.target.name.clone(), digest, layers, modules })
}

fn write_definition(
    site: &Site,
    plan: &Plan,
    named: &[&Node],
    Containerize { wanted, base, .. }: &Containerize,
    options: &DefinitionOptions,
    folder: &Path,
) -> Result<Written> {
    let (kind, local) = (options.kind, site.absolute(Path::new(base))?);
    if kind == Kind::Docker && local.exists() && base.contains(['/', '.']) {
        return Err(Error::bad_option(format!("a Dockerfile cannot start from the path {base}"))
            .help("load it into Docker or Podman, and give its name"));
    }
    let target = if named[0].tree.shared_root.is_some() { &named[0].target.name } else { "native" };
    let mut arguments = options.flags.clone();
    arguments.extend(named[0].tree.shared_root.is_some().then(|| format!("--arch={target}")));
    // An easystack names its own recipes, each with options of its own.
    if wanted.easystack.is_some() {
        arguments.extend(wanted.names.iter().filter_map(|name| name.rsplit('/').next()).map(str::to_owned));
    } else {
        arguments.extend(named.iter().filter_map(|node| Some(node.recipe.as_ref()?.origin.file_name())));
    }
    let definition = Definition {
        kind,
        name: &folder.file_name().unwrap_or_default().to_string_lossy(),
        base: if kind == Kind::Apptainer && local.exists() { &local.to_string_lossy() } else { base },
        target,
        modules: named.iter().map(|node| node.module.clone()).collect(),
        recipes: all_recipes(plan, named)?,
        arguments,
        path_flags: options.path_flags.clone(),
    };
    let (file, command) = definition.write(folder, &site.fetcher()?)?;
    Ok(Written::Definition { file, target: target.to_owned(), command: command.to_string() })
}

/// Nothing is installed inside a new image, so every dependency needs its recipe.
fn all_recipes(plan: &Plan, named: &[&Node]) -> Result<Vec<Arc<Recipe>>> {
    let (mut recipes, mut seen, mut pending) = (Vec::new(), HashSet::new(), named.to_vec());
    while let Some(node) = pending.pop() {
        if !seen.insert(&node.module) {
            continue;
        }
        let recipe = node.recipe.clone().ok_or_else(|| {
            Error::new(format!("{} has no recipe, so it cannot be built in an image", node.module))
                .help("add its folder to --robot-paths, or leave it to the base with --filter-deps")
                .exit(Exit::MissingDependency)
        })?;
        if let Some(blocker) = recipe.blockers.first() {
            return Err(Error::new(format!("ebb cannot build {}: it lacks {blocker}", node.module)));
        }
        recipes.push(recipe);
        pending.extend(plan.needs(node).into_iter().map(|(_, need)| need));
    }
    Ok(recipes)
}
