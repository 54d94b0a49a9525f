//! EasyBuild's `--optarch`, and the target that follows from its flags.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{CompilerFamily, Target, X86_64, canonical, features, host};
use crate::error::{Error, Result};

/// Flags by EasyBuild's name for a compiler family. The empty name stands for all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Optarch(BTreeMap<String, Vec<String>>);

/// A site's setting may name families that have no wrapper here.
const FAMILIES: [&str; 9] = ["GCC", "Intel", "Clang", "LLVM", "NVHPC", "PGI", "Fujitsu", "Cray", "IBMXL"];

/// Cray's sites name a `craype-` module. These are the CPUs that the modules stand for.
const CRAYS: [(&str, &str); 8] = [
    ("x86-rome", "znver2"),
    ("x86-milan", "znver3"),
    ("x86-milan-x", "znver3"),
    ("x86-trento", "znver3"),
    ("x86-genoa", "znver4"),
    ("x86-skylake", "skylake-avx512"),
    ("x86-cascadelake", "cascadelake"),
    ("x86-spr", "sapphirerapids"),
];

impl Optarch {
    /// Reads `GENERIC`, `FLAGS` or `FAMILY:FLAGS;FAMILY:FLAGS`. The first flag may lack its dash.
    pub fn parse(text: &str) -> Result<Self> {
        let bad = |why: String| {
            Error::bad_option(format!("optarch `{text}`: {why}"))
                .help("write GENERIC, flags such as `-march=haswell`, or `GCC:-march=haswell;Intel:-xCORE-AVX2`")
        };
        if let Some((_, cpu)) = CRAYS.iter().find(|(module, _)| *module == text.trim()) {
            return Self::parse(&format!("-march={cpu}"));
        }
        let mut by_family = BTreeMap::new();
        for part in text.split(';').filter(|part| !part.trim().is_empty() || !text.contains(';')) {
            let (family, flags) = match part.split_once(':').map(|(family, flags)| (family.trim(), flags)) {
                Some((family, flags)) if FAMILIES.contains(&family) => (family, flags),
                Some((family, _)) if family.chars().all(char::is_alphanumeric) => {
                    return Err(bad(format!("`{family}` is none of {}", FAMILIES.join(", "))));
                }
                _ if text.contains(';') => return Err(bad(format!("`{part}` names no compiler"))),
                _ => ("", part),
            };
            let mut flags = shlex::split(flags).ok_or_else(|| bad("a quote is not closed".into()))?;
            if let Some(first) = flags.first_mut().filter(|first| !first.starts_with('-') && *first != "GENERIC") {
                if canonical(first).is_some() {
                    return Err(bad(format!("`{first}` is a CPU, not a flag")).help(format!("or use --arch={first}")));
                }
                first.insert(0, '-');
            }
            if by_family.insert(family.to_owned(), flags).is_some() {
                return Err(bad(format!("{family} is named twice")));
            }
        }
        Ok(Self(by_family))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn flags_for(&self, family: CompilerFamily) -> Option<&[String]> {
        let names: &[&str] = match family {
            CompilerFamily::Gcc => &["GCC", ""],
            CompilerFamily::Clang => &["Clang", "LLVM", ""],
            CompilerFamily::IntelClassic | CompilerFamily::IntelOneApi => &["Intel", ""],
            CompilerFamily::Nvhpc => &["NVHPC", ""],
        };
        names.iter().find_map(|name| self.0.get(*name)).map(Vec::as_slice)
    }

    /// The target of a run without `--arch`: what the flags allow, or this CPU where that cannot be told.
    pub fn target(&self) -> Target {
        let families = [CompilerFamily::Gcc, CompilerFamily::Clang, CompilerFamily::IntelOneApi];
        let mut implied = families.map(|family| self.flags_for(family).map(implied_target)).into_iter();
        // Every toolchain stands on GCC, so it has the first word.
        let mut target = implied.next().flatten().unwrap_or_else(host);
        target.features.extend(implied.flatten().flat_map(|other| other.features));
        Target { detected: true, instead: self.clone(), ..target }
    }

    /// Beside `--arch` the flags are added to the target's own, and so must leave the choice of CPU alone.
    pub fn added_to(&self, target: Target) -> Result<Target> {
        let chooses = |flag: &&String| chosen_cpu(flag).is_some() || enabled(flag).iter().any(|name| !target.has(name));
        match self.0.values().flatten().find(chooses) {
            None => Ok(Target { besides: self.clone(), ..target }),
            Some(flag) => {
                Err(Error::bad_option(format!("--optarch `{flag}` and --arch={} both choose the CPU", target.name))
                    .detail("beside --arch, --optarch only adds flags such as -mprefer-vector-width=512")
                    .help(
                        "drop one of them; an empty `--optarch=` clears a value from the environment or a config file",
                    ))
            }
        }
    }
}

/// What `flag` calls the CPU to build for, if it names one.
fn chosen_cpu(flag: &str) -> Option<&str> {
    if let Some(code) = flag.strip_prefix("-x") {
        return Some(match code.to_uppercase().as_str() {
            "SSE2" => X86_64,
            "SSE3" => "nocona",
            "SSSE3" => "core2",
            "SSE4.1" | "SSE4.2" => "nehalem",
            "AVX" => "sandybridge",
            "CORE-AVX512" => "skylake_avx512",
            _ => code,
        });
    }
    (flag == "GENERIC").then_some(flag).or(flag.strip_prefix("-march=")).or(flag.strip_prefix("-mcpu="))
}

fn enabled(flag: &str) -> Vec<&'static str> {
    flag.strip_prefix("-m").map(features::enabled_by).unwrap_or_default()
}

fn implied_target(flags: &[String]) -> Target {
    let host = host();
    let more: Vec<_> = flags.iter().flat_map(|flag| enabled(flag)).collect();
    let mut target = match flags.iter().rev().find_map(|flag| chosen_cpu(flag)) {
        Some("GENERIC") => Target::of(&host.family),
        Some(cpu) => canonical(cpu).map_or(host, Target::of),
        None if more.is_empty() => host,
        None => Target::of(&host.family),
    };
    target.features.extend(more.into_iter().map(String::from));
    target.features = features::with_aliases(target.features, &target.family);
    target
}

impl fmt::Display for Optarch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |(family, flags): (&String, &Vec<String>)| match family.as_str() {
            "" => flags.join(" "),
            family => format!("{family}:{}", flags.join(" ")),
        };
        f.write_str(&self.0.iter().map(part).collect::<Vec<_>>().join(";"))
    }
}
