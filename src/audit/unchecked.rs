//! Follows a program from `main`, to find a newer instruction that it reaches before any check of the CPU.
//!
//! A path ends at whatever could be a check: CPUID, a use of data that the code around a CPUID uses, a call of a
//! function that does either, or a call through a pointer. So a constructor's check that sets a flag counts too.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::calls::Graph;
use super::decode::{Flow, Hit, Step};
use super::names::{RUNTIME_ANSWERS, variant_mark};

const DEEPEST_CALL: usize = 40;

#[derive(Clone, Copy, Debug)]
pub struct Unchecked {
    /// The index of the function that holds the instruction.
    pub function: usize,
    pub hit: Hit,
    /// Every path from `main` ends in such an instruction.
    pub is_certain: bool,
}

/// `is_library_probe` tells the functions of run-time libraries, whose checks guard nothing of the program's.
pub fn from_main(graph: &Graph, is_library_probe: impl Fn(usize) -> bool) -> Option<Unchecked> {
    let main = graph.main()?;
    let asks = |index: usize| graph.functions[index].asks && !is_library_probe(index);
    let asking = graph.leads_to(asks);
    // What `main` itself stores after a check is not there yet on a path without one.
    let informed = (0..asking.len()).filter(|&index| (asking[index] || graph.functions[index].asks) && index != main);
    let mut answers = graph.data_of(informed.map(|index| &graph.functions[index]));
    let named = graph.program.symbols.iter().filter(|symbol| RUNTIME_ANSWERS.contains(&symbol.name));
    answers.extend(named.flat_map(|symbol| symbol.address..symbol.address.saturating_add(symbol.size.clamp(1, 64))));
    let checking = graph.leads_to(|index| asks(index) || graph.references(index).any(|at| answers.contains(&at)));
    let walk = |counts: &dyn Fn(usize) -> bool| {
        let mut newer = graph.leads_to(|index| !graph.functions[index].hits.is_empty());
        newer.iter_mut().enumerate().for_each(|(index, is_newer)| *is_newer = *is_newer && counts(index));
        let mut walker = Walker { graph, answers: &answers, checking: &checking, newer, known: HashMap::new() };
        walker.walk(graph.functions[main].region.start, 0)
    };
    let mut paths = walk(&|_| true);
    let is_certain = !paths.can_escape;
    if paths.first.is_some() && !is_certain {
        // A branch to `sum_avx512` is a choice, although its answer may come by a way that the walk cannot follow.
        paths = walk(&|index| !graph.names(index).any(|name| variant_mark(name).is_some()));
    }
    paths.first.map(|(function, hit)| Unchecked { function, hit, is_certain })
}

/// Where the unchecked paths from one address end.
#[derive(Clone, Copy)]
struct Paths {
    first: Option<(usize, Hit)>,
    /// One of them returns, meets a check, or cannot be followed.
    can_escape: bool,
}

const UNKNOWN: Paths = Paths { first: None, can_escape: true };

struct Walker<'a> {
    graph: &'a Graph<'a>,
    /// Addresses that may hold what a check found out.
    answers: &'a BTreeSet<u64>,
    /// For each function, whether it or a function below it may check the CPU.
    checking: &'a [bool],
    /// For each function, whether it or a function below it has a newer instruction.
    newer: Vec<bool>,
    known: HashMap<u64, Paths>,
}

impl Walker<'_> {
    fn walk(&mut self, start: u64, depth: usize) -> Paths {
        let Some(index) = self.graph.at(start).filter(|index| self.newer[*index] && depth < DEEPEST_CALL) else {
            return UNKNOWN;
        };
        if let Some(paths) = self.known.get(&start) {
            return *paths;
        }
        // A function that calls itself finds this.
        self.known.insert(start, UNKNOWN);
        let paths = self.walk_function(index, start, depth);
        self.known.insert(start, paths);
        paths
    }

    fn walk_function(&mut self, index: usize, start: u64, depth: usize) -> Paths {
        let function = &self.graph.functions[index];
        let region = function.region;
        let mut paths = Paths { first: None, can_escape: false };
        let (mut pending, mut seen) = (vec![start], HashSet::new());
        while let Some(address) = pending.pop() {
            if !seen.insert(address) {
                continue;
            }
            if !region.contains(address) {
                paths.can_escape = true;
                continue;
            }
            if let Ok(found) = function.hits.binary_search_by_key(&address, |hit| hit.address) {
                paths.first.get_or_insert((index, function.hits[found]));
                continue;
            }
            let is_answer = |address| self.answers.contains(&self.graph.resolved(address));
            let is_import = |slot| self.graph.at(self.graph.resolved(slot)).is_none();
            let Step { next, flow, may_be_check } = self.graph.reader.step(&region, address, &is_answer, &is_import);
            match flow {
                _ if may_be_check => paths.can_escape = true,
                Flow::Next => pending.push(next),
                Flow::Call(target) => {
                    let below = self.walk(target, depth + 1);
                    paths.first = paths.first.or(below.first);
                    if self.graph.at(target).is_some_and(|callee| self.checking[callee]) {
                        paths.can_escape |= below.can_escape;
                    } else if below.can_escape {
                        pending.push(next);
                    }
                }
                Flow::Branch(target) | Flow::Jump(target) => {
                    if region.contains(target) {
                        pending.push(target);
                    } else {
                        let beyond = self.walk(target, depth + 1);
                        paths.first = paths.first.or(beyond.first);
                        paths.can_escape |= beyond.can_escape;
                    }
                    pending.extend((flow == Flow::Branch(target)).then_some(next));
                }
                Flow::ByTable | Flow::Stop => paths.can_escape = true,
            }
        }
        paths
    }
}
