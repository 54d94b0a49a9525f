//! The answer to `-x`.

use std::fmt::Display;

use serde_json::{Value, json};

use super::{Answer, print};
use crate::env::Env;
use crate::error::Exit;
use crate::ops::rehearse::Rehearsed;
use crate::process::quote;
use crate::rehearsal::{Shown, ShownCommand};

impl Answer for Rehearsed {
    fn print(&self) {
        let mut lines = vec![format!("== {} for {}", self.module, self.target)];
        if !self.stand_ins.is_empty() {
            lines.push(format!("taken for installed: {}", self.stand_ins.join(", ")));
        }
        for shown in &self.shown {
            match shown {
                Shown::Start(_) | Shown::Prepared(_) => {}
                Shown::Step { step, part: None } => lines.push(format!("[{step} step]")),
                Shown::Step { step, part: Some(part) } => lines.push(format!("[{step} step of {part}]")),
                Shown::Command(command) => {
                    lines.extend(changes(command));
                    lines.push(format!("  $ {}\n    (in {})", command.command, command.folder.display()));
                }
                Shown::Action(action) => lines.push(format!("  {action}")),
                Shown::Paths { files, dirs } => {
                    lines.extend(files.iter().map(|paths| format!("  file {}", paths.join(" or "))));
                    lines.extend(dirs.iter().map(|paths| format!("  folder {}", paths.join(" or "))));
                }
                Shown::Check(command) => lines.push(format!("  $ {}", command.command)),
                Shown::Module { path, text, .. } => lines.push(format!("  write {}:\n{text}", path.display())),
            }
        }
        print(lines.join("\n"));
    }

    fn json(&self) -> impl Display {
        let (mut env, mut steps, mut checks) = (Env::default(), Vec::<(_, _, Vec<Value>)>::new(), Vec::new());
        let (mut paths, mut module_file) = (None, Value::Null);
        for shown in &self.shown {
            let mut act = |action| steps.last_mut().map(|(_, _, actions)| actions.push(action));
            match shown {
                Shown::Start(start) => env = start.clone(),
                Shown::Prepared(_) => {}
                Shown::Step { step, part } => steps.push((step, part, Vec::new())),
                Shown::Command(command) => _ = act(with_environment(command, &mut env)),
                Shown::Action(action) => _ = act(json!({ "action": action })),
                Shown::Paths { files, dirs } => paths = Some((files, dirs)),
                Shown::Check(command) => checks.push(with_environment(command, &mut env)),
                Shown::Module { path, text, environment } => {
                    module_file = json!({ "path": path, "text": text, "environment": environment });
                }
            }
        }
        // `json!` would copy every environment once more for each level.
        let object = |fields: Vec<(&str, Value)>| Value::from_iter(fields);
        let step = |(step, part, actions): (&String, &Option<String>, Vec<Value>)| {
            object(vec![("step", json!(step)), ("part", json!(part)), ("actions", actions.into())])
        };
        let checks = paths.map(|(files, dirs)| {
            object(vec![("files", json!(files)), ("dirs", json!(dirs)), ("commands", checks.into())])
        });
        object(vec![
            ("module", json!(self.module)),
            ("target", json!(self.target)),
            ("recipe", json!(self.recipe)),
            ("installdir", json!(self.installdir)),
            ("stand_ins", json!(self.stand_ins)),
            ("steps", steps.into_iter().map(step).collect()),
            ("checks", checks.into()),
            ("module_file", module_file),
            ("error", json!(self.error.as_ref().map(ToString::to_string))),
        ])
    }

    fn failure(&self) -> Option<Exit> {
        self.error.as_ref().map(|error| error.exit)
    }
}

/// The toolchain's variables each have a copy named `EBVAR<NAME>`, which would only double the lines.
fn changes(command: &ShownCommand) -> impl Iterator<Item = String> {
    command.changes.iter().filter(|(name, _)| !name.starts_with("EBVAR")).map(|(name, value)| match value {
        Some(value) => format!("  export {name}={}", quote(value)),
        None => format!("  unset {name}"),
    })
}

/// `env` is the last command's environment, and becomes this one's.
fn with_environment(shown: &ShownCommand, env: &mut Env) -> Value {
    let ShownCommand { command, arguments, input, folder, changes } = shown;
    for (name, value) in changes {
        match value {
            Some(value) => env.set(name, value),
            None => env.remove(name),
        }
    }
    json!({ "command": command, "arguments": arguments, "input": input, "folder": folder, "environment": env })
}
