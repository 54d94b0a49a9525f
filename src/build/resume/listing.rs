//! What an unfinished install holds, in enough detail to tell what has changed since.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use percent_encoding::{CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};

use crate::store::PROGRESS;

/// A path below the install, as text: `%` and bytes outside ASCII are written `%XX`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Name(String);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Stamp {
    Folder,
    /// The size, and the seconds and nanoseconds of the last change. No program can set that time back.
    File(u64, i64, i64),
}

pub type Listing = BTreeMap<Name, Stamp>;

/// The new stamp of each path that differs, or `None` if it is gone.
pub type Changes = BTreeMap<Name, Option<Stamp>>;

impl Name {
    pub fn of(relative: &Path) -> Self {
        const ESCAPED: &percent_encoding::AsciiSet = &CONTROLS.add(b'%');
        Self(percent_encode(relative.as_os_str().as_encoded_bytes(), ESCAPED).to_string())
    }

    pub fn path(&self) -> PathBuf {
        OsString::from_vec(percent_decode_str(&self.0).collect()).into()
    }

    fn parent(&self) -> Option<Self> {
        self.0.rsplit_once('/').map(|(parent, _)| Self(parent.to_owned()))
    }
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let meta = path.symlink_metadata().ok()?;
        Some(if meta.is_dir() { Self::Folder } else { Self::File(meta.len(), meta.ctime(), meta.ctime_nsec()) })
    }
}

/// Lists the install, less the journal and all at or below `except`. It follows no link.
pub fn scan(installdir: &Path, except: &[&Name]) -> Listing {
    let except: HashSet<PathBuf> =
        except.iter().map(|name| name.path()).chain([PROGRESS.into()]).map(|path| installdir.join(path)).collect();
    let walk = walkdir::WalkDir::new(installdir).min_depth(1).into_iter();
    let entries = walk.filter_entry(|entry| !except.contains(entry.path())).flatten();
    let listed = |path: &Path| Some((Name::of(path.strip_prefix(installdir).ok()?), Stamp::of(path)?));
    entries.filter_map(|entry| listed(entry.path())).collect()
}

pub fn changes(old: &Listing, new: &Listing) -> Changes {
    let gone = old.keys().filter(|name| !new.contains_key(name)).map(|name| (name.clone(), None));
    let different = new.iter().filter(|(name, stamp)| old.get(name) != Some(stamp));
    gone.chain(different.map(|(name, stamp)| (name.clone(), Some(*stamp)))).collect()
}

/// The paths that are new, less those inside a new folder.
pub fn added(old: &Listing, changes: &Changes) -> Vec<Name> {
    let is_topmost = |name: &Name| name.parent().is_none_or(|parent| old.contains_key(&parent));
    changes.keys().filter(|name| !old.contains_key(name) && is_topmost(name)).cloned().collect()
}
