//! What a tree holds.

use std::fmt::Display;

use serde_json::{Value, json};

use super::{Answer, print};
use crate::error::Exit;
use crate::ops::maintaining::{Installs, Listed, Removed, Verified};

impl Answer for Installs<Listed> {
    fn print(&self) {
        let width = self.rows.iter().map(|row| row.receipt.module.full().len()).max().unwrap_or(0);
        for Listed { receipt, reasons, .. } in &self.rows {
            let stale = if reasons.is_empty() { String::new() } else { format!("  stale: {}", reasons.join(", ")) };
            print(format_args!("{:width$}  {}{stale}", receipt.module.full(), receipt.target));
        }
    }

    fn json(&self) -> impl Display {
        Value::from_iter(self.rows.iter().map(|Listed { receipt, installdir, reasons }| {
            json!({
                "module": receipt.module.full(),
                "name": receipt.name,
                "version": receipt.version,
                "target": receipt.target,
                "installdir": installdir,
                "installed_at": receipt.installed_at,
                "hash": receipt.hash,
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
        for row @ Verified { receipt, changed, missing, added } in &self.rows {
            let verdict = if row.is_whole() { "ok" } else { "DAMAGED" };
            print(format_args!("{}  {}  {verdict}", receipt.module.full(), receipt.target));
            for (what, files) in [("changed", changed), ("missing", missing), ("added", added)] {
                files.iter().for_each(|file| print(format_args!("  {what}: {file}")));
            }
        }
    }

    fn json(&self) -> impl Display {
        Value::from_iter(self.rows.iter().map(|row| {
            json!({
                "module": row.receipt.module.full(),
                "target": row.receipt.target,
                "ok": row.is_whole(),
                "changed": row.changed,
                "missing": row.missing,
                "added": row.added,
            })
        }))
    }

    fn failure(&self) -> Option<Exit> {
        (!self.readable || !self.rows.iter().all(Verified::is_whole)).then_some(Exit::Other)
    }
}

impl Answer for Installs<Removed> {
    fn print(&self) {
        for Removed { receipt, dry_run } in &self.rows {
            let verb = if *dry_run { "would remove" } else { "removed" };
            print(format_args!("{verb} {} ({})", receipt.module, receipt.target));
        }
    }

    fn json(&self) -> impl Display {
        let row =
            |Removed { receipt, .. }: &Removed| json!({ "module": receipt.module.full(), "target": receipt.target });
        Value::from_iter(self.rows.iter().map(row))
    }

    fn failure(&self) -> Option<Exit> {
        (!self.readable).then_some(Exit::Other)
    }
}
