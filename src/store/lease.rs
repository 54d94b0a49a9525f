//! Leases between runs, on any machines that share a folder. They need no `flock`, which often reaches only one node.
//!
//! A holder keeps one file in `STATE/locks` that lists what it changes and what it uses, and touches it every second.
//! To take a lease, a run adds its file and then looks for one that conflicts, so of two that race, at least one sees
//! the other and steps back. A run takes all that it needs or nothing, and so no two can wait for each other.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant, SystemTime};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW};
use serde::{Deserialize, Serialize};

use super::tree::{Tree, state_of};
use crate::error::{Error, OnPath, Result};
use crate::event::{Cancel, Reporter};
use crate::files::{Modes, list};
use crate::process::Status;
use crate::recipe::{InstallId, ModuleName};

const RENEWAL: Duration = Duration::from_secs(1);
/// A lease that was not renewed for this long, by the file system's clock, has run out.
const TERM: Duration = Duration::from_secs(120);
/// Some file systems take a file's time from the node that wrote it, so a lease is also watched for this long.
const WATCH: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);
const FORMAT: u32 = 1;

/// What a run wants in one folder. Many may use a name at once, and one who changes it excludes all others.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Claim {
    #[serde(skip)]
    folder: PathBuf,
    changes: BTreeSet<String>,
    uses: BTreeSet<String>,
}

impl Claim {
    /// `state` is the folder whose `locks` the lease lies in.
    pub fn changing(state: &Path, name: &str) -> Self {
        Self { folder: state.join("locks"), changes: [name.to_owned()].into(), ..Self::default() }
    }

    /// Keeps others from replacing an install. Someone who may not write there only waits until nobody does.
    pub fn using(software: &Path, install: &InstallId) -> Self {
        Self { folder: state_of(software).join("locks"), uses: [install.to_string()].into(), ..Self::default() }
    }

    /// For replacing or removing an install, and its module in this tree.
    pub fn for_install(tree: &Tree, install: &InstallId) -> [Self; 2] {
        [tree.state(), tree.module_state()].map(|state| Self::changing(&state, install.as_str()))
    }

    /// All aliases of one software share a file, so its writers must take turns.
    pub fn for_aliases(tree: &Tree, module: &ModuleName) -> Self {
        Self::changing(
            &tree.module_state(),
            &format!("aliases of {}", module.short.split('/').next().unwrap_or_default()),
        )
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        !self.changes.is_disjoint(&other.changes)
            || !self.changes.is_disjoint(&other.uses)
            || !self.uses.is_disjoint(&other.changes)
    }
}

/// The content of a lease's file.
#[derive(Serialize, Deserialize)]
struct Holder {
    format: u32,
    user: String,
    host: String,
    /// The process that the user started.
    run: u32,
    /// Where `pid` means what it says: one boot of one kernel, and one namespace of it.
    processes: String,
    pid: u32,
    /// With `pid`, tells a process from a later one of the same number.
    started: Option<u64>,
    #[serde(flatten)]
    claim: Claim,
}

impl Holder {
    fn me(run: u32, claim: Claim) -> Self {
        let (pid, (user, host)) = (std::process::id(), crate::platform::user_and_host());
        Self { format: FORMAT, user, host, run, processes: own_processes(), pid, started: start_time(pid), claim }
    }

    /// Whether it is alive, if this process can see that.
    fn is_alive(&self) -> Option<bool> {
        let is_near = self.host == crate::platform::user_and_host().1 && self.processes == own_processes();
        let pid = rustix::process::Pid::from_raw(self.pid.try_into().ok()?).filter(|_| is_near)?;
        match Status::of(self.pid) {
            Some(status) => Some(!status.ended && Some(status.started) == self.started),
            // A machine may hide other users' processes.
            None => (rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::SRCH)).then_some(false),
        }
    }
}

fn own_processes() -> String {
    let boot = procfs::sys::kernel::random::boot_id().unwrap_or_default();
    format!("{boot} {}", fs::read_link("/proc/self/ns/pid").unwrap_or_default().display())
}

fn start_time(pid: u32) -> Option<u64> {
    Status::of(pid).map(|status| status.started)
}

pub struct Lease {
    files: Vec<PathBuf>,
    lost: Arc<AtomicBool>,
    _renewal: Option<mpsc::Sender<()>>,
}

