//! The flags that make one compiler build for one target.

use std::cmp::Ordering;
use std::fmt;

use archspec::schema::{self, CompilerSet};

use super::{Target, entry, lineage};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompilerFamily {
    Gcc,
    Clang,
    /// icc, icpc and ifort.
    IntelClassic,
    /// icx, icpx and ifx.
    IntelOneApi,
    /// nvc, nvc++ and nvfortran.
    Nvhpc,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiler {
    pub family: CompilerFamily,
    pub version: String,
}

impl Compiler {
    /// Reads the output of `--version`.
    pub fn from_banner(banner: &str) -> Option<Self> {
        use CompilerFamily::{Clang, Gcc, IntelClassic, IntelOneApi, Nvhpc};
        banner.lines().find_map(|line| {
            let after = |marks: &[&str]| marks.iter().find_map(|mark| Some(line.split_once(mark)?.1));
            let (family, rest) = (after(&["(ICC)", "(IFORT)"]).map(|rest| (IntelClassic, rest)))
                .or_else(|| Some((IntelOneApi, after(&["(IFX)", "Intel(R) oneAPI"])?)))
                .or_else(|| Some((Nvhpc, after(&[" "]).filter(|_| banner.contains("NVIDIA Compilers"))?)))
                .or_else(|| Some((Clang, after(&["clang version", "flang version", "flang-new version"])?)))
                .or_else(|| Some((Gcc, after(&[") "]).filter(|_| banner.contains("Free Software Foundation"))?)))?;
            let is_version = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
            let word = rest.split_whitespace().filter(|word| !word.contains(')')).find(is_version)?;
            Some(Self { family, version: word.chars().take_while(|c| c.is_ascii_digit() || *c == '.').collect() })
        })
    }

    /// archspec's entries for this compiler and the CPU `name`.
    fn entries(&self, name: &str) -> &'static [schema::Compiler] {
        let key = match self.family {
            CompilerFamily::Gcc => "gcc",
            CompilerFamily::Clang => "clang",
            CompilerFamily::IntelClassic => "intel",
            CompilerFamily::IntelOneApi => "oneapi",
            CompilerFamily::Nvhpc => "nvhpc",
        };
        match entry(name).and_then(|entry| entry.compilers.as_ref()?.get(key)) {
            Some(CompilerSet::Several(entries)) => entries,
            Some(CompilerSet::Single(entry)) => std::slice::from_ref(entry),
            None => &[],
        }
    }

    fn flags(&self, name: &str) -> Option<Vec<String>> {
        let entry = self.entries(name).iter().find(|entry| self.is_within(&entry.versions))?;
        let flags = entry.flags.replace("{name}", entry.name.as_deref().unwrap_or(name)).replace("-tp ", "-tp=");
        Some(flags.split_whitespace().map(String::from).collect())
    }

    /// `range` is `LOW:HIGH`, and `12.2` as a bound covers 12.2.1.
    fn is_within(&self, range: &str) -> bool {
        let against = |bound: &str| {
            let own = self.version.split('.').chain(std::iter::repeat("0"));
            let mut pairs = bound.split('.').filter(|part| !part.is_empty()).zip(own);
            pairs.find_map(|(bound, own)| Some(crate::version::compare(own, bound)).filter(|order| order.is_ne()))
        };
        let (low, high) = range.split_once(':').unwrap_or((range, range));
        against(low) != Some(Ordering::Less) && against(high) != Some(Ordering::Greater)
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let family = match self.family {
            CompilerFamily::Gcc => "GCC",
            CompilerFamily::Clang => "Clang",
            CompilerFamily::IntelClassic => "Intel classic",
            CompilerFamily::IntelOneApi => "Intel oneAPI",
            CompilerFamily::Nvhpc => "NVHPC",
        };
        write!(f, "{family} {}", self.version)
    }
}

/// Whether `flag` asks for the CPU that the compiler runs on.
pub fn is_native(flag: &str) -> bool {
    let chosen = ["-march=", "-mtune=", "-mcpu="].iter().find_map(|option| flag.strip_prefix(option));
    chosen.is_some_and(|cpu| cpu == "native" || cpu.starts_with("native+"))
        || flag.eq_ignore_ascii_case("-xHost")
        || ["-tp=host", "-tp=native"].contains(&flag)
}

impl Target {
    /// What every compile gets.
    pub fn flags(&self, compiler: &Compiler) -> Result<Vec<String>> {
        let mut flags = Vec::new();
        match self.instead.flags_for(compiler.family) {
            Some([generic]) if generic == "GENERIC" => flags = Self::of(&self.family).nearest_flags(compiler),
            Some(given) => given.iter().for_each(|flag| match is_native(flag) {
                true => flags.extend(self.nearest_flags(compiler)),
                false => flags.push(flag.clone()),
            }),
            None => {
                self.check_age(compiler)?;
                flags = self.nearest_flags(compiler);
            }
        }
        flags.extend_from_slice(self.besides.flags_for(compiler.family).unwrap_or_default());
        Ok(flags)
    }

