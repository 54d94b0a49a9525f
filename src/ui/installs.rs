//! What a tree holds.

use std::fmt::Display;

use serde_json::{Value, json};

use super::{Answer, print};
use crate::error::Exit;
use crate::ops::maintaining::{Installs, Listed, Removed, Verified};

impl Answer for Installs<Listed> {
    fn print(&self) {
        let width = self.rows.iter().map(|row| row.module.full().len()).max().unwrap_or(0);
        for Listed { module, target, damage, reasons, receipt, .. } in &self.rows {
            let state = match damage {
                Some(why) => format!("  damaged: {why}"),
                None if reasons.is_empty() => String::new(),
                None => format!("  stale: {}", reasons.join(", ")),
            };
            let shortcuts: String =
                receipt.iter().flat_map(|one| &one.shortcuts).map(|one| format!("  ({one})")).collect();
            print(format_args!("{:width$}  {target}{state}{shortcuts}", module.full()));
        }
    }

    fn json(&self) -> impl Display {
        Value::from_iter(self.rows.iter().map(|Listed { module, target, installdir, receipt, damage, reasons }| {
            let receipt = receipt.as_ref();
            json!({
                "module": module.full(),
                "name": receipt.map(|receipt| &receipt.name),
                "version": receipt.map(|receipt| &receipt.version),
                "target": target,
                "installdir": installdir,
                "installed_at": receipt.map(|receipt| &receipt.installed_at),
                "hash": receipt.map(|receipt| &receipt.hash),
                "requested": receipt.map(|receipt| receipt.requested),
                "shortcuts": receipt.map(|receipt| &receipt.shortcuts),
                "damaged": damage,
                "stale": !reasons.is_empty(),
                "reasons": reasons,
            })
        }))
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
