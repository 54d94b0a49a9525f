//! Tarballs made from git repositories, with the same bytes as EasyBuild's.
//!
//! Nothing is checked out: entries go from the object database straight into the archive, so no setting of the user
//! or of the file system can change them.

mod attributes;
mod failure;
mod fetch;
mod settings;
mod smart_http;
mod ssh;
mod submodules;
mod transport;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use git2::{Oid, Repository};

pub use self::fetch::is_full_id;
use self::fetch::{Remote, Revision};
use self::settings::Settings;
use super::credentials::redact;
use super::options::FetchOptions;
use super::watch::Watch;
use crate::access::open_private;
use crate::archive::{Compression, Encoder, Format, Packer};
use crate::env::Env;
use crate::error::{Error, OnPath, Result};
use crate::files;
use crate::recipe::{Commit, GitConfig};

const MAX_SUBMODULE_DEPTH: usize = 16;
const MAX_REPOSITORIES: usize = 2_000;
const MAX_ENTRIES: usize = 2_000_000;

impl From<git2::Error> for Error {
    fn from(cause: git2::Error) -> Self {
        // libgit2 has no code of its own for this.
        if cause.message().contains("object format 'sha256'") {
            return Self::new("the repository names its commits by SHA-256, and ebb reads only those that use SHA-1")
                .help("list a release's tarball in `sources` in place of git_config");
        }
        Self::new(redact(cause.message()))
    }
}

pub fn repository_url(config: &GitConfig) -> String {
    format!("{}/{}.git", config.url.trim_end_matches('/'), config.repo_name)
}

/// Whether the repository, after the user's `insteadOf`, is on this machine.
pub fn is_local(config: &GitConfig, env: &Env) -> bool {
    Settings::read(env, &config.extra_config_params)
        .is_ok_and(|settings| fetch::local_folder(&settings.rewrite(&repository_url(config))).is_some())
}

/// Writes the tarball called `name` to `path`, and gives the commits that are in it.
pub fn write_tarball(
    config: &GitConfig,
    name: &str,
    path: &Path,
    options: &FetchOptions,
    watch: &Watch,
    progress: &dyn Fn(u64),
) -> Result<Vec<Commit>> {
    let compression = Compression::of_name(name);
    if Format::of_name(name) != Format::Tar || matches!(compression, Compression::Lzip | Compression::Lzw) {
        return Err(Error::new("git_config makes tar files only").help("end the filename in .tar.xz, .tar or .tar.gz"));
    }
    let revision = match (&config.tag, &config.commit) {
        (Some(tag), None) => Revision::Tag(tag),
        (None, Some(commit)) => Revision::Commit(commit),
        _ => return Err(Error::new("git_config needs either a tag or a commit")),
    };
    let top = config.clone_into.as_deref().unwrap_or(&config.repo_name).trim_end_matches('/');
    let top = top.rsplit('/').next().unwrap_or_default();
    if ["", ".", ".."].contains(&top) {
        return Err(Error::new(format!("'{top}' cannot be the top folder")).help("correct clone_into or repo_name"));
    }
    let scratch = Scratch::new(path.with_added_extension("repositories"))?;
    let settings = Settings::read(&options.env, &config.extra_config_params)?;
    let watch = &watch.anew();
    let remote =
        Remote { settings: &settings, watch, offline: options.offline, history: config.keep_git_dir, progress };
    let (repositories, commits, entries) = Default::default();
    let mut tarball = Tarball { config, remote, scratch: &scratch.0, top, repositories, commits, entries };
    tarball.add_repository(&repository_url(config), revision, b"", 0)?;

    files::remove_all(path)?;
    let out = BufWriter::new(open_private(path).on("write", path)?);
    let mut packer = Packer::new(Encoder::new(compression, out).on("write", path)?);
    tarball.pack(&mut packer, path)?;
    packer.finish().and_then(Encoder::finish).and_then(|mut out| out.flush()).on("write", path)?;
    Ok(tarball.commits)
}

/// A private folder with a fixed name, so that the next run clears what a killed one left.
struct Scratch(PathBuf);

