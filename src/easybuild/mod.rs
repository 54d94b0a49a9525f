//! A site's own EasyBuild, for what ebb cannot do itself: how it is started, and what it is asked while ebb plans.

mod asking;
mod launch;
mod memory;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

pub use launch::Launch;

use crate::arch::{Compiler, CompilerFamily, Target};
use crate::checksum::sha256;
use crate::env::Env;
use crate::error::{Error, Result};
use crate::recipe::{Blocker, Handover, Origin, Package, Recipe, Toolchain, Value};
use asking::Oracle;
use memory::Memory;

/// These say nothing about how a package is built. All but the first three are only called where EasyBuild builds anyway.
const NOT_OF_A_STEP: &str = "parse_hook start_hook end_hook fail_hook cancel_hook crash_hook \
    pre_build_and_install_loop_hook post_build_and_install_loop_hook";

/// What a build has of its own, or gets from modules. The caller's values would only mislead the site's code.
const BUILDS_OWN: &str = "PATH HOME TMPDIR LANG TZ TERM SHELL PWD MODULEPATH LOADEDMODULES CC CXX F77 F90 FC LIBS \
    CFLAGS CXXFLAGS FFLAGS FCFLAGS F90FLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH \
    CMAKE_PREFIX_PATH PYTHONPATH";
const BUILDS_OWN_STARTS: [&str; 4] = ["EBROOT", "EBVERSION", "EBVAR", "LMOD_"];
/// These differ from one run to the next, and so cannot be inputs.
const PASSING_STARTS: [&str; 5] = ["SLURM_", "_CONDOR_", "USER", "LOGNAME", "HOSTNAME"];

/// The site's Python, as EasyBuild finds it.
#[derive(Debug, Deserialize)]
pub struct SiteCode {
    pub version: String,
    pub hooks: Vec<String>,
    /// Each with its hash.
    files: BTreeMap<PathBuf, String>,
    /// The easyblocks that the site's files define or are an ancestor of, each with those files.
    pub easyblocks: BTreeMap<String, Vec<PathBuf>>,
    /// Every toolchain and naming scheme, likewise.
    pub toolchains: BTreeMap<String, Vec<PathBuf>>,
    pub schemes: BTreeMap<String, Vec<PathBuf>>,
    /// Entries like those of `families.lua`.
    pub families: Vec<Value>,
    /// The variables that the files name.
    variables: Vec<String>,
    /// Words that may name one, in files that work such names out.
    possible_variables: Vec<String>,
}

impl SiteCode {
    pub fn has_hook(&self, name: &str) -> bool {
        self.hooks.iter().any(|hook| hook == name)
    }

    pub fn step_hooks(&self) -> impl Iterator<Item = &String> {
        self.hooks.iter().filter(|hook| !NOT_OF_A_STEP.split_whitespace().any(|other| other == *hook))
    }

    /// Those of the recipe's easyblocks and toolchain, and those that belong to no class, such as the hooks.
    fn files_for(&self, recipe: &Recipe) -> BTreeMap<PathBuf, String> {
        let classes = [&self.easyblocks, &self.toolchains, &self.schemes];
        let of_classes: BTreeSet<&PathBuf> = classes.iter().flat_map(|class| class.values()).flatten().collect();
        let of_parts = recipe.parts().filter_map(|part| self.easyblocks.get(&part.easyblock));
        let used: BTreeSet<&PathBuf> = of_parts.chain(self.toolchains.get(&recipe.toolchain.name)).flatten().collect();
        let mut files = self.files.clone();
        files.retain(|file, _| used.contains(file) || !of_classes.contains(file));
        files
    }
}

/// Where a naming scheme puts a module.
#[derive(Clone, Debug, Default, Deserialize, serde::Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Names {
    pub short: String,
    pub subdir: String,
    /// The folders that the module puts on `MODULEPATH`.
    pub opens: Vec<String>,
    /// The folders that users start from, if that is not the top of the tree.
    pub tops: Vec<String>,
}

/// Gives EasyBuild's settings for the folders of a target's tree.
pub type Folders = Box<dyn Fn(&Target) -> serde_json::Value + Send + Sync>;

pub struct EasyBuild {
    pub folders: OnceLock<Folders>,
    pub launch: Launch,
    /// If any are named, the step hooks touch only this software.
    hooks_for: Vec<String>,
    caller: Env,
    memory: Memory,
    site: OnceLock<Result<SiteCode>>,
    /// Started when an answer is not remembered.
    oracle: Mutex<Option<Result<Oracle>>>,
}

impl EasyBuild {
    /// Nothing is written to the user's cache folder unless it `remembers`.
    pub fn new(launch: Launch, hooks_for: Vec<String>, caller: &Env, remembers: bool) -> Self {
        let memory = Memory::new(caller, remembers);
        Self {
            folders: OnceLock::new(),
            launch,
            hooks_for,
            caller: caller.clone(),
            memory,
            site: OnceLock::new(),
            oracle: Mutex::default(),
        }
    }

    pub fn site(&self) -> Result<&SiteCode> {
        let ask = || self.ask(&self.launch.identity(), json!({ "ask": "site" }));
        self.site.get_or_init(ask).as_ref().map_err(Error::clone)
    }

    /// What the site's code may ask about the tree and the CPU.
    fn place(&self, target: &Target) -> serde_json::Value {
        let host = crate::arch::host();
        let flags = target.nearest_flags(&Compiler { family: CompilerFamily::Gcc, version: "9999".to_owned() });
        let optarch = if target.cpu() == target.family { json!("GENERIC") } else { json!({ "GCC": flags.join(" ") }) };
        json!({
            "folders": self.folders.get().map_or(json!({}), |folders| folders(target)),
            "lacking_features": Vec::from_iter(host.features.difference(&target.features)),
            "optarch": Some(optarch).filter(|_| *target != host),
        })
    }

