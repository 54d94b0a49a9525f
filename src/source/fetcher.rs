//! Gets all the files of a recipe.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::connect::{Network, local_path};
use super::credentials::redact;
use super::git;
use super::local::{LocalFile, LocalFiles};
use super::obtain::{FileFetch, Planned};
use super::options::FetchOptions;
use super::record::Provenance;
use super::registry::Registries;
use super::search::{Search, answers};
use super::wanted::{Wanted, url_origin};
use super::watch::Watch;
use crate::access::Group;
use crate::checksum::{sha256, sha256_file};
use crate::error::{Error, Exit, OnPath, Result};
use crate::event::{Cancel, Reporter};
use crate::files;
use crate::recipe::{Fetched, FetchedFile, Recipe, Source};

/// How many of one recipe's files are fetched at once.
const AT_ONCE: usize = 4;

pub struct Fetcher {
    options: FetchOptions,
    /// For files that a checksum will check, and for the others.
    pinned_network: Network,
    unpinned_network: Network,
    registries: Registries,
    /// This run's outcome for each request, so that several targets fetch, hash and warn once.
    outcomes: Mutex<HashMap<String, Arc<OnceLock<Result<FetchedFile>>>>>,
    /// Each local file is read once, so that a job's inputs and its files cannot disagree.
    read: Mutex<HashMap<PathBuf, Arc<LocalFile>>>,
    warnings: Mutex<HashSet<String>>,
}

/// What all files of one recipe are fetched with.
struct Terms<'a> {
    group: Option<Group>,
    planned: &'a LocalFiles,
    reporter: &'a dyn Reporter,
    watch: Watch,
}

impl Fetcher {
    pub fn new(options: FetchOptions) -> Self {
        let registries = Registries::new(options.registries.clone(), options.env.clone());
        Self {
            options,
            registries,
            pinned_network: Network::new(true, None),
            unpinned_network: Network::new(false, None),
            outcomes: Mutex::default(),
            read: Mutex::default(),
            warnings: Mutex::default(),
        }
    }

    /// The verified files of each of `recipe.parts()`. Those in the source folder are closed to `group`.
    pub fn fetch(
        &self,
        recipe: &Recipe,
        group: Option<&str>,
        reporter: &dyn Reporter,
        cancel: &Cancel,
    ) -> Result<Vec<Fetched>> {
        self.fetch_planned(recipe, &LocalFiles::default(), group, reporter, cancel)
    }

    /// Like `fetch`, for a job: its local files must be those that its plan read.
    pub fn fetch_planned(
        &self,
        recipe: &Recipe,
        planned: &LocalFiles,
        group: Option<&str>,
        reporter: &dyn Reporter,
        cancel: &Cancel,
    ) -> Result<Vec<Fetched>> {
        self.check_pins(recipe, reporter)?;
        let group = group.map(Group::named).transpose()?;
        self.obtain_parts(recipe, &Terms { group, planned, reporter, watch: self.watch(cancel) })
    }

    /// Like `fetch`, but a file without a checksum is no cause for complaint.
    pub fn fetch_unpinned(&self, recipe: &Recipe, reporter: &dyn Reporter, cancel: &Cancel) -> Result<Vec<Fetched>> {
        let group = self.group_of(recipe).map(Group::named).transpose()?;
        self.obtain_parts(
            recipe,
            &Terms { group, planned: &LocalFiles::default(), reporter, watch: self.watch(cancel) },
        )
    }

    /// The group that the recipe's sources are closed to, where there is no plan to ask.
    pub fn group_of<'a>(&'a self, recipe: &'a Recipe) -> Option<&'a str> {
        let own = recipe.param("group").items().first().and_then(|name| name.as_str());
        own.or(self.options.group.as_deref()).filter(|name| !name.is_empty())
    }

    fn watch(&self, cancel: &Cancel) -> Watch {
        Watch::new(self.options.timeout, cancel)
    }

    fn obtain_parts(&self, recipe: &Recipe, terms: &Terms<'_>) -> Result<Vec<Fetched>> {
        let mut files = self.obtain_all(&Wanted::all(recipe), terms)?.into_iter();
        let mut take = |count| files.by_ref().take(count).collect();
        Ok(recipe
            .parts()
            .map(|part| Fetched { sources: take(part.sources.len()), patches: take(part.patches.len()) })
            .collect())
    }

