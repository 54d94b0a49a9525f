//! Reads aarch64 code, in which each instruction is one word.
//!
//! What x86 code learns from CPUID, this code learns from `getauxval` or from the CPU's ID registers.

mod instructions;

use disarm64::{InsnDisplay, InsnOpcode, decoder};

use super::decode::{Flow, Function, Hit, Reader, Step, Walk};
use crate::arch::Target;
use crate::elf::{Program, Region};
use instructions::{is_neon, needed_features};

/// libgcc calls the second.
const QUERIES: [&str; 2] = ["getauxval", "__getauxval"];
/// The PLT loads into x17, and compilers leave that to it.
const STUB_REGISTER: u32 = 17;
const NOP: u32 = 0xd503_201f;
/// AT_HWCAP to AT_HWCAP4.
const ABOUT_THE_CPU: [u32; 4] = [16, 26, 29, 30];
/// In instructions.
const FARTHEST_WRITE: u64 = 256;

pub struct Arm<'a> {
    program: &'a Program<'a>,
    target: &'a Target,
    /// The addresses of the functions in `QUERIES`, or the places where the loader stores them.
    queries: Vec<u64>,
}

/// An address that an instruction works out.
enum Use {
    Takes(u64),
    Touches(u64),
}

fn word_at(region: &Region, address: u64) -> Option<u32> {
    let bytes = region.bytes.get(usize::try_from(address.checked_sub(region.start)?).ok()?..)?;
    bytes.first_chunk().copied().map(u32::from_le_bytes)
}

fn addresses(region: &Region) -> impl Iterator<Item = u64> + use<> {
    (region.start.next_multiple_of(4)..region.end()).step_by(4)
}

/// The signed number in these bits.
fn signed(word: u32, lowest: u32, width: u32) -> i64 {
    i64::from((word << (32 - lowest - width)).cast_signed() >> (32 - width))
}

fn flow(word: u32, address: u64) -> Flow {
    let target = |lowest, width| address.wrapping_add_signed(signed(word, lowest, width) * 4);
    match word >> 24 {
        0x14..=0x17 => Flow::Jump(target(0, 26)),
        0x94..=0x97 => Flow::Call(target(0, 26)),
        // b.cond, then cbz and cbnz
        0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => Flow::Branch(target(5, 19)),
        // tbz and tbnz
        0x36 | 0x37 | 0xb6 | 0xb7 => Flow::Branch(target(5, 14)),
        // br, blr and ret, with or without a signed pointer
        0xd6 | 0xd7 => [Flow::ByTable, Flow::Next, Flow::Stop, Flow::Stop][(word >> 21 & 3) as usize],
        // brk and hlt
        0xd4 if word & 0x1f == 0 => Flow::Stop,
        _ => Flow::Next,
    }
}

fn is_indirect_call(word: u32) -> bool {
    word & 0xfe7f_0000 == 0xd63f_0000
}

/// `mrs` from MIDR_EL1 or from one of the ID_AA64 registers, which the kernel answers.
fn reads_id_register(word: u32) -> bool {
    word & 0xffff_f000 == 0xd538_0000
}

/// The offset in `adr` and `adrp`.
fn split_offset(word: u32) -> i64 {
    signed(word, 5, 19) << 2 | i64::from(word >> 29 & 3)
}

/// The last instruction before `address` that writes to a register, with its own address.
fn last_write(register: u32, region: &Region, address: u64) -> Option<(u64, u32)> {
    let mut earlier = (1..=FARTHEST_WRITE).map_while(|back| {
        let at = address.checked_sub(back * 4)?;
        Some((at, word_at(region, at)?))
    });
    let is_store = |word: u32| word & 0x0a40_0000 == 0x0800_0000;
    earlier.find(|&(at, word)| word & 31 == register && !is_store(word) && flow(word, at) == Flow::Next)
}

/// The page that an `adrp` has put into a register.
fn page_in(register: u32, region: &Region, address: u64) -> Option<u64> {
    let (at, word) = last_write(register, region, address).filter(|(_, word)| word & 0x9f00_0000 == 0x9000_0000)?;
    Some((at & !0xfff).wrapping_add_signed(split_offset(word) << 12))
}

