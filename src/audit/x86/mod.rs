//! Reads x86-64 code.

mod instructions;

use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind};

use super::decode::{Flow, Function, Hit, Reader, Step, Walk};
use crate::elf::{Program, Region};
pub use instructions::{Classes, needed_features, spelled};

pub struct X86<'a> {
    pub program: &'a Program<'a>,
    pub classes: &'a Classes,
}

fn instruction_at(region: &Region, address: u64) -> Instruction {
    Decoder::with_ip(64, &region.bytes[(address - region.start) as usize..], address, DecoderOptions::NONE).decode()
}

impl Reader for X86<'_> {
    fn names(&self) -> (&'static str, &'static str) {
        ("CPUID", "AVX")
    }

    fn sweep<'a>(&self, region: Region<'a>) -> Function<'a> {
        let mut function = Function::new(region);
        let mut decoder = Decoder::with_ip(64, region.bytes, region.start, DecoderOptions::NONE);
        let mut instruction = Instruction::default();
        // Data inside a function is jumped over; the sweep is in step if it arrives where the jump does.
        let mut landing = 0;
        while decoder.can_decode() {
            decoder.decode_out(&mut instruction);
            let (code, class) = (instruction.code(), self.classes.of(instruction.code()));
            function.is_ragged |=
                code == Code::INVALID || (instruction.ip() < landing && landing < instruction.next_ip());
            function.asks |= code == Code::Cpuid;
            function.has_wide_vectors |= class.is_vex;
            function.has_base_vectors |= class.is_legacy_sse;
            function.hits.extend(class.lacks.map(|feature| Hit { address: instruction.ip(), feature }));
            if instruction.op0_kind() == OpKind::NearBranch64 {
                let target = instruction.near_branch64();
                let is_call = code == Code::Call_rel32_64 && target != instruction.next_ip();
                // In what may be data, two bytes make a short jump all too often.
                let leaves = !region.contains(target) && (region.is_function || instruction.len() > 4);
                if is_call || (leaves && target != instruction.next_ip()) {
                    function.calls.push(target);
                } else if matches!(code, Code::Jmp_rel8_64 | Code::Jmp_rel32_64) {
                    landing = target;
                }
            } else if instruction.is_ip_rel_memory_operand()
                && instruction.memory_displacement64() != instruction.next_ip()
            {
                let list = if code == Code::Lea_r64_m { &mut function.takes } else { &mut function.touches };
                list.push(instruction.ip_rel_memory_address());
            } else if self.program.has_fixed_address
                && matches!(code, Code::Mov_r32_imm32 | Code::Mov_rm64_imm32 | Code::Mov_r64_imm64)
            {
                function.takes.push(instruction.immediate(1));
            }
        }
        function
    }

    fn walk(&self, region: Region, mut pending: Vec<u64>, seen: &mut [bool]) -> Walk {
        let Self { program, classes } = self;
        let mut walk = Walk::default();
        let mut decoder = Decoder::with_ip(64, region.bytes, region.start, DecoderOptions::NONE);
        // After a call that never returns, padding may be all that is left.
        let mut follows_call = false;
        while let Some(address) = pending.pop() {
            let offset = (address - region.start) as usize;
            if std::mem::replace(&mut seen[offset], true) || decoder.set_position(offset).is_err() {
                continue;
            }
            walk.visited.push(offset);
            decoder.set_ip(address);
            let instruction = decoder.decode();
            let (flow, next) = (instruction.flow_control(), instruction.next_ip());
            if is_nonsense(&instruction) {
                walk.meets_nonsense = true;
                if !region.is_function || instruction.is_invalid() {
                    continue;
                }
            }
            walk.asks |= instruction.code() == Code::Cpuid;
            walk.jumps_by_table |= flow == FlowControl::IndirectBranch && !instruction.is_ip_rel_memory_operand();
            walk.hits.extend(classes.of(instruction.code()).lacks.map(|feature| Hit { address, feature }));
            // A long branch to the next instruction is one to another file that is not linked yet.
            let target = instruction.near_branch_target();
            if instruction.op0_kind() == OpKind::NearBranch64 && !(target == next && instruction.len() > 4) {
                walk.meets_nonsense |= !program.may_run(target);
                pending.extend(region.contains(target).then_some(target));
            }
            follows_call = matches!(flow, FlowControl::Call | FlowControl::IndirectCall)
                || (follows_call && instruction.mnemonic() == Mnemonic::Nop);
            let stops = matches!(instruction.code(), Code::Hlt | Code::Int3)
                || matches!(
                    flow,
                    FlowControl::UnconditionalBranch
                        | FlowControl::IndirectBranch
                        | FlowControl::Return
                        | FlowControl::Exception
                );
            if !stops {
                walk.runs_off |= !region.contains(next) && !follows_call;
                pending.extend(region.contains(next).then_some(next));
            }
        }
        walk
    }

    fn step(
        &self,
        region: &Region,
        address: u64,
        is_answer: &dyn Fn(u64) -> bool,
        is_import: &dyn Fn(u64) -> bool,
    ) -> Step {
        let instruction = instruction_at(region, address);
        let uses_answer = |operand| match instruction.op_kind(operand) {
            OpKind::Memory => is_answer(instruction.memory_displacement64()),
            OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64 => {
                self.program.has_fixed_address && is_answer(instruction.immediate(operand))
            }
            _ => false,
        };
        // A call through the GOT of a function in another file is as a call through the PLT.
        let calls_import = instruction.is_ip_rel_memory_operand() && is_import(instruction.ip_rel_memory_address());
        let may_be_check = matches!(instruction.code(), Code::Cpuid | Code::Xgetbv)
            || (instruction.flow_control() == FlowControl::IndirectCall && !calls_import)
            || (0..instruction.op_count()).any(uses_answer);
        let target = instruction.near_branch_target();
        let flow = match instruction.flow_control() {
            FlowControl::Next | FlowControl::IndirectCall => Flow::Next,
            FlowControl::Call => Flow::Call(target),
            FlowControl::ConditionalBranch => Flow::Branch(target),
            FlowControl::UnconditionalBranch => Flow::Jump(target),
            _ => Flow::Stop,
        };
        Step { next: instruction.next_ip(), flow, may_be_check }
    }

    fn spelled(&self, region: &Region, address: u64) -> String {
        spelled(&instruction_at(region, address))
    }
}

/// What no user program holds, but data decodes to readily.
fn is_nonsense(instruction: &Instruction) -> bool {
    use Mnemonic::{Enter, INVALID, Int, Int1, Iretd, Retf, Xlatb};
    let is_zeros = instruction.code() == Code::Add_rm8_r8
        && instruction.memory_base() == iced_x86::Register::RAX
        && instruction.op1_register() == iced_x86::Register::AL;
    is_zeros
        || (instruction.is_privileged() && instruction.code() != Code::Hlt)
        || matches!(instruction.mnemonic(), INVALID | Enter | Int | Int1 | Iretd | Retf | Xlatb)
}
