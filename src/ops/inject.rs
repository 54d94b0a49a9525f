//! `--inject-checksums`: fetches a recipe's files, and writes their checksums into it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Site;
use super::recipes::named_recipes;
use crate::arch::{self, Target};
use crate::checksum::{Algorithm, Checksum, Digests};
use crate::error::{Error, Exit, OnPath, Result};
use crate::files;
use crate::load::inject::{self, Pin};
use crate::load::{LoadOptions, Loader, Tweaks};
use crate::recipe::{Component, Fetched, Origin};
use crate::source::Fetcher;

pub struct Injected {
    pub recipe: Origin,
    pub pins: Vec<Pin>,
    /// The old file; `None` if all checksums were right already.
    pub backup: Option<PathBuf>,
}

/// Gives `take` each recipe as it is done, and stops at the first that fails.
pub fn inject(site: &Site, names: &[String], algorithm: Algorithm, mut take: impl FnMut(Injected)) -> Result<()> {
    if names.is_empty() {
        return Err(Error::bad_option("--inject-checksums needs a recipe").help("name the files to write into"));
    }
    let injector = Injector {
        site,
        algorithm,
        target: site.targets()?.into_iter().next().unwrap_or_else(arch::host),
        fetcher: site.fetcher()?,
        lenient: Loader::new(site.library.clone(), LoadOptions { ignore_checksums: true, ..site.load_options() }),
        loader: site.loader(),
    };
    let origins = named_recipes(names, &site.search_path());
    origins.into_iter().try_for_each(|origin| injector.inject(&origin?).map(&mut take))
}

struct Injector<'a> {
    site: &'a Site,
    algorithm: Algorithm,
    target: Target,
    fetcher: Fetcher,
    loader: Loader,
    /// Passes over the checksums that are there.
    lenient: Loader,
}

impl Injector<'_> {
    fn inject(&self, origin: &Origin) -> Result<Injected> {
        let Origin::File(path) = origin else {
            return Err(Error::new(format!("{origin} is built in, and cannot be changed")).help("name a copy of it"));
        };
        let fetch = |recipe| self.fetcher.fetch_unpinned(recipe, self.site.reporter, &self.site.cancel);
        let unpinned = self.lenient.load(origin, &self.target, &Tweaks::default())?;
        let old = self.loader.load(origin, &self.target, &Tweaks::default()).unwrap_or_else(|error| {
            self.site.reporter.warn(format!("replacing all checksums: {}", error.message));
            unpinned.clone()
        });
        // The old checksums come first, since they tell the right file from what a wrong URL gives.
        let fetched =
            fetch(&old).or_else(|error| if error.exit == Exit::Checksum { fetch(&unpinned) } else { Err(error) })?;
        let pins =
            old.parts().zip(&fetched).map(|(part, files)| self.new_pins(part, files)).collect::<Result<Vec<_>>>()?;
        if pins.iter().all(Vec::is_empty) {
            return Ok(Injected { recipe: origin.clone(), pins: Vec::new(), backup: None });
        }
        let backup = replace_keeping_backup(path, &inject::with_checksums(&self.loader, &old, &self.target, &pins)?)?;
        Ok(Injected { recipe: origin.clone(), pins: pins.concat(), backup: Some(backup) })
    }

    /// Empty if the part needs no change.
    fn new_pins(&self, part: &Component, fetched: &Fetched) -> Result<Vec<Pin>> {
        let (mut pins, mut is_right) = (Vec::new(), true);
        for (source, file) in inject::files_of(part).zip(fetched.sources.iter().chain(&fetched.patches)) {
            let old = source.checksums.iter().flatten();
            let digests = Digests::of_file(&file.path, old.clone().map(|old| old.algorithm).chain([self.algorithm]))?;
            let is_stable = !source.git.as_ref().is_some_and(|git| git.keep_git_dir);
            let new =
                is_stable.then(|| Checksum { algorithm: self.algorithm, value: digests.get(self.algorithm).into() });
            is_right &= new.iter().all(|new| old.clone().any(|old| old == new));
            if let Some(mismatch) = digests.mismatch(&source.checksums) {
                self.site.reporter.warn(format!("replacing the checksum of {}: {mismatch}", file.filename));
                is_right = false;
            }
            pins.push((source.filename.clone(), new));
        }
        Ok(if is_right { Vec::new() } else { pins })
    }
}

fn replace_keeping_backup(path: &Path, text: &[u8]) -> Result<PathBuf> {
    let path = path.canonicalize().on("find", path)?;
    let time =
        humantime::format_rfc3339_millis(SystemTime::now()).to_string().replace(|c: char| !c.is_ascii_digit(), "");
    let backup = path.with_added_extension(format!("bak_{time}"));
    let mode = path.metadata().on("read", &path)?.permissions().mode() & 0o777;
    files::write_atomically(&backup, &std::fs::read(&path).on("read", &path)?, mode)?;
    files::write_atomically(&path, text, mode)?;
    Ok(backup)
}