    /// A line for each file that cannot be had without the network.
    pub fn missing(&self, recipe: &Recipe) -> Vec<String> {
        let is_here = |wanted: &Wanted<'_>| {
            // Hashing is left to `fetch`, unless a record casts doubt on the file.
            let is_right = |path: PathBuf| match Provenance::of(&path) {
                Ok(Provenance::Fetched(record)) if !answers(&record, wanted) => {
                    Search::run(wanted, &self.options).is_ok_and(|search| search.found.or(search.fallback).is_some())
                }
                _ => true,
            };
            wanted.places(&self.options).filter(|path| path.is_file()).any(is_right)
                || wanted.embedded().is_some()
                || wanted.shipped().is_some()
                || wanted.has_local_origin(&self.options)
        };
        Wanted::all(recipe).iter().filter(|wanted| !is_here(wanted)).map(Wanted::describe).collect()
    }

    /// The sha256 of one of the recipe's files, unless ebb downloads it: an embedded one, one beside the recipe,
    /// or one that was placed by hand.
    pub fn local_sha256(&self, recipe: &Recipe, source: &Source) -> Result<Option<String>> {
        let all = Wanted::all(recipe);
        let Some(wanted) = all.iter().find(|wanted| wanted.source == source) else { return Ok(None) };
        if let Some(content) = wanted.embedded() {
            return Ok(Some(sha256(content)));
        }
        if let Some(file) = self.local_file(wanted)? {
            return Ok(Some(file.sha256.clone()));
        }
        let is_fetched = wanted.places(&self.options).any(|path| path.is_file());
        Ok(wanted.shipped().filter(|_| !is_fetched).map(sha256))
    }

    /// What a job carries of the files that `local_sha256` hashes.
    pub fn local_files(&self, recipe: &Recipe) -> Result<LocalFiles> {
        let read = |wanted: &Wanted<'_>| {
            let counts = (wanted.is_patch || !wanted.is_pinned()) && wanted.embedded().is_none();
            if counts { self.local_file(wanted) } else { Ok(None) }
        };
        Wanted::all(recipe).iter().map(read).collect::<Result<_>>().map(LocalFiles)
    }

    /// The first file of this name that would be used, unless that is a download.
    fn local_file(&self, wanted: &Wanted<'_>) -> Result<Option<Arc<LocalFile>>> {
        if wanted.is_forced(&self.options) && !wanted.is_pinned() {
            return Ok(None);
        }
        for path in wanted.places(&self.options) {
            if let Some(known) = lock(&self.read).get(&path) {
                return Ok(Some(known.clone()));
            }
            match path.is_file().then(|| Provenance::of(&path)).transpose()? {
                None => {}
                Some(Provenance::Fetched(record)) if !answers(&record, wanted) => {}
                Some(Provenance::Fetched(_)) => return Ok(None),
                Some(Provenance::Lost) if wanted.names_an_origin() => return Ok(None),
                Some(Provenance::Placed | Provenance::Lost) => {
                    let file = Arc::new(LocalFile::read(&path, wanted.is_patch)?);
                    return Ok(Some(lock(&self.read).entry(path).or_insert(file).clone()));
                }
            }
        }
        Ok(None)
    }

    /// Copies those of the recipe's files that are on this machine into another source folder, for a copy of the recipe
    /// that has no credentials. Gives the originals.
    pub fn export(&self, recipe: &Recipe, source_folder: &Path) -> Result<Vec<PathBuf>> {
        let mut originals = Vec::new();
        for wanted in Wanted::all(recipe).iter().filter(|wanted| wanted.embedded().is_none()) {
            let search = Search::run(wanted, &self.options)?;
            let local_url =
                || wanted.urls(&self.options).iter().filter_map(|url| local_path(url)).find(|path| path.is_file());
            match search.found.or(search.fallback).map(|file| file.path).or_else(local_url) {
                Some(file) => {
                    export_file(wanted, &file, source_folder)?;
                    originals.push(file);
                }
                None if wanted.needs_credentials() => {
                    return Err(Error::new(format!("{} needs a password or a token", wanted.describe()))
                        .detail("those stay on this machine, so the file itself must go along")
                        .help("run the same recipes with --fetch first")
                        .exit(Exit::Download));
                }
                None => {}
            }
        }
        Ok(originals)
    }

    fn obtain_all(&self, wanted: &[Wanted<'_>], terms: &Terms<'_>) -> Result<Vec<FetchedFile>> {
        let watch = &terms.watch;
        let outcomes: Vec<OnceLock<Result<FetchedFile>>> = wanted.iter().map(|_| OnceLock::new()).collect();
        let (next, give_up) = (AtomicUsize::new(0), AtomicBool::new(false));
        let work = || {
            while !give_up.load(Ordering::Relaxed) && watch.check().is_ok() {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(wanted) = wanted.get(index) else { return };
                let outcome =
                    outcomes[index].get_or_init(|| self.obtain(wanted, Planned::at(terms.planned, index), terms));
                // A dead server would cost its timeouts for each of a thousand extensions.
                let went_out = !self.options.offline && wanted.can_be_fetched(&self.options);
                give_up.fetch_or(outcome.is_err() && went_out, Ordering::Relaxed);
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..AT_ONCE.min(wanted.len()) {
                // With fewer threads it only takes longer.
                let _ = std::thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        watch.check()?;
        let (mut files, mut failure) = (Vec::new(), None::<Error>);
        for outcome in outcomes.into_iter().filter_map(OnceLock::into_inner) {
            match outcome {
                Ok(file) => files.push(file),
                Err(error) => {
                    failure = Some(match failure {
                        Some(first) => first
                            .detail(format!("also: {}", error.message))
                            .details(error.details.iter().map(|line| format!("  {line}"))),
                        None => error,
                    });
                }
            }
        }
        failure.map_or(Ok(files), Err)
    }

    fn obtain(&self, wanted: &Wanted<'_>, planned: Planned<'_>, terms: &Terms<'_>) -> Result<FetchedFile> {
        let (origin, place) = (&wanted.recipe.origin, wanted.usual_place(Path::new("")));
        let request = format!("{origin:?} {place:?} {:?} {:?}", wanted.source, terms.group);
        let outcome = lock(&self.outcomes).entry(request).or_default().clone();
        let fetch = FileFetch {
            wanted,
            planned,
            group: terms.group.as_ref(),
            options: &self.options,
            network: if wanted.is_pinned() { &self.pinned_network } else { &self.unpinned_network },
            registries: &self.registries,
            is_in_use: &|path| self.is_in_use(path),
            reporter: terms.reporter,
            watch: &terms.watch,
        };
        outcome.get_or_init(|| fetch.run()).clone()
    }

    fn check_pins(&self, recipe: &Recipe, reporter: &dyn Reporter) -> Result<()> {
        let enforce = self.options.enforce_checksums;
        let needs_pin = |wanted: &&Wanted<'_>| {
            let by_commit =
                wanted.source.git.as_ref().and_then(|git| git.commit.as_deref()).is_some_and(git::is_full_id);
            let is_ours = !wanted.names_an_origin() && wanted.embedded().is_some();
            // A patch without a URL is kept and changed together with its recipe.
            let is_own_patch = wanted.is_patch
                && !enforce
                && wanted.places(&self.options).any(|path| path.parent() == wanted.recipe_folder() && path.is_file());
            !(wanted.is_pinned() || by_commit || is_ours || is_own_patch)
        };
        let all = Wanted::all(recipe);
        let names: Vec<&str> = all.iter().filter(needs_pin).map(|wanted| wanted.filename.as_str()).collect();
        if names.is_empty() {
            return Ok(());
        }
        let problem = format!("{} has no checksum for {}", recipe.origin.file_name(), names.join(", "));
        if enforce {
            return Err(Error::new(problem)
                .detail("--enforce-checksums asks for one for every source and patch")
                .help("--inject-checksums writes them into the recipe")
                .exit(Exit::Checksum));
        }
        if self.options.ignore_checksums {
            reporter.warn(format!("{} is not verified, because of --ignore-checksums", names.join(", ")));
        } else if lock(&self.warnings).insert(problem.clone()) {
            reporter.warn(format!("{problem}; --inject-checksums adds what is missing"));
        }
        Ok(())
    }

    fn is_in_use(&self, path: &Path) -> bool {
        lock(&self.outcomes).values().any(|outcome| matches!(outcome.get(), Some(Ok(file)) if file.path == path))
    }
}

/// Copies a file and its record to the first of its two places that holds no other file.
fn export_file(wanted: &Wanted<'_>, file: &Path, source_folder: &Path) -> Result<()> {
    wanted.check_names()?;
    let usual = wanted.usual_place(source_folder);
    let is_taken = usual.exists() && sha256_file(&usual)? != sha256_file(file)?;
    let place = if is_taken { wanted.place_by_origin(source_folder) } else { usual };
    files::remove_all(&place)?;
    files::make_parent(&place)?;
    fs::copy(file, &place).on("write", &place)?;
    let Some(mut record) = Provenance::of(file)?.record() else { return Ok(()) };
    record.origins.extend(wanted.source.urls.iter().map(|url| url_origin(&redact(url))));
    record.write(&place, 0o644)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
