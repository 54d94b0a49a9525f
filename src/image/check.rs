//! Checks that the base has what the installs take from the host: libraries, interpreters and the targets of links.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::contents::Contents;
use super::library::Library;
use super::listing::{Listing, Node};
use crate::arch::Target;
use crate::elf::{self, Dynamic};
use crate::env::{Env, is_executable};
use crate::error::{Error, OnPath, Result};
use crate::process::CommandLine;
use crate::store::Receipt;

const DEFAULT_FOLDERS: [&str; 4] = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"];
/// A runtime supplies these.
const MOUNTED: [&str; 3] = ["/proc", "/sys", "/dev"];

/// `env` is the image's.
pub fn run(installs: &[Contents<'_>], base: &Listing, env: &Env, target: &Target) -> Result<()> {
    let mut image = base.clone();
    for install in installs {
        let (folder, place) = (&install.receipt.installdir, base.resolve(&install.receipt.installdir));
        for path in &install.paths {
            image.insert(place.join(path), folder.join(path).read_link().map_or(Node::File(None), Node::Link));
        }
    }
    let own_names = installs.iter().flat_map(|install| &install.paths).filter_map(|path| path.file_name()).collect();
    let check = Check { target, image, env, own_names };

    // Each lack, with the first file that it hurts.
    let mut lacks = BTreeMap::new();
    for Contents { receipt, paths } in installs {
        for (program, import) in check.missing_importers(receipt) {
            lacks.entry(program.to_owned()).or_insert_with(|| format!("{import} of {}", receipt.module));
        }
        for path in paths {
            for lack in check.lacks(receipt, path)? {
                lacks.entry(lack).or_insert_with(|| format!("{} of {}", path.display(), receipt.module));
            }
        }
    }
    if lacks.is_empty() {
        return Ok(());
    }
    Err(Error::new("the base lacks what the installs take from this machine")
        .details(lacks.into_iter().map(|(lack, user)| format!("{lack}, for {user}")))
        .help("use a base of this machine's distribution, with those installed")
        .help("if the runtime mounts them from the node, or nobody uses those files, pass --disable-container-check"))
}

struct Check<'a> {
    target: &'a Target,
    /// The base with the installs.
    image: Listing,
    env: &'a Env,
    /// The names of all files of the installs. Each install's own check has shown that it finds those that it needs.
    own_names: HashSet<&'a OsStr>,
}

