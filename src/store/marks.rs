//! What an administrator says of an installed module: that it is hidden, the default, deprecated or asked for.
//!
//! Each outlasts a rebuild, and goes with the module.

use std::path::{Path, PathBuf};

use super::changes::Change;
use super::leftovers::keeping_place;
use super::lookup::Found;
use super::module_record::ModuleRecord;
use super::publication::{TCL_HEAD, alias_files, alias_files_read, is_lua, withdraw};
use super::receipt::Receipt;
use super::tree::{ModuleSyntax, Tree, module_state_of};
use crate::error::Result;
use crate::event::Reporter;
use crate::files::Modes;
use crate::modulefile::load_message;
use crate::recipe::{InstallId, ModuleName};

/// These comments stand around the warning of a deprecated module.
const DEPRECATED: [&str; 2] = [" Deprecated with ebb --deprecate\n", " End of the deprecation\n"];

pub fn apply(changes: &[Change], modes: Modes) -> Result<()> {
    changes.iter().try_for_each(|change| change.make(modes))
}

fn words(line: &str) -> Vec<&str> {
    line.split(|c: char| c.is_whitespace() || "(),\"'{}".contains(c)).filter(|word| !word.is_empty()).collect()
}

fn hides(line: &str, module: &ModuleName) -> bool {
    let words = words(line);
    words.iter().any(|word| ["hide_version", "hide-version", "module-hide"].contains(word))
        && words.contains(&&*module.short)
}

fn sets_default(line: &str) -> bool {
    matches!(words(line)[..], ["module_version" | "module-version", _, "default"] | ["set", "ModulesVersion", _])
}

/// Takes lines out of the files that module tools read beside `module`. `new` is a line to add, in Lua and in Tcl.
fn rewritten(
    folder: &Path,
    module: &ModuleName,
    goes: impl Fn(&str) -> bool,
    new: Option<(ModuleSyntax, [String; 2])>,
) -> Vec<Change> {
    let read = new.as_ref().map(|(syntax, _)| alias_files_read(folder, module, *syntax)).unwrap_or_default();
    let change = |path: PathBuf| {
        let old = std::fs::read_to_string(&path).ok();
        let head = if is_lua(&path) { "" } else { TCL_HEAD };
        let mut text: String =
            old.as_deref().unwrap_or(head).lines().filter(|line| !goes(line)).flat_map(|line| [line, "\n"]).collect();
        if let Some((_, lines)) = new.as_ref().filter(|_| read.contains(&path)) {
            text += &format!("{}\n", lines[usize::from(!is_lua(&path))]);
        }
        match old {
            Some(old) if old.trim_end() == text.trim_end() => None,
            // An empty file would still hide the next one.
            old if text == head => old.map(|_| Change::Remove(path)),
            _ => Some(Change::Write { path, text }),
        }
    };
    alias_files(folder, module).into_iter().filter_map(change).collect()
}

fn syntax(tree: &Tree, module: &ModuleName) -> ModuleSyntax {
    tree.syntax_of(module).unwrap_or(ModuleSyntax::Lua)
}

/// The module keeps its name, so that all that depends on it still loads.
pub fn hide(tree: &Tree, module: &ModuleName) -> Vec<Change> {
    let name = &module.short;
    let tcl = format!(
        "if {{ [llength [info commands module-hide]] }} {{ module-hide {name} }} else {{ hide-version {name} }}"
    );
    let new = (syntax(tree, module), [format!("hide_version({name:?})"), tcl]);
    rewritten(&tree.all_modules(), module, |line| hides(line, module), Some(new))
}

pub fn unhide(tree: &Tree, module: &ModuleName) -> Vec<Change> {
    rewritten(&tree.all_modules(), module, |line| hides(line, module), None)
}

/// Publishes a module whose version starts with a dot under the name `visible`. With `keeps_old`, it has both.
pub fn rename(tree: &Tree, found: &Found, visible: &ModuleName, keeps_old: bool) -> Result<Vec<Change>> {
    let class = found.ours().map_or("base", |ours| &ours.receipt.moduleclass);
    let (syntax, note) = (syntax(tree, &found.module), deprecation_path(&found.folder, &found.module));
    let warning = std::fs::read_to_string(&note).ok().map(|text| text.replacen(&found.module.short, &visible.short, 1));
    let renamed = |text: &String| warned(text, syntax, warning.as_deref());
    let mut changes = tree.publish(visible, class, syntax, renamed(&found.text));
    if let Some(mut record) = found.record().cloned() {
        record.planned_with.pointer_mut("/choices/hidden").into_iter().for_each(|hidden| *hidden = false.into());
        let text = record.text.as_ref().map(renamed);
        changes = tree.with_record(changes, &ModuleRecord { module: visible.clone(), text, ..record })?;
    }
    changes.extend(warning.map(|text| Change::Write { path: deprecation_path(&found.folder, visible), text }));
    changes.extend((!keeps_old).then_some(Change::Remove(note)));
    changes.extend(if keeps_old { Vec::new() } else { withdraw(&found.folder, &found.module) });
    Ok(changes)
}