    /// Calls `start_hook` or `end_hook`, if the site has it.
    pub fn run_hook(&self, name: &str, target: &Target) -> Result<()> {
        let question = json!({ "ask": "run_hook", "name": name, "place": self.place(target) });
        let called = self.site()?.has_hook(name).then(|| self.ask_oracle(&question)).transpose();
        called.map(drop).map_err(|error| error.within(name))
    }

    /// What the site's `parse_hook` changes in a recipe, as Python assignments.
    pub fn parse_hook(&self, origin: &Origin, text: &str, target: &Target) -> Result<String> {
        self.ask_about(json!({ "ask": "parse_hook", "path": origin.path(), "text": text, "place": self.place(target) }))
            .map_err(|error| error.within(format!("parse_hook on {origin}")))
    }

    pub fn has_fetch_hook_for(&self, name: &str) -> Result<bool> {
        Ok(self.site()?.has_hook("pre_fetch_hook") && self.hooks_touch(name))
    }

    fn hooks_touch(&self, name: &str) -> bool {
        self.hooks_for.is_empty() || self.hooks_for.iter().any(|one| one.eq_ignore_ascii_case(name))
    }

    /// The same for the sources and patches that the recipe's easyblock, or with `is_hooked` the site, adds or names.
    pub fn files(&self, origin: &Origin, text: &str, target: &Target, is_hooked: bool) -> Result<String> {
        let (path, place) = (origin.path(), self.place(target));
        self.ask_about(json!({ "ask": "files", "path": path, "text": text, "place": place, "is_hooked": is_hooked }))
            .map_err(|error| error.within(origin))
    }

    /// `folders` hold the recipes of toolchains and dependencies, which a scheme may look into.
    pub fn names(&self, scheme: &str, folders: &[PathBuf], recipe: &Recipe) -> Result<Names> {
        let (path, text) = (recipe.origin.path(), &recipe.file.for_easybuild);
        self.ask_about(json!({ "ask": "names", "scheme": scheme, "folders": folders, "path": path, "text": text }))
    }

    pub fn names_without_recipe(&self, scheme: &str, package: &Package, toolchain: &Toolchain) -> Result<Names> {
        let Package { name, version, versionsuffix, .. } = package;
        let dependency = json!({
            "name": name, "version": version, "versionsuffix": versionsuffix, "toolchain": toolchain, "hidden": false,
        });
        self.ask_about(json!({ "ask": "names", "scheme": scheme, "folders": [], "dependency": dependency }))
    }

    /// Adds the site's reasons for leaving the recipe to EasyBuild to ebb's own, and hands it over if there is any.
    pub fn claim(&self, recipe: &mut Recipe) -> Result<()> {
        let (site, name) = (self.site()?, &recipe.main.name);
        let is_touched = self.hooks_touch(name);
        // An alias has no steps.
        if site.step_hooks().next().is_some() && is_touched && recipe.main.easyblock != "ModuleRC" {
            recipe.blockers.push(Blocker::StepHooks);
        }
        if recipe.blockers.is_empty() {
            return Ok(());
        }
        let is_callers = |name: &&String| {
            !BUILDS_OWN.split_whitespace().any(|own| own == *name)
                && !BUILDS_OWN_STARTS.iter().any(|start| name.starts_with(start))
        };
        // EasyBuild's own easyblocks take licences from variables such as `EB_MATLAB_KEY`.
        let starts = [name.as_str(), recipe.main.easyblock.trim_start_matches("EB_")]
            .map(|it| format!("EB_{}_", it.to_uppercase()));
        let is_meant =
            |name: &&String| site.possible_variables.contains(name) || starts.iter().any(|it| name.starts_with(it));
        let variables = site.variables.iter().chain(self.caller.0.keys().filter(is_meant));
        let variables: Vec<String> = variables.filter(is_callers).cloned().collect();
        for name in variables.iter().filter(|name| !PASSING_STARTS.iter().any(|start| name.starts_with(start))) {
            recipe.note_variable(name, self.caller.get(name));
        }
        recipe.handover = Some(Handover { version: site.version.clone(), files: site.files_for(recipe), variables });
        Ok(())
    }

    fn ask_about<T: DeserializeOwned>(&self, question: serde_json::Value) -> Result<T> {
        let site = self.site()?;
        self.ask(&json!((self.launch.identity(), &site.version, &site.files)).to_string(), question)
    }

    /// `basis` is all else that the answer follows from.
    fn ask<T: DeserializeOwned>(&self, basis: &str, question: serde_json::Value) -> Result<T> {
        let key = sha256(format!("{basis}{question}"));
        let answer = self.memory.recall(&key).map_or_else(|| self.ask_anew(&key, &question), Ok)?;
        T::deserialize(answer).map_err(|cause| Error::new(format!("cannot read EasyBuild's answer: {cause}")))
    }

    fn ask_oracle(&self, question: &serde_json::Value) -> Result<(serde_json::Value, Option<memory::Read>)> {
        let mut oracle = self.oracle.lock().unwrap_or_else(PoisonError::into_inner);
        let oracle = oracle.get_or_insert_with(|| Oracle::start(&self.launch, &self.caller));
        oracle.as_mut().map_err(|error| error.clone())?.ask(question)
    }

    fn ask_anew(&self, key: &str, question: &serde_json::Value) -> Result<serde_json::Value> {
        let (answer, read) = self.ask_oracle(question)?;
        read.iter().for_each(|read| self.memory.keep(key, &answer, read));
        Ok(answer)
    }
}
