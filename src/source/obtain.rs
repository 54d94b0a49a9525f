//! Getting one file: from this machine if it is here, else from its URLs or from git into the source folder.

use std::path::{Path, PathBuf};

use super::connect::{Network, local_path};
use super::credentials::{redact, without_user};
use super::download::Download;
use super::git;
use super::local::{LocalFile, LocalFiles};
use super::options::FetchOptions;
use super::place::{self, Claim};
use super::record::{Provenance, Record};
use super::registry::Registries;
use super::search::{Fault, Search, answers};
use super::wanted::{Wanted, url_origin};
use super::watch::Watch;
use crate::access::{self, Group};
use crate::checksum::{Digests, sha256, sha256_file};
use crate::error::{Error, Exit, Result};
use crate::event::{Event, Reporter};
use crate::files;
use crate::recipe::{FetchedFile, GitConfig};

pub struct FileFetch<'a> {
    pub wanted: &'a Wanted<'a>,
    pub planned: Planned<'a>,
    pub group: Option<&'a Group>,
    pub options: &'a FetchOptions,
    pub network: &'a Network,
    pub registries: &'a Registries,
    /// Whether this run has handed out the file at a path.
    pub is_in_use: &'a dyn Fn(&Path) -> bool,
    pub reporter: &'a dyn Reporter,
    pub watch: &'a Watch,
}

/// What a job's inputs say of the file.
#[derive(Clone, Copy)]
pub enum Planned<'a> {
    /// There is no job.
    Nothing,
    NotLocal,
    Local(&'a LocalFile),
}

impl<'a> Planned<'a> {
    pub fn at(files: &'a LocalFiles, index: usize) -> Self {
        let file = files.0.get(index);
        file.map_or(Self::Nothing, |file| file.as_deref().map_or(Self::NotLocal, Self::Local))
    }
}

/// What each URL gave instead of the file.
#[derive(Default)]
struct Answers {
    lines: Vec<String>,
    /// Some URL gave a file, with another checksum.
    mismatch: bool,
    /// A resumed download was wrong and has been started afresh.
    restarted: bool,
}

