//! The parts of an ELF file that decide whether it loads on another system.

use std::collections::{BTreeMap, BTreeSet};

use object::Endianness;
use object::read::elf::{ElfFile64, ProgramHeader};

use crate::elf::Machine;

/// What an ELF file offers and needs, beyond the names of libraries.
pub struct Library {
    pub machine: Machine,
    pub interpreter: Option<String>,
    /// Symbol versions, such as `GLIBC_2.34`.
    pub offered: BTreeSet<String>,
    pub needed: BTreeMap<String, BTreeSet<String>>,
}

impl Library {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let mut library =
            Self { machine: Machine::of(bytes)?, interpreter: None, offered: BTreeSet::new(), needed: BTreeMap::new() };
        // A file that is not 64-bit, or has no sections, is still there.
        let _ = library.read_details(bytes);
        Some(library)
    }

    fn read_details(&mut self, bytes: &[u8]) -> object::Result<()> {
        let file = ElfFile64::<Endianness>::parse(bytes)?;
        let (endian, sections) = (file.endian(), file.elf_section_table());
        let text = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
        self.interpreter =
            file.elf_program_headers().iter().find_map(|header| header.interpreter(endian, bytes).ok()?).map(text);
        if let Some((mut definitions, link)) = sections.gnu_verdef(endian, bytes)? {
            let strings = sections.strings(endian, bytes, link)?;
            while let Some((_, mut names)) = definitions.next()? {
                self.offered.extend(names.next()?.map(|name| name.name(endian, strings)).transpose()?.map(text));
            }
        }
        if let Some((mut needs, link)) = sections.gnu_verneed(endian, bytes)? {
            let strings = sections.strings(endian, bytes, link)?;
            while let Some((need, mut versions)) = needs.next()? {
                let needed = self.needed.entry(text(need.file(endian, strings)?)).or_default();
                while let Some(version) = versions.next()? {
                    needed.insert(text(version.name(endian, strings)?));
                }
            }
        }
        Ok(())
    }
}
