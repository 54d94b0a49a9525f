//! Reading ELF files and archives of them.

mod dynamic;
mod program;

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memmap2::Mmap;
use object::read::archive::ArchiveFile;

pub use dynamic::Dynamic;
pub use program::{Program, Region, SymbolKind};

const ELF_MAGIC: &[u8] = b"\x7fELF";
const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";

pub fn map(file: &File) -> std::io::Result<Mmap> {
    // SAFETY: the files are finished, and nothing of ours writes to them in place.
    unsafe { Mmap::map(file) }
}

/// The content of an ELF file or a static library, and `None` for other files.
pub fn open(path: &Path) -> std::io::Result<Option<Mmap>> {
    let file = File::open(path)?;
    let head = head(&file)?;
    (is_elf(&head) || is_archive(&head)).then(|| map(&file)).transpose()
}

/// The first bytes, which tell a file's kind.
pub fn head(file: &File) -> std::io::Result<[u8; 8]> {
    let mut head = [0; 8];
    file.read_at(&mut head, 0).map(|_| head)
}

pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(ELF_MAGIC)
}

pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(ARCHIVE_MAGIC)
}

/// The members of a static library that hold code, by name.
pub fn members(bytes: &[u8]) -> Result<Vec<(String, &[u8])>, String> {
    let read = || -> object::Result<Vec<_>> {
        let named = |member: object::read::archive::ArchiveMember| String::from_utf8_lossy(member.name()).into_owned();
        ArchiveFile::parse(bytes)?
            .members()
            .map(|member| member.and_then(|m| Ok((m.data(bytes)?, m))).map(|(data, m)| (named(m), data)))
            .collect()
    };
    let mut members = read().map_err(damaged)?;
    members.retain(|(_, data)| is_elf(data) || is_bitcode(data));
    Ok(members)
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde")
}

/// The word size and `e_machine`, which must agree between a program and its libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Machine {
    is_64: bool,
    number: u16,
}

impl Machine {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let head = bytes.get(..20).filter(|head| head.starts_with(ELF_MAGIC))?;
        let read = if head[5] == 2 { u16::from_be_bytes } else { u16::from_le_bytes };
        Some(Self { is_64: head[4] == 2, number: read([head[18], head[19]]) })
    }

    /// archspec's name for the family, where it has one.
    pub fn name(self) -> String {
        match (self.number, self.is_64) {
            (62, true) => "x86_64",
            (62, false) => "x32",
            (3, _) => "32-bit x86",
            (183, _) => "aarch64",
            (40, _) => "arm",
            (21, _) => "ppc64",
            (243, _) => "riscv",
            (190, _) => "CUDA",
            (224, _) => "AMD GPU",
            (247, _) => "BPF",
            (number, _) => return format!("ELF machine {number}"),
        }
        .to_owned()
    }
}

fn damaged(cause: object::Error) -> String {
    format!("damaged: {cause}")
}
