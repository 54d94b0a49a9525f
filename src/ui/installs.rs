//! What a tree holds.

use std::fmt::Display;

use serde_json::{Value, json};

use super::{Answer, print};
use crate::error::Exit;
use crate::ops::maintaining::{Chronicle, Dependent, Installs, Listed, Verified};
use crate::ops::uninstall::Removed;
use crate::schedule::units;
use crate::store::Edge;
use crate::store::history::{Difference, Event};

impl Answer for Installs<Listed> {
    fn print(&self) {
        let width = self.rows.iter().map(|row| row.module.full().len()).max().unwrap_or(0);
        let targets = self.rows.iter().map(|row| row.target.len()).max().unwrap_or(0);
        let mut lacks = std::collections::BTreeMap::<_, indexmap::IndexSet<_>>::new();
        for Listed { module, target, damage, reasons, receipt, size, is_asked_for, lacking_in, holds, .. } in &self.rows
        {
            lacking_in.iter().for_each(|other| _ = lacks.entry(other).or_default().insert(module.full()));
            let date = receipt.as_ref().and_then(|receipt| receipt.installed_at.get(..10)).unwrap_or("?");
            let why = if *is_asked_for { "asked for" } else { "dependency" };
            let holds = if holds.is_empty() { String::new() } else { format!("  holds {}", holds.join(", ")) };
            let state = match damage {
                Some(why) => format!("  damaged: {why}"),
                None if reasons.is_empty() => String::new(),
                None => format!("  stale: {}", reasons.join(", ")),
            };
            let shortcuts: String =
                receipt.iter().flat_map(|one| &one.shortcuts).map(|one| format!("  ({one})")).collect();
            let facts = format!("{target:targets$}  {:>10}  {date:10}  {why}", units::size(*size));
            print(format_args!("{:width$}  {facts}{holds}{state}{shortcuts}", module.full()));
        }
        for (target, modules) in lacks {
            print(format_args!("{target} lacks {}", Vec::from_iter(modules).join(", ")));
        }
    }

    fn json(&self) -> impl Display {
        Value::from_iter(self.rows.iter().map(
            |row @ Listed { module, target, installdir, receipt, damage, reasons, .. }| {
                let receipt = receipt.as_ref();
                json!({
                    "module": module.full(),
                    "name": receipt.map(|receipt| &receipt.name),
                    "version": receipt.map(|receipt| &receipt.version),
                    "target": target,
                    "installdir": installdir,
                    "installed_at": receipt.map(|receipt| &receipt.installed_at),
                    "hash": receipt.map(|receipt| &receipt.hash),
                    "requested": row.is_asked_for,
                    "size": row.size,
                    "lacking_in": row.lacking_in,
                    "holds": row.holds,
                    "shortcuts": receipt.map(|receipt| &receipt.shortcuts),
                    "damaged": damage,
                    "stale": !reasons.is_empty(),
                    "reasons": reasons,
                })
            },
        ))
    }

    fn failure(&self) -> Option<Exit> {
        (!self.readable).then_some(Exit::Other)
    }
}

impl Answer for Installs<Verified> {
    fn print(&self) {
        for row @ Verified { module, target, faults, files } in &self.rows {
            let verdict = if row.is_whole() { "ok" } else { "DAMAGED" };
            print(format_args!("{module}  {target}  {verdict}"));
            faults.iter().for_each(|fault| print(format_args!("  {fault}")));
            for (what, files) in [("changed", &files.changed), ("missing", &files.missing), ("added", &files.added)] {
                files.iter().for_each(|file| print(format_args!("  {what}: {file}")));
            }
        }
    }

    fn json(&self) -> impl Display {
        Value::from_iter(self.rows.iter().map(|row| {
            json!({
                "module": row.module.full(),
                "target": row.target,
                "ok": row.is_whole(),
                "faults": row.faults,
                "changed": row.files.changed,
                "missing": row.files.missing,
                "added": row.files.added,
            })
        }))
    }

    fn failure(&self) -> Option<Exit> {
        (!self.readable || !self.rows.iter().all(Verified::is_whole)).then_some(Exit::Other)
    }
}

impl Answer for Installs<Removed> {
    fn print(&self) {
        for Removed { module, target, elsewhere, dry_run } in &self.rows {
            let verb = if *dry_run { "would remove" } else { "removed" };
            let place = elsewhere.as_ref().map(|folder| format!(" from {}", folder.display())).unwrap_or_default();
            print(format_args!("{verb} {module} ({target}){place}"));
        }
    }

    fn json(&self) -> impl Display {
        let row = |Removed { module, target, .. }: &Removed| json!({ "module": module.full(), "target": target });
        Value::from_iter(self.rows.iter().map(row))
    }

    fn failure(&self) -> Option<Exit> {
        (!self.readable).then_some(Exit::Other)
    }
}

impl Answer for Installs<Chronicle> {
    fn print(&self) {
        for Chronicle { module, target, events, can_roll_back } in &self.rows {
            print(format_args!("{module} ({target})"));
            for Event { at, what, by, changes, .. } in events {
                let who = by.as_ref().map(|by| format!(" by {} on {}", by.user, by.host)).unwrap_or_default();
                print(format_args!("  {} UTC  {what}{who}", at.get(..19).unwrap_or(at).replace('T', " ")));
                by.iter()
                    .filter(|by| !by.command.is_empty())
                    .for_each(|by| print(format_args!("    $ {}", by.command)));
                for Difference { name, old, new } in changes {
                    match (old.as_deref(), new.as_deref()) {
                        (None, new) => {
                            print(format!("    {name} was added: {}", new.unwrap_or("")).trim_end_matches([':', ' ']))
                        }
                        (old, None) => {
                            print(format!("    {name} was removed: {}", old.unwrap_or("")).trim_end_matches([':', ' ']))
                        }
                        (Some(old), Some(new)) if old == new || old.is_empty() => {
                            print(format_args!("    {name} changed"))
                        }
                        (Some(old), Some(new)) => print(format_args!("    {name}: {old} -> {new}")),
                    }
                }
            }
            if *can_roll_back {
                print("  The install before this one is kept; --rollback brings it back.");
            }
        }
    }

    fn json(&self) -> impl Display {
        Value::from_iter(self.rows.iter().map(|Chronicle { module, target, events, can_roll_back }| {
            json!({ "module": module.full(), "target": target, "events": events, "can_roll_back": can_roll_back })
        }))
    }

    fn failure(&self) -> Option<Exit> {
        (!self.readable).then_some(Exit::Other)
    }
}

impl Answer for Installs<Dependent> {
    fn print(&self) {
        let width = self.rows.iter().map(|row| row.module.full().len()).max().unwrap_or(0);
        for Dependent { module, folder, target, needs, edge } in &self.rows {
            let place = target.clone().unwrap_or_else(|| folder.display().to_string());
            let how = if *edge == Edge::Build { "was built with" } else { "loads" };
            print(format_args!("{:width$}  {place}  {how} {needs}", module.full()));
        }
    }

    fn json(&self) -> impl Display {
        Value::from_iter(self.rows.iter().map(|Dependent { module, folder, target, needs, edge }| {
            json!({ "module": module.full(), "folder": folder, "target": target, "needs": needs.full(), "edge": edge })
        }))
    }

    fn failure(&self) -> Option<Exit> {
        (!self.readable).then_some(Exit::Other)
    }
}
