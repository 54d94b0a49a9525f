//! Sorts the libraries that an install loads by where they come from.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::Install;
use super::file::Scanned;
use super::loader::Loader;
use super::references::Reference;
use super::report::{Libraries, Need};
use crate::elf::Dynamic;
use crate::env::Env;
use crate::files::list;
use crate::store::Receipt;

/// The distribution builds what is in these for every CPU that it runs on.
const SYSTEM_FOLDERS: [&str; 4] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];
/// These come with a GPU's driver, on the nodes that have one.
const DRIVERS: [&str; 3] = ["libcuda.so*", "libnvidia-*", "libnvcuvid.so*"];
/// The parts of the C run time must match the host's loader, whatever copies a compiler brings.
const C_RUNTIME: [&str; 10] =
    ["libc", "libm", "libdl", "libpthread", "librt", "libutil", "libresolv", "libanl", "libmvec", "libgcc_s"];

/// The survey of one install.
pub struct Survey<'a> {
    install: &'a Install<'a>,
    /// Paths in the report are relative to this.
    base: &'a Path,
    dependencies: OnceCell<Vec<PathBuf>>,
    /// For each folder that was looked at, what the receipt of the install that it lies in says.
    built_for: HashMap<PathBuf, Option<BuiltFor>>,
    near: BTreeMap<String, bool>,
    /// The libraries from outside the install that no audit has seen: they are neither ebb's nor the system's.
    pub unaudited: BTreeSet<PathBuf>,
    /// For each of the install's files, the others of them that it needs.
    loads: HashMap<PathBuf, Vec<PathBuf>>,
    /// What the build linked, and what the sanity check names.
    in_use: Vec<PathBuf>,
    /// What the module puts on `PATH`, or else what lies near the top.
    programs: Vec<PathBuf>,
    unmet: Vec<(PathBuf, Need)>,
}

#[derive(Clone)]
enum BuiltFor {
    /// The target, or a CPU whose code it runs.
    ThisCpu,
    Newer(String),
}

/// The folders of the dependencies that `env` has loaded.
pub fn dependency_roots(env: &Env) -> impl Iterator<Item = &Path> {
    let roots = env.0.iter().filter(|(name, _)| name.starts_with("EBROOT")).map(|(_, root)| Path::new(root));
    // The system's compiler has /usr for its root.
    roots.filter(|root| root.is_absolute() && root.components().count() > 2)
}

impl<'a> Survey<'a> {
    pub fn new(install: &'a Install<'a>, base: &'a Path) -> Self {
        let (dependencies, built_for, near, unaudited, loads, unmet) = Default::default();
        let folders = install.env.paths("PATH").filter_map(|folder| Path::new(folder).canonicalize().ok());
        let on_path = Vec::from_iter(folders.filter(|folder| folder.starts_with(install.folder)));
        let mut programs =
            Vec::from_iter(on_path.iter().flat_map(|folder| list(folder)).filter(|file| is_program(file)));
        if programs.is_empty() {
            let near_top = walkdir::WalkDir::new(install.folder).max_depth(2).into_iter().flatten();
            programs.extend(near_top.map(walkdir::DirEntry::into_path).filter(|file| is_program(file)));
        }
        let programs = programs.into_iter();
        let places = || on_path.iter().map(PathBuf::as_path).chain([install.folder]);
        let named = install.checked.iter().flat_map(|word| places().map(move |folder| folder.join(word)));
        let real = |path: PathBuf| path.canonicalize().ok();
        let (in_use, programs) = (named.filter_map(real).collect(), programs.filter_map(real).collect());
        Self { install, base, dependencies, built_for, near, unaudited, loads, in_use, programs, unmet }
    }

    /// Their real paths.
    fn dependencies(&self) -> &[PathBuf] {
        let roots = dependency_roots(self.install.env).filter_map(|root| root.canonicalize().ok());
        self.dependencies.get_or_init(|| roots.filter(|root| root != self.install.folder).collect())
    }

