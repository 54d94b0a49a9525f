//! Putting a file into a source folder.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::record::{Record, private_path};
use super::watch::Watch;
use crate::access::{self, Group};
use crate::checksum::sha256;
use crate::error::{OnPath, Result};
use crate::event::Reporter;
use crate::files::Modes;

/// Makes `folder`, which lies in the source folder `root`. A private umask does not close the folders above `root`,
/// since a new prefix is among them.
pub fn make_folder(root: &Path, folder: &Path, modes: Modes) -> Result<()> {
    root.parent().map_or(Ok(()), |above| Modes { umask: modes.umask & 0o022, ..modes }.make_folders(above))?;
    modes.make_folders(folder)
}

/// The right to write one file of the source folder.
pub struct Claim {
    file: PathBuf,
    modes: Modes,
    /// `None` where the file system has no locks.
    lock: Option<File>,
}

impl Claim {
    /// `file` lies in the source folder `root`.
    pub fn take(root: &Path, file: &Path, modes: Modes, watch: &Watch, reporter: &dyn Reporter) -> Result<Self> {
        let path = private_path(file, "lock");
        let folder = path.parent().unwrap_or(file);
        let open = || OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&path);
        // Another user's lock file can still be locked for reading.
        let open = || open().or_else(|cause| File::open(&path).map_err(|_| cause)).on("write in", folder);
        let lock = make_folder(root, folder, modes)
            .and_then(|()| open())
            .map_err(|error| error.help("downloads go to the first folder of --sourcepath"))?;
        // Only its owner can change it, and has done so.
        let _ = lock.set_permissions(fs::Permissions::from_mode(modes.file()));
        let mut told = false;
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(_)) => return Ok(Self { file: file.to_owned(), modes, lock: None }),
                Err(TryLockError::WouldBlock) => {
                    let holder = fs::read_to_string(&path).unwrap_or_default();
                    if !told && holder != this_process() {
                        reporter.note(format!("waiting for {}, which is fetching {}", holder.trim(), file.display()));
                        told = true;
                    }
                    watch.sleep(Duration::from_millis(50))?;
                }
            }
        }
        let holder = this_process();
        let _ = lock.write_all_at(holder.as_bytes(), 0).and_then(|()| lock.set_len(holder.len() as u64));
        Ok(Self { file: file.to_owned(), modes, lock: Some(lock) })
    }

    /// Where the answer to one request grows until it is complete and checked. On some file systems a lock reaches
    /// only its own node, so nodes never share such a file; without any lock, not even threads do.
    pub fn partial(&self, request: &str) -> PathBuf {
        let owner = match self.lock {
            Some(_) => format!("{} on {}", rustix::process::getuid().as_raw(), this_node()),
            None => format!("{} {:?}", this_process(), std::thread::current().id()),
        };
        private_path(&self.file, &format!("{}.part", &sha256(format!("{owner} {request}"))[..12]))
    }

    /// Moves a checked file to its place. The record goes first: a file without one would pass as placed by hand.
    pub fn publish(&self, partial: &Path, file: &Path, record: &Record, group: Option<&Group>) -> Result<()> {
        File::open(partial).and_then(|data| data.sync_data()).on("write", partial)?;
        access::set_mode(partial, self.modes.file(), group)?;
        self.modes.make_folders(Record::path(file).parent().unwrap_or(file))?;
        record.write(file, self.modes.file())?;
        fs::rename(partial, file).on("write", file)
    }
}

fn this_node() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

fn this_process() -> String {
    format!("process {} on {}\n", std::process::id(), this_node())
}

/// Renames a file that is in the way, and gives its new path.
pub fn set_aside(file: &Path, sha256: &str) -> Result<PathBuf> {
    let aside = file.with_added_extension(format!("bad-{}", &sha256[..8]));
    fs::rename(file, &aside).on("set aside", file)?;
    Ok(aside)
}
