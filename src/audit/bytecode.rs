//! Objects for link-time optimisation. They have no machine code yet, but they keep the CPU flags that they were
//! compiled with, and a later link obeys those rather than its own.

use std::collections::BTreeSet;
use std::io::Read;

use memchr::memmem;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};

use super::names::{RUNTIME_ANSWERS, is_cpu_query};
use crate::arch;
use crate::elf;

/// How much of one of GCC's compressed sections is searched.
const MOST_BYTES: u64 = 64 << 20;

pub struct Bytecode {
    /// What the compiler may use in every function of the object.
    pub features: BTreeSet<&'static str>,
    /// It runs CPUID, or asks the compiler's run-time library about the CPU.
    pub asks: bool,
}

impl Bytecode {
    /// `None` for a file that has machine code.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        if elf::is_bitcode(bytes) { Some(Self::of_llvm(bytes)) } else { Self::of_gcc(bytes) }
    }

    fn of_gcc(bytes: &[u8]) -> Option<Self> {
        let file = ElfFile64::<LittleEndian>::parse(bytes).ok()?;
        let options = file.section_by_name(".gnu.lto_.opts")?.data().ok()?;
        file.symbol_by_name("__gnu_lto_slim")?;
        let flags = shlex::split(String::from_utf8_lossy(options).split('\0').next()?).unwrap_or_default();

        let asks = file.sections().any(|section| match (section.name(), section.data()) {
            (Ok(name), Ok(data)) if name.starts_with(".gnu.lto_.symtab") => {
                let mut names = data.split(|byte| *byte == 0).filter_map(|name| str::from_utf8(name).ok());
                names.any(|name| is_cpu_query(name) || RUNTIME_ANSWERS.iter().any(|answer| name.ends_with(answer)))
            }
            (Ok(name), Ok(data)) if name.starts_with(".gnu.lto_") => mentions_check(&unpacked(data)),
            _ => false,
        });
        Some(Self { features: arch::generated_features(&flags), asks })
    }

    /// Each function names its features, as `+avx,+avx2,-sse4a`. Those that all have come from the command line, and
    /// the others from a `target` attribute, whose callers check first.
    fn of_llvm(bytes: &[u8]) -> Self {
        let features_of = |list: String| {
            let flags: Vec<String> =
                list.split(',').filter_map(|word| Some(format!("-m{}", word.strip_prefix('+')?))).collect();
            arch::generated_features(&flags)
        };
        let lists = strings_after(bytes, b"-features").map(features_of);
        let features = lists.reduce(|common, more| &common & &more).unwrap_or_default();
        Self { features, asks: mentions_check(bytes) || ends_of(bytes, b"cpuid").next().is_some() }
    }
}

fn mentions_check(bytes: &[u8]) -> bool {
    RUNTIME_ANSWERS.iter().chain(&["cpuid"]).any(|word| memmem::find(bytes, word.as_bytes()).is_some())
}

/// GCC compresses with zstd or with zlib, as it was built.
fn unpacked(section: &[u8]) -> Vec<u8> {
    let reader: Box<dyn Read + '_> = match zstd::Decoder::with_buffer(section) {
        Ok(decoder) if section.starts_with(&zstd::zstd_safe::MAGICNUMBER.to_le_bytes()) => Box::new(decoder),
        _ => Box::new(flate2::bufread::ZlibDecoder::new(section)),
    };
    let mut bytes = Vec::new();
    // A section that is not compressed holds no code.
    let _ = reader.take(MOST_BYTES).read_to_end(&mut bytes);
    bytes
}

/// LLVM's bitstream writes attributes and inline assembly as numbers in groups of six bits, at any bit of a byte.
/// Five bits of a group hold the value, and the sixth says that a group follows. So a letter takes two groups.
const BITS_OF_A_LETTER: usize = 12;

fn letter_bits(letter: u8) -> u128 {
    u128::from(letter & 31 | 32) | u128::from(letter >> 5) << 6
}

/// The next 120 or more bits from `position` on.
fn bits_at(bytes: &[u8], position: usize) -> u128 {
    let rest = bytes.get(position / 8..).unwrap_or_default();
    let mut window = [0; 16];
    let length = rest.len().min(window.len());
    window[..length].copy_from_slice(&rest[..length]);
    u128::from_le_bytes(window) >> (position % 8)
}

/// The position of the bit after each place where `word`, of five to ten letters, stands.
fn ends_of(bytes: &[u8], word: &[u8]) -> impl Iterator<Item = usize> {
    let length = word.len() * BITS_OF_A_LETTER;
    let pattern = word.iter().rev().fold(0, |bits, letter| bits << BITS_OF_A_LETTER | letter_bits(*letter));
    (0..8).flat_map(move |shift| {
        // The first and last byte are shared with other data, so the search is for those between.
        let whole = &(pattern << shift).to_le_bytes()[1..length / 8];
        let starts: Vec<usize> =
            memmem::find_iter(bytes, whole).filter_map(|at| Some(at.checked_sub(1)? * 8 + shift)).collect();
        let matches = starts.into_iter().filter(move |start| bits_at(bytes, *start) & ((1 << length) - 1) == pattern);
        matches.map(move |start| start + length)
    })
}

/// The values of the attributes whose names end in `name`. A zero, in one group, ends a name and a value.
fn strings_after(bytes: &[u8], name: &[u8]) -> impl Iterator<Item = String> {
    ends_of(bytes, name).filter(|end| bits_at(bytes, *end) & 63 == 0).map(|end| {
        let letters = (end + 6..).step_by(BITS_OF_A_LETTER).map(|position| bits_at(bytes, position) as u16);
        letters
            .take_while(|bits| bits & 32 != 0)
            .map(|bits| char::from((bits & 31 | (bits >> 6 & 3) << 5) as u8))
            .collect()
    })
}
