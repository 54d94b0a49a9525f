//! The module naming schemes that a command can name: EasyBuild's five, and the site's own in Lua or Python.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use mlua::Table;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::easyblock::{Library, Runtime, slips};
use crate::easybuild::{EasyBuild, Names};
use crate::error::{Error, Result, closest};
use crate::lua::{from_lua, to_lua};
use crate::recipe::{Recipe, Value};

/// The classes that EasyBuild knows without `--moduleclasses`.
const CLASSES: &str = "base ai astro bio cae chem compiler data dataset debugger devel geo ide lang lib math mpi numlib \
    perf quantum phys system toolchain tools vis";

const BUILT_IN: [(&str, Shape); 5] = [
    ("EasyBuildMNS", Shape::FLAT),
    ("HierarchicalMNS", Shape { is_hierarchy: true, has_classes: false }),
    // It differs only in its install folders, which in ebb are always those of the flat scheme.
    ("MigrateFromEBToHMNS", Shape { is_hierarchy: true, has_classes: false }),
    ("CategorizedModuleNamingScheme", Shape { is_hierarchy: false, has_classes: true }),
    ("CategorizedHMNS", Shape { is_hierarchy: true, has_classes: true }),
];

/// A scheme's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Naming(pub String);

impl Default for Naming {
    fn default() -> Self {
        Self(BUILT_IN[0].0.to_owned())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub is_hierarchy: bool,
    pub has_classes: bool,
}

impl Shape {
    pub const FLAT: Self = Self { is_hierarchy: false, has_classes: false };
}

#[derive(Clone, Copy)]
pub(super) enum Scheme<'a> {
    BuiltIn(Shape),
    Lua(&'a LuaScheme),
    Python(&'a EasyBuild),
}

pub struct Schemes {
    lua: BTreeMap<String, LuaScheme>,
    easybuild: Option<Arc<EasyBuild>>,
    pub(super) classes: Vec<String>,
}

impl Schemes {
    /// Each of `files` holds the scheme that it is named after.
    pub fn load(
        library: &Library,
        files: &[PathBuf],
        more_classes: &[String],
        easybuild: Option<Arc<EasyBuild>>,
    ) -> Result<Self> {
        let read = |file: &PathBuf| {
            let scheme = crate::limits::bounded(file.display().to_string(), || LuaScheme::read(library, file))?;
            Ok((file.file_stem().unwrap_or_default().to_string_lossy().into_owned(), scheme))
        };
        let usual = CLASSES.split_whitespace().filter(|class| !more_classes.iter().any(|more| more == class));
        let classes = usual.map(String::from).chain(more_classes.iter().cloned()).collect();
        Ok(Self { lua: files.iter().map(read).collect::<Result<_>>()?, easybuild, classes })
    }

    pub(super) fn get(&self, Naming(name): &Naming) -> Result<Scheme<'_>> {
        if let Some(scheme) = self.lua.get(name) {
            return Ok(Scheme::Lua(scheme));
        }
        let shape = built_in(name);
        if let Some(easybuild) = &self.easybuild
            && easybuild.site()?.schemes.get(name).is_some_and(|own_files| shape.is_none() || !own_files.is_empty())
        {
            return Ok(Scheme::Python(easybuild));
        }
        shape.map(Scheme::BuiltIn).ok_or_else(|| {
            let known: Vec<&str> =
                BUILT_IN.iter().map(|(name, _)| *name).chain(self.lua.keys().map(|it| &**it)).collect();
            let help = match closest(name, known.iter().copied()) {
                Some(meant) => format!("did you mean {meant}?"),
                None => format!("the schemes are {}", known.join(", ")),
            };
            Error::bad_option(format!("there is no module naming scheme {name}"))
                .help(help)
                .help("--include-module-naming-schemes adds one in Lua, or with --easybuild one in Python")
        })
    }
}

fn built_in(name: &str) -> Option<Shape> {
    BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, shape)| *shape)
}

pub(super) struct LuaScheme {
    pub parent: Shape,
    file: PathBuf,
    runtime: Mutex<Runtime>,
    module: mlua::Function,
}

impl LuaScheme {
    fn read(library: &Library, file: &Path) -> Result<Self> {
        let (runtime, text) = (library.runtime()?, crate::text::decode_lines(&crate::text::read_bytes(file)?));
        let returned: mlua::Value = runtime.lua.load(text).set_name(format!("@{}", file.display())).call(())?;
        let bad = |problem: &str| {
            Error::bad_option(format!("{}: {problem}", file.display()))
                .help("return { parent = \"HierarchicalMNS\", module = function(recipe, usual) ... end }")
        };
        let table: &Table = returned.as_table().ok_or_else(|| bad("a naming scheme returns a table"))?;
        let keys = table.pairs::<String, mlua::Value>().flatten();
        if let Some(key) = keys.map(|(key, _)| key).filter(|key| key != "parent" && key != "module").min() {
            return Err(bad(&format!("a naming scheme has no `{key}`")));
        }
        let parent = table.get::<Option<String>>("parent")?.map_or(Some(Shape::FLAT), |name| built_in(&name));
        let parent = parent.ok_or_else(|| bad("`parent` is none of EasyBuild's schemes"))?;
        let module = table.get("module").map_err(|_| bad("`module` must be a function"))?;
        Ok(Self { parent, file: file.to_owned(), runtime: Mutex::new(runtime), module })
    }

    /// `usual` is the parent's answer.
    pub fn names(&self, recipe: &Recipe, usual: &Names) -> Result<Names> {
        let facts = json!({
            "name": recipe.main.name,
            "version": recipe.main.version,
            "versionprefix": recipe.versionprefix,
            "versionsuffix": recipe.versionsuffix,
            "toolchain": recipe.toolchain,
            "moduleclass": recipe.param("moduleclass").as_str().unwrap_or("base"),
        });
        let call = || {
            let runtime = self.runtime.lock().unwrap_or_else(PoisonError::into_inner);
            let as_lua = |data| Ok::<_, Error>(to_lua(&runtime.lua, &Value::deserialize(data).unwrap_or(Value::None))?);
            let arguments = (as_lua(facts)?, as_lua(json!(usual))?);
            from_lua(&slips::strictly(&runtime.lua, || self.module.call(arguments))?).map_err(Error::new)
        };
        let answer = crate::limits::bounded(self.file.display().to_string(), call)?;
        Names::deserialize(json!(answer)).map_err(|cause| {
            Error::new(format!(
                "{}: `module` gave a wrong answer for {}: {cause}",
                self.file.display(),
                recipe.main.name
            ))
            .help("change `short`, `subdir`, `opens` or `tops` of its second argument, and return that")
        })
    }
}
