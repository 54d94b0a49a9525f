//! Under `-x`: stands in for the dependencies and the files that are not there, and shows what would be done.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};

use super::builder::Build;
use super::dependencies::Dependencies;
use super::loaded::Loaded;
use super::relay::Parent;
use super::workspace::Workspace;
use super::{Goal, Task};
use crate::arch::{Compiler, CompilerFamily};
use crate::description::Sanity;
use crate::env::{Env, EnvOp, variable_suffix};
use crate::event::{Event, Reporter};
use crate::process::{Cmd, CommandLine};
use crate::rehearsal::{Shown, ShownCommand, StandIn};

/// What a stand-in for a dependency is taken to have.
const USUAL_PATHS: [(&str, &str); 5] = [
    ("CMAKE_PREFIX_PATH", ""),
    ("CPATH", "/include"),
    ("LD_LIBRARY_PATH", "/lib"),
    ("LIBRARY_PATH", "/lib"),
    ("PATH", "/bin"),
];

pub struct Rehearsal {
    /// Each folder that the rehearsal works in, and the one that a real build would use.
    real_folders: [(String, String); 2],
    /// The empty files that stand in for the install's.
    pub install: PathBuf,
    last_environment: Mutex<Env>,
}

impl Rehearsal {
    /// `None` if the task is no rehearsal. Otherwise the stand-ins join the `dependencies`.
    pub fn of(task: &Task, scratch: &Workspace, dependencies: &mut Dependencies) -> Option<Self> {
        if task.goal != Goal::Rehearse {
            return None;
        }
        task.stand_ins.iter().for_each(|stand_in| add(dependencies, stand_in));
        let (real, install) = (Workspace::of(task), scratch.root.join("install"));
        // The first begins with the second.
        let real_folders = [(&scratch.tmp, &real.tmp), (&scratch.root, &real.root)]
            .map(|(from, to)| (from.display().to_string(), to.display().to_string()));
        Some(Self { real_folders, install, last_environment: Mutex::new(dependencies.for_building.clone()) })
    }

    /// Lets the stand-in for the install have a file at `path`, or in it if it is to be a folder.
    pub fn assume(&self, path: &str, is_folder: bool) {
        if Path::new(path).components().all(|name| matches!(name, Component::Normal(_) | Component::CurDir)) {
            let path = self.install.join(path);
            let file = if is_folder { path.join(".stand-in") } else { path };
            // It fails where a file is assumed at this path already, which serves as well.
            let _ = crate::files::make_parent(&file).map(|()| std::fs::write(file, ""));
        }
    }

    /// Assumes all that a build must make to pass its sanity check.
    pub fn assume_checked(&self, sanity: &Sanity) {
        for (entries, is_folder) in [(&sanity.files, false), (&sanity.dirs, true)] {
            entries.iter().filter_map(|paths| paths.first()).for_each(|path| self.assume(path, is_folder));
        }
    }

    /// Makes a search path that was found among the stand-ins name the install.
    pub fn move_to_install(&self, operation: &mut EnvOp, installdir: &Path) {
        let (EnvOp::Set { value, .. } | EnvOp::Prepend { value, .. } | EnvOp::Append { value, .. }) = operation;
        *value = value.replace(&*self.install.to_string_lossy(), &installdir.to_string_lossy());
    }

    pub fn command(&self, cmd: &Cmd) -> ShownCommand {
        let mut last = self.last_environment.lock().unwrap_or_else(PoisonError::into_inner);
        let unset = last.0.keys().filter(|name| cmd.env.get(name).is_none()).map(|name| (name.clone(), None));
        let set = cmd.env.0.iter().filter(|(name, value)| last.get(name) != Some(value));
        let changes: BTreeMap<_, _> =
            unset.chain(set.map(|(name, value)| (name.clone(), Some(value.clone())))).collect();
        if !changes.is_empty() {
            *last = cmd.env.clone();
        }
        ShownCommand {
            command: cmd.line.to_string(),
            arguments: if let CommandLine::Args(args) = &cmd.line { Some(args.clone()) } else { None },
            input: cmd.stdin.clone(),
            folder: cmd.cwd.clone().unwrap_or_default(),
            changes,
        }
    }
}

fn add(dependencies: &mut Dependencies, stand_in: &StandIn) {
    let StandIn { name, version, module, root, has_files, direct, build_only, toolchain } = stand_in.clone();
    let Some(root) = root else { return };
    // An installed dependency may have loaded it. And an alias, such as Java/17, gives way to the module that it means.
    if let Some(loaded) = dependencies.by_name.get_mut(&name).filter(|loaded| !loaded.direct && !loaded.toolchain) {
        (loaded.direct, loaded.toolchain) = (direct, toolchain);
        if loaded.module == module || !has_files {
            return;
        }
    }
    let (root, suffix) = (root.display().to_string(), variable_suffix(&name));
    let for_running = (!build_only).then_some(&mut dependencies.for_running);
    for env in [&mut dependencies.for_building].into_iter().chain(for_running) {
        env.set(format!("EBROOT{suffix}"), &root);
        env.set(format!("EBVERSION{suffix}"), &version);
        for (variable, folder) in USUAL_PATHS.iter().filter(|_| has_files) {
            env.prepend(variable, Path::new(&format!("{root}{folder}")));
        }
    }
    dependencies.by_name.insert(name, Loaded { root, version, module, direct, build_only, toolchain });
}

impl Build {
    pub fn is_rehearsal(&self) -> bool {
        self.rehearsal.is_some()
    }

    /// The target's flags for a toolchain that is not installed, where this machine's compiler is too old to give them.
    pub fn stand_in_flags(&self) -> Option<Vec<String>> {
        let recent = Compiler { family: CompilerFamily::Gcc, version: "9999".to_owned() };
        let is_absent = self.task.stand_ins.iter().any(|stand_in| stand_in.toolchain && stand_in.has_files);
        self.task.job.target.flags(&recent).ok().filter(|_| is_absent)
    }

    /// Under `-x`, shows what would be done and gives true, so that the caller does not do it.
    pub fn shows(&self, what: impl FnOnce(&Rehearsal) -> Shown) -> bool {
        let Some(rehearsal) = &self.rehearsal else { return false };
        let mut shown = json!(what(rehearsal));
        change_texts(&mut shown, &|text| {
            let text = rehearsal.real_folders.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
            crate::source::redact(&self.log.secrets().hide(&text))
        });
        serde_json::from_value(shown).into_iter().for_each(|shown| Parent.report(Event::Rehearsed(shown)));
        true
    }

    /// The same for anything but a command.
    pub fn rehearses(&self, action: impl FnOnce() -> String) -> bool {
        self.shows(|_| Shown::Action(action()))
    }

    pub fn rehearses_command(&self, cmd: &Cmd) -> bool {
        self.shows(|rehearsal| Shown::Command(rehearsal.command(cmd)))
    }
}

fn change_texts(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| change_texts(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|item| change_texts(item, change)),
        _ => {}
    }
}
