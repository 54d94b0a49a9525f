//! An install must work for more people than the one who built it.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use crate::audit::{Report, abridged, dependency_roots};
use crate::build::builder::Build;
use crate::env::Env;
use crate::error::{Error, Exit, Result};

/// Where programs, libraries and packages are looked up. All but the first reach a build only by `--pass-env-vars`.
const SEARCH_PATHS: [&str; 9] = [
    "PATH",
    "LD_LIBRARY_PATH",
    "PYTHONPATH",
    "PYTHONHOME",
    "PERL5LIB",
    "R_LIBS",
    "R_LIBS_SITE",
    "R_LIBS_USER",
    "CLASSPATH",
];

/// What the builder has and the module's other users lack: a home folder, and Python's virtual environments.
pub struct BuildersOwn<'a> {
    build: &'a Build,
    /// As given and without links. It is empty for an install in the home, which is the builder's own too.
    home: Vec<PathBuf>,
    declared: OnceCell<Vec<PathBuf>>,
}

impl<'a> BuildersOwn<'a> {
    pub fn of(build: &'a Build) -> Self {
        let installdir = &build.workspace.installdir;
        // Services and containers may have `/` or `/usr` for a home.
        let home = build.caller.get("HOME").map(Path::new).filter(|home| home.is_absolute());
        let home = home.filter(|home| !Path::new("/usr/bin").starts_with(home));
        let mut home: Vec<PathBuf> = home.into_iter().flat_map(spellings).collect();
        if lies_in(installdir, &home) {
            home.clear();
        }
        Self { build, home, declared: OnceCell::new() }
    }

    /// The install and its dependencies. The module leads to these, wherever they are.
    fn declared(&self) -> &[PathBuf] {
        let roots =
            || dependency_roots(&self.build.dependencies.for_running).chain([&*self.build.workspace.installdir]);
        self.declared.get_or_init(|| roots().flat_map(spellings).collect())
    }

    /// Takes the builder's own folders off the search paths that `env` has from the builder, and gives those folders.
    /// A virtual environment makes way for the Python that it was made from.
    pub fn leave_out(&self, env: &mut Env) -> Vec<String> {
        let mut left_out = Vec::new();
        for name in SEARCH_PATHS {
            let (count, mut kept) = (left_out.len(), Vec::new());
            for entry in env.paths(name) {
                let path = Path::new(entry);
                let is_inherited = self.build.caller.paths(name).any(|inherited| inherited == entry);
                let base = base_of_venv(path).filter(|_| !lies_in(path, self.declared()));
                if !is_inherited || (base.is_none() && !self.is_private(path)) {
                    kept.push(entry.to_owned());
                    continue;
                }
                left_out.push(entry.to_owned());
                kept.extend(base.filter(|base| name == "PATH" && !self.is_private(Path::new(base))));
            }
            match kept.is_empty() {
                _ if left_out.len() == count => {}
                true if name == "PATH" => env.set(name, "/usr/bin:/bin"),
                true => env.remove(name),
                false => env.set(name, kept.join(":")),
            }
        }
        left_out
    }

    /// Tells of what `leave_out` did, since the same command may pass in the builder's shell.
    pub fn explain(&self, error: Error) -> Error {
        let left_out = self.leave_out(&mut self.build.dependencies.for_running.clone());
        if left_out.is_empty() {
            return error;
        }
        error.help(format!(
            "the checks run without your own {}, which the module's users lack; if something there is needed, make it \
             a dependency or an extension",
            abridged(left_out, 3).join(", ")
        ))
    }

    /// Refuses scripts, links and libraries that lead into the builder's home.
    pub fn check_files(&self, audit: &Report) -> Result<()> {
        let references = audit.references.iter().filter(|reference| self.is_private(&reference.target));
        let libraries = audit.libraries.from_host.values().filter(|path| self.is_private(Path::new(path)));
        let needs: Vec<String> =
            references.map(ToString::to_string).chain(libraries.map(|path| format!("it loads {path}"))).collect();
        if needs.is_empty() {
            return Ok(());
        }
        Err(Error::new("the install needs files in your home folder, so it would work only for you")
            .exit(Exit::SanityCheck)
            .details(abridged(needs, 8))
            .help("make that software a dependency, or take its folder off your PATH and build again")
            .help("for a script, fix_python_shebang_for and its kin look the interpreter up on the user's PATH"))
    }

    fn is_private(&self, path: &Path) -> bool {
        let is_private = |path: &PathBuf| {
            let is_below = |folders: &[PathBuf]| folders.iter().any(|folder| path.starts_with(folder));
            is_below(&self.home) && !is_below(self.declared())
        };
        spellings(path).iter().any(is_private)
    }
}

/// `path` as given and without links.
fn spellings(path: &Path) -> Vec<PathBuf> {
    std::iter::once(path.to_owned()).chain(path.canonicalize()).collect()
}

fn lies_in(path: &Path, folders: &[PathBuf]) -> bool {
    spellings(path).iter().any(|path| folders.iter().any(|folder| path.starts_with(folder)))
}

/// For a folder of a virtual environment, the folder of the Python that it was made from.
fn base_of_venv(folder: &Path) -> Option<String> {
    // That is as far as from `lib/pythonX.Y/site-packages`.
    let mut roots = folder.ancestors().take(4);
    let settings = roots.find_map(|root| std::fs::read_to_string(root.join("pyvenv.cfg")).ok())?;
    let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
    pairs.find(|(key, _)| key.trim() == "home").map(|(_, base)| base.trim().to_owned())
}
