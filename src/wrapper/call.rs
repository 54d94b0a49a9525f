//! This binary in the role of a compiler or a linker.

use std::ffi::{CStr, OsStr, OsString};
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::arguments::{Intent, retarget};
use super::names::{self, Kind};
use super::script::ROLE;
use super::{
    COMPILED, COMPILED_VARIABLE, CPU_FLAGS, LINKED, SEARCH_PATH, SETTINGS, Wrappers, find_compiler, linker, response,
    rpath,
};
use crate::env::Env;
use crate::error::{Error, OnPath, Result};
use crate::heap::allow_huge_pages;
use crate::process::inheriting;

/// `Some` if this process was started as a compiler or as emulation's launcher.
pub fn intercept() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    if args.next().is_some_and(|first| first == ROLE) {
        let Err(error) = pass_on(&wrapper_behind(args.next()?.into()), args.collect());
        let _ = writeln!(std::io::stderr(), "ebb: error: {error}");
        return Some(ExitCode::FAILURE);
    }
    // Unlike the first argument, this is the path that was executed.
    // SAFETY: the kernel's entry is null, or a C string that lives as long as the process.
    let executed = unsafe { CStr::from_ptr((libc::getauxval(libc::AT_EXECFN) as *const libc::c_char).as_ref()?) };
    Path::new(OsStr::from_bytes(executed.to_bytes())).ends_with(crate::emulate::LAUNCHER).then(crate::emulate::launch)
}

/// A build may reach a wrapper through links of its own.
fn wrapper_behind(mut path: PathBuf) -> PathBuf {
    while let Ok(next) = path.read_link() {
        path = path.with_file_name(next);
    }
    path
}

/// Becomes the real compiler.
fn pass_on(script: &Path, args: Vec<OsString>) -> Result<std::convert::Infallible> {
    let file = script.with_file_name(SETTINGS);
    let settings = serde_json::from_slice(&fs::read(&file).on("read", &file)?).on("read", &file)?;
    let wrappers = Wrappers { folder: script.parent().unwrap_or(script).to_owned(), settings };
    let options = &wrappers.settings.options;
    let name = script.file_name().unwrap_or_default().to_string_lossy();
    let real = wrappers.real_compiler(&name)?;

    let words = response::expand(&args);
    let kind = names::kind(&name, &options.target.family);
    let intent =
        if kind == Some(Kind::Linker) { linker::read(&words) } else { Intent::read(&words, &options.target.family) };
    if intent.concerns_target || intent.links || kind == Some(Kind::Nvcc) {
        let marks = std::env::var_os(COMPILED_VARIABLE).map(PathBuf::from);
        marks.into_iter().chain([wrappers.folder.join(COMPILED)]).for_each(|mark| append(&mark, ""));
    }
    let mut command = match (&wrappers.settings.ccache_program, &options.ccache, kind) {
        (Some(ccache), Some(folder), Some(Kind::C(_))) if intent.makes_object => {
            let mut command = inheriting(ccache);
            // Those two are meant for a ccache that the package runs, and are set by one.
            command.arg(&real).env("CCACHE_DIR", folder).env_remove("CCACHE_EXTRAFILES").env_remove("CCACHE_DISABLE");
            command
        }
        _ => inheriting(&real),
    };
    command.args(match kind {
        Some(Kind::Linker) if intent.links => wrappers.linker_arguments(args, &intent),
        Some(Kind::Nvcc) => super::nvcc::retarget(args, options.target.gpu()),
        _ if intent.concerns_target => wrappers.arguments(&real, args, &words, &intent, kind == Some(Kind::Mpi))?,
        _ => args,
    });
    allow_huge_pages();
    Err(command.exec()).on("run", command.get_program())
}

impl Wrappers {
    /// What stands before us on `PATH` may be what called us, so the search starts behind us.
    fn real_compiler(&self, name: &str) -> Result<PathBuf> {
        let behind_us = |path: OsString| {
            let folders: Vec<PathBuf> =
                std::env::split_paths(&path).skip_while(|folder| *folder != self.folder).collect();
            find_compiler(name, folders.iter().map(PathBuf::as_path))
        };
        let recorded = || {
            let path = fs::read_to_string(self.folder.join(SEARCH_PATH)).ok()?;
            find_compiler(name, path.split(':').map(Path::new))
        };
        let found = std::env::var_os("PATH").and_then(behind_us).or_else(recorded);
        found.ok_or_else(|| Error::new(format!("there is no {name} on PATH besides ebb's wrapper")))
    }