    /// Looks up what `file` needs. For a file outside the install, only what the CPU must run matters.
    pub fn add(&mut self, file: &Scanned, loader: &mut Loader, libraries: &mut Libraries) {
        let Install { folder: home, target, env, .. } = *self.install;
        let Some((machine, dynamic)) = file.needs.as_ref().filter(|(machine, _)| machine.name() == target.family)
        else {
            return;
        };
        let (is_own, shown) = (file.path.starts_with(home), file.path.strip_prefix(self.base).unwrap_or(&file.path));
        if is_own && self.install.has_linked(file) {
            self.in_use.push(file.path.clone());
        }
        for library in &dynamic.needed {
            let need = |found: Option<&Path>, problem: String| Need {
                file: shown.to_owned(),
                library: library.clone(),
                found: found.map(|path| path.display().to_string()),
                problem,
            };
            let Some(found) = loader.find(library, &file.path, dynamic, *machine, env) else {
                let need = need(None, "which is not found".into());
                if is_own && self.may_come_later(library, &file.path, dynamic) {
                    libraries.supplied_later.push(need);
                } else if is_own {
                    self.unmet.push((file.path.clone(), need));
                }
                continue;
            };
            if found.starts_with(home) {
                self.loads.entry(file.path.clone()).or_default().push(found);
                continue;
            }
            if !SYSTEM_FOLDERS.iter().any(|folder| found.starts_with(folder)) {
                libraries.other_folders.extend(found.parent().map(|folder| folder.display().to_string()));
                match found.parent().and_then(|folder| self.target_of(folder)) {
                    Some(BuiltFor::ThisCpu) => {}
                    Some(BuiltFor::Newer(other)) => {
                        let problem = format!("which was built for {other}");
                        libraries.from_other_targets.push(need(Some(&found), problem));
                        continue;
                    }
                    None => drop(self.unaudited.insert(found.clone())),
                }
            }
            if is_own && !self.dependencies().iter().any(|root| found.starts_with(root)) {
                libraries.from_host.insert(library.clone(), found.display().to_string());
                // A prebuilt file could not choose its libraries.
                if let Some(problem) = self.install.has_linked(file).then(|| self.meant_instead(library)).flatten() {
                    libraries.in_place_of_dependencies.push(need(Some(&found), problem));
                }
            }
        }
    }

    /// Sorts the needs that nothing meets. Vendors ship helpers and plugins for libraries that a host need not have.
    pub fn finish(self, libraries: &mut Libraries) {
        let reached_from = |start: &[PathBuf]| {
            let (mut pending, mut reached) = (start.to_vec(), BTreeSet::new());
            while let Some(file) = pending.pop() {
                let loaded = self.loads.get(&file).filter(|_| reached.insert(file.clone()));
                pending.extend(loaded.into_iter().flatten().cloned());
                reached.insert(file);
            }
            reached
        };
        // A launcher is as good as the programs that it names.
        let started = |program: &PathBuf| {
            let script = starts_with(program, b"#!")
                .then(|| std::fs::read_to_string(program).ok())
                .flatten()
                .unwrap_or_default();
            let words = Vec::from_iter(script.split(|c: char| c.is_whitespace() || "/\"'".contains(c)));
            let files = self.loads.keys().chain(self.unmet.iter().map(|(file, _)| file));
            let named = files
                .filter(|file| words.iter().any(|word| file.file_name() == Some(word.as_ref())) && is_program(file));
            reached_from(&Vec::from_iter(named.chain([program]).cloned()))
        };
        let cannot_start = |program: &PathBuf| {
            let reached = started(program);
            self.unmet.iter().any(|(file, _)| reached.contains(file))
        };
        let mut reached = reached_from(&self.in_use);
        if !self.unmet.is_empty() && self.programs.iter().all(cannot_start) {
            reached.extend(self.programs.iter().flat_map(started));
        }
        for (file, need) in self.unmet {
            if reached.contains(&file) { &mut libraries.unresolved } else { &mut libraries.of_spare_files }.push(need);
        }
    }

