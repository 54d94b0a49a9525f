//! A recipe that is being put together, and its text.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use crate::load::lua_literal;
use crate::recipe::{Recipe, Toolchain, Value};

/// What a package says of itself.
#[derive(Clone, Default)]
pub struct About {
    pub name: String,
    pub version: String,
    pub homepage: String,
    pub summary: String,
}

pub struct Extension {
    pub name: String,
    pub version: String,
    /// Each with its value in Lua.
    pub options: Vec<(&'static str, String)>,
}

#[derive(Default)]
pub struct Draft {
    pub name: String,
    pub version: String,
    head: Vec<(String, String)>,
    /// Each with its value in Lua.
    pub parameters: Vec<(String, String)>,
    /// Each with whether the module loads it.
    dependencies: Vec<(Arc<Recipe>, bool)>,
    pub extensions: Vec<Extension>,
}

pub fn lua(value: Json) -> String {
    lua_literal(&serde_json::from_value(value).unwrap_or(Value::None), 0)
}

/// `source` is a file's name with its checksum.
pub fn crates_and_checksums(source: Option<(&String, &String)>, crates: &[[String; 3]]) -> Vec<(&'static str, String)> {
    let own = source.map(|(file, sha256)| if crates.is_empty() { json!(sha256) } else { json!({ file: sha256 }) });
    let of_crates = crates.iter().map(|[name, version, sha256]| json!({ format!("{name}-{version}.tar.gz"): sha256 }));
    let list = lua(crates.iter().map(|[name, version, _]| json!([name, version])).collect());
    let checksums = ("checksums", lua(own.into_iter().chain(of_crates).collect()));
    (!crates.is_empty()).then_some(("crates", list)).into_iter().chain([checksums]).collect()
}

impl Draft {
    pub fn describe(&mut self, about: About, easyblock: &str) {
        // `%(` would start a template, and the module's help has room for one line.
        let plain = |text: &str| Vec::from_iter(text.replace("%(", "% (").split_whitespace()).join(" ");
        let summary = if about.summary.trim().is_empty() { &about.name } else { &about.summary };
        let head = [
            ("easyblock", easyblock.to_owned()),
            ("name", about.name.clone()),
            ("version", about.version.clone()),
            ("homepage", plain(if about.homepage.is_empty() { "(none)" } else { &about.homepage })),
            ("description", plain(summary)),
        ];
        self.head = head.map(|(name, value)| (name.to_owned(), lua(json!(value)))).into();
        (self.name, self.version) = (about.name, about.version);
    }

    pub fn depend_on(&mut self, recipe: &Arc<Recipe>, at_run_time: bool) {
        match self.dependencies.iter_mut().find(|(other, _)| other.main.name == recipe.main.name) {
            Some((_, is_loaded)) => *is_loaded |= at_run_time,
            None => self.dependencies.push((recipe.clone(), at_run_time)),
        }
    }

    pub fn needs(&self) -> impl Iterator<Item = &Arc<Recipe>> {
        self.dependencies.iter().map(|(recipe, _)| recipe)
    }

    pub fn lua(&self, toolchain: &Toolchain) -> String {
        let assigned =
            |all: &[(String, String)]| String::from_iter(all.iter().map(|(name, it)| format!("{name} = {it}\n")));
        let list = |name: &str, items: Vec<String>| match items.is_empty() {
            true => String::new(),
            false => format!("{name} = {{\n{}}}\n", String::from_iter(items.iter().map(|item| format!("  {item},\n")))),
        };
        let dependencies = |name: &str, loaded: bool| {
            let entry = |(recipe, _): &(Arc<Recipe>, bool)| {
                let (name, version) = (lua(json!(recipe.main.name)), lua(json!(recipe.main.version)));
                let level = if recipe.toolchain.is_system() && !toolchain.is_system() { ", \"\", SYSTEM" } else { "" };
                format!("{{ {name}, {version}{level} }}")
            };
            list(name, self.dependencies.iter().filter(|(_, is_loaded)| *is_loaded == loaded).map(entry).collect())
        };
        let extension = |Extension { name, version, options }: &Extension| {
            let option = |(name, value): &(_, String)| format!("    {name} = {},\n", value.replace('\n', "\n    "));
            let options = String::from_iter(options.iter().map(option));
            format!("{{ {}, {}, {{\n{options}  }} }}", lua(json!(name)), lua(json!(version)))
        };
        let toolchain = match toolchain.is_system() {
            true => "SYSTEM".to_owned(),
            false => {
                format!("{{ name = {}, version = {} }}", lua(json!(toolchain.name)), lua(json!(toolchain.version)))
            }
        };
        let paragraphs = [
            assigned(&self.head),
            format!("toolchain = {toolchain}\n"),
            dependencies("builddependencies", false) + &dependencies("dependencies", true),
            assigned(&self.parameters),
            list("exts_list", self.extensions.iter().map(extension).collect()),
            format!("moduleclass = \"{}\"\n", if self.extensions.is_empty() { "tools" } else { "lib" }),
        ];
        Vec::from_iter(paragraphs.into_iter().filter(|text| !text.is_empty())).join("\n")
    }
}