    /// The flags of this CPU, or of its best ancestor that the compiler knows.
    pub fn nearest_flags(&self, compiler: &Compiler) -> Vec<String> {
        // Without a flag, NVIDIA's compilers build for the CPU that they run on.
        let generic = || Vec::from_iter((compiler.family == CompilerFamily::Nvhpc).then(|| "-tp=px".to_owned()));
        self.nearest_known(compiler).map_or_else(generic, |(_, flags)| flags)
    }

    fn nearest_known(&self, compiler: &Compiler) -> Option<(&str, Vec<String>)> {
        let known = lineage(self.cpu()).into_iter().filter_map(|name| Some((name, compiler.flags(name)?)));
        known.max_by_key(|(name, _)| Self::of(name).rank())
    }

    /// The same target, for which a compiler that is too old builds for the nearest CPU that it knows.
    pub fn or_nearest(&self) -> Self {
        Self { detected: true, ..self.clone() }
    }

    /// That CPU, if this compiler is too old and no flags were given in place of the target's.
    pub fn nearest_instead(&self, compiler: &Compiler) -> Option<String> {
        self.version_needed(compiler).filter(|_| self.instead.flags_for(compiler.family).is_none())?;
        Some(self.nearest_known(compiler)?.0.to_owned())
    }

    /// The first version that knows this CPU, if the compiler is older. None, too, if no version has a name for it.
    fn version_needed(&self, compiler: &Compiler) -> Option<&'static str> {
        let starts = compiler.entries(self.cpu()).iter().filter_map(|entry| entry.versions.split(':').next());
        starts.min_by(|a, b| crate::version::compare(a, b)).filter(|first| !compiler.is_within(&format!("{first}:")))
    }

    fn check_age(&self, compiler: &Compiler) -> Result<()> {
        let Some(first) = self.version_needed(compiler).filter(|_| !self.detected) else { return Ok(()) };
        let mut error = Error::new(format!("{compiler} is too old to build for {}", self.name))
            .help(format!("use version {first} or later"));
        if let Some((nearest, _)) = self.nearest_known(compiler) {
            error = error.help(format!("or build for the nearest CPU that it knows: --arch={nearest}"));
        }
        Err(error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FSF: &str = "\nCopyright (C) 2022 Free Software Foundation, Inc.";

    fn flags(target: &str, banner: &str) -> Result<String> {
        Ok(Target::named(target)?.flags(&Compiler::from_banner(banner).unwrap())?.join(" "))
    }

    #[test]
    fn banners_name_family_and_version() {
        for (banner, expected) in [
            (format!("cc (Debian 12.2.0-14+deb12u1) 12.2.0{FSF}"), "GCC 12.2.0"),
            (format!("GNU Fortran (GCC) 8.5.0 20210514 (Red Hat 8.5.0-4){FSF}"), "GCC 8.5.0"),
            (format!("gcc (conda-forge gcc 13.2.0-5 (x) 1.0) 13.2.0{FSF}"), "GCC 13.2.0"),
            ("Ubuntu clang version 14.0.0-1ubuntu1.1".into(), "Clang 14.0.0"),
            ("icc: remark #10441: deprecated\nicc (ICC) 2021.10.0 20230609".into(), "Intel classic 2021.10.0"),
            ("Intel(R) oneAPI DPC++/C++ Compiler 2023.1.0 (2023.1.0.20230320)".into(), "Intel oneAPI 2023.1.0"),
            ("ifx (IFX) 2024.2.0 20240602".into(), "Intel oneAPI 2024.2.0"),
        ] {
            assert_eq!(Compiler::from_banner(&banner).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn flags_follow_the_version() {
        let gcc = |version| format!("gcc (GCC) {version}{FSF}");
        assert_eq!(flags("haswell", &gcc("4.8.5")).unwrap(), "-march=core-avx2 -mtune=core-avx2");
        assert_eq!(flags("x86-64-v3", &gcc("11.1.0")).unwrap(), "-march=x86-64-v3 -mtune=generic");
        assert!(flags("zen4", &gcc("12.2.1")).unwrap().starts_with("-march=znver3 -mtune=znver3 -mavx512f"));
        assert_eq!(flags("zen4", "ifx (IFX) 2024.2.0").unwrap(), "-march=x86-64-v4 -mtune=generic");
        assert_eq!(flags("neoverse_v1", &gcc("13.2.0")).unwrap(), "-mcpu=neoverse-v1");
        let refusal = flags("zen5", &gcc("13.2.0")).unwrap_err().to_string();
        assert!(
            refusal.contains("too old") && refusal.contains("14.1") && refusal.contains("--arch=zen4"),
            "{refusal}"
        );
    }

    #[test]
    fn new_compilers_have_flags_for_every_name() {
        for name in crate::arch::names() {
            for banner in [&format!("gcc (GCC) 15.2.0{FSF}"), "clang version 20.1.0"] {
                assert!(flags(name, banner).unwrap().starts_with("-m"), "{name} {banner}");
            }
        }
    }
}