    /// Says so if a link or script leads to code in an install for a newer CPU. Its data serves every CPU.
    pub fn newer_code_behind(&mut self, reference: &Reference) -> Option<String> {
        let real = reference.target.canonicalize().ok()?;
        let folder = if real.is_dir() { &real } else { real.parent()? };
        let BuiltFor::Newer(other) = self.target_of(folder)? else { return None };
        let mut files = walkdir::WalkDir::new(&real).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let has_code = files.any(|file| matches!(crate::elf::open(file.path()), Ok(Some(_))));
        has_code.then(|| format!("{reference}, which was built for {other}"))
    }

    /// A library or helper that is loaded later may find its needs met by whoever loads it.
    fn may_come_later(&mut self, library: &str, file: &Path, dynamic: &Dynamic) -> bool {
        let home = self.install.folder;
        let is_command = dynamic.is_executable && file.parent().is_some_and(|folder| folder == home.join("bin"));
        if matches_any(library, self.install.optional_libraries.iter().map(String::as_str).chain(DRIVERS)) {
            return true;
        }
        if !is_command && !self.near.contains_key(library) {
            let roots = std::iter::once(home).chain(self.dependencies().iter().map(PathBuf::as_path));
            self.near.insert(library.to_owned(), lies_below(library, roots));
        }
        !is_command && self.near[library]
    }

    fn target_of(&mut self, folder: &Path) -> Option<BuiltFor> {
        let read = || {
            let receipt = folder.ancestors().find_map(|install| Receipt::read(install).ok().flatten())?;
            Some(if receipt.suits(self.install.target) { BuiltFor::ThisCpu } else { BuiltFor::Newer(receipt.target) })
        };
        self.built_for.entry(folder.to_owned()).or_insert_with(read).clone()
    }

    /// Says which other library was meant where the host's is loaded.
    fn meant_instead(&self, library: &str) -> Option<String> {
        let (stem, _) = library.split_once(".so")?;
        if C_RUNTIME.contains(&stem) || matches_any(library, DRIVERS.into_iter()) {
            return None;
        }
        if let Some(other) = self.passed_over(stem) {
            return Some(format!("although a dependency has {}", other.display()));
        }
        let is_made =
            |name: &String| name.strip_prefix(library).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let is_left =
            self.install.linked.iter().any(is_made) && !lies_below(library, [self.install.folder].into_iter());
        is_left.then(|| "although the build made its own, which it did not install".to_owned())
    }

    /// The dependency's library that `-lNAME` would have given in place of `libNAME.so.N`.
    fn passed_over(&self, stem: &str) -> Option<PathBuf> {
        let searched = self.install.env.paths("LIBRARY_PATH").chain(self.install.env.paths("LD_LIBRARY_PATH"));
        let mut candidates =
            searched.filter_map(|folder| Path::new(folder).join(format!("{stem}.so")).canonicalize().ok());
        // A wrapper, such as OpenSSL's, links to the host's own files. A file without a version, such as Java's
        // `libzip.so`, is a private one that only shares the name.
        candidates.find(|real| {
            self.dependencies().iter().any(|root| real.starts_with(root))
                && real.file_name().is_some_and(|name| name != format!("{stem}.so").as_str())
        })
    }
}

fn starts_with(file: &Path, start: &[u8]) -> bool {
    std::fs::File::open(file).and_then(|file| crate::elf::head(&file)).is_ok_and(|head| head.starts_with(start))
}

fn is_program(file: &Path) -> bool {
    let is_library = file.file_name().is_some_and(|name| name.to_string_lossy().contains(".so"));
    crate::env::is_executable(file) && !is_library && (starts_with(file, b"#!") || starts_with(file, b"\x7fELF"))
}

fn lies_below<'a>(library: &str, roots: impl Iterator<Item = &'a Path>) -> bool {
    let mut entries = roots.flat_map(|root| walkdir::WalkDir::new(root).into_iter().flatten());
    entries.any(|entry| entry.file_name() == library && entry.path().exists())
}

fn matches_any<'a>(library: &str, mut patterns: impl Iterator<Item = &'a str>) -> bool {
    patterns.any(|pattern| glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(library)))
}
