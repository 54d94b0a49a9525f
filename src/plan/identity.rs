//! What a recipe and the site's settings put into an install's inputs, in a canonical form.
//!
//! Receipts and cache keys hold these names and values. A change here makes every install stale.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::checksum::{Algorithm, concealed, sha256};
use crate::easyblock::{self, CUDA_SETTING, Library, Schema};
use crate::error::Result;
use crate::migration::EarlierInputs;
use crate::recipe::{Component, Handover, Patch, PatchAction, Recipe, Shapes, Source, Value};
use crate::source::{Fetcher, redact};
use crate::store::Inputs;

/// A longer value is recorded by its hash.
const MOST_READABLE: usize = 60;

/// What an install is made from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Identity {
    /// What shapes its files.
    pub files: Inputs,
    /// What shapes only the environment that its module gives.
    pub environment: Inputs,
    /// A hash for each of the recipe's parts.
    pub parts: Vec<String>,
}

impl Identity {
    pub fn fingerprint(&self) -> String {
        Inputs::fingerprint(&self.files.digest(), &self.environment)
    }
}

/// The settings that may change what a build makes. Those at their default are left out.
#[derive(Default)]
pub struct Settings {
    /// By name, those that count for the files of every install.
    pub files: BTreeMap<String, String>,
    /// The same for the environment.
    pub environment: BTreeMap<String, String>,
    /// `--easyblock-setting`, which counts only where it is read.
    pub for_easyblocks: BTreeMap<String, String>,
    pub cuda_compute_capabilities: Vec<String>,
    /// Unless they only parse, the site's hooks with what they shape.
    pub hooks: Option<(easyblock::Identity, Shapes)>,
    /// If any are named, the hooks touch only this software.
    pub hooks_for: Vec<String>,
    /// As the last receipt format had them.
    pub earlier: BTreeMap<String, String>,
    /// `--group`. An empty name opens an install that was closed.
    pub group: Option<String>,
}

impl Settings {
    pub fn hooks_touch(&self, recipe: &Recipe) -> bool {
        self.hooks.is_some()
            && (self.hooks_for.is_empty()
                || self.hooks_for.iter().any(|name| name.eq_ignore_ascii_case(&recipe.main.name)))
    }
}

/// Where the inputs come from that a recipe only names.
pub struct Fingerprints {
    pub library: Arc<Library>,
    pub fetcher: Fetcher,
    pub settings: Settings,
    pub earlier: EarlierInputs,
}

impl Fingerprints {
    /// All but the target and the dependencies. The recipe counts as evaluated, so its path and comments do not.
    /// `loads` says whether the build loads a dependency of some name.
    pub(super) fn of_recipe(&self, recipe: &Recipe, loads: &dyn Fn(&str) -> bool) -> Result<Identity> {
        let mut identity = self.of_settings(recipe, loads)?;
        let mut outline = String::new();
        for (number, part) in recipe.parts().enumerate() {
            let schema =
                self.library.get(&part.easyblock)?.map(|schema| &**schema).filter(|_| recipe.handover.is_none());
            // The other parts may inherit a value, so for them the default is not the same as no value.
            let (mut files, environment) = parameters(part, schema.filter(|_| recipe.parts().nth(1).is_none()));
            for source in &part.sources {
                add(&mut files, format!("source {}", source.filename), self.source(recipe, source)?);
            }
            for patch in &part.patches {
                add(&mut files, format!("patch {}", patch.file.filename), self.patch(recipe, patch)?);
            }
            let code = schema.map(|schema| Inputs(self.library.identity_of(schema).inputs.clone())).unwrap_or_default();
            let names =
                part.sources.iter().chain(part.patches.iter().map(|patch| &patch.file)).map(|one| &one.filename);
            let layout = words([&part.name, &part.version, &part.easyblock].into_iter().chain(names));
            let own = sha256([layout.as_str(), &files.digest()].concat());
            identity.parts.push(sha256([own.as_str(), &code.digest()].concat()));
            identity.files.0.extend(code.0);
            if number == 0 {
                outline = words([&recipe.install_id().to_string(), &recipe.toolchain.label(), &layout]);
                identity.files.0.extend(files.0);
                identity.environment.0.extend(environment.0);
                continue;
            }
            let name = match number > recipe.components.len() {
                true => Inputs::of_extension(&part.name),
                false => format!("recipe component {}", part.name),
            };
            outline += &words([&part.name]);
            if !environment.0.is_empty() {
                add(&mut identity.environment, format!("environment of {name}"), environment.digest());
            }
            add(&mut identity.files, name, format!("{} {own}", part.version).trim().to_owned());
        }
        for dependency in &recipe.dependencies {
            let (version, suffix) = dependency.package().map_or(("", ""), |one| (&one.version, &one.versionsuffix));
            outline += &words([dependency.name(), version, suffix]);
        }
        for round in &recipe.rounds {
            outline += &format!("round of {}", round.len());
        }
        identity.files.0.insert(Inputs::OUTLINE.to_owned(), sha256(outline));
        Ok(identity)
    }

