//! Finds a needed library as the dynamic loader would, without running anything.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::arch::Target;
use crate::elf::{Dynamic, Machine};
use crate::env::Env;

pub struct Loader {
    /// What is found here will be gone.
    builddir: Option<PathBuf>,
    /// Looked into before each folder itself, the best first.
    capability_folders: Vec<PathBuf>,
    /// What `$PLATFORM` may be on a node of the target. glibc says `haswell` on Intel's CPUs with AVX2.
    platforms: Vec<String>,
    system: HashMap<String, Vec<PathBuf>>,
    /// The machine and real path of each file that was looked at.
    seen: HashMap<PathBuf, Option<(Machine, PathBuf)>>,
}

impl Loader {
    pub fn new(target: &Target, builddir: Option<&Path>) -> Self {
        let runs = |name: &&str| Target::named(name).is_ok_and(|level| level.runs_on(target).is_ok());
        let levels = ["x86-64-v4", "x86-64-v3", "x86-64-v2"].into_iter().filter(runs);
        let capability_folders = levels.map(|level| Path::new("glibc-hwcaps").join(level)).collect();
        let platforms = [&*target.family].into_iter().chain(Some("haswell").filter(runs)).map(String::from).collect();
        // Whatever its format, the loader's cache holds each library's path as a C string.
        let cache = std::fs::read("/etc/ld.so.cache").unwrap_or_default();
        let paths = cache
            .split(|byte| *byte == 0)
            .filter(|text| text.starts_with(b"/"))
            .filter_map(|text| str::from_utf8(text).ok());
        let mut system = HashMap::<_, Vec<_>>::new();
        for path in paths {
            system.entry(path.rsplit('/').next().unwrap_or(path).to_owned()).or_default().push(path.into());
        }
        let builddir = builddir.and_then(|folder| folder.canonicalize().ok());
        Self { builddir, capability_folders, platforms, system, seen: HashMap::new() }
    }

    /// The real path of `library`.
    pub fn find(
        &mut self,
        library: &str,
        file: &Path,
        dynamic: &Dynamic,
        machine: Machine,
        env: &Env,
    ) -> Option<PathBuf> {
        let origin = file.parent()?.to_string_lossy();
        let multiarch = format!("lib/{}-linux-gnu", machine.name());
        let tokens = [
            ("ORIGIN", vec![&*origin]),
            ("LIB", vec!["lib64", &multiarch]),
            ("PLATFORM", self.platforms.iter().map(String::as_str).collect()),
        ];
        let expand = |text: &str| expanded(text, &tokens);
        let rpath = dynamic.rpath.iter().filter(|_| dynamic.runpath.is_empty()).map(String::as_str);
        let folders = rpath.chain(env.paths("LD_LIBRARY_PATH")).chain(dynamic.runpath.iter().map(String::as_str));
        let defaults = [&format!("/usr/{multiarch}"), "/lib64", "/usr/lib64", "/lib", "/usr/lib"]
            .map(|folder| Path::new(folder).join(library));
        let cached = self.system.get(library).into_iter().flatten().cloned();
        let within = |folder: PathBuf| {
            let subfolders = self.capability_folders.iter().map(PathBuf::as_path).chain([Path::new("")]);
            subfolders.map(move |subfolder| folder.join(subfolder).join(library))
        };
        let candidates = folders.flat_map(expand).flat_map(within).chain(cached).chain(defaults);
        let candidates: Vec<PathBuf> = if library.contains('/') { expand(library) } else { candidates.collect() };
        candidates.into_iter().filter(|path| path.is_absolute()).find_map(|path| {
            let (found, real) = self.seen.entry(path).or_insert_with_key(|path| identify(path)).as_ref()?;
            (*found == machine && !self.builddir.as_ref().is_some_and(|gone| real.starts_with(gone)))
                .then(|| real.clone())
        })
    }
}

/// `text` with each `$NAME` or `${NAME}` replaced, once for each value that it may have.
fn expanded(text: &str, tokens: &[(&str, Vec<&str>)]) -> Vec<PathBuf> {
    let mut texts = vec![text.to_owned()];
    for (name, values) in tokens.iter().filter(|(name, _)| text.contains('$') && text.contains(name)) {
        let with =
            |text: &String, value| text.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value);
        texts = texts.iter().flat_map(|text| values.iter().map(|value| with(text, value))).collect();
    }
    texts.into_iter().map(PathBuf::from).collect()
}

fn identify(path: &Path) -> Option<(Machine, PathBuf)> {
    let mut head = [0; 20];
    path.is_file().then(|| std::fs::File::open(path).ok())??.read_exact(&mut head).ok()?;
    Machine::of(&head).zip(path.canonicalize().ok())
}
