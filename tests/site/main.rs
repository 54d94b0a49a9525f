//! What a site keeps beside upstream's recipes: its Python, its settings, its module trees and its easystacks.

#[path = "../common/mod.rs"]
mod common;

mod easystacks;
mod handover;
mod hooks;
mod recipes;
mod settings;
mod trees;

use common::{Run, Site, run};

const LMOD: &str = "/usr/share/lmod/lmod/libexec/lmod";

/// The real EasyBuild.
fn eb() -> String {
    std::env::var("TEST_EASYBUILD").expect("this test needs EasyBuild; run it through tests/run")
}

impl Site {
    /// Writes `recipes/NAME-VERSION.eb` for the SYSTEM toolchain.
    fn eb_recipe(&self, name: &str, version: &str, easyblock: &str, body: &str) {
        let head = format!("easyblock = '{easyblock}'\nname = '{name}'\nversion = '{version}'\nhomepage = 'x'\n");
        self.write(
            &format!("recipes/{name}-{version}.eb"),
            format!("{head}description = 'A test'\ntoolchain = SYSTEM\n{body}\n"),
        );
    }

    /// Runs ebb with the words of `line`, and with these variables.
    fn with(&self, variables: &[(&str, &str)], line: &str) -> Run {
        run(self.ebb_command(&Vec::from_iter(line.split_whitespace())).envs(variables.iter().copied()))
    }

    fn does(&self, line: &str) -> Run {
        self.with(&[], line)
    }

    fn easybuild(&self, line: &str) -> Run {
        let mut command = self.command(eb());
        command.env("EB_PYTHON", eb().replace("/bin/eb", "/bin/python")).env("LMOD_CMD", LMOD);
        run(command.arg(format!("--robot-paths={}", self.at("recipes"))).args(line.split_whitespace()))
    }

    fn receipt(&self, install: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(&format!("prefix/{install}/easybuild/ebb-receipt.json"))).unwrap()
    }
}
