//! One EasyBuild process that answers all the questions of a plan.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Stdio};

use serde::Deserialize;
use serde_json::json;

use super::launch::Launch;
use super::memory::Read;
use crate::env::Env;
use crate::error::{Error, OnPath, Result};
use crate::modulefile::Tool;
use crate::process::{CommandLine, without_network};

/// Starts each answer, since EasyBuild and the site's code print as they like.
const MARK: &[u8] = b"\x1eebb ";

pub struct Oracle {
    child: Child,
    answers: BufReader<ChildStdout>,
    program: PathBuf,
    /// The process removes it when its input ends, as it does when ebb ends.
    scratch: PathBuf,
}

#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    answer: serde_json::Value,
    error: Option<String>,
    read: Option<Read>,
}

impl Oracle {
    pub fn start(launch: &Launch, caller: &Env) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("ebb-easybuild-").tempdir();
        let scratch = scratch.on("create a folder in", std::env::temp_dir())?;
        let folder = scratch.path();
        let has_easyblocks = launch.included.iter().any(|(flag, all)| flag.ends_with("easyblocks") && !all.is_empty());
        let request = json!({ "variables": caller, "scratch": folder, "has_easyblocks": has_easyblocks });
        let mut env = caller.clone();
        env.set_path("TMPDIR", folder);
        env.set("PYTHONDONTWRITEBYTECODE", "1");
        let mut cmd = launch.command(&folder.join("driver"), request, &env, Tool::find(None, caller))?;
        if let CommandLine::Args(words) = &mut cmd.line {
            words.insert(1, format!("--prefix={}", folder.display()));
        }
        let errors = File::create(folder.join("errors")).on("write", folder)?;
        let mut command = cmd.command()?;
        // Its own group keeps Ctrl-C away, so that it lives to clean up.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors).process_group(0);
        without_network(&mut command);
        let mut child = command.spawn().map_err(|cause| cmd.cannot_start(&cause))?;
        let answers = BufReader::new(child.stdout.take().ok_or_else(|| Error::new("EasyBuild has no output"))?);
        Ok(Self { child, answers, program: launch.program.clone(), scratch: scratch.keep() })
    }

    /// Also gives what the answer was worked out from, unless that cannot be told.
    pub fn ask(&mut self, question: &serde_json::Value) -> Result<(serde_json::Value, Option<Read>)> {
        // If it has ended, its output says why.
        let _ = self.child.stdin.as_mut().map(|input| writeln!(input, "{question}"));
        let mut others = Vec::new();
        let lines = (&mut self.answers).split(b'\n').map_while(|line| line.ok());
        let line = lines.inspect(|line| others.push(line.clone())).find(|line| line.starts_with(MARK));
        let Some(line) = line else { return Err(self.ended(&others.join(&b'\n'))) };
        let reply: Reply = serde_json::from_slice(&line[MARK.len()..]).on("read the answer of", &self.program)?;
        match reply.error {
            Some(message) => Err(Error::new("EasyBuild failed").detail(message)),
            None => Ok((reply.answer, reply.read)),
        }
    }

    fn ended(&mut self, output: &[u8]) -> Error {
        let _ = self.child.wait();
        let said = [output, &std::fs::read(self.scratch.join("errors")).unwrap_or_default()].concat();
        let _ = crate::files::remove_all(&self.scratch);
        let said = String::from_utf8_lossy(&said);
        let lines: Vec<&str> = said.lines().filter(|line| !line.trim().is_empty()).collect();
        Error::new(format!("{} ended without an answer", self.program.display()))
            .details(lines[lines.len().saturating_sub(12)..].iter().map(|line| format!("| {line}")))
            .help("--easybuild needs EasyBuild 5, with a modules tool; check that it runs with the site's Python files")
    }
}