    fn of_settings(&self, recipe: &Recipe, loads: &dyn Fn(&str) -> bool) -> Result<Identity> {
        let settings = &self.settings;
        let (mut files, mut environment) = (settings.files.clone(), settings.environment.clone());
        match &recipe.handover {
            None => files.extend(self.library.toolchain_identity()?.inputs.clone()),
            Some(Handover { version, files: python, .. }) => {
                files.insert(Inputs::EASYBUILD.to_owned(), version.clone());
                for (file, hash) in python {
                    let name = format!("{} file {}", Inputs::EASYBUILD, file.file_name().unwrap_or_default().display());
                    files
                        .entry(name)
                        .and_modify(|known| *known = sha256([&**known, hash].concat()))
                        .or_insert(hash.clone());
                }
            }
        }
        for (name, value) in &recipe.variables {
            files.extend(value.clone().map(|value| (format!("setting environment {name}"), value)));
        }
        for (module, external) in recipe.externals.iter().filter(|(_, external)| external.is_sites) {
            let facts = external.names.iter().chain(&external.versions).chain(&external.prefix);
            files.insert(format!("setting external-modules-metadata {module}"), words(facts));
        }
        if let Some((hooks, shapes)) = settings.hooks.as_ref().filter(|_| settings.hooks_touch(recipe)) {
            // Under these names, what the hooks load is also known to come from the command line.
            let named =
                |name: &String| if name == Inputs::HOOKS { name.clone() } else { format!("{}' {name}", Inputs::HOOKS) };
            let group = if *shapes == Shapes::Files { &mut files } else { &mut environment };
            group.extend(hooks.inputs.iter().map(|(name, hash)| (named(name), hash.clone())));
        }
        for (key, value) in &settings.for_easyblocks {
            if self.reads(recipe, key, loads)? {
                files.insert(format!("setting easyblock-setting {key}"), concealed(value));
            }
        }
        if !settings.cuda_compute_capabilities.is_empty() && self.uses_cuda(recipe, loads)? {
            files.insert(Inputs::CAPABILITIES.into(), settings.cuda_compute_capabilities.join(","));
        }
        Ok(Identity { files: Inputs(files), environment: Inputs(environment), parts: Vec::new() })
    }

    /// Whether any Lua of this build reads the setting.
    fn reads(&self, recipe: &Recipe, setting: &str, loads: &dyn Fn(&str) -> bool) -> Result<bool> {
        let mut code = vec![self.library.toolchain_identity()?];
        code.extend(self.settings.hooks.iter().map(|(hooks, _)| hooks));
        for part in recipe.parts() {
            code.extend(self.library.get(&part.easyblock)?.map(|schema| self.library.identity_of(schema)));
        }
        Ok(code.iter().any(|code| code.settings.shapes_result(setting, loads)))
    }

    pub(super) fn uses_cuda(&self, recipe: &Recipe, loads: &dyn Fn(&str) -> bool) -> Result<bool> {
        let mut values = recipe.parts().flat_map(|part| part.params.values());
        let easybuild_may = recipe.handover.is_some() && ["CUDA", "nvidia-compilers"].into_iter().any(loads);
        Ok(easybuild_may
            || values.any(|value| canonical(value).contains("%(cuda_"))
            || self.reads(recipe, CUDA_SETTING, loads)?)
    }

    /// A checksum pins the content, wherever it comes from. Without one, a download is known by its origin.
    fn source(&self, recipe: &Recipe, source: &Source) -> Result<String> {
        let content = match pins(source) {
            Some(pins) => pins,
            None => self.fetcher.local_sha256(recipe, source)?.unwrap_or_else(|| origin(source)),
        };
        Ok(with_options(content, [("extract_cmd", &source.extract_cmd), ("extract_into", &source.extract_into)]))
    }

