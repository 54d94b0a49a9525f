//! The recipes and easyblocks that a commit or a pull request changes, fetched with the user's `git`.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use super::credentials::redact;
use crate::checksum::sha256;
use crate::env::Env;
use crate::error::{Error, Exit, OnPath, Result};
use crate::files::{Modes, write_atomically};
use crate::process::Cmd;

#[derive(Clone, Debug)]
pub enum Contribution {
    Commit(String),
    PullRequest(u64),
}

impl Contribution {
    pub fn commit(text: &str) -> Result<Self, &'static str> {
        let is_whole = [40, 64].contains(&text.len()) && text.chars().all(|c| c.is_ascii_hexdigit());
        is_whole.then(|| Self::Commit(text.to_lowercase())).ok_or("give all 40 digits of the commit's id")
    }

    pub fn pull_request(text: &str) -> Result<Self, &'static str> {
        text.trim().trim_start_matches('#').parse().map(Self::PullRequest).map_err(|_| "give the pull request's number")
    }
}

impl fmt::Display for Contribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Commit(id) => write!(f, "commit {id}"),
            Self::PullRequest(number) => write!(f, "pull request {number}"),
        }
    }
}

/// Keeps the files of each in a folder that is named after its commit, where installs can find their recipes again.
pub struct Contributions {
    pub folder: PathBuf,
    pub offline: bool,
    pub modes: Modes,
    pub env: Env,
}

impl Contributions {
    /// A folder to search for recipes.
    pub fn recipes(&self, url: &str, contribution: &Contribution) -> Result<PathBuf> {
        let folder = self.files(url, contribution)?;
        let below = ["easybuild/easyconfigs", "easyconfigs"].map(|inner| folder.join(inner));
        Ok(below.into_iter().find(|inner| inner.is_dir()).unwrap_or(folder))
    }

    pub fn easyblocks(&self, url: &str, contribution: &Contribution) -> Result<Vec<PathBuf>> {
        let files = crate::files::glob(&self.files(url, contribution)?, "easybuild/easyblocks/*/*.py")?;
        Ok(files.into_iter().filter(|file| !file.ends_with("__init__.py")).collect())
    }

    fn files(&self, url: &str, contribution: &Contribution) -> Result<PathBuf> {
        let note = self.folder.join(sha256(format!("{url} {contribution}")));
        let last = std::fs::read_to_string(&note).ok().map(|name| self.folder.join(name)).filter(|it| it.is_dir());
        let failed =
            |error: Error| error.within(format!("cannot get {contribution} of {}", redact(url))).exit(Exit::Download);
        match (last, contribution) {
            (Some(folder), Contribution::Commit(_)) => return Ok(folder),
            (Some(folder), _) if self.offline => return Ok(folder),
            _ if self.offline => {
                return Err(failed(Error::new("--offline forbids downloads").help("run the command once without it")));
            }
            _ => {}
        }
        self.modes.make_folders(&self.folder)?;
        let scratch = tempfile::tempdir_in(&self.folder).on("create a folder in", &self.folder)?;
        let git = Git { folder: scratch.path(), env: &self.env };
        let id = git.export(url, contribution).map_err(|error| {
            failed(Error {
                details: Vec::from_iter(error.details.iter().map(|it| redact(it))),
                message: redact(&error.message),
                ..error
            })
        })?;
        let folder = self.folder.join(&id);
        // Another run may have brought the same.
        std::fs::rename(scratch.path().join("files"), &folder)
            .or_else(|cause| folder.is_dir().then_some(()).ok_or(cause))
            .on("write", &folder)?;
        write_atomically(&note, id.as_bytes(), self.modes.file()).map(|()| folder)
    }
}

struct Git<'a> {
    folder: &'a Path,
    env: &'a Env,
}

impl Git<'_> {
    fn run(&self, words: &[&str]) -> Result<String> {
        let mut env = self.env.clone();
        env.set("GIT_TERMINAL_PROMPT", "0");
        env.set("GIT_LITERAL_PATHSPECS", "1");
        env.set_path("GIT_DIR", &self.folder.join("git"));
        env.set_path("GIT_WORK_TREE", &self.folder.join("files"));
        let text = Cmd::args(["git"].iter().chain(words).copied(), &env).cwd(self.folder.join("files")).text()?;
        Ok(text.trim_end().to_owned())
    }

    fn fetch(&self, words: &[&str]) -> Result<String> {
        self.run(&[&["fetch", "--quiet", "--no-tags", "--filter=blob:none", "origin"], words].concat())?;
        self.run(&["rev-parse", "FETCH_HEAD"])
    }

    /// Writes what was changed into `files`, with the patches that lie beside it, and gives a name for that.
    fn export(&self, url: &str, contribution: &Contribution) -> Result<String> {
        std::fs::create_dir(self.folder.join("files")).on("create a folder in", self.folder)?;
        self.run(&["init", "--quiet"])?;
        self.run(&["remote", "add", "--", "origin", url])?;
        let (before, after) = match contribution {
            Contribution::Commit(id) => self.fetch(&["--depth=2", id]).map(|id| (format!("{id}^"), id))?,
            Contribution::PullRequest(number) => self.ends_of(*number)?,
        };
        let before = self.run(&["rev-parse", "--verify", "--quiet", &before]).or_else(|_| self.run(&["mktree"]))?;
        let changed =
            self.run(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=d", &before, &after])?;
        let mut files: BTreeSet<String> = changed.split_terminator('\0').map(String::from).collect();
        let recipes = files.iter().filter(|file| file.ends_with(".eb") || file.ends_with(".lua"));
        for folder in BTreeSet::from_iter(recipes.filter_map(|file| Some(format!("{}/", file.rsplit_once('/')?.0)))) {
            let beside = self.run(&["ls-tree", "-z", "--name-only", &after, "--", &folder])?;
            let is_recipe = |file: &&str| file.ends_with(".eb") || file.ends_with(".lua");
            files.extend(beside.split_terminator('\0').filter(|file| !is_recipe(file)).map(String::from));
        }
        if files.is_empty() {
            return Err(Error::new("it changes no file"));
        }
        let words = ["checkout", "--quiet", &after, "--"].into_iter().chain(files.iter().map(String::as_str));
        self.run(&words.collect::<Vec<_>>()).map(|_| format!("{before:.12}-{after}"))
    }

    /// The commit that a pull request starts from, and its last.
    fn ends_of(&self, number: u64) -> Result<(String, String)> {
        let (head, main) = (self.fetch(&[&format!("refs/pull/{number}/head")])?, self.fetch(&["HEAD"])?);
        let mut base = self.run(&["merge-base", &head, &main])?;
        if base == head {
            // It has been merged, by the oldest commit of the main line that comes after it.
            let range = format!("{head}..{main}");
            let (line, later) = (
                self.run(&["rev-list", "--first-parent", &range])?,
                self.run(&["rev-list", "--ancestry-path", &range])?,
            );
            let merge = line.lines().rfind(|commit| later.contains(commit)).unwrap_or(&head);
            base = self.run(&["merge-base", &head, &format!("{merge}^")])?;
        }
        Ok((if base == head { format!("{head}^") } else { base }, head))
    }
}
