//! The namespaces that a build runs in: no network, a read-only file system, and the new install at its real path.
//!
//! This guards against accidents. It is not made to hold a hostile build.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::process::{Pid, Signal, WaitOptions};
use rustix::thread::UnshareFlags;
use serde::{Deserialize, Serialize};

use super::workspace::{FIXED_ROOT, FIXED_TMP, Workspace};
use super::{Goal, Task};
use crate::easyblock::Library;
use crate::error::{OnPath, Result};
use crate::recipe::Value;
use crate::store::{Holder, make_places};

/// Programs expect to write here, so each build gets empty ones of its own.
const SHARED_TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Isolation {
    /// Shows the new install at its real path.
    pub holder: Option<Holder>,
    /// With `None`, only `holder` is mounted and all else is as outside.
    pub confinement: Option<Confinement>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confinement {
    pub network: bool,
    writable: Vec<PathBuf>,
    /// The build's own temporary folder, and the short path at which it appears too.
    tmp: (PathBuf, PathBuf),
    root: PathBuf,
    /// What must stay in sight of the shared temporary folders, because the job or the environment mentions it.
    visible: BTreeSet<PathBuf>,
}

impl Isolation {
    pub fn is_wanted(task: &Task) -> bool {
        task.options.sandbox && *task.job.recipe.param("sandbox") != Value::Bool(false) && task.goal != Goal::Rehearse
    }

    /// `holder` is for the new install, if there is to be one. `None` if the build is not to be confined, and its
    /// install is `in_place` already.
    pub fn of(
        task: &Task,
        workspace: &Workspace,
        holder: Option<Holder>,
        in_place: bool,
        binary: &Path,
    ) -> Result<Option<Self>> {
        if !Self::is_wanted(task) || task.goal == Goal::Prefetch {
            return Ok((!in_place).then_some(Self { holder, confinement: None }));
        }
        let (options, recipe) = (&task.options, &task.job.recipe);
        let (wants_network, mut writable) = super::part::access(&Library::new(&options.easyblock_paths)?, task)?;
        writable.extend([workspace.root.clone(), workspace.tmp.clone()]);
        writable.extend(options.sandbox_writable.iter().chain(&options.ccache).chain(&task.sharing.common).cloned());
        writable.iter().try_for_each(|folder| fs::create_dir_all(folder).on("create", folder))?;

        let env = crate::env::Env::current();
        let paths =
            writable.iter().map(PathBuf::as_path).chain([binary, &task.job.tree.software, &task.job.tree.modules]);
        let paths =
            paths.chain(task.files.iter().flat_map(|files| &files.sources).take(1).map(|file| file.path.as_path()));
        let real: Vec<_> = paths.flat_map(|path| [path.to_owned(), path.canonicalize().unwrap_or_default()]).collect();
        let mentions = serde_json::to_string(&(task, env, real)).on("write", "the job")?;
        let network = wants_network || options.sandbox_network || recipe.param("sandbox").as_str() == Some("network");
        let tmp = (workspace.tmp.clone(), workspace.short_tmp());
        let confinement = Confinement {
            network,
            writable,
            tmp,
            root: workspace.root.clone(),
            visible: mentioned_temporaries(&mentions),
        };
        Ok(Some(Self { holder, confinement: Some(confinement) }))
    }

    /// Moves this process, which must have one thread, into the namespaces. The error says what the kernel refused.
    /// Where it refuses only a network of the build's own, the rest is set up, and the answer is its reason.
    pub fn enter(&self) -> Result<Option<io::Error>, String> {
        let refused = |what: &'static str| move |cause: io::Error| format!("cannot {what} ({cause})");
        unshare_mounts().map_err(refused("make a mount namespace"))?;
        // A kernel without filters still gives a sandbox, which most folders need no filter for.
        let _ = super::unmapped::hide();
        let mut network_refusal = None;
        if let Some(confinement) = &self.confinement {
            if !confinement.network {
                network_refusal = unshare(UnshareFlags::NEWNET).err();
                if network_refusal.is_none() {
                    start_loopback().map_err(refused("start the build's loopback"))?;
                }
            }
            confinement.replace_temporaries().map_err(refused("mount temporary folders"))?;
            confinement
                .writable
                .iter()
                .try_for_each(|folder| bind(folder, folder))
                .map_err(refused("mount the build folder"))?;
        }
        if let Some(Holder { folder, covers, neighbours, .. }) = &self.holder {
            cover(covers, |_| bind(folder, covers).map(|()| neighbours.clone()))
                .map_err(refused("mount the install folder"))?;
        }
        if let Some(confinement) = &self.confinement {
            if Path::new(FIXED_ROOT).parent().is_some_and(Path::is_dir) {
                confinement.give_fixed_names().map_err(refused("give the build folder its fixed name"))?;
            }
            let open = confinement.writable.iter().chain(self.holder.iter().map(|holder| &holder.covers));
            protect_all_but(open).map_err(refused("make the file system read-only"))?;
            confinement.shorten_tmp().map_err(refused("mount the build's temporary folder"))?;
            own_processes().map_err(refused("start the build's first process"))?;
            // Otherwise a build by root could mount everything writable again.
            let _ = rustix::thread::remove_capability_from_bounding_set(rustix::thread::CapabilitySet::SYS_ADMIN);
        }
        Ok(network_refusal)
    }
}

/// The entries of the shared temporary folders that `text` names.
fn mentioned_temporaries(text: &str) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    for folder in SHARED_TEMPORARY {
        let prefix = format!("{folder}/");
        let rests: BTreeSet<&str> = text
            .match_indices(&prefix)
            .filter_map(|(at, _)| text[at + prefix.len()..].split(['/', '"']).next())
            .collect();
        for rest in rests {
            // A name may hold a space or a colon, or end at one.
            let ends =
                rest.match_indices([' ', ':', ',', ';', '\'', '\\', ')']).map(|(at, _)| at).take(8).chain([rest.len()]);
            let names = ends.map(|end| &rest[..end]).filter(|name| !["", ".", ".."].contains(name));
            found.extend(names.map(|name| Path::new(folder).join(name)).filter(|path| path.exists()));
        }
    }
    found
}

fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: only unsharing the file table can break other code's assumptions.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}

fn unshare_mounts() -> io::Result<()> {
    if unshare(UnshareFlags::NEWNS).is_err() {
        let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    // Mounts still come in, so that automounted file systems work, but ours do not go out.
    Ok(mount::mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?)
}

fn bind(from: &Path, to: &Path) -> io::Result<()> {
    Ok(mount::mount_bind_recursive(from, to)?)
}

/// Shows `stand_in` at `path` to this process, which must have one thread.
pub fn show_in_place_of(stand_in: &Path, path: &Path) -> io::Result<()> {
    fs::create_dir_all(stand_in).and_then(|()| unshare_mounts())?;
    let _ = super::unmapped::hide();
    bind(stand_in, path)
}

/// Lets `mount` put another folder over this one, and keeps the entries whose names it gives in sight. It gets a path
/// that still leads to the real folder.
fn cover(folder: &Path, mount: impl FnOnce(&Path) -> io::Result<Vec<PathBuf>>) -> io::Result<()> {
    let handle = rustix::fs::open(folder, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    let real = PathBuf::from(format!("/proc/self/fd/{}", handle.as_raw_fd()));
    for name in mount(&real)?.iter().filter(|name| !folder.join(name).is_symlink()) {
        // It may have gone in the meantime.
        bind(&real.join(name), &folder.join(name))
            .or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })?;
    }
    Ok(())
}

impl Confinement {
    fn give_fixed_names(&self) -> io::Result<()> {
        let folder = Path::new(FIXED_ROOT).parent().unwrap_or(Path::new("/"));
        cover(folder, |real| {
            mount::mount("tmpfs", folder, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, c"mode=755")?;
            let names = make_places(real, folder).map_err(io::Error::other)?;
            // Where the machine has such a name of its own, compilers are told to leave `__FILE__` alone.
            let _ = symlink(&self.tmp.0, FIXED_TMP).and_then(|()| symlink(&self.root, FIXED_ROOT));
            Ok(names)
        })
    }

    /// Where /tmp is the machine's own, the builder makes a link there, as it does without a sandbox.
    fn shorten_tmp(&self) -> io::Result<()> {
        let (tmp, short) = &self.tmp;
        if private_temporaries(&self.writable).any(|folder| short.starts_with(folder)) {
            fs::create_dir_all(short).and_then(|()| bind(tmp, short))?;
        }
        Ok(())
    }

    fn replace_temporaries(&self) -> io::Result<()> {
        let open = |path| Some((path, rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?));
        let held: Vec<(&PathBuf, _)> = self.visible.iter().filter_map(open).collect();
        for folder in private_temporaries(&self.writable) {
            mount::mount("tmpfs", folder, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, c"mode=1777")?;
        }
        for (path, handle) in held.iter().filter(|(path, _)| !path.exists()) {
            let source = PathBuf::from(format!("/proc/self/fd/{}", handle.as_raw_fd()));
            if source.is_dir() { fs::create_dir(path) } else { fs::write(path, "") }?;
            // Another program's file may have gone in the meantime.
            bind(&source, path)
                .or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })?;
        }
        Ok(())
    }
}

