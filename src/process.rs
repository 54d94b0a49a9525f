//! The only place that starts programs.

use std::borrow::Cow;
use std::fmt;
use std::io::{Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::env::Env;
use crate::error::{Error, OnPath, Result};

/// An argument list reaches its program as it is; shell text reaches bash as it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CommandLine {
    Args(Vec<String>),
    Shell(String),
}

impl fmt::Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Args(args) => f.write_str(&args.iter().map(|arg| quote(arg)).collect::<Vec<_>>().join(" ")),
            Self::Shell(text) => f.write_str(text),
        }
    }
}

/// `text` as one word of shell text.
pub fn quote(text: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-+=/.,:@%".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''")).into()
    }
}

/// A command with everything that it runs in. Nothing is inherited from this process but the default folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cmd {
    pub line: CommandLine,
    pub env: Env,
    pub cwd: Option<PathBuf>,
    pub stdin: Option<String>,
}

impl Cmd {
    pub fn new(line: CommandLine, env: &Env) -> Self {
        Self { line, env: env.clone(), cwd: None, stdin: None }
    }

    pub fn args<S: Into<String>>(args: impl IntoIterator<Item = S>, env: &Env) -> Self {
        Self::new(CommandLine::Args(args.into_iter().map(Into::into).collect()), env)
    }

    pub fn shell(text: impl Into<String>, env: &Env) -> Self {
        Self::new(CommandLine::Shell(text.into()), env)
    }

    pub fn cwd(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cwd = Some(folder.into());
        self
    }

    pub fn stdin(mut self, text: impl Into<String>) -> Self {
        self.stdin = Some(text.into());
        self
    }

    /// The prepared command, for callers that wire its pipes or its process group themselves.
    pub fn command(&self) -> Result<Command> {
        let (program, args) = match &self.line {
            CommandLine::Args(args) => match args.split_first() {
                Some((program, args)) => (program.as_str(), args.to_vec()),
                None => return Err(Error::new("cannot run an empty command")),
            },
            CommandLine::Shell(text) => ("/bin/bash", vec!["-c".to_owned(), text.clone()]),
        };
        let mut command = inheriting(Path::new(program));
        command.args(args).env_clear().envs(&self.env.0).stdin(self.stdin.as_deref().map_or(Ok(Stdio::null()), input)?);
        if let Some(folder) = &self.cwd {
            command.current_dir(folder).env("PWD", folder);
        }
        Ok(command)
    }

    /// Runs to the end. Only a failure to start is an error.
    pub fn output(&self) -> Result<Output> {
        self.command()?.output().map_err(|cause| self.cannot_start(&cause))
    }

    /// Runs to the end and gives the standard output. Any exit status but 0 is an error.
    pub fn text(&self) -> Result<String> {
        let output = self.output()?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        Err(Error::new(format!("`{}` failed ({})", self.line, output.status))
            .detail(String::from_utf8_lossy(&output.stderr).trim()))
    }

    pub fn cannot_start(&self, cause: &std::io::Error) -> Error {
        let error = Error::new(format!("cannot run `{}`: {cause}", self.line));
        match (&self.line, &self.cwd) {
            (_, Some(folder)) if !folder.is_dir() => error.detail(format!("{} is not a folder", folder.display())),
            (CommandLine::Args(args), _) if cause.kind() == std::io::ErrorKind::NotFound => {
                error.help(format!("install {}, or put it on PATH", args[0]))
            }
            _ => error,
        }
    }
}

/// `text` as a program's standard input. It is a file, so that a program that never reads cannot block us.
pub fn input(text: impl AsRef<[u8]>) -> Result<Stdio> {
    let name = "standard input";
    let memory = rustix::fs::memfd_create("stdin", rustix::fs::MemfdFlags::CLOEXEC).on("create", name)?;
    let mut file = std::fs::File::from(memory);
    file.write_all(text.as_ref()).and_then(|()| file.rewind()).on("write", name)?;
    Ok(file.into())
}

/// A command that keeps this process's environment: for ebb itself, and for a wrapper that passes a call on.
#[expect(clippy::disallowed_methods, reason = "this is the one place")]
pub fn inheriting(program: &Path) -> Command {
    Command::new(program)
}

