//! What two targets' jobs must have in common for one's result to serve the other.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::json;

use crate::build::Task;
use crate::build::footing::closure;
use crate::checksum::sha256;
use crate::platform::Platform;
use crate::store::{Found, Inputs, Need};

/// A hash of all that the job is made from, and of what each module that it loads was made from, but for the CPU.
pub fn of(task: &Task) -> String {
    let of_module = |(need, found): (Need, Option<Found>)| {
        let made_from = found.map(|found| match found.ours().filter(|ours| ours.flaw.is_none()) {
            Some(ours) => json!((without_cpu(&ours.receipt.inputs), without_cpu(&ours.record.inputs))).to_string(),
            None => without_folder(&found.text, &task.job.tree.software),
        });
        (need.module.short, made_from)
    };
    let loaded = BTreeSet::from_iter(closure(&task.job).into_iter().map(of_module));
    let permissions = task.permissions();
    let access = (&permissions.group, permissions.umask, permissions.group_writable, permissions.read_only);
    let system = (Platform::here(), &task.job.target.family);
    sha256(json!((without_cpu(&task.job.inputs), loaded, access, system)).to_string())
}

/// A dependency's fingerprint holds its target, so only its name stays.
fn without_cpu(inputs: &Inputs) -> Vec<(&str, &str)> {
    let is_for_cpu = |name: &str| {
        name == Inputs::TARGET
            || ["dependency ", "build dependency ", Inputs::INDIRECT].iter().any(|it| name.starts_with(it))
    };
    inputs.0.iter().map(|(name, value)| (name.as_str(), if is_for_cpu(name) { "" } else { value.as_str() })).collect()
}

pub fn without_folder(text: &str, software: &Path) -> String {
    text.replace(&*software.to_string_lossy(), "")
}
