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
            let file = node.origin().map_or("(no recipe)".into(), ToString::to_string);
            let mut line = format!(" * [{mark}] {file} (module: {})", module_label(node));
            if let Some(folder) = layer_of(self.plan, node) {
                line += &format!(" in {}", folder.display());
            }
            if is_easybuilds(node) {
                line += &format!(" with EasyBuild, for {}", abridged(&blockers(node)));
            }
            if let Some(why) = node.damage() {
                line += &format!(" damaged: {why}");
            }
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
        print_by_target(self.plan, &self.rows, line, |section, count| {
            let all = self.plan.nodes().iter().filter(|node| node.section == section).count();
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

/// `summary` is given a tree's place in the plan and its count of rows.
fn print_by_target(
    plan: &Plan,
    rows: &[Row],
    line: impl Fn(&Row) -> String,
    summary: impl Fn(usize, usize) -> Option<String>,
) {
    for (section, (target, tree)) in plan.trees().into_iter().enumerate() {
        let own: Vec<_> = rows.iter().filter(|row| row.node.section == section).map(&line).collect();
        let heading = tree.shared_root.is_some().then(|| format!("{}:", target.name));
        print(heading.into_iter().chain(summary(section, own.len())).chain(own).collect::<Vec<_>>().join("\n"));
    }
}

/// The folder of its module, if it is ebb's and lies in a layer below the tree that needs it.
fn layer_of(plan: &Plan, node: &Node) -> Option<std::path::PathBuf> {
    (plan.trees()[node.section].1.modules != node.tree.modules).then(|| node.tree.all_modules())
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
        if !blockers.is_empty() && !is_easybuilds(node) {
            Plain.warn(format!(
                "{} cannot be built without --easybuild; ebb lacks {}",
                node.module,
                abridged(&blockers)
            ));
        }
    }
}

fn is_easybuilds(node: &Node) -> bool {
    node.recipe.as_ref().is_some_and(|recipe| recipe.handover.is_some())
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
        "recipe": node.origin().map(ToString::to_string),
        "requested": node.requested,
        "installed": node.installed,
        "damaged": node.damage(),
        "layer": layer_of(plan, node),
        "rebuild": node.rebuild,
        "dependencies": needs.collect::<Vec<_>>(),
        "blockers": blockers(node),
        "easybuild": is_easybuilds(node),
        "hash": hash,
    })
}

impl Answer for Vec<crate::plan::Conflict> {
    fn print(&self) {
        for conflict in self {
            print(format_args!("{} needs several versions of {}:", conflict.module, conflict.name));
            for (version, users) in &conflict.versions {
                print(format_args!("  {version}, for {}", Vec::from_iter(users.iter().cloned()).join(", ")));
            }
        }
        if self.is_empty() {
            print("no conflicts");
        }
    }

    fn json(&self) -> impl Display {
        json!(self)
    }

    fn failure(&self) -> Option<crate::error::Exit> {
        (!self.is_empty()).then_some(crate::error::Exit::Other)
    }
}
