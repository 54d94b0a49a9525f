//! Who may read and write an install.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::access::Group;
use crate::error::{OnPath, Result};
use crate::files::Modes;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Permissions {
    pub group: Option<String>,
    pub umask: u32,
    /// Otherwise `umask` is the default, and a rebuild leaves an install as closed as it was.
    pub umask_is_given: bool,
    pub group_writable: bool,
    pub read_only: bool,
    pub set_gid: bool,
    pub sticky: bool,
}

impl Permissions {
    /// For what lies around the installs: the tree's folders, modules and records.
    pub fn modes(&self) -> Modes {
        Modes { umask: self.umask, set_gid: self.set_gid, sticky: self.sticky }
    }

    /// The group's number, if files can be given to it.
    pub fn group_id(&self) -> Result<Option<u32>> {
        self.group.as_deref().map(|name| Ok(Group::named(name)?.id)).transpose()
    }

    /// Whether some users may not read the install.
    pub fn is_restricted(&self) -> bool {
        self.group.is_some() || self.umask & 0o004 != 0
    }

    /// Gives `root` and everything below it their mode and group.
    pub fn apply(&self, root: &Path) -> Result<()> {
        self.apply_below(root, self.group_id()?)
    }

    fn apply_below(&self, path: &Path, group: Option<u32>) -> Result<()> {
        let meta = path.symlink_metadata().on("read", path)?;
        if group.is_some_and(|group| group != meta.gid()) {
            lchown(path, None, group).on("set the group of", path)?;
        }
        // An ACL that came from the tree's folders would let other groups in. Most files have none.
        let had_acl = group.is_some() && rustix::fs::lremovexattr(path, "system.posix_acl_access").is_ok();
        let mode = self.mode(&meta);
        if !meta.is_symlink() && (had_acl || meta.mode() & 0o7777 != mode) {
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).on("set the mode of", path)?;
        }
        if meta.is_dir() {
            for entry in path.read_dir().on("read", path)? {
                self.apply_below(&entry.on("read", path)?.path(), group)?;
            }
        }
        Ok(())
    }

    /// As under EasyBuild, a umask takes permissions away and gives none: only `group_writable` lets the group write.
    fn mode(&self, meta: &fs::Metadata) -> u32 {
        let when = |condition: bool, bits: u32| if condition { bits } else { 0 };
        let (folder, old) = (meta.is_dir(), meta.mode());
        let writers = 0o200 | when(self.group_writable, 0o020);
        let granted = 0o444 | when(folder || old & 0o100 != 0, 0o111) | when(folder || old & 0o200 != 0, writers);
        let denied = self.umask & !writers | when(self.group.is_some(), 0o007) | when(self.read_only, 0o222);
        granted & !denied | when(folder, old & 0o2000 | when(self.set_gid, 0o2000) | when(self.sticky, 0o1000))
    }
}

/// Closes a folder to all but its owner.
pub fn make_private(folder: &Path) -> Result<()> {
    let mode = folder.metadata().on("read", folder)?.mode();
    fs::set_permissions(folder, fs::Permissions::from_mode(mode & 0o7700)).on("set the mode of", folder)
}

/// Whether this user may do with `path` as its owner may.
pub fn is_mine(path: &Path) -> bool {
    let me = rustix::process::geteuid();
    path.symlink_metadata().is_ok_and(|meta| me.is_root() || meta.uid() == me.as_raw())
}
