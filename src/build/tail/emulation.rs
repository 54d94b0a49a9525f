//! The sanity commands and imports once more, on the emulated target.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::sanity;
use crate::archive::{Packing, look_inside};
use crate::build::Workspace;
use crate::build::builder::Build;
use crate::build::footing::closure;
use crate::description::Sanity;
use crate::elf;
use crate::emulate::Emulator;
use crate::env::Env;
use crate::error::Result;
use crate::store::{Found, Need, Receipt};
use crate::wrapper::is_compiler;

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
        && !commands_may_make_code(build, checks)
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

/// A command, or a script that it starts, may compile a program from the install's headers or unpack one from its files.
fn commands_may_make_code(build: &Build, checks: &Sanity) -> bool {
    let names_compiler = |text: &str| {
        let mut words = text.split(|c: char| c.is_whitespace() || ";&|()'\"/$".contains(c));
        words.any(|word| {
            is_compiler(word, &build.task.job.target.family) || ["CC", "CXX", "FC", "make", "cmake"].contains(&word)
        })
    };
    // A script that is not all text has a packed end.
    let may_make_code = |script: &PathBuf| {
        script.is_file() && std::fs::read_to_string(script).map_or(true, |text| names_compiler(&text))
    };
    let Workspace { root, tmp, installdir, .. } = &build.workspace;
    let folders = [root.join(sanity::NATIVE_FOLDER), tmp.clone(), build.workspace.home(), installdir.clone()];
    let mut all = folders.into_iter().flat_map(walkdir::WalkDir::new).flatten().filter(|it| it.file_type().is_file());
    !checks.commands.is_empty()
        && (checks.commands.iter().any(|command| names_compiler(&command.line.to_string()))
            || crate::files::list(&installdir.join("bin")).iter().any(may_make_code)
            || all.any(|entry| holds_program(entry.path()).unwrap_or(true)))
}

/// What is too large to look through counts as a program.
fn holds_program(path: &Path) -> std::io::Result<bool> {
    let content = elf::map(&std::fs::File::open(path)?)?;
    let mentions_program = |bytes: &[u8]| memchr::memmem::find(bytes, b"\x7fELF").is_some();
    let mut refuse_program = |part: &[u8]| if mentions_program(part) { Err(String::new()) } else { Ok(()) };
    let is_tar = content.get(257..262) == Some(b"ustar");
    Ok(elf::is_elf(&content)
        || is_tar && mentions_program(&content)
        || look_inside(&content, Packing::Archives, &mut refuse_program).is_err())
}
