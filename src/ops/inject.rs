//! `--inject-checksums`: fetches a recipe's files, and writes their checksums into it.

use std::collections::HashSet;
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
use crate::recipe::{Component, Fetched, Origin, Recipe};
use crate::source::Fetcher;

pub struct Injected {
    pub recipe: Origin,
    pub pins: Vec<Pin>,
    /// The old file; `None` if all checksums were right already.
    pub backup: Option<PathBuf>,
}

/// Gives `take` each recipe as it is done, and stops at the first that fails.
pub fn inject(
    site: &Site,
    names: &[String],
    algorithm: Algorithm,
    force: bool,
    mut take: impl FnMut(Injected),
) -> Result<()> {
    if names.is_empty() {
        return Err(Error::bad_option("--inject-checksums needs a recipe").help("name the files to write into"));
    }
    let injector = Injector {
        site,
        algorithm,
        force,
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
    /// Whether a checksum that does not match may be replaced.
    force: bool,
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
        let loaded = self.loader.load(origin, &self.target, &Tweaks::default());
        let old = loaded.as_ref().unwrap_or(&unpinned);
        // The old checksums come first, since they tell the right file from what a wrong URL gives.
        let fetched = match fetch(old) {
            Err(error) if error.exit == Exit::Checksum && self.force => fetch(&unpinned)?,
            fetched => fetched?,
        };
        let pins =
            old.parts().zip(&fetched).map(|(part, files)| self.new_pins(part, files)).collect::<Result<Vec<_>>>()?;
        if pins.iter().all(Vec::is_empty) {
            return Ok(Injected { recipe: origin.clone(), pins: Vec::new(), backup: None });
        }
        let text = inject::with_checksums(&self.loader, old, &self.target, &pins)?;
        if let Err(error) = &loaded {
            if !self.force {
                refuse_lost_checksums(old, &text, &fetched)?;
            }
            self.site.reporter.warn(format!("replacing all checksums: {}", error.message));
        }
        let backup = replace_keeping_backup(path, &text)?;
        Ok(Injected { recipe: origin.clone(), pins: pins.concat(), backup: Some(backup) })
    }

    /// Empty if the part needs no change.
    fn new_pins(&self, part: &Component, fetched: &Fetched) -> Result<Vec<Pin>> {
        let (mut pins, mut is_right) = (Vec::new(), true);
        for (source, file) in inject::files_of(part).zip(fetched.sources.iter().chain(&fetched.patches)) {
            let old = source.checksums.iter().flatten();
            let digests = Digests::of_file(&file.path, old.clone().map(|old| old.algorithm).chain([self.algorithm]))?;
            if digests.sha256() != file.sha256 {
                let error = Error::new(format!("{} has changed since it was checked", file.path.display()));
                return Err(error.help("run again").exit(Exit::Checksum));
            }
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

/// With one malformed checksum the recipe does not load, and so nothing has checked the well-formed ones beside it.
fn refuse_lost_checksums(old: &Recipe, new_text: &[u8], fetched: &[Fetched]) -> Result<()> {
    let checksums_in = |text: &[u8]| -> Vec<Checksum> {
        let text = String::from_utf8_lossy(text);
        text.split(['"', '\'']).filter_map(|word| Checksum::parse(word, None).ok()).collect()
    };
    let kept: HashSet<String> = checksums_in(new_text).into_iter().map(|checksum| checksum.value).collect();
    let mut lost = checksums_in(&old.file.bytes);
    lost.retain(|checksum| !kept.contains(&checksum.value));
    for file in fetched.iter().flat_map(|part| part.sources.iter().chain(&part.patches)) {
        let digests = Digests::of_file(&file.path, lost.iter().map(|checksum| checksum.algorithm))?;
        lost.retain(|checksum| digests.get(checksum.algorithm) != checksum.value);
    }
    if lost.is_empty() {
        return Ok(());
    }
    Err(Error::new(format!("{} has checksums that match none of its files", old.origin))
        .details(lost.iter().map(Checksum::to_string))
        .help("if you trust the files as they are now, --force replaces those")
        .exit(Exit::Checksum))
}

pub(super) fn replace_keeping_backup(path: &Path, text: &[u8]) -> Result<PathBuf> {
    let path = path.canonicalize().on("find", path)?;
    let time =
        humantime::format_rfc3339_millis(SystemTime::now()).to_string().replace(|c: char| !c.is_ascii_digit(), "");
    let backup = path.with_added_extension(format!("bak_{time}"));
    let mode = path.metadata().on("read", &path)?.permissions().mode() & 0o777;
    files::write_atomically(&backup, &std::fs::read(&path).on("read", &path)?, mode)?;
    files::write_atomically(&path, text, mode)?;
    Ok(backup)
}
