//! The files below `modules/` that make an install visible.

use std::path::{Path, PathBuf};

use super::changes::Change;
use super::module_record::ModuleRecord;
use super::tree::{ModuleSyntax, SYNTAXES, Tree, holds_its_state, with_ending};
use crate::error::{OnPath, Result};
use crate::files::is_same_folder;
use crate::recipe::ModuleName;

/// In the order in which Lmod prefers them.
const ALIAS_FILES: [&str; 3] = [".modulerc.lua", ".modulerc", ".version"];
pub(super) const TCL_HEAD: &str = "#%Module\n";

impl Tree {
    /// Writes the module and links it from its class. Removes what was published under its name before.
    pub fn publish(&self, module: &ModuleName, class: &str, syntax: ModuleSyntax, text: String) -> Vec<Change> {
        let mut new = vec![Change::Write { path: self.module_file(module, syntax), text }];
        // Relative, so that it holds in a copy of the tree.
        let up: PathBuf = module.short.split('/').map(|_| "..").collect();
        let target = up.join(&self.suffix).join(with_ending(module.full(), syntax));
        let link = class_link(&self.modules, module, class, syntax).filter(|_| class != self.suffix);
        new.extend(link.map(|path| Change::Link { path, target }));
        instead_of(withdraw(&self.all_modules(), module), new)
    }

    /// Makes `module` another name of `real`, a version of the same software.
    pub fn publish_alias(&self, module: &ModuleName, real: &str, syntax: ModuleSyntax) -> Vec<Change> {
        let (read, alias) = (alias_files_read(&self.all_modules(), module, syntax), version(module));
        let with_alias = |path: PathBuf| {
            let (head, line) = match is_lua(&path) {
                true => ("", format!("module_version({real:?}, {alias:?})\n")),
                false => (TCL_HEAD, format!("module-version {real} {alias}\n")),
            };
            let text = std::fs::read_to_string(&path).map_or(head.to_owned(), |text| without_alias(&text, alias));
            Change::Write { path, text: text + &line }
        };
        instead_of(withdraw(&self.all_modules(), module), read.into_iter().map(with_alias).collect())
    }

    /// The language that a module of this tree is written in.
    pub fn syntax_of(&self, module: &ModuleName) -> Option<ModuleSyntax> {
        Some(if is_lua(&find(&self.all_modules(), module)?) { ModuleSyntax::Lua } else { ModuleSyntax::Tcl })
    }

    /// Adds the module's record to what `publish` or `publish_alias` gave.
    pub fn with_record(&self, changes: Vec<Change>, record: &ModuleRecord) -> Result<Vec<Change>> {
        let path = ModuleRecord::path(&self.all_modules(), &record.module);
        let text = serde_json::to_string_pretty(record).on("write", &path)? + "\n";
        Ok(instead_of(changes, vec![Change::Write { path, text }]))
    }
}

/// `new`, then those of `old` that are about other files.
fn instead_of(mut old: Vec<Change>, mut new: Vec<Change>) -> Vec<Change> {
    old.retain(|change| {
        let (Change::Write { path, .. } | Change::Link { path, .. } | Change::Remove(path)) = change;
        new.iter().all(|other| other.drafted() != Some(path))
    });
    new.append(&mut old);
    new
}

