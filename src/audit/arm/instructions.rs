//! Which features an aarch64 instruction needs.

use disarm64::Insn;
use disarm64_defn::InsnFeatureSet as Set;

/// `cntd x0`, which libgcc's unwinder runs only for a frame that holds SVE's registers.
const VECTOR_LENGTH: u32 = 0x04e0_e3e0;

/// The names in `/proc/cpuinfo`, the most general first. What depends on the kernel, so that no code can use it
/// unchecked, has none here: memory tags, transactions, guarded stacks and the system's own instructions.
pub fn needed_features(word: u32, instruction: &Insn) -> &'static [&'static str] {
    let is = |start: &str| instruction.mnemonic.starts_with(start);
    match instruction.feature_set {
        Set::SVE if word == VECTOR_LENGTH => &[],
        Set::SVE => &["sve"],
        Set::SVE2 => &["sve2"],
        Set::SVE2AES => &["sve2", "sveaes"],
        Set::SVE2BITPERM => &["sve2", "svebitperm"],
        Set::SVE2SHA3 => &["sve2", "svesha3"],
        Set::SVE2SM4 => &["sve2", "svesm4"],
        Set::SVE2P1 | Set::SVE2P1_SME | Set::SVE2P1_SME2 | Set::SVE2P1_SME2P1 => &["sve2", "sve2p1"],
        Set::BFLOAT16_SVE => &["sve", "svebf16"],
        Set::I8MM_SVE => &["sve", "svei8mm"],
        Set::F32MM_SVE => &["sve", "svef32mm"],
        Set::F64MM_SVE => &["sve", "svef64mm"],
        Set::SME | Set::SME_F64F64 | Set::SME_I16I64 => &["sme"],
        Set::SME2 | Set::SME2_F64F64 | Set::SME2_I16I64 => &["sme2"],
        Set::LSE | Set::LOR => &["atomics"],
        Set::LSE128 => &["lse128"],
        Set::RCPC => &["lrcpc"],
        Set::RCPC2 => &["ilrcpc"],
        Set::RCPC3 => &["lrcpc3"],
        Set::DOTPROD => &["asimddp"],
        Set::BFLOAT16 => &["bf16"],
        Set::I8MM => &["i8mm"],
        Set::FP_F16 => &["fphp"],
        // The decoder files the fixed-point conversions of all sizes under half precision.
        Set::SIMD_F16 if word & 0x8f80_0400 == 0x0f00_0400 && word & 0x0060_0000 != 0 => &[],
        Set::SIMD_F16 => &["asimdhp"],
        Set::FP_16_V8_2A => &["asimdfhm"],
        Set::RDMA => &["asimdrdm"],
        Set::COMPNUM => &["fcma"],
        Set::JSCVT => &["jscvt"],
        Set::FRINTTS => &["frint"],
        Set::FLAGM => &["flagm"],
        Set::FLAGMANIP => &["flagm2"],
        Set::SB => &["sb"],
        // The forms that older CPUs skip decode as plain hints.
        Set::PAUTH => &["paca"],
        Set::MOPS => &["mops"],
        Set::CSSC => &["cssc"],
        Set::HBC => &["hbc"],
        Set::CRC => &["crc32"],
        Set::AES if is("pmull") => &["pmull"],
        Set::AES => &["aes"],
        Set::SHA2 | Set::SHA3 if is("sha512") => &["sha512"],
        Set::SHA2 if is("sha1") => &["sha1"],
        Set::SHA2 => &["sha2"],
        Set::SHA3 => &["sha3"],
        Set::SM4 if is("sm3") => &["sm3"],
        Set::SM4 => &["sm4"],
        _ => &[],
    }
}

pub fn is_neon(instruction: &Insn) -> bool {
    instruction.feature_set == Set::SIMD
}
