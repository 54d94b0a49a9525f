//! The folder that holds archives on their way in and out.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::error::{OnPath, Result};
use crate::files;
use crate::process::Status;

const START: &str = "cache-";
const END: &str = ".tar.zst";
/// Nothing tells whether a run on another node is alive, but no restore takes this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

pub struct Scratch {
    folder: PathBuf,
    swept: Once,
}

impl Scratch {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, swept: Once::new() }
    }

    /// A file that goes with its process, however that ends.
    pub fn unnamed(&self) -> Result<File> {
        fs::create_dir_all(&self.folder).and_then(|()| tempfile::tempfile_in(&self.folder)).on("write in", &self.folder)
    }

    /// A private file that another process can open: `cache-NODE-PID-RANDOM.tar.zst`.
    pub fn named(&self) -> Result<NamedTempFile> {
        let start = format!("{}{}-", start_on_this_node(), std::process::id());
        let create = |()| tempfile::Builder::new().prefix(&start).suffix(END).tempfile_in(&self.folder);
        fs::create_dir_all(&self.folder).and_then(create).on("write in", &self.folder)
    }

    /// Removes what killed runs left. A colleague's leftovers may have to stay.
    pub fn sweep(&self) {
        self.swept.call_once(|| {
            for file in files::list(&self.folder).into_iter().filter(|file| is_abandoned(file)) {
                let _ = fs::remove_file(file);
            }
        });
    }
}

fn start_on_this_node() -> String {
    format!("{START}{}-", rustix::system::uname().nodename().to_string_lossy().replace(['-', '/'], "_"))
}

fn is_abandoned(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    if !name.starts_with(START) || !name.ends_with(END) {
        return false;
    }
    match name.strip_prefix(&start_on_this_node()).and_then(|rest| rest.split('-').next()?.parse().ok()) {
        Some(pid) => Status::of(pid).is_none_or(|process| process.ended),
        None => {
            let age = file.metadata().ok().and_then(|meta| meta.modified().ok()?.elapsed().ok());
            age.is_some_and(|age| age > ABANDONED_AFTER)
        }
    }
}
