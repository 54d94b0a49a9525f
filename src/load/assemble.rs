//! From a document's parameters to a checked `Recipe`.

use std::collections::BTreeSet;

use super::Loader;
use super::checksums::{self, Sidecar};
use super::dependencies;
use super::document::{
    At, Checked, boolean, expect_name, expect_plain, into_items, optional_string, string, table, take, wrong_type,
};
use super::parameters::{Block, OF_THE_RECIPE, describe, easyblock_named_after};
use super::parts::{Group, Kind};
use super::sources::{Location, Reader};
use crate::arch::Target;
use crate::easyblock::{Parameter, ROOT};
use crate::error::{Error, closest};
use crate::recipe::{Blocker, Component, Origin, Params, Recipe, RecipeFile, Source, Templates, Toolchain, Value};

/// The state of one recipe's assembly.
pub struct Assembly<'a> {
    pub loader: &'a Loader,
    target: &'a Target,
    /// So far without sources or parts.
    recipe: Recipe,
    /// As the main package sees them.
    pub templates: Templates,
    /// The main package's `source_urls`, as given and as it sees them. Extensions fall back on them.
    main_urls: (Value, Vec<Location>),
    sidecar: Sidecar,
    blockers: BTreeSet<Blocker>,
}

pub fn recipe(loader: &Loader, origin: &Origin, mut params: Params, target: &Target) -> Checked<Recipe> {
    let root = Block::get(loader, ROOT)?;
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
    };
    let assembly = Assembly {
        loader,
        target,
        recipe,
        templates: Templates::default(),
        main_urls: (Value::None, Vec::new()),
        sidecar: Sidecar::beside(origin),
        blockers: BTreeSet::new(),
    };
    assembly.finish(params)
}

impl<'a> Assembly<'a> {
    fn finish(mut self, mut params: Params) -> Checked<Recipe> {
        let block = self.block(&self.recipe.main.easyblock).at("easyblock")?;
        block.rename(&mut params)?;
        self.identify(&mut params)?;
        self.check_toolchain_options(params.get("toolchainopts").unwrap_or(&Value::None)).at("toolchainopts")?;

        let [of_bundle, of_extensions] = Group::both(&params, &block)?;
        let (components, extensions) = (take(&mut params, "components"), take(&mut params, "exts_list"));
        if components.is_true() && !block.is_missing && !block.schema.parameters.contains_key("components") {
            return Err(block.unknown("components")).at("components");
        }
        params.retain(|name, _| !OF_THE_RECIPE.contains(&name.as_str()));
        self.recipe.main.params =
            params.iter().filter(|(name, _)| name.ends_with("_account")).map(|(k, v)| (k.clone(), v.clone())).collect();
        self.templates = self.recipe.templates(&self.recipe.main);
        self.templates.set("arch", &self.target.family);
        self.templates.set("sysroot", "");
        self.templates.set("software_commit", "");
        if block.is_missing {
            self.blockers.insert(Blocker::Easyblock(block.name.to_string()));
        }

        // An easyblock that we lack gives `components` a meaning of its own.
        let is_foreign = block.is_missing && components.items().iter().any(|part| part.as_str().is_some());
        self.recipe.components = if is_foreign { Vec::new() } else { self.parts(&of_bundle, components, &block)? };
        let mut main = Component { params, ..self.recipe.main.clone() };
        self.complete(&mut main, Kind::Main, &block)?;
        let extensions = self.parts(&of_extensions, extensions, &block)?;
        self.recipe.file.listed_checksums = self.sidecar.into_used_entries();
        Ok(Recipe { main, extensions, blockers: self.blockers.into_iter().collect(), ..self.recipe })
    }