impl Scratch {
    fn new(folder: PathBuf) -> Result<Self> {
        files::remove_all(&folder)?;
        fs::DirBuilder::new().mode(0o700).create(&folder).on("create", &folder)?;
        Ok(Self(folder))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = files::remove_all(&self.0);
    }
}

struct Tarball<'a> {
    config: &'a GitConfig,
    remote: Remote<'a>,
    scratch: &'a Path,
    top: &'a str,
    /// In the same order as `commits`.
    repositories: Vec<Repository>,
    commits: Vec<Commit>,
    /// By their path below the top folder, which is empty or starts with a slash.
    entries: Vec<(Vec<u8>, Entry)>,
}

enum Entry {
    Folder,
    Link {
        repository: usize,
        blob: Oid,
    },
    File {
        repository: usize,
        blob: Oid,
        mode: u32,
        filters: attributes::Filters,
    },
    /// A file of a kept `.git`.
    OnDisk(PathBuf),
}

impl Tarball<'_> {
    fn add_repository(&mut self, url: &str, revision: Revision<'_>, prefix: &[u8], depth: usize) -> Result<()> {
        if self.repositories.len() == MAX_REPOSITORIES {
            return Err(Error::new(format!("it has more than {MAX_REPOSITORIES} submodules, which is the limit")));
        }
        let folder = self.scratch.join(self.repositories.len().to_string());
        let (repository, commit) = self.remote.fetch(url, revision, &folder)?;
        let path = String::from_utf8_lossy(prefix.get(1..).unwrap_or_default()).into_owned();
        self.commits.push(Commit { path, url: redact(url), id: commit.to_string() });
        self.entries.push((prefix.to_vec(), Entry::Folder));

        let gitlinks = self.add_tree(&repository, commit, prefix)?;
        let mut taken = Vec::new();
        for (path, id) in gitlinks {
            let is_wanted = submodules::is_wanted(self.config, &path, depth);
            let found =
                if is_wanted { submodules::find(&repository, commit, &path, url, self.remote.settings)? } else { None };
            let prefix = [prefix, b"/", &path].concat();
            match found {
                Some(submodule) => taken.push((submodule, prefix, id)),
                None => self.entries.push((prefix, Entry::Folder)),
            }
        }
        if self.config.keep_git_dir {
            self.add_git_folder(&repository, commit, url, taken.iter().map(|(submodule, ..)| submodule), prefix)?;
        }
        self.repositories.push(repository);

        for (submodule, prefix, id) in taken {
            let path = String::from_utf8_lossy(&prefix[1..]).into_owned();
            if depth == MAX_SUBMODULE_DEPTH {
                return Err(Error::new(format!(
                    "submodules are nested more than {MAX_SUBMODULE_DEPTH} deep, which is the limit"
                ))
                .detail(format!("at {path}")));
            }
            let count = self.commits.len();
            self.add_repository(&submodule.url, Revision::Commit(&id.to_string()), &prefix, depth + 1).map_err(
                |error| {
                    // A deeper submodule has named itself already.
                    if self.commits.len() == count { error.within(format_args!("submodule {path}")) } else { error }
                },
            )?;
        }
        Ok(())
    }

    /// Adds a commit's files and folders, and gives its submodules' paths and commits.
    fn add_tree(&mut self, repository: &Repository, commit: Oid, prefix: &[u8]) -> Result<Vec<(Vec<u8>, Oid)>> {
        let root = repository.find_commit(commit)?.tree()?;
        let (mut todo, mut files, mut gitlinks) = (vec![(Vec::new(), root.id())], Vec::new(), Vec::new());
        let index = self.repositories.len();
        while let Some((folder, tree)) = todo.pop() {
            for item in repository.find_tree(tree)?.iter().filter(|item| item.name_bytes() != b".git") {
                let path = [&folder, item.name_bytes()].concat();
                let name = [prefix, b"/", &path].concat();
                match item.filemode() {
                    0o040000 => {
                        todo.push(([&path[..], b"/"].concat(), item.id()));
                        self.entries.push((name, Entry::Folder));
                    }
                    0o120000 => self.entries.push((name, Entry::Link { repository: index, blob: item.id() })),
                    0o160000 => gitlinks.push((path, item.id())),
                    mode => files.push((name, item.id(), if mode & 0o100 == 0 { 0o644 } else { 0o755 })),
                }
            }
            if self.entries.len() + files.len() + gitlinks.len() > MAX_ENTRIES {
                return Err(Error::new(format!("it has more than {MAX_ENTRIES} entries, which is the limit")));
            }
        }
        let has_attributes = files.iter().any(|(name, ..)| name.ends_with(b"/.gitattributes"));
        if has_attributes || self.config.keep_git_dir {
            repository.index()?.read_tree(&root)?;
        }
        for (name, blob, mode) in files {
            let path = &name[prefix.len() + 1..];
            let filters = if has_attributes { attributes::Filters::of(repository, path)? } else { Default::default() };
            self.entries.push((name, Entry::File { repository: index, blob, mode, filters }));
        }
        gitlinks.sort();
        Ok(gitlinks)
    }

    /// Each submodule gets a whole `.git` folder of its own, which git takes as it takes a link to the parent's.
    fn add_git_folder<'s>(
        &mut self,
        repository: &Repository,
        commit: Oid,
        url: &str,
        submodules: impl Iterator<Item = &'s submodules::Submodule>,
        prefix: &[u8],
    ) -> Result<()> {
        repository.set_head_detached(commit)?;
        repository.index()?.write()?;
        repository.remote("origin", &redact(url))?;
        let mut config = repository.config()?;
        config.remove(fetch::USER_ATTRIBUTES)?;
        for submodule in submodules {
            config.set_str(&format!("submodule.{}.url", submodule.name), &redact(&submodule.url))?;
        }
        // These hold the URL as it was given.
        for name in ["FETCH_HEAD", "logs"] {
            files::remove_all(&repository.path().join(name))?;
        }
        for entry in walkdir::WalkDir::new(repository.path()) {
            let entry = entry.on("read", repository.path())?;
            let name = [prefix, b"/.git/", entry.relative_path().as_os_str().as_bytes()].concat();
            let name = name.strip_suffix(b"/").unwrap_or(&name).to_vec();
            self.entries.push((
                name,
                if entry.file_type().is_dir() { Entry::Folder } else { Entry::OnDisk(entry.into_path()) },
            ));
        }
        Ok(())
    }

    fn pack(&mut self, packer: &mut Packer<impl Write>, file: &Path) -> Result<()> {
        self.entries.sort_by(|a, b| a.0.cmp(&b.0));
        for (path, entry) in &self.entries {
            self.remote.watch.check()?;
            let name = [self.top.as_bytes(), path].concat();
            let written = match entry {
                Entry::Folder => packer.folder(&name, 0o755),
                Entry::Link { repository, blob } => {
                    packer.link(&name, self.repositories[*repository].find_blob(*blob)?.content())
                }
                Entry::File { repository, blob, mode, filters } => {
                    let blob = self.repositories[*repository].find_blob(*blob)?;
                    if filters.is_lfs_pointer(blob.content()) && !self.remote.settings.keeps_lfs_pointers() {
                        return Err(lfs_refusal(&name));
                    }
                    let content = filters.apply(blob.content(), blob.id());
                    packer.file(&name, *mode, content.len() as u64, &*content)
                }
                Entry::OnDisk(path) => {
                    let size = fs::metadata(path).on("read", path)?.len();
                    packer.file(&name, 0o644, size, File::open(path).on("read", path)?)
                }
            };
            written.on("write", file)?;
        }
        Ok(())
    }
}

fn lfs_refusal(name: &[u8]) -> Error {
    Error::new(format!("{} is a Git LFS pointer, and ebb does not fetch LFS files", String::from_utf8_lossy(name)))
        .help("if the build needs none of them, add `extra_config_params = { \"lfs.fetchexclude=*\" }` to git_config")
}
