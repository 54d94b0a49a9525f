//! The scan of one ELF file or static library.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use memchr::memmem;
use rayon::prelude::*;

use super::Scanner;
use super::arm::Arm;
use super::bytecode::Bytecode;
use super::decode::{self, Function, Hit, Reader};
use super::dispatch::{self, Evidence};
use super::names::variant_mark;
use super::report::{Example, Finding, Verdict};
use super::x86::{Classes, X86};
use crate::arch::{AARCH64, Target, X86_64};
use crate::elf::{self, Dynamic, Machine, Program, SymbolKind};

const MOST_EXAMPLES: usize = 10;

#[derive(Debug, Default)]
pub struct Scanned {
    pub path: PathBuf,
    /// Why the file, or some of its members, could not be scanned.
    pub unscanned: Option<String>,
    /// `None` if the target has all its instructions.
    pub finding: Option<Finding>,
    /// Nearly all its vector code is too new, and that of many exported functions with plain names.
    pub is_newer_throughout: bool,
    pub needs: Option<(Machine, Dynamic)>,
    pub links: Links,
    pub device_code: Vec<super::device::FatBinary>,
}

impl Scanned {
    pub fn unread(path: &Path, reason: String) -> Self {
        Self { path: path.to_owned(), unscanned: Some(reason), ..Self::default() }
    }
}

/// How a file may take part in a choice that another file makes. Filled in only where that can matter.
#[derive(Debug, Default)]
pub struct Links {
    pub asks: bool,
    /// It is a program whose `main` reaches a newer instruction before it can have asked anyone.
    pub starts_unchecked: bool,
    pub queries: Vec<String>,
    pub imports: BTreeSet<String>,
    pub exports: Vec<String>,
}

/// One ELF file: the whole, or a member of an archive.
#[derive(Default)]
struct Part {
    evidence: Evidence,
    features: BTreeMap<&'static str, usize>,
    examples: Vec<Example>,
    unguarded_examples: Vec<Example>,
    unchecked_example: Option<Example>,
    /// The name of the family's wide vectors.
    wide_vectors: &'static str,
    wide_functions: usize,
    base_functions: usize,
    /// Those with vector code of any kind that the target runs.
    fitting_functions: usize,
    imports: Vec<String>,
    exports: Vec<String>,
}

pub fn scan(path: &Path, bytes: &[u8], scanner: &Scanner) -> Scanned {
    let needs = Machine::of(bytes).zip(Dynamic::read(bytes));
    let mut scanned = Scanned { path: path.to_owned(), needs, ..Scanned::default() };
    let members = if elf::is_archive(bytes) { elf::members(bytes) } else { Ok(vec![(String::new(), bytes)]) };
    let read = |(name, bytes): &(String, &[u8])| read_part(bytes, name, scanner);
    let results: Vec<Result<Part, String>> = match members {
        Ok(members) => {
            scanned.device_code = members.iter().flat_map(|(_, bytes)| super::device::fat_binaries(bytes)).collect();
            members.par_iter().map(read).collect()
        }
        Err(reason) => vec![Err(reason)],
    };
    scanned.unscanned = results.iter().find_map(|result| result.as_ref().err().cloned());
    let parts: Vec<Part> = results.into_iter().flatten().collect();
    let is_variant = variant_mark(&path.file_name().unwrap_or_default().to_string_lossy()).is_some();
    scanned.finding = judge(&parts, bytes, &scanner.target.family, is_variant);
    let count = |of: fn(&Part) -> usize| parts.iter().map(of).sum::<usize>();
    scanned.is_newer_throughout = count(|part| part.evidence.unguarded.len()) >= 10
        && count(|part| part.wide_functions) >= 10 * count(|part| part.fitting_functions);
    scanned.links.asks = parts.iter().any(|part| part.evidence.asks.is_some());
    scanned.links.starts_unchecked = parts.iter().any(|part| part.unchecked_example.is_some());
    if scanned.links.asks || scanned.finding.is_some() {
        for part in parts {
            scanned.links.queries.extend(part.evidence.queries);
            scanned.links.imports.extend(part.imports);
            scanned.links.exports.extend(part.exports);
        }
    }
    scanned
}

