//! CPU microarchitectures: what each can execute, and how compilers are told to build for it.

mod compiler;
mod features;
mod gpu;
mod host;
mod optarch;

use std::collections::BTreeSet;

use archspec::schema::{Microarchitecture, MicroarchitecturesSchema};
use serde::{Deserialize, Serialize};

pub use compiler::{Compiler, CompilerFamily, is_native};
pub use features::{expect_feature, generated_features, is_generated};
pub use gpu::{DeviceCode, Gpu, Variant, split_target};
pub use host::host;
pub use optarch::Optarch;

use crate::error::{Error, Result, closest};

pub const X86_64: &str = "x86_64";
pub const AARCH64: &str = "aarch64";

/// The CPU that a build is for, and perhaps a GPU beside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// archspec's name, such as `haswell`; with a GPU, `haswell+cc80`.
    pub name: String,
    /// `x86_64` or `aarch64`.
    pub family: String,
    /// Spelled as in `/proc/cpuinfo`.
    pub features: BTreeSet<String>,
    /// A compiler that is too old for it builds for an ancestor, as when nobody asked for this name.
    #[serde(default)]
    detected: bool,
    /// Flags that stand in for the name's own.
    #[serde(default)]
    instead: Optarch,
    /// Flags that follow the name's own.
    #[serde(default)]
    besides: Optarch,
}

impl Target {
    /// Takes archspec's names, GCC's spellings of them (`x86-64-v3`, `znver3`) and `native`.
    pub fn named(name: &str) -> Result<Self> {
        if let (cpu, Some(gpu)) = split_target(name) {
            return Ok(Self::named(cpu)?.with_gpu(Some(Gpu::named(gpu)?)));
        }
        if name == "native" {
            return Ok(Self::of(&host().name));
        }
        if let Some(known) = canonical(name) {
            return Ok(Self::of(known));
        }
        let names = names();
        let error = Error::bad_option(format!("unknown CPU `{name}`"));
        Err(match closest(name, names.iter().copied()) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None => error.help(format!("choose from native, {}", names.join(", "))),
        })
    }

    fn of(name: &str) -> Self {
        let lineage = lineage(name);
        let is_root = |name: &&&str| entry(name).is_some_and(|entry| entry.from.is_empty());
        let family = lineage.iter().find(is_root).map_or(name, |root| root).to_owned();
        Self {
            name: name.to_owned(),
            features: features::of_lineage(&lineage, &family),
            family,
            detected: false,
            instead: Optarch::default(),
            besides: Optarch::default(),
        }
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features.contains(feature)
    }

    /// Whether this compiler flag allows instructions that the target lacks.
    pub fn is_exceeded_by(&self, flag: &str) -> bool {
        let enabled = flag.strip_prefix("-m").map(features::enabled_by).unwrap_or_default();
        let mut allowed = enabled.into_iter().chain(generated_features(&[flag.to_owned()]));
        self.family == X86_64 && allowed.any(|feature| features::is_required(feature) && !self.has(feature))
    }

    /// What a CPU must list to run this target's code.
    pub fn required_features(&self) -> impl Iterator<Item = &str> {
        self.features.iter().map(String::as_str).filter(|feature| features::is_required(feature))
    }

    /// What this target's code may use and `host` lacks.
    pub fn missing_on(&self, host: &Self) -> Vec<&str> {
        self.required_features().filter(|feature| !host.has(feature)).collect()
    }

    /// Compares features, not ancestry: a Zen runs haswell's code.
    pub fn runs_on(&self, host: &Self) -> Result<()> {
        let missing = self.missing_on(host);
        let reason = if self.family != host.family {
            format!(
                "{} is an {} CPU and this one is {}; ebb does not cross-compile",
                self.name, self.family, host.family
            )
        } else if !missing.is_empty() {
            format!("it lacks {}, and builds run the programs that they make", missing.join(", "))
        } else {
            return Ok(());
        };
        let name = self.cpu();
        Err(Error::bad_option(format!("this CPU ({}) cannot run code for {name}", host.name)).detail(reason).help(
            format!("run ebb on a {name} node, or send the builds to one: --job --job-constraint={name}:FEATURE"),
        ))
    }

    /// Orders targets so that the greatest that a CPU can run is its best. Wider vectors count most.
    pub fn rank(&self) -> (usize, usize, usize, Option<Gpu>) {
        let width = ["sse4_2", "avx", "avx2", "avx512f", "sve"].into_iter().filter(|feature| self.has(feature)).count();
        (width, self.required_features().count(), lineage(self.cpu()).len(), self.gpu())
    }

    pub fn is_older_than(&self, other: &Self) -> bool {
        self.rank() < other.rank() && self.runs_on(other).is_ok()
    }

    /// Everything about the target that changes what is built.
    pub fn fingerprint(&self) -> String {
        let named = Self::of(self.cpu());
        let more = self.required_features().filter(|feature| !named.has(feature));
        let mut text = more.fold(self.name.clone(), |text, feature| text + "+" + feature);
        for (label, flags) in [("flags", &self.instead), ("more flags", &self.besides)] {
            if !flags.is_empty() {
                text += &format!(", {label} {flags}");
            }
        }
        text
    }

    /// For a recipe's `toolchainopts.optarch`: compilers get `flags`, which may be empty, in place of the target's.
    /// The install must still run on the target.
    pub fn with_flags(&self, flags: &str) -> Result<Self> {
        let instead = Optarch::parse(flags).map_err(|error| error.within("toolchainopts"))?;
        Ok(Self { instead, besides: Optarch::default(), ..self.clone() })
    }
}

