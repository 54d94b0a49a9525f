//! Getting one commit of one repository into a scratch repository.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use git2::{AutotagOption, Oid, Repository};

use super::settings::Settings;
use super::{failure, transport};
use crate::error::{Error, OnPath, Result};
use crate::process::Cmd;
use crate::source::connect::local_path;
use crate::source::credentials::redact;
use crate::source::watch::Watch;

/// Pointed at nothing, so that the user's own attributes do not apply.
pub const USER_ATTRIBUTES: &str = "core.attributesFile";
const BRANCHES_AND_TAGS: [&str; 2] = ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"];

#[derive(Clone, Copy)]
pub enum Revision<'a> {
    Tag(&'a str),
    Commit(&'a str),
}

impl Revision<'_> {
    fn find_in(self, repository: &Repository) -> Option<Oid> {
        let find = |name: &str| Some(repository.revparse_single(name).ok()?.peel_to_commit().ok()?.id());
        match self {
            Self::Tag(tag) => {
                Some(repository.find_reference(&format!("refs/tags/{tag}")).ok()?.peel_to_commit().ok()?.id())
            }
            // A branch that is named like a commit must not stand in for it. An annotated tag's id may.
            Self::Commit(id) if id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                Some(repository.find_object_by_prefix(id, None).ok()?.peel_to_commit().ok()?.id())
            }
            Self::Commit(name) => find(name).or_else(|| find(&format!("origin/{name}"))),
        }
    }

    /// What fetches this and nothing else.
    fn refspec(self) -> Option<String> {
        match self {
            Self::Tag(tag) => Some(format!("+refs/tags/{tag}:refs/tags/{tag}")),
            Self::Commit(id) => is_full_id(id).then(|| id.to_lowercase()),
        }
    }
}

pub struct Remote<'a> {
    pub settings: &'a Settings,
    pub watch: &'a Watch,
    pub offline: bool,
    /// Whether all branches and tags are wanted too.
    pub history: bool,
    pub progress: &'a dyn Fn(u64),
}

