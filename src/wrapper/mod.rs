//! Compiler wrappers: a folder of scripts that start this binary, first on `PATH`, and the settings that they read.

mod arguments;
mod call;
mod defuse;
mod linker;
mod names;
mod nvcc;
mod profile;
mod response;
mod rpath;
mod script;
mod scrub;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use call::intercept;
pub use names::is_compiler;

use crate::arch::Target;
use crate::env::{Env, is_executable};
use crate::error::{Error, OnPath, Result};
use crate::process::Cmd;
use names::Kind;
use script::Script;

const SETTINGS: &str = ".ebb-wrappers.json";
/// Holds the build's `PATH`, for callers that clear their environment.
const SEARCH_PATH: &str = ".path";
/// Holds the name of each file that was linked, one a line.
const LINKED: &str = ".linked";
/// Holds the `-m` options that the build gave a compiler, one a line.
const CPU_FLAGS: &str = ".cpu-flags";
/// Made by the first call that compiles or links.
const COMPILED: &str = ".compiled";
/// Names one more file that such a call makes, so that one command's calls can be told from the others'.
pub const COMPILED_VARIABLE: &str = "EBB_INTERNAL_COMPILED";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WrapperOptions {
    pub target: Target,
    /// Folders for every link's RPATH, which a call's own library folders join. `None` adds nothing.
    pub rpath: Option<Vec<PathBuf>>,
    /// ccache's folder.
    pub ccache: Option<PathBuf>,
    /// Changes to a call are appended here.
    pub log: PathBuf,
    /// Folders that vanish after the build, and what compilers write in their place.
    pub prefix_maps: Vec<(PathBuf, String)>,
    /// Those names lead to the folders while the build lasts, so `__FILE__` may use them too.
    pub mapped_names_exist: bool,
    /// Flags that let a compiler use more than the target has are left out.
    pub drops_cpu_flags: bool,
    /// The job builds, so it must not go on if the wrappers cannot run.
    pub are_needed: bool,
}

/// Lives as long as one build, and is read only by the binary that wrote it.
#[derive(Debug, Serialize, Deserialize)]
struct Settings {
    options: WrapperOptions,
    ccache_program: Option<PathBuf>,
}

#[derive(Debug)]
pub struct Wrappers {
    folder: PathBuf,
    settings: Settings,
}

impl Wrappers {
    /// Calling it again for the same folder changes the options.
    pub fn install(folder: &Path, options: &WrapperOptions, env: &Env) -> Result<Self> {
        let missing = || Error::bad_option("--use-ccache: there is no ccache on PATH").help("install ccache");
        let ccache_program = options.ccache.as_ref().map(|_| env.which("ccache").ok_or_else(missing)).transpose()?;
        let settings = Settings { options: options.clone(), ccache_program };
        crate::files::write_json(&folder.join(SETTINGS), &settings)?;
        Ok(Self { folder: folder.to_owned(), settings })
    }

    /// For a build that is resumed: the ebb that began it may have been another, or lain elsewhere.
    pub fn renew(&self) -> Result<()> {
        let script = Script::new(self.settings.options.are_needed)?;
        let is_wrapper =
            |file: &PathBuf| file.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."));
        let mut wrappers = crate::files::list(&self.folder).into_iter().filter(is_wrapper);
        wrappers.try_for_each(|file| crate::files::remove_all(&file).and_then(|()| script.write(&file)))
    }

    /// Wraps each compiler that `env` can reach now, and no other, because build systems probe for them by name.
    pub fn put_first(&self, env: &mut Env) -> Result<()> {
        let script = Script::new(self.settings.options.are_needed)?;
        let mut seen = Vec::new();
        let mut mpi = Vec::new();
        for folder in env.paths("PATH").map(Path::new).filter(|folder| folder.is_absolute() && *folder != self.folder) {
            // /bin and /usr/bin are often one long folder.
            let Some(real) = folder.canonicalize().ok().filter(|real| !seen.contains(real)) else { continue };
            for entry in fs::read_dir(&real).into_iter().flatten().flatten() {
                let Ok(name) = entry.file_name().into_string() else { continue };
                match names::kind(&name, &self.settings.options.target.family).filter(|_| is_executable(&entry.path()))
                {
                    Some(Kind::Mpi) => mpi.push(folder.join(name)),
                    Some(Kind::Linker) if self.settings.options.rpath.is_none() => {}
                    // Some makefiles find the toolkit from where nvcc is, so it is wrapped only where that is needed.
                    Some(Kind::Nvcc) if self.settings.options.target.gpu().is_none() => {}
                    Some(_) => script.write(&self.folder.join(name))?,
                    None => {}
                }
            }
            seen.push(real);
        }
        for programs in mpi.chunk_by(|a, b| a.parent() == b.parent()) {
            if self.escapes(programs, env) {
                let mut names = programs.iter().filter_map(|program| program.file_name());
                names.try_for_each(|name| script.write(&self.folder.join(name)))?;
            }
        }
        env.prepend("PATH", &self.folder);
        // A package that runs ccache itself sees none of the flags that we add.
        env.set_path("CCACHE_EXTRAFILES", &self.folder.join(SETTINGS));
        let record = self.folder.join(SEARCH_PATH);
        fs::write(&record, env.get("PATH").unwrap_or_default()).on("write", &record)
    }