/// Every target, by name.
pub fn all() -> Vec<Target> {
    names().into_iter().map(Target::of).collect()
}

fn entry(name: &str) -> Option<&'static Microarchitecture> {
    MicroarchitecturesSchema::schema().microarchitectures.get(name)
}

/// `name` and then its ancestors, the nearest first.
fn lineage(name: &str) -> Vec<&str> {
    let mut all = vec![name];
    let mut next = 0;
    while let Some(&child) = all.get(next) {
        for parent in entry(child).into_iter().flat_map(|entry| &entry.from) {
            if !all.contains(&parent.as_str()) {
                all.push(parent);
            }
        }
        next += 1;
    }
    all
}

/// The names that can be targets, sorted.
fn names() -> Vec<&'static str> {
    let all = MicroarchitecturesSchema::schema().microarchitectures.keys().map(String::as_str);
    let mut names: Vec<_> =
        all.filter(|name| lineage(name).iter().any(|root| [X86_64, AARCH64].contains(root))).collect();
    names.sort_unstable();
    names
}

/// archspec's name for what a user or a `-march` calls a CPU.
fn canonical(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase();
    let name = match name.as_str() {
        "corei7" => "nehalem",
        "corei7-avx" => "sandybridge",
        "core-avx-i" => "ivybridge",
        "core-avx2" => "haswell",
        "knl" => "mic_knl",
        "icelake-client" | "icelake-server" => "icelake",
        "amdfam10" | "barcelona" => "k10",
        "bdver1" => "bulldozer",
        "bdver2" => "piledriver",
        "bdver3" => "steamroller",
        "bdver4" => "excavator",
        "znver1" => "zen",
        "armv8-a" => AARCH64,
        "armv9-a" => "armv9.0a",
        other => other,
    };
    let bare = |name: &str| name.replace("znver", "zen").replace(['-', '_'], "");
    let wanted = bare(name);
    names().into_iter().find(|known| bare(known) == wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_is_decided_by_features() {
        let runs = |target, host| Target::named(target).unwrap().runs_on(&Target::named(host).unwrap()).is_ok();
        assert!(runs("haswell", "zen") && runs("skylake_avx512", "zen4") && runs("nehalem", "bulldozer"));
        assert!(!runs("haswell", "nehalem") && !runs("zen2", "icelake") && !runs("bulldozer", "zen3"));
        assert!(runs("armv8.2a", "neoverse_v1") && !runs("armv8.4a", "neoverse_n1") && !runs("aarch64", "zen5"));
    }

    #[test]
    fn every_cpu_runs_its_ancestors_and_outranks_them() {
        for name in names() {
            let cpu = Target::of(name);
            for ancestor in lineage(name).into_iter().skip(1).map(Target::of) {
                assert!(ancestor.runs_on(&cpu).is_ok() && ancestor.rank() < cpu.rank(), "{} on {name}", ancestor.name);
            }
        }
    }
}
