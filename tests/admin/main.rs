//! What an administrator does around builds: writing, porting and patching recipes; publishing, undoing and pruning.

#[path = "../common/mod.rs"]
mod common;

mod knowing;
mod new;
mod porting;
mod pruning;
mod publishing;
mod watching;

use common::{Run, Site};

impl Site {
    /// Runs ebb with the words of `line`.
    fn does(&self, line: &str) -> Run {
        self.ebb(&Vec::from_iter(line.split_whitespace()))
    }

    /// A recipe whose install is a program `NAME` that prints `word`.
    fn program(&self, name: &str, version: &str, word: &str, more: &str) {
        let file = format!("%(installdir)s/bin/{name}");
        let commands =
            format!(r#"{{ "mkdir -p %(installdir)s/bin", "echo 'echo {word}' > {file}", "chmod +x {file}" }}"#);
        self.recipe(name, version, &format!("easyblock = \"Bundle\"\npostinstallcmds = {commands}\n{more}"));
    }

    /// `app` loads `mid`, which loads `low` and was built with `tool`.
    fn chain(&self) {
        self.program("low", "1", "low", "");
        self.program("tool", "1", "tool", "");
        self.program("mid", "1", "mid", r#"dependencies = { { "low", "1" } } builddependencies = { { "tool", "1" } }"#);
        self.program("app", "1", "app", r#"dependencies = { { "mid", "1" } }"#);
    }

    /// The modules of a list in JSON.
    fn column(&self, line: &str, field: &str) -> Vec<String> {
        let rows = self.does(&format!("{line} --json")).ok().json();
        rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap().to_owned()).collect()
    }
}
