//! The record that lets a build go on from the extension that failed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Task;
use super::dependencies::Dependencies;
use super::part::Part;
use super::workspace::Workspace;
use crate::checksum::sha256;
use crate::easyblock::Library;
use crate::error::Result;
use crate::files::{read_versioned, write_json};
use crate::recipe::Component;
use crate::store::PROGRESS;

#[derive(Default, Serialize, Deserialize)]
struct Record {
    format: u32,
    /// A hash of all that went into the install before its extensions.
    base: String,
    srcdir: PathBuf,
    start_dir: Option<PathBuf>,
    /// The hashes of the extensions that are installed.
    done: BTreeSet<String>,
}

#[derive(Default)]
pub struct Progress {
    record: Record,
    /// The hash of each of the recipe's extensions.
    extensions: Vec<String>,
    resumed: bool,
}

impl Progress {
    const FORMAT: u32 = 1;

    pub fn new(task: &Task, library: &Library, dependencies: &Dependencies) -> Result<Self> {
        let (job, options) = (&task.job, &task.options);
        let hash = |(index, part): (usize, &Component)| {
            // What is only used after the extensions may be mended without starting over.
            let later =
                |name: &&String| ["sanity_check_", "postinstall", "fix_"].iter().any(|start| name.starts_with(start));
            let params: Vec<_> = part.params.iter().filter(|(name, _)| index > 0 || !later(name)).collect();
            let files = task
                .files
                .get(index)
                .iter()
                .flat_map(|files| files.sources.iter().chain(&files.patches))
                .map(|file| &file.sha256)
                .collect::<Vec<_>>();
            let actions: Vec<_> = part.patches.iter().map(|patch| &patch.action).collect();
            let placing: Vec<_> =
                part.sources.iter().map(|source| (&source.extract_cmd, &source.extract_into)).collect();
            let easyblock = &library.identity_of(library.require(&part.easyblock)?).inputs;
            Ok(sha256(format!("{:?}", (&part.name, &part.version, params, files, actions, placing, easyblock))))
        };
        let mut hashes: Vec<String> = job.recipe.parts().enumerate().map(hash).collect::<Result<_>>()?;
        let extensions = hashes.split_off(1 + job.recipe.components.len());
        let settings =
            (options.rpath, &options.cuda_compute_capabilities, options.hooks.as_ref().map(|hooks| &hooks.text));
        let base = sha256(format!("{:?}", (hashes, &job.dependencies, &dependencies.hashes, &job.target, settings)));
        Ok(Self { record: Record { format: Self::FORMAT, base, ..Record::default() }, extensions, resumed: false })
    }

    /// Adopts the record in the install folder, if all that it lists is still what the recipe asks for.
    pub fn take_up(&mut self, task: &Task, workspace: &Workspace) -> bool {
        let Ok(Some(old)) = read_versioned::<Record>(&workspace.installdir.join(PROGRESS), Self::FORMAT) else {
            return false;
        };
        let recipe = &task.job.recipe;
        let uses_main_source = |part: &Component| {
            (part.sources.is_empty() && !part.version.is_empty()) || format!("{:?}", part.params).contains("builddir)s")
        };
        let mut remaining =
            recipe.extensions.iter().zip(&self.extensions).filter(|(_, hash)| !old.done.contains(*hash));
        let needs_source =
            recipe.param("postinstallcmds").is_true() || remaining.any(|(part, _)| uses_main_source(part));
        self.resumed = old.base == self.record.base
            && old.done.iter().all(|hash| self.extensions.contains(hash))
            && (old.srcdir.is_dir() || !needs_source);
        if self.resumed {
            self.record = old;
        }
        self.resumed
    }

    pub fn is_resumed(&self) -> bool {
        self.resumed
    }

    /// If this build is resumed, puts the main package back where it was built, and gives true.
    pub fn return_to_folders(&self, main: &Part) -> Result<bool> {
        if self.resumed {
            main.set_srcdir(&self.record.srcdir)?;
            main.set_start_dir(self.record.start_dir.as_deref())?;
        }
        Ok(self.resumed)
    }

    pub fn note_folders(&mut self, main: &Part) -> Result<()> {
        (self.record.srcdir, self.record.start_dir) = (main.srcdir()?, Some(main.start_dir()?));
        Ok(())
    }

    pub fn is_done(&self, extension: usize) -> bool {
        self.resumed && self.record.done.contains(&self.extensions[extension])
    }

    /// Records that the main package is installed, and with `extension`, that one too.
    pub fn save(&mut self, installdir: &Path, extension: Option<usize>) -> Result<()> {
        self.record.done.extend(extension.map(|index| self.extensions[index].clone()));
        write_json(&installdir.join(PROGRESS), &self.record)
    }
}