    /// Given a compiler by its bare name, CMake looks in these prefixes before it looks on `PATH`.
    pub fn put_first_for_cmake(&self, env: &mut Env) {
        if env.get("CMAKE_PREFIX_PATH").is_some() {
            env.prepend("CMAKE_PREFIX_PATH", &self.folder);
        }
    }

    /// Whether one MPI's compiler drivers might call a compiler past its wrapper. Those that go by `PATH` are left
    /// alone, because makefiles find MPI's other folders from where `mpicc` is. In a system folder that does not
    /// matter, so we save the time to ask.
    fn escapes(&self, programs: &[PathBuf], env: &Env) -> bool {
        let by_path = |program: &PathBuf| {
            let shown = Cmd::args([&*program.to_string_lossy(), "-show"], env).text().unwrap_or_default();
            shown.split_whitespace().next().is_some_and(|name| !name.contains('/') && self.folder.join(name).exists())
        };
        let asked = programs.iter().find(|program| program.ends_with("mpicc")).unwrap_or(&programs[0]);
        asked.starts_with("/usr/bin") || asked.starts_with("/bin") || !by_path(asked)
    }

    /// The names of the programs and shared libraries that were linked through the wrappers.
    pub fn linked(&self) -> Vec<String> {
        fs::read_to_string(self.folder.join(LINKED)).unwrap_or_default().lines().map(String::from).collect()
    }

    pub fn have_compiled(&self) -> bool {
        self.folder.join(COMPILED).exists()
    }

    /// The flags that the build gave a compiler, and that let it use more than the target has.
    pub fn flags_beyond_target(&self) -> BTreeSet<String> {
        let given = fs::read_to_string(self.folder.join(CPU_FLAGS)).unwrap_or_default();
        let given: BTreeSet<&str> = given.lines().collect();
        given.into_iter().filter(|flag| self.settings.options.target.is_exceeded_by(flag)).map(String::from).collect()
    }

    /// The path of a program, passing over the wrappers.
    pub fn which(&self, program: &str, env: &Env) -> Option<PathBuf> {
        let folders = env.paths("PATH").map(Path::new).filter(|folder| *folder != self.folder);
        folders.map(|folder| folder.join(program)).find(|file| is_executable(file))
    }

    /// The flags that make `compiler` build for the target, or why it cannot.
    pub fn flags(&self, compiler: &str, env: &Env) -> Result<Vec<String>> {
        let real = match compiler.contains('/') {
            true => Some(PathBuf::from(compiler)),
            false => find_compiler(compiler, env.paths("PATH").map(Path::new)),
        };
        let real = real.ok_or_else(|| Error::new(format!("there is no compiler `{compiler}` on PATH")))?;
        self.profile(&real, || env.clone()).flags
    }

    /// The CPU that `compiler` builds for because it is too old for the target.
    pub fn nearest_instead(&self, compiler: &str, env: &Env) -> Option<String> {
        self.profile(&find_compiler(compiler, env.paths("PATH").map(Path::new))?, || env.clone()).nearest_instead
    }
}

/// The first `name` that does not lead back to a wrapper. ccache's and distcc's links would: they search `PATH` too.
fn find_compiler<'a>(name: &str, folders: impl Iterator<Item = &'a Path>) -> Option<PathBuf> {
    let leads_back = |file: &PathBuf| {
        let is_relay = |real: &Path| real.ends_with("ccache") || real.ends_with("distcc");
        file.canonicalize().is_ok_and(|real| is_relay(&real) || real.with_file_name(SETTINGS).exists())
    };
    folders.map(|folder| folder.join(name)).find(|file| is_executable(file) && !leads_back(file))
}
