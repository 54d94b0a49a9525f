//! Whether the code of one file chooses its instructions at run time.

use std::collections::BTreeSet;

use super::calls::Graph;
use super::decode::{Function, Reader};
use super::names::{RUNTIME_ANSWERS, is_cpu_query, is_reserved, is_runtime_probe, variant_mark};
use super::unchecked::{self, Unchecked};
use crate::arch::AARCH64;
use crate::elf::{Program, SymbolKind};

#[derive(Debug, Default)]
pub struct Evidence {
    /// How the file's own code learns about the CPU.
    pub asks: Option<String>,
    /// A check that serves only a part of the file: ifuncs, or a statically linked run-time library.
    pub partial: Option<&'static str>,
    /// Exported functions that ask.
    pub queries: Vec<String>,
    /// Functions with newer instructions that nothing can guard, unless the file `asks`.
    pub unguarded: Vec<usize>,
    /// `main` uses newer instructions and shows no sign of a check.
    pub main_is_blind: bool,
    /// A newer instruction that `main` reaches with no check on the way.
    pub unchecked: Option<Unchecked>,
}

pub fn evidence(program: &Program, reader: &dyn Reader, functions: &[Function]) -> Evidence {
    let (question, _) = reader.names();
    // An object's calls are not linked yet, so they cannot be followed.
    let may_ask_kernel = |name: &str| program.is_object && program.family == AARCH64 && name == "getauxval";
    let imported = program.imports.iter().find(|name| is_cpu_query(name) || may_ask_kernel(name));
    let mut evidence = Evidence { asks: imported.map(|name| (*name).to_owned()), ..Evidence::default() };
    let resolvers = program.resolvers();
    let has_hits = !program.is_object && functions.iter().any(|function| !function.hits.is_empty());
    let flag = functions.iter().find_map(|function| function.helper_flag);
    let sets_flag = |function: &Function| {
        flag.is_some_and(|flag| function.touches.contains(&flag) || function.takes.contains(&flag))
    };
    let asks = functions.iter().any(|function| function.asks && !sets_flag(function));
    evidence.partial = if resolvers.is_empty() { asks.then_some(question) } else { Some("ifunc") };
    if evidence.partial.is_none() && !has_hits {
        return evidence;
    }

    let graph = Graph::new(program, reader, functions);
    let is_probe = |index| graph.names(index).any(is_runtime_probe) || sets_flag(&functions[index]);
    if has_hits && imported.is_none() {
        evidence.unchecked = unchecked::from_main(&graph, is_probe);
    }
    if evidence.partial.is_none() {
        return evidence;
    }
    let chosen = graph.reach(resolvers.iter().filter_map(|address| graph.at(*address)), true, usize::MAX);
    let resolving = graph.reach(resolvers.iter().filter_map(|address| graph.at(*address)), false, usize::MAX);
    let answers: Vec<_> = program.symbols.iter().filter(|symbol| RUNTIME_ANSWERS.contains(&symbol.name)).collect();
    let is_answer =
        |address: u64| answers.iter().any(|answer| address.wrapping_sub(answer.address) < answer.size.max(1));
    let askers: BTreeSet<usize> = (0..functions.len())
        .filter(|&index| functions[index].asks || (!answers.is_empty() && graph.references(index).any(is_answer)))
        .filter(|index| !is_probe(*index))
        .collect();

    // A resolver's question guards only what the resolver chooses, unless other code asks it too.
    let is_shared = |asker: usize| {
        let mut others = (0..functions.len()).filter(|index| !resolving.contains(index));
        graph.is_exported(asker) || others.any(|other| functions[other].calls.contains(&functions[asker].region.start))
    };
    let is_resolver = |index: usize| resolvers.contains(&functions[index].region.start);
    if askers.iter().any(|&asker| !resolving.contains(&asker) || (!is_resolver(asker) && is_shared(asker))) {
        evidence.asks = Some(question.into());
    }
    let exported = program.symbols.iter().filter(|symbol| symbol.is_exported && symbol.kind == SymbolKind::Function);
    let asker_starts: Vec<u64> = askers.iter().map(|asker| functions[*asker].region.start).collect();
    let is_query =
        |index: usize| askers.contains(&index) || functions[index].calls.iter().any(|call| asker_starts.contains(call));
    let queries = exported.filter(|symbol| graph.at(symbol.address).is_some_and(is_query));
    // Names that start with an underscore belong to the language's run time, and are called for other ends.
    evidence.queries =
        queries.filter(|symbol| !is_reserved(symbol.name)).map(|symbol| symbol.name.to_owned()).collect();
    if !has_hits {
        return evidence;
    }

    let main = graph.main();
    let from_main = graph.reach(main.into_iter(), false, usize::MAX);
    evidence.unguarded = (0..functions.len())
        .filter(|index| !functions[*index].hits.is_empty() && !chosen.contains(index))
        .filter(|&index| {
            graph.is_exported(index) || (from_main.contains(&index) && graph.names(index).next().is_some())
        })
        .filter(|&index| !graph.names(index).any(|name| is_reserved(name) || variant_mark(name).is_some()))
        .collect();
    evidence.main_is_blind = main.is_some_and(|main| !functions[main].hits.is_empty() && !is_informed(&graph, main));
    evidence
}

/// Whether a function, or one that it soon calls, runs CPUID or uses data of a function that does.
fn is_informed(graph: &Graph, index: usize) -> bool {
    const CALL_DEPTH: usize = 3;
    let probes = graph.functions.iter().filter(|function| function.asks);
    let data = graph.data_of(probes);
    let is_shared = |address: u64| data.contains(&address);
    let soon = graph.reach([index].into_iter(), false, CALL_DEPTH);
    graph.references(index).any(is_shared)
        || graph.callees(index).any(|callee| graph.references(callee).any(is_shared))
        || soon.into_iter().any(|function| graph.functions[function].asks)
}
