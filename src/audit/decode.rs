//! Tells code from data, and finds the instructions that matter in each function.
//!
//! A linear sweep is fast but takes data for code. Whatever it finds is therefore confirmed by following the
//! control flow from the function's start.

use rayon::prelude::*;

use crate::elf::{Program, Region, SymbolKind};

/// What differs between CPU families, for one program.
pub trait Reader: Sync {
    /// What code asks to learn about the CPU, and the family's wide vectors.
    fn names(&self) -> (&'static str, &'static str);

    fn sweep<'a>(&self, region: Region<'a>) -> Function<'a>;

    /// `seen` has an entry for each byte from the region's start on. What it marks is not walked again.
    fn walk(&self, region: Region, entries: Vec<u64>, seen: &mut [bool]) -> Walk;

    /// `is_answer` tells data that may hold what a check found out, and `is_import` the slots of other files' functions.
    fn step(
        &self,
        region: &Region,
        address: u64,
        is_answer: &dyn Fn(u64) -> bool,
        is_import: &dyn Fn(u64) -> bool,
    ) -> Step;

    fn spelled(&self, region: &Region, address: u64) -> String;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flow {
    Next,
    Call(u64),
    /// It may also go on to the next instruction.
    Branch(u64),
    Jump(u64),
    ByTable,
    Stop,
}

pub struct Step {
    pub next: u64,
    pub flow: Flow,
    pub may_be_check: bool,
}

/// An instruction that the target lacks.
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub address: u64,
    pub feature: &'static str,
}

#[derive(Debug)]
pub struct Function<'a> {
    pub region: Region<'a>,
    /// By address.
    pub hits: Vec<Hit>,
    /// It runs CPUID, or does what stands for that in its family.
    pub asks: bool,
    /// AVX or SVE.
    pub has_wide_vectors: bool,
    /// The vectors that every CPU of the family has.
    pub has_base_vectors: bool,
    /// It is one of the compiler's helpers for atomics, and chooses by the flag at this address.
    pub helper_flag: Option<u64>,
    /// Where its direct calls and jumps leave it for.
    pub calls: Vec<u64>,
    /// Addresses that it takes.
    pub takes: Vec<u64>,
    /// Addresses that it reads or writes.
    pub touches: Vec<u64>,
    /// The sweep met bytes that are no instruction, or lost step.
    pub is_ragged: bool,
}

impl<'a> Function<'a> {
    pub fn new(region: Region<'a>) -> Self {
        Self {
            region,
            hits: Vec::new(),
            asks: false,
            has_wide_vectors: false,
            has_base_vectors: false,
            helper_flag: None,
            calls: Vec::new(),
            takes: Vec::new(),
            touches: Vec::new(),
            is_ragged: false,
        }
    }
}

/// The code of `program`, by address.
pub fn functions<'a>(program: &Program<'a>, reader: &dyn Reader) -> Vec<Function<'a>> {
    let regions = program.regions();
    let sweep = |region: &Region<'a>| reader.sweep(*region);
    let swept: Vec<Function> =
        regions.par_iter().with_min_len(64).filter(|region| !is_padding(region)).map(sweep).collect();
    if swept.iter().all(|function| function.hits.is_empty() && !function.asks && !function.is_ragged) {
        return swept;
    }

    let called = sorted(swept.iter().flat_map(|function| function.calls.iter().copied()).chain([program.entry()]));
    let starts = if swept.iter().all(|function| function.region.is_function) {
        Vec::new()
    } else {
        starts(program, &swept, &called)
    };
    let settle = |mut function: Function<'a>| {
        let region = function.region;
        if !region.is_function {
            return in_gap(region, within(&starts, &region), within(&called, &region), reader);
        }
        if !function.hits.is_empty() || function.asks || function.is_ragged {
            let entries = [within(&called, &region), &[region.start]].concat();
            reader.walk(region, entries, &mut vec![false; region.bytes.len()]).confirm(&mut function);
        }
        vec![function]
    };
    swept.into_par_iter().with_min_len(64).flat_map_iter(settle).collect()
}