pub fn is_full_id(commit: &str) -> bool {
    commit.len() == 40 && commit.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Git's rule: anything without a colon before its first slash is a path.
pub fn is_path(url: &str) -> bool {
    url.starts_with("file://") || !url.split('/').next().unwrap_or_default().contains(':')
}

/// The repository that a path names. `x.git` also finds the working copy `x`, and the reverse.
pub fn local_folder(url: &str) -> Option<PathBuf> {
    let spellings = [url, url.strip_suffix(".git").unwrap_or(url), &format!("{url}.git")];
    let mut folders = spellings.into_iter().map(|url| local_path(url).unwrap_or_else(|| url.into()));
    folders.find(|folder| is_path(url) && folder.is_dir())
}

impl Remote<'_> {
    pub fn fetch(&self, url: &str, revision: Revision<'_>, folder: &Path) -> Result<(Repository, Oid)> {
        transport::install(self.watch.socket_timeout())?;
        let location = self.settings.rewrite(url);
        let shown =
            if location == url { redact(url) } else { format!("{} (insteadOf {})", redact(&location), redact(url)) };
        let found = if is_path(&location) {
            self.read_local(&location, revision, folder)
        } else if self.offline {
            Err(Error::new("--offline forbids it"))
        } else {
            self.fetch_remote(&location, revision, folder)
        };
        self.watch.check()?;
        found.map_err(|error| error.within(format_args!("cannot fetch {shown}")))?.ok_or_else(|| match revision {
            Revision::Tag(tag) => Error::new(format!("{shown} has no tag {tag}"))
                .help("check the tag; a branch moves, so name its commit instead"),
            Revision::Commit(id) => Error::new(format!("{shown} does not give out commit {id}"))
                .detail("no branch, tag or other reference holds it; it may have been rewritten, or never pushed")
                .help("if a fork has it, point git's insteadOf at that"),
        })
    }

    /// Borrows the objects where they lie, which also reaches commits that no reference holds.
    fn read_local(&self, location: &str, revision: Revision<'_>, folder: &Path) -> Result<Option<(Repository, Oid)>> {
        let origin = local_folder(location).ok_or_else(|| Error::new("there is no such folder"))?;
        let origin = Repository::open(origin)?;
        let Some(commit) = revision.find_in(&origin) else { return Ok(None) };
        let repository = create(folder)?;
        if self.history {
            self.download(&repository, &origin.path().to_string_lossy(), &BRANCHES_AND_TAGS, false)?;
        } else {
            repository.odb()?.add_disk_alternate(&origin.commondir().join("objects").to_string_lossy())?;
        }
        let is_there = repository.find_commit(commit).is_ok();
        Ok(is_there.then_some((repository, commit)))
    }

    /// Asks for as little as the server allows.
    fn fetch_remote(&self, url: &str, revision: Revision<'_>, folder: &Path) -> Result<Option<(Repository, Oid)>> {
        let exact = revision.refspec();
        let with = |repository: Repository| revision.find_in(&repository).map(|commit| (repository, commit));
        if let Some(refspec) = exact.as_deref().filter(|_| !self.history) {
            let repository = create(folder)?;
            match self.download(&repository, url, &[refspec], true) {
                Ok(()) if matches!(revision, Revision::Tag(_)) || revision.find_in(&repository).is_some() => {
                    return Ok(with(repository));
                }
                Err(cause) if failure::is_unreachable(&cause) || self.watch.has_timed_out() => return Err(cause.into()),
                // Many servers refuse to be asked for a commit, and some refuse shallow fetches.
                _ => {}
            }
        }
        let repository = create(folder)?;
        for refspecs in [&BRANCHES_AND_TAGS[..], &["+refs/*:refs/others/*"]] {
            match self.download(&repository, url, refspecs, false) {
                Err(cause) if failure::is_dumb_server(&cause) => {
                    self.run_git(&repository, url, &BRANCHES_AND_TAGS)
                        .map_err(|error| Error::from(cause).detail(error.to_string()))?;
                }
                other => other?,
            }
            if revision.find_in(&repository).is_some() || matches!(revision, Revision::Tag(_)) {
                return Ok(with(repository));
            }
        }
        // Only version 2 of git's protocol gives out a commit that no reference holds, and libgit2 does not speak it.
        let rescued = exact.is_some_and(|id| self.run_git(&repository, url, &[&id]).is_ok());
        Ok(if rescued { with(repository) } else { None })
    }

    fn download(
        &self,
        repository: &Repository,
        url: &str,
        refspecs: &[&str],
        shallow: bool,
    ) -> Result<(), git2::Error> {
        let mut callbacks = git2::RemoteCallbacks::new();
        let mut reported = 0;
        callbacks.transfer_progress(|progress| {
            let bytes = progress.received_bytes() as u64;
            if bytes.abs_diff(reported) > 1 << 18 {
                (self.progress)(bytes);
                reported = bytes;
            }
            self.watch.check().is_ok()
        });
        let mut options = git2::FetchOptions::new();
        options.remote_callbacks(callbacks).download_tags(AutotagOption::None).depth(shallow.into());
        transport::with(self.settings, self.watch, || {
            repository.remote_anonymous(url)?.fetch(refspecs, Some(&mut options), Some("fetch"))
        })
    }

    fn run_git(&self, repository: &Repository, url: &str, refspecs: &[&str]) -> Result<()> {
        // Other users can read a command line, and the URL may hold a password.
        let mut env = self.settings.env.clone();
        env.0.retain(|name, _| !["GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"].contains(&name.as_str()));
        env.set_path("GIT_DIR", repository.path());
        for (name, value) in [
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "remote.source.url"),
            ("GIT_CONFIG_VALUE_0", url),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_HTTP_LOW_SPEED_LIMIT", "1"),
            ("GIT_HTTP_LOW_SPEED_TIME", &self.watch.socket_timeout().as_secs().to_string()),
        ] {
            env.set(name, value);
        }
        let cmd = Cmd::args(["git", "fetch", "--quiet", "--no-tags", "source"].iter().chain(refspecs).copied(), &env);
        let child = cmd.command()?.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let mut child = child.map_err(|cause| cmd.cannot_start(&cause))?;
        loop {
            match child.try_wait().on("wait for", "git")? {
                Some(status) if status.success() => return Ok(repository.odb()?.refresh()?),
                Some(status) => return Err(Error::new(format!("`git fetch` failed too ({status})"))),
                None if self.watch.sleep(Duration::from_millis(20)).is_err() => drop(child.kill()),
                None => {}
            }
        }
    }
}

/// An empty repository that knows none of the user's settings.
fn create(folder: &Path) -> Result<Repository> {
    crate::files::remove_all(folder)?;
    let repository = Repository::init_opts(folder, git2::RepositoryInitOptions::new().external_template(false))?;
    let mut config = git2::Config::open(&repository.path().join("config"))?;
    config.set_str(USER_ATTRIBUTES, "/dev/null")?;
    config.set_bool("core.ignorecase", false)?;
    repository.set_config(&config)?;
    Ok(repository)
}
