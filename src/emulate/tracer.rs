//! Follows a command and all that it starts, and makes each new program start again under qemu.
//!
//! qemu-user lets child processes run natively, and a binfmt rule would need root and change the whole machine.
//! Tracing catches every `execve`, whether it comes from a shell, an interpreter, `mpirun` or qemu itself.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::io::{Error, Result};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use libc::pid_t;

use super::signal_log::SignalLog;
use super::{Order, Trace, Trap};

/// The system's own shells, text tools, launchers and compilers load nothing from an install, and would only be slow.
const NATIVE: &str = "sh bash dash zsh tcsh env timeout xargs make cat cp mv rm ln mkdir mktemp ls basename dirname \
    readlink realpath uname expr head tail cut tr sort wc tee diff cmp find sed grep mawk gawk sleep ssh mpirun orterun \
    orted prterun prte prted mpiexec.hydra hydra_pmi_proxy srun gcc g++ gfortran cc1 cc1plus f951 collect2 lto1 as \
    ld.bfd ld.gold clang";

struct Emulated {
    path: PathBuf,
    log: Option<SignalLog>,
}

pub fn run(order: &Order, command: &[String]) -> Result<Trace> {
    let qemu = order.qemu.canonicalize()?;
    let first = start(command)?;
    stop_after(order.seconds, first);

    let mut trace = Trace::default();
    let mut known = BTreeSet::from([first]);
    let mut programs = Vec::<Emulated>::new();
    // Which of the programs each emulated process runs. A fork inherits that.
    let mut running = BTreeMap::<pid_t, usize>::new();
    // The first stop comes after the first `execve`, before there were options to report it by.
    wait(first)?;
    let follow = libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE;
    let ends = if order.logs.is_some() { libc::PTRACE_O_TRACEEXIT } else { 0 };
    ptrace(
        libc::PTRACE_SETOPTIONS,
        first,
        (follow | ends | libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_EXITKILL) as usize,
    )?;
    ptrace(libc::PTRACE_CONT, first, 0)?;
    let started = std::time::Instant::now();
    loop {
        let (pid, status) = wait(-1)?;
        if !libc::WIFSTOPPED(status) {
            let (status, program) = (ExitStatus::from_raw(status), running.remove(&pid));
            known.remove(&pid);
            let program = program.filter(|_| status.signal() == Some(libc::SIGILL));
            trace.illegal.extend(program.map(|index| programs[index].path.clone()));
            if pid == first {
                // Whatever is left ends with this process.
                trace.failure = (!status.success()).then(|| status.to_string());
                trace.timed_out = started.elapsed().as_secs() + 1 >= order.seconds.into();
                return Ok(trace);
            }
            continue;
        }
        // A process can be killed at any moment, so requests about it may fail.
        let signal = match status >> 16 {
            0 if libc::WSTOPSIG(status) == libc::SIGSTOP && known.insert(pid) => 0,
            0 => libc::WSTOPSIG(status),
            libc::PTRACE_EVENT_EXEC => {
                let program = fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default();
                if program != qemu {
                    running.remove(&pid);
                    let log = order.logs.as_ref().map(|logs| SignalLog::new(logs.join(programs.len().to_string())));
                    let mut options = vec![OsStr::new("-cpu"), order.cpu.as_ref()];
                    if let Some(log) = &log {
                        options.extend([OsStr::new("-d"), "strace".as_ref(), "-D".as_ref(), log.path.as_ref()]);
                    }
                    if (!is_native(&program) || names_cpuinfo(pid))
                        && restart_under_qemu(pid, &qemu, &options, &program).is_ok()
                    {
                        running.insert(pid, programs.len());
                        programs.push(Emulated { path: program, log });
                    }
                }
                0
            }
            libc::PTRACE_EVENT_EXIT => {
                if let Some(Emulated { path, log: Some(log) }) = running.get(&pid).map(|index| &mut programs[*index]) {
                    trace
                        .traps
                        .extend(log.trapped_in(pid).into_iter().map(|bytes| Trap { program: path.clone(), bytes }));
                }
                0
            }
            _ => {
                let mut child: libc::c_ulong = 0;
                if let Some(&program) = running.get(&pid)
                    && ptrace(libc::PTRACE_GETEVENTMSG, pid, &raw mut child as usize).is_ok()
                {
                    running.entry(child as pid_t).or_insert(program);
                }
                0
            }
        };
        let _ = ptrace(libc::PTRACE_CONT, pid, signal as usize);
    }
}

/// Only under qemu can a text tool be shown the target's features.
fn names_cpuinfo(pid: pid_t) -> bool {
    fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| memchr::memmem::find(&line, b"/proc/cpuinfo").is_some())
}