/// Whether the call of `getauxval` at `address` plainly asks for something else, such as the size of a page.
fn asks_otherwise(region: &Region, address: u64) -> bool {
    let number =
        last_write(0, region, address).filter(|(at, word)| address - at <= 16 && word & 0x7fe0_0000 == 0x5280_0000);
    number.is_some_and(|(_, word)| !ABOUT_THE_CPU.contains(&(word >> 5 & 0xffff)))
}

fn used_by(region: &Region, address: u64) -> Option<Use> {
    let word = word_at(region, address)?;
    let (base, offset) = (word >> 5 & 31, u64::from(word >> 10 & 0xfff));
    let in_page = |offset| page_in(base, region, address).map(|page| page.wrapping_add(offset));
    if word & 0x9f00_0000 == 0x1000_0000 {
        Some(Use::Takes(address.wrapping_add_signed(split_offset(word))))
    } else if word & 0x3b00_0000 == 0x1800_0000 {
        // A load from a pool of constants.
        Some(Use::Touches(address.wrapping_add_signed(signed(word, 5, 19) * 4)))
    } else if base == 31 {
        None
    } else if word & 0xffc0_0000 == 0x9100_0000 {
        in_page(offset).map(Use::Takes)
    } else if word & 0x3f00_0000 == 0x3900_0000 {
        in_page(offset << (word >> 30)).map(Use::Touches)
    } else {
        None
    }
}

/// Compilers call helpers for atomics, which are in nearly every file. Each loads a flag, and if that is set runs one
/// LSE instruction, after at most one other. Gives the flag's address if `address` is such a place.
fn flag_of_helper(region: &Region, address: u64) -> Option<u64> {
    [8, 12].into_iter().find_map(|back| {
        let at = address.checked_sub(back)?;
        let (load, test) = (word_at(region, at)?, word_at(region, at + 4)?);
        let is_test = load & 0xffc0_0000 == 0x3940_0000 && test >> 24 == 0x34 && test & 31 == load & 31;
        match used_by(region, at).filter(|_| is_test)? {
            Use::Touches(flag) => Some(flag),
            Use::Takes(_) => None,
        }
    })
}

impl<'a> Arm<'a> {
    pub fn new(program: &'a Program<'a>, target: &'a Target) -> Self {
        let own = program.symbols.iter().map(|symbol| (symbol.address, symbol.name));
        let queries = own.chain(program.slots()).filter(|(_, name)| QUERIES.contains(name)).map(|found| found.0);
        Self { program, target, queries: queries.collect() }
    }

    fn lacks(&self, region: &Region, address: u64) -> Option<&'static str> {
        let word = word_at(region, address)?;
        let needed = needed_features(word, decoder::decode(word)?.definition());
        let lacked = needed.iter().copied().find(|feature| !self.target.has(feature))?;
        (lacked != "atomics" || flag_of_helper(region, address).is_none()).then_some(lacked)
    }

    /// Whether this instruction asks about the CPU: by itself, or by calling `getauxval` directly, through the PLT or
    /// through the GOT.
    fn asks(&self, region: &Region, address: u64) -> bool {
        let loads_query = |region: &Region, at, in_stub: bool| {
            word_at(region, at).is_some_and(|word| (word & 31 == STUB_REGISTER) == in_stub)
                && matches!(used_by(region, at), Some(Use::Touches(slot)) if self.queries.contains(&slot))
        };
        let is_stub = |start: u64| {
            let section = self.program.sections.iter().find(|section| section.contains(start));
            section.is_some_and(|section| [4, 8].iter().any(|offset| loads_query(section, start + offset, true)))
        };
        let Some(word) = word_at(region, address) else { return false };
        reads_id_register(word)
            || !self.queries.is_empty()
                && match flow(word, address) {
                    Flow::Call(target) | Flow::Jump(target) => {
                        (self.queries.contains(&target) || is_stub(target)) && !asks_otherwise(region, address)
                    }
                    _ => loads_query(region, address, false),
                }
    }
}

