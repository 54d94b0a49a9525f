//! What one version of a Python project needs, by its source and its wheel.

use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::LazyLock;

use pep508_rs::Requirement;
use regex::Regex;

use super::draft::About;
use crate::files::glob;
use crate::source::normalize;

#[derive(Clone, Default)]
pub struct Release {
    pub about: About,
    pub requires: Vec<Requirement>,
    pub build_requires: Vec<Requirement>,
    /// The name that it is imported by.
    pub module: Option<String>,
    /// Of its `Cargo.lock`: the name, version and checksum of each.
    pub crates: Vec<[String; 3]>,
}

/// The values of a field in a file of `Name: value` lines, such as Python's metadata or R's `DESCRIPTION`.
pub fn fields(text: &str, name: &str) -> Vec<String> {
    let (mut values, mut is_inside) = (Vec::<String>::new(), false);
    for line in text.lines().take_while(|line| !line.is_empty()) {
        if line.starts_with([' ', '\t']) {
            values.last_mut().filter(|_| is_inside).into_iter().for_each(|last| *last += &format!(" {}", line.trim()));
        } else {
            let value = line.split_once(':').filter(|(key, _)| key.eq_ignore_ascii_case(name));
            is_inside = value.is_some();
            values.extend(value.map(|(_, value)| value.trim().to_owned()));
        }
    }
    values
}

pub fn field(text: &str, name: &str) -> String {
    fields(text, name).into_iter().next().unwrap_or_default()
}

pub fn read(file: &Path) -> String {
    crate::text::decode(&std::fs::read(file).unwrap_or_default()).into_owned()
}

pub fn toml_in(file: &Path) -> serde_json::Value {
    toml::from_str(&read(file)).unwrap_or_default()
}

/// Those from the registry that the topmost `Cargo.lock` below `top` lists.
pub fn locked_crates(top: &Path) -> Vec<[String; 3]> {
    let mut locks = ["Cargo.lock", "*/Cargo.lock", "*/*/Cargo.lock"].into_iter().flat_map(|it| glob(top, it)).flatten();
    let lock = locks.next().map(|file| toml_in(&file)).unwrap_or_default();
    let entry = |package: &serde_json::Value| {
        let [name, version, checksum] =
            ["name", "version", "checksum"].map(|key| package[key].as_str().map(String::from));
        Some([name?, version?, checksum?])
    };
    lock["package"].as_array().into_iter().flatten().filter_map(entry).collect()
}

fn parsed<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> Vec<Requirement> {
    texts.into_iter().filter_map(|text| text.as_ref().trim().parse().ok()).collect()
}

fn listed(list: &serde_json::Value) -> Vec<Requirement> {
    parsed(list.as_array().into_iter().flatten().filter_map(|item| item.as_str()))
}

/// A list that `setup.py` spells out, or that `setup.cfg` has.
fn of_setuptools(top: &Path, option: &str) -> Vec<Requirement> {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""([^"]*)"|'([^']*)'"#).expect("a fixed pattern"));
    let after = |file: &str, pattern: &str| {
        let (text, pattern) = (read(&top.join(file)), Regex::new(&format!("(?m){option}{pattern}")).ok()?);
        Some(pattern.captures(&text)?[1].to_owned())
    };
    let code = after("setup.py", r#"\s*=\s*\[((?:[^\]"']|"[^"]*"|'[^']*')*)\]"#).unwrap_or_default();
    let settings = after("setup.cfg", r"[ \t]*=(.*(?:\n[ \t]+.*)*)").unwrap_or_default();
    parsed(QUOTED.captures_iter(&code).map(|quoted| quoted.extract::<1>().1[0]).chain(settings.lines()))
}

impl Release {
    pub fn of_source(top: &Path) -> Self {
        let (settings, mut release) = (toml_in(&top.join("pyproject.toml")), Self::default());
        let (project, system) = (&settings["project"], &settings["build-system"]);
        let text = |key: &str| project[key].as_str().unwrap_or_default().to_owned();
        release.about =
            About { name: text("name"), version: text("version"), summary: text("description"), ..About::default() };
        release.requires = [listed(&project["dependencies"]), of_setuptools(top, "install_requires")].concat();
        release.take_metadata(&read(&top.join("PKG-INFO")));

        release.build_requires = listed(&system["requires"]);
        if system["build-backend"].as_str().is_none_or(|backend| backend.starts_with("setuptools")) {
            // Projects rely on a fresh setuptools for this form of licence without saying so.
            let is_new = project["license"].is_string() || project["license-files"].is_array();
            release.build_requires.extend(parsed([if is_new { "setuptools>=77" } else { "setuptools" }, "wheel"]));
            release.build_requires.extend(of_setuptools(top, "setup_requires"));
        }
        release.crates = locked_crates(top);
        let found = ["*/__init__.py", "src/*/__init__.py", "*.py", "src/*.py"].into_iter().flat_map(|it| glob(top, it));
        let below = |file: &Path| {
            let file = file.strip_prefix(top).ok()?;
            Some(file.strip_prefix("src").unwrap_or(file).to_str()?.to_owned())
        };
        release.take_files(&Vec::from_iter(found.flatten().filter_map(|file| below(&file))));
        release
    }

    /// A wheel knows what a `setup.py` works out, and which files are installed.
    pub fn take_wheel(&mut self, bytes: &[u8]) -> Option<()> {
        let mut wheel = zip::ZipArchive::new(Cursor::new(bytes)).ok()?;
        let files: Vec<String> = wheel.file_names().flatten().map(String::from).collect();
        let metadata =
            files.iter().find(|file| file.ends_with(".dist-info/METADATA") && file.matches('/').count() == 1)?;
        let mut text = String::new();
        wheel.by_name(metadata).ok()?.take(1 << 24).read_to_string(&mut text).ok()?;
        self.requires.clear();
        self.take_metadata(&text);
        self.take_files(&files);
        Some(())
    }

    fn take_metadata(&mut self, text: &str) {
        if field(text, "Name").is_empty() {
            return;
        }
        let urls = fields(text, "Project-URL");
        let url = urls.iter().find(|url| url.to_lowercase().starts_with("home")).or(urls.first());
        let url = url.and_then(|url| url.split_once(',')).map(|(_, url)| url.trim().to_owned());
        let homepage = Some(field(text, "Home-page")).filter(|url| url.contains("://")).or(url).unwrap_or_default();
        self.about = About {
            name: field(text, "Name"),
            version: field(text, "Version"),
            homepage,
            summary: field(text, "Summary"),
        };
        let requires = parsed(fields(text, "Requires-Dist"));
        if !requires.is_empty() {
            self.requires = requires;
        }
    }

    fn take_files(&mut self, files: &[String]) {
        let module_of = |file: &String| {
            let package = file.strip_suffix("/__init__.py");
            let single = || Some(file.split_once('.')?.0).filter(|_| file.ends_with(".py") || file.ends_with(".so"));
            let name = package.or_else(single)?.replace('/', ".");
            name.chars().all(|c| c.is_alphanumeric() || "._".contains(c)).then_some(name)
        };
        let is_incidental =
            |name: &str| ["test", "doc", "example", "setup", "conftest", "bench"].iter().any(|it| name.starts_with(it));
        let own = normalize(&self.about.name);
        let rank = |name: &String| {
            let is_alike = own.contains(&normalize(name));
            (normalize(name) != own, is_incidental(name), name.starts_with('_'), name.matches('.').count(), !is_alike)
        };
        self.module = files.iter().filter_map(module_of).min_by_key(rank);
    }
}
