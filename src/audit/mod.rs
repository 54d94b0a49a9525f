//! Checks that binaries use only the instructions of their target, and that their libraries resolve.

mod arm;
mod bytecode;
mod calls;
mod decode;
mod device;
mod dispatch;
mod file;
mod libraries;
mod loader;
mod names;
mod neighbours;
mod packed;
mod references;
mod report;
mod unchecked;
mod x86;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rayon::prelude::*;

pub use libraries::dependency_roots;
pub use report::{Report, abridged};
pub use x86::{needed_features, spelled};

use crate::arch::{Gpu, Target};
use crate::elf;
use crate::env::Env;
use crate::error::{Error, Exit, OnPath, Result, Shortage};
use device::{DeviceFinding, Fit};
use file::Scanned;
use libraries::Survey;
use loader::Loader;
use report::{Finding, Need, Verdict};
use x86::Classes;

/// A folder whose files belong together, so that one may choose for another.
pub struct Install<'a> {
    pub folder: &'a Path,
    pub target: &'a Target,
    /// Those that its device code must run on.
    pub gpus: &'a [Gpu],
    /// The paths and words of its sanity check.
    pub checked: &'a [String],
    /// Patterns, relative to the folder, of files that are declared to choose their instructions at run time.
    pub dispatch: &'a [String],
    /// Patterns of the names of libraries that need not be found.
    pub optional_libraries: &'a [String],
    /// What the module will give.
    pub env: &'a Env,
    /// The names of the files that the build linked.
    pub linked: &'a [String],
    /// Libraries in here do not count as found.
    pub builddir: Option<&'a Path>,
}

impl Install<'_> {
    /// Whether the build linked `file`. The wrappers know what they linked by its name, and a file that was renamed
    /// since still has their RPATH, which starts with the install's own two folders.
    fn has_linked(&self, file: &Scanned) -> bool {
        let is_own = |entry: &String, name: &str| {
            let root = Path::new(entry).parent().and_then(|root| root.canonicalize().ok());
            Path::new(entry).ends_with(name) && root.is_some_and(|root| root == self.folder)
        };
        let is_ours =
            |path: &[String]| matches!(path, [lib, lib64, ..] if is_own(lib, "lib") && is_own(lib64, "lib64"));
        file.needs.as_ref().is_some_and(|(_, dynamic)| is_ours(&dynamic.rpath) || is_ours(&dynamic.runpath))
            || self.linked.iter().any(|name| file.path.ends_with(name))
    }
}

/// An error fails the install. Paths in the report are relative to the install.
pub fn check_install(install: &Install) -> Result<Report> {
    let folder = install.folder.canonicalize().on("read", install.folder)?;
    let scanner = Scanner::new(install.target);
    let files = scanner.below(std::slice::from_ref(&folder));
    let mut report = Report { declared: install.dispatch.to_vec(), ..new_report(install.target) };
    let install = Install { folder: &folder, ..*install };
    let mut survey = Survey::new(&install, &folder);
    report.references = references::leading_out_of(&folder);
    report.links_out =
        report.references.iter().any(|one| !["/bin", "/usr/bin"].iter().any(|it| one.target.starts_with(it)));
    let behind = report.references.iter().filter_map(|one| Some(one.target.parent()?.display().to_string()));
    report.libraries.other_folders.extend(behind.filter(|_| report.links_out));
    report.newer_code = report.references.iter().filter_map(|one| survey.newer_code_behind(one)).collect();
    if !files.is_empty() {
        let files =
            with_loaded(files, &scanner, &mut survey, &mut Loader::new(install.target, install.builddir), &mut report);
        survey.finish(&mut report.libraries);
        add(&mut report, &files, &install, &folder)?;
    }
    refusal(&report).map_or(Ok(report), |error| Err(error.exit(Exit::SanityCheck)))
}

/// `files`, and the libraries that they load, however indirectly, and that no audit has seen.
fn with_loaded(
    mut files: Vec<Scanned>,
    scanner: &Scanner,
    survey: &mut Survey,
    loader: &mut Loader,
    report: &mut Report,
) -> Vec<Scanned> {
    let (mut surveyed, mut known) = (0, BTreeSet::new());
    while surveyed < files.len() {
        files[surveyed..].iter().for_each(|file| survey.add(file, loader, &mut report.libraries));
        surveyed = files.len();
        let new: Vec<PathBuf> = survey.unaudited.difference(&known).cloned().collect();
        files.extend(scanner.below(&new));
        known.extend(new);
    }
    files
}