/// The error says why the code cannot be judged.
fn read_part(bytes: &[u8], member: &str, scanner: &Scanner) -> Result<Part, String> {
    let target @ Target { name, family, .. } = scanner.target;
    if let Some(other) = Machine::of(bytes).map(Machine::name).filter(|other| other != family) {
        return Err(format!("its code is for {other}, and {name} is {family}"));
    }
    match Bytecode::read(bytes) {
        Some(bytecode) if family == X86_64 => Ok(bytecode_part(&bytecode, member, target)),
        Some(_) => Err(format!("ebb cannot judge objects for link-time optimisation on {family}")),
        None => {
            let program = &Program::parse(bytes)?;
            if family == X86_64 {
                let classes = scanner.classes.get_or_init(|| Classes::new(target));
                Ok(scan_part(program, member, &X86 { program, classes }))
            } else {
                Ok(scan_part(program, member, &Arm::new(program, target)))
            }
        }
    }
}

fn bytecode_part(bytecode: &Bytecode, member: &str, target: &Target) -> Part {
    let mut lacking: Vec<_> = bytecode.features.iter().copied().filter(|feature| !target.has(feature)).collect();
    // The widest vectors are the likeliest to be used, so they are named first.
    lacking.sort_by_key(|feature| ["avx512f", "avx2", "avx"].iter().position(|wide| wide == feature).unwrap_or(3));
    let member = (!member.is_empty()).then(|| member.to_owned());
    let example = |feature| Example { member, symbol: None, address: 0, instruction: None, feature };
    // A check that is itself compiled for the newer CPU guards nothing.
    let asks = (bytecode.asks && lacking.is_empty()).then(|| "CPUID".to_owned());
    Part {
        evidence: Evidence { asks, ..Evidence::default() },
        features: lacking.iter().map(|feature| (*feature, 1)).collect(),
        examples: lacking.first().copied().map(example).into_iter().collect(),
        wide_vectors: "AVX",
        wide_functions: usize::from(!lacking.is_empty()),
        base_functions: usize::from(lacking.is_empty()),
        ..Part::default()
    }
}

fn scan_part(program: &Program, member: &str, reader: &dyn Reader) -> Part {
    let functions = decode::functions(program, reader);
    let mut part = Part {
        evidence: dispatch::evidence(program, reader, &functions),
        wide_vectors: reader.names().1,
        ..Part::default()
    };
    for function in &functions {
        part.wide_functions += usize::from(function.has_wide_vectors && !function.hits.is_empty());
        part.base_functions += usize::from(function.has_base_vectors && !function.has_wide_vectors);
        part.fitting_functions +=
            usize::from((function.has_wide_vectors || function.has_base_vectors) && function.hits.is_empty());
        for hit in &function.hits {
            *part.features.entry(hit.feature).or_default() += 1;
        }
    }
    part.examples = examples(program, member, functions.iter(), reader);
    part.unguarded_examples =
        examples(program, member, part.evidence.unguarded.iter().map(|index| &functions[*index]), reader);
    part.unchecked_example =
        part.evidence.unchecked.map(|found| example(program, member, &functions[found.function], found.hit, reader));
    if !part.features.is_empty() || part.evidence.asks.is_some() || program.is_object {
        part.imports = program.imports.iter().map(|name| (*name).to_owned()).collect();
    }
    if !part.features.is_empty() {
        let exported = program.symbols.iter().filter(|symbol| symbol.is_exported && symbol.kind != SymbolKind::Data);
        part.exports = exported.map(|symbol| symbol.name.to_owned()).collect();
    }
    part
}

