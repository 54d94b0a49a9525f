//! Finds a needed library as the dynamic loader would, without running anything.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::elf::{Dynamic, Machine};
use crate::env::Env;

pub struct Loader {
    /// What is found here will be gone.
    builddir: Option<PathBuf>,
    system: HashMap<String, Vec<PathBuf>>,
    /// The machine and real path of each file that was looked at.
    seen: HashMap<PathBuf, Option<(Machine, PathBuf)>>,
}

impl Loader {
    pub fn new(builddir: Option<&Path>) -> Self {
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
        Self { builddir: builddir.and_then(|folder| folder.canonicalize().ok()), system, seen: HashMap::new() }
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
        let expand = |text: &str| PathBuf::from(text.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin));
        let rpath = dynamic.rpath.iter().filter(|_| dynamic.runpath.is_empty()).map(String::as_str);
        let folders = rpath.chain(env.paths("LD_LIBRARY_PATH")).chain(dynamic.runpath.iter().map(String::as_str));
        let multiarch = format!("/usr/lib/{}-linux-gnu", machine.name());
        let defaults =
            [&multiarch, "/lib64", "/usr/lib64", "/lib", "/usr/lib"].map(|folder| Path::new(folder).join(library));
        let cached = self.system.get(library).into_iter().flatten().cloned();
        let candidates = folders.map(|folder| expand(folder).join(library)).chain(cached).chain(defaults);
        let candidates: Vec<PathBuf> = if library.contains('/') { vec![expand(library)] } else { candidates.collect() };
        candidates.into_iter().filter(|path| path.is_absolute()).find_map(|path| {
            let (found, real) = self.seen.entry(path).or_insert_with_key(|path| identify(path)).as_ref()?;
            (*found == machine && !self.builddir.as_ref().is_some_and(|gone| real.starts_with(gone)))
                .then(|| real.clone())
        })
    }
}

fn identify(path: &Path) -> Option<(Machine, PathBuf)> {
    let mut head = [0; 20];
    path.is_file().then(|| std::fs::File::open(path).ok())??.read_exact(&mut head).ok()?;
    Machine::of(&head).zip(path.canonicalize().ok())
}
