//! A tar writer whose bytes depend on nothing but names, modes and content.
//!
//! The layout is that of the tarballs that EasyBuild makes from git, whose checksums recipes carry.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tar::{EntryType, Header};

use super::limits::Exactly;
use crate::error::{OnPath, Result};

const BLOCK: u64 = 512;
const RECORD: u64 = 20 * BLOCK;
const NAME_FIELD: usize = 100;

/// Entries are written in the order given. Names have no trailing slash.
pub struct Packer<W> {
    out: W,
    written: u64,
}

impl<W: Write> Packer<W> {
    pub fn new(out: W) -> Self {
        Self { out, written: 0 }
    }

    pub fn folder(&mut self, name: &[u8], mode: u32) -> io::Result<()> {
        self.header(EntryType::Directory, &[name, b"/"].concat(), mode, 0, b"")
    }

    pub fn link(&mut self, name: &[u8], target: &[u8]) -> io::Result<()> {
        self.header(EntryType::Symlink, name, 0o755, 0, target)
    }

    pub fn file(&mut self, name: &[u8], mode: u32, size: u64, data: impl Read) -> io::Result<()> {
        self.header(EntryType::Regular, name, mode, size, b"")?;
        self.data(Exactly { data, left: size })
    }

    /// Adds `folder` as `name` and all below it, with links and hard links. Sockets and devices are left out.
    /// `mode_of` gets each path below `folder`, and gives its mode, or `None` to leave it out.
    pub fn tree(
        &mut self,
        folder: &Path,
        name: &[u8],
        mode_of: &mut dyn FnMut(&Path, &Metadata) -> Option<u32>,
    ) -> Result<()> {
        let (mut entries, mut todo) = (Vec::new(), vec![(PathBuf::new(), name.to_vec())]);
        while let Some((relative, name)) = todo.pop() {
            let path = folder.join(&relative);
            let meta = path.symlink_metadata().on("read", &path)?;
            let Some(mode) = mode_of(&relative, &meta) else { continue };
            if meta.is_dir() {
                for child in fs::read_dir(&path).on("read", &path)? {
                    let child = child.on("read", &path)?.file_name();
                    todo.push((relative.join(&child), [&name, &b"/"[..], child.as_bytes()].concat()));
                }
            }
            entries.push((name, path, meta, mode));
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        let mut first_names = HashMap::new();
        for (name, path, meta, mode) in &entries {
            let written = if meta.is_dir() {
                self.folder(name, *mode)
            } else if meta.is_symlink() {
                fs::read_link(path).and_then(|target| self.link(name, target.as_os_str().as_bytes()))
            } else if meta.is_file() {
                match *first_names.entry((meta.dev(), meta.ino())).or_insert(name) {
                    first if first != name && meta.nlink() > 1 => self.header(EntryType::Link, name, *mode, 0, first),
                    _ => File::open(path).and_then(|data| self.file(name, *mode, meta.len(), data)),
                }
            } else {
                Ok(())
            };
            written.on("pack", path)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.data(io::repeat(0).take(2 * BLOCK))?;
        self.pad_to(RECORD)?;
        Ok(self.out)
    }

    fn header(&mut self, kind: EntryType, name: &[u8], mode: u32, size: u64, target: &[u8]) -> io::Result<()> {
        for (long_kind, text) in [(EntryType::GNULongLink, target), (EntryType::GNULongName, name)] {
            if text.len() > NAME_FIELD {
                self.header(long_kind, b"././@LongLink", 0, text.len() as u64 + 1, b"")?;
                self.data(text.chain(&[0][..]))?;
            }
        }
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(size);
        header.set_mtime(0);
        let fields = header.as_old_mut();
        for (field, text) in [(&mut fields.name, name), (&mut fields.linkname, target)] {
            field.iter_mut().zip(text).for_each(|(slot, byte)| *slot = *byte);
        }
        // The crate's own checksum field has seven digits.
        fields.cksum = [b' '; 8];
        let sum: u32 = header.as_bytes().iter().map(|&byte| u32::from(byte)).sum();
        header.as_old_mut().cksum.copy_from_slice(format!("{sum:06o}\0 ").as_bytes());
        self.data(&header.as_bytes()[..])
    }

    fn data(&mut self, mut data: impl Read) -> io::Result<()> {
        self.written += io::copy(&mut data, &mut self.out)?;
        self.pad_to(BLOCK)
    }

    fn pad_to(&mut self, unit: u64) -> io::Result<()> {
        let padding = self.written.next_multiple_of(unit) - self.written;
        self.written += padding;
        self.out.write_all(&[0; RECORD as usize][..padding as usize])
    }
}

/// Writes `folder` as an uncompressed tar stream for `unpack_install`, with the paths below it that `takes`, and
/// one more file if that is `added`.
pub fn pack_folder(
    folder: &Path,
    takes: impl Fn(&Path) -> bool,
    added: Option<(PathBuf, Vec<u8>)>,
    out: impl Write,
) -> Result<()> {
    let mut packer = Packer::new(out);
    packer
        .tree(folder, b".", &mut |path, meta| (path == Path::new("") || takes(path)).then(|| meta.mode() & 0o7777))?;
    if let Some((path, content)) = added {
        let name = Path::new(".").join(path);
        packer.file(name.as_os_str().as_bytes(), 0o644, content.len() as u64, &content[..]).on("pack", folder)?;
    }
    packer.finish().map(drop).on("pack", folder)
}