    /// `words` is `args` with response files expanded.
    fn arguments(
        &self,
        real: &Path,
        args: Vec<OsString>,
        words: &[OsString],
        intent: &Intent,
        is_mpi: bool,
    ) -> Result<Vec<OsString>> {
        let options = &self.settings.options;
        let profile = self.profile(real, Env::current);
        // Configure scripts hide what a compiler says.
        let flags = profile.flags.inspect_err(|error| self.log(&format!("error: {error}")))?;
        // NVIDIA's compilers take one CPU only, so the call's own gives way.
        let own_cpu = words.iter().position(|word| word == "-tp" || word.as_bytes().starts_with(b"-tp="));
        if let Some(at) = own_cpu.filter(|_| flags.iter().any(|flag| flag.starts_with("-tp="))) {
            let rest =
                [&words[..at], words.get(at + 1 + usize::from(words[at] == "-tp")..).unwrap_or_default()].concat();
            return self.arguments(real, rest.clone(), &rest, &Intent::read(&rest, &options.target.family), is_mpi);
        }
        let own = intent.cpu_flags(words).filter(|(_, flag)| !flags.iter().any(|ours| ours == flag));
        let own: String = own.map(|(_, flag)| format!("{flag}\n")).collect();
        if !own.is_empty() {
            append(&self.folder.join(CPU_FLAGS), &own);
        }
        let is_dropped = |flag: &str| options.drops_cpu_flags && options.target.is_exceeded_by(flag);
        let mut new = retarget(words, intent, &flags, &profile.native, &options.target.family, is_dropped);
        let chooses_cpu = |word: &str| {
            word.starts_with("-march=")
                || word.strip_prefix("-x").is_some_and(|cpu| cpu.starts_with(char::is_uppercase))
        };
        if profile.takes_one_cpu && new.words.iter().filter_map(|word| word.to_str()).any(chooses_cpu) {
            new.leading.retain(|flag| !chooses_cpu(flag) && !flag.starts_with("-mtune="));
        }
        if !new.notes.is_empty() {
            let (name, input) = (real.file_name().unwrap_or_default(), intent.first_input.clone().unwrap_or_default());
            self.log(&format!("{} {}: {}", name.display(), input.display(), new.notes.join("; ")));
        }

        let mut all: Vec<OsString> = new.leading.into_iter().chain(profile.fixed).map(OsString::from).collect();
        let mut rpath = self.begin_link(intent);
        // Some MPIs' drivers are scripts that would expand `$ORIGIN`. The linker's wrapper adds it for them.
        rpath.retain(|folder| !is_mpi || folder.is_absolute());
        let not_runpath = (!rpath.is_empty()).then(|| OsString::from(format!("-Wl,{}", rpath::NOT_RUNPATH)));
        // Ours go first: CMake cuts its own entries out at install time, and would leave an empty one before ours.
        all.extend(not_runpath.clone().into_iter().chain(rpath.into_iter().flat_map(rpath::compiler_flags)));
        if new.words == words {
            all.extend(args);
        } else if words == args {
            all.extend(new.words);
        } else {
            // The words may be too many for a command line.
            let text = response::join(&new.words);
            let file = self.folder.join(format!(".response-{}", crate::checksum::sha256(&text)));
            crate::files::write_atomically(&file, &text, 0o644)?;
            all.push(["@".as_ref(), file.as_os_str()].into_iter().collect());
        }
        all.extend(not_runpath.filter(|_| intent.chooses_dtags));
        Ok(all)
    }

    /// A linker passes over the folders that a compiler's wrapper has named already.
    fn linker_arguments(&self, args: Vec<OsString>, intent: &Intent) -> Vec<OsString> {
        let rpath = self.begin_link(intent).into_iter().flat_map(|folder| ["-rpath".into(), folder.into()]);
        rpath.chain(args).chain([rpath::NOT_RUNPATH.into()]).collect()
    }

    /// If the call links, notes what it makes and gives its RPATH.
    fn begin_link(&self, intent: &Intent) -> Vec<PathBuf> {
        let options = &self.settings.options;
        if let Some(name) = intent.output.as_deref().and_then(Path::file_name).filter(|_| intent.links) {
            append(&self.folder.join(LINKED), &format!("{}\n", name.display()));
        }
        let Some(fixed) = options.rpath.as_ref().filter(|_| intent.links) else { return Vec::new() };
        let scratch = ["TMPDIR", "HOME"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
        let scratch = scratch.filter(|folder| !fixed.iter().any(|lasting| lasting.starts_with(folder)));
        let vanishing: Vec<PathBuf> = options.prefix_maps.iter().map(|(from, _)| from.clone()).chain(scratch).collect();
        rpath::folders(fixed, intent, &vanishing)
    }

    /// Never on standard error, which configure scripts take for a failure.
    pub(super) fn log(&self, text: &str) {
        append(&self.settings.options.log, &format!("ebb wrapper: {text}\n"));
    }
}

/// Inside a package's own sandbox the file may be read-only, and that must not fail the compile.
fn append(file: &Path, text: &str) {
    let file = fs::OpenOptions::new().append(true).create(true).open(file);
    let _ = file.and_then(|mut file| file.write_all(text.as_bytes()));
}
