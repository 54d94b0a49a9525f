//! Runs commands again on an emulated CPU, with qemu-user.

mod model;
#[cfg(target_arch = "x86_64")]
mod signal_log;
#[cfg(target_arch = "x86_64")]
mod tracer;
mod trap;

use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::arch::{self, Target};
use crate::env::Env;
use crate::error::{Error, Exit, OnPath, Result};
use crate::process::{Cmd, CommandLine, own_binary};
use trap::Trap;

/// Under this name the binary runs one command and puts qemu beneath the programs that it starts.
pub const LAUNCHER: &str = "ebb-emulate";
const TIME_LIMIT_SECONDS: u32 = 300;

/// The launcher's first argument. The command follows.
#[derive(Debug, Serialize, Deserialize)]
struct Order {
    qemu: PathBuf,
    cpu: String,
    seconds: u32,
    /// Where the launcher writes the `Trace`.
    report: PathBuf,
    /// A folder for qemu's logs, if the instructions that trap are wanted. Logging slows the command.
    logs: Option<PathBuf>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Trace {
    /// How the command ended, if not well.
    failure: Option<String>,
    timed_out: bool,
    /// The programs that SIGILL ended.
    illegal: Vec<PathBuf>,
    /// The instructions that raised SIGILL, handled or not, if the order asked for them.
    traps: Vec<Trap>,
}

impl Trace {
    fn passed(&self) -> bool {
        self.fault().is_none()
    }

    /// A pipeline may end well although a program in it died.
    fn fault(&self) -> Option<String> {
        self.failure.clone().or_else(|| Some(format!("SIGILL ended {}", self.illegal.first()?.display())))
    }
}

#[derive(Debug)]
pub struct Emulator {
    target: Target,
    qemu: PathBuf,
    model: model::Model,
    /// Features of the target that this qemu lacks, and that compilers use only when asked.
    gaps: Vec<String>,
    scratch: PathBuf,
    warnings: Mutex<Vec<String>>,
}

impl Emulator {
    /// qemu is looked for in `env`, and then among the `builders` programs. The error says why there is no emulation.
    pub fn new(target: &Target, scratch: &Path, env: &Env, builders: &Env) -> Result<Self, String> {
        let host = arch::host();
        if host.family != arch::X86_64 || target.family != host.family {
            return Err("ebb emulates only x86-64 CPUs, on x86-64 hosts".into());
        }
        if host.missing_on(target).is_empty() {
            return Err(format!("this CPU is no newer than {}", target.name));
        }
        let qemu = ["qemu-x86_64", "qemu-x86_64-static"]
            .iter()
            .find_map(|name| env.which(name).or_else(|| builders.which(name)));
        let mut emulator = Self {
            target: target.clone(),
            qemu: qemu.ok_or("there is no qemu-x86_64 on PATH")?,
            model: model::Model::of(target, &host),
            gaps: Vec::new(),
            scratch: scratch.to_owned(),
            warnings: Mutex::default(),
        };
        let probe = Cmd::args(["/bin/true"], env);
        let (trace, output) = emulator.trace(&probe, &emulator.model.argument).map_err(|error| error.message)?;
        emulator.gaps = model::unsupported(&output, target);
        if let Some(needed) = emulator.gaps.iter().find(|gap| arch::is_generated(gap)) {
            return Err(format!("{} cannot emulate {needed}, which {} has", emulator.qemu.display(), target.name));
        }
        match trace.failure {
            Some(failure) => Err(format!("even /bin/true fails under qemu ({failure}): {}", last_lines(&output, 1))),
            None => Ok(emulator),
        }
    }

    /// Gives the command's output. What is qemu's fault rather than the install's becomes one of the `warnings`.
    pub fn run(&self, command: &Cmd) -> Result<String> {
        let cpu = format!("{},check=off", self.model.argument);
        let (trace, output) = self.trace(command, &cpu)?;
        if trace.passed() {
            return Ok(output);
        }
        if trace.timed_out {
            return Ok(self.inconclusive(command, &format!("it took over {TIME_LIMIT_SECONDS} s"), output));
        }
        // It may have believed /proc/cpuinfo. qemu can replace that file, but then hides the rest of /proc's listing.
        let retried = self.with_own_cpuinfo(command)?;
        let (retry, retry_output) = self.trace(&retried, &cpu)?;
        if retry.passed() {
            return Ok(retry_output);
        }

        // A program that handles SIGILL ends in another way, so only qemu's log tells whether one was raised.
        let traps = self.launch(if retry.illegal.is_empty() { command } else { &retried }, &cpu, true)?.0.traps;
        let (line, target) = (&command.line, &self.target.name);
        let illegal = || Error::new(format!("`{line}` met an illegal instruction on an emulated {target}"));
        let place = |program: &Path| format!("in {}, or a library that it loads", program.display());
        let beyond = traps.iter().find_map(|trap| Some((trap.beyond(&self.target)?, &trap.program)));
        let error = if let Some((need, program)) = beyond {
            illegal().detail(need).detail(place(program))
        } else if let Some(gap) = traps.iter().find_map(|trap| trap.gap(&self.gaps)) {
            let why = format!("it uses {gap}, which {target} has and qemu lacks");
            return Ok(self.inconclusive(command, &why, output));
        } else if let Some(program) = trace.illegal.first().filter(|_| traps.is_empty()) {
            illegal().detail(place(program))
        // What is left traps on every CPU, as the UD2 of a failed assertion does, or has not trapped at all.
        } else if let Some(how) = self.trace(command, "max")?.0.fault() {
            return Ok(self.inconclusive(command, &format!("it fails on qemu's best CPU too ({how})"), output));
        } else {
            Error::new(format!("`{line}` passes on this CPU and fails on an emulated {target}")).details(trace.fault())
        };
        Err(error
            .exit(Exit::SanityCheck)
            .detail(last_lines(&output, 10))
            .help(
                "the package uses more than its run-time check of the CPU tested for: patch it, or turn that code off",
            )
            .help("if it does run on a real such CPU, qemu is wrong: pass --disable-emulation"))
    }

