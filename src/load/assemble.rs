//! From a document's parameters to a checked `Recipe`.

use super::dependencies;
use super::document::{
    At, Checked, boolean, expect_name, expect_plain, optional_string, string, table, take, wrong_type,
};
use super::parameters::{Easyblock, OF_THE_RECIPE, describe, easyblock_named_after};
use super::part_list::{PartKind, PartList};
use super::parts::{Assembly, Context};
use super::vocabulary::Vocabulary;
use crate::easyblock::{Parameter, ROOT};
use crate::error::{Error, closest};
use crate::recipe::{Blocker, Component, Origin, Params, Recipe, RecipeFile, Toolchain, Value};

/// Gives the version of the CUDA that is part of a toolchain, which may take another recipe to tell.
type CudaIn<'a> = &'a dyn Fn(&Toolchain) -> Checked<Option<String>>;

pub fn recipe(context: Context, origin: &Origin, mut params: Params, cuda_in: CudaIn) -> Checked<Recipe> {
    let root = Easyblock::get(context.vocabulary, ROOT)?;
    if let Some(name) = ["name", "version", "toolchain"].into_iter().find(|name| !params.contains_key(*name)) {
        return match params.keys().find(|key| root.knows(key) == Ok(false) && root.closest(key) == Some(name)) {
            Some(key) => {
                Err(Error::new(format!("unknown parameter `{key}`")).help(format!("did you mean `{name}`?"))).at(key)
            }
            None => Err(Error::new(format!("the recipe does not set `{name}`"))
                .help("every recipe sets name, version and toolchain (SYSTEM for the machine's own compiler)")
                .into()),
        };
    }
    let name = string("`name`", take(&mut params, "name")).at("name")?;
    expect_name("the name", &name).at("name")?;
    let easyblock = optional_string("`easyblock`", take(&mut params, "easyblock")).at("easyblock")?;
    if easyblock.is_none()
        && let Some(key) = params.keys().find(|key| closest(key, ["easyblock"]).is_some())
    {
        return Err(Error::new(format!("unknown parameter `{key}`")).help("did you mean `easyblock`?")).at(key);
    }
    let main = Component {
        version: string("`version`", take(&mut params, "version")).at("version")?,
        easyblock: easyblock.unwrap_or_else(|| easyblock_named_after(&name)),
        name,
        ..Component::default()
    };
    let (toolchain, hidden_toolchain) = dependencies::toolchain(take(&mut params, "toolchain")).at("toolchain")?;
    let recipe = Recipe {
        origin: origin.clone(),
        file: RecipeFile::default(),
        main,
        defaults: Params::new(),
        toolchain,
        hidden_toolchain,
        toolchain_cuda: None,
        versionprefix: String::new(),
        versionsuffix: String::new(),
        hidden: false,
        dependencies: Vec::new(),
        components: Vec::new(),
        extensions: Vec::new(),
        blockers: Vec::new(),
        handover: None,
        rounds: Vec::new(),
        externals: Default::default(),
        variables: Default::default(),
    };
    finish(Assembly::new(context, recipe), params, cuda_in)
}

fn finish(mut assembly: Assembly, mut params: Params, cuda_in: CudaIn) -> Checked<Recipe> {
    let block = assembly.block(&assembly.recipe.main.easyblock).at("easyblock")?;
    block.rename(&mut params)?;
    assembly.recipe.defaults = block.general_defaults(&assembly.context.target.family).at("easyblock")?;
    if block.schema.has_adapt {
        let mut main = Component { params, ..assembly.recipe.main.clone() };
        let Context { vocabulary, target, options } = assembly.context;
        vocabulary.library.adapt(&mut main, &target.family, &options.filter_env_vars)?;
        params = main.params;
    }
    identify(&mut assembly, &mut params, cuda_in)?;
    let options = params.get("toolchainopts").unwrap_or(block.default("toolchainopts"));
    check_toolchain_options(&mut assembly, options).at("toolchainopts")?;

    let [of_bundle, of_extensions] = PartList::both(&params, &block)?;
    let (components, extensions) = (take(&mut params, "components"), take(&mut params, "exts_list"));
    if components.is_true() && !block.is_missing && !block.schema.parameters.contains_key("components") {
        return Err(block.unknown("components")).at("components");
    }
    params.retain(|name, _| !OF_THE_RECIPE.contains(&name.as_str()));
    assembly.recipe.main.params =
        params.iter().filter(|(name, _)| name.ends_with("_account")).map(|(k, v)| (k.clone(), v.clone())).collect();
    assembly.templates = assembly.recipe.templates(&assembly.recipe.main);
    assembly.templates.set("arch", &assembly.context.target.family);
    assembly.templates.set("sysroot", assembly.context.options.sysroot.clone().unwrap_or_default());
    assembly.templates.set("software_commit", "");
    if block.is_missing {
        assembly.blockers.insert(Blocker::Easyblock(block.name.to_string()));
    }

    // An easyblock that we lack gives `components` a meaning of its own.
    let is_foreign = block.is_missing && components.items().iter().any(|part| part.as_str().is_some());
    assembly.recipe.components =
        if is_foreign { Vec::new() } else { assembly.parts(&of_bundle, components, &block)? };
    let mut main = Component { params, ..assembly.recipe.main.clone() };
    assembly.complete(&mut main, PartKind::Main, &block)?;
    let extensions = assembly.parts(&of_extensions, extensions, &block)?;
    assembly.recipe.file.listed_checksums = assembly.checksums_file.into_used_entries();
    Ok(Recipe { main, extensions, blockers: assembly.blockers.into_iter().collect(), ..assembly.recipe })
}