impl Lease {
    /// Someone who is building in the tree whose state this is.
    pub fn any_holder(state: &Path) -> Option<String> {
        let holder_of = |file: PathBuf| {
            let holder: Holder = serde_json::from_slice(&fs::read(&file).ok()?).ok()?;
            let is_renewed = || file.metadata().ok()?.modified().ok().map(|at| at.elapsed().unwrap_or_default() < TERM);
            let is_held = holder.is_alive().or_else(is_renewed)?;
            is_held.then(|| format!("{} runs process {} on {}", holder.user, holder.run, holder.host))
        };
        list(&state.join("locks")).into_iter().find_map(holder_of)
    }

    /// Takes all of `claims` for the user's process `run`, or none of them and says who is in the way.
    pub fn try_take(claims: &[Claim], modes: Modes, run: u32) -> Result<Result<Self, String>> {
        let claims = by_folder(claims);
        let mut lease = Self { files: Vec::new(), lost: Arc::default(), _renewal: None };
        // Those who only wait would otherwise keep getting in each other's way.
        if let Some(holder) = claims.iter().find_map(|claim| obstacle(claim, &lease.files)) {
            return Ok(Err(holder));
        }
        for claim in &claims {
            lease.files.extend(announce(claim, modes, run)?);
        }
        lease.keep_renewing()?;
        Ok(claims.iter().find_map(|claim| obstacle(claim, &lease.files)).map_or(Ok(lease), Err))
    }

    /// Tries until it has the lease, and tells `waiting` of each new holder. Gives `None` once it is `needless`.
    pub fn wait_unless(
        claims: &[Claim],
        modes: Modes,
        run: u32,
        mut waiting: impl FnMut(&str),
        needless: impl Fn() -> bool,
    ) -> Result<Option<Self>> {
        let mut announced = String::new();
        loop {
            match Self::try_take(claims, modes, run)? {
                Ok(lease) => return Ok(Some(lease)),
                Err(_) if needless() => return Ok(None),
                Err(holder) if holder == announced => {}
                Err(holder) => {
                    waiting(&holder);
                    announced = holder;
                }
            }
            // Two who stepped back for each other must not try again in step.
            let jitter = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.subsec_micros() % 1000);
            std::thread::sleep(POLL + POLL * jitter / 1000);
        }
    }

    /// Takes the lease for this process, however long that takes.
    pub fn wait(claims: &[Claim], modes: Modes, reporter: &dyn Reporter, cancel: &Cancel) -> Result<Self> {
        let waiting = |holder: &str| reporter.note(format!("waiting for {holder}"));
        let lease = Self::wait_unless(claims, modes, std::process::id(), waiting, || cancel.is_requested())?;
        lease.ok_or_else(Error::interrupted)
    }

    fn keep_renewing(&mut self) -> Result<()> {
        let (files, lost, (renewal, ended)) = (self.files.clone(), self.lost.clone(), mpsc::channel());
        let renew = move || {
            while ended.recv_timeout(RENEWAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                // Any other failure may pass, and `prove` has the last word.
                let is_gone = |file: &PathBuf| touch(file).is_err_and(|cause| cause.kind() == ErrorKind::NotFound);
                lost.fetch_or(files.iter().any(is_gone), Ordering::SeqCst);
            }
        };
        std::thread::Builder::new().spawn(renew).on("start a thread for", "a lease")?;
        self._renewal = Some(renewal);
        Ok(())
    }

    /// Whether a renewal found that another run has taken over.
    pub fn is_lost(&self) -> bool {
        self.lost.load(Ordering::SeqCst)
    }

    /// Renews it now. After this nobody can take it over for a whole term.
    pub fn prove(&self) -> Result<()> {
        match self.files.iter().find(|file| self.is_lost() || touch(file).is_err()) {
            None => Ok(()),
            Some(file) => Err(Error::new("this run lost its lease, so it publishes nothing")
                .detail(format!("{} is gone: another run took it over, or someone removed it", file.display()))
                .help("that happens when a node is frozen or cut off for minutes; run the command again")),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // One that stays is taken over, since its holder is dead.
        self.files.iter().for_each(|file| drop(fs::remove_file(file)));
    }
}

/// One claim for each folder.
fn by_folder(claims: &[Claim]) -> Vec<Claim> {
    let mut merged: Vec<Claim> = Vec::new();
    for claim in claims {
        match merged.iter_mut().find(|known| known.folder == claim.folder) {
            Some(known) => {
                known.changes.extend(claim.changes.iter().cloned());
                known.uses.extend(claim.uses.iter().cloned());
            }
            None => merged.push(claim.clone()),
        }
    }
    merged
}

