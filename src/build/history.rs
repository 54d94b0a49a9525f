//! What a finished job adds to its install's history.

use std::time::SystemTime;

use super::task::Task;
use crate::error::Result;
use crate::platform::user_and_host;
use crate::recipe::{Component, Shapes};
use crate::source::redact;
use crate::store::history::{self, Event, Values};
use crate::store::{BuiltBy, Inputs, Receipt};

/// `old` is the receipt of the install that the job has replaced.
pub fn record(task: &Task, old: Option<&Receipt>) -> Result<()> {
    let Some(new) = Receipt::read(&task.job.installdir())? else { return Ok(()) };
    let what = match old {
        _ if new.from_binary_cache => "restored from the binary cache",
        _ if new.shared_from.is_some() => "shared with another target",
        Some(_) if task.options.only_missing_extensions => "added to",
        Some(_) => "rebuilt",
        None => "built",
    };
    let mut event = event(what, &task.options.command, &new);
    event.at.clone_from(new.published_at.as_ref().unwrap_or(&new.installed_at));
    history::add(&task.job.tree, old, &new, Some(values(task)), event, task.options.permissions.modes())
}

/// That this user does something now, which leaves the install of `receipt`.
pub fn event(what: &str, command: &str, receipt: &Receipt) -> Event {
    let ((user, host), at) = (user_and_host(), humantime::format_rfc3339_millis(SystemTime::now()).to_string());
    let by = Some(BuiltBy { user, host, command: command.to_owned() });
    Event { at, what: what.to_owned(), by, target: receipt.target.clone(), changes: Vec::new() }
}

fn values(task: &Task) -> Values {
    let (job, mut values) = (&task.job, Values::new());
    let text = |value: serde_json::Value| redact(&value.to_string());
    for (name, value) in &job.recipe.main.params {
        values.insert(format!("recipe parameter {name}"), text(serde_json::json!(value)));
    }
    let of_part = |part: &Component| {
        let shaping = part.params.iter().filter(|(name, _)| Shapes::of(name) != Shapes::Nothing);
        let options = shaping.map(|(name, value)| format!("{name} = {}", text(serde_json::json!(value))));
        let patches = part.patches.iter().map(|patch| patch.file.filename.clone());
        Vec::from_iter([part.version.clone()].into_iter().chain(options).chain(patches)).join(", ")
    };
    values.extend(job.recipe.components.iter().map(|part| (format!("recipe component {}", part.name), of_part(part))));
    values.extend(job.recipe.extensions.iter().map(|part| (Inputs::of_extension(&part.name), of_part(part))));
    for need in &job.dependencies {
        let found = job.tree.look_up_need(need, &job.target);
        let built = found
            .as_ref()
            .and_then(|found| found.ours())
            .map(|ours| format!("as built at {}", ours.receipt.installed_at));
        values.extend(built.map(|built| (need.input_name(), built)));
    }
    values.insert(Inputs::TARGET.to_owned(), job.target.name.clone());
    values
}