    /// In a Lua recipe, a near miss of one of our easyblocks is a mistake rather than one that we lack.
    pub fn block(&self, name: &str) -> Checked<Block<'a>> {
        let block = Block::get(self.loader, name)?;
        if block.is_missing && self.recipe.origin.is_lua() && !name.starts_with("EB_") {
            let names = self.loader.library.names();
            if let Some(meant) = closest(name, names.iter().map(String::as_str))
                && !self.loader.upstream()?.has_easyblock(name)
            {
                return Err(Error::new(format!("there is no easyblock {name}"))
                    .help(format!("did you mean {meant}?"))
                    .into());
            }
        }
        Ok(block)
    }

    /// Settles the module's name and the dependencies, whose templates refer to each other.
    fn identify(&mut self, params: &mut Params) -> Checked<()> {
        let recipe = &mut self.recipe;
        let is_repeated;
        (recipe.dependencies, is_repeated) = dependencies::take_all(params, &self.target.family)?;
        if is_repeated {
            let name = "builddependencies (as a list of lists)".into();
            self.blockers.insert(Blocker::Parameter { name, easyblock: ROOT.into() });
        }
        recipe.hidden = boolean("`hidden`", take(params, "hidden")).at("hidden")?;
        recipe.toolchain_cuda = dependencies::cuda_in(self.loader, &recipe.toolchain, self.target)?;
        let mut templates = recipe.templates(&recipe.main);
        templates.set("arch", &self.target.family);
        recipe.main.version = templates.expand(&recipe.main.version).at("version")?;
        expect_name("the version", &recipe.main.version).at("version")?;
        templates.set_software(&recipe.main.name, &recipe.main.version);
        recipe.toolchain.version = templates.expand(&recipe.toolchain.version).at("toolchain")?;
        expect_name("the toolchain's version", &recipe.toolchain.version).at("toolchain")?;
        check_family(self.loader, &recipe.toolchain).at("toolchain")?;
        for (name, field) in
            [("versionprefix", &mut recipe.versionprefix), ("versionsuffix", &mut recipe.versionsuffix)]
        {
            let text = optional_string(&format!("`{name}`"), take(params, name)).at(name)?;
            *field = templates.expand(&text.unwrap_or_default()).at(name)?;
            expect_plain(name, field).at(name)?;
            templates.set(name, field.as_str());
        }
        expect_name("the full version", &recipe.full_version()).at("versionprefix")?;
        for dependency in &mut recipe.dependencies {
            let list = if dependency.build_only { "builddependencies" } else { "dependencies" };
            dependencies::expand(dependency, &templates).at(&dependency.name).at(list)?;
        }
        Ok(())
    }

    fn check_toolchain_options(&mut self, options: &Value) -> Checked<()> {
        for (name, value) in table("`toolchainopts`", options.clone())? {
            let known = self.loader.toolchain_options()?;
            if let Some(declaration) = known.get(&name).and_then(Value::as_dict) {
                let kind = declaration.get("type").and_then(Value::as_str).unwrap_or("any");
                if !parameter_of(kind).accepts(&value) {
                    return Err(wrong_type(&format!("the toolchain option `{name}`"), &describe(kind), &value))
                        .at(&name);
                }
            } else if self.loader.upstream()?.has_toolchain_option(&name) {
                self.blockers.insert(Blocker::ToolchainOption(name));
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

    /// Turns the parameters that name files into `sources` and `patches`, and checks the others.
    pub fn complete(&mut self, part: &mut Component, kind: Kind, block: &Block) -> Checked<()> {
        let mut templates = self.templates.clone();
        self.recipe.enter(part, &mut templates);
        let mut files: Params =
            ["sources", "source_tmpl", "source_urls", "patches", "postinstallpatches", "checksums", "nosource"]
                .into_iter()
                .filter_map(|name| part.params.remove_entry(name))
                .collect();
        block.check(&mut part.params, &self.target.family, &mut self.blockers)?;
        for (name, value) in &part.params {
            self.check_templates(value, &templates).at(name)?;
        }

        let mut unknown = BTreeSet::new();
        self.read_files(
            part,
            kind,
            block,
            &mut files,
            Reader { templates: &templates, locations: Vec::new(), unknown: &mut unknown },
        )?;
        for name in unknown {
            let mut written = files.iter().filter(|(_, value)| format!("{value:?}").contains(&format!("%({name})s")));
            self.lack_template(&name, &templates).at(written.next().map_or("sources", |(key, _)| key))?;
        }
        if self.loader.options.ignore_checksums {
            return Ok(());
        }

        let mut all: Vec<&mut Source> = Vec::new();
        // A bundle may list its components' checksums as its own.
        if kind == Kind::Main && part.sources.is_empty() && files.contains_key("checksums") {
            let is_unpinned = |part: &&mut Component| part.sources.iter().all(|source| source.checksums.is_empty());
            let components = self.recipe.components.iter_mut().filter(is_unpinned);
            let (sources, patches): (Vec<_>, Vec<_>) =
                components.map(|part| (&mut part.sources, &mut part.patches)).unzip();
            all.extend(sources.into_iter().flatten().chain(patches.into_iter().flatten().map(|patch| &mut patch.file)));
        }
        all.extend(part.sources.iter_mut().chain(part.patches.iter_mut().map(|patch| &mut patch.file)));
        let verdict =
            checksums::bind(&take(&mut files, "checksums"), &mut all, &templates, &self.sidecar).at("checksums")?;
        // An easyblock that we lack may have files of its own, and nothing is built without it.
        if self.lacks_easyblock() { Ok(()) } else { verdict.at("checksums") }
    }

    fn read_files(
        &mut self,
        part: &mut Component,
        kind: Kind,
        block: &Block,
        files: &mut Params,
        mut reader: Reader,
    ) -> Checked<()> {
        let given = |name: &str| files.get(name).filter(|value| **value != Value::None);
        let default = |name: &str| match block.schema.extension_defaults.get(name) {
            Some(value) if kind == Kind::Extension => value,
            _ => block.default(name),
        };
        let setting = |name: &str| given(name).unwrap_or(default(name));

        if kind == Kind::Extension && given("source_urls").is_none() {
            // They need not suit it: its version may have fewer parts.
            let mut trial =
                Reader { templates: reader.templates, locations: Vec::new(), unknown: &mut BTreeSet::new() };
            let locations = trial.read_locations(&self.main_urls.0)?;
            if trial.unknown.is_empty() {
                reader.locations = locations;
            }
        }
        let own = reader.read_locations(setting("source_urls"))?;
        if kind == Kind::Main {
            self.main_urls = (given("source_urls").cloned().unwrap_or(Value::None), own.clone());
        }
        reader.locations.extend(own);
        if kind == Kind::Extension && self.main_urls.0.is_true() {
            reader.locations.extend(self.main_urls.1.iter().cloned());
        }

        if boolean("`nosource`", setting("nosource").clone()).at("nosource")? {
            part.params.insert("nosource".into(), Value::Bool(true));
        } else if setting("sources").is_true() {
            for entry in into_items(setting("sources").clone()) {
                part.sources.push(reader.source(entry).at("sources")?);
            }
        } else if let Some(name) =
            optional_string("`source_tmpl`", given("source_tmpl").cloned().unwrap_or(Value::None)).at("source_tmpl")?
        {
            part.sources.push(reader.source(Value::Str(name)).at("source_tmpl")?);
        } else if kind == Kind::Extension && !part.version.is_empty() {
            let name = default("source_tmpl").as_str().unwrap_or("%(name)s-%(version)s.tar.gz");
            part.sources.push(with_normalised_name(reader.source(name.into())?, &part.name));
        }
        for (name, post_install) in [("patches", false), ("postinstallpatches", true)] {
            for entry in into_items(setting(name).clone()) {
                part.patches.push(reader.patch(entry, post_install).at(name)?);
            }
        }
        if block.schema.has_sources {
            reader.locations.clear();
            for entry in self.loader.library.generated_sources(part)? {
                part.sources.push(Source { generated: true, ..reader.source(entry)? });
            }
        }
        Ok(())
    }

    fn check_templates(&mut self, value: &Value, templates: &Templates) -> Checked<()> {
        match value {
            Value::Str(text) => Templates::used_in(text)
                .filter(|name| templates.get(name).is_none() && !Templates::is_late(name))
                .try_for_each(|name| self.lack_template(name, templates)),
            Value::List(items) => items.iter().try_for_each(|item| self.check_templates(item, templates)),
            Value::Dict(entries) => entries.values().try_for_each(|item| self.check_templates(item, templates)),
            _ => Ok(()),
        }
    }

    fn lacks_easyblock(&self) -> bool {
        self.blockers.iter().any(|blocker| matches!(blocker, Blocker::Easyblock(_)))
    }

    /// A template without a value is a mistake, unless an easyblock that we lack may give it one.
    fn lack_template(&mut self, name: &str, templates: &Templates) -> Checked<()> {
        if !self.lacks_easyblock() && !self.loader.upstream()?.has_template(name) {
            return Err(templates.unknown(name)).at(&format!("({name})s"));
        }
        self.blockers.insert(Blocker::Template(name.to_owned()));
        Ok(())
    }
}

fn check_family(loader: &Loader, toolchain: &Toolchain) -> Checked<()> {
    if toolchain.is_system() || loader.families()?.get(&toolchain.name, &toolchain.version).is_some() {
        return Ok(());
    }
    let help = match closest(&toolchain.name, loader.families()?.iter().map(|family| family.name.as_str())) {
        Some(meant) => format!("did you mean {meant}?"),
        None => "--list-toolchains shows the families; docs/recipes.md says how to add one".into(),
    };
    Err(Error::new(format!("there is no toolchain family {}", toolchain.name)).help(help).into())
}

/// Newer uploads to the Python index have underscores where the project's name has dashes.
fn with_normalised_name(mut source: Source, name: &str) -> Source {
    let url = source.urls.iter().find(|url| url.starts_with("pypi://") && name.contains('-'));
    if let Some(folder) = url.and_then(|url| url.strip_suffix(&source.filename)) {
        source.urls.push(format!("{folder}{}", source.filename.replacen(name, &name.replace('-', "_"), 1)));
    }
    source
}

fn parameter_of(kind: &str) -> Parameter {
    let (doc, aliases, declared_by) = Default::default();
    Parameter { kind: kind.into(), doc, default: Value::None, aliases, own: false, iterate: false, declared_by }
}
