//! The inputs that format 1 would give a recipe. They tell whether an old install is stale, and find its cache entry.
//!
//! Format 1 hashed the JSON of internal structures. The structures here keep that shape, field for field.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, PoisonError};

use serde::Serialize;

use super::easyblocks;
use crate::checksum::sha256;
use crate::easyblock::{Library, Schema};
use crate::error::{OnPath, Result};
use crate::recipe::{self, Component, ModuleName, PatchAction, Recipe, Shapes};
use crate::source::Fetcher;

type Inputs = BTreeMap<String, String>;

const CUDA: &str = "setting cuda-compute-capabilities";
const FILTER: &str = "setting filter-env-vars";
const RPATH: &str = "setting rpath";
const HOOKS: &str = "hooks";
const FIRST_REVISION: &str = "revision 1";

/// A dependency counted under its module's name.
pub fn dependency_input(module: &ModuleName) -> String {
    format!("dependency {module}")
}

/// Each of these counted for every install.
pub fn earlier_settings(rpath: bool, cuda: &[String], filter_env_vars: &[String], hooks: Option<&str>) -> Inputs {
    let list = |items: &[String]| (!items.is_empty()).then(|| items.join(","));
    let all = [
        (RPATH, (!rpath).then(|| "false".to_owned())),
        (CUDA, list(cuda)),
        (FILTER, list(filter_env_vars)),
        (HOOKS, hooks.map(sha256)),
    ];
    all.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

/// Whether format 1 would have built the same from today's inputs: no revision has risen, and no setting counts that
/// it passed over.
pub fn had_same_rules(todays: &Inputs) -> bool {
    todays.iter().all(|(name, value)| {
        !has_risen(name, value) && (!name.starts_with("setting ") || [RPATH, CUDA].contains(&name.as_str()))
    })
}

fn has_risen(name: &str, value: &str) -> bool {
    (name.starts_with("easyblock ") || name == "toolchain environment") && value != FIRST_REVISION
}

/// Whether the release of format 1 is known to have built this recipe wrongly, whatever the revisions say.
pub fn was_built_wrongly(recipe: &Recipe, library: &Library) -> bool {
    recipe.parts().any(|part| {
        let Ok(Some(schema)) = library.get(&part.easyblock) else { return false };
        let repeats = |name: &String| schema.parameters.get(name).is_some_and(|parameter| parameter.iterate);
        let lists = part.params.iter().filter(|(name, value)| value.items().len() > 1 && repeats(name));
        lists.into_iter().any(|(name, _)| easyblocks::assigns_to(library, schema, name))
    })
}

/// Remembers the hashes of easyblocks.
#[derive(Default)]
pub struct EarlierInputs(Mutex<HashMap<Option<String>, String>>);

impl EarlierInputs {
    /// Of an easyblock, or with `None` of the toolchain's variables.
    fn fingerprint(&self, library: &Library, schema: Option<&Schema>) -> String {
        let work_out = || match schema {
            Some(schema) => easyblocks::fingerprint(library, schema),
            None => easyblocks::toolchain_fingerprint(library),
        };
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(schema.map(|schema| schema.name.clone())).or_insert_with(work_out).clone()
    }

    /// All but the settings, the target and the dependencies.
    pub fn of(&self, recipe: &Recipe, library: &Library, fetcher: &Fetcher) -> Result<Inputs> {
        let mut inputs = Inputs::from([("toolchain environment".to_owned(), self.fingerprint(library, None))]);
        for (name, value) in &recipe.main.params {
            inputs.insert(format!("recipe parameter {name}"), hash(value)?);
        }
        let mut outline = Vec::new();
        for (number, part) in recipe.parts().enumerate() {
            if let Some(schema) = library.get(&part.easyblock)? {
                inputs.insert(format!("easyblock {}", part.easyblock), self.fingerprint(library, Some(schema)));
            }
            if number > 0 {
                add(&mut inputs, part_input(recipe, number, part), hash(&(&part.version, &part.params))?);
            }
            for source in &part.sources {
                let content = if source.checksums.is_empty() { fetcher.local_sha256(recipe, source)? } else { None };
                add(&mut inputs, format!("source {}", source.filename), hash(&(Source::of(source), content))?);
            }
            for patch in &part.patches {
                let is_listed = |hash: &String| patch.file.checksums.iter().flatten().any(|one| one.value == *hash);
                let content = fetcher.local_sha256(recipe, &patch.file)?.filter(|hash| !is_listed(hash));
                add(&mut inputs, format!("patch {}", patch.file.filename), hash(&(Patch::of(patch), content))?);
            }
            outline.push((&part.name, &part.easyblock, file_names(part).collect::<Vec<_>>()));
        }
        let dependencies: Vec<_> = recipe.dependencies.iter().map(Dependency::of).collect();
        let identity = (recipe.full_version(), &recipe.main.version, Toolchain::of(&recipe.toolchain), dependencies);
        inputs.insert("recipe".into(), hash(&(identity, outline))?);
        Ok(inputs)
    }

    /// Turns today's inputs of a recipe, `files` and `environment`, into those of an old install of it. Each input that
    /// differs between `then` and `now`, which are both of format 1, is made to differ. Dependencies are left alone.
    pub fn restate(
        (then, now): (&Inputs, &Inputs),
        recipe: &Recipe,
        uses_cuda: bool,
        files: &mut Inputs,
        environment: &mut Inputs,
    ) {
        for (_, value) in files.iter_mut().filter(|(name, value)| has_risen(name, value)) {
            *value = FIRST_REVISION.to_owned();
        }
        let names = then.keys().chain(now.keys()).filter(|name| then.get(*name) != now.get(*name));
        for name in names.filter(|name| !name.starts_with("dependency ") && (uses_cuda || *name != CUDA)) {
            let (mut key, mut value) = (name.clone(), then.get(name).cloned());
            let file = name.strip_prefix("source ").or(name.strip_prefix("patch "));
            let has_file = |part: &Component| file_names(part).any(|own| Some(own) == file);
            if let Some((number, part)) = recipe.parts().enumerate().skip(1).find(|(_, part)| has_file(part)) {
                (key, value) = (part_input(recipe, number, part), Some("another file".to_owned()));
            } else if files.contains_key(&format!("site {name}")) {
                key = format!("site {name}");
            }
            let group = match name.strip_prefix("recipe parameter ").map(Shapes::of) {
                Some(Shapes::Nothing) => continue,
                Some(Shapes::Environment) => &mut *environment,
                None if name == FILTER || name == HOOKS && environment.contains_key(HOOKS) => &mut *environment,
                _ => &mut *files,
            };
            match value {
                Some(value) => group.insert(key, value),
                None => group.remove(&key),
            };
        }
    }
}

fn part_input(recipe: &Recipe, number: usize, part: &Component) -> String {
    format!("recipe {} {}", if number > recipe.components.len() { "extension" } else { "component" }, part.name)
}

fn file_names(part: &Component) -> impl Iterator<Item = &str> {
    part.sources.iter().chain(part.patches.iter().map(|patch| &patch.file)).map(|file| file.filename.as_str())
}

fn hash(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).on("hash", "a recipe").map(sha256)
}

