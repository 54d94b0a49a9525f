//! Searches files for what would tie them to one target's tree.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use regex::bytes::Regex;

use crate::archive::{Packing, look_inside};
use crate::build::builder::Build;
use crate::elf;
use crate::store::is_in_target_tree;

/// These name the folder that they were installed in, but nothing goes there by it: Python and R put the real one in
/// its place, and Perl's two are only lists.
const MERE_RECORDS: [&str; 4] = [".pyc", "/help/paths.rds", "/.packlist", "/perllocal.pod"];
/// By this an R package says that it does keep its folder.
const KEEPS_ITS_FOLDER: &str = r"(?i-u:\nStagedInstall: *(?:no|false))";

#[derive(Clone, Copy, Default)]
pub struct Traces {
    mentions_of_own_folder: usize,
    pub has_machine_code: bool,
}

impl Traces {
    fn or(self, other: Self) -> Self {
        Self {
            mentions_of_own_folder: self.mentions_of_own_folder + other.mentions_of_own_folder,
            has_machine_code: self.has_machine_code || other.has_machine_code,
        }
    }
}

/// Its groups are the install's own folder, a folder of installs, and a flag for the target.
struct Search(Regex);

/// The error says which file ties `folder` to the target, and how. With `unpacks`, packed content is searched too.
pub fn search(build: &Build, folder: &Path, unpacks: bool) -> Result<Traces, String> {
    let search = Search::new(build).map_err(|cause| cause.to_string())?;
    let entries: Result<Vec<_>, _> = walkdir::WalkDir::new(folder).into_iter().collect();
    let in_file = |entry: &walkdir::DirEntry| {
        let (path, unread) = (entry.path(), |cause| format!("cannot be read: {cause}"));
        let found = if entry.path_is_symlink() {
            path.read_link().map_err(unread).and_then(|target| search.within(target.as_os_str().as_bytes()))
        } else {
            let content = std::fs::File::open(path).and_then(|file| elf::map(&file)).map_err(unread);
            content.and_then(|content| if unpacks { search.throughout(&content) } else { search.within(&content) })
        };
        // A later rebuild of the original would change what the other targets run, and so would its removal.
        let is_plain = |it: &Traces| it.mentions_of_own_folder <= harmless_mentions(path);
        let found = found.and_then(|it| if is_plain(&it) { Ok(it) } else { Err("names its folder".into()) });
        found.map_err(|why| format!("{} {why}", path.strip_prefix(folder).unwrap_or(path).display()))
    };
    let records = folder.join("easybuild");
    let has_content = |entry: &&walkdir::DirEntry| {
        (entry.file_type().is_file() || entry.path_is_symlink()) && !entry.path().starts_with(&records)
    };
    let entries = entries.map_err(|cause| cause.to_string())?;
    entries.par_iter().filter(has_content).map(in_file).try_reduce(Traces::default, |one, other| Ok(one.or(other)))
}

fn harmless_mentions(file: &Path) -> usize {
    let name = file.file_stem().unwrap_or_default();
    if MERE_RECORDS.iter().any(|ending| file.as_os_str().as_bytes().ends_with(ending.as_bytes())) {
        return usize::MAX;
    }
    // R notes the package's place once, and renews that when it loads. Any other is a value of the package's own.
    usize::from(file.ends_with(Path::new(name).join("R").join(name).with_added_extension("rdb")))
}

impl Search {
    fn new(build: &Build) -> Result<Self, regex::Error> {
        let job = &build.task.job;
        let spellings = |folder: PathBuf| folder.canonicalize().into_iter().chain([folder]);
        let any = |texts: Vec<String>| Vec::from_iter(texts.iter().map(|text| regex::escape(text))).join("|");
        let of_folders = |folders: Vec<PathBuf>| {
            any(folders.into_iter().flat_map(spellings).map(|folder| folder.display().to_string()).collect())
        };
        let roots = build.dependencies.by_name.values().map(|loaded| Path::new(&loaded.root));
        let others = roots.filter(|root| is_in_target_tree(root)).map(Path::to_owned);
        let mut flags = build.wrappers.flags("gcc", &build.dependencies.for_building).unwrap_or_default();
        flags.push(format!("-march={}", job.target.name));
        // Libraries' manuals name such flags as `-mavx2`, but hardly this very CPU.
        flags.retain(|flag| flag.contains('='));
        let own = of_folders(vec![job.installdir()]);
        let trees = of_folders(others.chain([job.tree.software.clone()]).collect());
        Regex::new(&format!(r"({own})(?-u:[^\w.+-]|$)|{KEEPS_ITS_FOLDER}|({trees})|({})", any(flags))).map(Self)
    }

    fn within(&self, bytes: &[u8]) -> Result<Traces, String> {
        let mut traces = Traces { has_machine_code: elf::is_elf(bytes) || elf::is_archive(bytes), ..Traces::default() };
        for found in self.0.captures_iter(bytes) {
            match (found.get(2), found.get(3)) {
                (Some(_), _) => return Err("names another install".to_owned()),
                (_, Some(flag)) => return Err(format!("holds {}", String::from_utf8_lossy(flag.as_bytes()))),
                _ => traces.mentions_of_own_folder += 1,
            }
        }
        Ok(traces)
    }

    /// Like `within`, and also in what is packed there.
    fn throughout(&self, bytes: &[u8]) -> Result<Traces, String> {
        let mut traces = self.within(bytes)?;
        look_inside(bytes, Packing::Anywhere, &mut |part| self.within(part).map(|inner| traces = traces.or(inner)))?;
        Ok(traces)
    }
}
