//! Who may read the files that ebb makes outside an install: sources, cache entries and images.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, chown};
use std::path::Path;

use crate::error::{Error, OnPath, Result};

const OTHERS: u32 = 0o007;

/// A group that files are closed to: its members and the owner can read them, and nobody else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub id: u32,
}

impl Group {
    /// Fails unless this user can give files to the group. A number will do for a name.
    pub fn named(name: &str) -> Result<Self> {
        let refuse = |why: String| Error::bad_option(why).help("`id` lists your groups");
        let id = look_up(name).or_else(|| name.parse().ok());
        let id = id.ok_or_else(|| refuse(format!("there is no group {name}")))?;
        let mut mine = rustix::process::getgroups().unwrap_or_default().into_iter().chain([rustix::process::getegid()]);
        if !rustix::process::geteuid().is_root() && !mine.any(|own| own.as_raw() == id) {
            return Err(refuse(format!("you are not in the group {name}")));
        }
        Ok(Self { name: name.to_owned(), id })
    }

    /// Gives a file or folder to the group, and takes away what others may do with it.
    pub fn close(&self, path: &Path) -> Result<()> {
        set_mode(path, path.metadata().on("read", path)?.mode() & 0o7777, Some(self))
    }
}

/// Who may read something. A copy of it, in a cache or an image, must be open to nobody else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Readers {
    All,
    Group(Group),
    Owner,
}

impl Readers {
    /// By the mode of the file or folder itself.
    pub fn of(path: &Path) -> Result<Self> {
        let meta = path.metadata().on("read", path)?;
        let needed = if meta.is_dir() { 0o1 } else { 0o4 };
        Ok(match meta.mode() {
            mode if mode & needed != 0 => Self::All,
            mode if mode >> 3 & needed != 0 => Self::of_group(&meta.gid().to_string()),
            _ => Self::Owner,
        })
    }

    /// Someone who is not in the group cannot give it a file, and so keeps the copy private.
    pub fn of_group(name: &str) -> Self {
        Group::named(name).map_or(Self::Owner, Self::Group)
    }

    /// Those who may read both.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::All, readers) | (readers, Self::All) => readers,
            (Self::Group(one), Self::Group(other)) if one.id == other.id => Self::Group(one),
            _ => Self::Owner,
        }
    }

    /// Gives `path` this mode, less what it allows anyone else.
    pub fn admit(&self, path: &Path, mode: u32) -> Result<()> {
        match self {
            Self::All => set_mode(path, mode, None),
            Self::Group(group) => set_mode(path, mode, Some(group)),
            Self::Owner => set_mode(path, mode & !0o077, None),
        }
    }
}

/// Gives `path` this mode. With a group, it also gives it to that group and keeps others out.
pub fn set_mode(path: &Path, mode: u32, group: Option<&Group>) -> Result<()> {
    let change = |mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).on("set the mode of", path);
    let Some(group) = group else { return change(mode) };
    chown(path, None, Some(group.id)).on(&format!("give the group {}", group.name), path)?;
    // An ACL that it inherited would let its users in. Most files have none, and many file systems know none.
    let _ = rustix::fs::removexattr(path, "system.posix_acl_access");
    change(mode & !OTHERS)?;
    // Some file systems accept both changes and make neither.
    let now = path.metadata().on("read", path)?;
    if now.gid() != group.id || now.mode() & OTHERS != 0 {
        return Err(Error::new(format!("cannot close {} to the group {}", path.display(), group.name))
            .detail("its file system does not keep groups and modes"));
    }
    Ok(())
}

pub fn is_open_to_all(path: &Path) -> bool {
    path.metadata().is_ok_and(|meta| meta.mode() & OTHERS != 0)
}

/// Opens a file for writing and keeps what it holds. A new one is its owner's alone until it gets its real mode.
pub fn open_private(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).mode(0o600).open(path)
}

fn look_up(name: &str) -> Option<u32> {
    let name = CString::new(name).ok()?;
    // Groups at large sites list thousands of members.
    let mut buffer = vec![0; 1 << 22];
    // SAFETY: every pointer is to a live local, and the buffer's length is passed with it.
    unsafe {
        let (mut group, mut found) = (std::mem::zeroed::<libc::group>(), std::ptr::null_mut());
        libc::getgrnam_r(name.as_ptr(), &mut group, buffer.as_mut_ptr(), buffer.len(), &mut found);
        (!found.is_null()).then_some(group.gr_gid)
    }
}
