//! Running one command of a build: into the log, and with a useful error if it fails.

use std::ffi::OsString;
use std::fs::File;
use std::io::{PipeReader, Read};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitCode, ExitStatus};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::builder::Build;
use super::log::Log;
use super::{Goal, diagnosis};
use crate::error::{Error, OnPath, Result, Shortage};
use crate::process::{Cmd, exit_code, own_binary, quote};
use crate::source::redact;

pub const SHELL_ROLE: &str = "--internal-shell";
/// How much of a command's output is kept in memory, for easyblocks and for diagnosis.
const KEPT_OUTPUT: usize = 4 << 20;

pub struct Finished {
    pub status: ExitStatus,
    /// Its end, if it is long.
    pub output: Vec<u8>,
    /// The first error in the part of the output that was dropped.
    early_cause: Option<String>,
}

impl Finished {
    /// As a shell would give it.
    pub fn code(&self) -> i32 {
        exit_code(self.status)
    }
}

/// How a tool expects to be handed the jobserver.
#[derive(Clone, Copy)]
pub enum Jobserver {
    Pipe,
    Fifo,
    /// A pipe, named in a variable that the makes which cargo's build scripts start do not read.
    Cargo,
}

impl Build {
    /// Runs a command to its end. Only a failure to start is an error.
    pub fn execute(&self, cmd: &Cmd, jobserver: Option<Jobserver>, log: &Log) -> Result<Finished> {
        let folder = cmd.cwd.as_deref().unwrap_or(Path::new("/"));
        log.line_with_time(format_args!("$ {}\n  (in {})", cmd.line, folder.display()));
        shown_input(cmd).into_iter().for_each(|text| log.line(format_args!("  ({text})")));
        if self.task.options.site.logs_environments {
            cmd.env.0.iter().for_each(|(name, value)| log.line(format_args!("  {name}={}", quote(value))));
        }
        let (reader, writer) = std::io::pipe().on("create", "a pipe")?;
        let mut command = cmd.command()?;
        command.stdout(writer.try_clone().on("create", "a pipe")?).stderr(writer);
        // A script's `kill 0` must reach only that script's own processes.
        command.process_group(0);
        let _pipe = jobserver
            .zip(self.cores.jobserver())
            .map(|(kind, fifo)| share_cores(&mut command, cmd, kind, fifo))
            .transpose()?;
        let child = command.spawn().map_err(|cause| cmd.cannot_start(&cause))?;
        drop(command);
        let finished = collect(child, reader, log, || self.witness.watch(&self.wrappers))
            .on("read the output of", cmd.line.to_string())?;
        if finished.output.last().is_some_and(|last| *last != b'\n') {
            log.line("");
        }
        if !finished.status.success() {
            log.line(format_args!("({})", finished.status));
        }
        Ok(finished)
    }

    /// Runs a command that must succeed.
    pub fn run(&self, cmd: &Cmd, log: &Log) -> Result<Finished> {
        let finished = self.execute(cmd, None, log)?;
        if finished.status.success() { Ok(finished) } else { Err(self.failure(cmd, &finished)) }
    }

    pub fn failure(&self, cmd: &Cmd, finished: &Finished) -> Error {
        let early = finished.early_cause.as_ref().map(|lines| format!("{lines}\n...\n")).unwrap_or_default();
        let output = early + &console::strip_ansi_codes(&String::from_utf8_lossy(&finished.output));
        // Before long lines are cut, which could leave half of a secret.
        let output = redact(&self.log.secrets().hide(&output));
        let mut error = Error::new(format!("a command failed ({})", finished.status))
            .verdict()
            .detail(format!("command: {}", redact(&cmd.line.to_string())))
            .details(shown_input(cmd))
            .details(cmd.cwd.iter().map(|folder| format!("in: {}", folder.display())))
            .details(diagnosis::excerpt(&output).into_iter().map(|line| format!("| {line}")));
        error.help = diagnosis::explain(
            &output,
            finished.code(),
            cmd.cwd.as_deref(),
            &self.workspace,
            &self.task.job.target.name,
        );
        if finished.code() == 128 + libc::SIGKILL || diagnosis::shows_lack_of_memory(&output) {
            error = error.for_lack_of(Shortage::Memory);
            let way_out = "lower --parallel or the recipe's maxparallel, or build where there is more memory";
            error.help.insert(0, format!("{}: {way_out}", diagnosis::OUT_OF_MEMORY));
        }
        if let Ok(script) = self.write_shell(cmd) {
            error.help.push(format!(
                "for a shell there, with this command's environment, run {}",
                quote(&script.to_string_lossy())
            ));
        }
        error
    }