/// Settles the module's name and the dependencies, whose templates refer to each other.
fn identify(assembly: &mut Assembly, params: &mut Params, cuda_in: CudaIn) -> Checked<()> {
    let recipe = &mut assembly.recipe;
    (recipe.dependencies, recipe.rounds) = dependencies::take_all(params, &assembly.context.target.family)?;
    let bare = recipe.templates(&recipe.main);
    for dependency in recipe.dependencies.iter().filter(|dependency| dependency.package().is_none()) {
        let module = bare.expand(dependency.name()).unwrap_or_else(|_| dependency.name().to_owned());
        let known = assembly.context.options.externals.of(&module, &assembly.context.vocabulary.library)?;
        recipe.externals.extend(known.map(|known| (module, known)));
    }
    recipe.hidden = boolean("`hidden`", take(params, "hidden")).at("hidden")?;
    recipe.toolchain_cuda = cuda_in(&recipe.toolchain)?;
    let mut templates = recipe.templates(&recipe.main);
    templates.set("arch", &assembly.context.target.family);
    recipe.main.version = templates.expand(&recipe.main.version).at("version")?;
    expect_name("the version", &recipe.main.version).at("version")?;
    templates.set_software(&recipe.main.name, &recipe.main.version);
    recipe.toolchain.version = templates.expand(&recipe.toolchain.version).at("toolchain")?;
    expect_name("the toolchain's version", &recipe.toolchain.version).at("toolchain")?;
    assembly.blockers.extend(check_family(assembly.context.vocabulary, &recipe.toolchain).at("toolchain")?);
    for (name, field) in [("versionprefix", &mut recipe.versionprefix), ("versionsuffix", &mut recipe.versionsuffix)] {
        let text = optional_string(format_args!("`{name}`"), take(params, name)).at(name)?;
        *field = templates.expand(&text.unwrap_or_default()).at(name)?;
        expect_plain(name, field).at(name)?;
        templates.set(name, field.as_str());
    }
    expect_name("the full version", &recipe.full_version()).at("versionprefix")?;
    for dependency in recipe.dependencies.iter_mut().chain(recipe.rounds.iter_mut().flatten()) {
        let list = if dependency.is_build_only() { "builddependencies" } else { "dependencies" };
        dependencies::expand(dependency, &templates).at(dependency.name()).at(list)?;
    }
    Ok(())
}

fn check_toolchain_options(assembly: &mut Assembly, options: &Value) -> Checked<()> {
    for (name, value) in table("`toolchainopts`", options.clone())? {
        let known = assembly.context.vocabulary.toolchain_options()?;
        if let Some(declaration) = known.get(&name).and_then(Value::as_dict) {
            let kind = declaration.get("type").and_then(Value::as_str).unwrap_or("any");
            if !parameter_of(kind).accepts(&value) {
                return Err(wrong_type(format_args!("the toolchain option `{name}`"), &describe(kind), &value))
                    .at(&name);
            }
        } else if assembly.context.vocabulary.easybuild()?.has_toolchain_option(&name)
            || assembly.blockers.iter().any(|blocker| matches!(blocker, Blocker::Toolchain(_)))
        {
            assembly.blockers.insert(Blocker::ToolchainOption(name));
        } else {
            let help = match closest(&name, known.keys().map(String::as_str)) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("the options are {}", known.keys().cloned().collect::<Vec<_>>().join(", ")),
            };
            return Err(Error::new(format!("unknown toolchain option `{name}`")).help(help)).at(&name);
        }
    }
    Ok(())
}

fn check_family(vocabulary: &Vocabulary, toolchain: &Toolchain) -> Checked<Option<Blocker>> {
    if toolchain.is_system() {
        return Ok(None);
    }
    if let Some(family) = vocabulary.families()?.get(&toolchain.name, &toolchain.version) {
        return Ok(family.needs_easybuild.then(|| Blocker::Toolchain(family.name.clone())));
    }
    let help = match closest(&toolchain.name, vocabulary.families()?.iter().map(|family| family.name.as_str())) {
        Some(meant) => format!("did you mean {meant}?"),
        None => "--list-toolchains shows the families; docs/recipes.md says how to add one".into(),
    };
    let error = Error::new(format!("there is no toolchain family {}", toolchain.name)).help(help);
    Err(error.help("for a family of the site's in Python, give --include-toolchains and --easybuild").into())
}

fn parameter_of(kind: &str) -> Parameter {
    let (doc, aliases, declared_by) = Default::default();
    Parameter { kind: kind.into(), doc, default: Value::None, aliases, own: false, iterate: false, declared_by }
}