/// Adds the claim's file. On a full disk it may be empty or absent, so that an uninstall can still make room.
fn announce(claim: &Claim, modes: Modes, run: u32) -> Result<Option<PathBuf>> {
    let folder = &claim.folder;
    let content = serde_json::to_vec(&Holder::me(run, claim.clone())).on("write in", folder)?;
    let is_full = |cause: &std::io::Error| matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
    let only_uses = claim.changes.is_empty();
    if !only_uses {
        // Any builder of the tree may have to take a dead one's lease away.
        modes.make_folders(folder.ancestors().nth(2).unwrap_or(folder))?;
        Modes { sticky: false, ..modes }.make_folders(folder)?;
    }
    let label = claim.changes.first().map_or("user".to_owned(), |name| name.replace('/', "@"));
    let (prefix, mode) = (format!("{}.", label.chars().take(50).collect::<String>()), 0o644);
    let mut builder = tempfile::Builder::new();
    let mut draft = match builder.prefix(&prefix).rand_bytes(12).suffix(".draft").tempfile_in(folder) {
        Err(cause) if only_uses || is_full(&cause) => return Ok(None),
        other => other.on("write in", folder)?,
    };
    draft.as_file().set_permissions(fs::Permissions::from_mode(mode)).on("write in", folder)?;
    draft
        .write_all(&content)
        .or_else(|cause| if is_full(&cause) { Ok(()) } else { Err(cause) })
        .on("write in", folder)?;
    // NFS sends the content when the file is closed.
    let draft = draft.into_temp_path();
    let path = draft.with_extension("lease");
    draft.persist(&path).on("write", &path)?;
    Ok(Some(path))
}

/// Who holds a live lease that conflicts with `claim`. Dead ones that do are taken away.
fn obstacle(claim: &Claim, own: &[PathBuf]) -> Option<String> {
    let is_own = |path: &Path| own.iter().any(|file| file.file_stem() == path.file_stem());
    let is_lease = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "lease" || ending == "taken");
    list(&claim.folder).into_iter().filter(|path| is_lease(path) && !is_own(path)).find_map(|path| {
        let holder: Option<Holder> = match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return None,
            content => content.ok().and_then(|content| serde_json::from_slice(&content).ok()),
        };
        let is_alive = holder.as_ref().and_then(Holder::is_alive);
        if is_alive == Some(false) {
            let _ = fs::remove_file(&path);
            return None;
        }
        // One that cannot be read may be about anything.
        let conflicts = holder.as_ref().is_none_or(|holder| holder.claim.conflicts_with(claim));
        (conflicts && (is_alive == Some(true) || !has_run_out(&path))).then(|| match holder {
            Some(Holder { user, host, run, .. }) => format!("{user} on {host} (pid {run})"),
            None => format!("the holder of {}", path.display()),
        })
    })
}

/// Takes the lease away if so. Its holder then fails to renew it, however late it wakes.
fn has_run_out(path: &Path) -> bool {
    let Some(renewed) = renewed_at(path) else { return !crate::files::is_present(path) };
    let now = path.parent().and_then(file_system_time).unwrap_or_else(SystemTime::now);
    // A time far ahead is a dead node's, or the watch will see it change.
    if now.duration_since(renewed).unwrap_or_else(|ahead| ahead.duration()) < TERM {
        return false;
    }
    let watched = Instant::now();
    while watched.elapsed() < WATCH {
        std::thread::sleep(POLL);
        if renewed_at(path) != Some(renewed) {
            return false;
        }
    }
    let taken = path.with_extension("taken");
    match fs::rename(path, &taken) {
        // It was renewed in the last moment.
        Ok(()) if renewed_at(&taken) != Some(renewed) => fs::rename(&taken, path).is_err(),
        Ok(()) => fs::remove_file(&taken).is_ok(),
        // Someone who may not write here only wanted to know.
        Err(cause) => cause.kind() != ErrorKind::NotFound,
    }
}

/// Opening the file makes NFS ask its server.
fn renewed_at(path: &Path) -> Option<SystemTime> {
    File::open(path).ok()?.metadata().ok()?.modified().ok()
}

fn file_system_time(folder: &Path) -> Option<SystemTime> {
    tempfile::Builder::new().suffix(".draft").tempfile_in(folder).ok()?.as_file().metadata().ok()?.modified().ok()
}

/// Leaves it to the file system to say what time it is.
fn touch(path: &Path) -> std::io::Result<()> {
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    Ok(rustix::fs::utimensat(CWD, path, &Timestamps { last_access: now, last_modification: now }, AtFlags::empty())?)
}