impl Reader for Arm<'_> {
    fn names(&self) -> (&'static str, &'static str) {
        ("the CPU's capabilities", "SVE")
    }

    fn sweep<'a>(&self, region: Region<'a>) -> Function<'a> {
        let mut function = Function::new(region);
        for address in addresses(&region) {
            let Some((word, instruction)) =
                word_at(&region, address).and_then(|word| Some(word).zip(decoder::decode(word)))
            else {
                function.is_ragged = true;
                continue;
            };
            let needed = needed_features(word, instruction.definition());
            function.has_wide_vectors |= needed.first().is_some_and(|feature| feature.starts_with("sve"));
            function.has_base_vectors |= is_neon(instruction.definition());
            function.asks |= self.asks(&region, address);
            if !needed.is_empty() {
                function.hits.extend(self.lacks(&region, address).map(|feature| Hit { address, feature }));
            }
            if needed == ["atomics"] {
                function.helper_flag = function.helper_flag.or(flag_of_helper(&region, address));
            }
            match (flow(word, address), used_by(&region, address)) {
                // In an object, a call that is not linked yet leads to itself.
                (Flow::Call(target), _) if target != address => function.calls.push(target),
                (Flow::Jump(target) | Flow::Branch(target), _) if !region.contains(target) => {
                    function.calls.push(target)
                }
                (_, Some(Use::Takes(taken))) if !self.program.is_object => function.takes.push(taken),
                (_, Some(Use::Touches(touched))) if !self.program.is_object => function.touches.push(touched),
                _ => {}
            }
        }
        function
    }

    fn walk(&self, region: Region, mut pending: Vec<u64>, seen: &mut [bool]) -> Walk {
        let mut walk = Walk::default();
        let mut follows_call = false;
        while let Some(address) = pending.pop() {
            let offset = (address - region.start) as usize;
            if std::mem::replace(&mut seen[offset], true) {
                continue;
            }
            walk.visited.push(offset);
            // The words below 0x10000 are `udf`, which is how small numbers decode.
            let is_sensible = |word: &u32| address % 4 == 0 && *word > 0xffff && decoder::decode(*word).is_some();
            let Some(word) = word_at(&region, address).filter(is_sensible) else {
                walk.meets_nonsense |= !follows_call;
                continue;
            };
            walk.asks |= self.asks(&region, address);
            walk.hits.extend(self.lacks(&region, address).map(|feature| Hit { address, feature }));
            let flow = flow(word, address);
            walk.jumps_by_table |= flow == Flow::ByTable;
            if let Flow::Call(target) | Flow::Branch(target) | Flow::Jump(target) = flow {
                walk.meets_nonsense |= !self.program.may_run(target);
                pending.extend(region.contains(target).then_some(target));
            }
            follows_call = matches!(flow, Flow::Call(_)) || is_indirect_call(word) || follows_call && word == NOP;
            if matches!(flow, Flow::Next | Flow::Call(_) | Flow::Branch(_)) {
                walk.runs_off |= !region.contains(address + 4) && !follows_call;
                pending.extend(region.contains(address + 4).then_some(address + 4));
            }
        }
        walk
    }

    fn step(&self, region: &Region, address: u64, is_answer: &dyn Fn(u64) -> bool, _: &dyn Fn(u64) -> bool) -> Step {
        let word = word_at(region, address);
        let uses_answer = used_by(region, address).is_some_and(|(Use::Takes(at) | Use::Touches(at))| is_answer(at));
        Step {
            next: address + 4,
            flow: word.map_or(Flow::Stop, |word| flow(word, address)),
            may_be_check: uses_answer || self.asks(region, address) || word.is_some_and(is_indirect_call),
        }
    }

    fn spelled(&self, region: &Region, address: u64) -> String {
        let text =
            word_at(region, address).and_then(decoder::decode).map(|found| found.display_at(address).to_string());
        let words = Vec::from_iter(text.as_deref().unwrap_or_default().split_whitespace());
        // The decoder has only placeholders for SVE's operands.
        let shown =
            if words.iter().any(|word| word.contains(":SVE_") || word.contains(":SME_")) { 1 } else { words.len() };
        words[..shown].join(" ")
    }
}
