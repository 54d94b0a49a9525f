//! `--check-site`, in one screen.

use std::fmt::Display;

use console::{style, truncate_str};
use serde_json::json;

use super::{Answer, print};
use crate::ops::check_site::{Findings, Modules, Python};

const MOST_LISTED: usize = 4;

/// Prints a line, and below it the first of `items`. `more` says where the others can be seen.
fn section(line: String, items: &[String], more: &str) {
    print(format_args!("  {line}"));
    items.iter().take(MOST_LISTED).for_each(|item| print(format_args!("    {}", truncate_str(item, 160, "..."))));
    if items.len() > MOST_LISTED {
        print(format_args!("    and {} more, which {more} shows", items.len() - MOST_LISTED));
    }
}

fn unless_empty(what: &str, items: &[String], more: &str) {
    if !items.is_empty() {
        section(format!("{what}: {}", items.len()), items, more);
    }
}

impl Answer for Findings {
    fn print(&self) {
        let Self { recipes, own, whole_graphs, modules: Modules { ebbs, others, damaged }, .. } = self;
        print(style(format!("Recipes: {recipes}")).bold());
        section(format!("ebb builds {own} itself, {whole_graphs} of them with all that they need"), &[], "");
        let others_count = recipes - own - self.unreadable.len();
        if others_count > 0 {
            let reasons =
                Vec::from_iter(self.through_easybuild.iter().map(|(why, count)| format!("{count:5} for {why}")));
            let way = if self.easybuild.is_some() { "go through EasyBuild" } else { "need --easybuild=PATH" };
            section(format!("{others_count} {way}"), &reasons, "--list-blockers");
        }
        unless_empty("do not load", &self.unreadable, "--list-blockers");
        unless_empty("dependencies without a recipe", &self.without_recipe, "--list-blockers");
        if let Some(python) = &self.easybuild {
            python.print();
        }
        print(style("Settings").bold());
        match self.lacking_settings.len() {
            0 => section("ebb has all that can change a build".to_owned(), &[], ""),
            count => section(format!("{count} stop a build"), &self.lacking_settings, "--show-config"),
        }
        if !self.harmless_settings.is_empty() {
            section(format!("{} cannot matter here; --show-config names them", self.harmless_settings.len()), &[], "");
        }
        print(style("Installed modules").bold());
        section(format!("{others} of EasyBuild's or another's, which ebb builds on, and {ebbs} of ebb's"), &[], "");
        unless_empty("damaged", damaged, "--json");
        print(style("This machine").bold());
        self.host_lacks.iter().for_each(|lack| print(format_args!("  lacks {lack}")));
        if self.host_lacks.is_empty() {
            print("  has all that ebb uses");
        }
    }

    fn json(&self) -> impl Display {
        json!(self)
    }
}

impl Python {
    fn print(&self) {
        let Self { version, easyblocks, toolchains, step_hooks, hooks_for, .. } = self;
        print(style(format!("The site's Python, under EasyBuild {version}")).bold());
        print(format_args!("  easyblocks: {easyblocks}; toolchains: {toolchains}"));
        if self.has_parse_hook {
            print("  its parse_hook is followed, whoever builds");
        }
        match (&step_hooks[..], &hooks_for[..]) {
            ([], _) => {}
            (hooks, []) => {
                print(format_args!("  {} send every job to EasyBuild; --hooks-for narrows that", hooks.join(", ")))
            }
            (hooks, names) => print(format_args!("  {} send {} to EasyBuild", hooks.join(", "), names.join(", "))),
        }
    }
}
