//! Finding and reading recipes.
//!
//! `lua` and `python` each turn a file into a `Document`. `legacy` brings an `.eb` file's document into the form
//! that a Lua recipe would give, and `assemble` checks either and makes the `Recipe`.

mod assemble;
mod checksums;
mod constants;
mod convert;
mod dependencies;
mod document;
#[cfg(test)]
mod fuzz;
mod hook;
pub mod inject;
mod legacy;
mod lua;
mod parameters;
mod parts;
mod python;
mod search;
mod sources;
mod text;
mod tried;
mod tweaks;
mod upstream;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub use crate::recipe::CHECKSUMS_FILE as SIDECAR;
pub use convert::Conversion;
pub use search::{SearchPath, recipes_below};
pub use tweaks::Tweaks;

use crate::arch::Target;
use crate::easyblock::{Library, ROOT};
use crate::error::Result;
use crate::recipe::{Dependency, Origin, Params, Recipe, Value};
use crate::toolchain::Families;
use document::Document;
use hook::ParseHook;
use text::Text;
use upstream::Upstream;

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
    library: Arc<Library>,
    options: LoadOptions,
    hook: OnceLock<Result<Option<ParseHook>>>,
    families: OnceLock<Result<Families>>,
    upstream: OnceLock<Result<Upstream>>,
    toolchain_options: OnceLock<Result<Value>>,
}

impl Loader {
    pub fn new(library: Arc<Library>, options: LoadOptions) -> Self {
        Self {
            library,
            options,
            hook: OnceLock::new(),
            families: OnceLock::new(),
            upstream: OnceLock::new(),
            toolchain_options: OnceLock::new(),
        }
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
        move_dependency: impl Fn(&mut Dependency),
    ) -> Result<Recipe> {
        let bytes = text::read_bytes(origin)?;
        let text = Text::decode(origin, &bytes)?;
        let mut document = self.read(&text, target, tweaks)?;
        self.warn(&document);
        // What the site's hook does is left out of the text, since it would be done again.
        let tried = (*tweaks != Tweaks::default()).then(|| document.params.clone());
        if let Some(hook) = once(&self.hook, || ParseHook::read(&self.library, self.options.hooks.as_deref()))? {
            hook.run(self, &mut document.params).map_err(|error| error.within(format!("parse_hook on {origin}")))?;
        }
        let mut recipe = self.assemble(&text, document, target)?;
        recipe.file.bytes = bytes.into();
        if let Some(mut params) = tried {
            let templates = recipe.templates(&recipe.main);
            for dependency in &mut recipe.dependencies {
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

    /// Reads what every recipe needs, and leaves a core reading what most do. A fault shows when one is loaded.
    pub fn warm_up(&self) {
        let _ = (self.library.get(ROOT), self.upstream());
        let library = self.library.clone();
        rayon::spawn(move || MOST_USED.iter().for_each(|name| drop(library.get(name))));
    }

    pub fn families(&self) -> Result<&Families> {
        once(&self.families, || Families::load(&self.library))
    }

    fn read(&self, text: &Text, target: &Target, tweaks: &Tweaks) -> Result<Document> {
        let mut document = if text.origin.is_lua() {
            lua::evaluate(text, target, tweaks, self.library.require(ROOT)?.clone())?
        } else {
            let mut document = python::evaluate(text, target, tweaks)?;
            legacy::modernise(self, text, &mut document, tweaks)?;
            document
        };
        tweaks.finish(&mut document);
        Ok(document)
    }

    fn assemble(&self, text: &Text, document: Document, target: &Target) -> Result<Recipe> {
        assemble::recipe(self, &text.origin, document.params, target)
            .map_err(|fault| text.place(fault, &document.lines))
    }

    fn warn(&self, document: &Document) {
        self.options.warn.iter().for_each(|warn| document.warnings.iter().for_each(|warning| warn(warning)));
    }

    fn upstream(&self) -> Result<&Upstream> {
        once(&self.upstream, || Upstream::read(&self.library))
    }

    fn toolchain_options(&self) -> Result<&Params> {
        static NONE: Params = Params::new();
        Ok(once(&self.toolchain_options, || self.library.data("toolchains/options"))?.as_dict().unwrap_or(&NONE))
    }
}

fn once<T>(cell: &OnceLock<Result<T>>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(make).as_ref().map_err(Clone::clone)
}
