//! The end of a run: a table of package by target, and the lines to type.

use std::fmt::Display;

use console::style;
use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use super::{Answer, print, table};
use crate::build::Done;
use crate::error::Exit;
use crate::ops::summary::{Entry, Loadable, Summary, first_failure};
use crate::process::quote;
use crate::schedule::{End, Report, units};

impl Entry {
    fn cell(&self) -> String {
        let Report { end, trace } = &self.report;
        let word = match end {
            _ if !self.stale.is_empty() => style("installed, stale").yellow(),
            End::Done(_) => style(end.word()).green(),
            End::Failed(_) | End::Aborted(..) => style(end.word()).red().bold(),
            End::Skipped(_) | End::Cancelled => style(end.word()).yellow(),
        };
        let by = if self.by_easybuild && !matches!(end, End::Done(Done::Restored | Done::Reused)) {
            " with EasyBuild"
        } else {
            ""
        };
        match trace.seconds() {
            Some(seconds) => format!("{word}{by} ({})", units::time(seconds)),
            None => format!("{word}{by}"),
        }
    }
}

impl Loadable {
    fn load_lines(&self) -> impl Iterator<Item = String> {
        let words = |modules: &Vec<String>| modules.iter().map(|module| quote(module)).collect::<Vec<_>>().join(" ");
        self.loads.iter().map(move |modules| format!("module load {}", words(modules)))
    }

    fn lines(&self) -> Vec<String> {
        let uses = self.modulepaths.iter().map(|folder| format!("module use {}", quote(&folder.to_string_lossy())));
        uses.chain(self.load_lines()).collect()
    }
}

impl Answer for Summary {
    fn print(&self) {
        self.print_table();
        self.print_remarks();
        let block = |heading: String, lines: Vec<String>| print(format!("\n{heading}\n  {}", lines.join("\n  ")));
        for loadable in &self.loadable {
            let mut target = self.init_script.iter().map(|_| format!(" the {} build", loadable.target));
            block(format!("To use{}:", target.next_back().unwrap_or(" it".to_owned())), loadable.lines());
        }
        if let Some((script, loadable)) = self.init_script.as_ref().zip(self.loadable.first()) {
            let source = format!("source {}", quote(&script.to_string_lossy()));
            let lines = std::iter::once(source).chain(loadable.load_lines()).collect();
            block("Or let each machine pick the best build that it can run:".to_owned(), lines);
        }
    }

    fn json(&self) -> impl Display {
        let entry = |Entry { module, target, report: Report { end, trace }, stale, by_easybuild, .. }: &Entry| {
            let error = end.error().map(|error| json!({ "exit": error.exit as u8, "message": error.to_string() }));
            json!({
                "module": module,
                "target": target,
                "state": end.word(),
                "easybuild": by_easybuild,
                "started": trace.started,
                "seconds": trace.seconds(),
                "cpu_seconds": trace.usage.cpu_seconds,
                "peak_memory": trace.usage.peak_memory,
                "log": trace.log.as_ref().filter(|log| log.exists()).map(|log| log.to_string_lossy()),
                "error": error,
                "stale": stale,
            })
        };
        let loadable = |loadable: &Loadable| json!({ "target": loadable.target, "commands": loadable.lines() });
        json!({
            "packages": self.entries.iter().map(entry).collect::<Vec<_>>(),
            "use": self.loadable.iter().map(loadable).collect::<Vec<_>>(),
        })
    }

    fn failure(&self) -> Option<Exit> {
        first_failure(self.entries.iter().map(|entry| &entry.report)).or(self.left_stale.then_some(Exit::Other))
    }
}

impl Summary {
    fn print_table(&self) {
        let targets: IndexSet<&str> = self.entries.iter().map(|entry| entry.target.as_str()).collect();
        let mut modules: IndexMap<&str, Vec<&Entry>> = IndexMap::new();
        self.entries.iter().for_each(|entry| modules.entry(&entry.module).or_default().push(entry));
        let mut rows = vec![std::iter::once("package").chain(targets.iter().copied()).map(str::to_owned).collect()];
        for (module, entries) in modules.iter().filter(|(_, entries)| entries.iter().any(|entry| entry.is_listed)) {
            let cell = |target: &&str| entries.iter().find(|entry| entry.target == *target).map(|entry| entry.cell());
            let cells = targets.iter().map(|target| cell(target).unwrap_or("-".to_owned()));
            rows.push(std::iter::once((*module).to_owned()).chain(cells).collect());
        }
        table(&rows);
        match modules.len() + 1 - rows.len() {
            0 => {}
            1 => print("and 1 dependency that was installed already"),
            others => print(format!("and {others} dependencies that were installed already")),
        }
    }

    /// The errors themselves may have scrolled away hours ago.
    fn print_remarks(&self) {
        let mut remarks = Vec::new();
        for Entry { module, target, report, stale, .. } in &self.entries {
            if let Some(log) = report.trace.log.as_ref().filter(|log| report.end.error().is_some() && log.exists()) {
                remarks.push(format!("The log of {module} for {target}: {}", log.display()));
            }
            if !stale.is_empty() {
                remarks.push(format!("{module} for {target} is stale: {}", stale.join(", ")));
            }
        }
        if self.entries.iter().any(|entry| !entry.stale.is_empty()) {
            remarks.push("--rebuild-stale builds what is stale again.".to_owned());
        }
        if !remarks.is_empty() {
            print(format!("\n{}", remarks.join("\n")));
        }
    }
}
