//! The functions of one file, joined by direct calls and by taken addresses.

use std::collections::BTreeSet;

use super::decode::{Function, Reader};
use crate::elf::Program;

/// A function is known by its index in `functions`.
pub struct Graph<'a> {
    pub program: &'a Program<'a>,
    pub reader: &'a dyn Reader,
    pub functions: &'a [Function<'a>],
    /// Each place where the loader stores an address, with that address. Sorted by place.
    pointers: Vec<(u64, u64)>,
}

impl<'a> Graph<'a> {
    pub fn new(program: &'a Program<'a>, reader: &'a dyn Reader, functions: &'a [Function<'a>]) -> Self {
        let mut pointers: Vec<_> = program.pointers().collect();
        pointers.sort_unstable();
        Self { program, reader, functions, pointers }
    }

    pub fn at(&self, address: u64) -> Option<usize> {
        let index = self.functions.partition_point(|function| function.region.start <= address).checked_sub(1)?;
        self.functions[index].region.contains(address).then_some(index)
    }

    pub fn names(&self, index: usize) -> impl Iterator<Item = &str> {
        let region = &self.functions[index].region;
        self.program.symbols_before(region, region.start).iter().map(|symbol| symbol.name)
    }

    pub fn is_exported(&self, index: usize) -> bool {
        let region = &self.functions[index].region;
        self.program.symbols_before(region, region.start).iter().any(|symbol| symbol.is_exported)
    }

    pub fn callees(&self, index: usize) -> impl Iterator<Item = usize> {
        self.functions[index].calls.iter().filter_map(|address| self.at(*address))
    }

    /// What the loader stores at `place`, as in the GOT, or else `place` itself.
    pub fn resolved(&self, place: u64) -> u64 {
        self.pointers.binary_search_by_key(&place, |pair| pair.0).map_or(place, |found| self.pointers[found].1)
    }

    /// The addresses that a function uses, itself or through the GOT.
    pub fn references(&self, index: usize) -> impl Iterator<Item = u64> {
        let function = &self.functions[index];
        function.takes.iter().chain(&function.touches).map(|address| self.resolved(*address))
    }

    /// The addresses of the data that `functions` use.
    pub fn data_of<'f>(&self, functions: impl Iterator<Item = &'f Function<'f>>) -> BTreeSet<u64> {
        // One function may take a structure's address, and another read a field of it.
        const STRUCT_SIZE: u64 = 32;
        let mut data = BTreeSet::new();
        for function in functions {
            // What comes from the GOT is an address that is taken.
            let from_got = function.touches.iter().filter_map(|at| Some(self.resolved(*at)).filter(|to| to != at));
            let bases = function.takes.iter().copied().chain(from_got);
            data.extend(bases.flat_map(|base| base..base.saturating_add(STRUCT_SIZE)));
            data.extend(&function.touches);
        }
        // Below the first page, a number is no address.
        data.split_off(&0x1000)
    }

    /// `roots`, and what they call up to `depth` calls away.
    pub fn reach(&self, roots: impl Iterator<Item = usize>, follow_addresses: bool, depth: usize) -> BTreeSet<usize> {
        let mut reached: BTreeSet<usize> = roots.collect();
        let mut edge: Vec<usize> = reached.iter().copied().collect();
        for _ in 0..depth {
            let taken =
                |index| self.references(index).filter(|_| follow_addresses).filter_map(|address| self.at(address));
            edge = edge
                .iter()
                .flat_map(|&index| self.callees(index).chain(taken(index)))
                .filter(|index| reached.insert(*index))
                .collect();
            if edge.is_empty() {
                break;
            }
        }
        reached
    }

    /// For each function, whether it is one of `wanted` or calls one, however indirectly.
    pub fn leads_to(&self, wanted: impl Fn(usize) -> bool) -> Vec<bool> {
        let all = 0..self.functions.len();
        let mut callers = vec![Vec::new(); self.functions.len()];
        for caller in all.clone() {
            self.callees(caller).for_each(|callee| callers[callee].push(caller));
        }
        let mut leads = vec![false; self.functions.len()];
        let mut pending: Vec<usize> = all.filter(|index| wanted(*index)).collect();
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut leads[index], true) {
                pending.extend(&callers[index]);
            }
        }
        leads
    }

    /// Without symbols, `main` is the last function whose address the entry code takes.
    pub fn main(&self) -> Option<usize> {
        match self.program.symbols.iter().find(|symbol| symbol.name == "main") {
            Some(main) => self.at(main.address),
            None if self.program.is_runnable() => {
                let entry = self.at(self.program.entry())?;
                let taken = self.references(entry).filter_map(|address| self.at(address)).last()?;
                // On aarch64 it may be that of a jump to `main` at its own end.
                if taken == entry { self.callees(entry).last() } else { Some(taken) }
            }
            None => None,
        }
    }
}