fn judge(parts: &[Part], bytes: &[u8], family: &str, is_variant: bool) -> Option<Finding> {
    let mut features = BTreeMap::new();
    for (feature, count) in parts.iter().flat_map(|part| &part.features) {
        *features.entry(*feature).or_default() += count;
    }
    if features.is_empty() {
        return None;
    }
    let has = |text: &str| memmem::find(bytes, text.as_bytes()).is_some();
    let reads_cpuinfo = || {
        has("/proc/cpuinfo")
            && ["\0avx\0", "\0avx2\0", "\0 avx", "\0avx512f\0", "\0asimddp\0", "\0atomics\0", "\0sve\0"]
                .into_iter()
                .any(has)
    };
    let asks = parts.iter().find_map(|part| part.evidence.asks.clone());
    let asks = asks.or_else(|| reads_cpuinfo().then(|| "/proc/cpuinfo".to_owned()));
    // On x86 that file has nothing about the CPU's features.
    let asks = asks.or_else(|| (family == AARCH64 && has("/proc/self/auxv")).then(|| "/proc/self/auxv".to_owned()));
    let unguarded = parts.iter().any(|part| !part.unguarded_examples.is_empty()) && asks.is_none();
    let how = asks.or_else(|| parts.iter().find_map(|part| part.evidence.partial).map(String::from));
    let (wide, base) =
        parts.iter().fold((0, 0), |(wide, base), part| (wide + part.wide_functions, base + part.base_functions));

    let (mut verdict, mut reason) = match how {
        None => (Verdict::Fails, "nothing in it checks the CPU".into()),
        Some(_) if unguarded => {
            (Verdict::Fails, "its only checks of the CPU serve ifuncs or a run-time library, not this code".into())
        }
        // A plugin for newer CPUs checks that it may run, and leaves the older ones to another file.
        Some(how) if is_variant => (Verdict::Dispatches, format!("it uses {how}")),
        // A file that chooses has code for older CPUs too, and for compilers that means SSE or Neon.
        Some(how) if wide >= 20 && wide >= 10 * base => (
            Verdict::Unproven,
            format!(
                "it uses {how}, but {wide} of its {} functions with vector code need {}",
                wide + base,
                parts[0].wide_vectors
            ),
        ),
        Some(how) if parts.iter().any(|part| part.evidence.main_is_blind) => {
            (Verdict::Unproven, format!("it uses {how}, but `main` has newer instructions and no check of its own"))
        }
        Some(how) => (Verdict::Dispatches, format!("it uses {how}")),
    };
    let all = parts.iter().flat_map(|part| if unguarded { &part.unguarded_examples } else { &part.examples });
    let mut examples = varied(all.collect(), |example| example.feature).into_iter().cloned().collect();
    // In a file that does seem to choose, one unchecked path may hang on a check that the walk cannot see.
    let is_certain = |part: &Part| !is_variant && part.evidence.unchecked.is_some_and(|found| found.is_certain);
    let is_damning =
        |part: &&Part| verdict == Verdict::Unproven || (verdict == Verdict::Dispatches && is_certain(part));
    if let Some(example) = parts.iter().filter(is_damning).find_map(|part| part.unchecked_example.clone()) {
        (verdict, reason) = (Verdict::Fails, "`main` reaches this with no check of the CPU on the way".into());
        examples = vec![example];
    }
    Some(Finding { file: PathBuf::new(), verdict, reason, features, examples })
}

/// One instruction for each function and feature.
fn examples<'a>(
    program: &Program,
    member: &str,
    functions: impl Iterator<Item = &'a Function<'a>>,
    reader: &dyn Reader,
) -> Vec<Example> {
    let mut candidates: Vec<(&Function, Hit)> = Vec::new();
    for function in functions {
        let first = candidates.len();
        for hit in &function.hits {
            if !candidates[first..].iter().any(|(_, known)| known.feature == hit.feature) {
                candidates.push((function, *hit));
            }
        }
    }
    let describe = |(function, hit)| example(program, member, function, hit, reader);
    varied(candidates, |(_, hit)| hit.feature).into_iter().map(describe).collect()
}

fn example(program: &Program, member: &str, function: &Function, hit: Hit, reader: &dyn Reader) -> Example {
    let Hit { address, feature } = hit;
    let symbol = program.symbols_before(&function.region, address).first().map(|symbol| demangled(symbol.name));
    let member = (!member.is_empty()).then(|| member.to_owned());
    let section = program.sections.iter().find(|section| section.contains(address));
    let instruction = section.map(|section| reader.spelled(section, address));
    let address = address - section.filter(|_| program.is_object).map_or(0, |section| section.start);
    Example { member, symbol, address, instruction, feature }
}

/// The first item of each feature, then the others while there is room.
fn varied<T>(items: Vec<T>, feature: impl Fn(&T) -> &'static str) -> Vec<T> {
    let mut seen = BTreeSet::new();
    let (mut firsts, others): (Vec<T>, Vec<T>) = items.into_iter().partition(|item| seen.insert(feature(item)));
    firsts.extend(others.into_iter().take(MOST_EXAMPLES.saturating_sub(firsts.len())));
    firsts
}

fn demangled(name: &str) -> String {
    let as_cpp = || cpp_demangle::Symbol::new(name).ok().filter(|_| name.starts_with("_Z"))?.demangle().ok();
    rustc_demangle::try_demangle(name)
        .ok()
        .map(|name| format!("{name:#}"))
        .or_else(as_cpp)
        .unwrap_or_else(|| name.to_owned())
}
