//! The code and symbols of one x86-64 or aarch64 ELF file.

use gimli::{BaseAddresses, CieOrFde, EhFrame, UnwindSection};
use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{
    LittleEndian, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol, ObjectSymbolTable, RelocationFlags,
    RelocationTarget, SectionKind, elf,
};

use super::{Machine, damaged};
use crate::arch::{AARCH64, X86_64};

type File<'a> = ElfFile64<'a, LittleEndian>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    /// The resolver of an ifunc.
    Resolver,
    Data,
    /// Assembly often gives no type, to code and data alike.
    Label,
}

#[derive(Debug)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub address: u64,
    pub size: u64,
    pub kind: SymbolKind,
    /// Other files can link to it.
    pub is_exported: bool,
    pub is_global: bool,
}

/// A stretch of an executable section.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    pub start: u64,
    pub bytes: &'a [u8],
    /// A symbol or an unwind entry says that a function starts here. Otherwise it may be code, data or padding.
    pub is_function: bool,
}

impl Region<'_> {
    pub fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    pub fn contains(&self, address: u64) -> bool {
        (self.start..self.end()).contains(&address)
    }

    /// The part from `start` to `end`, which must lie inside.
    pub fn part(&self, start: u64, end: u64, is_function: bool) -> Self {
        Self { start, bytes: &self.bytes[(start - self.start) as usize..(end - self.start) as usize], is_function }
    }
}

/// In an object file, where all sections start at 0, an address is an offset in the file.
pub struct Program<'a> {
    file: File<'a>,
    pub family: &'static str,
    pub is_object: bool,
    /// Its code may name addresses as plain numbers.
    pub has_fixed_address: bool,
    /// By address.
    pub symbols: Vec<Symbol<'a>>,
    pub imports: Vec<&'a str>,
    /// By address.
    pub sections: Vec<Region<'a>>,
}