    fn write_shell(&self, cmd: &Cmd) -> Result<PathBuf> {
        let path = |path: &Path| quote(&path.to_string_lossy()).into_owned();
        let (root, installdir) = (&self.workspace.root, &self.workspace.installdir);
        // The short name of the temporary folder exists only in the sandbox.
        let variables = cmd.env.0.iter().filter(|(name, _)| !["TERM", "TMPDIR"].contains(&name.as_str()));
        let variables: String =
            variables.map(|(name, value)| format!("  {} \\\n", self.setting(name, value))).collect();
        let script = format!(
            "#!/bin/bash\n# Opens a shell where a command failed, with its environment. Arguments go to bash.\n\
             cd {} || exit\n[ $# -gt 0 ] || echo 'The command was:' {}\n\
             exec {} {SHELL_ROLE} {} {} /usr/bin/env -i TERM=\"$TERM\" TMPDIR={} PS1='ebb \\W\\$ ' \\\n{variables}  /bin/bash --norc \"$@\"\n",
            path(cmd.cwd.as_deref().unwrap_or(root)),
            quote(&redact(&self.log.secrets().hide(&cmd.line.to_string()))),
            path(&own_binary()?),
            path(&root.join("trial-install")),
            path(installdir),
            path(&self.workspace.tmp),
        );
        let file = root.join("shell.sh");
        crate::files::write_atomically(&file, script.as_bytes(), 0o700).map(|()| file)
    }

    /// `NAME=VALUE` for that script. What came from the user and may be secret is taken from whoever runs it.
    fn setting(&self, name: &str, value: &str) -> String {
        let may_be_secret = self.task.goal == Goal::Prefetch
            || self.task.options.pass_env_vars.iter().any(|passed| passed == name)
            || redact(value) != value;
        let is_shell_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match self.caller.get(name) {
            Some(given) if may_be_secret && given == value && is_shell_name => {
                format!("${{{name}+\"{name}=${name}\"}}")
            }
            // The name of a shell function: only a prefetch step inherits those.
            Some(given) if may_be_secret && given == value => String::new(),
            _ => self.log.secrets().shell_word(&format!("{name}={value}")),
        }
    }
}

/// An easyblock's whole script would bury what the command printed.
fn shown_input(cmd: &Cmd) -> Option<String> {
    let lines: Vec<&str> = cmd.stdin.as_deref()?.lines().collect();
    Some(format!("input: {}{}", lines.first()?, if lines.len() > 1 { " ..." } else { "" }))
}

/// Runs `STAND-IN INSTALLDIR PROGRAM ARGS...` with a stand-in over the install, so that a `make install` typed by hand
/// cannot harm a working one.
pub fn open_shell(arguments: Vec<OsString>) -> ExitCode {
    let [stand_in, installdir, program, arguments @ ..] = &arguments[..] else { return ExitCode::FAILURE };
    if Path::new(installdir).is_dir() {
        match super::sandbox::show_in_place_of(stand_in.as_ref(), installdir.as_ref()) {
            Ok(()) => eprintln!("In this shell, {} is a stand-in for the working install.", installdir.display()),
            Err(_) => {
                eprintln!("warning: {} is the working install; take care not to install over it.", installdir.display())
            }
        }
    }
    eprintln!("error: cannot start the shell: {}", crate::process::inheriting(program.as_ref()).args(arguments).exec());
    ExitCode::FAILURE
}

/// The file must stay open until the command has started.
fn share_cores(command: &mut std::process::Command, cmd: &Cmd, kind: Jobserver, fifo: &Path) -> Result<File> {
    let pipe = File::options().read(true).write(true).open(fifo).on("open", fifo)?;
    let descriptor = pipe.as_raw_fd();
    let auth = match kind {
        Jobserver::Fifo => format!("fifo:{}", fifo.display()),
        Jobserver::Pipe | Jobserver::Cargo => {
            // SAFETY: the closure only makes a system call, on a descriptor that is open until the child starts.
            unsafe {
                command.pre_exec(move || {
                    if libc::fcntl(descriptor, libc::F_SETFD, 0) == 0 {
                        Ok(())
                    } else {
                        Err(std::io::Error::last_os_error())
                    }
                })
            };
            // make before 4.2 knows only the first spelling, and passes over the second.
            format!("{descriptor},{descriptor} --jobserver-fds={descriptor},{descriptor}")
        }
    };
    let variable = if matches!(kind, Jobserver::Cargo) { "CARGO_MAKEFLAGS" } else { "MAKEFLAGS" };
    command.env(variable, format!("{} -j --jobserver-auth={auth}", cmd.env.get(variable).unwrap_or_default()));
    Ok(pipe)
}

/// Reads until the command ends, not until its pipe closes: a server that it started may keep that open.
fn collect(mut child: Child, mut pipe: PipeReader, log: &Log, meanwhile: impl Fn()) -> std::io::Result<Finished> {
    let (mut output, mut buffer) = (Vec::new(), vec![0; 1 << 16]);
    let mut early_cause = None;
    let status = loop {
        let ended = child.try_wait()?;
        meanwhile();
        let patience = Timespec { tv_sec: 0, tv_nsec: if ended.is_some() { 0 } else { 100_000_000 } };
        if rustix::event::poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&patience)).is_ok_and(|ready| ready > 0) {
            let length = pipe.read(&mut buffer)?;
            if length == 0 {
                break child.wait()?;
            }
            log.write(&buffer[..length]);
            output.extend_from_slice(&buffer[..length]);
            if output.len() > 2 * KEPT_OUTPUT {
                early_cause = early_cause
                    .or_else(|| diagnosis::first_cause(&console::strip_ansi_codes(&String::from_utf8_lossy(&output))));
                output.drain(..KEPT_OUTPUT);
            }
        }
        if let Some(status) = ended {
            break status;
        }
    };
    Ok(Finished { status, output, early_cause })
}