impl Check<'_> {
    fn lacks(&self, install: &Receipt, path: &Path) -> Result<Vec<String>> {
        let file = install.installdir.join(path);
        let mut lacks = Vec::from_iter(self.missing_python(install, path));
        if file.is_symlink() {
            lacks.extend(self.missing_target(&file, install));
        } else if let Some(bytes) = file.is_file().then(|| elf::open(&file)).transpose().on("read", &file)?.flatten() {
            lacks.extend(self.missing_libraries(&bytes, install).unwrap_or_default());
        }
        let is_command = self.env.paths("PATH").any(|folder| file.parent() == Some(Path::new(folder)));
        if is_command && is_executable(&file) {
            lacks.extend(self.missing_interpreter(&file));
        }
        Ok(lacks)
    }

    fn missing_libraries(&self, bytes: &[u8], install: &Receipt) -> Option<Vec<String>> {
        let file = Library::read(bytes).filter(|file| file.machine.name() == self.target.family)?;
        let dynamic = Dynamic::read(bytes)?;
        let mut lacks = Vec::from_iter(file.interpreter.clone().filter(|loader| !self.image.has(Path::new(loader))));
        let multiarch =
            ["/lib", "/usr/lib"].map(|root| PathBuf::from(format!("{root}/{}-linux-gnu", file.machine.name())));
        let given =
            dynamic.rpath.iter().chain(&dynamic.runpath).map(String::as_str).chain(self.env.paths("LD_LIBRARY_PATH"));
        let system =
            self.image.library_folders.iter().cloned().chain(multiarch).chain(DEFAULT_FOLDERS.map(PathBuf::from));
        let folders: Vec<PathBuf> =
            given.map(PathBuf::from).filter(|folder| folder.is_absolute()).chain(system).collect();

        let is_ours = |name: &str| Path::new(name).file_name().is_some_and(|name| self.own_names.contains(name));
        for name in dynamic.needed.iter().filter(|name| !is_ours(name) && !comes_from_the_node(install, name)) {
            let found = folders.iter().find_map(|folder| match self.image.find(&folder.join(name))? {
                Node::File(library) if library.as_ref().is_none_or(|library| library.machine == file.machine) => {
                    Some(library)
                }
                _ => None,
            });
            match (found, file.needed.get(name)) {
                (None, _) => lacks.push(name.clone()),
                // The loader only warns about a library that has no versions at all.
                (Some(Some(library)), Some(needed)) if !library.offered.is_empty() => {
                    lacks.extend(
                        needed
                            .difference(&library.offered)
                            .map(|version| format!("{name} with version {version} (the base's is older)")),
                    );
                }
                _ => {}
            }
        }
        Some(lacks)
    }

    /// Of a link that works on this machine.
    fn missing_target(&self, link: &Path, install: &Receipt) -> Option<String> {
        let target = self.image.resolve(link);
        let is_supplied = MOUNTED.iter().any(|folder| target.starts_with(folder))
            || comes_from_the_node(install, &target.file_name()?.to_string_lossy());
        (link.exists() && !is_supplied && !self.image.has(&target)).then(|| target.display().to_string())
    }

    fn missing_interpreter(&self, script: &Path) -> Option<String> {
        let mut start = Vec::new();
        std::fs::File::open(script).ok()?.take(4096).read_to_end(&mut start).ok()?;
        let start = String::from_utf8_lossy(&start);
        let mut words = start.lines().next()?.strip_prefix("#!")?.split_whitespace();
        let program = match words.next()? {
            env if env.ends_with("/env") && self.has_program(env) => {
                words.find(|word| !word.starts_with('-') && !word.contains('='))?
            }
            program => program,
        };
        (!self.has_program(program)).then(|| program.to_owned())
    }

    /// The programs that loaded the install's packages in its sanity check, each with the package's name.
    fn missing_importers<'r>(&self, install: &'r Receipt) -> Vec<(&'r str, &'r str)> {
        let imports = install.wanted_checks.sanity.iter().flat_map(|sanity| &sanity.imports);
        let programs = imports.filter_map(|import| match &import.command.line {
            CommandLine::Args(words) => Some((words.first()?.as_str(), import.name.as_str())),
            CommandLine::Shell(_) => None,
        });
        programs.filter(|(program, _)| !self.has_program(program)).collect()
    }

    /// Only `python3.11` looks in `lib/python3.11/site-packages`.
    fn missing_python(&self, install: &Receipt, path: &Path) -> Option<String> {
        let library = path.parent().filter(|_| path.ends_with("site-packages"))?;
        let python = library.file_name()?.to_str().filter(|name| name.starts_with("python"))?;
        // Some programs bring a whole Python of their own, with its standard library.
        let is_bundled = ["os.py", "os.pyc"].iter().any(|name| install.installdir.join(library).join(name).exists());
        (!is_bundled && !self.has_program(python)).then(|| python.to_owned())
    }

    fn has_program(&self, name: &str) -> bool {
        if name.contains('/') {
            return self.image.has(Path::new(name));
        }
        self.env.paths("PATH").any(|folder| self.image.has(&Path::new(folder).join(name)))
    }
}

/// The install's audit did not find it on this machine either: a GPU's driver, say.
fn comes_from_the_node(install: &Receipt, library: &str) -> bool {
    let Some(audit) = install.checks.get("audit") else { return false };
    let lists = ["supplied_later", "unresolved"].into_iter().filter_map(|list| audit["libraries"][list].as_array());
    lists.flatten().any(|need| need["library"] == library)
        || ["libcuda.so", "libnvidia-"].iter().any(|driver| library.starts_with(driver))
}
