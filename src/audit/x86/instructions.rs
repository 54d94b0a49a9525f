//! Which x86 instructions a target lacks.

use iced_x86::{Code, CpuidFeature, EncodingKind, Formatter, GasFormatter, Instruction};

use crate::arch::Target;

#[derive(Clone, Copy, Debug, Default)]
pub struct Class {
    /// The feature that it needs and the target lacks.
    pub lacks: Option<&'static str>,
    pub is_vex: bool,
    /// SSE in the encoding that compilers give up once they may use AVX.
    pub is_legacy_sse: bool,
}

/// A `Class` for each of iced's `Code`s.
pub struct Classes {
    by_code: Vec<Class>,
}

impl Classes {
    pub fn new(target: &Target) -> Self {
        let classify = |code: Code| {
            let features = code.cpuid_features();
            // Older CPUs run TZCNT as BSF, and compilers rely on that. LZCNT as BSR gives another answer.
            let is_harmless = matches!(code, Code::Tzcnt_r16_rm16 | Code::Tzcnt_r32_rm32 | Code::Tzcnt_r64_rm64);
            Class {
                lacks: needed_features(code).find(|feature| !is_harmless && !target.has(feature)),
                is_vex: matches!(code.encoding(), EncodingKind::VEX | EncodingKind::EVEX)
                    && !matches!(features, [CpuidFeature::BMI1 | CpuidFeature::BMI2]),
                is_legacy_sse: matches!(features, [CpuidFeature::SSE | CpuidFeature::SSE2])
                    && code.mnemonic() != iced_x86::Mnemonic::Mfence,
            }
        };
        Self { by_code: Code::values().map(classify).collect() }
    }

    pub fn of(&self, code: Code) -> Class {
        self.by_code[code as usize]
    }
}

/// The features that an instruction needs, the most special first.
pub fn needed_features(code: Code) -> impl Iterator<Item = &'static str> {
    code.cpuid_features().iter().rev().filter_map(|feature| name(*feature))
}

/// As the GNU assembler would have it.
pub fn spelled(instruction: &Instruction) -> String {
    let mut text = String::new();
    GasFormatter::new().format(instruction, &mut text);
    text
}

/// The name in `/proc/cpuinfo`. Three kinds have none here:
/// - what every x86-64 CPU has, and what only a kernel may run;
/// - what older CPUs run as a no-op: ENDBR, RDSSP, MPX, HLE, CLDEMOTE and the prefetches;
/// - what depends on kernel or microcode, so that no code can use it unchecked: XSAVE, XGETBV, RTM, PKU, shadow stacks.
fn name(feature: CpuidFeature) -> Option<&'static str> {
    use CpuidFeature as F;
    Some(match feature {
        F::ADX => "adx",
        F::AES => "aes",
        F::AMX_BF16 => "amx_bf16",
        F::AMX_COMPLEX => "amx_complex",
        F::AMX_FP16 => "amx_fp16",
        F::AMX_INT8 => "amx_int8",
        F::AMX_TILE => "amx_tile",
        F::AVX => "avx",
        F::AVX2 => "avx2",
        F::AVX512BW => "avx512bw",
        F::AVX512CD => "avx512cd",
        F::AVX512DQ => "avx512dq",
        F::AVX512ER => "avx512er",
        F::AVX512F => "avx512f",
        F::AVX512PF => "avx512pf",
        F::AVX512VL => "avx512vl",
        F::AVX512_4FMAPS => "avx512_4fmaps",
        F::AVX512_4VNNIW => "avx512_4vnniw",
        F::AVX512_BF16 => "avx512_bf16",
        F::AVX512_BITALG => "avx512_bitalg",
        F::AVX512_FP16 => "avx512_fp16",
        F::AVX512_IFMA => "avx512ifma",
        F::AVX512_VBMI => "avx512vbmi",
        F::AVX512_VBMI2 => "avx512_vbmi2",
        F::AVX512_VNNI => "avx512_vnni",
        F::AVX512_VP2INTERSECT => "avx512_vp2intersect",
        F::AVX512_VPOPCNTDQ => "avx512_vpopcntdq",
        F::AVX_IFMA => "avx_ifma",
        F::AVX_NE_CONVERT => "avx_ne_convert",
        F::AVX_VNNI => "avx_vnni",
        F::AVX_VNNI_INT8 => "avx_vnni_int8",
        F::AVX_VNNI_INT16 => "avx_vnni_int16",
        F::BMI1 => "bmi1",
        F::BMI2 => "bmi2",
        F::CLFLUSHOPT => "clflushopt",
        F::CLWB => "clwb",
        F::CLZERO => "clzero",
        F::CMPCCXADD => "cmpccxadd",
        F::CMPXCHG16B => "cx16",
        F::D3NOW => "3dnow",
        F::D3NOWEXT => "3dnowext",
        F::F16C => "f16c",
        F::FMA => "fma",
        F::FMA4 => "fma4",
        F::GFNI => "gfni",
        F::LZCNT => "abm",
        F::MONITORX => "mwaitx",
        F::MOVBE => "movbe",
        F::MOVDIR64B => "movdir64b",
        F::MOVDIRI => "movdiri",
        F::PCLMULQDQ => "pclmulqdq",
        F::POPCNT => "popcnt",
        F::RAO_INT => "rao_int",
        F::RDPID => "rdpid",
        F::RDPRU => "rdpru",
        F::RDRAND => "rdrand",
        F::RDSEED => "rdseed",
        F::RDTSCP => "rdtscp",
        F::SERIALIZE => "serialize",
        F::SHA => "sha_ni",
        F::SHA512 => "sha512",
        F::SM3 => "sm3",
        F::SM4 => "sm4",
        F::SSE3 => "sse3",
        F::SSE4A => "sse4a",
        F::SSE4_1 => "sse4_1",
        F::SSE4_2 => "sse4_2",
        F::SSSE3 => "ssse3",
        F::TBM => "tbm",
        F::VAES => "vaes",
        F::VPCLMULQDQ => "vpclmulqdq",
        F::WAITPKG => "waitpkg",
        F::XOP => "xop",
        _ => return None,
    })
}
