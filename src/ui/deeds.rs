//! What a command has changed.

use std::fmt::Display;

use serde_json::{Value, json};

use super::{Answer, print};
use crate::ops::deeds::{Deed, Deeds};
use crate::schedule::units;

impl Answer for Deeds {
    fn print(&self) {
        for Deed { verb, what, target, remark, size, text } in &self.rows {
            let mut line = if self.dry_run { format!("would {} {what}", verb.0) } else { format!("{} {what}", verb.1) };
            line.extend(target.iter().map(|target| format!(" ({target})")));
            line.extend(remark.iter().map(|remark| format!(" {remark}")));
            line.extend(size.map(|size| format!(", {}", units::size(size))));
            line.extend(text.iter().map(|text| format!("\n{}", text.trim_end_matches('\n'))));
            print(line);
        }
        if let Some(total) = self.rows.iter().filter_map(|row| row.size).reduce(|sum, size| sum + size) {
            print(format_args!("{} {}", if self.dry_run { "would free" } else { "freed" }, units::size(total)));
        }
    }

    fn json(&self) -> impl Display {
        Value::from_iter(self.rows.iter().map(|row| {
            let mut entry = json!(row);
            (entry["action"], entry["done"]) = (json!(row.verb.0), json!(!self.dry_run));
            entry
        }))
    }
}

/// The path of a log.
pub struct LastLog(pub Option<std::path::PathBuf>);

impl Answer for LastLog {
    fn print(&self) {
        print(self.0.as_deref().unwrap_or("(none)".as_ref()).display());
    }

    fn json(&self) -> impl Display {
        json!({ "log": self.0 })
    }
}