    fn with_own_cpuinfo(&self, command: &Cmd) -> Result<Cmd> {
        let root = self.scratch.join("emulated-root");
        let real = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        crate::files::write_atomically(&root.join("proc/cpuinfo"), self.model.cpuinfo(&real).as_bytes(), 0o644)?;
        let mut command = command.clone();
        command.env.set_path("QEMU_LD_PREFIX", &root);
        Ok(command)
    }

    /// Notes why emulation can say nothing about `command`, and passes its `output` on.
    fn inconclusive(&self, command: &Cmd, why: &str, output: String) -> String {
        let warning = format!("`{}` was not checked on an emulated {}: {why}", command.line, self.target.name);
        self.warnings.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).push(warning);
        output
    }

    pub fn describe(&self) -> String {
        format!("{} -cpu {}", self.qemu.display(), self.model.name)
    }

    /// The commands so far that emulation could say nothing about.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().map(|warnings| warnings.clone()).unwrap_or_default()
    }

    fn trace(&self, command: &Cmd, cpu: &str) -> Result<(Trace, String)> {
        self.launch(command, cpu, false)
    }

    fn launch(&self, command: &Cmd, cpu: &str, find_traps: bool) -> Result<(Trace, String)> {
        let folder = tempfile::tempdir_in(&self.scratch).on("create a folder in", &self.scratch)?;
        let (launcher, report) = (folder.path().join(LAUNCHER), folder.path().join("trace.json"));
        std::os::unix::fs::symlink(own_binary()?, &launcher).on("create", &launcher)?;
        let logs = find_traps.then(|| folder.path().to_owned());
        let order = Order {
            qemu: self.qemu.clone(),
            cpu: cpu.into(),
            seconds: TIME_LIMIT_SECONDS,
            report: report.clone(),
            logs,
        };
        let mut args =
            vec![launcher.to_string_lossy().into_owned(), serde_json::to_string(&order).on("write", &report)?];
        match &command.line {
            CommandLine::Args(words) => args.extend_from_slice(words),
            CommandLine::Shell(text) => args.extend(["/bin/bash".into(), "-c".into(), text.clone()]),
        }

        let mut log = tempfile::tempfile_in(folder.path()).on("create a file in", folder.path())?;
        let mut traced = Cmd { line: CommandLine::Args(args), ..command.clone() };
        // Intel Fortran's handler of SIGILL takes all memory under qemu.
        traced.env.set("FOR_IGNORE_EXCEPTIONS", "true");
        let copy = || log.try_clone().on("open a file in", folder.path());
        // In a group of its own, as every command of a build is.
        traced.command()?.process_group(0).stdout(copy()?).stderr(copy()?).status().on("run", &launcher)?;
        let mut output = Vec::new();
        log.rewind().and_then(|()| log.read_to_end(&mut output)).on("read a file in", folder.path())?;
        let output = String::from_utf8_lossy(&output).into_owned();
        let trace = std::fs::read(&report).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let trace = trace.ok_or_else(|| Error::new(format!("emulation cannot start: {}", last_lines(&output, 1))))?;
        Ok((trace, output))
    }
}

fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<&str> = text.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

/// The launcher's `main`.
pub fn launch() -> ExitCode {
    let mut args = std::env::args().skip(1);
    let order = args.next().and_then(|order| serde_json::from_str::<Order>(&order).ok());
    let result = order.ok_or_else(|| Error::new(format!("{LAUNCHER} is for ebb's own use"))).and_then(|order| {
        let trace =
            tracer::run(&order, &args.collect::<Vec<_>>()).map_err(|cause| Error::new(format!("ptrace: {cause}")))?;
        crate::files::write_json(&order.report, &trace)
    });
    result.map_or_else(
        |error| {
            let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("{error}\n").as_bytes());
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

#[cfg(not(target_arch = "x86_64"))]
mod tracer {
    pub fn run(_: &super::Order, _: &[String]) -> std::io::Result<super::Trace> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
