//! The folders of one build. Their paths are the same on every rebuild, since compile caches key on them.
//! The wrappers know any build's folders by their names; see `build_folder_of`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::relay::Parent;
use super::{Goal, Task};
use crate::checksum::sha256;
use crate::error::{OnPath, Result};
use crate::event::Reporter;
use crate::files::{copy_all, is_present, list, remove_all, write_atomically};
use crate::recipe::Component;
use crate::store::{is_mine, make_private, timestamp};

/// What compilers write in place of `root` and `tmp`, so that their output is the same wherever it is built. The sandbox
/// makes both links, since tests find their data by `__FILE__`. Outside it, only root could put something there.
pub const FIXED_ROOT: &str = "/usr/src/ebb";
pub const FIXED_TMP: &str = "/usr/src/ebb-tmp";
/// Made in `root` when a build ends and its folder stays.
const LEFT: &str = ".ended";
/// Hatchling and maturin read the `.gitignore` files above a source by themselves, and leave what those name out of the
/// package. This one overrules them, and keeps Hatchling's own rule against bytecode.
const IGNORE_NO_SOURCE: &str = "!*\n*.py[cdo]\n";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workspace {
    pub root: PathBuf,
    /// Where the main package and bundle components are unpacked.
    pub builddir: PathBuf,
    /// Commands know it by the name that `short_tmp` gives.
    pub tmp: PathBuf,
    pub log: PathBuf,
    pub installdir: PathBuf,
    pub download_cache: PathBuf,
}

impl Workspace {
    /// Another name for the temporary folder. Programs put sockets there, whose paths may have 107 bytes.
    pub fn short_tmp(&self) -> PathBuf {
        format!("/tmp/ebb-{}", &sha256(self.tmp.as_os_str().as_encoded_bytes())[..12]).into()
    }

    pub fn of(task: &Task) -> Self {
        let (job, name) = (&task.job, &task.job.recipe.main.name);
        let installdir = job.installdir();
        // Trees may share a build folder, and only an install's own lease guards this one.
        let id = &sha256(format!("{} {}", installdir.display(), task.goal == Goal::Prefetch))[..8];
        let root =
            task.options.buildpath.join(format!("{name}-{}-{}-{id}", job.recipe.full_version(), job.target.name));
        let letter: String = name.to_lowercase().chars().take(1).collect();
        let downloads = format!("downloads-{}", job.recipe.full_version());
        Self {
            builddir: if job.recipe.param("buildininstalldir").is_true() && task.goal != Goal::Prefetch {
                installdir.clone()
            } else {
                root.join("source")
            },
            tmp: match &task.options.site.tmpdir {
                Some(folder) => folder.join(format!("ebb-{}-{id}", rustix::process::geteuid().as_raw())),
                None => task.options.buildpath.join(format!(".{id}")),
            },
            log: root.join("build.log"),
            download_cache: task.options.sourcepath.join(letter).join(name).join(downloads),
            root,
            installdir,
        }
    }

