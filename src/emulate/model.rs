//! qemu's description of a target.

use crate::arch::Target;

/// The nearest model gives vendor and model number, by which some libraries choose their code.
const MODELS: &[(&str, &str)] = &[
    ("core2", "Conroe"),
    ("nehalem", "Nehalem"),
    ("westmere", "Westmere"),
    ("sandybridge", "SandyBridge"),
    ("ivybridge", "IvyBridge"),
    ("haswell", "Haswell-noTSX"),
    ("broadwell", "Broadwell-noTSX"),
    ("skylake", "Skylake-Client-noTSX-IBRS"),
    ("k10", "phenom"),
    ("zen", "EPYC"),
    ("zen2", "EPYC-Rome"),
    ("zen3", "EPYC-Milan"),
    ("x86_64_v2", "Nehalem"),
    ("x86_64_v3", "Haswell-noTSX"),
];

/// Each of these is turned on or off to match the target. qemu reads their underscores as dashes.
const SWITCHES: &str = "sse3 ssse3 sse4_1 sse4_2 sse4a popcnt cx16 lahf_lm aes pclmulqdq xsave xsaveopt avx f16c fma avx2 \
    bmi1 bmi2 abm movbe adx rdrand rdseed rdtscp rdpid fsgsbase clflushopt clwb clzero sha_ni vaes vpclmulqdq gfni fma4 \
    xop tbm avx512f";

#[derive(Debug)]
pub struct Model {
    pub name: &'static str,
    /// For `-cpu`.
    pub argument: String,
    /// The host's features that the target lacks.
    absent: Vec<String>,
}

impl Model {
    pub fn of(target: &Target, host: &Target) -> Self {
        let name = MODELS.iter().find(|(name, _)| *name == target.cpu()).map_or("qemu64", |(_, model)| model);
        let switch = |feature| format!(",{feature}={}", if target.has(feature) { "on" } else { "off" });
        Self {
            name,
            argument: name.to_owned() + &SWITCHES.split(' ').map(switch).collect::<String>(),
            absent: host.features.difference(&target.features).cloned().collect(),
        }
    }

    /// The host's `/proc/cpuinfo`, less the features that the target lacks.
    pub fn cpuinfo(&self, real: &str) -> String {
        let is_kept = |word: &&str| !self.absent.iter().any(|absent| absent == word);
        real.lines().map(|line| line.split(' ').filter(is_kept).collect::<Vec<_>>().join(" ") + "\n").collect()
    }
}

/// The target's features in qemu's lines `... doesn't support requested feature: CPUID.07H:EBX.sha-ni [bit 29]`.
pub fn unsupported(output: &str, target: &Target) -> Vec<String> {
    let lines = output.lines().filter_map(|line| line.split_once("requested feature:")?.1.split(" [").next());
    let names = lines.filter_map(|place| Some(place.rsplit(':').next()?.split_once("X.")?.1));
    let features = names.map(|name| name.replace(['-', '.'], "_"));
    features.filter(|feature| target.has(feature)).collect()
}
