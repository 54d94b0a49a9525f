//! The way from a file to a `Recipe`.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::document::{Checked, Document};
use super::hook::ParseHook;
use super::search::SearchPath;
use super::text::{self, Text};
use super::tweaks::Tweaks;
use super::vocabulary::{Vocabulary, once};
use super::{assemble, dependencies, habits, lua, parts, python, tried};
use crate::arch::Target;
use crate::easyblock::{Library, ROOT};
use crate::error::Result;
use crate::limits;
use crate::recipe::{Dependency, Origin, Package, Recipe, Templates, Toolchain};
use crate::toolchain::Families;

const MOST_USED: [&str; 4] = ["Toolchain", "ConfigureMake", "CMakeMake", "Bundle"];

#[derive(Clone, Default)]
pub struct LoadOptions {
    /// A Lua file that may define `parse_hook(recipe)`.
    pub hooks: Option<PathBuf>,
    /// Leave every file unpinned, so that a recipe with wrong checksums can be given new ones.
    pub ignore_checksums: bool,
    /// Where to find the recipe of a toolchain that has CUDA, for `%(cudaver)s`.
    pub toolchains: Option<Arc<SearchPath>>,
    pub warn: Option<fn(&str)>,
}

pub struct Loader {
    pub(super) vocabulary: Vocabulary,
    options: LoadOptions,
    hook: OnceLock<Result<Option<ParseHook>>>,
}

impl Loader {
    pub fn new(library: Arc<Library>, options: LoadOptions) -> Self {
        Self { vocabulary: Vocabulary::new(library), options, hook: OnceLock::new() }
    }

    pub fn load(&self, origin: &Origin, target: &Target, tweaks: &Tweaks) -> Result<Recipe> {
        self.load_and_move(origin, target, tweaks, |_| ())
    }

    /// Like `load`, where `move_dependency` may make each dependency follow the toolchain of `tweaks`.
    pub fn load_and_move(
        &self,
        origin: &Origin,
        target: &Target,
        tweaks: &Tweaks,
        move_dependency: impl Fn(&mut Package),
    ) -> Result<Recipe> {
        let file = match &self.options.hooks {
            Some(hooks) => format!("{origin}, with the hooks in {}", hooks.display()),
            None => origin.to_string(),
        };
        limits::bounded(file, || self.load_unbounded(origin, target, tweaks, move_dependency))
    }

    fn load_unbounded(
        &self,
        origin: &Origin,
        target: &Target,
        tweaks: &Tweaks,
        move_dependency: impl Fn(&mut Package),
    ) -> Result<Recipe> {
        let bytes = text::read_bytes(origin)?;
        let text = Text::decode(origin, &bytes)?;
        let mut document = self.read(&text, target, tweaks)?;
        self.warn(&document);
        // The recipe that an install keeps is from before the hook, which runs again when that recipe is loaded.
        let tried = (*tweaks != Tweaks::default()).then(|| document.params.clone());
        if let Some(hook) =
            once(&self.hook, || ParseHook::read(&self.vocabulary.library, self.options.hooks.as_deref()))?
        {
            hook.run(&self.vocabulary, &mut document.params)
                .map_err(|error| error.within(format!("parse_hook on {origin}")))?;
        }
        let mut recipe = self.assemble(&text, document, target)?;
        recipe.file.bytes = bytes.into();
        if let Some(mut params) = tried {
            let templates = recipe.templates(&recipe.main);
            for dependency in &mut recipe.dependencies {
                let Dependency::Package(dependency) = dependency else { continue };
                let old = dependency.clone();
                move_dependency(dependency);
                if *dependency != old {
                    tried::replace_dependency(&mut params, &old, dependency, &templates);
                }
            }
            let evaluate = |text: &Text| self.read(text, target, &Tweaks::default());
            let content = tried::rewrite(&text, tweaks, &params, evaluate);
            recipe.file.as_tried = (content != text.content).then_some(content);
        }
        Ok(recipe)
    }

    /// Reads the general parameters now, and the most used easyblocks in the background. Errors are left for `load`.
    pub fn warm_up(&self) {
        let _ = (self.vocabulary.library.get(ROOT), self.vocabulary.easybuild());
        let library = self.vocabulary.library.clone();
        rayon::spawn(move || MOST_USED.iter().for_each(|name| drop(library.get(name))));
    }

    pub fn families(&self) -> Result<&Families> {
        self.vocabulary.families()
    }

    pub(super) fn read(&self, text: &Text, target: &Target, tweaks: &Tweaks) -> Result<Document> {
        let mut document = if text.origin.is_lua() {
            lua::evaluate(text, target, tweaks, self.vocabulary.library.require(ROOT)?.clone())?
        } else {
            let mut document = python::evaluate(text, target, tweaks)?;
            habits::make_explicit(&self.vocabulary, text, &mut document, tweaks)?;
            document
        };
        tweaks.finish(&mut document);
        Ok(document)
    }

    pub(super) fn assemble(&self, text: &Text, document: Document, target: &Target) -> Result<Recipe> {
        let context =
            parts::Context { vocabulary: &self.vocabulary, target, ignore_checksums: self.options.ignore_checksums };
        assemble::recipe(context, &text.origin, document.params, &|toolchain| self.cuda_in(toolchain, target))
            .map_err(|fault| text.place(fault, &document.lines))
    }

    pub(super) fn warn(&self, document: &Document) {
        self.options.warn.iter().for_each(|warn| document.warnings.iter().for_each(|warning| warn(warning)));
    }

    /// The version of a toolchain's CUDA, from its own version or else from its recipe.
    fn cuda_in(&self, toolchain: &Toolchain, target: &Target) -> Checked<Option<String>> {
        if let Some((_, version)) = toolchain.version.split_once("-CUDA-") {
            return Ok(version.split('-').next().map(String::from));
        }
        let has_cuda = !toolchain.is_system()
            && self.families()?.get(&toolchain.name, &toolchain.version).is_some_and(|family| family.cuda);
        let search = self.options.toolchains.as_ref().filter(|_| has_cuda);
        let Some(origin) = search.and_then(|search| search.find(&toolchain.name, &toolchain.label()[1..])) else {
            return Ok(None);
        };
        // Its faults are reported when it is loaded in its own right.
        let document = Text::read(&origin).and_then(|text| self.read(&text, target, &Tweaks::default()));
        let (parts, _) = document
            .ok()
            .and_then(|mut document| dependencies::take_all(&mut document.params, &target.family).ok())
            .unwrap_or_default();
        let mut templates = Templates::default();
        templates.set_dependencies(&parts);
        Ok(templates.get("cudaver").map(String::from))
    }
}