/// Removes a module of `folder` in either syntax, its links, its alias and its record.
pub(super) fn withdraw(folder: &Path, module: &ModuleName) -> Vec<Change> {
    // Without a suffix, the classes lie among the modules.
    let has_suffix = !holds_its_state(folder);
    let above = folder.parent().into_iter().chain(Some(folder).filter(|_| !has_suffix));
    let classes: Vec<PathBuf> = above.flat_map(crate::files::list).collect();
    let mut changes = Vec::new();
    for syntax in SYNTAXES {
        let file = folder.join(with_ending(module.full(), syntax));
        let links =
            classes.iter().filter_map(|one| class_link(one.parent()?, module, one.file_name()?.to_str()?, syntax));
        let is_its = |link: &PathBuf| link.is_symlink() && (has_suffix || is_same_folder(link, &file) && *link != file);
        changes.extend(links.filter(is_its).map(Change::Remove));
        changes.extend(Some(file).filter(|file| file.is_file()).map(Change::Remove));
    }
    for path in alias_files(folder, module) {
        match text_with_alias(&path, module).map(|text| without_alias(&text, version(module))) {
            // An empty file would still hide the next one.
            Some(text) if ["", TCL_HEAD].contains(&&*text) => changes.push(Change::Remove(path)),
            Some(text) => changes.push(Change::Write { path, text }),
            None => {}
        }
    }
    changes.extend(Some(ModuleRecord::path(folder, module)).filter(|file| file.is_file()).map(Change::Remove));
    changes
}

/// A hierarchy has no such links, since they would go around it.
fn class_link(modules: &Path, module: &ModuleName, class: &str, syntax: ModuleSyntax) -> Option<PathBuf> {
    (module.subdir.is_empty() && class != "all").then(|| modules.join(class).join(with_ending(module.full(), syntax)))
}

pub(super) fn is_alias_file(file: &Path) -> bool {
    ALIAS_FILES.iter().any(|name| file.ends_with(name))
}

/// The file below `folder` that defines `module`, as a module or as an alias.
pub(super) fn find(folder: &Path, module: &ModuleName) -> Option<PathBuf> {
    folder.join(module.full()).parent().filter(|versions| versions.is_dir())?;
    let file =
        SYNTAXES.iter().map(|syntax| folder.join(with_ending(module.full(), *syntax))).find(|file| file.is_file());
    file.or_else(|| alias_files(folder, module).into_iter().find(|file| text_with_alias(file, module).is_some()))
}

/// Those of `alias_files` that a new line must go into. Lmod reads only the first that there is, and Environment Modules
/// only those in Tcl.
pub(super) fn alias_files_read(folder: &Path, module: &ModuleName, syntax: ModuleSyntax) -> Vec<PathBuf> {
    let (files, existing) =
        (alias_files(folder, module), |files: &[PathBuf]| files.iter().find(|file| file.is_file()).cloned());
    let mut read = Vec::from_iter(existing(&files));
    match syntax {
        ModuleSyntax::Lua if read.is_empty() => read.push(files[0].clone()),
        ModuleSyntax::Tcl if read.iter().all(|file| is_lua(file)) => {
            read.push(existing(&files[1..]).unwrap_or_else(|| files[1].clone()));
        }
        _ => {}
    }
    read
}

pub(super) fn alias_files(folder: &Path, module: &ModuleName) -> [PathBuf; 3] {
    ALIAS_FILES.map(|name| folder.join(module.full()).with_file_name(name))
}

pub(super) fn is_lua(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "lua")
}

fn version(module: &ModuleName) -> &str {
    module.short.rsplit('/').next().unwrap_or_default()
}

fn text_with_alias(path: &Path, module: &ModuleName) -> Option<String> {
    std::fs::read_to_string(path).ok().filter(|text| text.lines().any(|line| defines_alias(line, version(module))))
}

fn without_alias(text: &str, alias: &str) -> String {
    text.lines().filter(|line| !defines_alias(line, alias)).flat_map(|line| [line, "\n"]).collect()
}

fn defines_alias(line: &str, alias: &str) -> bool {
    target_in(line, alias).is_some()
}

/// The module that the text of an alias file makes `module` another name of.
pub(super) fn alias_target<'a>(text: &'a str, module: &ModuleName) -> Option<&'a str> {
    text.lines().rev().find_map(|line| target_in(line, version(module)))
}

fn target_in<'a>(line: &'a str, alias: &str) -> Option<&'a str> {
    let words: Vec<&str> =
        line.split(|c: char| c.is_whitespace() || "(),\"'".contains(c)).filter(|word| !word.is_empty()).collect();
    match words[..] {
        ["module_version" | "module-version", real, name] if name == alias => Some(real),
        _ => None,
    }
}
