//! Lets programs copy files in a user namespace that has no numbers for the groups of those files.
//!
//! An ordinary user's namespace knows one user and one group. The files of a set-gid folder then seem to belong to
//! `nogroup`, and an ACL to name the group -1. `patch`, `cp -a` and their kin give such values back to the kernel, which
//! refuses them. So a change to `nogroup` succeeds and does nothing, and extended attributes look unsupported, as on NFS.
//! New files still inherit their folder's real group and ACL.

use std::fs;
use std::io;
use std::mem::offset_of;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long, seccomp_data, sock_filter};

/// The kernel's `AUDIT_ARCH_*`. Calls of another ABI, as from a 32-bit installer, have other numbers and pass.
const ABI: u32 = cfg_select! {
    target_arch = "x86_64" => 0xc000_003e,
    target_arch = "aarch64" => 0xc000_00b7,
    target_arch = "riscv64" => 0xc000_00f3,
    all(target_arch = "powerpc64", target_endian = "little") => 0xc000_0015,
    _ => 0,
};

/// Each call that changes a file's group, and which of its arguments the group is.
const GROUP_CHANGES: &[(c_long, usize)] = &[
    (libc::SYS_fchown, 2),
    (libc::SYS_fchownat, 3),
    #[cfg(any(target_arch = "x86_64", target_arch = "powerpc64"))]
    (libc::SYS_chown, 2),
    #[cfg(any(target_arch = "x86_64", target_arch = "powerpc64"))]
    (libc::SYS_lchown, 2),
];

const ATTRIBUTE_CALLS: [c_long; 12] = [
    libc::SYS_getxattr,
    libc::SYS_lgetxattr,
    libc::SYS_fgetxattr,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_listxattr,
    libc::SYS_llistxattr,
    libc::SYS_flistxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
];

/// Applies to this process, which must have one thread, and to all that it starts.
pub fn hide() -> io::Result<()> {
    // A kernel without user namespaces has no such file.
    let map = fs::read_to_string("/proc/self/gid_map").unwrap_or_default();
    if !matches!(map.split_whitespace().collect::<Vec<_>>()[..], [_, _, "1"]) {
        return Ok(());
    }
    let nogroup = fs::read_to_string("/proc/sys/kernel/overflowgid")?.trim().parse().map_err(io::Error::other)?;
    let mut filter = filter(nogroup);
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // Without the flag, kernels before 5.16 slow a filtered process down to guard it against speculation.
    let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW);
    // SAFETY: `program` points at the live filter and has its length.
    match unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &program) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

fn filter(nogroup: u32) -> Vec<sock_filter> {
    let instruction = |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: usize| instruction(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
    let skip_unless = |value: u32, count: u8| instruction(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count);
    let answer = |errno: i32| instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | errno as u32, 0, 0);
    let allow = instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0);

    let mut rules = vec![load(offset_of!(seccomp_data, nr))];
    for call in ATTRIBUTE_CALLS {
        rules.extend([skip_unless(call as u32, 1), answer(libc::EOPNOTSUPP)]);
    }
    for &(call, argument) in GROUP_CHANGES {
        let group = offset_of!(seccomp_data, args) + 8 * argument;
        rules.extend([skip_unless(call as u32, 4), load(group), skip_unless(nogroup, 1), answer(0), allow]);
    }
    [vec![load(offset_of!(seccomp_data, arch)), skip_unless(ABI, rules.len() as u8)], rules, vec![allow]].concat()
}
