//! What this process may use of the machine.

use std::fs;
use std::path::{Path, PathBuf};

use procfs::ProcessCGroup;
use procfs::process::Process;

use super::units::MIB;
use crate::env::Env;

/// What all builds of a run share.
#[derive(Clone, Debug)]
pub struct Budget {
    pub cores: usize,
    pub memory: u64,
    /// Devices, as `CUDA_VISIBLE_DEVICES` names them.
    pub gpus: Vec<String>,
}

impl Budget {
    /// The least of what the hardware, CPU affinity, cgroups and a surrounding batch job allow.
    pub fn detect(env: &Env) -> Self {
        let number = |name: &str| env.get(name)?.parse::<u64>().ok().filter(|&number| number > 0);
        // The standard library takes affinity and the cgroup's CPU quota into account.
        let usable = std::thread::available_parallelism().map_or(1, usize::from);
        let granted = number("SLURM_CPUS_PER_TASK").or(number("SLURM_CPUS_ON_NODE"));
        let granted_memory = number("SLURM_MEM_PER_NODE")
            .or_else(|| Some(number("SLURM_MEM_PER_CPU")?.saturating_mul(granted?)))
            .map(|megabytes| megabytes.saturating_mul(MIB));
        let system = rustix::system::sysinfo();
        let installed = system.totalram.saturating_mul(system.mem_unit.into());
        let groups = Process::myself().and_then(|own| own.cgroups()).map(|groups| groups.0).unwrap_or_default();
        let limits = [cgroup_memory(Path::new("/sys/fs/cgroup"), &groups), granted_memory];
        Self {
            cores: granted.map_or(usable, |granted| usable.min(granted as usize)),
            memory: limits.into_iter().flatten().fold(installed, u64::min),
            gpus: gpus(env),
        }
    }
}

/// The lowest memory limit of our cgroup and those above it.
fn cgroup_memory(mount: &Path, groups: &[ProcessCGroup]) -> Option<u64> {
    let mut files: Vec<PathBuf> = Vec::new();
    for group in groups {
        let (root, names) = match &group.controllers[..] {
            [] => (mount.to_owned(), &["memory.max", "memory.high"][..]),
            [only] if only == "memory" => (mount.join("memory"), &["memory.limit_in_bytes"][..]),
            _ => continue,
        };
        for folder in Path::new(group.pathname.trim_start_matches('/')).ancestors() {
            files.extend(names.iter().map(|name| root.join(folder).join(name)));
        }
    }
    files.iter().filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}

fn gpus(env: &Env) -> Vec<String> {
    if let Some(list) = env.get("CUDA_VISIBLE_DEVICES").or(env.get("_CONDOR_AssignedGPUs")) {
        let usable = |name: &&str| !name.is_empty() && !name.starts_with('-') && *name != "NoDevFiles";
        return list.split(',').map(str::trim).take_while(usable).map(str::to_owned).collect();
    }
    let devices = glob::glob("/dev/nvidia[0-9]*").map_or(0, Iterator::count);
    (0..devices).map(|index| index.to_string()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_up_counts() {
        let mount = tempfile::tempdir().unwrap();
        let write = |file: &str, text: &str| {
            crate::files::write_atomically(&mount.path().join(file), text.as_bytes(), 0o644).unwrap();
        };
        write("jobs/7/step/memory.max", "max\n");
        write("jobs/7/memory.max", "3000\n");
        write("jobs/memory.high", "9000\n");
        write("memory/old/memory.limit_in_bytes", "500\n");
        let limit = |text: &str| {
            let groups: procfs::ProcessCGroups = procfs::FromBufRead::from_buf_read(text.as_bytes()).unwrap();
            cgroup_memory(mount.path(), &groups.0)
        };
        assert_eq!(limit("0::/jobs/7/step\n"), Some(3000));
        assert_eq!(limit("3:cpu:/\n4:memory:/old\n0::/\n"), Some(500));
        assert_eq!(limit("0::/other\n"), None);
    }
}