/// The code in a stretch that nothing describes: what runs sensibly from one of `starts`.
fn in_gap<'a>(gap: Region<'a>, starts: &[u64], called: &[u64], reader: &dyn Reader) -> Vec<Function<'a>> {
    /// Data does not decode to this many sensible instructions.
    const SURELY_CODE: usize = 200;
    let after = |addresses: &[u64], start| {
        addresses.get(addresses.partition_point(|at| *at <= start)).map_or(gap.end(), |at| *at)
    };
    let mut seen = vec![false; gap.bytes.len()];
    let mut found = Vec::new();
    for &start in starts {
        let seen = &mut seen[(start - gap.start) as usize..];
        // Only a call ends the walk: an address that is merely taken may be a label inside a function.
        let end = after(called, start);
        let walk = reader.walk(gap.part(start, end, false), vec![start], seen);
        let may_run_on = end < gap.end() && called.binary_search(&start).is_ok();
        if walk.visited.len() < SURELY_CODE && (walk.meets_nonsense || (walk.runs_off && !may_run_on)) {
            walk.visited.iter().for_each(|offset| seen[*offset] = false);
            continue;
        }
        let mut function = reader.sweep(gap.part(start, after(starts, start), true));
        walk.confirm(&mut function);
        found.push(function);
    }
    found
}

/// Where code might start outside the known functions.
fn starts(program: &Program, swept: &[Function], called: &[u64]) -> Vec<u64> {
    let labels = program.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Label && symbol.is_global);
    let taken = swept.iter().flat_map(|function| function.takes.iter().copied());
    // An object's calls are not linked yet, so there each section's start counts unless it has a name of its own.
    let unnamed = |section: &&Region| program.is_object && program.symbols_before(section, section.start).is_empty();
    let sections = program.sections.iter().filter(unnamed).map(|section| section.start);
    let gaps: Vec<Region> = swept.iter().map(|function| function.region).filter(|region| !region.is_function).collect();
    let in_gap = |at: &u64| gaps.get(gaps.partition_point(|gap| gap.end() <= *at)).is_some_and(|gap| gap.contains(*at));
    let data = sorted(swept.iter().flat_map(|function| function.touches.iter().copied()).filter(in_gap));
    let stored = program.pointers().map(|(_, address)| address);
    let guesses = labels.map(|label| label.address).chain(taken).chain(sections).chain(stored);
    sorted(guesses.filter(|address| data.binary_search(address).is_err()).chain(called.iter().copied()).filter(in_gap))
}

fn sorted(addresses: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut addresses: Vec<u64> = addresses.collect();
    addresses.sort_unstable();
    addresses.dedup();
    addresses
}

fn within<'a>(sorted: &'a [u64], region: &Region) -> &'a [u64] {
    &sorted[sorted.partition_point(|at| *at < region.start)..sorted.partition_point(|at| *at < region.end())]
}

fn is_padding(region: &Region) -> bool {
    const IN_NOPS: [u8; 11] = [0x00, 0x0f, 0x1f, 0x2e, 0x40, 0x44, 0x66, 0x80, 0x84, 0x90, 0xcc];
    !region.is_function && region.bytes.iter().all(|byte| IN_NOPS.contains(byte))
}

/// What can be reached inside a region.
#[derive(Default)]
pub struct Walk {
    pub hits: Vec<Hit>,
    pub asks: bool,
    pub jumps_by_table: bool,
    pub meets_nonsense: bool,
    pub runs_off: bool,
    /// The offsets of the instructions.
    pub visited: Vec<usize>,
}

impl Walk {
    /// Keeps of the sweep's finds those that can be reached. Behind a jump table, a sweep that kept step is trusted.
    fn confirm(self, function: &mut Function) {
        if !self.jumps_by_table || function.is_ragged {
            function.hits.clear();
        }
        function.hits.extend(self.hits);
        function.hits.sort_by_key(|hit| hit.address);
        function.hits.dedup_by_key(|hit| hit.address);
        function.asks = self.asks || (function.asks && self.jumps_by_table);
    }
}
