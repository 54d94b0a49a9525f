//! Reads from qemu's log where an emulated program raised SIGILL.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

/// The log of one start of qemu. The processes that it forks write to the same file.
pub struct SignalLog {
    pub path: PathBuf,
    reader: Option<BufReader<File>>,
    /// The addresses whose bytes no process has given yet.
    pending: Vec<u64>,
}

impl SignalLog {
    pub fn new(path: PathBuf) -> Self {
        Self { path, reader: None, pending: Vec::new() }
    }

    /// The bytes at each address that has trapped since the last call, from the memory of `pid`, which is about to end.
    pub fn trapped_in(&mut self, pid: libc::pid_t) -> Vec<Vec<u8>> {
        const LONGEST_INSTRUCTION: usize = 15;
        self.reader = self.reader.take().or_else(|| File::open(&self.path).ok().map(BufReader::new));
        let lines = self.reader.iter_mut().flat_map(|reader| reader.split(b'\n').map_while(Result::ok));
        self.pending.extend(lines.filter_map(|line| address_in(&String::from_utf8_lossy(&line))));

        let Ok(memory) = File::open(format!("/proc/{pid}/mem")) else { return Vec::new() };
        let mut found = Vec::new();
        self.pending.retain(|address| {
            let mut bytes = [0; LONGEST_INSTRUCTION];
            memory.read_at(&mut bytes, *address).map(|length| found.push(bytes[..length].to_vec())).is_err()
        });
        found
    }
}

/// The line is `--- SIGILL {si_signo=SIGILL, si_code=2, si_addr=0x0000004000001187} ---`.
fn address_in(line: &str) -> Option<u64> {
    let digits = line.split_once("--- SIGILL {")?.1.split_once("si_addr=0x")?.1.split_once('}')?.0;
    u64::from_str_radix(digits, 16).ok()
}