fn is_native(program: &Path) -> bool {
    // Compilers have a triplet before their name and a version behind it.
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let name = name.rsplit('-').find(|part| !part.starts_with(|c: char| c.is_ascii_digit())).unwrap_or_default();
    let is_system = ["/bin", "/usr/bin", "/usr/lib", "/usr/libexec"].iter().any(|folder| program.starts_with(folder));
    (is_system && NATIVE.split(' ').any(|native| native == name))
        || crate::process::own_binary().is_ok_and(|own| own == program)
}

/// Starts the command through `env`, so that the command's own `execve` is reported like any other.
fn start(command: &[String]) -> Result<pid_t> {
    let mut child = crate::process::inheriting(Path::new("/usr/bin/env"));
    child.args(command);
    // SAFETY: the closure makes two system calls and touches no shared state.
    unsafe {
        child.pre_exec(|| {
            // qemu would write core files of its own.
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            ptrace(libc::PTRACE_TRACEME, 0, 0)
        });
    }
    Ok(child.spawn()?.id() as pid_t)
}

fn stop_after(seconds: u32, pid: pid_t) {
    // Without a thread to spare, there is no limit.
    let _ = std::thread::Builder::new().spawn(move || {
        std::thread::sleep(std::time::Duration::from_secs(seconds.into()));
        rustix::process::Pid::from_raw(pid).map(|pid| rustix::process::kill_process(pid, rustix::process::Signal::KILL))
    });
}

/// `pid` stands before its program's first instruction, with `argc, argv..., 0, envp..., 0` on its stack.
/// That instruction becomes `execve(qemu, [qemu, options..., -0, argv[0], program, argv[1]...], envp)`.
fn restart_under_qemu(pid: pid_t, qemu: &Path, options: &[&OsStr], program: &Path) -> Result<()> {
    const CODE_SEGMENT_64: u64 = 0x33;
    /// `mov eax, SYS_execve; syscall; hlt`
    const CALL_EXECVE: [u8; 8] = [0xb8, 59, 0, 0, 0, 0x0f, 0x05, 0xf4];

    // SAFETY: the registers are plain integers.
    let mut registers: libc::user_regs_struct = unsafe { std::mem::zeroed() };
    ptrace(libc::PTRACE_GETREGS, pid, &raw mut registers as usize)?;
    if registers.cs != CODE_SEGMENT_64 {
        return Err(std::io::ErrorKind::Unsupported.into());
    }
    let memory = fs::OpenOptions::new().read(true).write(true).open(format!("/proc/{pid}/mem"))?;
    let word = |address| {
        let mut bytes = [0; 8];
        memory.read_exact_at(&mut bytes, address).map(|()| u64::from_le_bytes(bytes))
    };
    let old_argv = registers.rsp + 8;
    let (count, own_name) = (word(registers.rsp)?, word(old_argv)?);

    // The new pointers end where `argv[0]` was, and their strings lie below them.
    let argv = old_argv - (options.len() as u64 + 3) * 8;
    let mut free = argv;
    let mut place = |text: &[u8]| {
        free -= text.len() as u64 + 1;
        memory.write_all_at(&[text, b"\0"].concat(), free).map(|()| free)
    };
    let qemu = place(qemu.as_os_str().as_bytes())?;
    let mut pointers = vec![qemu];
    for option in options {
        pointers.push(place(option.as_bytes())?);
    }
    pointers.extend([place(b"-0")?, own_name, place(program.as_os_str().as_bytes())?]);
    memory.write_all_at(&pointers.into_iter().flat_map(u64::to_le_bytes).collect::<Vec<u8>>(), argv)?;
    memory.write_all_at(&CALL_EXECVE, registers.rip)?;
    (registers.rdi, registers.rsi, registers.rdx) = (qemu, argv, old_argv + (count + 1) * 8);
    ptrace(libc::PTRACE_SETREGS, pid, &raw const registers as usize)
}

fn ptrace(request: libc::c_uint, pid: pid_t, data: usize) -> Result<()> {
    // SAFETY: where `data` is an address, the callers give that of a live value of the type that the request takes.
    if unsafe { libc::ptrace(request as _, pid, 0usize, data) } == -1 { Err(Error::last_os_error()) } else { Ok(()) }
}

fn wait(pid: pid_t) -> Result<(pid_t, libc::c_int)> {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    match unsafe { libc::waitpid(pid, &raw mut status, libc::__WALL) } {
        -1 => Err(Error::last_os_error()),
        pid => Ok((pid, status)),
    }
}