fn refusal(report: &Report) -> Option<Error> {
    let (target, libraries) = (&report.target, &report.libraries);
    let listed = |needs: &[Need]| abridged(needs.iter().map(Need::to_string).collect(), 8);
    let (outside, inside): (Vec<_>, Vec<_>) =
        report.with_verdict(Verdict::Fails).partition(|finding| finding.file.is_absolute());
    let shown = |findings: Vec<&Finding>| abridged(findings.into_iter().map(Finding::to_string).collect(), 5);
    let build_it_too = format!("build that library for {target} too, and name it among the dependencies");
    Some(if !inside.is_empty() {
        Error::new(format!("the install has instructions that {target} lacks"))
            .for_lack_of(Shortage::Instructions)
            .details(shown(inside))
            .help("turn off the package's own CPU flags or assembly, with a configure option or a patch")
            .help("if that code runs only after a check of the CPU, say so: cpu_dispatch = { \"lib/libfoo*\" }")
    } else if let Some(first) = report.unfit().next() {
        Error::new(format!("the install has device code that {} cannot run", first.gpu))
            .details(abridged(report.unfit().map(DeviceFinding::to_string).collect(), 8))
            .help("pass the GPUs on to the build, with a template such as %(cuda_cc_cmake)s or %(cuda_sm_space_sep)s")
            .help("if that file is loaded only for the GPUs that it suits, say so: cpu_dispatch = { \"lib/libfoo*\" }")
    } else if !libraries.from_other_targets.is_empty() {
        Error::new(format!("the install loads libraries that {target} cannot run"))
            .details(listed(&libraries.from_other_targets))
            .help(build_it_too)
    } else if !report.newer_code.is_empty() {
        Error::new(format!("the install leads to files that {target} cannot run"))
            .details(abridged(report.newer_code.clone(), 8))
            .help(format!("build that software for {target} too, and name it among the dependencies"))
    } else if !outside.is_empty() {
        Error::new(format!("the install loads libraries with instructions that {target} lacks"))
            .details(shown(outside))
            .help(build_it_too)
            .help("if that code runs only after a check of the CPU, put its whole path in cpu_dispatch")
    } else if !libraries.unresolved.is_empty() {
        Error::new("the install needs libraries that its module does not lead to")
            .details(listed(&libraries.unresolved))
            .help("add the dependency that has them, or install them too")
            .help("if only a part that you do not use needs one, say so: optional_libraries = { \"libfoo.so*\" }")
    } else if !libraries.in_place_of_dependencies.is_empty() {
        Error::new("the install loads the host's libraries in place of its own or its dependencies'")
            .details(listed(&libraries.in_place_of_dependencies))
            .help("install its own, or point the build at the dependency, with a configure option or a patch")
            .help("to use the host's library on purpose, leave the dependency out with --filter-deps")
    } else {
        return None;
    })
}

/// What is known of an install that is there already.
#[derive(Default)]
pub struct Recorded {
    pub dispatch: Vec<String>,
    pub env: Env,
}

/// Audits any files and folders. A folder with an `easybuild` folder is one install, as is all else below one path.
pub fn examine(paths: &[PathBuf], target: &Target, recorded: impl Fn(&Path) -> Recorded) -> Result<Report> {
    let roots: Vec<PathBuf> = paths.iter().map(|path| path.canonicalize().on("read", path)).collect::<Result<_>>()?;
    let mut installs = BTreeMap::<PathBuf, Vec<Scanned>>::new();
    for file in Scanner::new(target).below(&roots) {
        let above = || file.path.ancestors().skip(1);
        let is_install =
            |folder: &&Path| folder.join("easybuild").is_dir() && !folder.join("easybuild/software").exists();
        let given = || above().filter(|folder| roots.iter().any(|root| root == folder)).last();
        let home = above().find(is_install).or_else(given).or(file.path.parent()).unwrap_or(&file.path);
        installs.entry(home.to_owned()).or_default().push(file);
    }
    let mut report = new_report(target);
    let mut loader = Loader::new(target, None);
    for (folder, files) in &installs {
        let known = recorded(folder);
        let install = Install {
            folder,
            target,
            gpus: &Vec::from_iter(target.gpu()),
            checked: &[],
            dispatch: &known.dispatch,
            optional_libraries: &[],
            env: &known.env,
            linked: &[],
            builddir: None,
        };
        let mut survey = Survey::new(&install, Path::new(""));
        files.iter().for_each(|file| survey.add(file, &mut loader, &mut report.libraries));
        add(&mut report, files, &install, Path::new(""))?;
    }
    Ok(report)
}

fn new_report(target: &Target) -> Report {
    Report { format: Report::FORMAT, target: target.name.clone(), ..Report::default() }
}

struct Scanner<'a> {
    target: &'a Target,
    classes: OnceLock<Classes>,
}

impl<'a> Scanner<'a> {
    fn new(target: &'a Target) -> Self {
        Self { target, classes: OnceLock::new() }
    }