    /// Patches are small and get edited, so one at hand is read even if it has a checksum.
    fn patch(&self, recipe: &Recipe, patch: &Patch) -> Result<String> {
        let is_listed = |hash: &String| patch.file.checksums.iter().flatten().any(|checksum| checksum.value == *hash);
        let local = self.fetcher.local_sha256(recipe, &patch.file)?.filter(|hash| !is_listed(hash));
        let content = local.or_else(|| pins(&patch.file)).unwrap_or_else(|| origin(&patch.file));
        let when = ("when", &patch.post_install.then(|| "installed".to_owned()));
        Ok(match &patch.action {
            PatchAction::Apply { level, folder, options } => {
                let level = level.map(|level| level.to_string());
                with_options(content, [when, ("level", &level), ("folder", folder), ("options", options)])
            }
            PatchAction::Copy { to } => with_options(content, [when, ("copy", &Some(to.clone()))]),
        })
    }
}

/// Those that shape the files, and those that shape the environment. With `schema`, one at its default is left out.
fn parameters(part: &Component, schema: Option<&Schema>) -> (Inputs, Inputs) {
    let (mut files, mut environment) = (Inputs::default(), Inputs::default());
    for (name, value) in &part.params {
        let group = match Shapes::of(name) {
            Shapes::Files => &mut files,
            Shapes::Environment => &mut environment,
            Shapes::Nothing => continue,
        };
        let (text, declared) = (canonical(value), schema.and_then(|schema| schema.parameters.get(name)));
        if declared.is_none_or(|parameter| canonical(parameter.default_or_empty()) != text) {
            let text = redact(&text);
            let text = if text.len() > MOST_READABLE { sha256(text) } else { text };
            group.0.insert(format!("recipe parameter {name}"), text);
        }
    }
    (files, environment)
}

/// JSON with sorted keys and no spaces. Lua cannot tell an empty table from an empty list.
fn canonical(value: &Value) -> String {
    match value {
        Value::None => "null".to_owned(),
        Value::Bool(value) => value.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) => format!("{number:e}"),
        Value::Str(text) => words([text]),
        Value::List(items) => format!("[{}]", items.iter().map(canonical).collect::<Vec<_>>().join(",")),
        Value::Dict(entries) if entries.is_empty() => "[]".to_owned(),
        Value::Dict(entries) => {
            let entries = entries.iter().map(|(key, value)| format!("{}:{}", words([key]), canonical(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(","))
        }
    }
}

/// Each quoted as in JSON, so that no two lists give the same text.
fn words(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().map(|word| serde_json::Value::from(word.as_ref()).to_string()).collect()
}

/// The checksums that tell the content. A single SHA-256 is given as it is, like the hash of a file at hand.
fn pins(source: &Source) -> Option<String> {
    let all = source.checksums.iter().flatten().filter(|checksum| checksum.algorithm != Algorithm::Size);
    let values: Vec<&str> = all.map(|checksum| checksum.value.as_str()).collect();
    (!values.is_empty()).then(|| values.join(" "))
}

fn origin(source: &Source) -> String {
    let mut facts = source.urls.clone();
    if let Some(git) = &source.git {
        let text = |text: &Option<String>| text.clone().unwrap_or_default();
        facts.extend([
            git.url.clone(),
            git.repo_name.clone(),
            text(&git.tag),
            text(&git.commit),
            text(&git.clone_into),
        ]);
        facts.extend([git.recursive, git.keep_git_dir].map(|switch| switch.to_string()));
        facts.extend([&git.recurse_submodules, &git.extra_config_params].map(|list| list.join("\n")));
    }
    let facts: Vec<String> = facts.iter().map(|fact| redact(fact)).collect();
    sha256(words(&facts))
}

fn with_options<const N: usize>(content: String, options: [(&str, &Option<String>); N]) -> String {
    let given = options.into_iter().filter_map(|(name, value)| Some(format!(" {name}={}", words([value.as_ref()?]))));
    given.fold(content, |text, option| text + &redact(&option))
}

/// Two parts may use one name, and then both count.
fn add(inputs: &mut Inputs, name: String, value: String) {
    inputs.0.entry(name).and_modify(|known| *known = sha256(format!("{known}{value}"))).or_insert(value);
}
