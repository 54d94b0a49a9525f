//! The sanity commands and imports once more, on the emulated target.

use serde_json::json;

use super::sanity;
use crate::build::builder::Build;
use crate::build::footing::closure;
use crate::description::Sanity;
use crate::emulate::Emulator;
use crate::env::Env;
use crate::error::Result;
use crate::store::{Found, Need, Receipt};

/// `env` is the environment with the module loaded. Gives what the receipt is to say.
pub fn run(build: &Build, checks: &Sanity, env: &Env, audit: &serde_json::Value) -> Result<serde_json::Value> {
    let mut checks = checks.clone();
    checks.commands.retain(|command| !command.only_reads);
    let checks = &checks;
    let emulator = match emulator(build, checks, env, audit) {
        Ok(emulator) => emulator,
        Err(reason) => {
            build.log.line(format_args!("no emulation: {reason}"));
            return Ok(json!({ "emulated": false, "reason": reason }));
        }
    };
    sanity::run_all(build, checks, env, "check-emulated", |cmd| {
        let output = emulator.run(cmd)?;
        build.log.line(format_args!("$ {}\n  (under {})\n{output}", cmd.line, emulator.describe()));
        Ok(())
    })?;
    let warnings = emulator.warnings();
    warnings.iter().for_each(|warning| build.warn(warning.clone()));
    Ok(json!({
        "emulated": true,
        "emulator": emulator.describe(),
        "commands": checks.commands.len(),
        "imports": checks.imports.len(),
        "inconclusive": warnings,
    }))
}

/// The error says why there is no emulation.
fn emulator(build: &Build, checks: &Sanity, env: &Env, audit: &serde_json::Value) -> Result<Emulator, String> {
    // What ebb built for this CPU has had its own checks.
    let is_checked = |(need, found): &(Need, Option<Found>)| {
        !need.is_loaded_at_run_time()
            || found.as_ref().and_then(Found::ours).is_some_and(|ours| ours.receipt.shortcuts.is_empty())
    };
    let emulator = if checks.commands.is_empty() && checks.imports.is_empty() {
        Err("there are no commands or imports".to_owned())
    } else if !Receipt::audit_met_code(audit)
        && audit["links_out"] != true
        && closure(&build.task.job).iter().all(is_checked)
    {
        Err("the install has no machine code".to_owned())
    } else {
        Emulator::new(&build.task.job.target, &build.workspace.root, env, &build.caller)
    };
    if build.task.options.emulation {
        return emulator;
    }
    if emulator.is_ok() {
        build.note_shortcut(crate::store::shortcut::EMULATION_SKIPPED.to_owned());
    }
    Err("turned off by --disable-emulation".to_owned())
}
