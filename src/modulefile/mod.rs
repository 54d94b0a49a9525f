//! Module files: what goes into them, their two languages, and asking a module tool about those of others.

mod lua;
mod paths;
mod tcl;
mod tool;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use paths::{Keep, SearchPath, standard_paths};
pub use tool::Tool;

use crate::description::ModuleDetails;
use crate::env::{Env, EnvOp, Piece, shell_word};

/// How the site wants its modules written. `cli/flags/modules.rs` describes each field.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Style {
    pub without_depends_on: bool,
    pub recursive_unload: bool,
    pub without_extensions: bool,
    pub header: String,
    pub footer: String,
    /// Each variable that names a user's folder, with the path of the user's modules below that.
    pub user_trees: Vec<(String, String)>,
}

/// All that a module says.
pub struct Module<'a> {
    pub style: &'a Style,
    pub details: &'a ModuleDetails,
    pub environment: &'a [EnvOp],
    /// What the dependencies' modules set.
    pub of_dependencies: &'a Env,
    pub root: String,
    pub conflict: Option<String>,
    pub depends_on: Vec<String>,
    /// Of each list, the first is loaded unless one of the others is.
    pub alternatives: &'a [Vec<String>],
    /// The `all` folder of the module's own tree.
    pub tree: PathBuf,
    /// Levels of a hierarchy, such as `Compiler/GCC/12.3.0`. Each goes on `MODULEPATH` for the module's own tree, and
    /// for every tree whose `Core` is there when the module is loaded, in the order of those.
    pub opens: &'a [String],
    /// What stands for `Core` in the naming scheme, if anything else does.
    pub tops: &'a [String],
}

impl Module<'_> {
    /// The name of the folder that all trees have their modules in, and the folder in it that shows a tree to be in use.
    fn signs_of_a_tree(&self, level: &str) -> (String, &str) {
        let last = |path: &str| path.rsplit('/').next().map(str::to_owned);
        let top = self.tops.iter().find(|top| last(top) == last(level)).or(self.tops.first());
        (self.tree.file_name().unwrap_or_default().to_string_lossy().into_owned(), top.map_or("Core", String::as_str))
    }

    /// Each variable that names a user's folder, with a path below that which this module opens.
    fn user_levels(&self) -> Vec<(&str, String)> {
        // Users' own modules are not sorted by class.
        let plain = |level: &String| match level.rsplit_once('/').filter(|_| self.tops.len() > 1) {
            Some((level, _)) => level.to_owned(),
            None => level.clone(),
        };
        let mut levels: Vec<String> = self.opens.iter().map(plain).collect();
        levels.dedup();
        let trees = self.style.user_trees.iter();
        trees
            .flat_map(|(name, tree)| levels.iter().map(move |level| (name.as_str(), format!("{tree}/{level}"))))
            .collect()
    }

    fn help_text(&self) -> String {
        let section =
            |(title, text): &(String, String)| format!("\n{title}\n{}\n{}\n", "=".repeat(title.len()), text.trim());
        self.details.help.iter().map(section).collect::<Vec<_>>().join("\n")
    }

    fn extension_list(&self) -> Option<String> {
        let entry = |(name, version): &(String, String)| {
            if version.is_empty() { name.clone() } else { format!("{name}/{version}") }
        };
        (!self.details.extensions.is_empty() && !self.style.without_extensions)
            .then(|| self.details.extensions.iter().map(entry).collect::<Vec<_>>().join(","))
    }

    /// What follows the root in `value`, if it is the root or a path below it.
    fn below_root<'a>(&self, value: &'a str) -> Option<&'a str> {
        value.strip_prefix(&self.root).filter(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// What a variable counts as while it is unset. Lmod reads a whole Tcl module, and any module that it only shows,
    /// before it loads the dependencies.
    fn fallback(&self, variable: &str) -> &str {
        let names_an_install = ["EBROOT", "EBVERSION"].iter().any(|start| variable.starts_with(start));
        self.of_dependencies.get(variable).filter(|_| names_an_install).unwrap_or_default()
    }

    fn messages(&self) -> impl Iterator<Item = (&'static str, String)> {
        let line = |text: &String| format!("{}\n", text.trim_end_matches('\n'));
        [("load", &self.details.load_message), ("unload", &self.details.unload_message)]
            .into_iter()
            .filter_map(move |(mode, text)| Some((mode, line(text.as_ref()?))))
    }
}

/// A statement that shows `text` to whoever loads the module.
pub fn load_message(text: &str, in_lua: bool) -> String {
    let line = format!("{}\n", text.trim_end());
    if in_lua { lua::message("load", &line) } else { tcl::message("load", &line) }
}

/// Both module tools hand a newline to the shell unquoted, which would run the rest as a command. So the tool gets the
/// value without such `unfit` characters, and a POSIX shell then gets this command.
fn exporting(name: &str, value: &[Piece], unfit: &[char]) -> Option<String> {
    let is_unfit = value.iter().any(|piece| matches!(piece, Piece::Text(text) if text.contains(unfit)));
    is_unfit.then(|| format!("export {name}={};", shell_word(value)))
}

/// Joins groups of lines, with an empty line between groups.
fn paragraphs(groups: &[Vec<String>]) -> String {
    let texts = groups.iter().map(|lines| lines.join("\n")).filter(|text| !text.is_empty());
    texts.collect::<Vec<_>>().join("\n\n") + "\n"
}