    /// All code at or below `roots`, by path. Links are not followed.
    fn below(&self, roots: &[PathBuf]) -> Vec<Scanned> {
        let mut unreadable = Vec::new();
        let mut paths = Vec::new();
        for entry in roots.iter().flat_map(walkdir::WalkDir::new) {
            match entry {
                Ok(entry) => paths.extend(entry.file_type().is_file().then(|| entry.into_path())),
                Err(cause) => unreadable
                    .push(Scanned::unread(cause.path().unwrap_or(Path::new("")), "the folder cannot be read".into())),
            }
        }
        paths.sort_unstable();
        paths.dedup();
        let scan =
            |path: &PathBuf| self.file(path).unwrap_or_else(|cause| vec![Scanned::unread(path, cause.to_string())]);
        let mut files: Vec<Scanned> = paths.par_iter().with_max_len(8).flat_map_iter(scan).collect();
        files.extend(unreadable);
        files
    }

    fn file(&self, path: &Path) -> std::io::Result<Vec<Scanned>> {
        let file = File::open(path)?;
        let head = elf::head(&file)?;
        // Bitcode under another name is data for a JIT compiler, which knows the CPU that it runs on.
        let is_object = elf::is_bitcode(&head) && path.extension().is_some_and(|ending| ending == "o");
        Ok(if elf::is_elf(&head) || elf::is_archive(&head) || is_object {
            vec![file::scan(path, &elf::map(&file)?, self)]
        } else if packed::is_packed(path, &file) {
            packed::scan(path, &file, self)
        } else {
            Vec::new()
        })
    }
}

/// Adds the verdicts on one install's files to `report`, with paths relative to `base`.
fn add(report: &mut Report, files: &[Scanned], install: &Install, base: &Path) -> Result<()> {
    let is_declared = declaration(install)?;
    let shown = |path: &Path| path.strip_prefix(base).unwrap_or(path).to_owned();
    let askers: Vec<&Scanned> = files.iter().filter(|file| file.links.asks).collect();
    report.findings.par_extend(files.par_iter().filter_map(|file| {
        let mut finding = Finding { file: shown(&file.path), ..file.finding.clone()? };
        let revised = match finding.verdict {
            Verdict::Dispatches => None,
            _ if is_declared(&file.path) => Some((Verdict::Dispatches, "the recipe declares it".into())),
            // A vendor's library may be one of several that its users choose from. This one got the wrong flags.
            Verdict::Unproven if file.is_newer_throughout && install.has_linked(file) => {
                let reason = format!("{}, and nothing guards those that it exports", finding.reason);
                neighbours::excuse(file, &askers).is_none().then_some((Verdict::Fails, reason))
            }
            Verdict::Unproven => None,
            Verdict::Fails => neighbours::excuse(file, &askers),
        };
        if let Some(revised) = revised {
            (finding.verdict, finding.reason) = revised;
        }
        if finding.verdict == Verdict::Dispatches {
            finding.examples.truncate(finding.features.len());
        }
        Some(finding)
    }));
    for file in files.iter().filter(|file| !file.device_code.is_empty() && file.path.starts_with(install.folder)) {
        let has = Vec::from_iter(
            BTreeSet::from_iter(file.device_code.iter().flat_map(|one| &one.codes)).iter().map(ToString::to_string),
        );
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        report.device_code.extend(install.gpus.iter().map(|gpu| DeviceFinding {
            file: shown(&file.path),
            gpu: gpu.to_string(),
            fit: match device::judge(&file.device_code, *gpu) {
                Fit::Fails if is_declared(&file.path) || device::is_named_for_another(&name, *gpu) => Fit::ForOthers,
                fit => fit,
            },
            has: has.clone(),
            fat_binaries: file.device_code.len(),
            is_built: install.has_linked(file),
        }));
    }
    for file in files {
        match &file.unscanned {
            Some(reason) => drop(report.unscanned.insert(shown(&file.path).display().to_string(), reason.clone())),
            None => report.scanned += 1,
        }
    }
    Ok(())
}

/// A pattern covers the files that it matches, also through links, and all below the folders that it matches.
fn declaration(install: &Install) -> Result<impl Fn(&Path) -> bool + Sync> {
    let mut declared = Vec::new();
    for pattern in install.dispatch {
        let folder = glob::Pattern::escape(&install.folder.to_string_lossy());
        let whole = if pattern.starts_with('/') { pattern.clone() } else { format!("{folder}/{pattern}") };
        // To glob, a final `**` is only the folders below.
        let matches = glob::glob(whole.trim_end_matches("/**"));
        let matches = matches.map_err(|cause| Error::new(format!("cpu_dispatch: `{pattern}`: {}", cause.msg)))?;
        declared.extend(matches.flatten().filter_map(|path| path.canonicalize().ok()));
    }
    Ok(move |path: &Path| declared.iter().any(|covered| path.starts_with(covered)))
}