/// Tests and MPI need it.
fn start_loopback() -> io::Result<()> {
    let socket = std::os::unix::net::UnixDatagram::unbound()?;
    // SAFETY: the request is a zeroed `ifreq` with a terminated name, as this ioctl expects.
    let result = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_LOOPBACK | libc::IFF_RUNNING) as libc::c_short;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn private_temporaries(writable: &[PathBuf]) -> impl Iterator<Item = &'static Path> {
    SHARED_TEMPORARY
        .into_iter()
        .map(Path::new)
        .filter(|folder| folder.is_dir() && !writable.iter().any(|open| open == folder))
}

fn protect_all_but<'a>(open: impl Iterator<Item = &'a PathBuf>) -> io::Result<()> {
    let open: Vec<PathBuf> = open.cloned().collect();
    if set_read_only_below_root().is_err() {
        // Before Linux 5.12, one mount at a time. Those that refuse are out of this user's reach anyway.
        mount_points()?.iter().for_each(|point| drop(remount(point, true)));
    }
    let _ = remount(Path::new("/proc"), false);
    private_temporaries(&open).try_for_each(|folder| remount(folder, false))?;
    open.iter().try_for_each(|folder| remount(folder, false))
}

fn set_read_only_below_root() -> io::Result<()> {
    // `struct mount_attr`: what to set (MOUNT_ATTR_RDONLY), what to clear, propagation, user namespace.
    let attributes: [u64; 4] = [1, 0, 0, 0];
    let root = CString::from(c"/");
    // SAFETY: both pointers are to live values, and the size is that of the second.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            root.as_ptr(),
            libc::AT_RECURSIVE,
            &attributes,
            size_of_val(&attributes),
        )
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn mount_points() -> io::Result<Vec<PathBuf>> {
    // The crate's own reader stops at a name that is not UTF-8, and leaves a space escaped.
    let table = String::from_utf8_lossy(&fs::read("/proc/self/mountinfo")?).into_owned();
    let mounts = table.lines().filter_map(|line| procfs::process::MountInfo::from_line(line).ok());
    Ok(mounts.map(|mount| mount.mount_point.to_string_lossy().replace("\\040", " ").into()).collect())
}

/// A user namespace may only remount with the flags that the mount already has.
fn remount(point: &Path, read_only: bool) -> io::Result<()> {
    let kept = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    let old = MountFlags::from_bits_truncate(rustix::fs::statvfs(point)?.f_flag.bits() as u32) & kept;
    let protection = if read_only { MountFlags::RDONLY } else { MountFlags::empty() };
    Ok(mount::mount_remount(point, MountFlags::BIND | old | protection, "")?)
}

/// Goes on in a process namespace, so that the kernel ends every process of the build when we end, however we end.
/// Where that is refused, the worker still ends them.
fn own_processes() -> io::Result<()> {
    // Containers mask parts of /proc, and then the kernel refuses a new one. Without it, process ids would not match.
    let masked = mount_points()?
        .iter()
        .any(|point| point.starts_with("/proc") && point != Path::new("/proc") && !point.ends_with("binfmt_misc"));
    if masked || unshare(UnshareFlags::NEWPID).is_err() {
        return Ok(());
    }
    continue_in_child()?;
    // The kernel also refuses a /proc that treats access times otherwise than the machine's.
    let times = [MountFlags::empty(), MountFlags::NOATIME, MountFlags::STRICTATIME];
    let mut tries = times.into_iter().flat_map(|flag| [flag, flag | MountFlags::NODIRATIME]).map(|times| {
        mount::mount("proc", "/proc", "proc", MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC | times, None)
    });
    tries.find(|tried| tried.is_ok()).ok_or(io::ErrorKind::PermissionDenied)??;
    // The first process must reap orphans, which the builder cannot do while it waits for its own commands.
    continue_in_child()
}

/// Forks. The parent stays behind to wait, and exits when the child does.
fn continue_in_child() -> io::Result<()> {
    // SAFETY: this process has one thread.
    let child = match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => return Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?),
        child => Pid::from_raw(child),
    };
    loop {
        match rustix::process::wait(WaitOptions::empty()) {
            Ok(Some((ended, status))) if Some(ended) == child => std::process::exit(
                status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)).unwrap_or(1),
            ),
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(_) => std::process::exit(1),
        }
    }
}