fn add(inputs: &mut Inputs, name: String, value: String) {
    inputs.entry(name).and_modify(|known| *known = sha256(format!("{known}{value}"))).or_insert(value);
}

#[derive(Serialize)]
struct Source<'a> {
    filename: &'a str,
    named_by_url: bool,
    urls: &'a [String],
    git: Option<Git<'a>>,
    checksums: Vec<Vec<Checksum<'a>>>,
    extract_cmd: Option<&'a str>,
    extract_into: Option<&'a str>,
    alt_location: Option<&'a str>,
    generated: bool,
}

#[derive(Serialize)]
struct Checksum<'a> {
    algorithm: &'a str,
    value: &'a str,
}

#[derive(Serialize)]
struct Git<'a> {
    url: &'a str,
    repo_name: &'a str,
    tag: Option<&'a str>,
    commit: Option<&'a str>,
    recursive: bool,
    recurse_submodules: &'a [String],
    clone_into: Option<&'a str>,
    keep_git_dir: bool,
    extra_config_params: &'a [String],
}

impl<'a> Source<'a> {
    fn of(source: &'a recipe::Source) -> Self {
        let checksum =
            |one: &'a crate::checksum::Checksum| Checksum { algorithm: one.algorithm.name(), value: &one.value };
        Self {
            filename: &source.filename,
            named_by_url: source.named_by_url,
            urls: &source.urls,
            git: source.git.as_ref().map(|git| Git {
                url: &git.url,
                repo_name: &git.repo_name,
                tag: git.tag.as_deref(),
                commit: git.commit.as_deref(),
                recursive: git.recursive,
                recurse_submodules: &git.recurse_submodules,
                clone_into: git.clone_into.as_deref(),
                keep_git_dir: git.keep_git_dir,
                extra_config_params: &git.extra_config_params,
            }),
            checksums: source.checksums.iter().map(|choices| choices.iter().map(checksum).collect()).collect(),
            extract_cmd: source.extract_cmd.as_deref(),
            extract_into: source.extract_into.as_deref(),
            alt_location: source.alt_location.as_deref(),
            generated: source.generated,
        }
    }
}

#[derive(Serialize)]
struct Patch<'a> {
    file: Source<'a>,
    action: Action<'a>,
    post_install: bool,
}

#[derive(Serialize)]
enum Action<'a> {
    Apply { level: Option<u32>, folder: Option<&'a str>, options: Option<&'a str> },
    Copy { to: &'a str },
}

impl<'a> Patch<'a> {
    fn of(patch: &'a recipe::Patch) -> Self {
        let action = match &patch.action {
            PatchAction::Apply { level, folder, options } => {
                Action::Apply { level: *level, folder: folder.as_deref(), options: options.as_deref() }
            }
            PatchAction::Copy { to } => Action::Copy { to },
        };
        Self { file: Source::of(&patch.file), action, post_install: patch.post_install }
    }
}

#[derive(Serialize)]
struct Toolchain<'a> {
    name: &'a str,
    version: &'a str,
}

impl<'a> Toolchain<'a> {
    fn of(toolchain: &'a recipe::Toolchain) -> Self {
        Self { name: &toolchain.name, version: &toolchain.version }
    }
}

#[derive(Serialize)]
struct Dependency<'a> {
    name: &'a str,
    version: &'a str,
    versionsuffix: &'a str,
    toolchain: Option<Toolchain<'a>>,
    build_only: bool,
    hidden: bool,
    external: bool,
}

impl<'a> Dependency<'a> {
    fn of(dependency: &'a recipe::Dependency) -> Self {
        match *dependency {
            recipe::Dependency::Package(ref package) => Self {
                name: &package.name,
                version: &package.version,
                versionsuffix: &package.versionsuffix,
                toolchain: package.toolchain.as_ref().map(Toolchain::of),
                build_only: package.build_only,
                hidden: package.hidden,
                external: false,
            },
            recipe::Dependency::External { ref module, build_only, hidden } => Self {
                name: module,
                version: "",
                versionsuffix: "",
                toolchain: None,
                build_only,
                hidden,
                external: true,
            },
        }
    }
}