/// Whether this user can have such a namespace.
pub fn can_unshare(kind: rustix::thread::UnshareFlags) -> bool {
    use rustix::thread::{UnshareFlags, unshare_unsafe};
    let mut command = inheriting("/bin/true".as_ref());
    // SAFETY: the closure only makes system calls, and unshares no file table.
    unsafe {
        let enter = move || Ok(unshare_unsafe(kind).or_else(|_| unshare_unsafe(kind | UnshareFlags::NEWUSER))?);
        std::os::unix::process::CommandExt::pre_exec(&mut command, enter)
    };
    command.status().is_ok()
}

/// Keeps the command off the network, where the kernel gives namespaces.
pub fn without_network(command: &mut Command) {
    use rustix::fs::{Mode, OFlags};
    use rustix::thread::{UnshareFlags, unshare_unsafe};
    let [user, group] = [rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw()];
    let maps = [
        (c"/proc/self/setgroups", "deny".to_owned()),
        (c"/proc/self/uid_map", format!("{user} {user} 1")),
        (c"/proc/self/gid_map", format!("{group} {group} 1")),
    ];
    // SAFETY: only unsharing the file table can break other code's assumptions.
    let unshare = |flags| unsafe { unshare_unsafe(flags) }.is_ok();
    let enter = move || {
        if !unshare(UnshareFlags::NEWNET) && unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNET) {
            for (file, text) in &maps {
                rustix::io::write(rustix::fs::open(*file, OFlags::WRONLY, Mode::empty())?, text.as_bytes())?;
            }
        }
        Ok(())
    };
    // SAFETY: the closure only makes system calls.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, enter) };
}

/// As a shell would give it.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1)
}

/// Makes /dev/tty fail to open for this process and all that it starts. Outside the terminal's foreground, reading it
/// would stop them for ever. A new session would do the same, but the kernel would then schedule it apart from `nice`.
pub fn leave_terminal() {
    if let Ok(terminal) = std::fs::File::open("/dev/tty") {
        // SAFETY: this request takes no argument.
        unsafe { libc::ioctl(std::os::fd::AsRawFd::as_raw_fd(&terminal), libc::TIOCNOTTY) };
    }
}

static OWN_BINARY: OnceLock<Result<PathBuf>> = OnceLock::new();

/// The path of the running binary.
pub fn own_binary() -> Result<PathBuf> {
    OWN_BINARY.get_or_init(|| std::env::current_exe().on("find", "the ebb binary")).clone()
}

/// For a process that enters a mount namespace: below a chroot, the kernel would then give the path from outside.
pub fn set_own_binary(path: &Path) {
    OWN_BINARY.get_or_init(|| Ok(path.to_owned()));
}

/// What the kernel says of a process.
pub struct Status {
    pub pid: u32,
    pub parent: u32,
    pub ended: bool,
    /// In ticks since boot.
    pub started: u64,
    pub resident_bytes: u64,
    pub threads: usize,
}

impl Status {
    pub fn of(pid: u32) -> Option<Self> {
        Self::read(&procfs::process::Process::new(pid.try_into().ok()?).ok()?)
    }

    fn read(process: &procfs::process::Process) -> Option<Self> {
        let stat = process.stat().ok()?;
        Some(Self {
            pid: stat.pid as u32,
            parent: stat.ppid as u32,
            ended: matches!(stat.state, 'Z' | 'X'),
            started: stat.starttime,
            resident_bytes: stat.rss * procfs::page_size(),
            threads: stat.num_threads as usize,
        })
    }

    /// Every process below this one.
    pub fn descendants() -> Vec<Self> {
        let all = procfs::process::all_processes().into_iter().flatten().flatten();
        let mut others: Vec<Self> = all.filter_map(|process| Self::read(&process)).collect();
        let (mut found, mut parents) = (Vec::new(), vec![std::process::id()]);
        while let Some(parent) = parents.pop() {
            for child in others.extract_if(.., |status| status.parent == parent) {
                parents.push(child.pid);
                found.push(child);
            }
        }
        found
    }
}
