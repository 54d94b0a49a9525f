//! NVIDIA's GPU generations, and which device code each can run.

use std::fmt;

use super::Target;
use crate::error::{Error, Result};

/// A compute capability: 86 stands for 8.6.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gpu(pub u32);

/// Which GPUs after its own some device code is meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variant {
    Plain,
    /// `sm_100f`: those of the same major version.
    Family,
    /// `sm_90a`: none.
    Alone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DeviceCode {
    /// The driver compiles PTX when a program starts. Anything else is machine code.
    pub is_ptx: bool,
    pub gpu: Gpu,
    pub variant: Variant,
}

impl Gpu {
    /// Takes `cc80`, and EESSI's `nvidia/cc80`.
    pub fn named(name: &str) -> Result<Self> {
        let digits = name.trim().trim_start_matches("nvidia/").strip_prefix("cc");
        digits.and_then(|digits| digits.parse().ok()).filter(|number| (30..200).contains(number)).map(Self).ok_or_else(
            || {
                Error::bad_option(format!("unknown GPU `{name}`")).help(
                    "write cc and the compute capability without its dot, as cc80 for an A100 or cc90 for an H100",
                )
            },
        )
    }

    /// Takes an item of `--cuda-compute-capabilities`, such as `8.0`, `9.0a` or `8.6+PTX`.
    pub fn of_capability(text: &str) -> Option<Self> {
        String::from_iter(text.chars().filter(char::is_ascii_digit)).parse().ok().map(Self)
    }

    /// As `--cuda-compute-capabilities` spells it.
    pub fn capability(self) -> String {
        format!("{}.{}", self.0 / 10, self.0 % 10)
    }

    pub fn runs(self, code: DeviceCode) -> bool {
        match code.variant {
            Variant::Alone => code.gpu == self,
            Variant::Plain if code.is_ptx => code.gpu <= self,
            Variant::Plain | Variant::Family => code.gpu <= self && code.gpu.0 / 10 == self.0 / 10,
        }
    }

    /// Whether all that was built for `other` runs on it. From 9.0 on, that may be code for one GPU alone.
    pub fn covers(self, other: Self) -> bool {
        let variant = if other.0 < 90 { Variant::Plain } else { Variant::Alone };
        self.runs(DeviceCode { is_ptx: false, gpu: other, variant })
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "cc{}", self.0)
    }
}

/// As nvcc names it.
impl fmt::Display for DeviceCode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let kind = if self.is_ptx { "compute" } else { "sm" };
        write!(out, "{kind}_{}{}", self.gpu.0, ["", "f", "a"][self.variant as usize])
    }
}

/// A target with a GPU is called `CPU+GPU`, as in `haswell+cc80`.
pub fn split_target(name: &str) -> (&str, Option<&str>) {
    name.split_once('+').map_or((name, None), |(cpu, gpu)| (cpu, Some(gpu)))
}

impl Target {
    /// archspec's name of its CPU.
    pub fn cpu(&self) -> &str {
        split_target(&self.name).0
    }

    pub fn gpu(&self) -> Option<Gpu> {
        split_target(&self.name).1.and_then(|name| Gpu::named(name).ok())
    }

    pub fn with_gpu(&self, gpu: Option<Gpu>) -> Self {
        let name = gpu.map_or(self.cpu().to_owned(), |gpu| format!("{}+{gpu}", self.cpu()));
        Self { name, ..self.clone() }
    }

    /// Whether its GPU runs what was built for that of the target `other`, if that has one. A build for this
    /// machine, with no target named, takes what `init.sh` has chosen.
    pub fn has_gpu_for(&self, other: &str) -> bool {
        let needed = split_target(other).1.and_then(|name| Gpu::named(name).ok());
        needed.is_none_or(|needed| self.gpu().map_or(self.detected, |own| own.covers(needed)))
    }
}
