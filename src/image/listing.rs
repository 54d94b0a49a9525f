//! The files of a base image, as its layers leave them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use tar::EntryType;

use super::library::Library;
use crate::archive;
use crate::error::{OnPath, Result};

const MAX_LINKS_FOLLOWED: usize = 40;
/// A larger library still counts as present, but its versions are not read.
const MAX_LIBRARY_BYTES: u64 = 256 << 20;

#[derive(Clone)]
pub enum Node {
    Folder { mode: u32 },
    Link(PathBuf),
    File(Option<Arc<Library>>),
}

/// Paths are absolute.
#[derive(Clone, Default)]
pub struct Listing {
    nodes: BTreeMap<PathBuf, Node>,
    /// The folders that the loader's cache or its settings name.
    pub library_folders: BTreeSet<PathBuf>,
}

impl Listing {
    pub fn add_layer(&mut self, layer: &Path) -> Result<()> {
        // Some tools end a layer without its last padding, and runtimes take that.
        let mut archive = tar::Archive::new(archive::open_decompressed(layer)?.chain(&[0; 1024][..]));
        let mut added = Vec::new();
        for entry in archive.entries().on("read", "a layer")? {
            let mut entry = entry.on("read", "a layer")?;
            let path = absolute(&entry.path_bytes());
            let name = path.file_name().unwrap_or_default().as_bytes();
            // A whiteout removes what lower layers have, wherever it stands in its own.
            if name == b".wh..wh..opq" {
                self.remove_below(path.parent().unwrap_or(&path));
            } else if let Some(name) = name.strip_prefix(b".wh.") {
                let hidden = path.with_file_name(OsStr::from_bytes(name));
                self.remove_below(&hidden);
                self.nodes.remove(&hidden);
            } else {
                let target = entry.link_name_bytes().unwrap_or_default().into_owned();
                let node = match entry.header().entry_type() {
                    EntryType::Directory => Node::Folder { mode: entry.header().mode().unwrap_or(0o755) & 0o7777 },
                    EntryType::Symlink => Node::Link(OsStr::from_bytes(&target).into()),
                    EntryType::Link => Node::Link(absolute(&target)),
                    _ => Node::File(self.read_file(&path, entry.size(), &mut entry).on("read", &path)?),
                };
                added.push((path, node));
            }
        }
        for (path, node) in added {
            if !matches!(node, Node::Folder { .. }) {
                self.remove_below(&path);
            }
            self.nodes.insert(path, node);
        }
        Ok(())
    }

    /// `path` must have no link in it.
    pub fn insert(&mut self, path: PathBuf, node: Node) {
        self.nodes.insert(path, node);
    }

    /// Whether anything is at `path`, through any links. A layer need not list a folder that it has files in.
    pub fn has(&self, path: &Path) -> bool {
        let real = self.resolve(path);
        self.nodes.range(real.clone()..).next().is_some_and(|(next, _)| next.starts_with(&real))
    }

    /// What is at `path`, through any links.
    pub fn find(&self, path: &Path) -> Option<&Node> {
        self.nodes.get(&self.resolve(path))
    }

    /// `path` with no link in it.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let parts_of = |path: &Path| path.iter().rev().map(OsStr::to_owned).collect::<Vec<_>>();
        let (mut real, mut todo, mut followed) = (PathBuf::from("/"), parts_of(path), 0);
        while let Some(part) = todo.pop() {
            match (part.as_bytes(), self.nodes.get(&real.join(&part))) {
                (b".", _) => {}
                (b"..", _) => drop(real.pop()),
                (_, Some(Node::Link(target))) if followed < MAX_LINKS_FOLLOWED => {
                    followed += 1;
                    todo.extend(parts_of(target));
                }
                _ => real.push(part),
            }
        }
        real
    }

    fn read_file(&mut self, path: &Path, size: u64, data: &mut impl Read) -> std::io::Result<Option<Arc<Library>>> {
        let is_library = path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so"));
        let is_setting = path.as_os_str().as_bytes().starts_with(b"/etc/ld.so.c");
        if !(is_library || is_setting) || size > MAX_LIBRARY_BYTES {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        data.read_to_end(&mut bytes)?;
        // The cache holds each library's path as a C string, and the settings hold a folder on each line.
        for text in bytes.split(|byte| b"\0\n".contains(byte)).filter(|text| is_setting && text.starts_with(b"/")) {
            let named = absolute(text.trim_ascii());
            self.library_folders.extend(if path.ends_with("ld.so.cache") {
                named.parent().map(Path::to_owned)
            } else {
                Some(named)
            });
        }
        Ok(Library::read(&bytes).map(Arc::new))
    }

    fn remove_below(&mut self, folder: &Path) {
        let below =
            self.nodes.range(folder.to_owned()..).map(|(path, _)| path).take_while(|path| path.starts_with(folder));
        for path in below.filter(|path| *path != folder).cloned().collect::<Vec<_>>() {
            self.nodes.remove(&path);
        }
    }
}

fn absolute(name: &[u8]) -> PathBuf {
    let parts = Path::new(OsStr::from_bytes(name)).components().filter(|part| matches!(part, Component::Normal(_)));
    std::iter::once(Component::RootDir).chain(parts).collect()
}
