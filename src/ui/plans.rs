//! Plans: `-D` and `-M`.

use std::collections::BTreeSet;
use std::fmt::Display;

use serde_json::{Value, json};

use super::{Answer, Plain, print};
use crate::cache::Lookup;
use crate::event::Reporter;
use crate::ops::preview::Row;
use crate::plan::{Node, Plan};

const MOST_REASONS: usize = 6;

pub struct DryRun<'a> {
    pub plan: &'a Plan,
    pub rows: Vec<Row<'a>>,
    /// EasyBuild marks a rebuild that `--force` asked for with F.
    pub forced: bool,
}

impl Answer for DryRun<'_> {
    fn print(&self) {
        let line = |Row { node, stale, cache, .. }: &Row| {
            let mark = match node {
                _ if !node.installed => ' ',
                _ if !node.rebuild => 'x',
                _ if node.requested && self.forced => 'F',
                _ => 'R',
            };
            let file = node.recipe.as_ref().map_or("(no recipe)".into(), |recipe| recipe.origin.to_string());
            let mut line = format!(" * [{mark}] {file} (module: {})", module_label(node));
            if !stale.is_empty() {
                line += &format!(" stale: {}", abridged(stale));
            }
            match cache {
                None => line,
                Some(Lookup::Hit) => line + " cache hit",
                Some(Lookup::Miss { differences }) if differences.is_empty() => line + " cache miss",
                Some(Lookup::Miss { differences }) => format!("{line} cache miss: {}", abridged(differences)),
            }
        };
        print_by_target(self.plan, &self.rows, line, |_, _| None);
        warn_of_blockers(&self.rows);
    }

    fn json(&self) -> impl Display {
        let row = |row: &Row| {
            let mut value = describe(self.plan, row);
            value["stale"] = json!(row.stale);
            if let Some(lookup) = &row.cache {
                value["cache"] = json!(lookup);
            }
            value
        };
        format!("{:#}", Value::from_iter(self.rows.iter().map(row)))
    }
}

pub struct MissingModules<'a> {
    pub plan: &'a Plan,
    pub rows: Vec<Row<'a>>,
}

impl Answer for MissingModules<'_> {
    fn print(&self) {
        let line = |Row { node, .. }: &Row| {
            let file = node.recipe.as_ref().map_or("no recipe".into(), |recipe| recipe.origin.file_name());
            format!("* {} ({file})", module_label(node))
        };
        print_by_target(self.plan, &self.rows, line, |target, count| {
            let all = self.plan.nodes().iter().filter(|node| node.target.name == target).count();
            Some(match count {
                0 => "No missing modules".into(),
                _ => format!("{count} out of {all} required modules missing:"),
            })
        });
    }

    fn json(&self) -> impl Display {
        format!("{:#}", Value::from_iter(self.rows.iter().map(|row| describe(self.plan, row))))
    }
}

/// `summary` is given a target's name and its count of rows.
fn print_by_target(
    plan: &Plan,
    rows: &[Row],
    line: impl Fn(&Row) -> String,
    summary: impl Fn(&str, usize) -> Option<String>,
) {
    for (target, tree) in plan.trees() {
        let own: Vec<_> = rows.iter().filter(|row| row.node.target.name == target.name).map(&line).collect();
        let heading = tree.shared_root.is_some().then(|| format!("{}:", target.name));
        print(heading.into_iter().chain(summary(&target.name, own.len())).chain(own).collect::<Vec<_>>().join("\n"));
    }
}

fn module_label(node: &Node) -> String {
    let module = &node.module;
    if module.subdir.is_empty() { module.short.clone() } else { format!("{} | {}", module.subdir, module.short) }
}

fn abridged(reasons: &[String]) -> String {
    match reasons.split_at_checked(MOST_REASONS) {
        Some((first, rest @ [_, _, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => reasons.join(", "),
    }
}

fn warn_of_blockers(rows: &[Row]) {
    let mut said = BTreeSet::new();
    for node in rows.iter().map(|row| row.node).filter(|node| node.is_wanting() && said.insert(&node.module)) {
        let blockers = blockers(node);
        if !blockers.is_empty() {
            Plain.warn(format!("{} cannot be built; ebb lacks {}", node.module, abridged(&blockers)));
        }
    }
}

fn blockers(node: &Node) -> Vec<String> {
    node.recipe.iter().flat_map(|recipe| &recipe.blockers).map(ToString::to_string).collect()
}

fn describe(plan: &Plan, Row { node, hash, .. }: &Row) -> Value {
    let needs = plan.needs(node).into_iter().map(|(edge, need)| json!({ "module": need.module.full(), "edge": edge }));
    json!({
        "module": node.module.full(),
        "name": node.name,
        "version": node.version,
        "target": node.target.name,
        "recipe": node.recipe.as_ref().map(|recipe| recipe.origin.to_string()),
        "requested": node.requested,
        "installed": node.installed,
        "rebuild": node.rebuild,
        "dependencies": needs.collect::<Vec<_>>(),
        "blockers": blockers(node),
        "hash": hash,
    })
}
