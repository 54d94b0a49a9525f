//! What one compiler is to be told. Asking for its version is slow, so the answer is kept beside the wrappers.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Wrappers;
use super::names::{self, Kind};
use crate::arch::{Compiler, CompilerFamily};
use crate::env::Env;
use crate::error::Result;
use crate::process::Cmd;
use crate::version;

#[derive(Debug, Serialize, Deserialize)]
pub struct Profile {
    /// For every compile, or why this compiler cannot build for the target.
    pub flags: Result<Vec<String>>,
    /// What stands in for `-march=native`.
    pub native: Vec<String>,
    /// For every call: the names of vanishing folders, and where GCC is.
    pub fixed: Vec<String>,
    pub nearest_instead: Option<String>,
    /// Intel's compilers object to a second choice of CPU.
    pub takes_one_cpu: bool,
}

impl Wrappers {
    pub(super) fn profile(&self, real: &Path, env: impl FnOnce() -> Env) -> Profile {
        let mut key = DefaultHasher::new();
        let changed = real.metadata().and_then(|meta| meta.modified()).ok();
        (real, changed, serde_json::to_vec(&self.settings).ok()).hash(&mut key);
        let file = self.folder.join(format!(".profile-{:x}", key.finish()));
        if let Some(known) = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return known;
        }
        let profile = self.new_profile(real, env());
        // Inside a package's own sandbox the folder may be read-only, and then each call asks.
        let _ = crate::files::write_json(&file, &profile);
        profile
    }

    fn new_profile(&self, real: &Path, mut env: Env) -> Profile {
        let options = &self.settings.options;
        let kind = names::kind(&real.file_name().unwrap_or_default().to_string_lossy(), &options.target.family);
        env.set("LC_ALL", "C");
        let output = Cmd::args([&*real.to_string_lossy(), "--version"], &env).output();
        let banner = output.map(|output| [output.stdout, output.stderr].concat()).unwrap_or_default();
        let compiler = Compiler::from_banner(&String::from_utf8_lossy(&banner)).unwrap_or_else(|| {
            let family =
                if let Some(Kind::C(family) | Kind::Fortran(family)) = kind { family } else { CompilerFamily::Gcc };
            self.log(&format!("{} gives no version that ebb knows; taking it for a recent one", real.display()));
            Compiler { family, version: "9999".into() }
        });

        let since = |first| version::compare(&compiler.version, first).is_ge();
        let is_fortran = matches!(kind, Some(Kind::Fortran(_))) || banner.windows(5).any(|word| word == b"flang");
        let is_flang = is_fortran && compiler.family == CompilerFamily::Clang;
        let accepted = |mut flags: Vec<String>| {
            flags.retain(|flag| !is_flang || since("20") || !flag.starts_with("-mtune="));
            flags
        };
        let map_option = match compiler.family {
            CompilerFamily::Clang if is_fortran => None,
            CompilerFamily::Gcc if options.mapped_names_exist && since("8") => Some("-ffile-prefix-map"),
            CompilerFamily::Clang if options.mapped_names_exist && since("10") => Some("-ffile-prefix-map"),
            CompilerFamily::Gcc | CompilerFamily::Clang => Some("-fdebug-prefix-map"),
            _ => None,
        };
        // A compiler writes the real path of its working folder, unless `PWD` happens to name it.
        let spellings = |(from, to): &(PathBuf, String)| {
            let real = from.canonicalize().ok().filter(|real| real != from);
            real.into_iter().chain([from.clone()]).map(|from| (from, to.clone())).collect::<Vec<_>>()
        };
        let maps = options.prefix_maps.iter().flat_map(spellings);
        let flags = options.target.flags(&compiler).map(accepted);
        let chooses_cpu =
            |flag: &String| ["-march=", "-mcpu=", "-x", "-tp="].iter().any(|option| flag.starts_with(option));
        let native = flags.clone().ok().filter(|flags| flags.iter().any(chooses_cpu));
        // icx takes its C++ library from beside the first gcc on PATH, which is a wrapper.
        let gcc = super::find_compiler("gcc", env.paths("PATH").map(Path::new));
        let gcc = gcc.filter(|_| compiler.family == CompilerFamily::IntelOneApi && !is_fortran);
        let root = gcc.as_ref().and_then(|gcc| gcc.ancestors().nth(2));
        let root = root.filter(|root| root.join("lib/gcc").is_dir() && !["/usr", "/"].map(Path::new).contains(root));
        Profile {
            takes_one_cpu: [CompilerFamily::IntelOneApi, CompilerFamily::IntelClassic].contains(&compiler.family),
            native: native.unwrap_or_else(|| accepted(options.target.nearest_flags(&compiler))),
            nearest_instead: flags.as_ref().ok().and(options.target.nearest_instead(&compiler)),
            flags,
            fixed: maps
                .filter_map(|(from, to)| Some(format!("{}={}={to}", map_option?, from.display())))
                .chain(root.map(|root| format!("--gcc-toolchain={}", root.display())))
                .collect(),
        }
    }
}
