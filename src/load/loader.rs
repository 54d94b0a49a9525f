//! The way from a file to a `Recipe`.

use std::sync::{Arc, OnceLock};

use super::document::{Checked, Document};
use super::hook::ParseHook;
use super::options::LoadOptions;
use super::parameters::{Easyblock, easyblock_named_after};
use super::text::{self, Text};
use super::tweaks::Tweaks;
use super::vocabulary::{Vocabulary, once};
use super::{assemble, dependencies, habits, lua, parts, python, tried};
use crate::arch::Target;
use crate::easyblock::{Library, ROOT};
use crate::error::Result;
use crate::limits;
use crate::recipe::{Dependency, Origin, Package, Params, Recipe, Templates, Toolchain};
use crate::toolchain::Families;

const MOST_USED: [&str; 7] =
    ["Toolchain", "ConfigureMake", "CMakeMake", "Bundle", "PythonPackage", "PythonBundle", "MesonNinja"];

/// ebb reads these itself, and EasyBuild would take them for mistakes.
const EBBS_OWN: [&str; 4] = ["cpu_dispatch", "optional_libraries", "resources", "sandbox"];

/// A recipe that has been evaluated, and not yet checked.
struct Draft {
    bytes: Vec<u8>,
    text: Text,
    document: Document,
    /// Under `--try-*`, the parameters before any hook. An install keeps those, since the hook runs again on loading.
    tried: Option<Params>,
}

pub struct Loader {
    pub(super) vocabulary: Vocabulary,
    options: LoadOptions,
    hook: OnceLock<Result<Option<ParseHook>>>,
}

impl Loader {
    pub fn new(library: Arc<Library>, options: LoadOptions) -> Self {
        Self { vocabulary: Vocabulary::new(library, options.easybuild.clone()), options, hook: OnceLock::new() }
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
        let Some(easybuild) = &self.options.easybuild else {
            return limits::bounded(file, || {
                self.draft(origin, target, tweaks)
                    .and_then(|draft| self.finish(draft, target, tweaks, &move_dependency))
            });
        };
        // The time that EasyBuild takes does not count against the limits on loading.
        let has_parse_hook = easybuild.site()?.has_hook("parse_hook");
        let (mut draft, mut python) = limits::bounded(file.clone(), || {
            let draft = self.draft(origin, target, tweaks)?;
            let python = self.in_python(&draft.text, &draft.document.params, target, tweaks);
            Result::<_>::Ok((draft, python))
        })?;
        let (params, mut changes) = (draft.document.params.clone(), String::new());
        if has_parse_hook {
            changes += &easybuild.parse_hook(origin, &python, target)?;
        }
        let named = |name: &str| params.get(name).and_then(|value| value.as_str());
        let easyblock =
            named("easyblock").map_or_else(|| easyblock_named_after(named("name").unwrap_or_default()), String::from);
        let is_hooked = easybuild.has_fetch_hook_for(named("name").unwrap_or_default())?;
        if is_hooked || Easyblock::get(&self.vocabulary, &easyblock)?.is_missing {
            changes += &easybuild.files(origin, &python, target, is_hooked)?;
        }
        limits::bounded(file, || {
            self.assign(&mut draft, changes, target, tweaks)?;
            let moved = std::cell::RefCell::new(Vec::new());
            let mut recipe = self.finish(draft, target, tweaks, &|dependency: &mut Package| {
                let old = dependency.clone();
                move_dependency(dependency);
                moved.borrow_mut().extend((*dependency != old).then(|| (old, dependency.clone())));
            })?;
            if !moved.borrow().is_empty() {
                let (mut params, templates) = (params, recipe.templates(&recipe.main));
                moved.take().iter().for_each(|(old, new)| tried::replace_dependency(&mut params, old, new, &templates));
                python = self.in_python(&Text::decode(origin, &recipe.file.bytes)?, &params, target, tweaks);
            }
            recipe.file.for_easybuild = Some(python);
            easybuild.claim(&mut recipe).map(|()| recipe)
        })
    }

    fn draft(&self, origin: &Origin, target: &Target, tweaks: &Tweaks) -> Result<Draft> {
        let bytes = text::read_bytes(origin)?;
        let text = Text::decode(origin, &bytes)?;
        let mut document = self.read(&text, target, tweaks)?;
        self.warn(&document);
        let tried = (*tweaks != Tweaks::default()).then(|| document.params.clone());
        self.call_parse_hook(origin, &mut document)?;
        Ok(Draft { bytes, text, document, tried })
    }

    fn call_parse_hook(&self, origin: &Origin, document: &mut Document) -> Result<()> {
        let hook = once(&self.hook, || ParseHook::read(&self.vocabulary.library, self.options.hooks.as_deref()))?;
        let run = |hook: &ParseHook| hook.run(&self.vocabulary, &mut document.params);
        hook.iter().try_for_each(run).map_err(|error| error.within(format!("parse_hook on {origin}")))
    }

    /// A text from which EasyBuild reads these parameters.
    fn in_python(&self, text: &Text, params: &Params, target: &Target, tweaks: &Tweaks) -> String {
        if text.origin.is_lua() {
            let mut params = params.clone();
            params.retain(|name, _| !EBBS_OWN.contains(&name.as_str()));
            tried::as_python(&params)
        } else if *tweaks == Tweaks::default() && self.options.hooks.is_none() {
            text.content.clone()
        } else {
            tried::rewrite(text, tweaks, params, |text| self.read(text, target, &Tweaks::default()))
        }
    }

    /// Applies what EasyBuild has answered, which is assignments in Python.
    fn assign(&self, draft: &mut Draft, content: String, target: &Target, tweaks: &Tweaks) -> Result<()> {
        if content.is_empty() {
            return Ok(());
        }
        let (origin, document) = (draft.text.origin.clone(), &mut draft.document);
        let changes = python::evaluate(&Text { origin, content }, target, &Tweaks::default());
        for (name, value) in changes.map_err(|error| error.within("what the site's Python changed in"))?.params {
            document.lines.remove(&name);
            document.params.insert(name, value);
        }
        match draft.text.origin.is_lua() {
            true => Ok(()),
            false => habits::make_explicit(&self.vocabulary, &draft.text, document, tweaks),
        }
    }

    fn finish(
        &self,
        Draft { bytes, text, document, tried }: Draft,
        target: &Target,
        tweaks: &Tweaks,
        move_dependency: &dyn Fn(&mut Package),
    ) -> Result<Recipe> {
        let mut recipe = self.assemble(&text, document, target)?;
        recipe.file.bytes = bytes.into();
        if let Some(mut params) = tried {
            let templates = recipe.templates(&recipe.main);
            for dependency in recipe.dependencies.iter_mut().chain(recipe.rounds.iter_mut().flatten()) {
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
        if let Some(content) =
            recipe.file.as_tried.clone().filter(|_| tweaks.updates_dependencies && self.options.easybuild.is_none())
        {
            let text = Text { content, ..text };
            let mut document = self.read(&text, target, &Tweaks::default())?;
            self.call_parse_hook(&text.origin, &mut document)?;
            recipe = Recipe { file: recipe.file, ..self.assemble(&text, document, target)? };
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
        let context = parts::Context { vocabulary: &self.vocabulary, target, options: &self.options };
        let recipe =
            assemble::recipe(context, &text.origin, document.params, &|toolchain| self.cuda_in(toolchain, target));
        let mut recipe = recipe.map_err(|fault| text.place(fault, &document.lines))?;
        document.variables.iter().for_each(|(name, value)| recipe.note_variable(name, value.as_deref()));
        Ok(recipe)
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