impl FileFetch<'_> {
    pub fn run(&self) -> Result<FetchedFile> {
        if let Some(content) = self.wanted.embedded() {
            return self.write_embedded(&content);
        }
        let file = match self.planned {
            Planned::Local(local)
                if !self.wanted.is_forced(self.options) && local.is_carried_with(&self.wanted.source.checksums) =>
            {
                let (filename, path, sha256) = (self.wanted.filename.clone(), local.path.clone(), local.sha256.clone());
                FetchedFile { filename, path, sha256, url: None, commits: Vec::new() }
            }
            _ => self.find_or_fetch()?,
        };
        self.close(&file.path);
        Ok(file)
    }

    fn find_or_fetch(&self) -> Result<FetchedFile> {
        let (wanted, options) = (self.wanted, self.options);
        let forced = wanted.is_forced(options);
        let search = if forced { Search::default() } else { Search::run(wanted, options)? };
        self.compare_with_plan(&search)?;
        if let Some(file) = &search.found {
            return Ok(self.take(file, &search));
        }
        if let Some(content) = wanted.shipped().filter(|_| search.rejected.is_empty()) {
            return self.write_embedded(&content);
        }
        if !wanted.can_be_fetched(options) {
            let file = search.fallback.as_ref().ok_or_else(|| self.failure(&search, Answers::default()))?;
            return Ok(self.take(file, &search));
        }

        wanted.check_names()?;
        let folder = options.download_folder();
        let claim = Claim::take(folder, &wanted.usual_place(folder), options.modes, self.watch, self.reporter)?;
        // Whoever held the claim may have fetched it.
        let search = if forced { search } else { Search::run(wanted, options)? };
        if let Some(file) = &search.found {
            self.compare_with_plan(&search).or_else(|error| file.url.as_ref().map(drop).ok_or(error))?;
            return Ok(self.take(file, &search));
        }
        let mut answers = Answers::default();
        let fetched = match &wanted.source.git {
            Some(git) => self.clone_and_pack(git, &claim, &mut answers)?,
            None => self.download(&claim, &mut answers)?,
        };
        match (fetched, &search.fallback) {
            (Some((partial, record)), _) => self.keep(&claim, &partial, record, &search),
            (None, Some(file)) if !answers.mismatch => Ok(self.take(file, &search)),
            (None, _) => Err(self.failure(&search, answers)),
        }
    }

    /// A file without a checksum counts by the hash that the plan took, or else by its URL. It must still be that file.
    fn compare_with_plan(&self, search: &Search) -> Result<()> {
        let found = search.found.as_ref();
        let path = match self.planned {
            _ if self.wanted.is_pinned() => None,
            Planned::Nothing => None,
            Planned::NotLocal => found.filter(|file| file.url.is_none()).map(|file| &file.path),
            // The same damaged file always leads to the same download.
            Planned::Local(local) if search.rejected.iter().any(|bad| bad.sha256 == local.sha256) => None,
            Planned::Local(local) => found.is_none_or(|file| file.sha256 != local.sha256).then_some(&local.path),
        };
        path.map_or(Ok(()), |path| {
            Err(Error::new(format!("{} is not as it was when this run was planned", path.display()))
                .help("run again to build from it as it is now")
                .exit(Exit::Checksum))
        })
    }

    fn take(&self, file: &FetchedFile, search: &Search) -> FetchedFile {
        self.set_lost_records_aside(search);
        self.warn_of_passed_over(search, &file.path);
        file.clone()
    }

    fn set_lost_records_aside(&self, search: &Search) {
        search.lost_records.iter().for_each(|file| self.reporter.warn(Record::set_aside(file)));
    }

    /// Closes a restricted file that was in a source folder already. One that lies elsewhere is the user's own.
    fn close(&self, file: &Path) {
        let Some(group) = self.group.filter(|_| access::is_open_to_all(file)) else { return };
        let is_in = |folder: &PathBuf| {
            file.canonicalize().ok().zip(folder.canonicalize().ok()).is_some_and(|(file, top)| file.starts_with(top))
        };
        if self.options.source_paths.iter().any(is_in)
            && let Err(error) = group.close(file)
        {
            self.reporter.warn(format!("everyone can still read a restricted source: {}", error.message));
        }
    }

    fn warn_of_passed_over(&self, search: &Search, used: &Path) {
        for bad in search.rejected.iter().filter(|bad| bad.fault != Fault::OtherOrigin && bad.path != used) {
            self.reporter.warn(format!("passed over {}: {}", bad.path.display(), bad.reason));
        }
    }

    /// Builds need a real path, and workers on other nodes see the source folder.
    fn write_embedded(&self, content: &[u8]) -> Result<FetchedFile> {
        let (filename, digest) = (self.wanted.filename.clone(), sha256(content));
        let write_below = |root: &Path, folder: &str| -> Result<PathBuf> {
            let path = root.join(folder).join(&digest[..12]).join(&filename);
            if !sha256_file(&path).is_ok_and(|present| present == digest) {
                place::make_folder(root, path.parent().unwrap_or(root), self.options.modes)?;
                files::write_atomically(&path, content, self.options.modes.file())?;
            }
            Ok(path)
        };
        let home = self.options.env.get("HOME").map(Path::new);
        let path = write_below(self.options.download_folder(), ".ebb/embedded")
            .or_else(|error| home.and_then(|home| write_below(home, ".cache/ebb/embedded").ok()).ok_or(error))?;
        match self.wanted.digests(&path)?.mismatch(&self.wanted.source.checksums) {
            Some(mismatch) => Err(Error::new(format!("checksum mismatch for {filename}, which ships with ebb"))
                .detail(mismatch)
                .exit(Exit::Checksum)),
            None => Ok(FetchedFile { filename, path, sha256: digest, url: None, commits: Vec::new() }),
        }
    }

    fn download(&self, claim: &Claim, answers: &mut Answers) -> Result<Option<(PathBuf, Record)>> {
        let Self { options, registries, network, .. } = *self;
        for listed in self.wanted.urls(options) {
            if options.offline && local_path(&listed).is_none() {
                answers.lines.push(format!("{}: not tried, because of --offline", redact(&listed)));
                continue;
            }
            let network = registries.network_for(&listed, network);
            for located in registries.locate(&listed, self.wanted.sha256(), network, self.watch) {
                let (url, outcome) = match located {
                    Ok(url) => {
                        let partial = claim.partial(&without_user(&url));
                        let outcome = self.download_from(&url, network, &partial, answers)?;
                        (redact(&url), outcome.map(|digests| (partial, digests)))
                    }
                    Err(answer) => (redact(&listed), Err(answer)),
                };
                match outcome {
                    Ok((partial, digests)) => {
                        let origins = std::iter::once(url_origin(&listed)).chain(self.wanted.origins().pop()).collect();
                        let sha256 = digests.sha256().to_owned();
                        return Ok(Some((
                            partial,
                            Record { format: Record::FORMAT, sha256, url, origins, commits: Vec::new() },
                        )));
                    }
                    Err(answer) => answers.lines.push(format!("{url}: {answer}")),
                }
            }
            self.watch.check()?;
        }
        Ok(None)
    }

    /// Leaves the right file at `part`, or gives the URL's answer.
    fn download_from(
        &self,
        url: &str,
        network: &Network,
        part: &Path,
        answers: &mut Answers,
    ) -> Result<Result<Digests, String>> {
        let Self { wanted, reporter, watch, .. } = *self;
        let pinned = wanted.is_pinned();
        let download = Download { network, watch, reporter, name: &wanted.filename, url, part, pinned };
        let arrived = match download.run()? {
            Ok(arrived) => arrived,
            Err(answer) => return Ok(Err(answer)),
        };
        let mismatch = |digests: &Digests| digests.mismatch(&wanted.source.checksums);
        let mut digests = wanted.digests(part)?;
        if arrived.gzip_encoded && (!pinned || mismatch(&digests).is_some()) {
            download.undo_transfer_encoding()?;
            digests = wanted.digests(part)?;
        }
        let (answer, is_mismatch) = match mismatch(&digests) {
            Some(mismatch) if wanted.is_web_page(part) => {
                (Some(format!("a web page instead of the file; {mismatch}")), true)
            }
            Some(mismatch) => (Some(mismatch), true),
            None => (if pinned { None } else { wanted.flaw(part) }, false),
        };
        let Some(answer) = answer else { return Ok(Ok(digests)) };
        download.discard()?;
        if arrived.resumed && !std::mem::replace(&mut answers.restarted, true) {
            // The fault may lie in the part that was there before.
            return self.download_from(url, network, part, answers);
        }
        answers.mismatch |= is_mismatch;
        Ok(Err(answer))
    }

    fn clone_and_pack(
        &self,
        config: &GitConfig,
        claim: &Claim,
        answers: &mut Answers,
    ) -> Result<Option<(PathBuf, Record)>> {
        let (wanted, partial) = (self.wanted, claim.partial("git"));
        let url = redact(&git::repository_url(config));
        self.reporter.report(Event::DownloadStarted { file: wanted.filename.clone(), size: None });
        let progress = |bytes| self.reporter.report(Event::DownloadProgress { file: wanted.filename.clone(), bytes });
        let commits = git::write_tarball(config, &wanted.filename, &partial, self.options, self.watch, &progress);
        self.reporter.report(Event::DownloadEnded { file: wanted.filename.clone(), ok: commits.is_ok() });
        let checked = commits.and_then(|commits| Ok((commits, wanted.digests(&partial)?)));
        let (commits, digests) = checked.map_err(|error| {
            let _ = files::remove_all(&partial);
            let place = wanted.usual_place(self.options.download_folder());
            let error = error.within(format_args!("cannot make {}", wanted.filename));
            error.help(format!("or put a tarball of your own at {}", place.display())).or_exit(Exit::Download)
        })?;
        if let Some(mismatch) = digests.mismatch(&wanted.source.checksums) {
            let commit = commits.first().map_or("", |commit| &commit.id);
            answers.lines.push(format!("{url} at {commit}: {mismatch}"));
            answers.mismatch = true;
            return files::remove_all(&partial).map(|()| None);
        }
        let sha256 = digests.sha256().to_owned();
        Ok(Some((partial, Record { format: Record::FORMAT, sha256, url, origins: wanted.origins(), commits })))
    }

    /// Gives a checked file its place. A file that is in the way is kept, under another name.
    fn keep(&self, claim: &Claim, partial: &Path, record: Record, search: &Search) -> Result<FetchedFile> {
        let folder = self.options.download_folder();
        let mut path = self.wanted.usual_place(folder);
        let mut present = sha256_file(&path).ok();
        let is_anothers = |sha256: &String| {
            let old = Provenance::of(&path).ok().and_then(Provenance::record);
            old.map_or_else(|| (self.is_in_use)(&path), |old| old.sha256 == *sha256 && !answers(&old, self.wanted))
        };
        if present.as_ref().is_some_and(is_anothers) {
            path = self.wanted.place_by_origin(folder);
            present = sha256_file(&path).ok();
        }
        if let Some(old) = present.filter(|old| *old != record.sha256) {
            let rejected = search.rejected.iter().find(|bad| bad.path == path);
            let reason = rejected.map_or("it differs from the new download", |bad| &bad.reason);
            let aside = place::set_aside(&path, &old)?;
            self.close(&aside);
            self.reporter.warn(format!(
                "fetched {} again and set the old file aside as {}: {reason}",
                self.wanted.filename,
                aside.display()
            ));
        }
        self.warn_of_passed_over(search, &path);
        self.set_lost_records_aside(search);
        claim.publish(partial, &path, &record, self.group)?;
        let Record { sha256, url, commits, .. } = record;
        Ok(FetchedFile { filename: self.wanted.filename.clone(), path, sha256, url: Some(url), commits })
    }

    fn failure(&self, search: &Search, answers: Answers) -> Error {
        let (wanted, options) = (self.wanted, self.options);
        let name = &wanted.filename;
        let place = wanted.usual_place(self.options.download_folder());
        let by_hand = match wanted.recipe_folder() {
            Some(_) => format!("put the file beside the recipe or at {}", place.display()),
            None => format!("put the file at {}", place.display()),
        };
        let error = if answers.mismatch || search.rejected.iter().any(|bad| bad.fault == Fault::Checksum) {
            let help = match &wanted.source.git {
                _ if !wanted.is_pinned() && !answers.mismatch => "--fetch gets it again where its URL can be reached",
                Some(_) => "check the tag or commit; only .tar and .tar.xz files have the same checksum as EasyBuild's",
                None => "if another project's file answered, give this source its own source_urls",
            };
            let error = Error::new(format!("checksum mismatch for {name}")).exit(Exit::Checksum).help(help);
            error.help("if you trust the new file, --inject-checksums --force writes its checksum")
        } else if let Some(path) = wanted.source.path() {
            Error::new(format!("cannot find {path}")).help("put the file there, or correct the recipe")
        } else if options.offline && wanted.names_an_origin() {
            let error = Error::new(format!("{} is not here, and --offline forbids fetching it", wanted.describe()));
            error.help(format!("run with --fetch where there is a network, or {by_hand}"))
        } else if wanted.names_an_origin() {
            let error = Error::new(format!("cannot download {name}"));
            error.help(format!(
                "check the URLs and the proxy settings, add a mirror with --extra-source-urls, or {by_hand}"
            ))
        } else {
            let folders = wanted
                .recipe_folder()
                .into_iter()
                .chain(options.robot_paths.iter().chain(&options.source_paths).map(PathBuf::as_path));
            let folders: Vec<String> = folders.map(|folder| folder.display().to_string()).collect();
            Error::new(format!("cannot find {name}, and the recipe gives no URL for it"))
                .detail(format!("looked below {}", folders.join(", ")))
                .help(by_hand)
        };
        error
            .or_exit(Exit::Download)
            .details(search.rejected.iter().map(|bad| format!("{}: {}", bad.path.display(), bad.reason)))
            .details(answers.lines)
            .details(wanted.instructions().map(|text| format!("download instructions:\n{text}")))
    }
}