impl<'a> Program<'a> {
    /// The error says why the file's code cannot be read.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, String> {
        let name = Machine::of(bytes).map_or(X86_64.to_owned(), Machine::name);
        let family = [X86_64, AARCH64].into_iter().find(|known| *known == name);
        let family = family.ok_or_else(|| format!("ebb cannot scan {name} code"))?;
        let file = File::parse(bytes).map_err(damaged)?;
        let is_object = file.kind() == ObjectKind::Relocatable;
        let has_fixed_address = file.kind() == ObjectKind::Executable;
        let mut program = Self {
            file,
            family,
            is_object,
            has_fixed_address,
            symbols: Vec::new(),
            imports: Vec::new(),
            sections: Vec::new(),
        };
        program.read_sections().map_err(damaged)?;
        program.read_symbols();
        Ok(program)
    }

    fn read_sections(&mut self) -> object::Result<()> {
        let mut add = |start: u64, bytes: &'a [u8]| {
            if !bytes.is_empty() && start < 1 << 63 {
                self.sections.push(Region { start, bytes, is_function: false });
            }
        };
        for section in self.file.sections().filter(|section| section.kind() == SectionKind::Text) {
            let offset = section.file_range().map_or(0, |(offset, _)| offset);
            add(if self.is_object { offset } else { section.address() }, section.data()?);
        }
        if self.file.sections().next().is_none() && self.file.kind() != ObjectKind::Core {
            for segment in self.file.segments().filter(|segment| segment.permissions().executable()) {
                add(segment.address(), segment.data()?);
            }
        }
        self.sections.sort_by_key(|section| section.start);
        Ok(())
    }

    fn read_symbols(&mut self) {
        let all = self.file.symbols().map(|symbol| (symbol, self.is_object));
        for (symbol, is_linkable) in all.chain(self.file.dynamic_symbols().map(|symbol| (symbol, true))) {
            // `$x` and `$d` tell a disassembler where aarch64 code and data start. Stripping removes them.
            let is_name = |name: &&str| !name.is_empty() && !name.starts_with("$x") && !name.starts_with("$d");
            let Some(name) = symbol.name().ok().filter(is_name) else { continue };
            let kind = match symbol.elf_symbol().st_type() {
                elf::STT_FUNC => SymbolKind::Function,
                elf::STT_GNU_IFUNC => SymbolKind::Resolver,
                elf::STT_OBJECT => SymbolKind::Data,
                elf::STT_NOTYPE => SymbolKind::Label,
                _ => continue,
            };
            if let Some(address) = self.address_of(&symbol) {
                let (is_global, is_exported) = (symbol.is_global(), is_linkable && symbol.is_global());
                self.symbols.push(Symbol { name, address, size: symbol.size(), kind, is_exported, is_global });
            } else if symbol.is_undefined() && is_linkable {
                self.imports.push(name);
            }
        }
        self.symbols.sort_by_key(|symbol| (symbol.address, symbol.kind == SymbolKind::Label));
    }

    fn address_of(&self, symbol: &ElfSymbol64<'a, '_, LittleEndian>) -> Option<u64> {
        let section = symbol.section_index()?;
        let base = if self.is_object { self.file.section_by_index(section).ok()?.file_range()?.0 } else { 0 };
        base.checked_add(symbol.address())
    }

    /// Whether a branch to this address makes sense. An object's are not linked yet.
    pub fn may_run(&self, address: u64) -> bool {
        self.is_object || self.sections.iter().any(|section| section.contains(address))
    }

    pub fn entry(&self) -> u64 {
        self.file.entry()
    }

    /// A shared library may have an entry point too, but it has no interpreter and is no static program.
    pub fn is_runnable(&self) -> bool {
        use object::read::elf::ProgramHeader;
        let mut headers = self.file.elf_program_headers().iter();
        self.has_fixed_address
            || self.imports.is_empty()
            || headers.any(|header| header.p_type(LittleEndian) == elf::PT_INTERP)
    }

    /// All executable bytes by address, cut into functions and what lies between them. Declared data is left out.
    pub fn regions(&self) -> Vec<Region<'a>> {
        let typed = self.symbols.iter().filter(|symbol| symbol.kind != SymbolKind::Label);
        let mut marks: Vec<_> =
            typed.map(|symbol| (symbol.address, symbol.kind != SymbolKind::Data, symbol.size)).collect();
        marks.extend(self.unwind_ranges().into_iter().map(|(start, size)| (start, true, size)));
        marks.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.cmp(a)));
        marks.dedup_by_key(|mark| mark.0);

        let mut regions = Vec::new();
        for section in &self.sections {
            let from = |address| marks.partition_point(|mark| mark.0 < address);
            let inside = &marks[from(section.start)..from(section.end())];
            let mut done = section.start;
            for (index, &(start, is_code, size)) in inside.iter().enumerate() {
                let next = inside.get(index + 1).map_or(section.end(), |next| next.0);
                let end = if size == 0 { self.next_global(start, next) } else { next.min(start.saturating_add(size)) };
                regions.extend((done < start).then(|| section.part(done, start, false)));
                regions.extend(is_code.then(|| section.part(start, end, true)));
                done = end;
            }
            regions.extend((done < section.end()).then(|| section.part(done, section.end(), false)));
        }
        regions
    }

    /// The first global symbol after `start`, or `limit`.
    fn next_global(&self, start: u64, limit: u64) -> u64 {
        let later = self.symbols[self.symbols.partition_point(|symbol| symbol.address <= start)..].iter();
        later
            .take_while(|symbol| symbol.address < limit)
            .find(|symbol| symbol.is_global)
            .map_or(limit, |symbol| symbol.address)
    }

    /// The start and size of each function that has unwind information, which stripping leaves in place.
    fn unwind_ranges(&self) -> Vec<(u64, u64)> {
        let Some(section) = self.file.section_by_name(".eh_frame").filter(|_| !self.is_object) else {
            return Vec::new();
        };
        let frames = EhFrame::new(section.data().unwrap_or_default(), gimli::LittleEndian);
        let bases = BaseAddresses::default().set_eh_frame(section.address());
        let mut entries = frames.entries(&bases);
        let mut ranges = Vec::new();
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(partial) = entry
                && let Ok(function) = partial.parse(EhFrame::cie_from_offset)
            {
                ranges.push((function.initial_address(), function.len()));
            }
        }
        ranges
    }

    /// The places where the loader stores an address in this file, each with that address.
    pub fn pointers(&self) -> impl Iterator<Item = (u64, u64)> {
        let table = self.file.dynamic_symbol_table();
        let target = move |relocation: object::Relocation| match relocation.target() {
            RelocationTarget::Symbol(index) => self.address_of(&table.as_ref()?.symbol_by_index(index).ok()?),
            _ => u64::try_from(relocation.addend()).ok(),
        };
        let relocations = self.file.dynamic_relocations().into_iter().flatten();
        relocations.filter_map(move |(slot, relocation)| Some((slot, target(relocation)?)))
    }

    /// The places where the loader stores the address of a symbol, each with its name.
    pub fn slots(&self) -> impl Iterator<Item = (u64, &'a str)> {
        let table = self.file.dynamic_symbol_table();
        let name = move |relocation: object::Relocation| match relocation.target() {
            RelocationTarget::Symbol(index) => table.as_ref()?.symbol_by_index(index).ok()?.name().ok(),
            _ => None,
        };
        let relocations = self.file.dynamic_relocations().into_iter().flatten();
        relocations.filter_map(move |(slot, relocation)| Some((slot, name(relocation)?)))
    }

    /// The addresses of the ifunc resolvers.
    pub fn resolvers(&self) -> Vec<u64> {
        let named =
            self.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Resolver).map(|symbol| symbol.address);
        let relocations = self.file.dynamic_relocations().into_iter().flatten().map(|(_, relocation)| relocation);
        let r_type = if self.family == AARCH64 { elf::R_AARCH64_IRELATIVE } else { elf::R_X86_64_IRELATIVE };
        let indirect = RelocationFlags::Elf { r_type };
        named.chain(relocations.filter(|one| one.flags() == indirect).map(|one| one.addend() as u64)).collect()
    }

    /// The symbols from the start of `region` up to `address`.
    pub fn symbols_before(&self, region: &Region, address: u64) -> &[Symbol<'a>] {
        let from = self.symbols.partition_point(|symbol| symbol.address < region.start);
        &self.symbols[from..self.symbols.partition_point(|symbol| symbol.address <= address).max(from)]
    }
}
