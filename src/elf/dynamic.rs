//! What a file asks of the dynamic loader.

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, elf};

#[derive(Debug, Default)]
pub struct Dynamic {
    pub is_executable: bool,
    pub needed: Vec<String>,
    pub rpath: Vec<String>,
    pub runpath: Vec<String>,
}

impl Dynamic {
    /// `None` for whatever is not a 64-bit ELF file that needs libraries.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let file = ElfFile64::<Endianness>::parse(bytes).ok()?;
        let is_executable =
            file.elf_program_headers().iter().any(|header| header.p_type(file.endian()) == elf::PT_INTERP);
        let mut dynamic = Self { is_executable, ..Self::default() };
        let table = file.elf_dynamic_table().ok()?;
        for entry in table.iter() {
            let list = match entry.tag {
                elf::DT_NEEDED => &mut dynamic.needed,
                elf::DT_RPATH => &mut dynamic.rpath,
                elf::DT_RUNPATH => &mut dynamic.runpath,
                _ => continue,
            };
            list.extend(String::from_utf8_lossy(table.string(entry).ok()?).split(':').map(String::from));
        }
        (!dynamic.needed.is_empty()).then_some(dynamic)
    }

    /// Each folder of the RPATH and the RUNPATH, with its place in `bytes`.
    pub fn search_folders(bytes: &[u8]) -> Vec<(usize, &[u8])> {
        let file = ElfFile64::<Endianness>::parse(bytes);
        let Ok(table) = file.and_then(|file| file.elf_dynamic_table()) else { return Vec::new() };
        let lists = table.iter().filter(|entry| matches!(entry.tag, elf::DT_RPATH | elf::DT_RUNPATH));
        let folders = lists.flat_map(|entry| table.string(entry)).flat_map(|list| list.split(|byte| *byte == b':'));
        folders.map(|folder| (folder.as_ptr().addr() - bytes.as_ptr().addr(), folder)).collect()
    }
}