pub fn set_default(tree: &Tree, module: &ModuleName) -> Vec<Change> {
    let name = &module.short;
    let new = [format!("module_version({name:?}, \"default\")"), format!("module-version {name} default")];
    let mut changes = rewritten(&tree.all_modules(), module, sets_default, Some((syntax(tree, module), new)));
    // EasyBuild's way, which Lmod looks at first.
    let link = tree.all_modules().join(module.full()).with_file_name("default");
    changes.extend(link.is_symlink().then_some(Change::Remove(link)));
    changes
}

fn deprecation_path(folder: &Path, module: &ModuleName) -> PathBuf {
    module_state_of(folder).join("deprecated-1").join(module.full() + ".txt")
}

/// A module's text with the warning that it is to give, if it is deprecated.
pub fn with_deprecation(tree: &Tree, module: &ModuleName, syntax: ModuleSyntax, text: &str) -> String {
    let warning = std::fs::read_to_string(deprecation_path(&tree.all_modules(), module)).ok();
    warned(text, syntax, warning.as_deref())
}

fn warned(text: &str, syntax: ModuleSyntax, warning: Option<&str>) -> String {
    let is_lua = syntax == ModuleSyntax::Lua;
    let [start, end] = DEPRECATED.map(|comment| format!("{}{comment}", if is_lua { "--" } else { "#" }));
    let around = text.split_once(&start).and_then(|(before, rest)| Some((before, rest.split_once(&end)?.1)));
    let (before, after) = around.unwrap_or((text, ""));
    let block = warning.map(|warning| format!("{start}{}\n{end}", load_message(warning, is_lua))).unwrap_or_default();
    format!("{before}{block}{after}")
}

/// Copies the module, if a person has written or edited it.
pub fn keep_by_hand(found: &Found, reporter: &dyn Reporter) -> Vec<Change> {
    let copy =
        |(file, text): (PathBuf, String)| Change::Write { path: keeping_place(&found.folder, &file, reporter), text };
    found.files_by_hand().into_iter().map(copy).collect()
}

/// `None` takes the warning away again.
pub fn deprecate(tree: &Tree, found: &Found, record: &ModuleRecord, warning: Option<&str>) -> Result<Vec<Change>> {
    let (module, syntax) = (&found.module, syntax(tree, &found.module));
    let note = deprecation_path(&found.folder, module);
    let changes = vec![
        warning.map_or(Change::Remove(note.clone()), |text| Change::Write { path: note, text: text.to_owned() }),
        Change::Write { path: tree.module_file(module, syntax), text: warned(&found.text, syntax, warning) },
    ];
    let text = record.text.as_ref().map(|text| warned(text, syntax, warning));
    tree.with_record(changes, &ModuleRecord { text, ..record.clone() })
}

fn asked_path(tree: &Tree, install: &InstallId) -> PathBuf {
    tree.state().join("asked-for-1").join(install.flat())
}

/// Whether someone has asked for the install, when it was built or later.
pub fn is_asked_for(tree: &Tree, receipt: &Receipt) -> bool {
    receipt.requested || asked_path(tree, &receipt.install).exists()
}

/// Whoever may only read the tree has no say in what it keeps.
pub fn ask_for(tree: &Tree, found: &Found, modes: Modes) {
    if let Some(ours) = found.ours().filter(|ours| found.is_own && !is_asked_for(tree, &ours.receipt)) {
        let _ = Change::Write { path: asked_path(tree, &ours.receipt.install), text: String::new() }.make(modes);
    }
}

/// For a module that has just been removed with its install.
pub(super) fn forget(tree: &Tree, install: &InstallId, found: &Found) -> Vec<Change> {
    let (folder, module) = (&found.folder, &found.module);
    let is_its = |line: &str| hides(line, module) || sets_default(line) && words(line).contains(&&*module.short);
    let link =
        Some(folder.join(module.full()).with_file_name("default")).filter(|link| link.is_symlink() && !link.exists());
    let notes = [deprecation_path(folder, module), asked_path(tree, install)].into_iter().filter(|note| note.exists());
    rewritten(folder, module, is_its, None).into_iter().chain(notes.chain(link).map(Change::Remove)).collect()
}