    /// For goals that build nothing and need no write access to the site's folders. `builddir` is only to be shown.
    pub fn temporary(task: &Task) -> Result<Self> {
        let folder = task.options.site.tmpdir.clone().filter(|own| own.is_dir()).unwrap_or_else(std::env::temp_dir);
        let root = tempfile::Builder::new().prefix("ebb-").tempdir_in(&folder).on("create a folder in", folder)?.keep();
        Ok(Self { tmp: root.with_added_extension("tmp"), log: root.join("check.log"), root, ..Self::of(task) })
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub fn wrappers(&self) -> PathBuf {
        self.root.join("wrappers")
    }

    pub fn extension_folder(&self, number: usize, name: &str) -> PathBuf {
        self.root.join("extensions").join(format!("{number}-{name}"))
    }

    /// A link to the folder that an extension's build ended in.
    pub fn extension_end(&self, extension: &Component) -> PathBuf {
        self.root.join("extensions").join(format!(".{}-{}", extension.name.replace('/', "_"), extension.version))
    }

    /// Present once the `prefetch` steps have run for these very sources.
    pub fn prefetch_marker(&self, task: &Task) -> PathBuf {
        let sources: Vec<_> = task
            .files
            .iter()
            .flat_map(|files| files.sources.iter().chain(&files.patches))
            .map(|file| &file.sha256)
            .collect();
        let parts: Vec<_> = task.job.recipe.parts().collect();
        self.download_cache.join(format!(".complete-{}", &sha256(format!("{parts:?}{sources:?}"))[..16]))
    }

    pub fn create(&self, task: &Task) -> Result<()> {
        let permissions = task.permissions();
        for folder in [&self.root, &self.tmp] {
            permissions.modes().make_folders(folder.parent().unwrap_or(folder))?;
            std::fs::create_dir_all(folder).on("create", folder)?;
            if permissions.is_restricted() {
                make_private(folder)?;
            }
        }
        Ok(())
    }

    /// Makes what commands expect in `root`, once that is cleared.
    pub fn furnish(&self) -> Result<()> {
        std::fs::create_dir_all(self.home()).on("create", self.home())?;
        write_atomically(&self.root.join(".gitignore"), IGNORE_NO_SOURCE.as_bytes(), 0o644)
    }

    /// Notes the time, so that the next build can tell which files people have edited since.
    pub fn leave(&self) {
        super::edits::note_end(self);
        // A full disk has been reported, and the log's time will do.
        let _ = write_atomically(&self.root.join(LEFT), b"", 0o644);
    }

    /// Saves what people have done in the folders of an earlier build, before this one uses them.
    pub fn take_over(&self, task: &Task) -> Result<()> {
        let aside = |folder: &Path, role: &str| folder.with_added_extension(format!("{role}-{}", timestamp()));
        for folder in [&self.root, &self.tmp].into_iter().filter(|folder| is_present(folder) && !is_mine(folder)) {
            let kept = aside(folder, "kept");
            std::fs::rename(folder, &kept)
                .on("move aside another user's", folder)
                .map_err(|error| error.help("ask its owner to remove it, or build elsewhere with --buildpath"))?;
            Parent.note(format!("another user's {} is now {}", folder.display(), kept.display()));
        }
        let (edited, kept) = (self.edited_files(), aside(&self.root, "edits"));
        if edited.is_empty() {
            return Ok(());
        }
        std::fs::create_dir_all(&kept).on("create", &kept)?;
        if task.permissions().is_restricted() {
            make_private(&kept)?;
        }
        edited.iter().try_for_each(|file| copy_all(&self.root.join(file), &kept.join(file), false))?;
        Parent.warn(format!(
            "the build starts from the recipe again; the files that were changed in its folder are kept in {}",
            kept.display()
        ));
        // A resumed build would go on in these sources.
        if edited.iter().any(|file| self.root.join(file).starts_with(&self.builddir)) {
            remove_all(&self.builddir)?;
        }
        remove_all(&self.root.join(LEFT))
    }

    /// The files below `root` that changed after the last build ended.
    pub(super) fn edited_files(&self) -> Vec<PathBuf> {
        edited_below(&self.root, &self.log)
    }

    /// Removes what an earlier build left.
    pub fn clear(&self) -> Result<()> {
        empty(&self.root).and_then(|()| empty(&self.tmp))
    }

    pub fn remove(&self) -> Result<()> {
        // Only a build without a sandbox leaves this link.
        let _ = std::fs::remove_file(self.short_tmp());
        remove_all(&self.tmp).and_then(|()| remove_all(&self.root))
    }
}

fn edited_below(root: &Path, log: &Path) -> Vec<PathBuf> {
    let changed_at = |path: &Path| path.symlink_metadata().ok().map(|meta| (meta.ctime(), meta.ctime_nsec()));
    // A build that was killed may have worked on for a while after its last line of output.
    let by_log = || changed_at(log).map(|(seconds, rest)| (seconds + 60, rest));
    let left = changed_at(&root.join(LEFT)).filter(|left| Some(*left) >= changed_at(log));
    let Some(ended) = left.or_else(by_log) else { return Vec::new() };
    let entries = walkdir::WalkDir::new(root).into_iter().filter_entry(|entry| entry.path() != root.join("home"));
    let edited =
        entries.flatten().filter(|entry| entry.file_type().is_file() && changed_at(entry.path()) > Some(ended));
    edited.filter_map(|entry| entry.path().strip_prefix(root).ok().map(Path::to_owned)).collect()
}

/// Whether a folder is that of a build of ebb's which has ended, and in which nobody has changed anything since.
pub fn is_ended_and_untouched(root: &Path) -> bool {
    let (log, written) = (root.join("build.log"), |path: &Path| path.metadata().and_then(|meta| meta.modified()).ok());
    log.is_file() && written(&root.join(LEFT)) >= written(&log) && edited_below(root, &log).is_empty()
}

/// Leaves the folder itself, which may be a mount point.
pub fn empty(folder: &Path) -> Result<()> {
    list(folder).iter().try_for_each(|entry| remove_all(entry))
}
