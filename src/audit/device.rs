//! The device code in a file's fat binaries, and whether the wanted GPUs can run it.
//!
//! Each entry's header says which GPU it is for and is never compressed, so the code is never unpacked.

use std::collections::BTreeSet;
use std::path::PathBuf;

use object::{Object, ObjectSection};
use serde::Serialize;

use crate::arch::{DeviceCode, Gpu, Variant};

const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
const PTX: u64 = 1;
const MACHINE_CODE: u64 = 2;
const FOR_ONE_GPU: u64 = 1 << 20;
const FOR_A_FAMILY: u64 = 1 << 21;

const COMPRESSED: u64 = 1 << 13 | 1 << 15;
/// Machine code with no function takes 0.9 to 1.5 KB, and with an empty one 1.9 KB or more.
const LARGEST_STUB: u64 = 1600;

/// The same kernels, for several GPUs. The driver loads the one that fits.
#[derive(Debug)]
pub struct FatBinary {
    pub codes: BTreeSet<DeviceCode>,
    /// nvcc adds one without any to each program that it links, for whichever GPU that call names.
    has_kernels: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    Runs,
    /// The driver must compile it at the first start.
    OnlyPtx,
    /// Some of its fat binaries are for other GPUs only. Libraries that choose their kernels are built so.
    Partly,
    /// It is one of several files, each for some GPUs.
    ForOthers,
    Fails,
}

#[derive(Debug, Serialize)]
pub struct DeviceFinding {
    #[serde(serialize_with = "super::report::lossy")]
    pub file: PathBuf,
    pub gpu: String,
    pub fit: Fit,
    /// As nvcc names them.
    pub has: Vec<String>,
    pub fat_binaries: usize,
    /// The build made the file.
    #[serde(skip)]
    pub is_built: bool,
}

/// Those of one ELF file.
pub fn fat_binaries(bytes: &[u8]) -> Vec<FatBinary> {
    let Ok(file) = object::File::parse(bytes) else { return Vec::new() };
    // Relocatable code is what a device link reads. It stays in the result, but is never run.
    let section = file.section_by_name(".nv_fatbin").or_else(|| file.section_by_name("__nv_relfatbin"));
    let (mut rest, mut all) = (section.and_then(|section| section.data().ok()).unwrap_or_default(), Vec::new());
    while let Some(start) = memchr::memmem::find(rest, &MAGIC) {
        let Some((entries, after)) = framed(&rest[start..], number(&rest[start..], 6, 2)) else { break };
        all.push(codes(entries));
        rest = after;
    }
    all.retain(|one: &FatBinary| !one.codes.is_empty());
    all
}

fn number(bytes: &[u8], at: usize, width: usize) -> Option<u64> {
    Some(bytes.get(at..at + width)?.iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte)))
}

/// The content after a header, and what follows that. Both kinds of header hold the content's size in the same place.
fn framed(bytes: &[u8], header_size: Option<u64>) -> Option<(&[u8], &[u8])> {
    let content = bytes.get(usize::try_from(header_size.filter(|size| *size >= 16)?).ok()?..)?;
    content.split_at_checked(number(bytes, 8, 8)?.try_into().ok()?)
}

fn codes(mut entries: &[u8]) -> FatBinary {
    let (mut codes, mut are_stubs) = (BTreeSet::new(), Vec::new());
    while let Some((content, after)) = framed(entries, number(entries, 4, 4)) {
        let [kind, gpu, flags] = [(0, 2), (28, 4), (40, 8)].map(|(at, width)| number(entries, at, width).unwrap_or(0));
        let variant = match flags {
            _ if flags & FOR_ONE_GPU != 0 => Variant::Alone,
            _ if flags & FOR_A_FAMILY != 0 => Variant::Family,
            _ => Variant::Plain,
        };
        let code = DeviceCode { is_ptx: kind == PTX, gpu: Gpu(gpu as u32), variant };
        codes.extend([PTX, MACHINE_CODE].contains(&kind).then_some(code));
        are_stubs.extend((kind == MACHINE_CODE).then(|| match flags & COMPRESSED {
            0 => content.len() < 1 << 16 && memchr::memmem::find(content, b".text.").is_none(),
            _ => number(entries, 56, 8).is_some_and(|size| size <= LARGEST_STUB),
        }));
        entries = after;
    }
    FatBinary { codes, has_kernels: are_stubs.is_empty() || are_stubs.contains(&false) }
}

pub fn judge(all: &[FatBinary], gpu: Gpu) -> Fit {
    let all = Vec::from_iter(all.iter().filter(|one| one.has_kernels));
    let has = |one: &FatBinary, is_ptx: bool| one.codes.iter().any(|code| code.is_ptx == is_ptx && gpu.runs(*code));
    let served = all.iter().filter(|codes| has(codes, false) || has(codes, true)).count();
    match served {
        _ if all.is_empty() => Fit::Runs,
        0 => Fit::Fails,
        _ if !all.iter().any(|codes| has(codes, false)) => Fit::OnlyPtx,
        _ if served < all.len() => Fit::Partly,
        _ if all.iter().all(|codes| has(codes, false)) => Fit::Runs,
        _ => Fit::OnlyPtx,
    }
}

/// Whether a file's name says that it is for another GPU, as that of `libkernels_sm90.so` does to `cc80`.
pub fn is_named_for_another(name: &str, gpu: Gpu) -> bool {
    let name = name.to_ascii_lowercase();
    let named = name.match_indices("sm").filter(|(at, _)| !name[..*at].ends_with(char::is_alphabetic));
    let mut named = named.filter_map(|(at, _)| {
        let digits = name[at + 2..].trim_start_matches('_').split(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse().ok().filter(|number| *number >= 30).map(Gpu)
    });
    named.next().is_some_and(|other| other != gpu)
}

impl std::fmt::Display for DeviceFinding {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (file, gpu, has) = (self.file.display(), &self.gpu, self.has.join(", "));
        match self.fit {
            Fit::Runs => write!(out, "{file} runs on {gpu}"),
            Fit::OnlyPtx => write!(out, "{file} has kernels that {gpu} gets only as PTX, so its first start is slow"),
            Fit::Partly => write!(out, "{file} has some kernels that are not for {gpu}"),
            Fit::ForOthers | Fit::Fails => write!(out, "{file} has no code for {gpu}"),
        }?;
        write!(out, "; it has {has}")
    }
}
